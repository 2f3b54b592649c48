//! An object's YAML, the difference between two revisions, and the list of sources.

use super::Style;
use crate::{
    diagnose::{Cluster, conclusions::status, revision_diff, revisions, sources},
    model::{Object, ObjectId, Span, text, view::Operand},
    ui::table::Table,
    ui::widgets::{
        self, Emphasis, Line, Sheet, Tone, badge, faint, marked, plain, spaces, styled, wrap,
    },
};

pub fn yaml(cluster: &Cluster<'_>, id: &ObjectId, style: Style, width: usize) -> Sheet {
    let mut sheet = Sheet::new(width).copies(cluster.show(id));
    let Some(object) = cluster.state.get(id) else {
        sheet.note("It no longer exists.");
        return sheet;
    };
    if !object.has_json() {
        sheet.note("Only the name and the health of a healthy custom resource are kept. Copy the command to read it.");
        return sheet;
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
        serde_saphyr::to_string(&object.json).unwrap_or_else(|_| format!("{:#}", object.json));
    for line in yaml.lines() {
        let body = line.trim_start();
        let indent = line.len() - body.len();
        if style.wraps && indent < width / 2 {
            sheet.hanging(spaces(indent), &coloured(body));
        } else {
            sheet
                .lines
                .push([vec![spaces(indent)], coloured(body)].concat());
        }
    }
    sheet
}

fn coloured(line: &str) -> Line {
    let key = line.split_inclusive(": ").next().unwrap_or(line);
    let name = key.trim_start_matches("- ").trim_end();
    if name.ends_with(':') && !name.contains(' ') {
        vec![styled(Emphasis::Command, key), plain(&line[key.len()..])]
    } else {
        vec![plain(line)]
    }
}

/// The title, and what changed in `revision`, which is a number and its status.
pub fn revision(
    cluster: &Cluster<'_>,
    operand: &Operand,
    revision: Option<(i64, &Object)>,
    width: usize,
) -> (String, Sheet) {
    let mut sheet = Sheet::new(width);
    let mut title = format!("{} revisions", operand.name);
    let mut differences = None;
    if let Some((to, status)) = revision {
        sheet.line(&[faint("Made because: "), plain(revisions::reason(status))]);
        if let Some(from) = revision_diff::predecessor(cluster, operand, to) {
            title = format!("{} revision {from} → {to}", operand.name);
            differences = revision_diff::between(cluster, operand, from, to);
        }
    }
    sheet.paragraph();
    match differences.as_deref() {
        None => sheet
            .text("The ConfigMaps of two revisions are not known, so there is nothing to compare."),
        Some([]) => sheet.text("The ConfigMaps that are known do not differ."),
        Some(differences) => {
            for difference in differences {
                for line in difference.to_string().lines() {
                    sheet.text(line);
                }
            }
        }
    }
    (title, sheet)
}

pub fn sources(cluster: &Cluster<'_>, width: usize) -> Sheet {
    let mut sheet = Sheet::new(width);
    for notice in cluster.state.notices() {
        sheet.hanging(marked(Tone::Warning, ""), &[plain(notice)]);
    }
    let mut rows = sources::rows(cluster);
    rows.sort_by_key(|row| !row.is_gap());
    let mut table = Table::new(["state", "age", "source"]);
    for row in rows {
        let source = if row.detail.is_empty() {
            row.name
        } else {
            format!("{}: {}", row.name, row.detail)
        };
        let age = text::span(Span::seconds(row.age_seconds));
        table.push(
            vec![
                badge(&status::freshness::source(row.state)),
                plain(age),
                plain(source),
            ],
            None,
        );
    }
    for line in table.rows().into_iter().flat_map(|row| row.lines) {
        // Each of the first two columns is a cell and its padding.
        let (lead, source) = line.split_at(4.min(line.len()));
        sheet.lines.extend(wrap(
            lead,
            &[plain(widgets::text_of(source).trim_end())],
            width,
        ));
    }
    sheet
}
