//! A diagnosis in Prometheus' text format, for the node exporter's textfile collector. `assets/alerts.yaml` reads it.

use std::collections::BTreeMap;

use crate::{
    diagnose::{
        Severity, Snapshot, Verdict, conclusions::status::vitals::next_expiry, upgrade::State,
    },
    model::text,
};

type Labels = Vec<(&'static str, String)>;

pub fn metrics(snapshot: &Snapshot) -> String {
    let (diagnosis, cluster) = (&snapshot.diagnosis, snapshot.cluster());
    let name = &snapshot.state.identity().name;
    let alone = |value: Option<i64>| Vec::from_iter(value.map(|value| (Labels::new(), value)));
    let verdicts = Verdict::ALL.map(|verdict| {
        (
            vec![("verdict", verdict.word().to_lowercase())],
            i64::from(verdict == diagnosis.verdict),
        )
    });
    // A summary holds ages and counts, so as a label it would make a new series each time.
    let mut causes = BTreeMap::<Labels, i64>::new();
    for root in diagnosis.roots() {
        let severity = if root.tree_severity == Severity::Critical {
            "critical"
        } else {
            "warning"
        };
        let subject = root.subjects.first().cloned().unwrap_or_default();
        let labels = vec![
            ("id", root.rule.id.to_owned()),
            ("severity", severity.to_owned()),
            ("subject", subject),
        ];
        *causes.entry(labels).or_default() += 1;
    }
    let upgrade = diagnosis.upgrade.as_ref().map(|upgrade| {
        let is_stopped = upgrade.blocked.is_some() || upgrade.state == State::Stalled;
        (vec![("to", upgrade.to.clone())], i64::from(is_stopped))
    });
    let expiry = next_expiry(&cluster)
        .filter(|next| !next.is_rotated)
        .map(|next| next.at.timestamp());
    let families = [
        (
            "verdict",
            "1 for the present verdict, and 0 for the others.",
            verdicts.into(),
        ),
        (
            "causes",
            "Root causes that count towards the verdict.",
            Vec::from_iter(causes),
        ),
        (
            "upgrade_stopped",
            "During an upgrade, 1 if it is blocked or has stalled.",
            Vec::from_iter(upgrade),
        ),
        (
            "certificate_expiry_timestamp_seconds",
            "When the first certificate that was seen expires.",
            alone(expiry),
        ),
        (
            "diagnosis_timestamp_seconds",
            "When the cluster was diagnosed.",
            alone(snapshot.time().map(|at| at.timestamp())),
        ),
    ];
    let mut out = String::new();
    for (family, help, samples) in families
        .into_iter()
        .filter(|(.., samples)| !samples.is_empty())
    {
        out += &format!("# HELP kubevitals_{family} {help}\n# TYPE kubevitals_{family} gauge\n");
        for (labels, value) in samples {
            let labels: String = labels
                .iter()
                .map(|(key, value)| format!(",{key}={}", quoted(value)))
                .collect();
            out += &format!(
                "kubevitals_{family}{{cluster={}{labels}}} {value}\n",
                quoted(name)
            );
        }
    }
    out
}

fn quoted(value: &str) -> String {
    format!(
        "\"{}\"",
        text::printable(value)
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
    )
}
