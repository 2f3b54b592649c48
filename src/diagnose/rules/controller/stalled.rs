use crate::diagnose::rules::prelude::*;
use crate::model::log::Level;

static RULE: RuleId = RuleId("controller.stalled");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let serving = cluster
        .controllers()
        .filter(|(extension, _)| extension.has_work_undone(cluster.state));
    serving
        .filter_map(|(extension, controller)| finding(cluster, extension, controller))
        .collect()
}

/// An error about one resource is that resource's own. One about their whole kind stops them all.
fn finding<'a>(
    cluster: &Cluster<'a>,
    extension: &Extension<'a>,
    controller: &Controller<'_>,
) -> Option<Finding> {
    let is_of_a_kind = |line: &str| {
        Sign::CannotList.is_in(line)
            && extension
                .kinds
                .iter()
                .any(|kind| line.contains(kind.name()))
    };
    let mut lines = said_by_controller(cluster, controller, |sample| {
        sample.level >= Level::Warning && sample.count >= 2 && is_of_a_kind(&sample.text)
    });
    lines.retain(|said| said.is_current);
    let said = lines.first()?;
    let summary = format!(
        "{} runs, but cannot list its resources: {}",
        controller.workload.0.name(),
        said.reason()
    );
    let finding = controller_at_fault(cluster, RULE.info(summary), controller)
        .says(&said.message(), &Origin::Unknown);
    Some(finding.beyond_doubt().rests_on(cluster, &lines))
}
