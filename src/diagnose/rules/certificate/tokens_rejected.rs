use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.tokens-rejected");

pub fn check(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    if accusation.part != Part::Tokens || !accusation.is_repeated() {
        return None;
    }
    let mut rejections: Vec<_> = cluster.witnesses().iter().collect();
    rejections.retain(|witness| witness.quote.complaint_of(&Target::ClientToken).is_some());
    // The API server is a second witness if it logs the rejections.
    if rejections.is_empty() && accusation.names().len() < 2 {
        return None;
    }
    let who = accusation.who();
    let mut finding = if let Some(node) = odd_master(cluster, &rejections) {
        let summary = format!(
            "{node} seems to have another service-account key than its peers: the tokens of {who} are rejected"
        );
        let keys = Fact::from_iter(["/etc/kubernetes/pki/sa.key", "/etc/kubernetes/pki/sa.pub"]);
        let finding = accusation.finding(cluster, &RULE, summary);
        finding
            .about_node(node)
            .repaired_on(node)
            .with("shared", keys)
    } else {
        let summary = format!("the API rejects the service-account tokens of {who}");
        let finding = accusation.finding(cluster, &RULE, summary);
        finding.subject("service-account tokens")
    };
    let issuer =
        cluster.setting(|own| own.field == "spec.serviceAccountIssuer" && !own.value.is_empty());
    let why = "The keys that one API server trusts; ask each with --server.";
    finding = finding
        .each(issuer, |finding, issuer| finding.set_by(cluster, &issuer))
        .each(rejections.into_iter().take(3), Finding::cites)
        .needs(Need::unwell(Part::Any(Class::Certificate)))
        .next([Shell(cluster).kubectl("get --raw /openid/v1/jwks", &[], why)]);
    Some(finding.next([accusation.show(cluster)]))
}

/// It rejects the tokens that all the others signed, so it rejects the most. Failing that, it is the one that is new.
fn odd_master<'c>(cluster: &'c Cluster<'_>, rejections: &[&'c Witness]) -> Option<&'c str> {
    let mut counts = BTreeMap::<&str, i64>::new();
    for Witness { quote, count, .. } in rejections {
        let mut modes = quote.complaints.iter().map(|complaint| complaint.mode);
        if let Origin::ApiServer(Some(node)) = &quote.origin
            && modes.contains(&Mode::BadSignature)
        {
            *counts.entry(node).or_default() += count;
        }
    }
    let most = counts
        .values()
        .max()
        .filter(|_| cluster.masters.len() >= 2)?;
    let loud = counts.iter().filter(|(_, count)| **count * 3 > most * 2);
    if let Ok((loudest, _)) = loud.exactly_one() {
        return Some(loudest);
    }
    let started = |node| cluster.static_pod(Operand::API_SERVER, node)?.0.created();
    let masters = cluster.masters.iter().map(|node| node.name());
    let new = masters.filter(|node| !cluster.has_lasted(started(*node), Span::days(1)));
    new.exactly_one().ok()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const REJECTION: &str = concat!(
        r#""Unable to authenticate the request" err="[invalid bearer token, "#,
        r#"square/go-jose: error in cryptographic primitive]""#
    );

    #[test]
    fn the_server_that_rejects_the_most_is_the_odd_one() {
        let world = || {
            World::kubeadm()
                .log(API_SERVER, "master-0", REJECTION, 4)
                .log(API_SERVER, "master-1", REJECTION, 20)
                .workload("kube-system/coredns")
        };
        world().assert_quiet();
        world()
            .unready(
                "kube-system/coredns",
                "[ERROR] failed to list *v1.Service: Unauthorized",
            )
            .assert_root("certificate.tokens-rejected", "master-1")
            .assert_cause("network.component-down", "certificate.tokens-rejected");
    }
}
