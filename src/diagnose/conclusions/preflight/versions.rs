//! Whether the target can be reached from the versions that run now.

use std::collections::BTreeMap;

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::{Flavor, Topology, upgrade::versions},
    model::{
        Kind,
        machine::Program,
        text,
        view::{Node, Operand, Release, Version, Workload},
    },
};

/// The patch release of etcd that must run before the next minor version does.
const LAST_STEPS: [Version; 2] = [
    Version {
        major: 3,
        minor: 5,
        patch: 26,
    },
    Version {
        major: 3,
        minor: 6,
        patch: 11,
    },
];

pub fn path(plan: &Plan<'_, '_>) -> Vec<Check> {
    let Plan { from, to, .. } = *plan;
    let next = Release::after(from);
    vec![if to.major == from.major + 1 && to.minor == 0 {
        Outcome::Unknown.because(format!("the way from {from} to {to} is not known"))
    } else if to.major != from.major {
        let name = plan.cluster.distribution().name();
        Outcome::Stop
            .because(format!("{to} is no version to go to from {name} {from}"))
            .fix(format!("Use --to {next}."))
    } else if to.first() < from && !to.includes(from) {
        Outcome::Stop
            .because(format!(
                "{to} is older than {from}, and a downgrade is not supported"
            ))
            .fix("Choose a newer version.")
    } else if to.minor > next.minor {
        let summary =
            format!("{from} to {to} skips a minor version, which a control plane may not");
        Outcome::Stop
            .because(summary)
            .fix(format!("Upgrade to {next} first."))
    } else if let Some(upgrade) = &plan.diagnosis.upgrade {
        let summary = format!("the upgrade to {} is {}", upgrade.to, upgrade.progress());
        Outcome::Caution
            .because(summary)
            .fix("Finish it before you begin another.")
    } else if plan.is_minor() {
        Outcome::Go.because(format!("{from} to {to} is one minor version"))
    } else {
        Outcome::Go.because(format!("{from} to {to} stays within one minor version"))
    }]
}

/// On OpenShift, an operator's Upgradeable says this.
pub fn skew(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    if cluster.flavor == Flavor::OpenShift {
        return Vec::new();
    }
    let least = plan
        .to
        .minor
        .saturating_sub(versions::kubelet_may_lag(plan.to.minor));
    let too_old = |what: String| {
        let check = Outcome::Stop.because(format!("{what} is too old for {}", plan.to));
        check.fix(format!("Upgrade it to 1.{least} or later first."))
    };
    let kubelets = nodes_by(plan, |node| {
        Version::parse(node.kubelet_version()).filter(|own| own.minor < least)
    });
    let kubelets =
        kubelets.map(|(version, names)| too_old(format!("kubelet {version} on {names}")));
    let proxy = cluster
        .state
        .find(&Kind::DaemonSet, "kube-system", "kube-proxy")
        .and_then(|proxy| {
            let image = Workload(proxy).images().next()?;
            let version =
                Version::of_image(image).filter(|own| own.major == 1 && own.minor < least)?;
            Some(too_old(format!("kube-proxy {version}")).about(proxy, image))
        });
    let pass = match plan.pass_if_read(Kind::Node, "") {
        read if read.outcome == Outcome::Go => {
            plan.pass_if_known("no kubelet, kube-proxy or etcd that was seen is too old")
        }
        unread => unread,
    };
    or_else(kubelets.chain(proxy).chain(etcd(plan)), pass)
}

