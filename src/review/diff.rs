//! What was added, removed or changed among CRDs, webhooks, APIServices and RBAC, and which of that is risky.

use super::worse::Worse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::schema::{self, ChangeDetail, Risk, detail};
use crate::model::{
    ClusterState, Json, Kind, Object, Scope,
    sync_state::SyncState,
    text,
    view::{
        Crd, Webhook,
        rbac::{self, Right},
    },
};

pub const COMPARED: [Kind; 8] = [
    Kind::Crd,
    Kind::ValidatingWebhooks,
    Kind::MutatingWebhooks,
    Kind::ApiService,
    Kind::ClusterRole,
    Kind::ClusterRoleBinding,
    Kind::Role,
    Kind::RoleBinding,
];

#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub changes: Vec<Difference>,
    pub worse: Vec<Worse>,
    /// What one side could not read. It is neither added nor removed.
    pub not_compared: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub subject: String,
    pub action: Edit,
    pub detail: String,
    pub risk: Risk,
    /// Existing resources that the new schema would refuse at their next write.
    pub rejects: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Added,
    Removed,
    Changed,
}

impl Edit {
    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

/// Whether `after` is manifests that are yet to be applied to the cluster of `before`.
pub fn is_to_come(before: &ClusterState, after: &ClusterState) -> bool {
    is_unapplied(after) && !is_unapplied(before)
}

/// Whether no API server has seen its objects.
fn is_unapplied(state: &ClusterState) -> bool {
    let mut objects = state
        .kinds()
        .flat_map(|kind| state.all(kind))
        .filter(|object| object.has_json())
        .peekable();
    !state.identity().live
        && objects.peek().is_some()
        && objects.all(|object| object.created().is_none())
}

pub fn between(before: &ClusterState, after: &ClusterState) -> Diff {
    // Applying manifests leaves alone whatever they do not name.
    let is_partial = is_to_come(before, after);
    let mut diff = Diff::default();
    for (file, _) in before.damaged_files().chain(after.damaged_files()) {
        diff.not_compared.push(format!("what is lost of {file}"));
    }
    let mut has_compared = false;
    for kind in &COMPARED {
        let is_known = |state: &ClusterState, object: &Object| {
            state.has_facts(&Scope::within(kind.clone(), object.namespace()))
        };
        if is_partial && after.all(kind).next().is_none() {
            continue;
        }
        let ids: BTreeMap<_, _> = before
            .all(kind)
            .filter(|_| !is_partial)
            .chain(after.all(kind))
            .map(|object| (&object.id, object))
            .collect();
        let (comparable, others): (Vec<_>, Vec<_>) = ids
            .into_values()
            .partition(|object| is_known(before, object) && is_known(after, object));
        let all = Scope::all(kind.clone());
        let unread = [before, after]
            .into_iter()
            .filter_map(|state| state.source(&all))
            .find(|source| {
                matches!(
                    source.state,
                    SyncState::Loading | SyncState::Failed | SyncState::Forbidden
                )
            });
        if let Some(source) = unread {
            diff.not_compared.push(format!("the {all}: {source}"));
        } else if !others.is_empty() {
            diff.not_compared.push(format!(
                "{} of the {all}: one side does not cover them",
                others.len()
            ));
        }
        has_compared |= !comparable.is_empty() || (before.has_facts(&all) && after.has_facts(&all));
        for object in comparable {
            let (old, new) = (before.get(&object.id), after.get(&object.id));
            let action = if old.is_none() {
                Edit::Added
            } else if new.is_none() {
                Edit::Removed
            } else {
                Edit::Changed
            };
            let change = |ChangeDetail {
                              text,
                              risk,
                              rejects,
                          }| Difference {
                subject: object.id.to_string(),
                action,
                detail: text,
                risk,
                rejects,
            };
            diff.changes
                .extend(details(old, new, before, after).into_iter().map(change));
        }
    }
    if !has_compared {
        let nothing =
            "anything: the two sides have no list of CRDs, webhooks, APIServices or RBAC in common";
        diff.not_compared.push(nothing.to_owned());
    }
    diff.changes.sort_by_key(|change| change.risk.is_none());
    diff
}

fn details(
    old: Option<&Object>,
    new: Option<&Object>,
    before: &ClusterState,
    after: &ClusterState,
) -> Vec<ChangeDetail> {
    let Some(object) = new.or(old) else {
        return Vec::new();
    };
    let found = match (&object.id.kind, old, new) {
        (Kind::Crd, Some(old), Some(new)) => crd(Crd(old), Crd(new), before, after),
        (Kind::Crd, Some(old), None) => vec![detail(
            format!(
                "it had {}",
                text::count(before.all(&Crd(old).kind()).count(), "resource")
            ),
            Some("its resources go with it"),
        )],
        (Kind::Crd, ..) => vec![detail(
            format!(
                "versions {}",
                text::some_of(Crd(object).versions().iter().map(|v| v.text("name")), 5)
            ),
            None,
        )],
        (Kind::ValidatingWebhooks | Kind::MutatingWebhooks, ..) => webhooks(old, new),
        (Kind::ApiService, Some(old), Some(new)) => {
            let risk = Some("served differently");
            let paths = [("spec.service", risk), ("spec.insecureSkipTLSVerify", risk)];
            fields(&old.json, &new.json, "", &paths)
        }
        (Kind::ApiService, ..) => {
            let is_aggregated = !object.at("spec.service").is_null();
            vec![detail(
                if is_aggregated {
                    "an aggregated API"
                } else {
                    "served locally"
                }
                .to_owned(),
                new.is_none().then_some("an API is gone"),
            )]
        }
        (Kind::ClusterRole | Kind::Role, ..) => role(old, new),
        _ => binding(old, new),
    };
    if found.is_empty() && old.zip(new).is_none() {
        vec![detail("it is empty".to_owned(), None)]
    } else {
        found
    }
}

/// Each path at which the two differ, with the risk of that.
fn fields(old: &Value, new: &Value, lead: &str, paths: &[(&str, Risk)]) -> Vec<ChangeDetail> {
    let mut found = Vec::new();
    for &(path, risk) in paths {
        let (was, is) = (old.at(path), new.at(path));
        let key = path.rsplit('.').next().unwrap_or(path);
        if without_defaults(key, was) != without_defaults(key, is) {
            let text = text::brief(&format!("{lead}{path}: {was} → {is}"), 400);
            found.push(detail(text, risk));
        }
    }
    found
}

/// An API server fills these in, so a manifest that leaves them out changes nothing.
fn without_defaults(key: &str, value: &Value) -> Value {
    let is_default = match key {
        "failurePolicy" => value == "Fail",
        "timeoutSeconds" => value == 10,
        "port" => value == 443,
        "scope" => value == "*",
        "strategy" => value == "None",
        "insecureSkipTLSVerify" => value == false,
        "listKind" | "singular" => true,
        "namespaceSelector" | "objectSelector" | "subresources" => {
            value.entries("").next().is_none()
        }
        _ => false,
    };
    match value {
        _ if is_default => Value::Null,
        Value::Array(items) => items
            .iter()
            .map(|item| without_defaults("", item))
            .collect(),
        Value::Object(fields) => {
            let kept = fields
                .iter()
                .map(|(key, field)| (key.clone(), without_defaults(key, field)));
            kept.filter(|(_, field)| !field.is_null()).collect()
        }
        other => other.clone(),
    }
}

fn crd(
    old: Crd<'_>,
    new: Crd<'_>,
    before: &ClusterState,
    after: &ClusterState,
) -> Vec<ChangeDetail> {
    let risk = Some("it is served differently");
    let paths = [
        ("spec.scope", risk),
        ("spec.conversion.strategy", risk),
        ("spec.conversion.webhook.clientConfig.service", risk),
        ("spec.names", None),
    ];
    let mut found = fields(&old.0.json, &new.0.json, "", &paths);
    // AFTER may be a bare manifest, in which case the baseline's resources are those that exist.
    let holder = if after.all(&new.kind()).next().is_some() {
        after
    } else {
        before
    };
    for version in old.versions() {
        let name = version.text("name");
        let Some(now) = new.version(name) else {
            let is_refused =
                new.0.created().is_none() && old.stored_versions().any(|stored| stored == name);
            let refusal = if is_refused {
                ", which the API server refuses while it is in storedVersions"
            } else {
                ""
            };
            found.push(detail(
                format!("version {name} is gone{refusal}"),
                Some("a version removed"),
            ));
            continue;
        };
        let lead = format!("{name}: ");
        let risk = (!now.flag("served")).then_some("a version removed");
        let paths = [("served", risk), ("storage", None), ("subresources", None)];
        found.extend(fields(version, now, &lead, &paths));
        let resources: Vec<_> = holder
            .all(&new.kind())
            .filter(|resource| resource.api_version.ends_with(&format!("/{name}")))
            .collect();
        let (was, is) = (
            version.at("schema.openAPIV3Schema"),
            now.at("schema.openAPIV3Schema"),
        );
        if was.is_object() && is.is_object() {
            found.extend(schema::compare(
                name,
                was,
                is,
                &resources,
                std::ptr::eq(holder, after),
            ));
        } else if let Some((was, is)) = version
            .at("schemaSummary.hash")
            .as_str()
            .zip(now.at("schemaSummary.hash").as_str())
        {
            found.extend((was != is).then(|| {
                detail(
                    format!("{lead}the schema changed; only `snapshot` keeps schemas to compare"),
                    None,
                )
            }));
        }
    }
    let added = new
        .versions()
        .iter()
        .map(|version| version.text("name"))
        .filter(|name| old.version(name).is_none());
    found.extend(added.map(|name| detail(format!("version {name} is new"), None)));
    found
}

fn webhooks(old: Option<&Object>, new: Option<&Object>) -> Vec<ChangeDetail> {
    fn by_name(configuration: Option<&Object>) -> BTreeMap<&str, Webhook<'_>> {
        configuration
            .into_iter()
            .flat_map(Webhook::of)
            .map(|webhook| (webhook.name(), webhook))
            .collect()
    }
    let (old, new) = (by_name(old), by_name(new));
    let gone = old
        .keys()
        .filter(|name| !new.contains_key(*name))
        .map(|name| detail(format!("webhook {name} is gone"), None));
    let changed = new.iter().flat_map(|(name, now)| {
        let closed = now.fails_closed().then_some("failurePolicy is now Fail");
        let Some(was) = old.get(name) else {
            return vec![detail(
                format!(
                    "webhook {name} is new, for {}",
                    text::some_of(now.resources(), 5)
                ),
                closed.and(Some("it fails closed")),
            )];
        };
        let reach = now
            .fails_closed()
            .then_some("a fail-closed webhook matches or calls something else");
        let paths = [
            ("failurePolicy", closed.filter(|_| !was.fails_closed())),
            ("rules", reach),
            ("namespaceSelector", reach),
            ("objectSelector", reach),
            ("matchConditions", reach),
            ("clientConfig.service", reach),
            ("clientConfig.url", reach),
            ("timeoutSeconds", None),
            ("sideEffects", None),
        ];
        fields(was.spec, now.spec, &format!("{name}: "), &paths)
    });
    gone.chain(changed).collect()
}

