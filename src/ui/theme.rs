//! Only the terminal's own 16 colours, on its own background, so that any colour scheme stays readable.

use ratatui::style::{Color, Style};
use serde::Deserialize;

use crate::report::line::{Emphasis, Tone};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Palette {
    #[default]
    Auto,
    Dark,
    Light,
    Mono,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Theme {
    pub palette: Palette,
    pub ascii: bool,
}

impl Theme {
    pub fn style(self, emphasis: Emphasis) -> Style {
        let plain = Style::new();
        // Yellow and cyan vanish on white.
        let is_light = self.palette == Palette::Light;
        let (color, style) = match emphasis {
            Emphasis::Plain => return plain,
            Emphasis::Strong => return plain.bold(),
            Emphasis::Faint | Emphasis::Tone(Tone::Quiet) => return plain.dim(),
            Emphasis::Command | Emphasis::Tone(Tone::Note) => {
                (if is_light { Color::Blue } else { Color::Cyan }, plain)
            }
            Emphasis::Tone(Tone::Good) => (Color::Green, plain),
            Emphasis::Tone(Tone::Warning) => (
                if is_light {
                    Color::Magenta
                } else {
                    Color::Yellow
                },
                plain.bold(),
            ),
            Emphasis::Tone(Tone::Critical) => (Color::Red, plain.bold()),
            Emphasis::Tone(Tone::Unknown) => (
                if is_light {
                    Color::DarkGray
                } else {
                    Color::Magenta
                },
                plain,
            ),
        };
        if self.palette == Palette::Mono {
            style
        } else {
            style.fg(color)
        }
    }
}
