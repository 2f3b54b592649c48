//! Five checks of one extension. What was not observed is "not verified", never a pass.

use std::collections::BTreeSet;

use self::CheckResult::{Failed, NotVerified, Passed};
use super::{
    diff::{self, Diff},
    exercise,
};
use crate::{
    diagnose::{
        Area, Cluster, Evidence, Snapshot,
        extensions::{Extension, custom_scope},
    },
    model::{
        ClusterState, Kind, Object, ObjectId, Presence, Scope, Time,
        health::Health,
        log::LogId,
        text,
        view::{
            Container, Pod, ServiceRef, Webhook, Workload,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum CheckResult {
    Passed,
    #[strum(to_string = "not verified")]
    NotVerified,
    Failed,
}

impl CheckResult {
    fn of(holds: bool) -> Self {
        if holds { Passed } else { Failed }
    }
}

#[derive(Default)]
pub struct References<'a> {
    pub baseline: Option<&'a ClusterState>,
    /// Roles that document the least that the controller needs.
    pub minimum: Option<&'a ClusterState>,
    pub exercise: Option<&'a Snapshot>,
}

impl Check {
    fn new(id: &'static str, title: &'static str) -> Self {
        Self {
            id,
            title,
            outcome: Passed,
            evidence: Vec::new(),
        }
    }

    /// The worst that is seen decides.
    fn saw(&mut self, outcome: CheckResult, text: impl ToString) {
        self.outcome = self.outcome.max(outcome);
        self.evidence.push(text.to_string());
    }

    /// What stands if nothing was seen.
    fn or(mut self, outcome: CheckResult, lack: &str) -> Self {
        if self.evidence.is_empty() {
            self.saw(outcome, lack);
        }
        self
    }
}

pub fn verify(snapshot: &Snapshot, group: &str, references: &References<'_>) -> Verification {
    let (cluster, state) = (snapshot.cluster(), &snapshot.state);
    let extension = extension_of(&cluster, group);
    let checks = vec![
        crds(state, extension),
        controllers(snapshot, extension),
        resources(state, extension),
        webhooks(snapshot, extension, references.baseline),
        rights(state, extension, references.minimum),
    ];
    let worst = checks.iter().map(|check| check.outcome).max();
    let pods = workloads(extension).flat_map(|workload| workload.pods(state));
    let running = pods.flat_map(Pod::containers).map(Container::image_id);
    // An image that was loaded, and not pulled, has an id that names no image.
    let mut images = BTreeSet::from_iter(running.filter(|id| id.contains('@')));
    images.extend(workloads(extension).flat_map(Workload::images));
    images.remove("");
    let narrate = |recorded: &Snapshot| {
        let cluster = recorded.cluster();
        let ids = workloads(extension_of(&cluster, group)).map(|workload| &workload.0.id);
        exercise::narrate(&recorded.state, group, &Vec::from_iter(ids))
    };
    Verification {
        group: group.to_owned(),
        cluster: state.identity().name.clone(),
        as_of: snapshot.at,
        outcome: worst.unwrap_or(NotVerified),
        checks,
        baseline: references.baseline.map(|old| diff::between(old, state)),
        images: images.into_iter().map(str::to_owned).collect(),
        log_lines: reconciliations(state, extension),
        exercise: references.exercise.map(narrate),
    }
}

fn extension_of<'c, 'a>(cluster: &'c Cluster<'a>, group: &str) -> Option<&'c Extension<'a>> {
    let mut extensions = cluster.extensions().iter();
    extensions.find(|extension| extension.group == group)
}

fn workloads<'a>(extension: Option<&Extension<'a>>) -> impl Iterator<Item = Workload<'a>> {
    let controllers = extension
        .into_iter()
        .flat_map(|extension| &extension.controllers);
    controllers.map(|controller| controller.workload)
}

fn logs(state: &ClusterState, extension: Option<&Extension<'_>>) -> Vec<LogId> {
    let pods = workloads(extension).flat_map(|workload| workload.pods(state));
    pods.map(|pod| pod.log(pod.main_container(), false))
        .collect()
}

/// What a baseline needs of a live cluster, besides the diagnosis's own sources.
pub fn want_a_baseline(cluster: &Cluster<'_>, wants: &mut Wants) {
    wants.add(diff::COMPARED.map(Scope::all), Want::PLATFORM);
    want_every_resource(cluster, wants);
}

