//! Hands the text of one object to a library's parser, within limits that keep it from exhausting memory.

use serde_json::Value;
use serde_saphyr::{ExternalMessageSource, budget::BudgetBreach, granit_parser::ErrorKind};

use super::{
    MAX_DEPTH,
    problem::Problem,
    split::{self, Syntax, Text},
};
use crate::{
    model::{MAX_VALUES, has_too_many_values, secrets},
    source::quote,
};

/// What troubleshoot.sh puts in place of a value. YAML would read it as an alias.
const HIDDEN: &str = "***HIDDEN***";

pub fn value(text: &Text) -> Result<Value, Problem> {
    if text.syntax == Syntax::Yaml {
        return yaml(text);
    }
    if has_too_many_values(&text.bytes) {
        return Err(Problem::TooManyValues { line: text.line });
    }
    // YAML's flow style, as `kubectl get -o kyaml` prints it, starts with a brace too.
    serde_json::from_slice(&text.bytes).or_else(|error| match yaml(text) {
        Err(Problem::Syntax { .. }) if error.is_eof() => Err(Problem::CutOff),
        Err(Problem::Syntax { .. }) => Err(syntax(text.line, error.line(), &error)),
        parsed => parsed,
    })
}

fn yaml(text: &Text) -> Result<Value, Problem> {
    let mut source = [text.anchors.as_bytes(), &text.bytes].concat();
    split::replace(&mut source, HIDDEN, secrets::REDACTED);
    let options = serde_saphyr::options! {
        with_snippet: false,
        emit_comments: false,
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            // Keys count as nodes.
            max_nodes: 2 * MAX_VALUES,
            max_events: 4 * MAX_VALUES,
            max_total_scalar_bytes: 4 * source.len() + (1 << 20),
            enforce_alias_anchor_ratio: false,
        },
    };
    match serde_saphyr::from_str_with_options(&String::from_utf8_lossy(&source), options) {
        // An item keeps its dash, and stands after those whose anchors it uses.
        Ok(Value::Array(mut items)) => Ok(items.pop().unwrap_or_default()),
        Ok(value) => Ok(value),
        Err(error) => Err(yaml_problem(text, &error)),
    }
}

fn yaml_problem(text: &Text, error: &serde_saphyr::Error) -> Problem {
    use serde_saphyr::Error;
    let line = text.line;
    match error {
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Depth { .. } => Problem::TooDeep { line },
            BudgetBreach::Nodes { .. } | BudgetBreach::Events { .. } => {
                Problem::TooManyValues { line }
            }
            _ => Problem::TooManyAliases { line },
        },
        Error::ExternalMessage { source, .. }
            if let ExternalMessageSource::Parser(scan) = &**source
                && matches!(scan.kind(), ErrorKind::RecursionLimitExceeded) =>
        {
            Problem::TooDeep { line }
        }
        Error::AliasError { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => Problem::TooManyAliases { line },
        _ => {
            let within = error.location().map_or(1, |place| place.line() as usize);
            let before = text.anchors.lines().count();
            syntax(line, within.saturating_sub(before), error)
        }
    }
}

/// The parser's own position counts from the start of the object, so it is replaced.
fn syntax(first_line: usize, line_within: usize, error: &impl ToString) -> Problem {
    let message = error.to_string();
    let message = message.split(" at line").next().unwrap_or_default();
    Problem::Syntax {
        line: first_line + line_within.saturating_sub(1),
        message: quote(message, 120),
    }
}
