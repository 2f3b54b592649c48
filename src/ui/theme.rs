//! Each colour has one meaning, on the terminal's own background. A light one gets darker shades of the same hues.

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
        // The terminal's own green, cyan and yellow vanish on white, so there each is one of the 256 fixed colours.
        let (on_dark, on_light, style) = match emphasis {
            Emphasis::Plain => return plain,
            Emphasis::Strong => return plain.bold(),
            Emphasis::Faint | Emphasis::Tone(Tone::Quiet) => return plain.dim(),
            Emphasis::Command => (Color::LightBlue, 26, plain),
            Emphasis::Tone(Tone::Note) => (Color::Cyan, 23, plain),
            Emphasis::Tone(Tone::Good) => (Color::Green, 28, plain),
            Emphasis::Tone(Tone::Warning) => (Color::Yellow, 130, plain.bold()),
            Emphasis::Tone(Tone::Critical) => (Color::LightRed, 160, plain.bold()),
            Emphasis::Tone(Tone::Unknown) => (Color::Magenta, 127, plain),
        };
        match self.palette {
            Palette::Auto | Palette::Dark => style.fg(on_dark),
            Palette::Light => style.fg(Color::Indexed(on_light)),
            Palette::Mono => style,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// As xterm shows it.
    fn rgb(color: Color) -> [u8; 3] {
        match color {
            Color::LightRed => [255, 0, 0],
            Color::Green => [0, 205, 0],
            Color::Yellow => [205, 205, 0],
            Color::LightBlue => [92, 92, 255],
            Color::Magenta => [205, 0, 205],
            Color::Cyan => [0, 205, 205],
            Color::Indexed(index @ 16..232) => [36, 6, 1]
                .map(|step| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / step % 6)]),
            other => panic!("the shade of {other} is not known"),
        }
    }

    /// WCAG's ratio, against a background whose luminance is 0 for black and 1 for white.
    fn contrast(color: Color, background: f64) -> f64 {
        let [red, green, blue] =
            rgb(color).map(|part| ((f64::from(part) / 255.0 + 0.055) / 1.055).powf(2.4));
        let ratio = (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05) / (background + 0.05);
        ratio.max(1.0 / ratio)
    }

    #[test]
    fn each_meaning_has_a_legible_colour_of_its_own() {
        let tones = [
            Tone::Note,
            Tone::Good,
            Tone::Warning,
            Tone::Critical,
            Tone::Unknown,
        ];
        for (palette, background) in [(Palette::Dark, 0.0), (Palette::Light, 1.0)] {
            let theme = Theme {
                palette,
                ascii: false,
            };
            let mut taken = HashSet::new();
            for emphasis in tones
                .map(Emphasis::Tone)
                .into_iter()
                .chain([Emphasis::Command])
            {
                let color = theme.style(emphasis).fg.unwrap();
                assert!(
                    contrast(color, background) > 4.4,
                    "{emphasis:?} on {palette:?}"
                );
                assert!(taken.insert(color), "{emphasis:?} on {palette:?}");
            }
        }
    }
}