fn etcd(plan: &Plan<'_, '_>) -> Option<Check> {
    let (pod, version) = plan
        .cluster
        .component_versions(Operand::ETCD)
        .min_by_key(|(_, version)| *version)?;
    let wanted = Version::parse(&plan.releases().last()?.1.etcd)?;
    let step = LAST_STEPS
        .into_iter()
        .find(|step| step.minor == version.minor && step.minor < wanted.minor);
    let (summary, way) = (
        format!("etcd on {} is {version}", pod.node()),
        Release::after(version),
    );
    let check = if version.major != wanted.major {
        return None;
    } else if version.minor + 1 < wanted.minor {
        let check = Outcome::Stop.because(format!("{summary}, which is too old for {}", plan.to));
        check.fix(format!(
            "Upgrade etcd first, one minor version at a time: to {way} next."
        ))
    } else if let Some(step) = step.filter(|step| version < *step) {
        let check = Outcome::Caution.because(format!(
            "{summary}, and {} brings {way}, which may not start after it",
            plan.to
        ));
        check.fix(format!(
            "Upgrade etcd to {step} or a later patch release first."
        ))
    } else {
        return None;
    };
    Some(check.about(pod.0, format!("runs {version}")))
}

/// A cloud and OpenShift bring the runtime along with the kubelet.
pub fn of_nodes(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    if cluster.flavor == Flavor::OpenShift || cluster.topology() == Topology::Managed {
        return Vec::new();
    }
    let least = plan
        .releases()
        .filter_map(|(_, release)| Version::parse(release.least_containerd.as_ref()?))
        .last();
    let old_runtime = |node: Node<'_>| {
        let stated = node
            .info("containerRuntimeVersion")?
            .strip_prefix("containerd://")?;
        // k3s and RKE2 bring their own.
        Version::parse(stated).filter(|own| Some(*own) < least && !stated.contains("k3s"))
    };
    let runtimes = nodes_by(plan, old_runtime).filter_map(|(version, names)| {
        let check = Outcome::Stop.because(format!(
            "containerd {version} on {names} is too old for {}",
            plan.to
        ));
        Some(check.fix(format!("Upgrade containerd to {} or later first.", least?)))
    });
    let refuses_v1 = plan
        .releases()
        .any(|(_, release)| release.refuses_cgroup_v1);
    let pass = plan.pass_if_known(format!("each node's runtime is new enough for {}", plan.to));
    or_else(
        runtimes.chain(refuses_v1.then(|| control_groups(plan))),
        pass,
    )
}

/// The API shows cgroup v1 only by an event, which a kubelet writes when it starts.
fn control_groups(plan: &Plan<'_, '_>) -> Check {
    let cluster = plan.cluster;
    let allows_it = |node: &str| {
        let setting = cluster
            .host(node)
            .and_then(|host| host.machine.setting(Program::Kubelet, "failCgroupV1"));
        setting.is_some_and(|setting| setting.value == "false")
    };
    let warned = cluster
        .events()
        .iter()
        .filter(|event| event.reason == "CgroupV1")
        .map(|event| event.about("name"));
    let mut names: Vec<_> = warned.filter(|node| !allows_it(node)).collect();
    names.sort_unstable();
    names.dedup();
    let refusal = format!("the kubelet of {} refuses cgroup v1", plan.to);
    let check = match names.is_empty() {
        true => Outcome::Unknown.because(format!(
            "{refusal}, and the API does not say which a node has"
        )),
        false => Outcome::Caution.because(format!(
            "{refusal}, which is on {}",
            text::some_of(names, 3)
        )),
    };
    check.fix("Where `stat -fc %T /sys/fs/cgroup` does not say cgroup2fs, boot with v2, or set failCgroupV1: false.")
}

/// Each version that `pick` gives, with the names of its nodes.
fn nodes_by(
    plan: &Plan<'_, '_>,
    pick: impl Fn(Node<'_>) -> Option<Version>,
) -> impl Iterator<Item = (Version, String)> {
    let mut nodes = BTreeMap::<_, Vec<_>>::new();
    for node in plan.cluster.nodes() {
        if let Some(version) = pick(node) {
            nodes.entry(version).or_default().push(node.name());
        }
    }
    let named: Vec<_> = nodes
        .into_iter()
        .map(|(version, names)| (version, text::some_of(names, 3)))
        .collect();
    named.into_iter()
}
