//! Small healthy clusters that tests break in one way each, and assertions on their diagnosis.

mod demo;
pub mod incident;
mod machine;
pub mod mutate;
mod platform;
mod probes;
mod typed;
mod world;

pub use machine::*;
pub use probes::*;
use serde_json::Value;
pub use serde_json::json;
pub use world::{World, answer_logs, expired_bundle};

pub use crate::{
    diagnose::{Confidence, Verdict},
    model::{
        Kind, Observation, Scope,
        probe::{FailureKind, Layer, Outcome},
        sync_state::{SourceId, SourceProblem, SyncState},
    },
};
use crate::{
    diagnose::{Diagnosis, Finding, Severity},
    model::{Object, Span, Time, decoder::Decoder, view::Operand},
};

pub const API_SERVER: &Operand = Operand::API_SERVER;
pub const ETCD: &Operand = Operand::ETCD;
pub const SCHEDULER: &Operand = Operand::SCHEDULER;

pub fn ago(minutes: i64) -> Time {
    crate::model::parse_time("2026-06-01T12:00:00Z").unwrap() - Span::minutes(minutes)
}

pub fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases: 96,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

pub fn object(json: Value) -> Object {
    Decoder::default().admit(json).unwrap()
}

/// The JSON of an object at `path`, which is `name` or `namespace/name`.
pub fn manifest(kind: &Kind, path: &str, fields: Value) -> Value {
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    let api_version = kind.api().map_or_else(
        || format!("{}/v1", kind.group()),
        |api| api.api_version.clone(),
    );
    let metadata = json!({"name": name, "namespace": namespace, "creationTimestamp": ago(100_000)});
    let mut json = json!({"apiVersion": api_version, "kind": kind.name(), "metadata": metadata});
    merge(&mut json, fields);
    json
}

pub fn known(kind: Kind, path: &str, fields: Value) -> Object {
    object(manifest(&kind, path, fields))
}

pub fn merge(target: &mut Value, patch: Value) {
    match patch {
        Value::Object(fields) if target.is_object() => fields
            .into_iter()
            .for_each(|(key, value)| merge(&mut target[key], value)),
        other => *target = other,
    }
}

/// Holds a generated file to its source. `UPDATE_GENERATED=1 cargo test` rewrites it.
pub fn assert_generated(path: &str, content: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, content).unwrap();
    }
    let stored = std::fs::read_to_string(&path)
        .unwrap_or_default()
        .replace("\r\n", "\n");
    assert!(
        stored == content,
        "{} is out of date; run UPDATE_GENERATED=1 cargo test",
        path.display()
    );
}

pub struct Diagnosed(Diagnosis);

impl World {
    pub fn diagnosed(self) -> Diagnosed {
        Diagnosed(self.snapshot().diagnosis)
    }

    /// `id` is the one root, it names `naming`, and it gives evidence and a next step.
    #[track_caller]
    pub fn assert_root(self, id: &str, naming: &str) -> Diagnosed {
        self.diagnosed().assert_only_root(id, naming)
    }

    #[track_caller]
    pub fn assert_first(self, id: &str) -> Diagnosed {
        self.diagnosed().assert_first(id)
    }

    /// Not even a note.
    #[track_caller]
    pub fn assert_quiet(self) {
        let diagnosed = self.diagnosed();
        assert!(diagnosed.0.findings.is_empty(), "{}", diagnosed.tree());
    }

    #[track_caller]
    pub fn assert_healthy(self) -> Diagnosed {
        self.diagnosed().assert_verdict(Verdict::Healthy)
    }
}

/// Whether the diagnosis, apart from its tests, has these words anywhere.
fn is_in_some_advice(text: &str) -> bool {
    let folder = env!("CARGO_MANIFEST_DIR");
    let files = ["src/diagnose", "assets/catalogue"]
        .into_iter()
        .flat_map(|within| walkdir::WalkDir::new(format!("{folder}/{within}")))
        .flatten();
    let mut sources = files
        .filter(|file| {
            !file
                .path()
                .strip_prefix(folder)
                .unwrap()
                .to_string_lossy()
                .contains("tests")
        })
        .filter_map(|file| std::fs::read_to_string(file.path()).ok());
    sources.any(|source| source.split("#[cfg(test)]").next().unwrap().contains(text))
}

