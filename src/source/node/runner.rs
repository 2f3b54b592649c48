//! Runs the script on this machine, or on another through the user's own `ssh`.

use std::{io, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use super::SCRIPT;
use crate::{
    model::{machine::Destination, text},
    source::{Prompts, quote},
};

/// The script stops collecting after a minute. The rest is for logging in, and for a slow link.
const TIME_LIMIT: Duration = Duration::from_mins(3);
/// Twice what the script allows itself.
const MAX_TAR_BYTES: u64 = 64 << 20;
const MAX_ERROR_BYTES: u64 = 64 << 10;

/// Reads the script from standard input, as root. A login shell may print something first, so `MARK` leads the tar.
const LAUNCHER: &str =
    r#"echo kubevitals-tar; if [ "$(id -u)" = 0 ]; then exec sh -s; else exec sudo -n sh -s; fi"#;
const MARK: &[u8] = b"kubevitals-tar\n";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run {program}: {cause}")]
    Start {
        program: &'static str,
        cause: io::Error,
    },
    #[error("ssh failed: {0}")]
    Ssh(String),
    #[error(
        "sudo failed: {0}. Use root or a user whose sudo needs no password, \
         or run `kubevitals node-script` there by hand"
    )]
    Sudo(String),
    #[error("the script failed: {0}")]
    Script(String),
    #[error("it did not finish in {} minutes", TIME_LIMIT.as_secs() / 60)]
    TimedOut,
    #[error("it sent more than {} MiB", MAX_TAR_BYTES >> 20)]
    TooLarge,
    #[error("it has no Kubernetes configuration in any of the usual places")]
    NoKubernetes,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Whether ssh might get in if it could ask for a password, or about a host key.
    pub fn needs_a_prompt(&self) -> bool {
        let refusals = ["Permission denied", "Host key verification failed"];
        matches!(self, Self::Ssh(reason) if text::contains_any(reason, &refusals))
    }
}

/// The tar of a machine's evidence. Without a destination, it is this machine's.
pub async fn run_script(
    destination: Option<&Destination>,
    prompts: Prompts,
) -> Result<Vec<u8>, Error> {
    let (program, mut command) = match destination {
        Some(destination) => ("ssh", ssh(destination, prompts)),
        None => ("sh", local()),
    };
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = command
        .spawn()
        .map_err(|cause| Error::Start { program, cause })?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());

    let send = async {
        if let Some(mut stdin) = stdin {
            // If it ends without reading the script, its status says why.
            let _ = stdin.write_all(SCRIPT.as_bytes()).await;
        }
    };
    let exchange = async {
        let (output, errors) = (read(stdout, MAX_TAR_BYTES), read(stderr, MAX_ERROR_BYTES));
        let ((), output, errors) = tokio::join!(send, output, errors);
        io::Result::Ok((child.wait().await?, output?, errors?))
    };
    let (status, mut output, errors) = tokio::time::timeout(TIME_LIMIT, exchange)
        .await
        .map_err(|_| Error::TimedOut)??;

    if output.len() as u64 == MAX_TAR_BYTES {
        return Err(Error::TooLarge);
    }
    let errors = String::from_utf8_lossy(&errors);
    let last_line = errors.lines().rfind(|line| !line.trim().is_empty());
    let reason = last_line.map_or_else(|| status.to_string(), |line| quote(line, 300));
    match memchr::memmem::find(&output, MARK) {
        Some(start) if status.success() => Ok(output.split_off(start + MARK.len())),
        // ssh keeps the status 255 for its own failures.
        found if destination.is_some() && (found.is_none() || status.code() == Some(255)) => {
            Err(Error::Ssh(reason))
        }
        _ if errors.contains("sudo") => Err(Error::Sudo(reason)),
        _ => Err(Error::Script(reason)),
    }
}

fn local() -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", LAUNCHER]);
    command
}

fn ssh(destination: &Destination, prompts: Prompts) -> Command {
    let mut command = Command::new("ssh");
    // No terminal, and nothing of ours is forwarded to a machine that is in trouble.
    command.args(["-T", "-a", "-x", "-C", "-o", "ClearAllForwardings=yes"]);
    command.args(["-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=10"]);
    if prompts == Prompts::Never {
        command.args(["-o", "BatchMode=yes"]);
    }
    command.args(["--", destination.as_str(), &format!("sh -c '{LAUNCHER}'")]);
    command
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(most).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
