//! Takes the terminal for the dashboard, and gives it back whatever happens.

use std::{
    io::{self, Write},
    mem::ManuallyDrop,
};

use crossterm::{
    cursor,
    event::{DisableBracketedPaste, EnableBracketedPaste, Event},
    execute,
    style::Print,
    terminal::{self, EnterAlternateScreen, LeaveAlternateScreen},
};
use ratatui::{Terminal, backend::CrosstermBackend};

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// In the alternate screen, the wheel then sends arrow keys. Unlike capturing the mouse, that leaves text selectable.
const WHEEL_AS_ARROWS: (&str, &str) = ("\x1b[?1007h", "\x1b[?1007l");
/// tmux does not pass that on, so there the wheel is reported as such.
const WHEEL_REPORTS: (&str, &str) = ("\x1b[?1000h\x1b[?1006h", "\x1b[?1006l\x1b[?1000l");

/// ratatui's own `Drop` prints to standard error, which panics once the terminal has been closed.
pub struct Tty(pub ManuallyDrop<Terminal<CrosstermBackend<io::BufWriter<io::Stdout>>>>);

impl Tty {
    pub fn take() -> io::Result<Self> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
        }));
        let backend = CrosstermBackend::new(io::BufWriter::with_capacity(64 << 10, io::stdout()));
        let screen = Self(ManuallyDrop::new(Terminal::new(backend)?));
        enter()?;
        Ok(screen)
    }

    /// Gives the terminal back, stops the process, and takes the terminal again once the process is continued.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        // SIGTSTP is caught, so it would not stop us.
        #[cfg(unix)]
        signal_hook::low_level::raise(signal_hook::consts::SIGSTOP)?;
        enter()?;
        let size = self.0.size()?;
        self.0.resize(size.into())
    }

    pub fn send(&mut self, sequence: &str) -> io::Result<()> {
        self.0.backend_mut().write_all(sequence.as_bytes())?;
        Write::flush(self.0.backend_mut())
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        give_back();
    }
}

fn wheel() -> (&'static str, &'static str) {
    if std::env::var_os("TMUX").is_some() {
        WHEEL_REPORTS
    } else {
        WHEEL_AS_ARROWS
    }
}

fn enter() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        cursor::Hide,
        EnableBracketedPaste,
        Print(wheel().0)
    )
}

fn give_back() {
    let _ = execute!(
        io::stdout(),
        Print(wheel().1),
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = terminal::disable_raw_mode();
}

pub enum TerminalEvent {
    /// All that was typed since the last input. It is empty after a resize.
    Events(Vec<Event>),
    /// A signal asks the process to suspend.
    #[cfg(unix)]
    Suspend,
    Closed,
}

#[cfg(unix)]
pub struct Inputs {
    keyboard: super::keyboard::Keyboard,
    resizes: Signal,
    suspensions: Signal,
}

#[cfg(unix)]
impl Inputs {
    pub fn open() -> io::Result<Self> {
        Ok(Self {
            keyboard: super::keyboard::Keyboard::open()?,
            resizes: signal(SignalKind::window_change())?,
            suspensions: signal(SignalKind::from_raw(signal_hook::consts::SIGTSTP))?,
        })
    }

    pub async fn next(&mut self) -> TerminalEvent {
        tokio::select! {
            events = self.keyboard.next() => events.map_or(TerminalEvent::Closed, TerminalEvent::Events),
            _ = self.resizes.recv() => TerminalEvent::Events(Vec::new()),
            _ = self.suspensions.recv() => TerminalEvent::Suspend,
        }
    }
}

/// The Windows console reports whole keys, so crossterm has no sequence to wait for.
#[cfg(not(unix))]
pub struct Inputs(crossterm::event::EventStream);

#[cfg(not(unix))]
impl Inputs {
    pub fn open() -> io::Result<Self> {
        Ok(Self(crossterm::event::EventStream::new()))
    }

    pub async fn next(&mut self) -> TerminalEvent {
        match futures_util::StreamExt::next(&mut self.0).await {
            Some(Ok(event)) => TerminalEvent::Events(vec![event]),
            _ => TerminalEvent::Closed,
        }
    }
}

/// Ends when a signal asks the process to.
pub async fn asked_to_stop() {
    #[cfg(unix)]
    {
        let kinds = [
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::hangup(),
            SignalKind::quit(),
        ];
        let waits = kinds.map(|kind| {
            Box::pin(async move {
                match signal(kind) {
                    Ok(mut signals) => drop(signals.recv().await),
                    Err(_) => std::future::pending().await,
                }
            })
        });
        futures_util::future::select_all(waits).await;
    }

    #[cfg(not(unix))]
    let _ = tokio::signal::ctrl_c().await;
}
