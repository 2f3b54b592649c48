use color_eyre::eyre::{OptionExt, Result, bail};
use itertools::Itertools;

use super::{context::Context, exit::Exit, output};
use crate::{
    config,
    report::{
        episodes, markdown,
        postmortem::{MARGIN, Postmortem},
    },
    session::{Playback, saved_in},
    source::recording::{self, History},
};

pub fn run(context: &Context, which: Option<&str>) -> Result<Exit> {
    let saved = || saved_in(&config::incidents_folder()?).into_iter().next();
    let path = context.global.from.clone().or_else(saved);
    let path =
        path.ok_or_eyre("no dashboard has saved an incident here; name a recording with --from")?;
    let history = context.open_history(&path)?;
    output::print(&write(&mut context.playback(), &history, which)?)?;
    Ok(Exit::Success)
}

/// `which` is an incident's number or key. Without it, the last one is told.
pub fn write(playback: &mut Playback, history: &History, which: Option<&str>) -> Result<String> {
    let last = playback.at(history, None)?;
    let numbered = || (1_usize..).zip(&last.episodes);
    let episode = match which {
        None => last
            .episodes
            .last()
            .ok_or_eyre("this history holds no incident")?,
        Some(which) => {
            let found =
                numbered().find(|(number, own)| own.key == which || number.to_string() == which);
            let Some((_, episode)) = found else {
                let mut known = numbered().map(|(number, own)| {
                    format!("{number} is {}, {}", own.id, episodes::period(own, last.at))
                });
                bail!("there is no incident {which:?}: {}", known.join("; "));
            };
            episode
        }
    };
    let (start, end) = history.span().ok_or(recording::Error::Empty)?;
    let from = start.max(episode.noticed - MARGIN);
    let until = episode.ended.map_or(end, |ended| end.min(ended + MARGIN));
    let mut postmortem = Postmortem::new(episode.clone());
    playback.walk(history, from, until, |snapshot| {
        postmortem.add(&snapshot);
        true
    })?;
    Ok(markdown::render(&postmortem.document(&last)))
}
