use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.kubelet-expired");

/// A kubelet goes on working for as long as its connection lasts.
const LONGEST_CONNECTION: Span = Span::hours(24);

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let is_a_rejection = |witness: &&Witness| {
        let complaint = witness.quote.complaint_of(&Target::ClientCertificate);
        witness.quote.origin.is_an_api_server()
            && witness.count >= 3
            && complaint.is_some_and(|complaint| complaint.mode == Mode::Expired)
    };
    let mut rejections = cluster.witnesses().iter().filter(is_a_rejection);
    rejections.find_map(|rejection| finding(cluster, rejection))
}

fn finding(cluster: &Cluster<'_>, rejection: &Witness) -> Option<Finding> {
    let ended = expiry_in(&rejection.quote.text)?;
    let then = ended - BLIP..ended + LONGEST_CONNECTION;
    let silenced = cluster.unquiet_nodes().filter_map(|node| {
        let since = node.not_ready()?.since()?;
        (cluster.is_node_silent(node.name()) && then.contains(&since)).then(|| node.name())
    });
    let nodes: Vec<_> = silenced.collect();
    let first = *nodes.first()?;
    let (place, ago) = (whereabouts(&nodes), cluster.ago(ended));
    let summary = format!("the kubelet's client certificate{place} seems to have expired {ago}");
    let finding = RULE
        .info(summary)
        .part(Part::Other("the kubelets' client certificates".to_owned()))
        .since(ended)
        .repaired_on(first)
        .with("is_the_kubelets", true)
        .cites(rejection)
        .needs(Need::out(Part::Kubelet(first.to_owned())))
        .next([Shell(cluster).kubelet_log(first)])
        .next([Shell(cluster).kubectl("get csr", &[], "Whether it has asked for a new one.")]);
    Some(finding.each(nodes, |finding, node| {
        finding.about_node(node).explains(Part::Node(node.into()))
    }))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn expired(minutes: i64) -> World {
        let line = format!(
            "\"Unable to authenticate the request\" err=\"x509: certificate has expired or is not \
                 yet valid: current time 2026-06-01T11:59:00Z is after {}\"",
            ago(minutes).format("%FT%TZ")
        );
        World::kubeadm().log(API_SERVER, "master-0", &line, 9)
    }

    #[test]
    fn a_node_that_fell_silent_as_a_certificate_ended_is_locked_out() {
        expired(45)
            .node_down("worker-0", 40)
            .assert_root("certificate.kubelet-expired", "worker-0")
            .assert_cause("node.not-ready", "certificate.kubelet-expired");
    }

    #[test]
    fn somebody_elses_old_certificate_explains_nothing() {
        expired(45).assert_quiet();
        expired(90_000)
            .node_down("worker-0", 40)
            .assert_root("node.not-ready", "worker-0");
    }
}
