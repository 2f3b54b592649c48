//! Runs the dashboard: keys, snapshots and seeks come in, frames and effects go out. Nothing here waits on the network.

use std::{
    io::{self, IsTerminal},
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use color_eyre::eyre::{OptionExt, Result, ensure};
use crossterm::{clipboard::CopyToClipboard, event::Event, execute};
use futures_util::FutureExt;
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep_until},
};

use super::{
    args,
    context::{Context, Invocation},
    exit::Exit,
    input::{self, Input},
    output, postmortem,
    terminal::{self, Inputs, Tty},
};
use crate::{
    diagnose::{Snapshot, Verdict},
    model::{Span, Time, text},
    report::{markdown, summary},
    session::{Playback, Session},
    source::recording::{self, History},
    ui::{App, Effect, Mode, Notify, Palette, Theme, Travel},
};

const DEMO: &[u8] = include_bytes!("../../assets/demo.kvr");
/// How long a message takes the place of the key hints.
const MESSAGE_TIME: Duration = Duration::from_secs(8);
/// Of more keys than this at once, only the last are handled.
const MAX_BURST: usize = 256;
const PLAYBACK_FRAME: Duration = Duration::from_millis(200);

enum Feed {
    Live(Session),
    Recorded(History),
    Still(Arc<Snapshot>),
}

type Sought = (Playback, Result<Snapshot, recording::Error>);

struct Dashboard<'c> {
    context: &'c Context,
    app: App,
    feed: Feed,
    notify: Notify,
    /// Out on a seek, or here. One seek runs at a time, and the next goes to wherever the position is by then.
    playback: Option<Playback>,
    seeking: Option<JoinHandle<Sought>>,
    sought: Option<Time>,
    /// Yields what to say of a post-mortem, once that is written.
    writing: Option<JoinHandle<String>>,
    /// Where the history has been saved without being asked for.
    saved_to: Option<PathBuf>,
    /// Yields why any of the machines could not be read.
    reading: Option<JoinHandle<Vec<String>>>,
    /// When the footer last got a message, or may have.
    last_notice: Instant,
}

pub async fn run(context: Context, options: args::Dashboard) -> Result<Exit> {
    let has_a_past = |history: &History| history.span().is_some_and(|(start, end)| start < end);
    let (feed, mode) = match &context.global.from {
        None => {
            require_terminal()?;
            let session = context.connect(Invocation::Dashboard, |_, _| {}).await?;
            (Feed::Live(session), Mode::Live)
        }
        Some(path) => match context.open(path)? {
            Input::Recording(history) if has_a_past(&history) => {
                (Feed::Recorded(history), Mode::Replay)
            }
            still => {
                let snapshot = context.diagnose(still, context.global.at, |_, _| {})?;
                (Feed::Still(snapshot), Mode::Capture)
            }
        },
    };
    Dashboard::new(&context, feed, mode, options)?.show().await
}

pub async fn demo(context: Context, options: args::Dashboard) -> Result<Exit> {
    let feed = Feed::Recorded(History::read(DEMO)?);
    let dashboard = Dashboard::new(&context, feed, Mode::Demo, options)?;
    dashboard.show().await
}

fn require_terminal() -> Result<()> {
    ensure!(
        io::stdout().is_terminal(),
        "the dashboard needs a terminal; without one, use `kubevitals check` or `kubevitals watch`"
    );
    Ok(())
}

fn theme(context: &Context) -> Theme {
    let look = context.look();
    let colors = std::env::var("COLORFGBG").unwrap_or_default();
    let background = colors.rsplit(';').next();
    let palette = match context.config.display.theme {
        _ if !look.color => Palette::Mono,
        Palette::Auto if matches!(background, Some("7" | "15")) => Palette::Light,
        chosen => chosen,
    };
    crossterm::style::force_color_output(true);
    Theme {
        palette,
        ascii: look.ascii,
    }
}

