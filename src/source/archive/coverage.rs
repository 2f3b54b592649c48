//! Tells the contents as observations: what the capture holds, what it can be said to cover, and what it has lost.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    clock::Times,
    contents::{Contents, FileProblem},
    deferred::Deferred,
    extras,
};
use crate::model::{
    Kind, MAX_EVENTS, Object, Observation, Scope,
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

pub struct Coverage<'a> {
    pub contents: &'a Contents,
    pub deferred: &'a Deferred,
    pub times: &'a Times,
}

impl Coverage<'_> {
    pub fn observations(&self) -> Vec<Observation> {
        let contents = self.contents;
        let mut observations = self.lists();
        observations.extend(contents.logs.values().cloned().map(Observation::Log));
        observations.extend(contents.alerts.clone().map(Observation::Alerts));
        observations.push(Observation::EtcdMembers(extras::etcd_members(
            &contents.etcd_info,
        )));
        observations.extend(contents.machines.iter().cloned().map(Observation::Machine));
        observations.extend(
            contents
                .metrics
                .iter()
                .cloned()
                .map(Box::new)
                .map(Observation::Metrics),
        );
        let mut vitals = extras::etcd_vitals(&contents.etcd_info);
        vitals.extend(contents.vitals.iter().cloned());
        if !vitals.is_empty() {
            observations.push(Observation::Vitals(vitals));
        }
        for (path, problem) in self.damaged().take(MAX_NAMED_FILES) {
            observations.push(Observation::source(
                SourceId::File(path.to_string()),
                SyncState::NotCaptured,
                Some(SourceProblem::Other(problem.first.to_string())),
            ));
        }
        observations.extend(self.notices().into_iter().map(Observation::Notice));
        observations
    }

    fn damaged(&self) -> impl Iterator<Item = (&Arc<str>, &FileProblem)> {
        let problems = self.contents.problems.iter();
        problems.filter(|(_, problem)| problem.first.is_damage())
    }

    fn lists(&self) -> Vec<Observation> {
        let lost_kinds: BTreeSet<_> = self
            .damaged()
            .flat_map(|(_, problem)| problem.lost_kinds.iter().map(Option::as_ref))
            .collect();
        let may_have_lost =
            |kind: &Kind| lost_kinds.contains(&None) || lost_kinds.contains(&Some(kind));
        let scopes = self.scopes(may_have_lost);
        let mut observations = Vec::new();
        for kind in EXPECTED_KINDS {
            let mut held = scopes.keys().chain(self.deferred.waiting());
            if !held.any(|scope| scope.kind == kind) && !self.contents.listed_kinds.contains(&kind)
            {
                let id = SourceId::Objects(Scope::all(kind));
                observations.push(Observation::source(id, SyncState::NotCaptured, None));
            }
        }
        for (scope, objects) in scopes {
            let mark = |state, why: &str| {
                let problem = SourceProblem::Other(why.to_owned());
                Observation::source(SourceId::Objects(scope.clone()), state, Some(problem))
            };
            if self.deferred.is_waiting(&scope) {
                observations.extend(objects.into_iter().map(Observation::Seen));
            } else if self.contents.is_insights && SAMPLED_BY_INSIGHTS.contains(&scope.kind) {
                observations.extend(objects.into_iter().map(Observation::Seen));
                observations.push(mark(SyncState::NotCaptured, "Insights keeps only some"));
            } else {
                observations.push(Observation::Listed {
                    scope: scope.clone(),
                    objects,
                    as_of: match scope.kind {
                        Kind::Lease => self.times.leases,
                        _ => self.times.now,
                    },
                    // What is there still counts, but nothing may be concluded from what is not.
                    problem: may_have_lost(&scope.kind)
                        .then(|| SourceProblem::Other("the capture is damaged".to_owned())),
                });
            }
        }
        observations
    }

    /// A kind is covered in each namespace of which the capture holds anything, if it holds that kind at all.
    fn scopes(&self, may_have_lost: impl Fn(&Kind) -> bool) -> BTreeMap<Scope, Vec<Arc<Object>>> {
        let contents = self.contents;
        let objects = || contents.objects.values().map(|(object, _)| object);
        let mut scopes = BTreeMap::<Scope, Vec<_>>::new();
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
        for kind in namespaced_kinds {
            for namespace in &namespaces {
                if !may_have_lost(kind) {
                    let scope = Scope::within(kind.clone(), namespace);
                    scopes.entry(scope).or_default();
                }
            }
        }
        for kind in CLUSTER_WIDE_KINDS {
            if contents.listed_kinds.contains(&kind) {
                scopes.entry(Scope::all(kind)).or_default();
            }
        }
        for scope in self.deferred.answered() {
            let selected = objects().filter(|object| scope.contains(object));
            scopes.insert(scope.clone(), selected.cloned().collect());
        }
        scopes
    }

    fn notices(&self) -> Vec<String> {
        let contents = self.contents;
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
        if contents.dropped_events > 0 {
            notices.push(format!(
                "Only the newest {MAX_EVENTS} events are kept; {} were dropped.",
                contents.dropped_events
            ));
        }
        if !contents.merged_captures.is_empty() {
            notices.push(format!(
                "{} hold different versions of the same objects; the newest of each was used.",
                text::some_of(&contents.merged_captures, 3)
            ));
        }
        if let Some(fast) = &self.times.fast_clock {
            notices.push(format!(
                "The clock of {} is {} ahead of the others, so it was not taken for the time of the capture.",
                fast.owner,
                text::span(fast.ahead)
            ));
        }
        notices
    }
}
