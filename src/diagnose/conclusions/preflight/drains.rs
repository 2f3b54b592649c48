//! A drain of each node, worked out on paper.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::{Cluster, Flavor, advice::Case, catalogue::Setup, facts::duty::is_system_namespace},
    model::{
        Kind, Scope, text,
        view::{Pod, ServiceRef, Webhook, upgrade::DisruptionBudget},
    },
};

/// The pods of only so many nodes are listed. All of a big cluster's would be a load on its API servers.
const MAX_NODES: usize = 100;

pub fn scopes(cluster: &Cluster<'_>) -> Vec<Scope> {
    if !cluster.is_live() {
        return vec![Scope::all(Kind::Pod)];
    }
    let nodes = cluster.nodes().take(MAX_NODES);
    nodes.map(|node| Scope::pods_on(node.name())).collect()
}

pub fn budgets(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    let takers = cluster.nodes().filter(|node| node.takes_any_pod());
    let only_taker = takers.exactly_one().ok().map(|node| node.name());
    let mut problems = Vec::new();
    let mut first_budgets = BTreeMap::new();
    let budgets = DisruptionBudget::all(cluster.state);
    for budget in budgets.filter(|budget| !budget.guards_the_control_plane()) {
        let (object, name) = (budget.object, budget.object.id.path());
        let nearby = cluster.state.within(&Kind::Pod, object.namespace());
        let mut selected: Vec<_> = nearby.map(Pod).collect();
        selected.retain(|pod| !pod.has_ended() && budget.selects(*pod));
        let held = selected.iter().filter(|pod| budget.holds(**pod));
        let held: BTreeSet<_> = held.map(|pod| pod.node()).collect();
        let covered = || selected.iter().filter(|pod| budget.covers(**pod));
        let shared = covered()
            .find_map(|pod| Some((pod.name(), first_budgets.insert(&pod.0.id, name.clone())?)));
        let is_stranded = |pod: &&Pod<'_>| {
            !pod.spec().tolerates_control_plane() && only_taker == Some(pod.node())
        };
        let allowed = budget.allowed_disruptions();
        let is_stuck = covered().filter(is_stranded).count() > allowed.try_into().unwrap_or(0);

        let is_closed = budget.allows_no_disruption() && (selected.is_empty() || !held.is_empty());
        let summary = if is_closed {
            let nodes = match held.len() {
                0 => "its pods' nodes".to_owned(),
                _ => text::some_of(held, 3),
            };
            format!("the disruption budget {name} allows no eviction, so {nodes} cannot be drained")
        } else if let Some((pod, other)) = &shared {
            format!(
                "the disruption budgets {other} and {name} both select {pod}, so it cannot be evicted"
            )
        } else if is_stuck && !Setup::Managed.fits(cluster) {
            format!("the pods of the disruption budget {name} have no other node to go to")
        } else {
            continue;
        };
        let (healthy, all) = (budget.healthy_pods(), budget.expected_pods());
        let fact = format!("allows {allowed} disruptions: {healthy} of {all} pods healthy");
        let fix = "With its owner, repair or add a replica or a node, or relax the budget.";
        let outcome = Outcome::stop_if(is_closed || shared.is_some());
        let mut check = outcome.with(summary, fix).about(object, fact);
        if let Some(workload) = selected.first().and_then(|pod| cluster.workload_of(*pod)) {
            check.owner.get_or_insert(workload.to_string());
        }
        let mut case = Case::default();
        case.add("is_too_strict", budget.is_too_strict());
        problems.push(check.repair(plan, "relax-budget", case));
    }
    let pass = "no disruption budget would hold a drain";
    or_else(problems, plan.pass_if_read(Kind::DisruptionBudget, pass))
}

