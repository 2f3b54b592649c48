//! What was added, removed or changed among CRDs, webhooks, APIServices and RBAC, and which of that is risky.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::schema::{ChangeDetail, Details, Risk};
use super::worse::Worse;
use crate::model::{
    ClusterState, Json, Kind, Object, Scope,
    sync_state::{Source, SyncState},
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

const UNREAD: [SyncState; 3] = [SyncState::Loading, SyncState::Failed, SyncState::Forbidden];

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Edit {
    Added,
    Removed,
    Changed,
}

/// Whether `after` is manifests that are yet to be applied to the cluster of `before`.
pub fn is_to_come(before: &ClusterState, after: &ClusterState) -> bool {
    is_unapplied(after) && !is_unapplied(before)
}

/// Whether no API server has seen its objects.
fn is_unapplied(state: &ClusterState) -> bool {
    let objects = state.kinds().flat_map(|kind| state.all(kind));
    let mut whole = objects.filter(|object| object.has_json()).peekable();
    !state.identity().live
        && whole.peek().is_some()
        && whole.all(|object| object.created().is_none())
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
        let objects = before
            .all(kind)
            .filter(|_| !is_partial)
            .chain(after.all(kind));
        let ids: BTreeMap<_, _> = objects.map(|object| (&object.id, object)).collect();
        let (comparable, others): (Vec<_>, Vec<_>) = ids
            .into_values()
            .partition(|object| is_known(before, object) && is_known(after, object));
        let all = Scope::all(kind.clone());
        let is_unread = |source: &&Source| UNREAD.contains(&source.state);
        let mut sources = before.source(&all).into_iter().chain(after.source(&all));
        if let Some(source) = sources.find(is_unread) {
            diff.not_compared.push(format!("the {all}: {source}"));
        } else if let count @ 1.. = others.len() {
            let gap = format!("{count} of the {all}: one side does not cover them");
            diff.not_compared.push(gap);
        }
        has_compared |= !comparable.is_empty() || (before.has_facts(&all) && after.has_facts(&all));
        for object in comparable {
            diff.changes.extend(differences(object, before, after));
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

/// `object` is from either side.
fn differences(object: &Object, before: &ClusterState, after: &ClusterState) -> Vec<Difference> {
    let (old, new) = (before.get(&object.id), after.get(&object.id));
    let mut details = Details::default();
    match (&object.id.kind, old, new) {
        (Kind::Crd, Some(old), Some(new)) => crd(&mut details, Crd(old), Crd(new), [before, after]),
        (Kind::Crd, Some(old), None) => {
            let had = text::count(before.all(&Crd(old).kind()).count(), "resource");
            details.note(format!("it had {had}"), Some("its resources go with it"));
        }
        (Kind::Crd, ..) => {
            let versions = text::some_of(object.texts_in("spec.versions", "name"), 5);
            details.note(format!("versions {versions}"), None);
        }
        (Kind::ValidatingWebhooks | Kind::MutatingWebhooks, ..) => webhooks(&mut details, old, new),
        (Kind::ApiService, Some(old), Some(new)) => {
            let risk = Some("served differently");
            let paths = [("spec.service", risk), ("spec.insecureSkipTLSVerify", risk)];
            fields(&mut details, old.json(), new.json(), "", &paths);
        }
        (Kind::ApiService, ..) => {
            let text = match object.at("spec.service") {
                Value::Null => "served locally",
                _ => "an aggregated API",
            };
            details.note(text.to_owned(), new.is_none().then_some("an API is gone"));
        }
        (Kind::ClusterRole | Kind::Role, ..) => role(&mut details, old, new),
        _ => binding(&mut details, old, new),
    }
    let action = match (old, new) {
        (None, _) => Edit::Added,
        (_, None) => Edit::Removed,
        _ => Edit::Changed,
    };
    if details.found.is_empty() && action != Edit::Changed {
        details.note("it is empty".to_owned(), None);
    }
    let difference = |found: ChangeDetail| Difference {
        subject: object.id.to_string(),
        action,
        detail: found.text,
        risk: found.risk,
        rejects: found.rejects,
    };
    details.found.into_iter().map(difference).collect()
}

/// Each path at which the two differ, with the risk of that.
fn fields(details: &mut Details, old: &Value, new: &Value, lead: &str, paths: &[(&str, Risk)]) {
    for &(path, risk) in paths {
        let (was, is) = (old.at(path), new.at(path));
        let key = path.rsplit('.').next().unwrap_or(path);
        if without_defaults(key, was) != without_defaults(key, is) {
            let text = text::brief(&format!("{lead}{path}: {was} → {is}"), 400);
            details.note(text, risk);
        }
    }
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
        "namespaceSelector" | "objectSelector" | "subresources" => value.keys("").count() == 0,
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

fn crd(details: &mut Details, old: Crd<'_>, new: Crd<'_>, [before, after]: [&ClusterState; 2]) {
    let risk = Some("it is served differently");
    let paths = [
        ("spec.scope", risk),
        ("spec.conversion.strategy", risk),
        ("spec.conversion.webhook.clientConfig.service", risk),
        ("spec.names", None),
    ];
    fields(details, old.0.json(), new.0.json(), "", &paths);
    // AFTER may be a bare manifest, in which case the baseline's resources are those that exist.
    let has_resources = after.all(&new.kind()).next().is_some();
    let holder = if has_resources { after } else { before };
    details.are_stored_with_new = has_resources;
    for version in old.versions() {
        let name = version.text("name");
        let Some(now) = new.version(name) else {
            let mut text = format!("version {name} is gone");
            if new.0.created().is_none() && old.stored_versions().any(|stored| stored == name) {
                text += ", which the API server refuses while it is in storedVersions";
            }
            details.note(text, Some("a version removed"));
            continue;
        };
        let lead = format!("{name}: ");
        let risk = (!now.flag("served")).then_some("a version removed");
        let paths = [("served", risk), ("storage", None), ("subresources", None)];
        fields(details, version, now, &lead, &paths);
        let [was, is] = [version, now].map(|side| side.at("schema.openAPIV3Schema"));
        if was.is_object() && is.is_object() {
            let values: Vec<_> = holder
                .all(&new.kind())
                .filter(|resource| resource.api_version.ends_with(&format!("/{name}")))
                .map(|resource| (resource, resource.json_to_validate()))
                .collect();
            details.schema(&lead, was, is, &values);
        }
    }
    let lacks_schemas = |crd: Crd<'_>| {
        crd.versions()
            .iter()
            .all(|version| version["schema"].is_null())
    };
    let is_same = |path| old.0.at(path) == new.0.at(path);
    if (lacks_schemas(old) || lacks_schemas(new))
        && is_same("metadata.uid")
        && !is_same("metadata.generation")
    {
        let text = "its spec changed; only `snapshot` keeps schemas to compare";
        details.note(text.to_owned(), None);
    }
    for name in new.0.texts_in("spec.versions", "name") {
        if old.version(name).is_none() {
            details.note(format!("version {name} is new"), None);
        }
    }
}

fn webhooks(details: &mut Details, old: Option<&Object>, new: Option<&Object>) {
    let [old, new] = [old, new].map(|configuration| {
        let webhooks = configuration.into_iter().flat_map(Webhook::of);
        BTreeMap::from_iter(webhooks.map(|webhook| (webhook.name(), webhook)))
    });
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        details.note(format!("webhook {name} is gone"), None);
    }
    for (name, now) in new {
        let if_closed = |risk| now.fails_closed().then_some(risk);
        let Some(was) = old.get(name) else {
            let resources = text::some_of(now.resources(), 5);
            let text = format!("webhook {name} is new, for {resources}");
            details.note(text, if_closed("it fails closed"));
            continue;
        };
        let closed = if_closed("failurePolicy is now Fail").filter(|_| !was.fails_closed());
        let reach = if_closed("a fail-closed webhook matches or calls something else");
        let paths = [
            ("failurePolicy", closed),
            ("rules", reach),
            ("namespaceSelector", reach),
            ("objectSelector", reach),
            ("matchConditions", reach),
            ("clientConfig.service", reach),
            ("clientConfig.url", reach),
            ("timeoutSeconds", None),
            ("sideEffects", None),
        ];
        fields(details, was.spec, now.spec, &format!("{name}: "), &paths);
    }
}

fn role(details: &mut Details, old: Option<&Object>, new: Option<&Object>) {
    // The API server gathers the rules of such a role, so its manifest has none.
    if new.is_some_and(|role| role.created().is_none() && !role.at("aggregationRule").is_null()) {
        return;
    }
    let [had, has] =
        [old, new].map(|role| role.map(|role| Right::all_of(role, "")).unwrap_or_default());
    let worst_first = |rights, others| {
        let mut extra = rbac::beyond(rights, others);
        extra.sort_by_key(|right| right.danger().is_none());
        extra
    };
    let gained = worst_first(&has, &had);
    if !gained.is_empty() {
        let dangers: BTreeSet<_> = gained.iter().filter_map(|right| right.danger()).collect();
        // A new role grants nothing until it is bound, so only a dangerous one is flagged.
        let is_risky = old.is_some() || !dangers.is_empty();
        let mut text = format!("now allows {}", rbac::some_of(&gained, 8));
        if !dangers.is_empty() {
            text += &format!(" ({})", text::some_of(dangers, 3));
        }
        details.note(text, is_risky.then_some("rights widened"));
    }
    let lost = rbac::some_of(&worst_first(&had, &has), 8);
    if !lost.is_empty() {
        details.note(format!("no longer allows {lost}"), None);
    }
}

fn binding(details: &mut Details, old: Option<&Object>, new: Option<&Object>) {
    let [had, has] = [old, new].map(|binding| binding.map(grants).unwrap_or_default());
    for grant in has.difference(&had) {
        details.note(format!("grants {grant}"), Some("rights widened"));
    }
    for grant in had.difference(&has) {
        details.note(format!("no longer grants {grant}"), None);
    }
}

fn grants(binding: &Object) -> BTreeSet<String> {
    let grant = |subject: &Value| {
        let (role, kind) = (binding.text("roleRef.name"), subject.text("kind"));
        let who = [subject.text("namespace"), subject.text("name")].join("/");
        format!("{role} to {kind} {}", who.trim_start_matches('/'))
    };
    binding.items("subjects").iter().map(grant).collect()
}
