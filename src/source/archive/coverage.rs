//! Tells the contents as observations: what the capture holds, what it can be said to cover, and what it has lost.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::Itertools;

use super::{
    Capture,
    contents::{Contents, FileProblem},
    extras,
};
use crate::model::{
    ClusterIdentity, Json, Kind, MAX_EVENTS, Object, Observation, Scope,
    sync_state::{SourceId, SourceProblem, SyncState},
    text,
};

const MAX_NAMED_FILES: usize = 20;
/// A verdict rests on these, so it is said when a capture has none.
const EXPECTED_KINDS: [Kind; 5] = [
    Kind::Node,
    Kind::Pod,
    Kind::Lease,
    Kind::ApiService,
    Kind::Crd,
];
/// An empty list of one of these covers the whole cluster.
const CLUSTER_WIDE_KINDS: [Kind; 4] = [
    Kind::Crd,
    Kind::ApiService,
    Kind::ValidatingWebhooks,
    Kind::MutatingWebhooks,
];
/// Insights keeps only some objects of these kinds.
const SAMPLED_BY_INSIGHTS: [Kind; 4] = [Kind::Pod, Kind::Csr, Kind::Event, Kind::DisruptionBudget];

type Scopes = BTreeMap<Scope, Vec<Arc<Object>>>;

impl Capture {
    /// All that has been read so far.
    pub fn observations(&self) -> Vec<Observation> {
        let contents = &*self.collector.contents();
        let infrastructure = contents.all(&Kind::Infrastructure).next();
        let server = infrastructure.map_or("", |found| found.text("status.apiServerURL"));
        let mut observations = vec![Observation::Identity(ClusterIdentity {
            name: self.name.to_string(),
            server: server.to_owned(),
            is_undated: self.times.is_undated,
            ..ClusterIdentity::default()
        })];
        observations.extend(self.lists(contents));
        observations.extend(contents.logs.values().cloned().map(Observation::Log));
        observations.extend(contents.alerts.clone().map(Observation::Alerts));
        let (members, mut vitals) = extras::etcd_members(&contents.etcd_info);
        observations.push(Observation::EtcdMembers(members));
        observations.extend(contents.machines.iter().cloned().map(Observation::Machine));
        let samples = contents.metrics.iter().cloned().map(Box::new);
        observations.extend(samples.map(Observation::Metrics));
        vitals.extend(contents.vitals.iter().cloned());
        if !vitals.is_empty() {
            observations.push(Observation::Vitals(vitals));
        }
        for (path, problem) in damaged(contents).take(MAX_NAMED_FILES) {
            let file = SourceId::File(path.to_string());
            observations.push(not_captured(file, Some(&problem.first.to_string())));
        }
        observations.extend(self.notices(contents).into_iter().map(Observation::Notice));
        observations
    }

    fn lists(&self, contents: &Contents) -> Vec<Observation> {
        let lost_kinds = damaged(contents).flat_map(|(_, problem)| &problem.lost_kinds);
        let lost_kinds: BTreeSet<_> = lost_kinds.map(Option::as_ref).collect();
        let may_have_lost =
            |kind: &Kind| lost_kinds.contains(&None) || lost_kinds.contains(&Some(kind));
        let scopes = self.scopes(contents, may_have_lost);

        let mut observations = Vec::new();
        for kind in EXPECTED_KINDS {
            let mut held = scopes.keys().chain(self.deferred.waiting.keys());
            if !held.any(|scope| scope.kind == kind) && !contents.listed_kinds.contains(&kind) {
                observations.push(not_captured(SourceId::Objects(Scope::all(kind)), None));
            }
        }
        for (scope, objects) in scopes {
            if self.deferred.waiting.contains_key(&scope) {
                observations.extend(objects.into_iter().map(Observation::Seen));
            } else if contents.is_insights && SAMPLED_BY_INSIGHTS.contains(&scope.kind) {
                observations.extend(objects.into_iter().map(Observation::Seen));
                let id = SourceId::Objects(scope);
                observations.push(not_captured(id, Some("Insights keeps only some")));
            } else {
                observations.push(Observation::Listed {
                    objects,
                    as_of: match scope.kind {
                        Kind::Lease => self.times.leases,
                        _ => self.times.now,
                    },
                    // What is there still counts, but nothing may be concluded from what is not.
                    problem: may_have_lost(&scope.kind)
                        .then(|| SourceProblem::Other("the capture is damaged".to_owned())),
                    scope,
                });
            }
        }
        observations
    }

