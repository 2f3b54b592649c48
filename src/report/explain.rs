//! What a finding means, from its rule's own text.

use super::{
    decision::Topic,
    document::{Block, Document},
};
use crate::diagnose::{Command, Rule, Settings, catalogue, walkthrough::Step};

pub fn rule(rule: &'static Rule) -> Document {
    let mut document = Document(vec![
        Block::Heading(format!("{}: {}", rule.id, rule.title)),
        Block::Text(rule.meaning.to_owned()),
    ]);
    document.field("Step", rule.step.guide().id);
    document.field("Recovery", rule.recovery);
    for decision in &rule.decisions {
        let when = match decision.on {
            Some(setup) => format!("{} ({})", decision.when, setup.words()),
            None => decision.when.to_string(),
        };
        document.push(Block::Bullet(format!("{when}: {}", decision.action())));
    }
    if let Some(sign) = &rule.fixed_when {
        document.field(Topic::FixedIf.label(), sign);
    }
    if let Some(contact) = &rule.contact {
        document.field("Contact", contact);
    }
    let url = catalogue::pages::url(&rule.link, &[]);
    document.push(Block::Link(Topic::Docs.label(), url.to_owned()));
    for mistake in &rule.mistakes {
        document.push(Block::Bullet(mistake.warning.clone()));
    }
    document
}

pub fn alert(name: &str, step: Step, rules: &[&Rule]) -> Document {
    let guide = step.guide();
    let mut document = Document(vec![
        Block::Heading(format!("{name} is about the step {}", guide.id)),
        Block::Text(guide.meaning.to_owned()),
    ]);
    document.section("Findings that would explain it", [table(rules)]);
    let why = "Opens the dashboard on that step.";
    let open = Command::shell("kubevitals --alert {}", &[name], why);
    document.section("On your cluster", [Block::Command(open.command, why)]);
    document
}

pub fn sorted(settings: &Settings) -> Vec<&'static Rule> {
    let mut all: Vec<_> = settings.rules().collect();
    all.sort_by_key(|rule| rule.id);
    all
}

pub fn index(settings: &Settings) -> Document {
    Document(vec![table(&sorted(settings))])
}

fn table(rules: &[&Rule]) -> Block {
    let row = |rule: &&Rule| vec![rule.id.to_owned(), rule.title.to_owned()];
    Block::Table(vec!["ID", "MEANING"], rules.iter().map(row).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::markdown;

    #[test]
    fn the_findings_page_is_the_rules_own_text() {
        let all = sorted(&Settings::default());
        let mut page = "# Findings\n\nGenerated from the catalogue; `kubevitals explain ID` prints the same.\n\n\
            | Id | Means |\n|---|---|\n".to_owned();
        for own in &all {
            let heading = format!("{} {}", own.id, own.title)
                .to_lowercase()
                .replace(' ', "-");
            let anchor = heading.replace(|c: char| !c.is_alphanumeric() && c != '-', "");
            page += &format!("| [{}](#{anchor}) | {} |\n", own.id, own.title);
        }
        let mut entries = Document(Vec::new());
        all.into_iter()
            .for_each(|own| entries.0.extend(rule(own).0));
        crate::testing::assert_generated(
            "docs/findings.md",
            &format!("{page}\n{}", markdown::render(&entries).replace("\\`", "`")),
        );
    }
}
