use crate::diagnose::rules::prelude::*;
use crate::model::log::Level;

static RULE: RuleId = RuleId("controller.stalled");

/// An error about one resource is that resource's own. One about their whole kind stops them all.
pub fn check<'a>(
    cluster: &Cluster<'a>,
    extension: &Extension<'a>,
    controller: &Controller<'_>,
) -> Option<Finding> {
    if !extension.has_work_undone(cluster.state) {
        return None;
    }
    let is_of_a_kind = |line: &str| {
        let mut kinds = extension.kinds.iter();
        Sign::CannotList.is_in(line) && kinds.any(|kind| line.contains(kind.name()))
    };
    let mut lines = said_by_controller(cluster, controller, |sample| {
        sample.level >= Level::Warning && sample.count >= 2 && is_of_a_kind(&sample.text)
    });
    lines.retain(|said| said.is_current);
    let said = lines.first()?;
    let (name, reason) = (controller.workload.0.name(), said.reason());
    let summary = format!("{name} runs, but cannot list its resources: {reason}");
    let finding = RULE.info(summary).says(&said.message(), &Origin::Unknown);
    let finding = controller_at_fault(cluster, finding, controller);
    Some(finding.beyond_doubt().rests_on(cluster, &lines))
}
