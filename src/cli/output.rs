//! Standard output: its width, its colour, and its reader going away.

use std::io::{self, IsTerminal, Write};

use clap::ColorChoice;
use color_eyre::eyre::{Result, WrapErr};

use super::{args::Format, context::Context};
use crate::{
    report::{
        document::Document,
        json, markdown,
        terminal::{self, Look},
    },
    ui::Palette,
};

/// Whether anyone is still reading. A closed pipe is no error.
pub fn print(text: &str) -> Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).wrap_err("cannot write the output"),
    }
}

/// Ends once a pipe has lost its reader, which a write would tell only when there is next something to say.
pub async fn reader_gone() {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;

        use tokio::{io::Interest, net::unix::pipe::Sender};
        // The checked way would make standard output non-blocking. Nothing is written through this one.
        let out = io::stdout().as_fd().try_clone_to_owned();
        if let Ok(out) = out.and_then(Sender::from_owned_fd_unchecked)
            && out.ready(Interest::ERROR).await.is_ok()
        {
            return;
        }
    }
    std::future::pending().await
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", crate::model::text::printable(text));
}

pub fn indented(json: impl json::Wire) -> String {
    json::render(&json, json::Spacing::Indented)
}

impl Context {
    pub fn look(&self) -> Look {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let is_terminal = io::stdout().is_terminal();
        let wants_none = variable("NO_COLOR").is_some()
            || variable("TERM").as_deref() == Some("dumb")
            || self.config.display.theme == Palette::Mono;
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(variable);
        let lacks_utf8 =
            locale.is_some_and(|own| !own.to_lowercase().replace('-', "").contains("utf8"));
        Look {
            width: match crossterm::terminal::size() {
                Ok((width @ 1.., _)) if is_terminal => usize::from(width).min(160),
                _ => 120,
            },
            color: self.global.color == ColorChoice::Always
                || (self.global.color == ColorChoice::Auto && is_terminal && !wants_none),
            ascii: self.global.ascii || self.config.display.ascii || lacks_utf8,
        }
    }

    pub fn text(&self, document: &Document) -> String {
        terminal::render(document, self.look())
    }

    pub fn show(&self, format: Format, document: &Document, json: impl json::Wire) -> Result<()> {
        print(&match format {
            Format::Text => self.text(document),
            Format::Markdown => markdown::render(document),
            Format::Json => indented(json),
        })?;
        Ok(())
    }
}
