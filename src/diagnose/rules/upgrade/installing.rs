use crate::diagnose::rules::prelude::*;
use crate::model::view::upgrade::ClusterVersion;

static RULE: RuleId = RuleId("upgrade.installing");

/// The installer itself gives up after about this long.
const USUAL_INSTALL: Span = Span::hours(1);

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let version = ClusterVersion::of(cluster.state)?;
    let only = version.history().into_iter().exactly_one().ok()?;
    if only.is_completed || cluster.has_lasted(only.started, USUAL_INSTALL) {
        return None;
    }
    let (release, how_long) = (only.version, cluster.for_how_long(only.started));
    let summary = format!("the install of {release} has been under way{how_long}");
    let id = &version.object.id;
    let began = Evidence::new(id, "the only entry of its history is Partial", only.started);
    let operators = cluster.operators().iter().map(Operator::name);
    let finding = RULE
        .info(summary)
        .planned()
        .about(id)
        .part(Part::Upgrade)
        .onset(began)
        .each(operators, Finding::explains_operator);
    Some(finding.next([Shell(cluster).describe(id)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn installing(minutes: i64) -> World {
        let history = json!({
            "status": {"history": [{"state": "Partial", "version": "4.18.3", "startedTime": ago(minutes)}]},
        });
        World::openshift()
            .patch(Kind::ClusterVersion, "version", history)
            .degraded(ETCD, "Some", r#"secrets "tls" not found"#)
    }

    #[test]
    fn operators_may_complain_during_an_install_but_not_for_ever() {
        installing(20)
            .assert_healthy()
            .assert_first("upgrade.installing");
        installing(120).diagnosed().assert_verdict(Verdict::Warning);
    }
}
