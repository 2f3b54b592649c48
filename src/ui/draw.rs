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
    page::{Border, Pane, take_left, take_top},
    widgets::{self, Cell, Emphasis, Line, plain, spaces, strong},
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
    let buffer = frame.buffer_mut();
    let mut canvas = Canvas { buffer, theme };
    for pane in &view.panes {
        canvas.pane(pane);
    }
    for area in &view.highlights {
        buffer.set_style(*area, Style::new().reversed());
    }
    if !theme.ascii {
        return;
    }
    for cell in &mut buffer.content {
        if let Some(character) = cell
            .symbol()
            .chars()
            .find(|character| !character.is_ascii())
        {
            cell.set_char(terminal::to_ascii(character));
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
        let mut rows = pane.rows.iter().enumerate().skip(pane.top);
        while !area.is_empty()
            && let Some((index, row)) = rows.next()
        {
            for line in row.lines.iter().take(area.height.into()) {
                let mut place = take_top(&mut area, 1);
                if area.is_empty() || (rows.len() == 0 && pane.unbuilt > 0) {
                    let below = rows.clone().filter(|(_, row)| row.item.is_some());
                    if let hidden @ 1.. = below.count() + pane.unbuilt {
                        place = self.right_aligned(place, &[strong(format!(" ↓ {hidden} more"))]);
                    }
                }
                self.line(place, line);
                if pane.selected == Some(index) {
                    let gutter = Rect::new(place.x.saturating_sub(1), place.y, 1, 1);
                    self.line(gutter, &[plain("┃")]);
                    // A row of several lines is prose, and has its own emphasis.
                    if row.lines.len() == 1 {
                        self.buffer.set_style(place, Style::reset().reversed());
                    }
                }
            }
        }
    }

    /// Returns the room to its left.
    fn right_aligned(&mut self, mut area: Rect, line: &[Cell]) -> Rect {
        let room = usize::from(area.width).saturating_sub(widgets::width(line));
        let left = take_left(&mut area, room);
        self.line(area, line);
        left
    }

    fn line(&mut self, area: Rect, line: &[Cell]) {
        if area.is_empty() {
            return;
        }
        let mut x = area.x;
        for (emphasis, text) in widgets::cut(line, area.width.into()) {
            let room = area.right().saturating_sub(x).into();
            let style = Style::reset().patch(self.theme.style(emphasis));
            let text = text::printable(&text);
            (x, _) = self.buffer.set_stringn(x, area.y, text, room, style);
        }
    }
}

fn padded(title: &[Cell]) -> Line {
    if title.is_empty() {
        return Line::new();
    }
    [&[spaces(1)], title, &[spaces(1)]].concat()
}
