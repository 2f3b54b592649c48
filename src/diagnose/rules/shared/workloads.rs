//! The finding for a platform workload that is down, whatever it is for.

use crate::diagnose::{extensions::gitops_note, map, rules::prelude::*};

/// `has no working pod: its image cannot be pulled`
pub fn trouble<'a>(cluster: &Cluster<'a>, workload: &FailingWorkload<'a>) -> String {
    format!("{}: {}", extent(workload), why(cluster, workload))
}

/// `severity` applies once the failure is an alarm.
pub fn workload_down<'a>(
    cluster: &Cluster<'a>,
    rule: &'static Rule,
    workload: &FailingWorkload<'a>,
    summary: String,
    severity: Severity,
) -> Option<Finding> {
    let mut finding = match workload.concern(cluster)? {
        Concern::Alarm => rule.finding(severity, summary),
        Concern::Pending if severity > Severity::Info => rule.finding(severity, summary).pending(),
        Concern::Planned => rule.info(summary).planned(),
        Concern::Pending | Concern::Note => rule.info(summary),
    };
    finding = finding
        .subject(&workload.id)
        .part(Part::Workload(workload.id.clone()))
        .since(workload.since);
    finding = with_its_pods(cluster, finding, workload);
    if let Some(object) = workload.object {
        finding = finding
            .see(&object.0.id)
            .evidence([Evidence::new(
                &object.0.id,
                object.replicas(),
                object.down_since(),
            )])
            .evidence(gitops_note(object.0).map(|note| Evidence::fact(object.0, note)))
            .next([Shell(cluster).describe(&object.0.id)]);
    }
    finding = finding.fixed_when(format!("Every pod of {} is ready.", workload.id.name));
    finding = with_what_it_breaks(cluster, finding, workload)
        .each(needs(cluster, workload), Finding::needs);
    let namespace = &*workload.id.namespace;
    let overview = match workload.reason {
        Reason::ScaledToZero => None,
        Reason::NotCreated(_) => Some(Shell(cluster).kubectl(
            "get events -n {} --field-selector reason=FailedCreate",
            &[namespace],
            "Why its pods are refused.",
        )),
        _ => Some(Shell(cluster).show_pods(namespace)),
    };
    Some(finding.next(overview))
}

fn extent(workload: &FailingWorkload<'_>) -> String {
    let nodes: Vec<_> = workload.nodes().collect();
    if workload.is_out() && workload.object.is_some() {
        "has no working pod".to_owned()
    } else if workload.is_per_node() && !nodes.is_empty() {
        format!("fails on {}", text::some_of(nodes, 3))
    } else if workload.available >= workload.wanted {
        "cannot finish its rollout".to_owned()
    } else {
        format!(
            "has {} of {} pods working",
            workload.available, workload.wanted
        )
    }
}

fn why<'a>(cluster: &Cluster<'a>, workload: &FailingWorkload<'a>) -> String {
    let state = match &workload.reason {
        Reason::Crashing(pod, container) => {
            return format!(
                "it keeps crashing{}",
                cause_of_crash(cluster, *pod, *container)
            );
        }
        Reason::NodeDown(pod) => return format!("its node {} does not report", pod.node()),
        Reason::ScaledToZero => "it is scaled to zero",
        Reason::NotCreated(_) => "its pods cannot be created",
        Reason::CannotPull(_) => "its image cannot be pulled",
        Reason::Unschedulable(_) => "its pods cannot be scheduled",
        Reason::NotStarted(pod) if pod.scheduled_to().is_none() => {
            "its pods have not been scheduled"
        }
        Reason::NotStarted(_) => "its pods do not start",
        Reason::NotReady(_) => "its pods run, but are not ready",
        Reason::Unknown => "none of its pods was found",
    };
    match workload.explanation(cluster) {
        Some((said, _)) => format!("{state}: {}", log::reason(core_of(&said.text))),
        None => state.to_owned(),
    }
}

/// Without what the event recorder puts before a message, and the scheduler after it. The evidence has it whole.
fn core_of(message: &str) -> &str {
    let message = message.trim_start_matches("(combined from similar events): ");
    message.split(" preemption: ").next().unwrap_or(message)
}

/// Adds the pods' states, complaints and logs, that of the most telling pod first.
fn with_its_pods<'a>(
    cluster: &Cluster<'a>,
    mut finding: Finding,
    workload: &FailingWorkload<'a>,
) -> Finding {
    if let Some((said, pod)) = workload.explanation(cluster) {
        finding = finding
            .says(&said.text, &pod.map_or(Origin::Unknown, Origin::of))
            .evidence([said]);
    }
    let log = match &workload.reason {
        Reason::Crashing(pod, container) => {
            Some(pod.log(container.name(), container.restarts() > 0))
        }
        Reason::NotReady(pod) => Some(pod.log(pod.unready_container(), false)),
        _ => None,
    };
    let current = log.clone().map(|log| LogId {
        previous: false,
        ..log
    });
    let first = workload.failing.first();
    finding = finding
        .offers(cluster, log.into_iter().chain(current))
        .next(first.map(|pod| Shell(cluster).describe(&pod.0.id)));
    for pod in workload.failing.iter().take(3) {
        let place = pod
            .scheduled_to()
            .map(|node| format!(" (on {node})"))
            .unwrap_or_default();
        finding = finding
            .see(&pod.0.id)
            .evidence([Evidence::fact(pod.0, format!("{}{place}", pod.trouble()))])
            .each(cluster.witnesses_on(&pod.0.id), Finding::repeats);
        let Some(node) = pod.scheduled_to() else {
            continue;
        };
        let is_local = workload.is_per_node() && (!workload.is_out() || workload.wanted == 1);
        finding = if is_local && !cluster.is_node_silent(node) {
            finding.on(node)
        } else {
            finding.near(node)
        };
    }
    finding
}

