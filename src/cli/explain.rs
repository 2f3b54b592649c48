use color_eyre::eyre::{Result, bail};

use super::{args::PlainFormat, context::Context, exit::Exit, output};
use crate::{
    diagnose::{Rule, Settings, alerts},
    model::text,
    report::{
        document::{Block, Document},
        explain, json,
    },
};

pub fn run(context: &Context, name: Option<&str>, format: PlainFormat) -> Result<Exit> {
    let settings = &context.settings;
    let (document, rules) = match name {
        Some(name) => explanation(settings, name)?,
        None => (explain::index(settings), explain::sorted(settings)),
    };
    output::print(&match format {
        PlainFormat::Text => context.text(&document),
        PlainFormat::Json => output::indented(json::rules(&rules, settings)),
    })?;
    Ok(Exit::Success)
}

/// With the findings that it is about.
fn explanation(settings: &Settings, name: &str) -> Result<(Document, Vec<&'static Rule>)> {
    if let Some(rule) = settings.rules().find(|rule| rule.id == name) {
        let mut document = explain::rule(rule);
        if let Some(url) = settings.runbook(rule.id) {
            document.push(Block::Link("Runbook", url.to_owned()));
        }
        return Ok((document, vec![rule]));
    }
    // An id has a dot, and an alert's name has a capital.
    let may_be_an_alert = !name.contains('.') && name.contains(char::is_uppercase);
    if may_be_an_alert && let Some(step) = alerts::step_of(name) {
        let rules = alerts::rules_for(name);
        return Ok((explain::alert(name, step, &rules), rules));
    }
    let ids = || explain::sorted(settings).into_iter().map(|rule| rule.id);
    if let Some(meant) = text::closest(name, ids()) {
        bail!("no finding has the id {name:?}; did you mean {meant}?");
    }
    let alike: Vec<_> = ids()
        .filter(|id| name.split('.').any(|part| id.contains(part)))
        .collect();
    if alike.is_empty() {
        bail!("no finding or alert is called {name:?}; `kubevitals explain` lists the findings");
    }
    let alike = text::some_of(alike, 24);
    bail!("no finding has the id {name:?}; did you mean one of {alike}?");
}
