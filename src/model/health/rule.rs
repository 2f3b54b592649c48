//! Per-kind health rules. Users write them in the config file, in the same form as the built-in ones.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Assessment, Health};
use crate::model::{Json, Kind, condition::Condition};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct HealthRule {
    kind: Kind,
    test: Test,
    is: Vec<String>,
    health: Health,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Field(String),
    Condition {
        name: String,
        reason: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    kind: String,
    field: Option<String>,
    condition: Option<String>,
    reason: Option<String>,
    is: Vec<String>,
    health: Health,
}

impl TryFrom<Written> for HealthRule {
    type Error = &'static str;

    fn try_from(rule: Written) -> Result<Self, Self::Error> {
        if !rule.kind.contains('.') {
            return Err("`kind` needs its group, as in \"Certificate.cert-manager.io\"");
        }
        let test = match (rule.field, rule.condition, rule.reason) {
            (Some(path), None, None) => Test::Field(path),
            (None, Some(name), reason) => Test::Condition { name, reason },
            _ => {
                return Err(
                    "a health rule takes either `field`, or `condition` with an optional `reason`",
                );
            }
        };
        Ok(Self {
            kind: rule.kind.into(),
            test,
            is: rule.is,
            health: rule.health,
        })
    }
}

impl HealthRule {
    pub(super) fn field_of(&self, kind: &Kind) -> Option<&str> {
        match &self.test {
            Test::Field(path) if self.kind == *kind => Some(path),
            _ => None,
        }
    }

    pub(super) fn apply(&self, kind: &Kind, json: &Value) -> Option<Assessment> {
        if self.kind != *kind {
            return None;
        }
        let listed = |value: &str| {
            let is_it = |wanted: &String| wanted == "*" || wanted.eq_ignore_ascii_case(value);
            self.is.iter().any(is_it)
        };
        match &self.test {
            Test::Field(path) => {
                let value = match json.at(path) {
                    Value::Null => return None,
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                };
                listed(&value).then(|| Assessment::new(self.health, format!("{path} is {value}")))
            }
            Test::Condition { name, reason } => {
                let mut conditions = json.items("status.conditions").iter().map(Condition);
                let found = conditions
                    .find(|condition| condition.name() == name && listed(condition.status()))?;
                let applies = reason
                    .as_ref()
                    .is_none_or(|wanted| wanted == found.reason());
                applies
                    .then(|| Assessment::new(self.health, found.to_string()).since(found.since()))
            }
        }
    }
}

pub(super) fn built_in() -> &'static [HealthRule] {
    #[derive(Deserialize)]
    struct File {
        health: Vec<HealthRule>,
    }

    static RULES: LazyLock<File> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../assets/health-rules.toml"))
            .expect("the built-in rules are tested")
    });
    &RULES.health
}
