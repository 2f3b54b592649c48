//! What OpenShift's own operators ask before an update.

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::Flavor,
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
    if plan.cluster.flavor != Flavor::OpenShift {
        return Vec::new();
    }
    let state = plan.cluster.state;
    let holders = state
        .all(&Kind::ClusterOperator)
        .chain(state.all(&Kind::ClusterVersion));
    let problems = holders.filter_map(|object| {
        let condition = object
            .condition("Upgradeable")
            .filter(|condition| condition.is_false())?;
        // Only overrides stop a patch release too.
        if !plan.is_minor() && condition.reason() != "ClusterVersionOverridesSet" {
            return None;
        }
        let check = Outcome::Stop.because(format!(
            "{} is not upgradeable: {}",
            object.id,
            text::brief(condition.message(), 300)
        ));
        Some(
            check
                .about(object, condition)
                .fix("Do what its message asks. Do not force the update."),
        )
    });
    or_else(
        problems,
        plan.pass_if_read(
            Kind::ClusterOperator,
            "no operator stands against this update",
        ),
    )
}

pub fn acknowledgements(plan: &Plan<'_, '_>) -> Vec<Check> {
    if plan.cluster.flavor != Flavor::OpenShift || !plan.is_minor() {
        return Vec::new();
    }
    let state = plan.cluster.state;
    let gates =
        AdminGate::unacknowledged(state, &format!("{}.{}", plan.from.major, plan.from.minor));
    let problems = gates.into_iter().map(|AdminGate { object, name, description }| {
        let check = Outcome::Stop.because(format!("an administrator must acknowledge {name}"));
        let check = check.about(object, description);
        check.fix(format!("Do what it asks, then set {name} to \"true\" in the ConfigMap openshift-config/admin-acks."))
    });
    let pass = match state
        .is_fresh(&Scope::within(Kind::ConfigMap, "openshift-config-managed").named("admin-gates"))
    {
        true => Outcome::Go.because("no acknowledgement is wanting"),
        false => Outcome::Unknown.because("the ConfigMap admin-gates was not read"),
    };
    or_else(problems, pass)
}

pub fn risks(plan: &Plan<'_, '_>) -> Vec<Check> {
    let Some(version) = ClusterVersion::of(plan.cluster.state) else {
        return Vec::new();
    };
    let is_the_target =
        |offered: &str| Version::parse(offered).is_some_and(|offered| plan.to.includes(offered));
    if let Some(offered) = version
        .recommended_updates()
        .find(|offered| is_the_target(offered))
    {
        return vec![Outcome::Go.because(format!("the update service recommends {offered}"))];
    }
    let problems = version.risky_updates().into_iter().filter(|update| is_the_target(update.version)).map(|update| {
        let risks = text::some_of(update.risks, 5);
        let check = Outcome::Caution.because(format!("the update to {} has known risks here: {risks}", update.version));
        let check = check.about(version.object, format!("{} is a conditional update", update.version));
        check.fix("Read each in `oc adm upgrade --include-not-recommended`, or wait for a release without them.")
    });
    or_else(
        problems,
        Outcome::Unknown.because(format!(
            "the cluster's channel offers no {}, so its risks are not known",
            plan.to
        )),
    )
}

pub fn paused_pools(plan: &Plan<'_, '_>) -> Vec<Check> {
    if plan.cluster.flavor != Flavor::OpenShift || plan.cluster.masters.is_empty() {
        return Vec::new();
    }
    let problems = MachineConfigPool::all(plan.cluster.state)
        .filter(|pool| pool.is_paused())
        .map(|pool| {
            let summary = format!(
                "the pool {} is paused, so its nodes would stay on {}",
                pool.name(),
                plan.from
            );
            let check = Outcome::stop_if(pool.name() == "master")
                .because(summary)
                .about(pool.object, "spec.paused: true");
            check
                .fix("Unpause it when its nodes may reboot.")
                .repair(plan, "unpause", None)
        });
    or_else(
        problems,
        plan.pass_if_read(Kind::MachineConfigPool, "no pool is paused"),
    )
}
