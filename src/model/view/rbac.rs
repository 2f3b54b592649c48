//! What roles grant, and to whom.

use std::{collections::BTreeSet, fmt};

use crate::model::{ClusterState, Json, Kind, Object};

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
            let resources = rule
                .texts("apiGroups")
                .flat_map(|group| rule.texts("resources").map(move |r| (group, r)));
            let mut names: Vec<_> = rule.texts("resourceNames").collect();
            names.resize(names.len().max(1), "");
            for (group, resource) in
                resources.chain(rule.texts("nonResourceURLs").map(|url| ("", url)))
            {
                rights.extend(rule.texts("verbs").flat_map(|verb| {
                    names.iter().map(move |name| Self {
                        group: group.into(),
                        resource: resource.into(),
                        verb: verb.into(),
                        name: (*name).into(),
                        namespace: namespace.into(),
                    })
                }));
            }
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
        match (
            self.group.as_str(),
            self.resource.as_str(),
            self.verb.as_str(),
        ) {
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
        let parts = [
            (".", &self.group),
            (" named ", &self.name),
            (" in ", &self.namespace),
        ];
        parts
            .iter()
            .filter(|(_, part)| !part.is_empty())
            .try_for_each(|(lead, part)| write!(f, "{lead}{part}"))
    }
}

/// Those of `rights` that none of `others` covers.
pub fn beyond<'a>(rights: &'a BTreeSet<Right>, others: &'a BTreeSet<Right>) -> Vec<&'a Right> {
    let is_covered = |right: &Right| others.iter().any(|held| held.covers(right));
    rights
        .difference(others)
        .filter(|right| !is_covered(right))
        .collect()
}

pub fn bindings(state: &ClusterState) -> impl Iterator<Item = &Object> {
    state
        .all(&Kind::ClusterRoleBinding)
        .chain(state.all(&Kind::RoleBinding))
}

pub fn role_of<'a>(state: &'a ClusterState, binding: &Object) -> Option<&'a Object> {
    match binding.text("roleRef.kind") {
        "Role" => state.find(
            &Kind::Role,
            binding.namespace(),
            binding.text("roleRef.name"),
        ),
        _ => state.find(&Kind::ClusterRole, "", binding.text("roleRef.name")),
    }
}

/// The namespace and name of each service account that a binding names.
pub fn service_accounts(binding: &Object) -> impl Iterator<Item = (&str, &str)> {
    let accounts = binding
        .items("subjects")
        .iter()
        .filter(|subject| subject.text("kind") == "ServiceAccount");
    accounts.map(|account| {
        (
            account
                .at("namespace")
                .as_str()
                .unwrap_or(binding.namespace()),
            account.text("name"),
        )
    })
}

/// What a service account may do by bindings to itself or to the service-account groups.
pub fn rights_of(state: &ClusterState, namespace: &str, account: &str) -> BTreeSet<Right> {
    let aliases = [
        format!("system:serviceaccounts:{namespace}"),
        format!("system:serviceaccount:{namespace}:{account}"),
    ];
    let applies = |binding: &&Object| {
        service_accounts(binding).any(|bound| bound == (namespace, account))
            || binding
                .items("subjects")
                .iter()
                .any(|subject| aliases.iter().any(|alias| alias == subject.text("name")))
    };
    let granted = bindings(state)
        .filter(applies)
        .filter_map(|b| Some(Right::all_of(role_of(state, b)?, b.namespace())));
    granted.flatten().collect()
}

/// The API groups in which a role may write some resource's status.
pub fn status_groups(role: &Object) -> impl Iterator<Item = &str> {
    let writing = role.items("rules").iter().filter(|rule| {
        rule.texts("verbs")
            .any(|verb| matches!(verb, "update" | "patch" | "*"))
            && rule
                .texts("resources")
                .any(|resource| resource.ends_with("/status") || resource == "*")
    });
    writing.flat_map(|rule| rule.texts("apiGroups"))
}
