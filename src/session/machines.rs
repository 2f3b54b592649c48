//! Reads the machines that the user named, and reads them again while a run lasts.

use std::{
    io::Cursor,
    sync::{Arc, Mutex},
};

use chrono::Utc;
use futures_util::future::join_all;
use tokio::sync::{mpsc, watch};

use super::cadence::Cadence;
use crate::{
    model::{
        Observation,
        decoder::Decoder,
        machine::{Machine, MachineOrigin},
        sync_state::{SourceId, SourceProblem, SyncState},
    },
    source::{
        Prompts, archive, lock,
        node::{self, Error},
    },
};

/// One machine, with the outcome of its first reading.
pub struct MachineSource {
    origin: MachineOrigin,
    first: Result<Arc<Machine>, Error>,
    /// Logging in again without a prompt would fail, and might lock the account.
    needs_a_prompt: bool,
}

/// The machines that are read again and again.
#[derive(Clone, Default)]
pub(super) struct Followed(pub Arc<Mutex<Vec<Follower>>>);

pub(super) struct Follower {
    /// Its host name, if that is known.
    pub name: Option<String>,
    pub read_soon: watch::Sender<()>,
}

impl Followed {
    /// Whatever has followed that machine so far ends.
    pub fn add(&self, machine: MachineSource, sink: mpsc::Sender<Observation>) {
        let (read_soon, changes) = watch::channel(());
        let name = machine.name().map(str::to_owned);
        let mut all = lock(&self.0);
        all.retain(|known| name.is_none() || known.name != name);
        all.push(Follower { name, read_soon });
        tokio::spawn(machine.follow(sink, changes));
    }

    /// If none of them is blamed, any may show the cause.
    pub fn read_soon(&self, is_blamed: impl Fn(&str) -> bool) {
        let all = lock(&self.0);
        let mut names = all.iter().filter_map(|known| known.name.as_deref());
        let blames_none = !names.any(&is_blamed);
        for Follower { name, read_soon } in &*all {
            if blames_none || name.as_deref().is_none_or(&is_blamed) {
                read_soon.send_replace(());
            }
        }
    }
}

impl MachineSource {
    /// Reads them all at once. Then, if `prompts` allows, those that ssh must ask about, one at a time.
    pub async fn open_all(origins: Vec<MachineOrigin>, prompts: Prompts) -> Vec<Self> {
        let readings = join_all(origins.iter().map(|origin| read(origin, Prompts::Never))).await;
        let mut sources = Vec::new();
        for (origin, mut first) in origins.into_iter().zip(readings) {
            let needs_a_prompt = first.as_ref().is_err_and(Error::needs_a_prompt);
            if needs_a_prompt && prompts == Prompts::Allowed {
                first = read(&origin, prompts).await;
            }
            sources.push(Self {
                origin,
                first,
                needs_a_prompt,
            });
        }
        sources
    }

    /// Its host name, if it could be read.
    pub fn name(&self) -> Option<&str> {
        Some(&self.first.as_ref().ok()?.name)
    }

    /// Why it could not be read, as a sentence that names it.
    pub fn problem(&self) -> Option<String> {
        let error = self.first.as_ref().err()?;
        let address = self.origin.address()?;
        Some(format!("cannot read the machine {address}: {error}"))
    }

    pub(super) fn first_observation(&self) -> Observation {
        observation(&self.origin, &self.first)
    }

    /// Ends with the session.
    async fn follow(self, sink: mpsc::Sender<Observation>, mut changes: watch::Receiver<()>) {
        if self.needs_a_prompt {
            return;
        }
        let mut cadence = Cadence::default();
        loop {
            if cadence.wait(&mut changes).await.is_err() {
                return;
            }
            let reading = read(&self.origin, Prompts::Never).await;
            cadence.note(reading.is_ok());
            let observation = observation(&self.origin, &reading);
            if sink.send(observation).await.is_err() {
                return;
            }
        }
    }
}

fn observation(origin: &MachineOrigin, reading: &Result<Arc<Machine>, Error>) -> Observation {
    match reading {
        Ok(machine) => Observation::Machine(machine.clone()),
        Err(error) => Observation::source(
            SourceId::Machine(origin.address().unwrap_or_default().to_owned()),
            SyncState::Failed,
            Some(SourceProblem::Other(error.to_string())),
        ),
    }
}

async fn read(origin: &MachineOrigin, prompts: Prompts) -> Result<Arc<Machine>, Error> {
    let destination = match origin {
        MachineOrigin::Ssh(destination) => Some(destination),
        MachineOrigin::ThisMachine | MachineOrigin::Copy => None,
    };
    let tar = node::run_script(destination, prompts).await?;
    let received = Utc::now();
    let unpacked = tokio::task::spawn_blocking(|| unpack(tar)).await;
    let machine = unpacked.map_err(std::io::Error::from)??;
    Ok(Arc::new(Machine {
        origin: origin.clone(),
        received: Some(received),
        ..machine
    }))
}

fn unpack(tar: Vec<u8>) -> Result<Machine, Error> {
    let input = archive::ArchiveInput::Stream(Box::new(Cursor::new(tar)));
    let machine = match archive::load(input, "machine.tar", &Decoder::default(), &|_| {}) {
        Ok(capture) => capture.first_machine(),
        Err(archive::Error::Empty) => None,
        Err(error) => return Err(Error::Script(error.to_string())),
    };
    machine.ok_or(Error::NoKubernetes)
}