impl Diagnosed {
    #[track_caller]
    pub fn assert_only_root(self, id: &str, naming: &str) -> Self {
        let diagnosed = self.assert_first(id);
        let root = diagnosed.first();
        let tree = diagnosed.tree();
        assert!(
            root.summary.contains(naming),
            "the root does not name {naming:?}:\n{tree}"
        );
        assert!(
            root.tree_severity > Severity::Info
                && !root.evidence.is_empty()
                && !root.next.is_empty(),
            "{root:#?}"
        );
        let is_a_root =
            |other: &&Finding| other.caused_by.is_none() && other.tree_severity > Severity::Info;
        assert!(
            diagnosed.0.findings.iter().filter(is_a_root).count() == 1,
            "there is another root:\n{tree}"
        );
        diagnosed
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.findings.iter().any(|finding| finding.rule.id == id)
    }

    pub fn first(&self) -> &Finding {
        &self.0.findings[0]
    }

    fn tree(&self) -> String {
        let lines = self.0.findings.iter().map(|own| {
            format!(
                "{}{} {:?}: {}\n",
                "  ".repeat(own.depth),
                own.rule.id,
                own.severity,
                own.summary
            )
        });
        format!("{}\n{}", self.0.headline, lines.collect::<String>())
    }

    #[track_caller]
    pub fn assert_first(self, id: &str) -> Self {
        assert_eq!(
            self.0.findings.first().map(|first| first.rule.id),
            Some(id),
            "{}",
            self.tree()
        );
        self
    }

    #[track_caller]
    pub fn assert_verdict(self, verdict: Verdict) -> Self {
        assert_eq!(self.0.verdict, verdict, "{}", self.tree());
        self
    }

    #[track_caller]
    pub fn assert_symptoms(self, ids: &[&str]) -> Self {
        for id in ids {
            assert!(
                self.0
                    .findings
                    .iter()
                    .any(|own| own.rule.id == *id && own.caused_by.is_some()),
                "{id} is no symptom:\n{}",
                self.tree()
            );
        }
        self
    }

    /// A finding of `symptom` hangs directly under one of `cause`, and says why.
    #[track_caller]
    pub fn assert_cause(self, symptom: &str, cause: &str) -> Self {
        let findings = &self.0.findings;
        let is_linked = findings.iter().any(|finding| {
            finding.rule.id == symptom
                && finding.because.is_some()
                && finding
                    .caused_by
                    .is_some_and(|at| findings[at].rule.id == cause)
        });
        assert!(
            is_linked,
            "{symptom} is not under {cause}:\n{}",
            self.tree()
        );
        self
    }

    /// The first finding's procedure, warnings, next steps and link, a line each.
    fn advice(&self) -> String {
        self.advice_of(self.first().rule.id)
    }

    pub fn advice_of(&self, id: &str) -> String {
        let mut findings = self.0.findings.iter();
        let Finding { advice, next, .. } = findings.find(|finding| finding.rule.id == id).unwrap();
        let mut lines = vec![advice.link.to_owned()];
        for action in &advice.procedure {
            lines.push(format!("{}: {}", action.when, action.action));
            lines.extend(action.command.clone());
        }
        lines.extend(advice.avoid.iter().cloned());
        lines.extend(next.iter().map(|next| next.command.clone()));
        lines.join("\n")
    }

    #[track_caller]
    pub fn assert_advises(self, text: &str) -> Self {
        assert!(self.advice().contains(text), "{}", self.advice());
        self
    }

    #[track_caller]
    pub fn assert_never_advises(self, text: &str) -> Self {
        assert!(
            is_in_some_advice(text),
            "no advice has {text:?} any more, so this check could not fail"
        );
        assert!(!self.advice().contains(text), "{}", self.advice());
        self
    }

    #[track_caller]
    pub fn assert_none(self, id: &'static str) -> Self {
        assert!(crate::diagnose::Rule::find(id).is_some(), "no rule is {id}");
        assert!(
            self.0.findings.iter().all(|finding| finding.rule.id != id),
            "{}",
            self.tree()
        );
        self
    }

    #[track_caller]
    pub fn assert_pending(self, id: &str) -> Self {
        assert!(
            self.0.pending().any(|finding| finding.rule.id == id),
            "{id} is not pending:\n{}",
            self.tree()
        );
        self
    }

    #[track_caller]
    pub fn assert_confidence(self, confidence: Confidence) -> Self {
        assert_eq!(self.first().confidence, Some(confidence), "{}", self.tree());
        self
    }

    #[track_caller]
    pub fn assert_evidence(self, text: &str) {
        assert!(
            self.first()
                .evidence
                .iter()
                .any(|evidence| evidence.text.contains(text)),
            "{:#?}",
            self.first().evidence
        );
    }

    #[track_caller]
    pub fn assert_impact(self, text: &str) {
        assert!(
            self.first()
                .impact
                .as_ref()
                .is_some_and(|impact| impact.contains(text)),
            "{:?}",
            self.first().impact
        );
    }
}
