//! Five checks of one extension. What was not observed is "not verified", never a pass.

use std::collections::BTreeSet;

use super::{
    diff::{self, Diff},
    exercise,
};
use crate::diagnose::Area;
use crate::{
    diagnose::{
        Cluster, Evidence, Snapshot,
        extensions::custom_scope,
        extensions::{Controller, Extension},
    },
    model::{
        ClusterState, Kind, Presence, Scope, Time,
        health::Health,
        text,
        view::{
            Container, Crd, Pod, Webhook,
            rbac::{self, Right},
        },
        wants::{LogWant, Want, Wants},
    },
};

const MAX_LINES: usize = 10;

pub struct Verification {
    pub group: String,
    pub cluster: String,
    pub as_of: Time,
    pub outcome: CheckResult,
    pub checks: Vec<Check>,
    pub baseline: Option<Diff>,
    pub images: Vec<String>,
    pub log_lines: Vec<Evidence>,
    pub exercise: Option<Vec<String>>,
}

pub struct Check {
    pub id: &'static str,
    pub title: &'static str,
    pub outcome: CheckResult,
    pub evidence: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckResult {
    Passed,
    NotVerified,
    Failed,
}

impl CheckResult {
    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::NotVerified => "not verified",
            Self::Failed => "failed",
        }
    }

    fn of(holds: bool) -> Self {
        if holds { Self::Passed } else { Self::Failed }
    }
}

#[derive(Default)]
pub struct References<'a> {
    pub baseline: Option<&'a ClusterState>,
    /// Roles that document the least that the controller needs.
    pub minimum: Option<&'a ClusterState>,
    pub exercise: Option<&'a Snapshot>,
}

type Observations = Vec<(CheckResult, String)>;

pub fn verify(snapshot: &Snapshot, group: &str, references: &References<'_>) -> Verification {
    let cluster = snapshot.cluster();
    let extension = cluster
        .extensions()
        .iter()
        .find(|extension| extension.group == group);
    let check = |id, title, observe: &dyn Fn(&Extension<'_>) -> Observations, lack: &str| {
        let mut seen = extension.map(observe).unwrap_or_default();
        if seen.is_empty() {
            let is_absent = id == "crd" && snapshot.state.is_fresh(&Scope::all(Kind::Crd));
            seen.push((
                if is_absent {
                    CheckResult::Failed
                } else {
                    CheckResult::NotVerified
                },
                lack.to_owned(),
            ));
        }
        let outcome = seen
            .iter()
            .map(|(outcome, _)| *outcome)
            .max()
            .unwrap_or(CheckResult::NotVerified);
        Check {
            id,
            title,
            outcome,
            evidence: seen.into_iter().map(|(_, text)| text).collect(),
        }
    };
    let checks = vec![
        check(
            "crd",
            "CRDs are registered and structural",
            &crds,
            "no CRD of this group was seen",
        ),
        check(
            "controller",
            "The controller is available",
            &|extension| [controllers(extension), suspicions(snapshot)].concat(),
            "no controller was found",
        ),
        check(
            "resources",
            "Resources are ready",
            &|extension| resources(&snapshot.state, extension),
            "there is no resource to judge",
        ),
        check(
            "webhooks",
            "Webhooks answer, with known failure policies",
            &|extension| webhooks(snapshot, extension, references.baseline),
            if extension.is_some() {
                "the webhooks could not be read"
            } else {
                "there is no extension whose webhooks to check"
            },
        ),
        check(
            "rbac",
            "Rights match the documented minimum",
            &|extension| rights(&snapshot.state, extension, references.minimum),
            "no controller's rights were seen",
        ),
    ];
    let workloads = || {
        extension
            .into_iter()
            .flat_map(|extension| &extension.controllers)
            .map(|controller| controller.workload)
    };
    let pods = || workloads().flat_map(|workload| workload.pods(&snapshot.state));
    let running = pods().flat_map(Pod::containers).map(Container::image_id);
    let images: BTreeSet<_> = workloads()
        .flat_map(|workload| workload.images())
        .chain(running)
        .filter(|image| !image.is_empty())
        .collect();
    Verification {
        group: group.to_owned(),
        cluster: snapshot.state.identity().name.clone(),
        as_of: snapshot.at,
        outcome: checks
            .iter()
            .map(|check| check.outcome)
            .max()
            .unwrap_or(CheckResult::NotVerified),
        checks,
        baseline: references
            .baseline
            .map(|baseline| diff::between(baseline, &snapshot.state)),
        images: images.into_iter().map(str::to_owned).collect(),
        log_lines: extension
            .map(|extension| reconciliations(&snapshot.state, extension, pods()))
            .unwrap_or_default(),
        exercise: references
            .exercise
            .map(|recorded| exercise::narrate(&recorded.cluster(), group)),
    }
}

