use crate::diagnose::rules::prelude::*;
use crate::model::view::upgrade::ClusterVersion;

static RULE: RuleId = RuleId("upgrade.installing");

/// The installer itself gives up after about this long.
const USUAL_INSTALL: Span = Span::hours(1);

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    Vec::from_iter(ClusterVersion::of(cluster.state).and_then(|version| finding(cluster, version)))
}

fn finding(cluster: &Cluster<'_>, version: ClusterVersion<'_>) -> Option<Finding> {
    let [only] = version.history()[..] else {
        return None;
    };
    if only.is_completed || cluster.has_lasted(only.started, USUAL_INSTALL) {
        return None;
    }
    let summary = format!(
        "the install of {} has been under way{}",
        only.version,
        cluster.for_how_long(only.started)
    );
    let began = Evidence::new(
        &version.object.id,
        "the only entry of its history is Partial",
        only.started,
    );
    let finding = RULE
        .info(summary)
        .planned()
        .about(&version.object.id)
        .part(Part::Upgrade)
        .since(only.started);
    Some(
        finding
            .each(cluster.operators(), |finding, operator| {
                finding.explains_operator(operator.name())
            })
            .evidence([began])
            .next([Shell(cluster).describe(&version.object.id)]),
    )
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
