//! Finds what a line could not use: by its phrases, and by the names and addresses in it.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    mode::Mode,
    phrases::Phrases,
    sign::Sign,
    target::{HostPort, Obstacle, Policy, Target},
};
use crate::model::text;

/// The pattern, compiled at its first use.
macro_rules! regex {
    ($pattern:literal) => {{
        static COMPILED: LazyLock<Regex> = LazyLock::new(|| text::pattern($pattern));
        &*COMPILED
    }};
}

/// The targets of one line, outermost first.
pub(super) fn targets(line: &str, phrases: &Phrases, mode: Mode) -> Vec<Target> {
    // A server logs this for every port scan and TCP health check.
    if line.contains("TLS handshake error from") {
        return Vec::new();
    }
    if phrases.has(Sign::ClientTurnedAway) {
        return rejected_client(line, mode).into_iter().collect();
    }
    if let Some(obstacle) = obstacle(line) {
        return vec![Target::Scheduler(obstacle)];
    }
    let mut targets = named(line, phrases, mode);
    // The host in the URL is not to blame for what failed on the way to it.
    let tunnel = phrases.name(&Target::Tunnel).then_some(Target::Tunnel);
    let on_the_way = tunnel.or_else(|| intermediary(line, mode));
    targets.extend(on_the_way.or_else(|| peer(line, mode)));
    if is_about_the_api(line, phrases, mode, &targets) {
        targets.push(Target::Api);
    }
    if targets.is_empty() {
        targets.extend(unnamed(line, mode));
    }
    targets
}

fn rejected_client(line: &str, mode: Mode) -> Option<Target> {
    if line.contains("x509") {
        return Some(Target::ClientCertificate);
    }
    (line.contains("bearer token") || mode == Mode::BadSignature).then_some(Target::ClientToken)
}

fn obstacle(line: &str) -> Option<Obstacle> {
    if line.contains("no nodes available to schedule") {
        return Some(Obstacle::NoNodes);
    }
    let (_, reasons) = line.split_once(" nodes are available: ")?;
    let has = |words: &[&str]| text::contains_any(reasons, words);
    Some(if has(&["cloudprovider.kubernetes.io/uninitialized"]) {
        Obstacle::Uninitialized
    } else if has(&["were unschedulable", "{node.kubernetes.io/"]) {
        Obstacle::NodesAway
    } else if has(&["PersistentVolumeClaim", "persistentvolumeclaim"])
        || has(&["volume node affinity", "PersistentVolume's node affinity"])
    {
        Obstacle::Volume
    } else if has(&["Insufficient ", "Too many pods", "free ports"]) {
        Obstacle::NoRoom
    } else if has(&["untolerated taint(s)"]) {
        // From 1.35 the scheduler does not say which taint.
        Obstacle::Taint
    } else {
        Obstacle::Placement
    })
}

/// The things that Kubernetes names in its own words around an error.
fn named(line: &str, phrases: &Phrases, mode: Mode) -> Vec<Target> {
    let mut targets = Vec::new();
    let webhook = text::between(line, "failed calling webhook \"", "\"")
        .or_else(|| text::between(line, "admission webhook \"", "\""));
    if let Some(name) = webhook {
        targets.push(Target::Webhook(name.to_owned()));
    } else if mode == Mode::Denied {
        targets.extend(policy(line).map(Target::Policy));
    }
    if let Some(group) = text::between(line, "conversion webhook for ", "/") {
        targets.push(Target::Conversion(group.to_owned()));
    }
    targets.extend(missing_object(line));
    let marked = [
        Target::Encryption,
        Target::Kms,
        Target::Etcd,
        Target::NetworkPlugin,
        Target::ContainerRuntime,
        Target::Storage,
        Target::Cloud,
        Target::ServiceRange,
    ];
    targets.extend(marked.into_iter().filter(|target| phrases.name(target)));
    targets
}

fn policy(line: &str) -> Option<Policy> {
    let name_after = |start, end| text::between(line, start, end).map(str::to_owned);
    let has = |words: &str, policy| line.contains(words).then_some(policy);
    let quota = name_after("exceeded quota: ", ",").or(name_after("failed quota: ", ":"));
    let policies = [
        name_after("violates PodSecurity \"", "\"").map(Policy::PodSecurity),
        name_after("ValidatingAdmissionPolicy '", "'").map(Policy::Validating),
        name_after("no PriorityClass with name ", " ").map(Policy::PriorityClass),
        quota.map(|name| Policy::Quota(Some(name))),
        has("insufficient quota", Policy::Quota(None)),
        has(
            "security context constraint",
            Policy::SecurityContextConstraints,
        ),
        has("PodSecurityPolicy", Policy::Psp),
        has(" usage per ", Policy::LimitRange),
        has("node label selector conflicts", Policy::NodeSelector),
    ];
    policies.into_iter().flatten().next()
}

