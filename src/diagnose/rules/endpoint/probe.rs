//! The probe of the API's endpoint fails. The layer that fails, and the API servers behind it, tell why.

use crate::diagnose::rules::prelude::*;

static DNS_FAILED: RuleId = RuleId("endpoint.dns-failed");
static WRONG_ADDRESS: RuleId = RuleId("endpoint.wrong-address");
static TLS_INTERCEPTED: RuleId = RuleId("endpoint.tls-intercepted");
static PORT_BLOCKED: RuleId = RuleId("endpoint.port-blocked");
static BALANCER_DOWN: RuleId = RuleId("endpoint.balancer-down");
static UNREACHABLE: RuleId = RuleId("endpoint.unreachable");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let probe = cluster.servers().endpoint_fault(cluster);
    Vec::from_iter(probe.and_then(|probe| Some(at_fault(cluster, cause(cluster, probe)?, probe))))
}

/// `None` where the fault lies with an API server or with etcd.
fn cause(cluster: &Cluster<'_>, probe: &Probe) -> Option<Finding> {
    let lookup = || {
        [Command::shell(
            "nslookup {}",
            &[cluster.api_host()],
            "What your resolver says.",
        )]
    };
    let name = name_of(cluster, probe);
    if layer_of(probe) == Some(Layer::Dns) {
        return Some(
            DNS_FAILED
                .critical(format!("{} does not resolve", cluster.api_host()))
                .next(lookup()),
        );
    }
    if points_elsewhere(cluster, probe) {
        return Some(
            WRONG_ADDRESS
                .critical(where_it_points(cluster, probe))
                .next(lookup()),
        );
    }
    if probe
        .outcome
        .failure()
        .is_some_and(|failure| failure.is_about_the_certificate())
    {
        return intercepted(cluster, probe);
    }
    if cluster.servers().ready().next().is_none() {
        let summary = format!(
            "the API at {name} is down or out of reach: {}",
            probe.outcome
        );
        return (!probe
            .outcome
            .checks()
            .is_some_and(|checks| checks.etcd_fails()))
        .then(|| UNREACHABLE.critical(summary));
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
        Some(FailureKind::Refused) => "refuses connections".to_owned(),
        Some(FailureKind::TimedOut) => "accepts connections but does not answer".to_owned(),
        Some(FailureKind::Closed) => "closes connections, as with an empty pool".to_owned(),
        _ => format!("gives {}", probe.outcome),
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

fn where_it_points(cluster: &Cluster<'_>, probe: &Probe) -> String {
    let known = cluster.state.known_addresses();
    let was = if known.is_empty() || *known == probe.resolved {
        String::new()
    } else {
        format!(" (it was {})", known.join(", "))
    };
    let serves = match &probe.certificate {
        Some(leaf) => format!("serves \"{}\"", leaf.subject),
        None => "does not serve the API".to_owned(),
    };
    format!(
        "{} resolves to {}{was}, which {serves}",
        cluster.api_host(),
        probe.resolved.join(", ")
    )
}

fn intercepted(cluster: &Cluster<'_>, probe: &Probe) -> Option<Finding> {
    let is_foreign =
        fault_of(probe) == Some(FailureKind::Untrusted) && !a_server_has_a_bad_certificate(cluster);
    let issuer = &probe.certificate.as_ref().filter(|_| is_foreign)?.issuer;
    let doubt = match cluster.servers().ready().next() {
        Some(_) => "the API servers themselves do not",
        None => "the kubeconfig does not trust it",
    };
    let summary = format!(
        "{} presents a certificate from \"{issuer}\"; {doubt}",
        cluster.api_host()
    );
    Some(
        TLS_INTERCEPTED
            .critical(summary)
            .next([inspect_certificate(cluster, probe)]),
    )
}

fn layer_of(probe: &Probe) -> Option<Layer> {
    probe.outcome.failure().map(|failure| failure.layer)
}

fn a_server_has_a_bad_certificate(cluster: &Cluster<'_>) -> bool {
    cluster
        .servers()
        .all
        .iter()
        .any(|server| server.state == ServerState::BadCertificate)
}

/// Whether the API's name leads to some other machine than it should.
fn points_elsewhere(cluster: &Cluster<'_>, probe: &Probe) -> bool {
    let known = cluster.state.known_addresses();
    let has_moved = !known.is_empty()
        && !probe.resolved.is_empty()
        && probe
            .resolved
            .iter()
            .all(|address| !known.contains(address));
    // A cloud balancer's addresses change all the time, so a move counts only while some server is seen to work.
    let servers_work = cluster.servers().ready().next().is_some();
    let is_for_others =
        fault_of(probe) == Some(FailureKind::WrongName) && !a_server_has_a_bad_certificate(cluster);
    is_for_others || (has_moved && servers_work && probe.outcome.checks().is_none())
}

fn name_of(cluster: &Cluster<'_>, probe: &Probe) -> String {
    match probe
        .resolved
        .first()
        .filter(|address| *address != cluster.api_host())
    {
        Some(address) => format!("{} ({address})", cluster.api_host()),
        None => cluster.api_host().to_owned(),
    }
}

fn at_fault(cluster: &Cluster<'_>, finding: Finding, probe: &Probe) -> Finding {
    let servers = cluster.servers();
    let impact = match servers.ready().count() {
        0 => "Nothing can reach the API from here.".to_owned(),
        ready => format!(
            "Clients of the endpoint cannot reach the API; {ready} of {} API servers answer directly.",
            servers.all.len()
        ),
    };
    finding
        .subject(format!("endpoint/{}", cluster.api_host()))
        .part(Part::Endpoint)
        .since(
            servers
                .endpoint
                .and_then(|endpoint| endpoint.failing_since)
                .map(|since| since + cluster.skew()),
        )
        .evidence([probe_evidence(cluster.api_host(), probe)])
        .evidence(
            probe
                .certificate
                .as_ref()
                .filter(|_| layer_of(probe) == Some(Layer::Tls))
                .map(|leaf| served_certificate(probe, leaf)),
        )
        .evidence(servers.direct_evidence())
        .impact(impact)
        .next([Shell(cluster).curl_readyz(None)])
}
