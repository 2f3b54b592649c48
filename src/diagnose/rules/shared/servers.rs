//! An API server at fault.

use crate::diagnose::rules::prelude::*;

/// Blames a server, with what probes and its pod say of it.
pub fn server_at_fault(cluster: &Cluster<'_>, finding: Finding, server: &Server<'_>) -> Finding {
    let mut finding = match server.node {
        Some(node) => finding.on(node),
        None => finding
            .subject(format!("apiserver/{}", server.name))
            .near(server.name),
    };
    if let Some(pod) = server.pod {
        finding = finding.see(&pod.0.id);
    }
    finding
        .part(Part::ApiServer(server.name.to_owned()))
        .since(server.since(cluster))
        .evidence(server.evidence())
}

/// A server that is away without a plan, with the complaints of its failed checks and of its log.
pub fn server_lost(
    cluster: &Cluster<'_>,
    rule: &'static Rule,
    server: &Server<'_>,
    how: &str,
) -> Finding {
    let finding = rule.critical(format!("the API server on {} {how}", server.name));
    let mut finding = server_at_fault(cluster, finding, server);
    let origin = Origin::ApiServer(server.node.map(str::to_owned));
    for check in server.failed_checks().iter().flat_map(|all| &all.failed) {
        finding = finding.says(&format!("[-]{check} failed"), &origin);
    }
    if let Some(pod) = server.pod {
        finding = finding.each(cluster.witnesses_on(&pod.0.id), Finding::repeats);
    }
    finding.impact(cluster.servers().redundancy())
}