    /// A kind is covered in each namespace of which the capture holds anything, if it holds that kind at all.
    fn scopes(&self, contents: &Contents, may_have_lost: impl Fn(&Kind) -> bool) -> Scopes {
        let objects = || contents.objects.values().map(|(object, _)| object);
        let mut scopes = Scopes::new();
        let mut namespaces = BTreeSet::new();
        let mut namespaced_kinds = BTreeSet::new();
        for object in objects().chain(&contents.events) {
            let kind = &object.id.kind;
            let scope = if kind.is_custom() || *kind == Kind::Event || object.namespace().is_empty()
            {
                Scope::all(kind.clone())
            } else {
                namespaces.insert(object.namespace());
                namespaced_kinds.insert(kind);
                Scope::within(kind.clone(), object.namespace())
            };
            scopes.entry(scope).or_default().push(object.clone());
        }
        namespaced_kinds.retain(|kind| !may_have_lost(kind));
        for (kind, namespace) in namespaced_kinds.into_iter().cartesian_product(&namespaces) {
            let scope = Scope::within(kind.clone(), namespace);
            scopes.entry(scope).or_default();
        }
        for kind in CLUSTER_WIDE_KINDS {
            if contents.listed_kinds.contains(&kind) {
                scopes.entry(Scope::all(kind)).or_default();
            }
        }
        for scope in &self.deferred.answered {
            let selected = objects().filter(|object| scope.contains(object));
            scopes.insert(scope.clone(), selected.cloned().collect());
        }
        scopes
    }

    fn notices(&self, contents: &Contents) -> Vec<String> {
        let mut notices = Vec::new();
        let mut problems: Vec<_> = contents.problems.iter().collect();
        problems.sort_by_key(|(_, problem)| !problem.first.is_damage());
        for (path, FileProblem { first, count, .. }) in problems.iter().take(MAX_NAMED_FILES) {
            notices.push(match (first.is_damage(), first.line(), count) {
                (false, _, _) => format!("{path} was skipped: {first}."),
                (true, Some(_), 2..) => {
                    format!("{count} objects of {path} could not be read. The first is at {first}.")
                }
                (true, _, _) => format!("{path} could not be read whole: {first}."),
            });
        }
        if problems.len() > MAX_NAMED_FILES {
            let unnamed = text::count(problems.len() - MAX_NAMED_FILES, "more file");
            notices.push(format!("{unnamed} could not be read whole."));
        }
        for log in contents.endless_logs.iter().take(MAX_NAMED_FILES) {
            notices.push(format!(
                "The {log} ends in a line too long to read, which was dropped."
            ));
        }
        if let dropped @ 1.. = contents.dropped_events {
            notices.push(format!(
                "Only the newest {MAX_EVENTS} events are kept; {dropped} were dropped."
            ));
        }
        if !contents.merged_captures.is_empty() {
            notices.push(format!(
                "{} hold different versions of the same objects; the newest of each was used.",
                text::some_of(&contents.merged_captures, 3)
            ));
        }
        if let Some((owner, ahead)) = &self.times.fast_clock {
            notices.push(format!(
                "The clock of {owner} is {} ahead of the others, so it was not taken for the time of the capture.",
                text::span(*ahead)
            ));
        }
        notices
    }
}

fn damaged(contents: &Contents) -> impl Iterator<Item = (&Arc<str>, &FileProblem)> {
    let problems = contents.problems.iter();
    problems.filter(|(_, problem)| problem.first.is_damage())
}

fn not_captured(id: SourceId, why: Option<&str>) -> Observation {
    let problem = why.map(|why| SourceProblem::Other(why.to_owned()));
    Observation::source(id, SyncState::NotCaptured, problem)
}
