//! The probe of the API's endpoint fails. The layer that fails, and the API servers behind it, tell why.

use crate::diagnose::rules::prelude::*;

static DNS_FAILED: RuleId = RuleId("endpoint.dns-failed");
static WRONG_ADDRESS: RuleId = RuleId("endpoint.wrong-address");
static TLS_INTERCEPTED: RuleId = RuleId("endpoint.tls-intercepted");
static PORT_BLOCKED: RuleId = RuleId("endpoint.port-blocked");
static BALANCER_DOWN: RuleId = RuleId("endpoint.balancer-down");
static UNREACHABLE: RuleId = RuleId("endpoint.unreachable");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let (host, servers) = (cluster.api_host(), cluster.servers());
    let probe = servers.endpoint_fault(cluster)?;
    let impact = match (servers.ready().count(), servers.all.len()) {
        (0, _) => "Nothing can reach the API from here.".to_owned(),
        (ready, all) => format!(
            "Clients of the endpoint cannot reach the API; {ready} of {all} API servers answer directly."
        ),
    };
    let is_of_tls = layer_of(probe) == Some(Layer::Tls);
    let leaf = probe.certificate.as_ref().filter(|_| is_of_tls);
    let finding = cause(cluster, probe)?
        .subject(format!("endpoint/{host}"))
        .part(Part::Endpoint)
        .since(
            servers
                .endpoint?
                .failing_since
                .map(|at| at + cluster.skew()),
        )
        .evidence([probe_evidence(host, probe)])
        .evidence(leaf.map(|leaf| served_certificate(probe, leaf)))
        .evidence(servers.direct_evidence())
        .impact(impact);
    Some(finding.next([Shell(cluster).curl_readyz(None)]))
}

/// `None` where the fault lies with an API server or with etcd.
fn cause(cluster: &Cluster<'_>, probe: &Probe) -> Option<Finding> {
    let (host, outcome) = (cluster.api_host(), &probe.outcome);
    let lookup = Command::shell("nslookup {}", &[host], "What your resolver says.");
    if layer_of(probe) == Some(Layer::Dns) {
        let summary = format!("{host} does not resolve");
        return Some(DNS_FAILED.critical(summary).next([lookup]));
    }
    if let Some(summary) = points_elsewhere(cluster, probe) {
        return Some(WRONG_ADDRESS.critical(summary).next([lookup]));
    }
    let failure = outcome.failure();
    if failure.is_some_and(|failure| failure.is_about_the_certificate()) {
        return intercepted(cluster, probe);
    }
    let name = match probe.resolved.first() {
        Some(address) if address != host => format!("{host} ({address})"),
        _ => host.to_owned(),
    };
    if cluster.servers().ready().next().is_none() {
        let summary = format!("the API at {name} is down or out of reach: {outcome}");
        let is_etcds = outcome.checks().is_some_and(|checks| checks.etcd_fails());
        return (!is_etcds).then(|| UNREACHABLE.critical(summary));
    }
    if !lies_on_the_way(cluster, probe) {
        return None;
    }
    if is_silence(probe) {
        let summary = format!(
            "connections to {name} get no answer: its port is blocked, or nothing holds the address"
        );
        return Some(PORT_BLOCKED.critical(summary));
    }
    let how = match fault_of(probe) {
        Some(FailureKind::Refused) => "refuses connections",
        Some(FailureKind::TimedOut) => "accepts connections but does not answer",
        Some(FailureKind::Closed) => "closes connections, as with an empty pool",
        _ => &format!("gives {outcome}"),
    };
    Some(BALANCER_DOWN.critical(format!("the load balancer at {name} {how}")))
}

/// Past TCP, the failure may be that of a server which the balancer has yet to eject.
fn lies_on_the_way(cluster: &Cluster<'_>, probe: &Probe) -> bool {
    let servers = cluster.servers();
    let failing_since = servers.endpoint.and_then(|endpoint| endpoint.failing_since);
    let has_failed_throughout =
        failing_since.is_some_and(|since| cluster.clock - since > Span::seconds(10));
    probe.outcome.checks().is_none()
        && (layer_of(probe) == Some(Layer::Tcp)
            || servers.all.iter().all(|server| !server.is_away())
            || has_failed_throughout)
}

/// Where the API's name leads, if that is some other machine than it should be.
fn points_elsewhere(cluster: &Cluster<'_>, probe: &Probe) -> Option<String> {
    let (known, resolved) = (cluster.state.known_addresses(), &probe.resolved);
    let has_moved = !known.is_empty()
        && !resolved.is_empty()
        && resolved.iter().all(|address| !known.contains(address));
    // A cloud balancer's addresses change all the time, so a move counts only while some server is seen to work.
    let servers_work = cluster.servers().ready().next().is_some();
    let is_for_others = has_a_foreign_certificate(cluster, probe, FailureKind::WrongName);
    let mut summary = format!("{} resolves to {}", cluster.api_host(), resolved.join(", "));
    if !known.is_empty() && known != resolved {
        summary += &format!(" (it was {})", known.join(", "));
    }
    match &probe.certificate {
        Some(leaf) => summary += &format!(", which serves \"{}\"", leaf.subject),
        None => summary += ", which does not serve the API",
    }
    (is_for_others || (has_moved && servers_work && probe.outcome.checks().is_none()))
        .then_some(summary)
}

fn intercepted(cluster: &Cluster<'_>, probe: &Probe) -> Option<Finding> {
    let is_foreign = has_a_foreign_certificate(cluster, probe, FailureKind::Untrusted);
    let issuer = &probe.certificate.as_ref().filter(|_| is_foreign)?.issuer;
    let doubt = match cluster.servers().ready().next() {
        Some(_) => "the API servers themselves do not",
        None => "the kubeconfig does not trust it",
    };
    let host = cluster.api_host();
    let summary = format!("{host} presents a certificate from \"{issuer}\"; {doubt}");
    let inspect = inspect_certificate(cluster, probe);
    Some(TLS_INTERCEPTED.critical(summary).next([inspect]))
}

fn layer_of(probe: &Probe) -> Option<Layer> {
    probe.outcome.failure().map(|failure| failure.layer)
}

/// Whether the endpoint's certificate has this fault, and no API server's own is bad.
fn has_a_foreign_certificate(cluster: &Cluster<'_>, probe: &Probe, fault: FailureKind) -> bool {
    let mut states = cluster.servers().all.iter().map(|server| server.state);
    fault_of(probe) == Some(fault) && !states.contains(&ServerState::BadCertificate)
}
