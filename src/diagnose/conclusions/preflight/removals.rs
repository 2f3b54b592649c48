//! What the cluster still uses, and the target no longer has.

use crate::model::machine::Setting;
use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Outcome, Plan, or_else};
use crate::{
    diagnose::{
        Evidence, Flavor, Topology, catalogue::releases::Changes, upgrade::versions::COMPONENTS,
    },
    model::{
        Json, Kind, text,
        view::{Crd, Operand, Version, Workload, upgrade::RemovedApi},
    },
};

/// These list whatever is served, and stop by themselves.
const FOLLOWERS: [&str; 3] = [
    "system:kube-controller-manager",
    ":generic-garbage-collector",
    "kube-system:namespace-controller",
];

pub fn apis(plan: &Plan<'_, '_>) -> Vec<Check> {
    let state = plan.cluster.state;
    let goes = |release: &str| {
        let minor = Version::parse(release).map(|release| release.minor);
        plan.kubernetes()
            .zip(minor)
            .is_some_and(|((from, to), minor)| from < minor && minor <= to)
    };
    let pass = plan.pass_if_known(format!("nothing calls an API that {} removes", plan.to));
    if !plan.is_minor() {
        return vec![pass];
    }
    // OpenShift counts the last day's calls, and who made them.
    if state.all(&Kind::ApiRequestCount).next().is_some() {
        let called = RemovedApi::in_use(state)
            .filter(|api| goes(api.removed_in))
            .filter_map(|mut api| {
                let had_callers = !api.users.is_empty();
                api.users
                    .retain(|user| !text::contains_any(user, &FOLLOWERS));
                let users = (had_callers).then(|| text::some_of(&api.users, 3));
                if had_callers && api.users.is_empty() {
                    return None;
                }
                let by = users
                    .as_ref()
                    .map(|users| format!(" by {users}"))
                    .unwrap_or_default();
                let check = Outcome::Stop.because(format!(
                    "{} is still called{by}, and {} removes it",
                    api.object.name(),
                    plan.to
                ));
                let check = check.fix("Upgrade each caller to a release that uses the newer API.");
                Some(
                    Check {
                        owner: users,
                        ..check
                    }
                    .about(api.object, format!("removedInRelease: {}", api.removed_in)),
                )
            });
        return or_else(called, pass);
    }
    let samples: Vec<_> = state
        .metrics()
        .values()
        .filter_map(|history| history.latest.as_ref())
        .collect();
    if samples.is_empty() {
        return vec![
            Outcome::Unknown
                .because("no API server's /metrics was read, which tells of calls to removed APIs"),
        ];
    }
    let mut called = BTreeMap::<_, Vec<_>>::new();
    for (at, sample) in samples {
        for (api, release) in &sample.deprecated_apis {
            if goes(release) || plan.releases().any(|(_, changes)| has(&changes.apis, api)) {
                let seen = Evidence::new(
                    format!("/metrics of {}", sample.backend),
                    format!("{api} was requested"),
                    Some(*at),
                );
                called.entry(api).or_default().push(seen);
            }
        }
    }
    let problems = called.into_iter().map(|(api, evidence)| {
        let summary = format!(
            "{api} has been called since an API server last started, and {} removes it",
            plan.to
        );
        let fix = "Find the caller by k8s.io/removed-release in the audit log, and upgrade it.";
        Check {
            evidence,
            ..Outcome::Stop.because(summary).fix(fix)
        }
    });
    or_else(problems, pass)
}

pub fn stored_versions(plan: &Plan<'_, '_>) -> Vec<Check> {
    let crds = plan
        .cluster
        .state
        .all(&Kind::Crd)
        .map(Crd)
        .filter(|crd| !crd.group().ends_with(".openshift.io"));
    let problems = crds.filter_map(|crd| {
        let is_current = |name: &&str| {
            crd.version(name)
                .is_some_and(|version| version.flag("storage"))
        };
        let old = crd.stored_versions().find(|name| !is_current(name))?;
        let summary = format!(
            "{} may still have objects stored as {old}, so no release may drop that",
            crd.0.name()
        );
        let check = Outcome::Caution
            .because(summary)
            .about(crd.0, format!("storedVersions has {old}"));
        Some(check.fix(format!(
            "Write each of its objects again, then take {old} out of status.storedVersions."
        )))
    });
    or_else(
        problems,
        plan.pass_if_read(Kind::Crd, "each CRD stores only its current version"),
    )
}

/// Flags, feature gates and admission plugins. Elsewhere, an operator or a provider sets them.
pub fn settings(plan: &Plan<'_, '_>) -> Vec<Check> {
    let cluster = plan.cluster;
    if cluster.flavor == Flavor::OpenShift || cluster.topology() == Topology::Managed {
        return Vec::new();
    }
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
        cluster
            .static_pods(operand)
            .map(|pod| (operand.name, pod.0, pod.spec()))
    });
    let proxy = cluster
        .state
        .find(&Kind::DaemonSet, "kube-system", "kube-proxy");
    for (program, object, spec) in
        pods.chain(proxy.map(|proxy| ("kube-proxy", proxy, Workload(proxy).template())))
    {
        spec.flags()
            .for_each(|(name, value)| judge(program, name, value, object.id.to_string()));
    }
    for host in cluster.hosts() {
        // kubeadm writes that file, and takes this flag out of it by itself.
        let is_kubeadms = |own: &&Setting| {
            own.file.ends_with("kubeadm-flags.env") && own.name == "--pod-infra-container-image"
        };
        for setting in host.machine.settings.iter().filter(|own| !is_kubeadms(own)) {
            judge(
                setting.program.name(),
                &setting.name,
                &setting.value,
                host.source(&setting.place()),
            );
        }
    }
    let problems = found.into_iter().map(|((program, what, minor), evidence)| {
        let check = Outcome::Stop.because(format!("{program} has {what}, with which that of 1.{minor} does not start"));
        let fix = "Take it out where it is set, and with kubeadm, out of kubeadm-config or kubelet-config too.";
        Check { evidence, ..check.fix(fix) }
    });
    let seen: BTreeSet<_> = cluster.hosts().iter().map(|host| host.name()).collect();
    let kubelets = match seen.is_empty() {
        true => "; --node reads the kubelets' too".to_owned(),
        false => format!(
            ", and neither does the kubelet on {}",
            text::some_of(seen, 3)
        ),
    };
    let pass = match cluster.static_pods(Operand::API_SERVER).next() {
        None if plan.is_minor() => {
            Outcome::Unknown.because("the control plane runs as no pod, so its flags were not seen")
        }
        _ => plan.pass_if_known(format!(
            "the control plane has no flag or gate that {} refuses{kubelets}",
            plan.to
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
        (has(&changes.gates, gate) || has(locked, gate))
            .then(|| format!("the feature gate {gate}={value}"))
    };
    let items = value.split(',').map(str::trim);
    match name.strip_prefix("--") {
        Some("feature-gates") => items
            .filter_map(|item| gate(item.split_once('=')?))
            .collect(),
        Some("enable-admission-plugins" | "disable-admission-plugins") => {
            let gone = items.filter(|plugin| has(&changes.admission_plugins, plugin));
            gone.map(|plugin| format!("the admission plugin {plugin}"))
                .collect()
        }
        Some(flag)
            if changes
                .flags
                .get(program)
                .is_some_and(|gone| has(gone, flag)) =>
        {
            vec![format!("the flag {name}")]
        }
        Some(_) => Vec::new(),
        // Under featureGates, each is a key of its own.
        None => Vec::from_iter(gate((name, value))),
    }
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
