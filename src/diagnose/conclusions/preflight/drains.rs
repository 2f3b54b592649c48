//! A drain of each node, worked out on paper.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::{Cluster, Flavor, catalogue::Setup, facts::duty::is_system_namespace},
    model::{
        Kind, Scope, text,
        view::{Pod, Webhook, upgrade::DisruptionBudget},
    },
};

/// The pods of only so many nodes are listed. All of a big cluster's would be a load on its API servers.
const MAX_NODES: usize = 100;

pub fn scopes(cluster: &Cluster<'_>) -> Vec<Scope> {
    if !cluster.is_live() {
        return vec![Scope::all(Kind::Pod)];
    }
    cluster
        .nodes()
        .take(MAX_NODES)
        .map(|node| Scope::pods_on(node.name()))
        .collect()
}

/// A lone node has nowhere to send its pods, so it is upgraded with them in place.
fn is_drained(plan: &Plan<'_, '_>) -> bool {
    plan.cluster.nodes().count() != 1
}

pub fn budgets(plan: &Plan<'_, '_>) -> Vec<Check> {
    if !is_drained(plan) {
        return Vec::new();
    }
    let cluster = plan.cluster;
    let takers: Vec<_> = cluster
        .nodes()
        .filter(|node| node.takes_any_pod())
        .take(2)
        .collect();
    let budgets: Vec<_> = DisruptionBudget::all(cluster.state)
        .filter(|own| !own.guards_the_control_plane())
        .collect();
    let mut problems = Vec::new();
    let mut first_budgets = BTreeMap::new();
    for budget in budgets {
        let (object, name) = (budget.object, budget.object.id.path());
        let nearby = cluster
            .state
            .within(&Kind::Pod, object.namespace())
            .map(Pod);
        let selected: Vec<_> = nearby
            .filter(|pod| !pod.has_ended() && budget.selects(*pod))
            .collect();
        let held: BTreeSet<_> = selected
            .iter()
            .filter(|pod| budget.holds(**pod))
            .map(|pod| pod.node())
            .collect();
        let covered = || selected.iter().filter(|pod| budget.covers(**pod));
        let shared =
            covered().find_map(|pod| Some((pod, first_budgets.insert(&pod.0.id, name.clone())?)));
        let is_stranded = |pod: &&Pod<'_>| {
            !pod.spec().tolerates_control_plane()
                && matches!(takers[..], [only] if only.name() == pod.node())
        };
        let stranded = covered().filter(is_stranded).count();
        let check = if budget.allows_no_disruption() && (selected.is_empty() || !held.is_empty()) {
            let nodes = if held.is_empty() {
                "its pods' nodes".to_owned()
            } else {
                text::some_of(held, 3)
            };
            Outcome::Stop.because(format!(
                "the disruption budget {name} allows no eviction, so {nodes} cannot be drained"
            ))
        } else if let Some((pod, other)) = shared {
            let summary = format!(
                "the disruption budgets {other} and {name} both select {}, so it cannot be evicted",
                pod.name()
            );
            Outcome::Stop.because(summary)
        } else if stranded > usize::try_from(budget.allowed_disruptions()).unwrap_or(0)
            && !Setup::Managed.fits(cluster)
        {
            Outcome::Caution.because(format!(
                "the pods of the disruption budget {name} have no other node to go to"
            ))
        } else {
            continue;
        };
        let counts = format!(
            "{} of {} pods healthy",
            budget.healthy_pods(),
            budget.expected_pods()
        );
        let mut check = check.about(
            object,
            format!(
                "allows {} disruptions: {counts}",
                budget.allowed_disruptions()
            ),
        );
        if let Some(workload) = selected.first().and_then(|pod| cluster.workload_of(*pod)) {
            check.owner.get_or_insert(workload.to_string());
        }
        let check =
            check.fix("With its owner, repair or add a replica or a node, or relax the budget.");
        problems.push(match budget.is_too_strict() {
            true => check.repair(plan, "relax-budget", Some("is_too_strict")),
            false => check,
        });
    }
    or_else(
        problems,
        plan.pass_if_read(
            Kind::DisruptionBudget,
            "no disruption budget would hold a drain",
        ),
    )
}