/// What a baseline needs of a live cluster, besides the diagnosis's own sources.
pub fn want_a_baseline(cluster: &Cluster<'_>, wants: &mut Wants) {
    wants.add(diff::COMPARED.map(Scope::all), Want::PLATFORM);
    want_every_resource(cluster, wants);
}

pub fn want_every_resource(cluster: &Cluster<'_>, wants: &mut Wants) {
    let served = cluster
        .extensions()
        .iter()
        .flat_map(|extension| &extension.crds)
        .filter(|crd| crd.is_established() && crd.api().is_some());
    wants.add(served.map(|crd| custom_scope(crd.kind())), Want::BULK);
}

pub fn want_evidence(group: &str, cluster: &Cluster<'_>, wants: &mut Wants) {
    want_a_baseline(cluster, wants);
    for extension in cluster
        .extensions()
        .iter()
        .filter(|extension| extension.group == group)
    {
        let scopes = extension.namespaces.iter().flat_map(|namespace| {
            [Kind::Deployment, Kind::StatefulSet, Kind::Pod]
                .map(|kind| Scope::within(kind, namespace))
        });
        wants.add(scopes, Want::PLATFORM);
        let pods = extension
            .controllers
            .iter()
            .flat_map(|controller| controller.workload.pods(cluster.state));
        wants.add_logs(
            pods.map(|pod| pod.log(pod.main_container(), false)),
            LogWant::Urgent,
        );
    }
}

fn crds(extension: &Extension<'_>) -> Observations {
    let observe = |crd: &Crd<'_>| {
        let flaw = crd.0.conditions().find(|c| {
            (c.is_true() && matches!(c.name(), "NonStructuralSchema" | "Terminating"))
                || c.is_good() == Some(false)
        });
        match flaw {
            Some(flaw) => (CheckResult::Failed, format!("{}: {flaw}", crd.0.name())),
            None if crd.is_established() => (
                CheckResult::Passed,
                format!("{} is Established and structural", crd.0.name()),
            ),
            None => (
                CheckResult::NotVerified,
                format!("{} has no status", crd.0.name()),
            ),
        }
    };
    extension.crds.iter().map(observe).collect()
}

fn controllers(extension: &Extension<'_>) -> Observations {
    let observe = |controller: &Controller<'_>| {
        let workload = controller.workload;
        (
            CheckResult::of(!workload.is_down()),
            format!(
                "{}: {}; found because {}",
                workload.0.id,
                workload.replicas(),
                controller.found_by
            ),
        )
    };
    extension.controllers.iter().map(observe).collect()
}

/// Nothing passes while a fault anywhere is still being confirmed.
fn suspicions(snapshot: &Snapshot) -> Observations {
    let pending = snapshot.diagnosis.pending();
    pending
        .map(|finding| {
            (
                CheckResult::NotVerified,
                format!("still checking: {}", finding.summary),
            )
        })
        .collect()
}

fn resources(state: &ClusterState, extension: &Extension<'_>) -> Observations {
    let unread = extension.crds.iter().filter(|crd| {
        state
            .source(&custom_scope(crd.kind()))
            .is_some_and(|source| !source.has_facts())
    });
    let mut seen: Observations = unread
        .map(|crd| {
            (
                CheckResult::NotVerified,
                format!("{} could not be read", crd.0.name()),
            )
        })
        .collect();
    for health in Health::ALL
        .into_iter()
        .filter(|health| extension.tally.of(*health) > 0)
    {
        let all = extension.kinds.iter().flat_map(|kind| state.all(kind));
        let names = all
            .filter(|resource| {
                resource
                    .assessment
                    .as_ref()
                    .is_some_and(|assessment| assessment.health == health)
            })
            .map(|resource| resource.id.to_string());
        let outcome = match health {
            Health::Healthy | Health::Suspended => CheckResult::Passed,
            Health::Unknown => CheckResult::NotVerified,
            Health::Degraded | Health::Progressing => CheckResult::Failed,
        };
        seen.push((
            outcome,
            format!(
                "{} {}: {}",
                extension.tally.of(health),
                health.word(),
                text::some_of(names, 5)
            ),
        ));
    }
    seen
}

