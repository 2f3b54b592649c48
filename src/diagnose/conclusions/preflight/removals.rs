//! What the cluster still uses, and the target no longer has.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::{Evidence, catalogue::releases::Changes, upgrade::versions::COMPONENTS},
    model::{
        Json, Kind,
        machine::Setting,
        text,
        view::{Crd, Operand, Version, upgrade::RemovedApi},
    },
};

/// These list whatever is served, and stop by themselves.
const FOLLOWERS: [&str; 3] = [
    "system:kube-controller-manager",
    ":generic-garbage-collector",
    "kube-system:namespace-controller",
];

pub fn apis(plan: &Plan<'_, '_>) -> Vec<Check> {
    let (state, to) = (plan.cluster.state, plan.to);
    let (before, after) = plan.kubernetes().unwrap_or_default();
    let goes = |release: &str| {
        Version::parse(release)
            .is_some_and(|release| before < release.minor && release.minor <= after)
    };
    let pass = plan.pass_if_known(format!("nothing calls an API that {to} removes"));
    if !plan.is_minor() {
        return vec![pass];
    }
    // OpenShift counts the last day's calls, and who made them.
    if state.all(&Kind::ApiRequestCount).next().is_some() {
        let called = RemovedApi::in_use(state).filter(|api| goes(api.removed_in));
        return or_else(called.filter_map(|api| still_called(plan, &api)), pass);
    }
    let histories = state.metrics().values();
    let samples: Vec<_> = histories
        .filter_map(|history| history.latest.as_ref())
        .collect();
    if samples.is_empty() {
        let why = "no API server's /metrics was read, which tells of calls to removed APIs";
        return vec![Check::unknown(why)];
    }
    let mut called = BTreeMap::<_, Vec<_>>::new();
    for (at, sample) in samples {
        for (api, release) in &sample.deprecated_apis {
            if goes(release) || plan.releases().any(|(_, changes)| has(&changes.apis, api)) {
                let source = format!("/metrics of {}", sample.backend);
                let seen = Evidence::new(source, format!("{api} was requested"), Some(*at));
                called.entry(api).or_default().push(seen);
            }
        }
    }
    let problems = called.into_iter().map(|(api, evidence)| {
        let summary =
            format!("{api} has been called since an API server last started, and {to} removes it");
        let fix = "Find the caller by k8s.io/removed-release in the audit log, and upgrade it.";
        Outcome::Stop.with(summary, fix).quoting(evidence)
    });
    or_else(problems, pass)
}

/// `None` if it has callers, and all of them are followers.
fn still_called(plan: &Plan<'_, '_>, api: &RemovedApi<'_>) -> Option<Check> {
    let users = api
        .users
        .iter()
        .filter(|user| !text::contains_any(user, &FOLLOWERS));
    let users = Some(text::some_of(users, 3)).filter(|users| !users.is_empty());
    let by = match &users {
        Some(users) => format!(" by {users}"),
        None if api.users.is_empty() => String::new(),
        None => return None,
    };
    let (name, to) = (api.object.name(), plan.to);
    let summary = format!("{name} is still called{by}, and {to} removes it");
    let fix = "Upgrade each caller to a release that uses the newer API.";
    let fact = format!("removedInRelease: {}", api.removed_in);
    let mut check = Outcome::Stop.with(summary, fix).about(api.object, fact);
    check.owner = users.or(check.owner);
    Some(check)
}

pub fn stored_versions(plan: &Plan<'_, '_>) -> Vec<Check> {
    let crds = plan.cluster.state.all(&Kind::Crd).map(Crd);
    let crds = crds.filter(|crd| !crd.group().ends_with(".openshift.io"));
    let problems = crds.filter_map(|crd| {
        let is_old = |name: &&str| {
            crd.version(name)
                .is_none_or(|version| !version.flag("storage"))
        };
        let (name, old) = (crd.0.name(), crd.stored_versions().find(is_old)?);
        let summary =
            format!("{name} may still have objects stored as {old}, so no release may drop that");
        let fix = format!(
            "Write each of its objects again, then take {old} out of status.storedVersions."
        );
        let check = Outcome::Caution.with(summary, fix);
        Some(check.about(crd.0, format!("storedVersions has {old}")))
    });
    let pass = plan.pass_if_read(Kind::Crd, "each CRD stores only its current version");
    or_else(problems, pass)
}

