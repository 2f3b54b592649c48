//! What changed between two revisions of a static pod: a structural diff of their ConfigMaps.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::diagnose::{Cluster, revisions::revisions};
use crate::model::{
    Json, Kind, text,
    view::{Operand, operator},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => write!(f, "~ {}: {before} → {after}", self.path),
            (None, Some(after)) => write!(f, "+ {}: {after}", self.path),
            (before, None) => write!(
                f,
                "- {}: {}",
                self.path,
                before.as_deref().unwrap_or_default()
            ),
        }
    }
}

/// The revision that came before `revision`, of those still kept.
pub fn predecessor(cluster: &Cluster<'_>, operand: &Operand, revision: i64) -> Option<i64> {
    revisions(cluster, operand)
        .into_iter()
        .map(|(number, _)| number)
        .rfind(|number| *number < revision)
}

/// `None` unless both revisions' ConfigMaps are known. Secrets are compared by name, and by the revision's
/// stated reason.
pub fn between(
    cluster: &Cluster<'_>,
    operand: &Operand,
    from: i64,
    to: i64,
) -> Option<Vec<Difference>> {
    let mut differences = compare(
        &contents(cluster, operand, from)?,
        &contents(cluster, operand, to)?,
    );
    for (number, status) in revisions(cluster, operand)
        .into_iter()
        .filter(|(number, _)| (from + 1..=to).contains(number))
    {
        let secrets = operator::revision_reason(status)
            .split(',')
            .filter_map(|cause| text::between(cause, "secret/", " "));
        differences.extend(secrets.map(|name| Difference {
            path: format!("secret/{name}"),
            before: Some("(not read)".to_owned()),
            after: Some(format!("changed in revision {number}")),
        }));
    }
    Some(differences)
}

type Leaves = BTreeMap<String, BTreeSet<String>>;

fn contents(cluster: &Cluster<'_>, operand: &Operand, revision: i64) -> Option<Leaves> {
    let suffix = format!("-{revision}");
    let copies = |kind| {
        let all = cluster.state.within(kind, operand.namespace);
        all.filter_map(|object| Some((object.name().strip_suffix(&suffix)?, object)))
            .filter(|(name, _)| *name != "revision-status")
    };
    let mut leaves = Leaves::new();
    for (name, map) in copies(&Kind::ConfigMap) {
        for (key, value) in map.entries("data") {
            let document = serde_json::from_str(value.text("")).unwrap_or_else(|_| value.clone());
            flatten(&document, format!("{name}/{key}"), &mut leaves);
        }
    }
    let has_maps = !leaves.is_empty();
    leaves.extend(copies(&Kind::Secret).map(|(name, _)| {
        (
            format!("secret/{name}"),
            BTreeSet::from(["present".to_owned()]),
        )
    }));
    has_maps.then_some(leaves)
}

/// Lists of names or flags become sets, and named entries are keyed by name, so that order alone is no change.
fn flatten(value: &Value, path: String, leaves: &mut Leaves) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                flatten(field, format!("{path}.{key}"), leaves);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                let key = item
                    .at("name")
                    .as_str()
                    .map_or_else(|| index.to_string(), str::to_owned);
                flatten(
                    item,
                    if item.is_object() {
                        format!("{path}[{key}]")
                    } else {
                        path.clone()
                    },
                    leaves,
                );
            }
        }
        Value::String(lines) => leaves
            .entry(path)
            .or_default()
            .extend(lines.lines().map(|line| line.trim().to_owned())),
        other => {
            leaves.entry(path).or_default().insert(other.to_string());
        }
    }
}

fn compare(before: &Leaves, after: &Leaves) -> Vec<Difference> {
    let none = BTreeSet::new();
    let only_in = |one: &Leaves, other: &Leaves, path: &String| {
        let values = one.get(path)?.difference(other.get(path).unwrap_or(&none));
        Some(text::brief(&text::some_of(values, 10), 300)).filter(|values| !values.is_empty())
    };
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let differences = paths.into_iter().map(|path| Difference {
        path: path.clone(),
        before: only_in(before, after, path),
        after: only_in(after, before, path),
    });
    differences
        .filter(|difference| difference.before.is_some() || difference.after.is_some())
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::World;

    #[test]
    fn changed_flags_are_listed_and_reordered_ones_are_not() {
        let snapshot = World::openshift()
            .revision(7, 600, json!({"args": {"plugins": ["A", "B"], "v": ["2"]}}))
            .revision(
                8,
                5,
                json!({"args": {"plugins": ["B", "C", "A"], "v": ["4"]}}),
            )
            .snapshot();
        let differences = between(&snapshot.cluster(), Operand::API_SERVER, 7, 8).unwrap();
        let lines: Vec<_> = differences.iter().map(ToString::to_string).collect();
        assert_eq!(
            lines,
            [
                "+ config/config.yaml.args.plugins: C",
                "~ config/config.yaml.args.v: 2 → 4"
            ]
        );
    }

    #[test]
    fn a_changed_flag_is_named_though_its_value_is_hidden() {
        let pod = |peers: &str| {
            json!({
                "spec": {"containers": [{"name": "a", "args": [format!("exec a \\\n--peers={peers}")]}]},
            })
        };
        let snapshot = World::openshift()
            .revision(7, 600, pod("tin"))
            .revision(8, 5, pod("gold"))
            .snapshot();
        let differences = between(&snapshot.cluster(), Operand::API_SERVER, 7, 8).unwrap();
        let line = differences[0].to_string();
        assert!(
            line.matches("--peers=<redacted:").count() == 2 && !line.contains("gold"),
            "{line}"
        );
    }
}
