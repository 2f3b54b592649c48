//! What `explain` prints.

use super::{SCHEMA, Wire, array};
use crate::diagnose::{Rule, Settings, catalogue::pages};

/// One id, the findings that would explain an alert, or all of them.
pub fn rules<'r>(rules: &'r [&'static Rule], settings: &'r Settings) -> impl Wire {
    object! {
        schema: SCHEMA,
        findings: array(rules, |rule| object! {
            id: rule.id,
            step: rule.step.guide().id,
            title: rule.title,
            meaning: rule.meaning,
            recovery: rule.recovery,
            procedure: array(&rule.decisions, |decision| object! {
                when: &decision.when,
                r#do: decision.action(),
            }),
            avoid: array(&rule.mistakes, |mistake| &mistake.warning),
            fixed_when: &rule.fixed_when,
            contact: &rule.contact,
            link: pages::url(&rule.link, &[]),
            runbook: settings.runbook(rule.id),
        }),
    }
}
