//! Titles over rows that can be selected, in columns.

use std::fmt::Display;

use super::{
    page::{Item, Row},
    widgets::{Line, align, faint},
};

pub struct Table {
    titles: Line,
    /// Each with whether it keeps to the columns.
    rows: Vec<(Row, bool)>,
}

impl Table {
    pub fn new(titles: impl IntoIterator<Item = impl Display>) -> Self {
        Self {
            titles: titles.into_iter().map(faint).collect(),
            rows: Vec::new(),
        }
    }

    /// A row without an item cannot be selected.
    pub fn push(&mut self, cells: Line, item: impl Into<Option<Item>>) {
        self.rows.push((Row::of_lines(vec![cells], item), true));
    }

    pub fn push_spanning(&mut self, row: Row) {
        self.rows.push((row, false));
    }

    /// The titles and then the rows, or nothing if there are no rows. A column without cells is left out.
    pub fn rows(mut self) -> Vec<Row> {
        if self.rows.is_empty() {
            return Vec::new();
        }
        let in_columns = self.rows.iter_mut().filter(|(_, has_columns)| *has_columns);
        let mut lines: Vec<_> = in_columns.flat_map(|(row, _)| &mut row.lines).collect();
        for (column, (_, title)) in self.titles.iter_mut().enumerate() {
            let mut cells = lines.iter().filter_map(|line| line.get(column));
            if cells.all(|(_, text)| text.is_empty()) {
                title.clear();
            }
        }
        lines.push(&mut self.titles);
        align(lines);
        let rows = self.rows.into_iter().map(|(row, _)| row);
        std::iter::once(Row::fixed(self.titles))
            .chain(rows)
            .collect()
    }
}
