use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("image.pull-failing");

/// With the error that it ends in.
type FailedPull<'a> = (Pod<'a>, Container<'a>, &'a str);
pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut by_registry = BTreeMap::<&str, Vec<_>>::new();
    for pod in platform_pods(cluster) {
        if let Some(container) = pod.containers().find(|container| container.cannot_pull())
            && (cluster.has_lasted(pod.0.created(), BLIP) || is_refused_its_image(cluster, pod))
        {
            let mut events = cluster.events().iter().filter(|one| one.is_about(pod.0));
            let event = events.find(|event| event.message.starts_with("Failed to pull"));
            let error = event.map_or(container.waiting_message(), |event| event.message);
            let pulls = by_registry.entry(registry(container.image(), error));
            pulls.or_default().push((pod, container, error));
        }
    }
    let all = by_registry.iter();
    all.filter_map(|(registry, pulls)| finding(cluster, registry, pulls))
        .collect()
}

fn finding(cluster: &Cluster<'_>, registry: &str, pulls: &[FailedPull<'_>]) -> Option<Finding> {
    let (first, container, error) = *pulls.first()?;
    let image = container.image().split('@').next()?;
    let pods = text::some_of(pulls.iter().map(|(pod, ..)| pod.name()), 2);
    // The mirror is tried first.
    let error = text::between(error, "Mirrors also failed: [", "])").unwrap_or(error);
    let reason = reason(error);
    let summary = format!("{pods} cannot pull {image} from {registry}: {reason}");
    let registry = Part::Registry(registry.to_owned());
    let mut finding = RULE.warning(summary).outage_of(registry);
    // With no answer from the registry, the fault may lie on the way to it.
    if Mode::of(error).is_some_and(|mode| mode.is_no_answer() || mode == Mode::NoSpace) {
        finding = finding.role(Role::Down).says(error, &Origin::of(first));
    }
    for (pod, container, error) in pulls {
        let stated = format!("{}: {error}", container.waiting_reason());
        finding = finding
            .about(&pod.0.id)
            .since(pod.0.created())
            .evidence([Evidence::fact(pod.0, stated)])
            .next([Shell(cluster).describe(&pod.0.id)]);
        if let Some(workload) = cluster.workload_of(*pod) {
            finding = finding.explains(Part::Workload(workload));
        }
        for operand in Operand::ALL {
            if operand.runs_in(pod.0) {
                finding = finding.breaks(Part::static_pod(operand.name, pod.node()));
            }
            if operand.namespace == pod.0.namespace() {
                finding = finding
                    .explains(Part::Rollout(operand.name))
                    .explains_operator(operand.name);
            }
        }
    }
    Some(finding)
}

/// The mirror, if one was tried: that is where the image was meant to come from.
fn registry<'a>(image: &'a str, error: &'a str) -> &'a str {
    let mirror = text::between(error, "Mirrors also failed: [", "/");
    match mirror.or(image.split_once('/').map(|(host, _)| host)) {
        Some(host) if host.contains(['.', ':']) => host,
        _ => "the default registry",
    }
}

fn reason(error: &str) -> String {
    const KNOWN: [&str; 8] = [
        "manifest unknown",
        "unauthorized",
        "authentication required",
        "denied",
        "x509",
        "no such host",
        "toomanyrequests",
        "not found",
    ];
    match KNOWN.into_iter().find(|reason| error.contains(reason)) {
        Some(reason) => reason.to_owned(),
        None => text::brief(error.rsplit(": ").next().unwrap_or(error), 80),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_mirror_is_named_rather_than_the_source() {
        let error = "Failed to pull image: (Mirrors also failed: \
             [mirror.test:5000/ocp@sha256:1: manifest unknown]): quay.test: i/o \
             timeout";
        let world = World::openshift().workload_down(
            "openshift-etcd-operator/etcd-operator",
            "ImagePullBackOff",
            error,
        );
        world
            .assert_root("image.pull-failing", "mirror.test:5000")
            .assert_symptoms(&["operator.down"]);
    }

    #[test]
    fn a_tenants_pod_is_not_the_control_planes_trouble() {
        World::kubeadm()
            .workload("shop/cart")
            .workload_down("shop/cart", "ImagePullBackOff", "not found")
            .assert_healthy();
    }
}
