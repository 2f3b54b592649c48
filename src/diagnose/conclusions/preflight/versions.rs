//! Whether the target can be reached from the versions that run now.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::{conclusions::verdict::progress_of, upgrade::versions},
    model::{
        Kind,
        machine::Program,
        text,
        view::{Node, Operand, Release, Version},
    },
};

/// The patch release of etcd that must run before the next minor version does.
const LAST_STEPS: [&str; 2] = ["3.5.26", "3.6.11"];

pub fn path(plan: &Plan<'_, '_>) -> Vec<Check> {
    let Plan { from, to, .. } = *plan;
    let next = Release::after(from);
    vec![if to.major == from.major + 1 && to.minor == 0 {
        Check::unknown(format!("the way from {from} to {to} is not known"))
    } else if to.major != from.major {
        let name = plan.cluster.distribution().name();
        let summary = format!("{to} is no version to go to from {name} {from}");
        Outcome::Stop.with(summary, format!("Use --to {next}."))
    } else if to.first() < from && !to.includes(from) {
        let summary = format!("{to} is older than {from}, and a downgrade is not supported");
        Outcome::Stop.with(summary, "Choose a newer version.")
    } else if to.minor > next.minor {
        let summary =
            format!("{from} to {to} skips a minor version, which a control plane may not");
        Outcome::Stop.with(summary, format!("Upgrade to {next} first."))
    } else if let Some(upgrade) = &plan.diagnosis.upgrade {
        Outcome::Caution.with(progress_of(upgrade), "Finish it before you begin another.")
    } else if plan.is_minor() {
        Check::go(format!("{from} to {to} is one minor version"))
    } else {
        Check::go(format!("{from} to {to} stays within one minor version"))
    }]
}

pub fn skew(plan: &Plan<'_, '_>) -> Vec<Check> {
    let to = plan.to;
    let least = to.minor.saturating_sub(versions::kubelet_may_lag(to.minor));
    let too_old = |what: String| {
        let fix = format!("Upgrade it to 1.{least} or later first.");
        Outcome::Stop.with(format!("{what} is too old for {to}"), fix)
    };
    let kubelets = nodes_by(plan, |node| {
        Version::parse(node.kubelet_version()).filter(|own| own.minor < least)
    });
    let kubelets = kubelets.map(|found| too_old(format!("kubelet {found}")));
    let proxy = plan.kube_proxy().and_then(|proxy| {
        let image = proxy.images().next()?;
        let version = Version::of_image(image)
            .filter(|version| version.major == 1 && version.minor < least)?;
        Some(too_old(format!("kube-proxy {version}")).about(proxy.0, image))
    });
    let mut pass = plan.pass_if_read(Kind::Node, "");
    if pass.outcome == Outcome::Go {
        pass = plan.pass_if_known("no kubelet, kube-proxy or etcd that was seen is too old");
    }
    or_else(kubelets.chain(proxy).chain(etcd(plan)), pass)
}

fn etcd(plan: &Plan<'_, '_>) -> Option<Check> {
    let members = plan.cluster.component_versions(Operand::ETCD);
    let (pod, version) = members.min_by_key(|(_, version)| *version)?;
    let wanted = Version::parse(&plan.releases().last()?.1.etcd);
    let wanted =
        wanted.filter(|wanted| wanted.major == version.major && wanted.minor > version.minor)?;
    let (to, way) = (plan.to, Release::after(version));
    let runs = format!("etcd on {} is {version}", pod.node());
    let check = if version.minor + 1 < wanted.minor {
        let fix = format!("Upgrade etcd first, one minor version at a time: to {way} next.");
        Outcome::Stop.with(format!("{runs}, which is too old for {to}"), fix)
    } else {
        let mut steps = LAST_STEPS.into_iter().filter_map(Version::parse);
        let step = steps.find(|step| step.minor == version.minor && version < *step)?;
        let summary = format!("{runs}, and {to} brings {way}, which may not start after it");
        let fix = format!("Upgrade etcd to {step} or a later patch release first.");
        Outcome::Caution.with(summary, fix)
    };
    Some(check.about(pod.0, format!("runs {version}")))
}

pub fn of_nodes(plan: &Plan<'_, '_>) -> Vec<Check> {
    let releases = || plan.releases().map(|(_, release)| release);
    let demands =
        releases().filter_map(|release| Version::parse(release.least_containerd.as_ref()?));
    let (least, to) = (demands.last(), plan.to);
    let old_runtime = |node: Node<'_>| {
        let stated = node.info("containerRuntimeVersion")?;
        let own = Version::parse(stated.strip_prefix("containerd://")?);
        // k3s and RKE2 bring their own.
        own.filter(|_| own < least && !stated.contains("k3s"))
    };
    let runtimes = nodes_by(plan, old_runtime).filter_map(|found| {
        let fix = format!("Upgrade containerd to {} or later first.", least?);
        Some(Outcome::Stop.with(format!("containerd {found} is too old for {to}"), fix))
    });
    let refuses_v1 = releases().any(|release| release.refuses_cgroup_v1);
    let problems = runtimes.chain(refuses_v1.then(|| control_groups(plan)));
    let pass = plan.pass_if_known(format!("each node's runtime is new enough for {to}"));
    or_else(problems, pass)
}

/// The API shows cgroup v1 only by an event, which a kubelet writes when it starts.
fn control_groups(plan: &Plan<'_, '_>) -> Check {
    let allows_it = |node: &str| {
        let host = plan.cluster.host(node);
        let setting = host.and_then(|host| host.machine.setting(Program::Kubelet, "failCgroupV1"));
        setting.is_some_and(|setting| setting.value == "false")
    };
    let events = plan.cluster.events().iter();
    let warnings = events.filter(|event| event.reason == "CgroupV1");
    let mut names: BTreeSet<_> = warnings.map(|event| event.about("name")).collect();
    names.retain(|node| !allows_it(node));
    let refusal = format!("the kubelet of {} refuses cgroup v1", plan.to);
    let fix = "Where `stat -fc %T /sys/fs/cgroup` does not say cgroup2fs, boot with v2, or set failCgroupV1: false.";
    match text::some_of(names, 3).as_str() {
        "" => Outcome::Unknown.with(refusal + ", and the API does not say which a node has", fix),
        names => Outcome::Caution.with(format!("{refusal}, which is on {names}"), fix),
    }
}

/// Each version that `pick` gives, with its nodes: `1.30.2 on a, b`.
fn nodes_by(
    plan: &Plan<'_, '_>,
    pick: impl Fn(Node<'_>) -> Option<Version>,
) -> impl Iterator<Item = String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for node in plan.cluster.nodes() {
        if let Some(version) = pick(node) {
            groups.entry(version).or_default().push(node.name());
        }
    }
    let groups = groups.into_iter();
    groups.map(|(version, names)| format!("{version} on {}", text::some_of(names, 3)))
}
