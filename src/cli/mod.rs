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

use std::{io::Write, process::ExitCode};

use clap::Parser;
use color_eyre::eyre::Result;

use self::{
    args::{Args, Command},
    context::Context,
    exit::Exit,
};
use crate::model::{secrets, text};

/// Runs the command line that this process was given, and returns its exit code.
pub fn run() -> ExitCode {
    let _ = color_eyre::install();
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        // On any thread: a run that went on without one of its tasks would show frozen facts as live.
        std::process::exit(101);
    }));
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() {
                Exit::Usage
            } else {
                Exit::Success
            });
        }
    };
    ExitCode::from(start(args).unwrap_or_else(|error| {
        let _ = writeln!(
            std::io::stderr(),
            "kubevitals: {}",
            text::printable(&secrets::redact(&format!("{error:#}")))
        );
        Exit::Usage
    }))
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

async fn dispatch(
    Args {
        command,
        global,
        dashboard,
    }: Args,
) -> Result<Exit> {
    let context = || Context::new(global.clone());
    match command {
        None => dashboard::run(context()?, dashboard).await,
        Some(Command::Demo(options)) => dashboard::demo(context()?, options).await,
        Some(Command::Check {
            output,
            strict,
            quiet,
        }) => check::run(context()?, output, strict, quiet).await,
        Some(Command::Preflight { to, output }) => preflight::run(context()?, to, output).await,
        Some(Command::Watch { output, events }) => watch::run(context()?, output, events).await,
        Some(Command::Postmortem { incident }) => postmortem::run(&context()?, incident.as_deref()),
        Some(Command::Resources { output, unhealthy }) => {
            resources::run(context()?, output, unhealthy).await
        }
        Some(Command::Wait(options)) => wait::run(context()?, options).await,
        Some(Command::Snapshot { file }) => snapshot::run(context()?, &file).await,
        Some(Command::Diff {
            before,
            after,
            output,
        }) => diff::run(context()?, &before, after.as_deref(), output).await,
        Some(Command::Verify(options)) => verify::run(context()?, options).await,
        Some(Command::Explain { id, output }) => explain::run(&context()?, id.as_deref(), output),
        Some(Command::Completions { shell }) => generate::completions(shell),
        Some(Command::NodeScript) => {
            output::print(crate::source::node::SCRIPT).map(|_| Exit::Success)
        }
        Some(Command::Man) => generate::man_page(),
    }
}
