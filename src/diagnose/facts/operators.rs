//!  operators, with their compound conditions split back into the controllers' own.

use super::origin::Origin;
use crate::diagnose::Evidence;
use crate::diagnose::facts::inventory::{BLIP, Inventory, operand_named};
use crate::model::{
    Kind, Object, Time,
    view::{Condition, Operand, operator},
};

pub struct Operator<'a> {
    pub object: &'a Object,
    /// The controllers' conditions that are bad: the Degraded ones, then any that make it unavailable.
    pub conditions: Vec<ControllerCondition<'a>>,
}

/// One controller's condition.
#[derive(Clone, Debug)]
pub struct ControllerCondition<'a> {
    pub operator: &'a str,
    pub holder: &'a Object,
    /// Such as `NodeInstallerDegraded`.
    pub name: String,
    pub reason: String,
    pub message: String,
    pub since: Option<Time>,
}

impl<'a> ControllerCondition<'a> {
    fn new(operator: &'a str, holder: &'a Object, condition: Condition<'_>) -> Self {
        Self {
            operator,
            holder,
            name: condition.name().to_owned(),
            reason: condition.reason().to_owned(),
            message: condition.message().to_owned(),
            since: condition.since(),
        }
    }

    pub fn evidence(&self) -> Evidence {
        let (name, message) = (&self.name, &self.message);
        let text = match self.reason.as_str() {
            "" => format!("{name}: {message}"),
            reason => format!("{name} ({reason}): {message}"),
        };
        Evidence::new(&self.holder.id, text, self.since)
    }

    /// Where the calls that it complains of were made from.
    pub fn origin(&self) -> Origin {
        self.node()
            .map_or(Origin::Unknown, |node| Origin::Node(node.to_owned()))
    }

    /// The name without its `Degraded`.
    pub fn controller(&self) -> &str {
        self.name.strip_suffix("Degraded").unwrap_or(&self.name)
    }

    pub fn operand(&self) -> Option<&'static Operand> {
        operand_named(self.operator)
    }

    /// The node named as `node "<n>"` or `node: "<n>"`.
    pub fn node(&self) -> Option<&str> {
        let named = |lead| crate::model::text::between(&self.message, lead, "\"");
        named("node \"").or_else(|| named("node: \""))
    }
}

impl<'a> Operator<'a> {
    pub(in crate::diagnose) fn all(inventory: &Inventory<'a>) -> Vec<Self> {
        inventory
            .state
            .all(&Kind::ClusterOperator)
            .map(|object| Self::new(inventory, object))
            .collect()
    }

    fn new(inventory: &Inventory<'a>, object: &'a Object) -> Self {
        let name = object.name();
        let degraded = object.condition_if_true("Degraded");
        let mut conditions = Vec::new();
        // The operator's own resource has each condition's onset, and does not wait before it tells.
        if let Some(holder) = operand_named(name).and_then(|own| inventory.resource_of(own)) {
            let bad = holder.conditions().filter(|own| {
                let has_lasted = degraded.is_some() || inventory.has_lasted(own.since(), BLIP);
                own.name().ends_with("Degraded") && own.is_true() && has_lasted
            });
            conditions.extend(bad.map(|own| ControllerCondition::new(name, holder, own)));
        }
        if conditions.is_empty() {
            conditions.extend(degraded.into_iter().flat_map(|union| split(object, union)));
        }
        let unavailable = object
            .condition("Available")
            .filter(|available| available.is_false());
        conditions.extend(
            unavailable
                .into_iter()
                .flat_map(|union| split(object, union)),
        );
        Self { object, conditions }
    }

    pub fn name(&self) -> &'a str {
        self.object.name()
    }

    /// `None` for Unknown, or a missing condition.
    pub fn is(&self, condition: &str) -> Option<bool> {
        self.object
            .condition(condition)
            .filter(|c| c.is_true() || c.is_false())
            .map(Condition::is_true)
    }

    pub fn version(&self, of: &str) -> Option<&'a str> {
        operator::reported_version(self.object, of)
    }

    pub fn is_well(&self) -> bool {
        self.conditions.is_empty() && self.is("Available") == Some(true)
    }
}

/// Undoes library-go's union: each line of the message starts with its condition's type, and the reason joins
/// `Type_Reason` pairs with `::`. A free-form message stays one condition.
pub fn split<'a>(holder: &'a Object, union: Condition<'_>) -> Vec<ControllerCondition<'a>> {
    let suffix = union.name();
    let whole = || ControllerCondition::new(holder.name(), holder, union);
    let mut conditions: Vec<ControllerCondition<'a>> = Vec::new();
    for line in union
        .message()
        .lines()
        .map(|line| line.trim_start_matches('\u{feff}'))
    {
        let prefixed = line
            .split_once(':')
            .filter(|(name, _)| name.ends_with(suffix) && !name.contains(' '));
        match (prefixed, conditions.last_mut()) {
            (Some((name, text)), Some(last)) if last.name == name => {
                last.message.extend(["\n", text.trim()])
            }
            (None, Some(last)) => last.message.extend(["\n", line]),
            _ => {
                let (name, text) = prefixed.unwrap_or((suffix, line));
                let controller = name.strip_suffix(suffix).unwrap_or(name);
                conditions.push(ControllerCondition {
                    name: name.to_owned(),
                    reason: reason_of(controller, union.reason()).to_owned(),
                    message: text.trim().to_owned(),
                    ..whole()
                });
            }
        }
    }
    if conditions.is_empty() {
        conditions.push(whole());
    }
    conditions
}

fn reason_of<'r>(controller: &str, compound: &'r str) -> &'r str {
    if controller.is_empty() {
        return compound;
    }
    compound
        .split("::")
        .find_map(|pair| pair.strip_prefix(controller)?.strip_prefix('_'))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    fn conditions_in(reason: &str, message: &str) -> Vec<(String, String, String)> {
        let holder =
            object(json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator"}));
        let union =
            json!({"type": "Degraded", "status": "True", "reason": reason, "message": message});
        split(&holder, Condition(&union))
            .into_iter()
            .map(|condition| (condition.name, condition.reason, condition.message))
            .collect()
    }

    #[test]
    fn a_free_form_message_stays_whole() {
        let whole = (
            "Degraded".into(),
            "SyncFailed".into(),
            "Failed: a\nb".into(),
        );
        assert_eq!(conditions_in("SyncFailed", "\u{feff}Failed: a\nb"), [whole]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn splitting_undoes_the_union(
            conditions in prop::collection::btree_map(
                "[A-Z][a-z]{4}(_[A-Z][a-z]{2}_)?", ("[A-Z][a-z]{4}", prop::collection::vec("[a-z:]{1,9}", 1..4)), 1..5),
        ) {
            let conditions: BTreeMap<String, (String, Vec<String>)> = conditions;
            let reason: Vec<_> = conditions.iter().map(|(name, (reason, _))| format!("{name}_{reason}")).collect();
            let lines = conditions.iter()
                .flat_map(|(name, (_, lines))| lines.iter().map(move |l| format!("{name}Degraded: {l}")));
            let expected = conditions.iter()
                .map(|(name, (why, lines))| (format!("{name}Degraded"), why.clone(), lines.join("\n")));
            let found = conditions_in(&reason.join("::"), &lines.collect::<Vec<_>>().join("\n"));
            prop_assert_eq!(found, expected.collect::<Vec<_>>());
        }
    }
}