pub fn want_every_resource(cluster: &Cluster<'_>, wants: &mut Wants) {
    let crds = cluster
        .extensions()
        .iter()
        .flat_map(|extension| &extension.crds);
    let served = crds.filter(|crd| crd.is_established() && crd.api().is_some());
    wants.add(served.map(|crd| custom_scope(crd.kind())), Want::BULK);
}

pub fn want_evidence(group: &str, cluster: &Cluster<'_>, wants: &mut Wants) {
    want_a_baseline(cluster, wants);
    let extension = extension_of(cluster, group);
    for namespace in extension.iter().flat_map(|extension| &extension.namespaces) {
        let kinds = [Kind::Deployment, Kind::StatefulSet, Kind::Pod];
        let scopes = kinds.map(|kind| Scope::within(kind, namespace));
        wants.add(scopes, Want::PLATFORM);
    }
    wants.add_logs(logs(cluster.state, extension), LogWant::Urgent);
}

fn crds(state: &ClusterState, extension: Option<&Extension<'_>>) -> Check {
    let mut check = Check::new("crd", "CRDs are registered and structural");
    for crd in extension.iter().flat_map(|extension| &extension.crds) {
        let name = crd.0.name();
        let flaw = crd.0.conditions().find(|condition| match condition.name() {
            "NonStructuralSchema" | "Terminating" => condition.is_true(),
            _ => condition.is_good() == Some(false),
        });
        if let Some(flaw) = flaw {
            check.saw(Failed, format!("{name}: {flaw}"));
        } else if crd.is_established() {
            check.saw(Passed, format!("{name} is Established and structural"));
        } else {
            check.saw(NotVerified, format!("{name} has no status"));
        }
    }
    let is_absent = state.is_fresh(&Scope::all(Kind::Crd));
    let without_any = if is_absent { Failed } else { NotVerified };
    check.or(without_any, "no CRD of this group was seen")
}

fn controllers(snapshot: &Snapshot, extension: Option<&Extension<'_>>) -> Check {
    let mut check = Check::new("controller", "The controller is available");
    if let Some(extension) = extension {
        for controller in &extension.controllers {
            let (workload, clue) = (controller.workload, &controller.found_by);
            let (id, replicas) = (&workload.0.id, workload.replicas());
            let text = format!("{id}: {replicas}; found because {clue}");
            check.saw(CheckResult::of(!workload.is_down()), text);
        }
        // Nothing passes while a fault anywhere is still being confirmed.
        for finding in snapshot.diagnosis.pending() {
            check.saw(NotVerified, format!("still checking: {}", finding.summary));
        }
    }
    check.or(NotVerified, "no controller was found")
}

fn resources(state: &ClusterState, extension: Option<&Extension<'_>>) -> Check {
    let mut check = Check::new("resources", "Resources are ready");
    for crd in extension.iter().flat_map(|extension| &extension.crds) {
        if is_unread(state, &custom_scope(crd.kind())) {
            check.saw(NotVerified, format!("{} could not be read", crd.0.name()));
        }
    }
    for health in Health::ALL {
        let Some(count @ 1..) = extension.map(|extension| extension.tally.of(health)) else {
            continue;
        };
        let alike =
            instances(state, extension).filter(|resource| resource.health() == Some(health));
        let names = text::some_of(alike.map(|resource| resource.id.to_string()), 5);
        let outcome = match health {
            Health::Healthy | Health::Suspended => Passed,
            Health::Unknown => NotVerified,
            Health::Degraded | Health::Progressing => Failed,
        };
        check.saw(outcome, format!("{count} {}: {names}", health.word()));
    }
    check.or(NotVerified, "there is no resource to judge")
}

fn instances<'a>(
    state: &'a ClusterState,
    extension: Option<&Extension<'_>>,
) -> impl Iterator<Item = &'a Object> {
    let kinds = extension.into_iter().flat_map(|extension| &extension.kinds);
    kinds.flat_map(|kind| state.all(kind))
}

fn is_unread(state: &ClusterState, scope: &Scope) -> bool {
    state
        .source(scope)
        .is_some_and(|source| !source.has_facts())
}

