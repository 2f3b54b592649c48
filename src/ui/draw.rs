//! Paints a laid-out view. All text reaches the buffer through `Canvas::line`, which makes it printable.

use ratatui::{
    Frame,
    buffer::Buffer,
    layout::{Margin, Rect},
    style::Style,
    widgets::{Block, BorderType, Borders, Widget},
};

use super::{
    Theme,
    page::{Border, Pane, take_top},
    widgets::{self, Cell, Emphasis, Line, Tone, plain, spaces, toned},
};
use crate::{model::text, report::terminal};

/// All that is on screen.
#[derive(Default)]
pub struct View {
    pub panes: Vec<Pane>,
    /// Shown in reverse video: the current tab, and the matches of a search.
    pub highlights: Vec<Rect>,
}

struct Canvas<'a> {
    buffer: &'a mut Buffer,
    theme: Theme,
}

pub fn draw(frame: &mut Frame<'_>, view: &View, theme: Theme) {
    let mut canvas = Canvas {
        buffer: frame.buffer_mut(),
        theme,
    };
    for pane in &view.panes {
        canvas.pane(pane);
    }
    for area in &view.highlights {
        canvas.buffer.set_style(*area, Style::new().reversed());
    }
    if theme.ascii {
        for cell in &mut canvas.buffer.content {
            if let Some(character) = cell
                .symbol()
                .chars()
                .find(|character| !character.is_ascii())
            {
                cell.set_char(terminal::to_ascii(character));
            }
        }
    }
}

impl Canvas<'_> {
    fn pane(&mut self, pane: &Pane) {
        // The terminal may have shrunk since the layout.
        let area = pane.area.intersection(self.buffer.area);
        self.border(area, pane);
        let mut inside = pane.border.inside(area);
        for line in &pane.head {
            self.line(take_top(&mut inside, 1), line);
        }
        self.rows(inside, pane);
    }

    fn border(&mut self, mut area: Rect, pane: &Pane) {
        let (borders, emphasis) = match pane.border {
            Border::None => return,
            Border::Top => (Borders::TOP, Emphasis::Faint),
            Border::Box(emphasis) => (Borders::ALL, emphasis),
        };
        Block::new()
            .borders(borders)
            .border_type(BorderType::Rounded)
            .border_style(self.theme.style(emphasis))
            .render(area, self.buffer);
        let top = take_top(&mut area, 1).inner(Margin::new(1, 0));
        let rest = self.right_aligned(top, &padded(&pane.note));
        self.line(rest, &padded(&pane.title));
    }

    fn rows(&mut self, mut area: Rect, pane: &Pane) {
        let mut hidden = pane.unbuilt;
        let mut lines = Vec::new();
        for (index, row) in pane.rows.iter().enumerate().skip(pane.top) {
            if area.is_empty() {
                hidden += usize::from(row.item.is_some());
                continue;
            }
            for line in &row.lines {
                if !area.is_empty() {
                    lines.push((take_top(&mut area, 1), line, pane.selected == Some(index)));
                }
            }
        }
        let last = lines.len().saturating_sub(1);
        for (at, (mut place, line, is_selected)) in lines.into_iter().enumerate() {
            if at == last && hidden > 0 {
                place =
                    self.right_aligned(place, &[toned(Tone::Note, format!(" ↓ {hidden} more"))]);
            }
            self.line(place, line);
            if is_selected {
                let gutter = Rect {
                    x: place.x.saturating_sub(1),
                    width: 1,
                    ..place
                };
                self.line(gutter, &[plain("┃")]);
                // A row of several lines is prose, and has its own emphasis.
                if pane
                    .selected
                    .is_some_and(|row| pane.rows[row].lines.len() == 1)
                {
                    self.buffer.set_style(place, Style::reset().reversed());
                }
            }
        }
    }

    /// Returns the room to its left.
    fn right_aligned(&mut self, area: Rect, line: &[Cell]) -> Rect {
        let width = u16::try_from(widgets::width(line))
            .unwrap_or(u16::MAX)
            .min(area.width);
        self.line(
            Rect {
                x: area.right() - width,
                width,
                ..area
            },
            line,
        );
        Rect {
            width: area.width - width,
            ..area
        }
    }

    fn line(&mut self, area: Rect, line: &[Cell]) {
        if area.is_empty() {
            return;
        }
        let mut x = area.x;
        for (emphasis, text) in widgets::cut(line, area.width.into()) {
            let room = area.right().saturating_sub(x).into();
            let style = Style::reset().patch(self.theme.style(emphasis));
            (x, _) = self
                .buffer
                .set_stringn(x, area.y, text::printable(&text), room, style);
        }
    }
}

fn padded(title: &[Cell]) -> Line {
    if title.is_empty() {
        return Line::new();
    }
    [&[spaces(1)], title, &[spaces(1)]].concat()
}
