//! What a finding means, from its rule's own text.

use super::document::{Block, Document};
use crate::diagnose::{
    Command,
    rules::{self, Rule},
    walkthrough::Step,
};

pub fn rule(rule: &Rule) -> Document {
    let mut document = Document(vec![
        Block::Heading(format!("{}: {}", rule.id, rule.title)),
        Block::Text(rule.meaning.to_owned()),
    ]);
    document.field("Step", rule.step.guide().id);
    document.field("Recovery", rule.recovery);
    for decision in rule.decisions {
        let when = match decision.setup {
            Some(setup) => format!("{} ({})", decision.when, setup.words()),
            None => decision.when.to_owned(),
        };
        document.push(Block::Bullet(format!("{when}: {}", decision.action)));
    }
    if let Some(sign) = rule.fixed_when {
        document.field("Fixed when", sign);
    }
    document.push(Block::Link("Documented at", rule.link.to_owned()));
    for mistake in rule.avoid {
        document.push(Block::Bullet(mistake.warning.to_owned()));
    }
    document
}

pub fn alert(name: &str, step: Step, rules: &[&Rule]) -> Document {
    let guide = step.guide();
    let mut document = Document(vec![
        Block::Heading(format!("{name} is about the step {}", guide.id)),
        Block::Text(guide.meaning.to_owned()),
    ]);
    let rows = rules
        .iter()
        .map(|rule| vec![rule.id.to_owned(), rule.title.to_owned()]);
    document.section(
        "Findings that would explain it",
        [Block::Table(vec!["ID", "MEANING"], rows.collect())],
    );
    let open = Command::shell(
        "kubevitals --alert {}",
        &[name],
        "Opens the dashboard on that step.",
    );
    document.section("On your cluster", [Block::Command(open)]);
    document
}

pub fn sorted() -> Vec<&'static Rule> {
    let mut all = rules::ALL.to_vec();
    all.sort_by_key(|rule| rule.id);
    all
}

pub fn index() -> Document {
    Document(vec![Block::Table(
        vec!["ID", "MEANING"],
        sorted()
            .iter()
            .map(|rule| vec![rule.id.to_owned(), rule.title.to_owned()])
            .collect(),
    )])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::markdown;

    #[test]
    fn the_findings_page_is_the_rules_own_text() {
        let mut page = Document(vec![Block::Title("Findings".into())]);
        page.push(Block::Text(
            "Generated from the rules; `kubevitals explain ID` prints the same. An id never changes.".into(),
        ));
        sorted().into_iter().for_each(|own| page.append(rule(own)));
        crate::testing::assert_generated(
            "docs/findings.md",
            &markdown::render(&page).replace("\\`", "`"),
        );
    }
}
