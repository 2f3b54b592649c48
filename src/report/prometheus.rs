//! A diagnosis in Prometheus' text format, for the node exporter's textfile collector. `assets/alerts.yaml` reads it.

use std::collections::BTreeMap;

use super::summary;
use crate::{
    diagnose::{
        Severity, Snapshot, Verdict, conclusions::status::vitals::next_expiry, upgrade::State,
    },
    model::{Time, text},
};

pub fn metrics(snapshot: &Snapshot) -> String {
    let diagnosis = &snapshot.diagnosis;
    let cluster = quoted(&snapshot.state.identity().name);
    let mut out = String::new();
    let mut gauge = |name: &str, help: &str, samples: Vec<(String, i64)>| {
        if !samples.is_empty() {
            out += &format!("# HELP kubevitals_{name} {help}\n# TYPE kubevitals_{name} gauge\n");
        }
        for (labels, value) in samples {
            out += &format!("kubevitals_{name}{{cluster={cluster}{labels}}} {value}\n");
        }
    };
    let moment = |at: Option<Time>| Vec::from_iter(at.map(|at| (String::new(), at.timestamp())));

    let verdicts = Verdict::ALL.map(|verdict| {
        let labels = label("verdict", &verdict.word().to_lowercase());
        (labels, i64::from(verdict == diagnosis.verdict))
    });
    let help = "1 for the present verdict, and 0 for the others.";
    gauge("verdict", help, verdicts.into());

    // A summary holds ages and counts, so as a label it would make a new series each time.
    let mut causes = BTreeMap::new();
    for root in diagnosis.roots() {
        let severity = summary::severity(root.tree_severity == Severity::Critical);
        let subject = root.subjects.first().map_or("", String::as_str);
        let labels = label("id", root.rule.id) + &label("severity", severity);
        *causes
            .entry(labels + &label("subject", subject))
            .or_default() += 1;
    }
    let help = "Root causes that count towards the verdict.";
    gauge("causes", help, Vec::from_iter(causes));

    if let Some(upgrade) = &diagnosis.upgrade {
        let is_stopped = upgrade.blocked.is_some() || upgrade.state == State::Stalled;
        let sample = (label("to", &upgrade.to), i64::from(is_stopped));
        let help = "During an upgrade, 1 if it is blocked or has stalled.";
        gauge("upgrade_stopped", help, vec![sample]);
    }

    let expiry =
        next_expiry(&snapshot.cluster()).and_then(|next| (!next.is_rotated).then_some(next.at));
    let help = "When the first certificate that was seen expires.";
    gauge("certificate_expiry_timestamp_seconds", help, moment(expiry));
    let help = "When the cluster was diagnosed.";
    gauge("diagnosis_timestamp_seconds", help, moment(snapshot.time()));
    out
}

/// With the comma that goes before it.
fn label(key: &str, value: &str) -> String {
    format!(",{key}={}", quoted(value))
}

fn quoted(value: &str) -> String {
    let value = text::printable(value).replace('\\', "\\\\");
    format!("\"{}\"", value.replace('"', "\\\""))
}