impl<'c> Dashboard<'c> {
    fn new(context: &'c Context, feed: Feed, mode: Mode, options: args::Dashboard) -> Result<Self> {
        require_terminal()?;
        let mut playback = context.playback();
        let mut travel = Travel::new(mode);
        let (latest, first) = match &feed {
            Feed::Live(session) => (session.latest(), None),
            Feed::Still(snapshot) => (snapshot.clone(), None),
            Feed::Recorded(history) => {
                let at = input::within(history, context.global.at)?;
                follow(&mut travel, history);
                travel.is_playing = at.is_none();
                let mut verdicts = travel.verdicts.iter();
                let first_verdict = verdicts.find(|(_, verdict)| *verdict != Verdict::Unknown);
                let start = at.or(first_verdict.map(|(at, _)| *at));
                if let Some(start) = start.or(history.span().map(|(start, _)| start)) {
                    travel.go_to(start);
                }
                let latest = Arc::new(playback.at(history, None)?);
                (latest, Some(playback.at(history, travel.position)?.into()))
            }
        };
        if mode == Mode::Demo {
            let mut fixes = latest.diagnosis.checklists.iter();
            let first_step = fixes.find_map(|fix| fix.started);
            travel.waits_at = first_step.map(|at| at - Span::seconds(1));
        }
        let sought = travel.position;
        let mut app = App::new(latest, travel, theme(context));
        app.set_past(first);
        if let Some(name) = &options.alert {
            app.open_on_alert(name);
        }
        let notify = options.notify.unwrap_or(context.config.display.notify);
        Ok(Self {
            context,
            app,
            feed,
            notify,
            playback: Some(playback),
            seeking: None,
            sought,
            writing: None,
            saved_to: None,
            reading: None,
            last_notice: Instant::now(),
        })
    }

    async fn show(mut self) -> Result<Exit> {
        let ended = self.run().await;
        if let Some(path) = &self.saved_to {
            output::note(&format!(
                "The history is saved in {}. `kubevitals postmortem` tells it.",
                path.display()
            ));
        }
        // A terminal that has been closed fails whatever is done with it next, and that is no error.
        if io::stdout().is_terminal() {
            ended?;
        }
        Ok(Exit::Success)
    }

    async fn run(&mut self) -> Result<()> {
        let mut stop = std::pin::pin!(terminal::asked_to_stop());
        // Polled once, so that the signals are caught before the terminal is taken.
        let _ = stop.as_mut().now_or_never();
        let mut screen = Tty::take()?;
        let mut inputs = Inputs::open()?;
        let mut last_frame = Instant::now();
        loop {
            self.seek();
            screen.0.draw(|frame| {
                self.app.lay_out(frame.area());
                self.app.draw(frame);
            })?;
            if !self.app.travel.is_playing {
                last_frame = Instant::now();
            }
            tokio::select! {
                biased;
                () = &mut stop => return Ok(()),
                input = inputs.next() => match input {
                    terminal::TerminalEvent::Closed => return Ok(()),
                    #[cfg(unix)]
                    terminal::TerminalEvent::Suspend => screen.suspend()?,
                    terminal::TerminalEvent::Events(events) => {
                        self.last_notice = Instant::now();
                        if self.handle(&events, &mut screen)?.is_break() {
                            return Ok(());
                        }
                    }
                },
                Some(snapshot) = next_snapshot(&mut self.feed) => self.receive(snapshot, &mut screen)?,
                Some(sought) = async { self.seeking.as_mut()?.await.ok() } => self.arrive(sought),
                Some(problems) = async { self.reading.as_mut()?.await.ok() } => {
                    self.reading = None;
                    self.last_notice = Instant::now();
                    self.app.machines_were_read(&problems);
                }
                Some(message) = async { self.writing.as_mut()?.await.ok() } => {
                    self.writing = None;
                    self.last_notice = Instant::now();
                    self.app.message = Some(message);
                }
                () = sleep_until(last_frame + PLAYBACK_FRAME), if self.app.travel.is_playing => {
                    self.app.travel.advance(last_frame.elapsed());
                    last_frame = Instant::now();
                }
                () = sleep_until(self.last_notice + MESSAGE_TIME), if self.app.message.is_some() => {
                    self.app.message = None;
                }
            }
        }
    }

    /// Breaks if the user quits.
    fn handle(&mut self, events: &[Event], screen: &mut Tty) -> io::Result<ControlFlow<()>> {
        if events.iter().any(App::is_interrupt) {
            return Ok(ControlFlow::Break(()));
        }
        // A key that is held down must not keep the screen busy for long.
        for event in &events[events.len().saturating_sub(MAX_BURST)..] {
            match self.app.handle(event) {
                Some(Effect::Quit) => return Ok(ControlFlow::Break(())),
                Some(effect) => self.perform(effect, screen)?,
                None => {}
            }
        }
        if let Feed::Live(session) = &self.feed {
            session.ask(self.app.wants());
        }
        Ok(ControlFlow::Continue(()))
    }

    fn history(&self) -> Option<History> {
        match &self.feed {
            Feed::Live(session) => Some(session.history()),
            Feed::Recorded(history) => Some(history.clone()),
            Feed::Still(_) => None,
        }
    }