pub fn bare_pods(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    let (outcome, fate) = if Setup::SelfManagedKubernetes.fits(cluster) {
        (Outcome::Stop, "kubectl will not drain")
    } else {
        (Outcome::Caution, "it is lost in the drain of")
    };
    // OpenShift's operators make their guards and catalogues again.
    let is_an_operators = |pod: &Pod<'_>| {
        cluster.flavor == Flavor::OpenShift && pod.0.namespace().starts_with("openshift-")
    };
    let pods = || cluster.state.all(&Kind::Pod).map(Pod);
    let bare = pods().filter(|pod| pod.is_bare() && !is_an_operators(pod));
    let problems = bare.filter_map(|pod| {
        let (name, node) = (pod.0.id.path(), pod.scheduled_to()?);
        let summary = format!("the pod {name} has no controller, so {fate} {node}");
        let fix = "Have its owner put it under a Deployment, or delete it.";
        let fact = "it has no ownerReferences";
        let check = outcome.with(summary, fix).about(pod.0, fact);
        Some(check.repair(plan, "set-aside", Case::default()))
    });
    let all = cluster.nodes().count();
    let scopes = cluster.nodes().map(|node| Scope::pods_on(node.name()));
    let read = scopes.filter(|scope| cluster.state.is_fresh(scope)).count();
    let pass = if read == all && all > 0 {
        Check::go("every pod has a controller")
    } else if cluster.is_live() {
        let limit = format!("`kubevitals preflight` reads those of up to {MAX_NODES}");
        Check::unknown(format!(
            "the pods of {read} of {all} nodes were read; {limit}"
        ))
    } else if pods().any(|pod| !is_system_namespace(pod.0.namespace())) {
        Check::go("every pod in this capture has a controller")
    } else {
        Check::unknown("this capture has no application's pod")
    };
    or_else(problems, pass)
}

pub fn webhooks(plan: &Plan<'_, '_>) -> Vec<Check> {
    let (cluster, state) = (plan.cluster, plan.cluster.state);
    let mut problems = BTreeMap::new();
    let mut unseen = None;
    // An operator of the platform moves its own webhook.
    let is_the_users =
        |service: &ServiceRef<'_>| cluster.operators_of(service.namespace).count() == 0;
    for webhook in Webhook::all(state).filter(|webhook| webhook.fails_closed()) {
        let Some(service) = webhook.service().filter(is_the_users) else {
            continue;
        };
        let endpoints = service
            .endpoints(state)
            .filter(|endpoint| endpoint.is_ready);
        let mut nodes: BTreeSet<_> = endpoints.filter_map(|endpoint| endpoint.node).collect();
        let pods = cluster.pods_behind(service).into_iter();
        nodes.extend(pods.filter(|pod| pod.is_ready()).map(Pod::node));
        let (name, namespace) = (webhook.configuration.name(), service.namespace);
        let Ok(node) = nodes.iter().exactly_one() else {
            unseen = unseen.or(nodes.is_empty().then_some(name));
            continue;
        };
        let own = state.find(&Kind::Namespace, "", namespace);
        let needs_itself = webhook.intercepts("CREATE", "", "pods")
            && own.is_some_and(|own| webhook.applies_in(own));
        let (outcome, harm) = if needs_itself {
            (Outcome::Stop, "may then refuse its own new pod")
        } else {
            (Outcome::Caution, "refuses its writes until one is back")
        };
        let summary = format!(
            "the fail-closed webhook {name} loses its last pod when {node} is drained, and {harm}"
        );
        let fix =
            format!("Run a second replica on another node, or exempt the namespace {namespace}.");
        let fact = format!("{}: failurePolicy Fail, by {service}", webhook.name());
        if needs_itself || !problems.contains_key(name) {
            let check = outcome.with(summary, fix);
            problems.insert(name, check.about(webhook.configuration, fact));
        }
    }
    let pass = "no fail-closed webhook would lose its last pod";
    let validating = plan.pass_if_read(Kind::ValidatingWebhooks, pass);
    let pass = match unseen {
        Some(name) => Check::unknown(format!(
            "the pods of the fail-closed webhook {name} were not seen"
        )),
        // A capture holds no trace of a list that was empty.
        None if (validating.outcome == Outcome::Go) != cluster.is_live() => validating,
        None => plan.pass_if_read(Kind::MutatingWebhooks, pass),
    };
    or_else(problems.into_values(), pass)
}
