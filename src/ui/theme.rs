//! Each colour has one meaning, on the terminal's own background. A light one gets darker shades of the same hues.

use ratatui::style::{Color, Style};
use serde::Deserialize;

use crate::report::line::{Emphasis, Tone};

// The terminal's own cyan and yellow vanish on white.
const TEAL: Color = Color::Indexed(30);
const AMBER: Color = Color::Indexed(130);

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
        let shade = |on_dark, on_light| {
            if self.palette == Palette::Light {
                on_light
            } else {
                on_dark
            }
        };
        let (color, style) = match emphasis {
            Emphasis::Plain => return plain,
            Emphasis::Strong => return plain.bold(),
            Emphasis::Faint | Emphasis::Tone(Tone::Quiet) => return plain.dim(),
            Emphasis::Command => (shade(Color::LightBlue, Color::Blue), plain),
            Emphasis::Tone(Tone::Note) => (shade(Color::Cyan, TEAL), plain),
            Emphasis::Tone(Tone::Good) => (Color::Green, plain),
            Emphasis::Tone(Tone::Warning) => (shade(Color::Yellow, AMBER), plain.bold()),
            Emphasis::Tone(Tone::Critical) => (Color::Red, plain.bold()),
            Emphasis::Tone(Tone::Unknown) => (Color::Magenta, plain),
        };
        if self.palette == Palette::Mono {
            style
        } else {
            style.fg(color)
        }
    }
}