pub fn bare_pods(plan: &Plan<'_, '_>) -> Vec<Check> {
    if !is_drained(plan) {
        return Vec::new();
    }
    let cluster = plan.cluster;
    let is_refused = Setup::SelfManagedKubernetes.fits(cluster);
    // OpenShift's operators make their guards and catalogues again.
    let is_an_operators = |pod: &Pod<'_>| {
        cluster.flavor == Flavor::OpenShift && pod.0.namespace().starts_with("openshift-")
    };
    let pods = || cluster.state.all(&Kind::Pod).map(Pod);
    let bare =
        pods().filter(|pod| pod.is_bare() && pod.scheduled_to().is_some() && !is_an_operators(pod));
    let problems = bare.map(|pod| {
        let fate = if is_refused {
            "kubectl will not drain"
        } else {
            "it is lost in the drain of"
        };
        let summary = format!(
            "the pod {} has no controller, so {fate} {}",
            pod.0.id.path(),
            pod.node()
        );
        let check = Outcome::stop_if(is_refused)
            .because(summary)
            .about(pod.0, "it has no ownerReferences");
        check
            .fix("Have its owner put it under a Deployment, or delete it.")
            .repair(plan, "set-aside", None)
    });
    let all = cluster.nodes().count();
    let read = cluster
        .nodes()
        .filter(|node| cluster.state.is_fresh(&Scope::pods_on(node.name())))
        .count();
    let pass = if read == all && all > 0 {
        Outcome::Go.because("every pod has a controller")
    } else if cluster.is_live() {
        let limit = format!("`kubevitals preflight` reads those of up to {MAX_NODES}");
        Outcome::Unknown.because(format!(
            "the pods of {read} of {all} nodes were read; {limit}"
        ))
    } else if pods().any(|pod| !is_system_namespace(pod.0.namespace())) {
        Outcome::Go.because("every pod in this capture has a controller")
    } else {
        Outcome::Unknown.because("this capture has no application's pod")
    };
    or_else(problems, pass)
}

pub fn webhooks(plan: &Plan<'_, '_>) -> Vec<Check> {
    if !is_drained(plan) {
        return Vec::new();
    }
    let (cluster, state) = (plan.cluster, plan.cluster.state);
    let mut problems = BTreeMap::new();
    let mut unseen = None;
    for webhook in Webhook::all(state).filter(|webhook| webhook.fails_closed()) {
        // An operator of the platform moves its own webhook.
        let Some(service) = webhook
            .service()
            .filter(|own| cluster.operators_of(own.namespace).next().is_none())
        else {
            continue;
        };
        let endpoints = service
            .endpoints(state)
            .filter(|endpoint| endpoint.is_ready)
            .filter_map(|endpoint| endpoint.node);
        let pods = cluster
            .pods_behind(service)
            .into_iter()
            .filter(|pod| pod.is_ready())
            .map(Pod::node);
        let nodes: BTreeSet<_> = endpoints.chain(pods).collect();
        let name = webhook.configuration.name();
        let [node] = Vec::from_iter(&nodes)[..] else {
            unseen = unseen.or(nodes.is_empty().then_some(name));
            continue;
        };
        let own = state.find(&Kind::Namespace, "", service.namespace);
        let needs_itself = webhook.intercepts("CREATE", "", "pods")
            && own.is_some_and(|own| webhook.applies_in(own));
        let harm = if needs_itself {
            "may then refuse its own new pod"
        } else {
            "refuses its writes until one is back"
        };
        let summary = format!(
            "the fail-closed webhook {name} loses its last pod when {node} is drained, and {harm}"
        );
        let check = Outcome::stop_if(needs_itself).because(summary);
        let check = check.about(
            webhook.configuration,
            format!("{}: failurePolicy Fail, by {service}", webhook.name()),
        );
        let check = check.fix(format!(
            "Run a second replica on another node, or exempt the namespace {}.",
            service.namespace
        ));
        problems
            .entry(name)
            .and_modify(|known: &mut Check| {
                if needs_itself {
                    *known = check.clone()
                }
            })
            .or_insert(check);
    }
    let pass = match unseen {
        Some(name) => Outcome::Unknown.because(format!(
            "the pods of the fail-closed webhook {name} were not seen"
        )),
        None => {
            let kinds = [Kind::ValidatingWebhooks, Kind::MutatingWebhooks];
            let [one, other] = kinds.map(|kind| {
                plan.pass_if_read(kind, "no fail-closed webhook would lose its last pod")
            });
            // A capture holds no trace of a list that was empty.
            if (one.outcome == Outcome::Go) == cluster.is_live() {
                other
            } else {
                one
            }
        }
    };
    or_else(problems.into_values(), pass)
}
