//! Arguments, settings and wiring: one file a command.

mod args;
mod check;
mod context;
mod dashboard;
mod diff;
mod exit;
mod explain;
mod generate;
mod input;
#[cfg(unix)]
mod keyboard;
mod machines;
mod output;
mod postmortem;
mod preflight;
mod resources;
mod snapshot;
mod terminal;
mod verify;
mod wait;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use color_eyre::eyre::Result;

use self::{
    args::{Args, Command},
    context::Context,
    exit::Exit,
};
use crate::model::{decoder::Detail, secrets};

/// Runs the command line that this process was given, and returns its exit code.
pub fn run() -> ExitCode {
    let _ = color_eyre::install();
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        // On any thread: a run that went on without one of its tasks would show frozen facts as live.
        std::process::exit(101);
    }));
    let exit = match Args::try_parse() {
        Ok(args) => start(args).unwrap_or_else(|error| {
            let error = format!("{error:#}");
            output::note(&format!("kubevitals: {}", secrets::redact(&error)));
            Exit::Usage
        }),
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() {
                Exit::Usage
            } else {
                Exit::Success
            }
        }
    };
    exit.into()
}

fn start(args: Args) -> Result<Exit> {
    let workers = std::thread::available_parallelism().map_or(2, |cores| cores.get().min(4));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .enable_all()
        .build()?;
    let code = runtime.block_on(dispatch(args));
    // A name lookup or a credential plugin may still be blocking a thread.
    runtime.shutdown_background();
    code
}

async fn dispatch(args: Args) -> Result<Exit> {
    // Only what compares objects, or stores them to be compared, needs them whole.
    let detail = match args.command {
        Some(Command::Snapshot { .. } | Command::Diff { .. } | Command::Verify(_)) => Detail::Full,
        _ => Detail::Lean,
    };
    let context = || Context::new(args.global, detail);
    let Some(command) = args.command else {
        return dashboard::run(context()?, args.dashboard).await;
    };
    match command {
        Command::Demo(options) => dashboard::demo(context()?, options).await,
        Command::Check {
            output,
            strict,
            quiet,
        } => check::run(context()?, output, strict, quiet).await,
        Command::Preflight { to, output } => preflight::run(context()?, to, output).await,
        Command::Watch { output, events } => watch::run(context()?, output, events).await,
        Command::Postmortem { incident } => postmortem::run(&context()?, incident.as_deref()),
        Command::Resources { output, unhealthy } => {
            resources::run(context()?, output, unhealthy).await
        }
        Command::Wait(options) => wait::run(context()?, options).await,
        Command::Snapshot { file } => snapshot::run(context()?, &file).await,
        Command::Diff {
            before,
            after,
            output,
        } => diff::run(context()?, &before, after.as_deref(), output).await,
        Command::Verify(options) => verify::run(context()?, options).await,
        Command::Explain { id, output } => explain::run(&context()?, id.as_deref(), output),
        Command::Completions { shell } => generate::completions(shell),
        Command::NodeScript => output::print(crate::source::node::SCRIPT).map(|_| Exit::Success),
        Command::Man => generate::man_page(),
    }
}