/// Flags, feature gates and admission plugins.
pub fn settings(plan: &Plan<'_, '_>) -> Vec<Check> {
    let (cluster, to) = (plan.cluster, plan.to);
    // Each program and fault, with where it is set.
    let mut found = BTreeMap::<_, Vec<_>>::new();
    let mut judge = |program: &'static str, name: &str, value: &str, source: String| {
        for (minor, changes) in plan.releases() {
            for what in refused(changes, program, name, value) {
                let seen = Evidence::new(&source, format!("{name}={value}"), None).into_proof();
                found.entry((program, what, minor)).or_default().push(seen);
            }
        }
    };
    let pods = COMPONENTS.into_iter().flat_map(|operand| {
        let pods = cluster.static_pods(operand);
        pods.map(|pod| (operand.name, pod.0, pod.spec()))
    });
    let proxy = plan.kube_proxy();
    let proxy = proxy.map(|proxy| ("kube-proxy", proxy.0, proxy.template()));
    for (program, object, spec) in pods.chain(proxy) {
        for (name, value) in spec.flags() {
            judge(program, name, value, object.id.to_string());
        }
    }
    for host in cluster.hosts() {
        // kubeadm writes that file, and takes this flag out of it by itself.
        let is_kubeadms = |own: &&Setting| {
            own.file.ends_with("kubeadm-flags.env") && own.name == "--pod-infra-container-image"
        };
        for setting in host
            .machine
            .settings
            .iter()
            .filter(|setting| !is_kubeadms(setting))
        {
            let source = host.source(&setting.place());
            judge(
                setting.program.name(),
                &setting.name,
                &setting.value,
                source,
            );
        }
    }
    let problems = found.into_iter().map(|((program, what, minor), evidence)| {
        let summary = format!("{program} has {what}, with which that of 1.{minor} does not start");
        let fix = "Take it out where it is set, and with kubeadm, out of kubeadm-config or kubelet-config too.";
        Outcome::Stop.with(summary, fix).quoting(evidence)
    });
    let seen: BTreeSet<_> = cluster.hosts().iter().map(|host| host.name()).collect();
    let kubelets = match text::some_of(seen, 3).as_str() {
        "" => "; --node reads the kubelets' too".to_owned(),
        seen => format!(", and neither does the kubelet on {seen}"),
    };
    let pass = match cluster.static_pods(Operand::API_SERVER).next() {
        None if plan.is_minor() => {
            Check::unknown("the control plane runs as no pod, so its flags were not seen")
        }
        _ => plan.pass_if_known(format!(
            "the control plane has no flag or gate that {to} refuses{kubelets}"
        )),
    };
    or_else(problems, pass)
}

/// What a release refuses of one flag, or of one key of a configuration file.
fn refused(changes: &Changes, program: &str, name: &str, value: &str) -> Vec<String> {
    let gate = |(gate, value): (&str, &str)| {
        let locked = if value.eq_ignore_ascii_case("true") {
            &changes.locked_off
        } else {
            &changes.locked_on
        };
        let is_refused = has(&changes.gates, gate) || has(locked, gate);
        is_refused.then(|| format!("the feature gate {gate}={value}"))
    };
    let items = value.split(',').map(str::trim);
    let flags = changes.flags.get(program).map_or("", String::as_str);
    match name.strip_prefix("--") {
        Some("feature-gates") => items
            .filter_map(|item| gate(item.split_once('=')?))
            .collect(),
        Some("enable-admission-plugins" | "disable-admission-plugins") => items
            .filter(|plugin| has(&changes.admission_plugins, plugin))
            .map(|plugin| format!("the admission plugin {plugin}"))
            .collect(),
        Some(flag) => Vec::from_iter(has(flags, flag).then(|| format!("the flag {name}"))),
        // Under featureGates, each is a key of its own.
        None => Vec::from_iter(gate((name, value))),
    }
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