    fn seek(&mut self) {
        let position = self.app.travel.position;
        if position == self.sought || self.seeking.is_some() {
            return;
        }
        self.sought = position;
        match position.and_then(|_| Some((self.history()?, self.playback.take()?))) {
            Some((history, mut playback)) => {
                self.seeking = Some(tokio::task::spawn_blocking(move || {
                    let snapshot = playback.at(&history, position);
                    (playback, snapshot)
                }));
            }
            None => self.app.set_past(None),
        }
    }

    fn arrive(&mut self, (playback, snapshot): Sought) {
        self.playback = Some(playback);
        self.seeking = None;
        match snapshot {
            Ok(snapshot) => self.app.set_past(Some(Arc::new(snapshot))),
            Err(error) => {
                self.last_notice = Instant::now();
                self.app.message = Some(format!("Cannot go there: {error}"));
                self.app.travel.is_playing = false;
            }
        }
    }

    fn receive(&mut self, snapshot: Arc<Snapshot>, screen: &mut Tty) -> io::Result<()> {
        if let Feed::Live(session) = &self.feed {
            session.with_recorder(|recorder| {
                follow(&mut self.app.travel, &recorder.history);
                if let Some(path) = recorder.saved_to()
                    && self.saved_to.as_deref() != Some(path)
                {
                    self.app.message = Some(format!("Saving to {}", path.display()));
                    (self.saved_to, self.last_notice) = (Some(path.to_owned()), Instant::now());
                }
                let writing = recorder.is_writing_a_file().then_some(Ok(()));
                self.app.recording = recorder.problem.clone().map(Err).or(writing);
            });
        }
        match (self.app.set_latest(snapshot), self.notify) {
            (Some(_), Notify::Bell) => screen.send("\x07"),
            (Some(news), Notify::Terminal) => screen.send(&format!(
                "\x1b]9;kubevitals: {}\x07\x07",
                text::printable(&text::brief(&news, 200))
            )),
            _ => Ok(()),
        }
    }

    fn perform(&mut self, effect: Effect, screen: &mut Tty) -> io::Result<()> {
        let history = || self.history().ok_or_eyre("a capture has no history");
        match (effect, &self.feed) {
            (Effect::Copy(text), feed) => {
                if let Feed::Live(session) = feed {
                    session.note_copied(text.clone());
                }
                execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
            }
            (Effect::ReadMachines(destinations), Feed::Live(session)) => {
                self.reading = Some(session.read_machines(destinations))
            }
            (Effect::Note(text), Feed::Live(session)) => session.add_note(&text),
            (Effect::Suspend, _) => screen.suspend()?,
            (Effect::Export, _) => {
                let handover = markdown::render(&summary::handover(self.app.snapshot()));
                self.app.message = Some(write("md", |path| {
                    Ok(recording::write_whole(path, handover.as_bytes(), false)?)
                }));
            }
            (Effect::SaveHistory, _) => {
                self.app.message = Some(write("kvr", |path| Ok(history()?.save(path).map(drop)?)))
            }
            (Effect::Postmortem(key), _) => {
                let (history, mut playback) = (history(), self.context.playback());
                self.writing = Some(tokio::task::spawn_blocking(move || {
                    write("postmortem.md", |path| {
                        let text = postmortem::write(&mut playback, &history?, key.as_deref())?;
                        Ok(recording::write_whole(path, text.as_bytes(), false)?)
                    })
                }));
            }
            (Effect::Quit | Effect::ReadMachines(_) | Effect::Note(_), _) => {}
        }
        Ok(())
    }
}

/// Has a new file written in the present folder, and returns what to say of that.
fn write(extension: &str, to: impl FnOnce(&Path) -> Result<()>) -> String {
    let stamp = chrono::Utc::now().format("%Y%m%dT%H%M%SZ");
    let name = format!("kubevitals-{stamp}.{extension}");
    let folder = std::env::current_dir().unwrap_or_default();
    match to(Path::new(&name)) {
        Ok(()) => format!("Wrote {name} in {}", folder.display()),
        Err(error) => format!("Cannot write {name}: {error}"),
    }
}

fn follow(travel: &mut Travel, history: &History) {
    let with_verdict = |&(at, code): &(Time, u8)| {
        let verdict = Verdict::ALL.get(usize::from(code)).copied();
        (at, verdict.unwrap_or(Verdict::Unknown))
    };
    travel.span = history.span();
    travel.verdicts = history.verdicts.iter().map(with_verdict).collect();
}

async fn next_snapshot(feed: &mut Feed) -> Option<Arc<Snapshot>> {
    let Feed::Live(session) = feed else {
        return None;
    };
    session.snapshots.changed().await.ok()?;
    Some(session.latest())
}
