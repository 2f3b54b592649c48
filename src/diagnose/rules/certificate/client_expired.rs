use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expired");

pub fn check(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Finding> {
    let name = operand.name;
    let program = Program::named(name).filter(|program| program.is_elected())?;
    let mut refusals = cluster.said_by(Program::ApiServer, Sign::ClientTurnedAway, RECENT);
    refusals.retain(|said| said.has(Sign::ExpiredCertificate));
    let ended = expiry_in(refusals.first()?.line);
    let mut refused = cluster.said_lately(RECENT, |sample| {
        sample.count >= 2 && sample.phrases().mode() == Some(Mode::Unauthorized)
    });
    refused.retain(|said| said.program() == Some(program));
    let node = refused.first()?.node;
    let holders: BTreeSet<_> = refused.iter().filter_map(|said| said.node).collect();
    let certificate = format!("the client certificate of {name}");
    let when = ended.map_or_else(String::new, |ended| format!(" {}", cluster.ago(ended)));
    let summary = format!("{certificate} expired{when}, and the API refuses it");
    let finding = RULE
        .warning(summary)
        .subject(name)
        .part(Part::Other(certificate))
        .explains(Part::Leader(name))
        .explains(Part::Any(Class::Component(name)))
        .since(ended)
        .next(node.and_then(|node| Shell(cluster).check_certificates(node)))
        .with("holders", Fact::from_iter(holders))
        .rests_on(cluster, &refused);
    Some(finding.rests_on(cluster, &refusals[..1]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_expired_client_certificate_explains_the_missing_leader() {
        let refusal = r#""Unable to authenticate the request" err="x509: certificate has expired or is not yet valid""#;
        let world = World::kubeadm()
            .lease("kube-system", "kube-scheduler", "a", 90)
            .log(API_SERVER, "master-0", refusal, 3);
        let world = world.log(
            SCHEDULER,
            "master-0",
            "error retrieving resource lock: Unauthorized",
            9,
        );
        world
            .assert_root("certificate.expired", "kube-scheduler")
            .assert_symptoms(&["apiserver.no-leader"]);
    }

    #[test]
    fn some_users_expired_certificate_is_not_the_control_planes() {
        World::kubeadm()
            .log(
                API_SERVER,
                "master-0",
                concat!(
                    r#""Unable to authenticate the request" err="x509: certificate "#,
                    r#"has expired or is not yet valid""#
                ),
                9,
            )
            .assert_quiet();
    }
}
