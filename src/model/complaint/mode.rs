//! The ways in which a call fails, and upstream's words for each.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Match};

/// A line that has the words of several modes takes the first, since a timeout often wraps the real error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// An admission policy or a webhook said no.
    Denied,
    /// A certificate or a token is from the future, so a clock is wrong.
    NotYetValid,
    Expired,
    UnknownAuthority,
    WrongName,
    /// A token was not signed by a key that the server knows, or is from another issuer.
    BadSignature,
    /// Any other failure of TLS.
    Tls,
    NoSpace,
    InUse,
    NoEndpoints,
    NoSuchHost,
    Refused,
    /// No connection was made: packets were dropped, or there is no route.
    Unreachable,
    /// The connection was made, but the large packets of the TLS handshake did not arrive.
    HandshakeTimedOut,
    Throttled,
    Unauthorized,
    Forbidden,
    Invalid,
    NotFound,
    /// No answer came in time. It may or may not have connected.
    TimedOut,
    Closed,
    Unavailable,
    /// The line names what failed, but not in a way that is known here.
    Failed,
}

const WORDS: &[(Mode, &[&str])] = &[
    (
        Mode::Denied,
        &[
            "denied the request",
            "denied request",
            "violates PodSecurity",
            "exceeded quota",
            "failed quota",
            "insufficient quota",
            "security context constraint",
            "PodSecurityPolicy: unable",
            "no PriorityClass with name",
            "usage per Container",
            "usage per Pod",
            "node label selector conflicts",
        ],
    ),
    (
        Mode::NotYetValid,
        &[
            "Z is before 2",
            "0 is before 2",
            "token is not valid yet",
            "token issued in the future",
            "token used before issued",
        ],
    ),
    (
        Mode::Expired,
        &[
            "certificate has expired",
            "expired certificate",
            "token is expired",
            "token has expired",
        ],
    ),
    (
        Mode::UnknownAuthority,
        &[
            "signed by unknown authority",
            "unknown certificate authority",
            "certificate verify failed",
            "self-signed certificate",
        ],
    ),
    (
        Mode::WrongName,
        &[
            "certificate is valid for",
            "doesn't contain any IP SANs",
            "not valid for any names",
            "legacy Common Name",
            "is not in the allowed list",
        ],
    ),
    (
        Mode::BadSignature,
        &[
            "error in cryptographic primitive",
            "invalid signature",
            "no keys found",
            "is invalid for the target audiences",
            "invalid issuer claim",
        ],
    ),
    (
        Mode::Tls,
        &[
            "x509: ",
            "remote error: tls",
            "tls: first record",
            "tls: failed",
            "tls: private key",
        ],
    ),
    (
        Mode::NoSpace,
        &[
            "no space left on device",
            "database space exceeded",
            "disk quota exceeded",
            "read-only file system",
        ],
    ),
    (Mode::InUse, &["address already in use"]),
    (
        Mode::NoEndpoints,
        &["no endpoints available", "have no addresses"],
    ),
    (Mode::NoSuchHost, &["no such host"]),
    (
        Mode::Refused,
        &["connection refused", "connect: no such file or directory"],
    ),
    (
        Mode::Unreachable,
        &[
            "i/o timeout",
            "no route to host",
            "network is unreachable",
            "connection timed out",
            "while waiting for connection",
            "connect: operation not permitted",
        ],
    ),
    (Mode::HandshakeTimedOut, &["TLS handshake timeout"]),
    (
        Mode::Throttled,
        &[
            "too many requests",
            "toomanyrequests",
            "RequestLimitExceeded",
            "Throttling: Rate exceeded",
        ],
    ),
    (
        Mode::Unauthorized,
        &[
            "unauthorized",
            "asked for the client to provide credentials",
            "Authentication Required",
            "does not match claim",
            "token has been invalidated",
            ": 401",
            "AuthFailure",
            "InvalidClientTokenId",
            "InvalidAccessKeyId",
            "SignatureDoesNotMatch",
            "ExpiredToken",
            "NoCredentialProviders",
            "WebIdentityErr",
            "AADSTS",
            "invalid_client",
            "invalid_grant",
            "incorrect user name or password",
        ],
    ),
    (
        Mode::Forbidden,
        &[
            "is forbidden",
            ": Forbidden",
            ": 403",
            "AccessDenied",
            "AuthorizationFailed",
            "permission denied",
        ],
    ),
    (
        Mode::Invalid,
        &[
            "is invalid",
            "invalid value",
            "invalid argument",
            "invalid configuration",
            "unknown flag",
            "flag provided but not defined",
            "error parsing",
            "error during parsing",
            "failed to parse",
            "unable to parse",
            "cannot unmarshal",
            "unknown directive",
        ],
    ),
    (
        Mode::NotFound,
        &[
            "not found",
            "couldn't find key",
            "could not find the requested resource",
            "no matches for kind",
        ],
    ),
    (
        Mode::TimedOut,
        &[
            "deadline exceeded",
            "DeadlineExceeded",
            "timed out",
            "Client.Timeout",
            "unable to return a response in the time",
            "did not complete within",
            "Handler timeout",
            "election lost",
        ],
    ),
    (
        Mode::Closed,
        &[
            ": EOF",
            "unexpected EOF",
            "connection reset by peer",
            "client connection lost",
        ],
    ),
    (
        Mode::Unavailable,
        &[
            "unavailable",
            "unable to handle the request",
            "server misbehaving",
            "Bad Gateway",
            "No agent available",
            "not ready",
            "not available",
            "are available",
            "awaiting ",
            "Missing operand",
            "stale GroupVersion",
            "etcdserver: no leader",
            "etcdserver: leader changed",
            ": 503",
        ],
    ),
    (
        Mode::Failed,
        &[
            "failed calling webhook",
            "conversion webhook for",
            "proxyconnect",
            "while dialing",
            "NetworkPluginNotReady",
            "pod sandbox",
            "plugin type=",
            "degraded networking",
            "KMS Provider",
            "unable to transform key",
            "no matching prefix found",
            "tried to read encrypted data",
            "kms-provider",
            "[-]etcd",
            "Attach failed",
            "failed to provision volume",
            "failed to find Session",
            "no SSH tunnels",
            "bad status from",
            "database connection failed",
            "PLEG is not healthy",
            "container runtime is down",
            "resource lock",
            "daemonset",
        ],
    ),
];