fn missing_object(line: &str) -> Option<Target> {
    let whole = regex!(
        r#"(?i-u)\b(secret|configmap|serviceaccount|persistentvolumeclaim)s? "([\w.-]+)" not found"#
    );
    let key = regex!(r"(?-u)couldn't find key [\w.-]+ in (Secret|ConfigMap) [\w-]+/([\w.-]+)");
    if !line.contains("not found") && !line.contains("couldn't find") {
        return None;
    }
    let found = whole.captures(line).or_else(|| key.captures(line))?;
    Some(Target::Object {
        kind: found[1].to_lowercase(),
        name: found[2].to_owned(),
    })
}

/// A proxy or a DNS server that failed before the real target was reached.
fn intermediary(line: &str, mode: Mode) -> Option<Target> {
    if let Some((_, to_the_proxy)) = line.split_once("proxyconnect ") {
        let proxy = dialled(to_the_proxy).or_else(|| looked_up(to_the_proxy));
        return Some(Target::Proxy(proxy));
    }
    // Go gives a proxy's refusal of CONNECT as its bare status text. The target's own answer never reads so.
    let bare_status = regex!(
        r#"(?-u)[A-Z][a-z]+ "?https://[!-~]+: (?:Forbidden|Bad Gateway|Service Unavailable|Gateway Timeout)"?$"#
    );
    if line.contains("Proxy Authentication Required") || bare_status.is_match(line) {
        return Some(Target::Proxy(None));
    }
    // "no such host" is the resolver's answer, so the resolver works.
    if mode == Mode::NoSuchHost {
        return None;
    }
    // CoreDNS words a failure of its upstream as a plain `read udp`.
    let lookup = regex!(
        r"(?-u)lookup [\w.-]+(?: on ([\w.:\[\]]+:\d+))?: |read udp [\w.:\[\]]+->([\w.:\[\]]+:53): "
    )
    .captures(line)?;
    if !mode.is_no_answer() && !line.contains("server misbehaving") {
        return None;
    }
    let server = lookup.get(1).or(lookup.get(2)).map(|found| found.as_str());
    Some(Target::Resolver(server.and_then(HostPort::parse)))
}

/// The address or socket that was called.
fn peer(line: &str, mode: Mode) -> Option<Target> {
    if let Some(socket) = regex!(r"(?-u)(?:dial unix |unix:)/*(/[\w./-]+)").captures(line) {
        return Some(Target::Socket(socket[1].to_owned()));
    }
    if matches!(mode, Mode::InUse | Mode::Invalid | Mode::Denied) {
        return None;
    }
    let address = match (url(line), dialled(line)) {
        (Some(mut url), Some(dialled)) => {
            url.dialled = dialled.ip();
            url
        }
        (url, dialled) => url.or(dialled).or_else(|| looked_up(line))?,
    };
    Some(Target::Address(address))
}

fn url(line: &str) -> Option<HostPort> {
    let request = regex!(
        r#"(?-u)(?:Get|Post|Put|Patch|Delete|Head|from) "?(https?)://([\w.:\[\]-]+)(/apis?\b|/version\b)?"#
    );
    let found = request.captures_iter(line).last()?;
    let mut address = HostPort::parse(found[2].trim_end_matches(':'))?;
    let default_port = if &found[1] == "https" { 443 } else { 80 };
    address.port.get_or_insert(default_port);
    address.has_api_path = found.get(3).is_some();
    Some(address)
}

fn dialled(line: &str) -> Option<HostPort> {
    let connection = regex!(
        r#"(?-u)(?:dial (?:tcp|udp)[46]? |->|Addr: "|connect to \{?|"target":"[\w-]+://[\w]*/)([\w.:\[\]-]+:\d+)"#
    );
    HostPort::parse(&connection.captures(line)?[1])
}

fn looked_up(line: &str) -> Option<HostPort> {
    HostPort::parse(&regex!(r"(?-u)lookup ([\w.-]+)(?: on |: )").captures(line)?[1])
}

/// Whether it is the API's own answer, or its lack of one, rather than that of something that the API called.
fn is_about_the_api(line: &str, phrases: &Phrases, mode: Mode, targets: &[Target]) -> bool {
    let mut has_api_path = false;
    for target in targets {
        match target {
            Target::Address(address) if address.has_api_path => has_api_path = true,
            Target::NetworkPlugin => {}
            _ => return false,
        }
    }
    // The aggregator words its own calls to a backend like this.
    if text::contains_any(line, &["response from https://", "bad status from"]) {
        return false;
    }
    (has_api_path && !mode.is_about_a_certificate()) || phrases.name(&Target::Api)
}

fn unnamed(line: &str, mode: Mode) -> Option<Target> {
    if matches!(mode, Mode::Invalid | Mode::InUse | Mode::NoSpace) {
        return Some(Target::Itself);
    }
    if line.contains("GET route") {
        return Some(Target::Route);
    }
    if mode.is_about_a_certificate() && line.contains("x509") {
        return Some(Target::SomeServer);
    }
    let pods = regex!(
        r"(?i-u)replica|instances|daemonset|deployment|\bpods?\b|members are|operand|\bnodes?\b"
    );
    let is_waiting = matches!(mode, Mode::Unavailable | Mode::TimedOut | Mode::Failed);
    (is_waiting && pods.is_match(line)).then_some(Target::Pods)
}