fn with_what_it_breaks(
    cluster: &Cluster<'_>,
    mut finding: Finding,
    workload: &FailingWorkload<'_>,
) -> Finding {
    finding = finding.each(broken_duties(cluster, workload), Finding::breaks);
    if !workload.is_out() {
        return finding;
    }
    for service in &workload.services {
        finding = finding.breaks(Part::Service(service.id()));
    }
    for webhook in workload.webhooks(cluster) {
        finding = finding.explains(Part::Webhook(webhook.name().to_owned()));
    }
    for api in workload.aggregated_apis(cluster) {
        finding = finding.explains(Part::ApiGroup(api.group().to_owned()));
    }
    finding.each(reconciling(cluster, &workload.id), Finding::breaks)
}

/// Its work for each extension whose controller it is.
fn reconciling(cluster: &Cluster<'_>, workload: &ObjectId) -> impl Iterator<Item = Part> {
    let extensions = cluster.extensions_of(workload);
    extensions.map(|extension| Part::Controller(extension.group.to_owned()))
}

fn broken_duties(cluster: &Cluster<'_>, workload: &FailingWorkload<'_>) -> Vec<Part> {
    let Some(duty) = workload.duty else {
        return Vec::new();
    };
    let is_on_each_node = workload.is_per_node() && duty.is_local();
    let lacks_pods = matches!(workload.reason, Reason::NotCreated(_) | Reason::Unknown);
    if is_on_each_node && !lacks_pods && (!workload.is_out() || workload.object.is_none()) {
        workload
            .nodes()
            .filter(|node| !cluster.is_node_silent(node))
            .map(|node| Part::on_node(duty, node))
            .collect()
    } else if workload.is_out() || is_on_each_node {
        vec![Part::everywhere(duty)]
    } else {
        Vec::new()
    }
}

/// What it would have to lack to fail in this way, the nearest first.
fn needs<'a>(cluster: &Cluster<'a>, workload: &FailingWorkload<'a>) -> Vec<Need> {
    let leader = |operand: &Operand| Need::out(Part::Leader(operand.name));
    let pod = match &workload.reason {
        Reason::Unknown => return vec![Need::out(Part::Api), leader(Operand::CONTROLLER_MANAGER)],
        Reason::NotStarted(pod) if pod.scheduled_to().is_none() => {
            return vec![leader(Operand::SCHEDULER)];
        }
        Reason::Crashing(_, container) if container.was_oom_killed() => return Vec::new(),
        Reason::Crashing(pod, _) | Reason::NotStarted(pod) | Reason::NotReady(pod) => pod,
        _ => return Vec::new(),
    };
    let said = workload
        .explanation(cluster)
        .map(|(said, _)| Complaint::parse(&said.text))
        .unwrap_or_default();
    if said
        .iter()
        .any(|complaint| complaint.target == Target::Itself)
    {
        return Vec::new();
    }
    let local = |duty| Need::out(Part::on_node(duty, pod.node()));
    let mut needs = Vec::new();
    // Multus hands each pod to the cluster's real network plugin.
    if !workload.spec.uses_host_network() || workload.id.name.contains("multus") {
        needs.push(local(Duty::PodNetwork));
    }
    if !workload.spec.uses_host_network() {
        needs.extend([local(Duty::ServiceProxy), local(Duty::Dns)]);
    }
    if let Some(duty) = workload.duty {
        needs.extend(map::needs(cluster, &Part::on_node(duty, pod.node())));
    }
    if workload
        .aggregated_apis(cluster)
        .iter()
        .any(|api| api.group() == "metrics.k8s.io")
    {
        needs.push(Need::unwell(Part::Certificate(Holder::Kubelets)));
    }
    needs.push(Need::out(Part::Api));
    needs
}

/// Blames an extension's controller that runs, but does not do its work.
pub fn controller_at_fault(
    cluster: &Cluster<'_>,
    finding: Finding,
    controller: &Controller<'_>,
) -> Finding {
    let object = controller.workload.0;
    finding
        .repairs(&object.id)
        .part(Part::Workload(object.id.clone()))
        .each(reconciling(cluster, &object.id), Finding::breaks)
        .evidence([controller.evidence()])
        .evidence(gitops_note(object).map(|note| Evidence::fact(object, note)))
}

/// The platform's own pods, and those of controllers, webhooks and aggregated APIs. An application's are not
/// among them.
pub fn platform_pods<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = Pod<'a>> {
    let services = cluster.backing_services().into_iter();
    let mut serving: BTreeSet<_> = services.map(|service| service.namespace).collect();
    let controllers = cluster.controllers();
    serving.extend(controllers.map(|(_, controller)| controller.workload.0.namespace()));
    cluster.pods().filter(move |pod| {
        let namespace = pod.0.namespace();
        let is_of_the_platform = is_system_namespace(namespace)
            || serving.contains(namespace)
            || pod.spec().is_system_critical();
        is_of_the_platform && !pod.has_ended() && pod.0.deleted().is_none()
    })
}

/// The recent lines of a controller's pods that pass `test`.
pub fn said_by_controller<'a>(
    cluster: &Cluster<'a>,
    controller: &Controller<'_>,
    test: impl Fn(&log::Sample) -> bool,
) -> Vec<Said<'a>> {
    let pods = controller.workload.pods(cluster.state);
    let pods: Vec<_> = pods.map(|pod| &pod.0.id).collect();
    let is_its_own = |log: &LogId| pods.contains(&&log.pod_id());
    let mut lines = cluster.said_lately(RECENT, test);
    lines.retain(|said| said.pod_log().is_some_and(is_its_own));
    lines
}
