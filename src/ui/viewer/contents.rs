//! An object's YAML, the difference between two revisions, and the list of sources.

use itertools::Itertools;

use super::Style;
use crate::{
    diagnose::{Cluster, advice::Shell, conclusions::status, revision_diff, revisions, sources},
    model::{Json, Object, ObjectId, Span, text, view::Operand},
    ui::{
        table::Table,
        widgets::{Line, Sheet, Tone, badge, faint, plain, spaces, strong, text_of},
    },
};

pub fn yaml(sheet: &mut Sheet, cluster: &Cluster<'_>, id: &ObjectId, style: Style) {
    sheet.copies(&Shell(cluster).show(id));
    let Some(object) = cluster.state.get(id) else {
        return sheet.note("It no longer exists.");
    };
    if !object.has_json() {
        sheet.note("Only the name and the health of a healthy custom resource are kept. Copy the command to read it.");
        return;
    }
    let mut note =
        "No environment values or Secret data; of managedFields, only the last writer.".to_owned();
    if let Some(as_of) = cluster
        .state
        .source_of(object)
        .and_then(|source| source.as_of)
    {
        note += &format!(" As of {}.", text::timestamp(as_of));
    }
    sheet.hanging(faint("# "), &[faint(note)]);

    let yaml =
        serde_saphyr::to_string(object.json()).unwrap_or_else(|_| format!("{:#}", object.json()));
    for line in yaml.lines() {
        let body = line.trim_start();
        let indent = line.len() - body.len();
        let wraps = style.wraps && indent < sheet.width / 2;
        sheet.wrap_if(wraps, &[spaces(indent)], &with_its_key(body));
    }
}

fn with_its_key(line: &str) -> Line {
    let key = line.split_inclusive(": ").next().unwrap_or(line);
    let name = key.trim_start_matches("- ").trim_end();
    if name.ends_with(':') && !name.contains(' ') {
        vec![strong(key), plain(&line[key.len()..])]
    } else {
        vec![plain(line)]
    }
}

/// Writes what changed in `revision`, which is a number and its status. Returns the title.
pub fn revision(
    sheet: &mut Sheet,
    cluster: &Cluster<'_>,
    operand: &Operand,
    revision: Option<(i64, &Object)>,
) -> String {
    let mut title = format!("{} revisions", operand.name);
    let mut differences = None;
    if let Some((to, status)) = revision {
        sheet.line(&[faint("Made because: "), plain(revisions::reason(status))]);
        if let Some(from) = revision_diff::predecessor(cluster, operand, to) {
            title = format!("{} revision {from} → {to}", operand.name);
            differences = revision_diff::between(cluster, operand, from, to);
        }
    }
    let text = match differences.as_deref() {
        None => "The ConfigMaps of two revisions are not known, so there is nothing to compare.",
        Some([]) => "The ConfigMaps that are known do not differ.",
        Some(differences) => &differences.iter().join("\n"),
    };
    sheet.paragraph();
    text.lines().for_each(|line| sheet.text(line));
    title
}

pub fn sources(sheet: &mut Sheet, cluster: &Cluster<'_>) {
    for notice in cluster.state.notices() {
        sheet.marked(Tone::Warning, notice);
    }
    let mut rows = sources::rows(cluster);
    rows.sort_by_key(|row| !row.is_gap());
    let mut table = Table::new(["state", "age", "source"]);
    for row in rows {
        let source = match row.detail.as_str() {
            "" => row.name,
            detail => format!("{}: {detail}", row.name),
        };
        let state = badge(&status::freshness::source(row.state));
        let age = text::span(Span::seconds(row.age_seconds));
        table.push(vec![state, plain(age), plain(source)], None);
    }
    for line in table.rows().into_iter().flat_map(|row| row.lines) {
        // Each of the first two columns is a cell and its padding.
        let (lead, source) = line.split_at(4.min(line.len()));
        sheet.wrap_if(true, lead, &[plain(text_of(source).trim_end())]);
    }
}
