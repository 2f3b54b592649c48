//! The one table of telltale log lines.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde::{Deserialize, Serialize};

use super::{complaint::Mode, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Signature {
    EtcdNoSpace,
    EtcdCorrupt,
    EtcdSlowSync,
    EtcdLateHeartbeat,
    EtcdSlowRequest,
    EtcdLeaderChange,
    EtcdNoLeader,
    /// Keyed by the peer's address.
    EtcdPeerDown,
    /// An API server cannot reach or use etcd.
    EtcdUnavailable,
    ClockDrift,
    DiskFull,
    CertificateExpired,
    CertificateUntrusted,
    /// An API server turned away a client whose certificate has expired.
    ClientCertificateExpired,
    Unauthorized,
    /// Keyed by the verb, resource and scope.
    Forbidden,
    BadConfiguration,
    /// Keyed by the webhook's name.
    WebhookFailed,
    /// Keyed by the kind.
    ConversionFailed,
    /// Keyed by the user agent.
    SlowList,
    RequestTimeout,
    Throttled,
    BalancerIgnoresReadyz,
    /// Keyed by the host name.
    LookupFailed,
    /// Keyed by `namespace/pod`.
    EvictionRefused,
    Panic,
}

use Signature as S;

const NEEDLES: &[(Signature, &[&str])] = &[
    (
        S::EtcdNoSpace,
        &[
            "database space exceeded",
            "exceeded backend quota",
            "etcdserver: no space",
            "\"NOSPACE\"",
        ],
    ),
    (
        // Only words that prove damage. etcd wraps any error in `failed to open database` or `failed to read WAL`.
        S::EtcdCorrupt,
        &[
            "crc mismatch",
            "snapshot file doesn't exist",
            "Was the raft log corrupted",
            "wal: max entry size limit exceeded",
            "wal: conflicting metadata found",
            "wal: slice bounds out of range",
            "wal: file not found",
            "wal: snapshot not found",
            "wal: snapshot mismatch",
            "invalid database",
            "checksum error",
            "freepages: failed to get all reachable pages",
            "already freed",
            "invalid page type",
            "invalid freelist page",
            "assertion failed: Page",
            "found data inconsistency with peers",
            "\"CORRUPT\"",
            "database disk image is malformed",
            "file is not a database",
        ],
    ),
    (
        S::EtcdSlowSync,
        &["slow fdatasync", "wal: sync duration of"],
    ),
    (
        S::EtcdLateHeartbeat,
        &["failed to send out heartbeat on time"],
    ),
    (
        S::EtcdSlowRequest,
        &[
            "apply request took too long",
            "waiting for ReadIndex response took too long",
        ],
    ),
    (
        S::EtcdLeaderChange,
        &["elected leader", "changed leader from"],
    ),
    (
        S::EtcdNoLeader,
        &[
            "etcdserver: no leader",
            "is starting a new election",
            "timed out waiting for read index",
        ],
    ),
    (
        S::EtcdPeerDown,
        &[
            "prober detected unhealthy status",
            "failed to reach the peer URL",
        ],
    ),
    (
        S::EtcdUnavailable,
        &[
            "Error creating leases",
            "etcdserver: request timed out",
            "etcdserver: leader changed",
        ],
    ),
    (
        S::ClockDrift,
        &[
            "prober found high clock drift",
            "the clock difference against peer",
        ],
    ),
    (
        S::DiskFull,
        &[
            "no space left on device",
            "database or disk is full",
            "disk quota exceeded",
        ],
    ),
    (
        S::CertificateExpired,
        &[
            "certificate has expired or is not yet valid",
            "tls: expired certificate",
        ],
    ),
    (
        S::CertificateUntrusted,
        &["certificate signed by unknown authority"],
    ),
    (
        S::Unauthorized,
        &[
            ": Unauthorized",
            "\"Unauthorized\"",
            "the server has asked for the client to provide credentials",
        ],
    ),
    (S::Forbidden, &["is forbidden: User"]),
    (
        S::BadConfiguration,
        &[
            "unknown flag",
            "flag provided but not defined",
            "unrecognized feature gate",
            "invalid argument \"",
            "invalid argument \\\"",
            "\\\" is unknown",
            "\" is unknown",
            "error while parsing",
            "loading audit policy file",
            "error decoding",
            "strict decoding error",
            "no kind \\\"",
            "no kind \"",
            "invalid configuration",
            "invalid authentication config",
            "invalid authorization config",
            "error opening encryption provider configuration",
            "failed to read plugin config",
            "failed to load SNI cert",
            "private key does not match public key",
        ],
    ),
    (S::WebhookFailed, &["failed calling webhook"]),
    (S::ConversionFailed, &["conversion webhook for"]),
    (S::SlowList, &["]: \"List\" "]),
    (
        S::RequestTimeout,
        &[
            "Timeout or abort while handling",
            "Post-timeout activity",
            "unable to write a JSON response",
        ],
    ),
    (
        S::Throttled,
        &[
            "has received too many requests",
            "Too many requests, please try again later",
        ],
    ),
    (
        S::BalancerIgnoresReadyz,
        &["possibly a sign for a broken load balancer setup"],
    ),
    (S::LookupFailed, &["dial tcp: lookup "]),
    (S::EvictionRefused, &["error when evicting pods/"]),
    (S::Panic, &["Observed a panic", "panic: ", "fatal error: "]),
];

static MATCHER: LazyLock<(AhoCorasick, Vec<Signature>)> = LazyLock::new(|| {
    let pairs = NEEDLES
        .iter()
        .flat_map(|(signature, needles)| needles.iter().map(move |needle| (*needle, *signature)));
    let (needles, signatures): (Vec<_>, Vec<_>) = pairs.unzip();
    let matcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        // The default for so few needles is a DFA, of nearly a megabyte.
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(needles);
    (matcher.expect("the needles are few and short"), signatures)
});

/// The signatures of a line, each with the name that it is about.
pub fn signatures(line: &str) -> Vec<(Signature, String)> {
    let (matcher, table) = &*MATCHER;
    let mut found: Vec<_> = matcher
        .find_iter(line)
        .map(|hit| table[hit.pattern()])
        .collect();
    found.sort();
    found.dedup();
    found
        .into_iter()
        .filter_map(|signature| refine(signature, &line.replace("\\\"", "\"")))
        .collect()
}

impl Signature {
    pub fn is_in(self, line: &str) -> bool {
        signatures(line).iter().any(|(found, _)| *found == self)
    }
}

fn refine(signature: Signature, line: &str) -> Option<(Signature, String)> {
    let between = |start, end| text::between(line, start, end).unwrap_or_default();
    let key = match signature {
        // Go has the same words for a certificate that is not valid yet, which tells of a clock.
        S::CertificateExpired if Mode::of(line) == Some(Mode::NotYetValid) => return None,
        // The kernel gives the errors of a full disk when it runs out of watches, control groups or keys too.
        S::DiskFull
            if text::contains_any(line, &["inotify", "cgroup", "session key", "keyring"]) =>
        {
            return None;
        }
        // etcd counts the time that a probe is on its way as drift.
        S::ClockDrift if is_within_its_round_trip(line) => return None,
        S::BadConfiguration if Mode::of(line).is_some_and(Mode::is_no_fault_of_a_setting) => {
            return None;
        }
        S::CertificateExpired if line.contains("Unable to authenticate the request") => {
            return Some((S::ClientCertificateExpired, String::new()));
        }
        // A trickle of unknown client certificates is normal, and so are the server's requests to itself.
        S::CertificateUntrusted if line.contains("Unable to authenticate the request") => {
            return None;
        }
        S::BalancerIgnoresReadyz if line.contains("Loopback request") => return None,

        S::EtcdPeerDown => between("dial tcp ", ": ")
            .rsplit_once(':')
            .map_or("", |(host, _)| host)
            .to_owned(),
        S::Forbidden => missing_right(line)?,
        S::WebhookFailed => between("failed calling webhook \"", "\"").to_owned(),
        S::ConversionFailed => between("conversion webhook for ", " failed").to_owned(),
        S::SlowList => between("user-agent:", ",")
            .split(['/', ' '])
            .next()
            .unwrap_or_default()
            .to_owned(),
        S::LookupFailed => between("lookup ", " ").trim_end_matches(':').to_owned(),
        S::EvictionRefused => format!("{}/{}", between("-n \"", "\""), between("pods/\"", "\"")),
        _ => String::new(),
    };
    Some((signature, text::brief(&key, 200)))
}

fn is_within_its_round_trip(line: &str) -> bool {
    let duration = |field| humantime::parse_duration(text::between(line, field, "\"")?).ok();
    let measured = duration("\"clock-drift\":\"").zip(duration("\"rtt\":\""));
    measured.is_some_and(|(drift, round_trip)| drift.saturating_sub(round_trip).as_secs() < 1)
}

/// `list networkpolicies.networking.k8s.io`, from an API server's refusal.
fn missing_right(line: &str) -> Option<String> {
    let verb = text::between(line, "\" cannot ", " ")?;
    let resource = text::between(line, " resource \"", "\"")?;
    let group = text::between(line, "in API group \"", "\"").filter(|group| !group.is_empty());
    let namespace = text::between(line, "in the namespace \"", "\"")
        .map(|namespace| format!(" in {namespace}"));
    let group = group.map(|group| format!(".{group}"));
    Some(format!(
        "{verb} {resource}{}{}",
        group.unwrap_or_default(),
        namespace.unwrap_or_default()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_missing_right_however_it_is_quoted() {
        let plain = r#"jobs.batch is forbidden: User "sa" cannot create resource "jobs" in API group "batch" in the namespace "a""#;
        for line in [plain.to_owned(), plain.replace('"', "\\\"")] {
            assert_eq!(
                signatures(&line),
                [(S::Forbidden, "create jobs.batch in a".to_owned())]
            );
        }
    }

    #[test]
    fn harmless_variants_are_no_signature() {
        assert_eq!(
            signatures("Loopback request to x, possibly a sign for a broken load balancer setup"),
            []
        );
    }

    #[test]
    fn the_innermost_cause_decides() {
        for (line, signature) in [
            (
                "failed to read WAL: walpb: crc mismatch",
                Some(S::EtcdCorrupt),
            ),
            (
                "failed to open database: invalid database",
                Some(S::EtcdCorrupt),
            ),
            ("failed to open database: cannot allocate memory", None),
            ("failed to open WAL: fileutil: file already locked", None),
            (
                "failed to recover v3 backend: open db: too many open files",
                None,
            ),
            (
                "failed to open WAL: write 0.tmp: no space left on device",
                Some(S::DiskFull),
            ),
            ("inotify_add_watch /a: no space left on device", None),
            ("unable to create session key: disk quota exceeded", None),
            ("cluster ID mismatch", None),
            (
                "error while parsing file: dial unix /kms.sock: connect: no such file or directory",
                None,
            ),
            (
                "x509: certificate has expired or is not yet valid: current time 2020-01-01T00:00:00Z is before 2026",
                None,
            ),
        ] {
            assert_eq!(
                signatures(line).first().map(|found| found.0),
                signature,
                "{line}"
            );
        }
    }
}