fn role(old: Option<&Object>, new: Option<&Object>) -> Vec<ChangeDetail> {
    let rights =
        |role: Option<&Object>| role.map(|role| Right::all_of(role, "")).unwrap_or_default();
    // The API server gathers the rules of such a role, so its manifest has none.
    if new.is_some_and(|role| role.created().is_none() && !role.at("aggregationRule").is_null()) {
        return Vec::new();
    }
    let (had, has) = (rights(old), rights(new));
    let worst_first = |rights, others| {
        let mut extra = rbac::beyond(rights, others);
        extra.sort_by_key(|right| right.danger().is_none());
        extra
    };
    let list = |rights: &[&Right]| text::some_of(rights.iter().map(ToString::to_string), 8);
    let mut found = Vec::new();
    let gained = worst_first(&has, &had);
    if let Some(worst) = gained.first() {
        // A new role grants nothing until it is bound, so only a dangerous one is flagged.
        let risk = if old.is_some() || worst.danger().is_some() {
            Some("rights widened")
        } else {
            None
        };
        let dangers: BTreeSet<_> = gained.iter().filter_map(|right| right.danger()).collect();
        let mut text = format!("now allows {}", list(&gained));
        if !dangers.is_empty() {
            text += &format!(" ({})", text::some_of(dangers, 3));
        }
        found.push(detail(text, risk));
    }
    let lost = worst_first(&had, &has);
    if !lost.is_empty() {
        found.push(detail(format!("no longer allows {}", list(&lost)), None));
    }
    found
}

fn binding(old: Option<&Object>, new: Option<&Object>) -> Vec<ChangeDetail> {
    let grants = |binding: Option<&Object>| -> BTreeSet<String> {
        let grant = |binding: &Object, subject: &Value| {
            let who = [subject.text("namespace"), subject.text("name")].join("/");
            format!(
                "{} to {} {}",
                binding.text("roleRef.name"),
                subject.text("kind"),
                who.trim_start_matches('/')
            )
        };
        binding
            .into_iter()
            .flat_map(|binding| {
                binding
                    .items("subjects")
                    .iter()
                    .map(move |subject| grant(binding, subject))
            })
            .collect()
    };
    let (had, has) = (grants(old), grants(new));
    let gained = has
        .difference(&had)
        .map(|grant| detail(format!("grants {grant}"), Some("rights widened")));
    gained
        .chain(
            had.difference(&has)
                .map(|grant| detail(format!("no longer grants {grant}"), None)),
        )
        .collect()
}