struct Matcher {
    automaton: AhoCorasick,
    /// By the automaton's pattern id.
    modes: Vec<Mode>,
}

static MATCHER: LazyLock<Matcher> = LazyLock::new(|| {
    let mut phrases = Vec::new();
    let mut modes = Vec::new();
    for (mode, words) in WORDS {
        phrases.extend(*words);
        modes.resize(phrases.len(), *mode);
    }
    let automaton = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build::<_, &str>(phrases)
        .expect("the phrases are few and short");
    Matcher { automaton, modes }
});

impl Mode {
    pub fn of(line: &str) -> Option<Self> {
        let found = MATCHER.automaton.find_overlapping_iter(line);
        // `: 401` is a status, and `: 4012` is not.
        let cuts_a_number = |phrase: &Match| {
            let is_digit = |at: usize| line.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
            line[phrase.range()].starts_with(": ")
                && is_digit(phrase.end() - 1)
                && is_digit(phrase.end())
        };
        found
            .filter(|phrase| !cuts_a_number(phrase))
            .map(|phrase| MATCHER.modes[phrase.pattern()])
            .min()
    }

    /// Whether the fault could lie anywhere on the way, and not only with the target.
    pub fn is_about_the_network(self) -> bool {
        matches!(
            self,
            Self::Unreachable | Self::HandshakeTimedOut | Self::TimedOut
        )
    }

    /// Whether the target gave no answer at all.
    pub fn is_no_answer(self) -> bool {
        self.is_about_the_network()
            || matches!(self, Self::Refused | Self::Closed | Self::NoSuchHost)
    }

    /// Whether a program that exits on it would do so with any configuration.
    pub fn is_no_fault_of_a_setting(self) -> bool {
        self.is_no_answer()
            || self.is_about_a_certificate()
            || matches!(self, Self::NoSpace | Self::InUse)
    }

    pub fn is_about_a_certificate(self) -> bool {
        matches!(
            self,
            Self::NotYetValid | Self::Expired | Self::UnknownAuthority | Self::WrongName
        )
    }

    /// What the target does, to follow its name in a sentence.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Denied => "denies requests",
            Self::NotYetValid => "disagree",
            Self::Expired => "has an expired certificate",
            Self::UnknownAuthority => "has a certificate from a CA that is not trusted",
            Self::WrongName => "has a certificate for other names",
            Self::BadSignature => "does not accept the token's signature",
            Self::Tls => "fails the TLS handshake",
            Self::NoSpace => "has no space left",
            Self::InUse => "is already in use",
            Self::NoEndpoints => "has no ready endpoints",
            Self::NoSuchHost => "does not resolve",
            Self::Refused => "refuses connections",
            Self::Unreachable => "cannot be reached",
            Self::HandshakeTimedOut => "does not finish the TLS handshake",
            Self::Throttled => "throttles requests",
            Self::Unauthorized => "rejects the credentials",
            Self::Forbidden => "forbids the request",
            Self::Invalid => "is invalid",
            Self::NotFound => "is not found",
            Self::TimedOut => "does not answer in time",
            Self::Closed => "closes connections",
            Self::Unavailable => "is unavailable",
            Self::Failed => "fails",
        }
    }
}