fn webhooks(
    snapshot: &Snapshot,
    extension: Option<&Extension<'_>>,
    baseline: Option<&ClusterState>,
) -> Check {
    let mut check = Check::new("webhooks", "Webhooks answer, with known failure policies");
    let Some(reviewed) = extension else {
        return check.or(NotVerified, "there is no extension whose webhooks to check");
    };
    let state = &snapshot.state;
    let mut judge = |id: &ObjectId, service: Option<ServiceRef<'_>>, name: String| {
        let mut findings = snapshot.diagnosis.findings.iter();
        let finding = findings
            .find(|finding| finding.area() == Area::Webhook && finding.objects.contains(id));
        let ready = service.and_then(|service| Some(service.ready_endpoints(state)?.len()));
        let (outcome, why) = match (finding, ready) {
            (Some(finding), _) => (Failed, finding.summary.clone()),
            (None, Some(ready)) => (
                CheckResult::of(ready > 0),
                text::count(ready, "ready endpoint"),
            ),
            (None, None) => (NotVerified, "its endpoints were not seen".to_owned()),
        };
        check.saw(outcome, format!("{name}: {why}"));
    };
    let is_its_service = |service: &Object| {
        workloads(extension).any(|workload| {
            workload.0.namespace() == service.namespace() && workload.is_behind(service)
        })
    };
    for webhook in Webhook::all(state) {
        let (id, service) = (&webhook.configuration.id, webhook.service());
        let served_by = service.and_then(|service| state.get(&service.id()));
        // What came with the extension is the extension's, whichever kinds it matches.
        let earlier = baseline.map(|baseline| baseline.presence(&id.kind, "", &id.name));
        let is_new = matches!(earlier, Some(Presence::Absent));
        if is_new || webhook.names_group(reviewed.group) || served_by.is_some_and(is_its_service) {
            let policy = if webhook.fails_closed() {
                "Fail"
            } else {
                "Ignore"
            };
            let name = format!("{}, failurePolicy {policy}", webhook.name());
            judge(id, service, name);
        }
    }
    for crd in reviewed
        .crds
        .iter()
        .filter(|crd| crd.conversion().is_some())
    {
        let name = format!("conversion of {}", crd.0.name());
        judge(&crd.0.id, crd.conversion_service(), name);
    }
    let is_fresh = |kind| state.is_fresh(&Scope::all(kind));
    if is_fresh(Kind::ValidatingWebhooks) && is_fresh(Kind::MutatingWebhooks) {
        return check.or(Passed, "it has no webhook");
    }
    check.or(NotVerified, "the webhooks could not be read")
}

fn rights(
    state: &ClusterState,
    extension: Option<&Extension<'_>>,
    minimum: Option<&ClusterState>,
) -> Check {
    let mut check = Check::new("rbac", "Rights match the documented minimum");
    let held: BTreeSet<_> = workloads(extension)
        .flat_map(|workload| {
            rbac::rights_of(state, workload.0.namespace(), workload.service_account())
        })
        .collect();
    if held.is_empty() {
        return check.or(NotVerified, "no controller's rights were seen");
    }
    for danger in BTreeSet::from_iter(held.iter().filter_map(Right::danger)) {
        let flagged = held.iter().filter(|right| right.danger() == Some(danger));
        let flagged = rbac::some_of(&Vec::from_iter(flagged), 20);
        check.saw(Passed, format!("flagged, {danger}: {flagged}"));
    }
    let Some(minimum) = minimum else {
        let count = text::count(held.len(), "right");
        let text = format!("no --rbac minimum was given; it holds {count}");
        check.saw(NotVerified, text);
        return check;
    };
    let mut needed = BTreeSet::new();
    for kind in [Kind::ClusterRole, Kind::Role] {
        needed.extend(
            minimum
                .all(&kind)
                .flat_map(|role| Right::all_of(role, role.namespace())),
        );
    }
    let mut compare = |what, rights, others| match &rbac::beyond(rights, others)[..] {
        [] => check.saw(Passed, format!("{what}: nothing")),
        extra => check.saw(Failed, format!("{what}: {}", rbac::some_of(extra, 20))),
    };
    compare("beyond the minimum", &held, &needed);
    compare("missing from the minimum", &needed, &held);
    if is_unread(state, &Scope::all(Kind::RoleBinding)) {
        check.saw(NotVerified, "RoleBindings could not be read");
    }
    check
}

fn reconciliations(state: &ClusterState, extension: Option<&Extension<'_>>) -> Vec<Evidence> {
    let names = Vec::from_iter(instances(state, extension).take(200).map(Object::name));
    logs(state, extension)
        .iter()
        .filter_map(|id| state.logs().get(id))
        .flat_map(|log| log.tail.iter().rev().map(move |line| (&log.id, line)))
        .filter(|(_, line)| names.iter().any(|name| text::mentions(line, name)))
        .take(MAX_LINES)
        .map(|(log, line)| Evidence::new(log, line, None))
        .collect()
}
