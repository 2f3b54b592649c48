use crate::diagnose::rules::prelude::*;
use crate::model::complaint::Target;

static RULE: RuleId = RuleId("certificate.tokens-rejected");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| *part == Part::Tokens)
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let is_a_rejection =
        |witness: &&Witness| witness.quote.complaint_of(&Target::ClientToken).is_some();
    let rejections: Vec<_> = cluster.witnesses().iter().filter(is_a_rejection).collect();
    // The API server is a second witness if it logs the rejections.
    if !accusation.is_repeated() || (rejections.is_empty() && accusation.names().len() < 2) {
        return None;
    }
    let odd = odd_master(cluster, &rejections);
    let summary = match odd {
        Some(node) => format!(
            "{node} seems to have another service-account key than its peers: the tokens of {} are rejected",
            accusation.who()
        ),
        None => format!(
            "the API rejects the service-account tokens of {}",
            accusation.who()
        ),
    };
    let mut finding = accusation.finding(cluster, &RULE, summary);
    finding = match odd {
        Some(node) => finding.about(&ObjectId::node(node)).repaired_on(node).with(
            "shared",
            Fact::from_iter(["/etc/kubernetes/pki/sa.key", "/etc/kubernetes/pki/sa.pub"]),
        ),
        None => finding.subject("service-account tokens"),
    };
    if let Some(issuer) = ClusterSetting::all(cluster.state)
        .iter()
        .find(|setting| setting.field == "spec.serviceAccountIssuer" && !setting.value.is_empty())
    {
        finding = finding.set_by(cluster, issuer);
    }
    for rejection in rejections.iter().take(3) {
        finding = finding
            .evidence([rejection.evidence.clone()])
            .log(rejection.log.clone());
    }
    let keys = Shell(cluster).kubectl(
        "get --raw /openid/v1/jwks",
        &[],
        "The keys that one API server trusts; ask each with --server.",
    );
    Some(
        finding
            .needs(Need::unwell(Part::Any(Class::Certificate)))
            .next([keys, accusation.show(cluster)]),
    )
}

/// It rejects the tokens that all the others signed, so it rejects the most. Failing that, it is the one that is new.
fn odd_master<'c>(cluster: &'c Cluster<'_>, rejections: &[&'c Witness]) -> Option<&'c str> {
    let mut counts = BTreeMap::<&str, i64>::new();
    for rejection in rejections {
        if let Origin::ApiServer(Some(node)) = &rejection.quote.origin
            && rejection
                .quote
                .complaints
                .iter()
                .any(|complaint| complaint.mode == Mode::BadSignature)
        {
            *counts.entry(node).or_default() += rejection.count;
        }
    }
    let (loudest, most) = counts.iter().max_by_key(|(_, count)| **count)?;
    if cluster.masters.len() < 2 {
        return None;
    }
    if counts
        .values()
        .filter(|count| **count * 3 > most * 2)
        .count()
        == 1
    {
        return Some(loudest);
    }
    let started = |node: &Node<'_>| {
        cluster
            .static_pod(Operand::API_SERVER, node.name())?
            .0
            .created()
    };
    let mut new = cluster
        .masters
        .iter()
        .filter(|node| !cluster.has_lasted(started(node), Span::days(1)));
    match (new.next(), new.next()) {
        (Some(only), None) => Some(only.name()),
        _ => None,
    }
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
