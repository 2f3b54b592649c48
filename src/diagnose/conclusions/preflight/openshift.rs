//! What OpenShift's own operators ask before an update.

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::advice::Case,
    model::{
        Kind, Scope, text,
        view::{
            Version,
            upgrade::{AdminGate, ClusterVersion, MachineConfigPool},
        },
    },
};

/// OLM says here, too, which installed operators end before the next minor version.
pub fn upgradeable(plan: &Plan<'_, '_>) -> Vec<Check> {
    let kinds = [Kind::ClusterOperator, Kind::ClusterVersion];
    let holders = kinds.iter().flat_map(|kind| plan.cluster.state.all(kind));
    let problems = holders.filter_map(|object| {
        let condition = object.condition("Upgradeable")?;
        // Only overrides stop a patch release too.
        let applies = plan.is_minor() || condition.reason() == "ClusterVersionOverridesSet";
        let message = text::brief(condition.message(), 300);
        let summary = format!("{} is not upgradeable: {message}", object.id);
        let fix = "Do what its message asks. Do not force the update.";
        let check = Outcome::Stop.with(summary, fix).about(object, condition);
        (condition.is_false() && applies).then_some(check)
    });
    let pass = "no operator stands against this update";
    or_else(problems, plan.pass_if_read(Kind::ClusterOperator, pass))
}

pub fn acknowledgements(plan: &Plan<'_, '_>) -> Vec<Check> {
    if !plan.is_minor() {
        return Vec::new();
    }
    let (state, from) = (plan.cluster.state, plan.from);
    let gates = AdminGate::unacknowledged(state, &format!("{}.{}", from.major, from.minor));
    let problems = gates.into_iter().map(|gate| {
        let name = gate.name;
        let summary = format!("an administrator must acknowledge {name}");
        let fix = format!("Do what it asks, then set {name} to \"true\" in the ConfigMap openshift-config/admin-acks.");
        let check = Outcome::Stop.with(summary, fix);
        check.about(gate.object, gate.description)
    });
    let gates = Scope::within(Kind::ConfigMap, "openshift-config-managed").named("admin-gates");
    let pass = if state.is_fresh(&gates) {
        Check::go("no acknowledgement is wanting")
    } else {
        Check::unknown("the ConfigMap admin-gates was not read")
    };
    or_else(problems, pass)
}

pub fn risks(plan: &Plan<'_, '_>) -> Vec<Check> {
    let Some(version) = ClusterVersion::of(plan.cluster.state) else {
        return Vec::new();
    };
    let to = plan.to;
    let is_the_target =
        |offered: &str| Version::parse(offered).is_some_and(|offered| to.includes(offered));
    if let Some(found) = version
        .recommended_updates()
        .find(|offered| is_the_target(offered))
    {
        return vec![Check::go(format!("the update service recommends {found}"))];
    }
    let mut updates = version.risky_updates();
    updates.retain(|update| is_the_target(update.version));
    let problems = updates.into_iter().map(|update| {
        let (target, risks) = (update.version, text::some_of(update.risks, 5));
        let summary = format!("the update to {target} has known risks here: {risks}");
        let fix = "Read each in `oc adm upgrade --include-not-recommended`, or wait for a release without them.";
        let check = Outcome::Caution.with(summary, fix);
        check.about(version.object, format!("{target} is a conditional update"))
    });
    let why = format!("the cluster's channel offers no {to}, so its risks are not known");
    or_else(problems, Check::unknown(why))
}

pub fn paused_pools(plan: &Plan<'_, '_>) -> Vec<Check> {
    if plan.cluster.masters.is_empty() {
        return Vec::new();
    }
    let paused = MachineConfigPool::all(plan.cluster.state).filter(|pool| pool.is_paused());
    let problems = paused.map(|pool| {
        let (name, from) = (pool.name(), plan.from);
        let summary = format!("the pool {name} is paused, so its nodes would stay on {from}");
        Outcome::stop_if(name == "master")
            .with(summary, "Unpause it when its nodes may reboot.")
            .about(pool.object, "spec.paused: true")
            .repair(plan, "unpause", Case::default())
    });
    let pass = plan.pass_if_read(Kind::MachineConfigPool, "no pool is paused");
    or_else(problems, pass)
}