fn webhooks(
    snapshot: &Snapshot,
    extension: &Extension<'_>,
    baseline: Option<&ClusterState>,
) -> Observations {
    let state = &snapshot.state;
    // What came with the extension is the extension's, whichever kinds it matches.
    let is_new = |webhook: &Webhook<'_>| {
        let id = &webhook.configuration.id;
        baseline.is_some_and(|baseline| {
            matches!(baseline.presence(&id.kind, "", &id.name), Presence::Absent)
        })
    };
    let is_served_by_it = |webhook: &Webhook<'_>| {
        let service = webhook
            .service()
            .and_then(|service| state.find(&Kind::Service, service.namespace, service.name));
        webhook.names_group(extension.group)
            || service.is_some_and(|service| {
                extension.controllers.iter().any(|controller| {
                    controller.workload.0.namespace() == service.namespace()
                        && controller.workload.is_behind(service)
                })
            })
    };
    let admission = Webhook::all(state)
        .filter(|webhook| is_served_by_it(webhook) || is_new(webhook))
        .map(|webhook| {
            let policy = if webhook.fails_closed() {
                "Fail"
            } else {
                "Ignore"
            };
            (
                &webhook.configuration.id,
                webhook.service(),
                format!("{}, failurePolicy {policy}", webhook.name()),
            )
        });
    let conversion = extension
        .crds
        .iter()
        .filter(|crd| crd.conversion().is_some())
        .map(|crd| {
            (
                &crd.0.id,
                crd.conversion_service(),
                format!("conversion of {}", crd.0.name()),
            )
        });
    let mut seen: Observations = admission
        .chain(conversion)
        .map(|(id, service, name)| {
            let finding =
                snapshot.diagnosis.findings.iter().find(|finding| {
                    finding.area() == Area::Webhook && finding.objects.contains(id)
                });
            match (
                finding,
                service.and_then(|service| service.ready_endpoints(state)),
            ) {
                (Some(finding), _) => (CheckResult::Failed, format!("{name}: {}", finding.summary)),
                (None, Some(ready)) => (
                    CheckResult::of(!ready.is_empty()),
                    format!("{name}: {}", text::count(ready.len(), "ready endpoint")),
                ),
                (None, None) => (
                    CheckResult::NotVerified,
                    format!("{name}: its endpoints were not seen"),
                ),
            }
        })
        .collect();
    if seen.is_empty()
        && [Kind::ValidatingWebhooks, Kind::MutatingWebhooks]
            .map(Scope::all)
            .iter()
            .all(|scope| state.is_fresh(scope))
    {
        seen.push((CheckResult::Passed, "it has no webhook".to_owned()));
    }
    seen
}

fn rights(
    state: &ClusterState,
    extension: &Extension<'_>,
    minimum: Option<&ClusterState>,
) -> Observations {
    let workloads = extension
        .controllers
        .iter()
        .map(|controller| controller.workload);
    let held: BTreeSet<_> = workloads
        .flat_map(|workload| {
            rbac::rights_of(state, workload.0.namespace(), workload.service_account())
        })
        .collect();
    if held.is_empty() {
        return Vec::new();
    }
    let list = |rights: &[&Right]| text::some_of(rights.iter().map(ToString::to_string), 20);
    let mut seen = Observations::new();
    for danger in held
        .iter()
        .filter_map(Right::danger)
        .collect::<BTreeSet<_>>()
    {
        seen.push((
            CheckResult::Passed,
            format!(
                "flagged, {danger}: {}",
                list(
                    &held
                        .iter()
                        .filter(|right| right.danger() == Some(danger))
                        .collect::<Vec<_>>()
                )
            ),
        ));
    }
    let Some(minimum) = minimum else {
        seen.push((
            CheckResult::NotVerified,
            format!(
                "no --rbac minimum was given; it holds {}",
                text::count(held.len(), "right")
            ),
        ));
        return seen;
    };
    let roles = minimum
        .all(&Kind::ClusterRole)
        .chain(minimum.all(&Kind::Role));
    let needed: BTreeSet<_> = roles
        .flat_map(|role| Right::all_of(role, role.namespace()))
        .collect();
    for (what, rights) in [
        ("beyond the minimum", list(&rbac::beyond(&held, &needed))),
        (
            "missing from the minimum",
            list(&rbac::beyond(&needed, &held)),
        ),
    ] {
        seen.push((
            CheckResult::of(rights.is_empty()),
            format!(
                "{what}: {}",
                if rights.is_empty() {
                    "nothing"
                } else {
                    &rights
                }
            ),
        ));
    }
    if state
        .source(&Scope::all(Kind::RoleBinding))
        .is_some_and(|source| !source.has_facts())
    {
        seen.push((
            CheckResult::NotVerified,
            "RoleBindings could not be read".to_owned(),
        ));
    }
    seen
}

fn reconciliations<'a>(
    state: &ClusterState,
    extension: &Extension<'_>,
    pods: impl Iterator<Item = Pod<'a>>,
) -> Vec<Evidence> {
    let names: Vec<_> = extension
        .kinds
        .iter()
        .flat_map(|kind| state.all(kind))
        .take(200)
        .map(|resource| resource.name())
        .collect();
    let logs = pods.filter_map(|pod| state.logs().get(&pod.log(pod.main_container(), false)));
    let lines = logs.flat_map(|log| log.tail.iter().rev().map(move |line| (&log.id, line)));
    let naming = lines.filter(|(_, line)| names.iter().any(|name| text::mentions(line, name)));
    naming
        .take(MAX_LINES)
        .map(|(log, line)| Evidence::new(log, line, None))
        .collect()
}
