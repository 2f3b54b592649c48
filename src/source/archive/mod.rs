//! Captures on disk: the bundles of collecting tools, and plain YAML or JSON. docs/inputs.md says what is read.
//!
//! One thread reads: `unpack` finds the files, `layout` says what each is, and `files`, `split` and `objects` cut them
//! into `piece`s. The other threads `collect` those into the `contents`, or leave them `deferred` until a diagnosis
//! asks for them. `coverage` tells the result as observations.

mod clock;
mod collect;
mod contents;
mod coverage;
mod deferred;
mod extras;
mod files;
mod header;
mod layout;
mod meter;
mod objects;
mod parse;
mod piece;
mod problem;
mod split;
mod spool;
mod unpack;
mod workers;

use std::{
    io::Read,
    path::Path,
    sync::{Arc, Mutex},
};

use crate::model::{Kind, Scope, Time, decoder::Decoder, machine::Machine, wants::Wants};
use crate::source::{lock, node};
use collect::Collector;
use deferred::Deferred;
use files::FileReader;
use meter::Meter;
use piece::Piece;
use problem::Problem;

pub use meter::ReadProgress;

/// Far more than etcd stores in one value.
const MAX_OBJECT_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 120;
/// A tar.gz counts as two.
const MAX_NESTED_ARCHIVES: usize = 8;
/// Large must-gathers reach tens of GiB.
const MAX_UNPACKED_BYTES: u64 = 200 << 30;
/// This many deferred pods, logs and ConfigMaps cost so little that all of them are read.
const FEW_DEFERRED: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it holds no Kubernetes objects, and no log of the control plane")]
    Empty,
    #[error("nothing in it is readable: {0}")]
    Unreadable(Problem),
    #[error("nothing in it is readable: {0}: {1}")]
    UnreadableFile(Arc<str>, Problem),
    #[error("it holds captures of different clusters, {0} and {1}; name one of them")]
    TwoClusters(Arc<str>, Arc<str>),
    #[error("it unpacks to more than {} GiB", MAX_UNPACKED_BYTES >> 30)]
    TooLarge,
}

pub enum ArchiveInput<'a> {
    Path(&'a Path),
    Stream(Box<dyn Read + Send + 'a>),
}

pub struct Capture {
    name: Arc<str>,
    collector: Collector,
    deferred: Deferred,
    times: clock::Times,
}

pub fn load(
    input: ArchiveInput<'_>,
    name: &str,
    decoder: &Decoder,
    progress: &dyn Fn(ReadProgress),
) -> Result<Capture, Error> {
    let collector = Collector {
        decoder: decoder.clone(),
        contents: Mutex::default(),
    };
    let deferred = Mutex::default();
    let meter = Meter {
        progress: Default::default(),
        report: progress,
    };
    let mut machines = node::Files::default();
    let read = |send: &mut dyn FnMut(Piece)| {
        let mut reader = FileReader {
            collector: &collector,
            machines: &mut machines,
            send,
            meter: &meter,
        };
        reader.input(input, name)
    };
    workers::run(read, |pieces| collector.parse_or_defer(pieces, &deferred))?;
    if meter.is_over_the_limit() {
        return Err(Error::TooLarge);
    }
    collector.contents().add_machines(machines);
    let mut capture = Capture {
        name: name.into(),
        collector,
        deferred: std::mem::take(&mut *lock(&deferred)),
        times: clock::Times::default(),
    };
    capture.check()?;
    capture.read_the_platform();
    capture.collector.contents().cap_events();
    capture.times = clock::times(&capture.collector.contents());
    Ok(capture)
}

impl Capture {
    /// "Now", as the capture has it.
    pub fn taken(&self) -> Option<Time> {
        self.times.now
    }

    /// The user has said when it was taken.
    pub fn mark_as_dated(&mut self) {
        self.times.is_undated = false;
    }

    pub fn first_machine(&self) -> Option<Machine> {
        Some(Machine::clone(self.collector.contents().machines.first()?))
    }

    /// Reads what `wants` asks for of all that was deferred. Returns whether there was any such thing.
    pub fn answer(&mut self, wants: &Wants) -> bool {
        let logs = wants.logs.keys();
        let pods = logs.map(|log| Scope::within(Kind::Pod, &log.namespace).named(&log.pod));
        self.read_deferred(wants.scopes.keys().cloned().chain(pods))
    }

    fn check(&self) -> Result<(), Error> {
        let contents = self.collector.contents();
        if let Some([one, other]) = contents.two_clusters.clone() {
            return Err(Error::TwoClusters(one, other));
        }
        if contents.has_objects || !contents.machines.is_empty() {
            return Ok(());
        }
        let problems = contents.problems.iter();
        let worst = problems
            .map(|(path, problem)| (path.clone(), problem.first.clone()))
            .min_by_key(|(path, problem)| (*path != self.name, !problem.is_damage()));
        Err(match worst.or_else(|| contents.first_table.clone()) {
            Some((path, problem)) if path == self.name => Error::Unreadable(problem),
            Some((path, problem)) => Error::UnreadableFile(path, problem),
            None => Error::Empty,
        })
    }

    fn read_the_platform(&mut self) {
        let waiting = &self.deferred.waiting;
        let scopes: Vec<_> = if waiting.values().sum::<usize>() <= FEW_DEFERRED {
            waiting.keys().cloned().collect()
        } else {
            let namespaces = self.collector.contents().platform_namespaces();
            let pods_in = |namespace: String| Scope::within(Kind::Pod, &namespace);
            namespaces.into_iter().map(pods_in).collect()
        };
        self.read_deferred(scopes);
    }

    fn read_deferred(&mut self, scopes: impl IntoIterator<Item = Scope>) -> bool {
        let Some(request) = self.deferred.request(scopes) else {
            return false;
        };
        let parse =
            |pieces: Vec<Piece>| pieces.iter().for_each(|piece| self.collector.parse(piece));
        if let Err(error) = workers::run(|send| self.deferred.read(&request, send), parse) {
            let mut contents = self.collector.contents();
            contents.report(&self.name, error.into(), None);
        }
        true
    }
}

#[cfg(test)]
mod tests;
