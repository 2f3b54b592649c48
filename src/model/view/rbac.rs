//! What roles grant, and to whom.

use std::{collections::BTreeSet, fmt};

use itertools::iproduct;

use crate::model::{ClusterState, Json, Kind, Object, text};

/// One verb on one resource. Any part may be `*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub group: String,
    pub resource: String,
    pub verb: String,
    /// Empty for every object.
    pub name: String,
    /// Empty for the whole cluster.
    pub namespace: String,
}

impl Right {
    pub fn all_of(role: &Object, namespace: &str) -> BTreeSet<Self> {
        let mut rights = BTreeSet::new();
        for rule in role.items("rules") {
            let list = |key| Vec::from_iter(rule.texts(key));
            let resources = iproduct!(list("apiGroups"), list("resources"));
            let urls = rule.texts("nonResourceURLs").map(|url| ("", url));
            let mut names = list("resourceNames");
            names.resize(names.len().max(1), "");
            let granted = iproduct!(resources.chain(urls), list("verbs"), names);
            rights.extend(granted.map(|((group, resource), verb, name)| Self {
                group: group.into(),
                resource: resource.into(),
                verb: verb.into(),
                name: name.into(),
                namespace: namespace.into(),
            }));
        }
        rights
    }

    pub fn covers(&self, other: &Self) -> bool {
        let wild = |held: &str, asked: &str| held == "*" || held == asked;
        let unbounded = |held: &str, asked: &str| held.is_empty() || held == asked;
        wild(&self.group, &other.group)
            && wild(&self.resource, &other.resource)
            && wild(&self.verb, &other.verb)
            && unbounded(&self.name, &other.name)
            && unbounded(&self.namespace, &other.namespace)
    }

    /// Why a reviewer should look twice.
    pub fn danger(&self) -> Option<&'static str> {
        match (&*self.group, &*self.resource, &*self.verb) {
            ("*", ..) | (_, "*", _) | (.., "*") => Some("wildcard"),
            (.., "escalate" | "bind" | "impersonate") => Some("can gain other rights"),
            ("", "secrets", _) => Some("Secret access"),
            _ => None,
        }
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        let parts = [&self.group, &self.name, &self.namespace];
        for (lead, part) in [".", " named ", " in "].into_iter().zip(parts) {
            if !part.is_empty() {
                write!(f, "{lead}{part}")?;
            }
        }
        Ok(())
    }
}

/// Those of `rights` that none of `others` covers.
pub fn beyond<'a>(rights: &'a BTreeSet<Right>, others: &'a BTreeSet<Right>) -> Vec<&'a Right> {
    let is_beyond = |right: &&Right| !others.iter().any(|held| held.covers(right));
    rights.difference(others).filter(is_beyond).collect()
}

/// The first few, in words.
pub fn some_of(rights: &[&Right], most: usize) -> String {
    text::some_of(rights.iter().map(ToString::to_string), most)
}

pub fn bindings(state: &ClusterState) -> impl Iterator<Item = &Object> {
    let cluster_wide = state.all(&Kind::ClusterRoleBinding);
    cluster_wide.chain(state.all(&Kind::RoleBinding))
}

pub fn role_of<'a>(state: &'a ClusterState, binding: &Object) -> Option<&'a Object> {
    let name = binding.text("roleRef.name");
    match binding.text("roleRef.kind") {
        "Role" => state.find(&Kind::Role, binding.namespace(), name),
        _ => state.find(&Kind::ClusterRole, "", name),
    }
}

/// The namespace and name of each service account that a binding names.
pub fn service_accounts(binding: &Object) -> impl Iterator<Item = (&str, &str)> {
    let subjects = binding.items("subjects").iter();
    let accounts = subjects.filter(|subject| subject.text("kind") == "ServiceAccount");
    accounts.map(|account| {
        let stated = account.at("namespace").as_str();
        (stated.unwrap_or(binding.namespace()), account.text("name"))
    })
}

/// What a service account may do by bindings to itself or to the service-account groups.
pub fn rights_of(state: &ClusterState, namespace: &str, account: &str) -> BTreeSet<Right> {
    let aliases = [
        format!("system:serviceaccounts:{namespace}"),
        format!("system:serviceaccount:{namespace}:{account}"),
    ];
    let applies = |binding: &&Object| {
        let is_named = |alias: &String| binding.item_with("subjects", "name", alias).is_some();
        service_accounts(binding).any(|bound| bound == (namespace, account))
            || aliases.iter().any(is_named)
    };
    let granted = bindings(state)
        .filter(applies)
        .filter_map(|b| Some(Right::all_of(role_of(state, b)?, b.namespace())));
    granted.flatten().collect()
}

/// The API groups in which a role may write some resource's status.
pub fn status_groups(role: &Object) -> impl Iterator<Item = &str> {
    let writes = |verb| matches!(verb, "update" | "patch" | "*");
    let is_a_status = |resource: &str| resource.ends_with("/status") || resource == "*";
    role.items("rules")
        .iter()
        .filter(move |rule| rule.texts("verbs").any(writes))
        .filter(move |rule| rule.texts("resources").any(is_a_status))
        .flat_map(|rule| rule.texts("apiGroups"))
}
