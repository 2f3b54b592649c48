//! Counts what is read, for the progress line and for the limit on what an archive may unpack to.

use std::{
    cell::Cell,
    io::{self, Read},
};

use super::MAX_UNPACKED_BYTES;

/// How much has been read so far.
#[derive(Clone, Copy, Default)]
pub struct ReadProgress {
    pub files: usize,
    /// After decompression.
    pub bytes: u64,
}

pub struct Meter<'a> {
    progress: Cell<ReadProgress>,
    report: &'a dyn Fn(ReadProgress),
}

impl<'a> Meter<'a> {
    pub fn new(report: &'a dyn Fn(ReadProgress)) -> Self {
        Self {
            progress: Cell::default(),
            report,
        }
    }

    pub fn add(&self, files: usize, bytes: usize) {
        let mut progress = self.progress.get();
        progress.files += files;
        progress.bytes += bytes as u64;
        self.progress.set(progress);
        (self.report)(progress);
    }

    pub fn is_over_the_limit(&self) -> bool {
        self.progress.get().bytes > MAX_UNPACKED_BYTES
    }
}

pub struct Metered<'a, R> {
    reader: R,
    meter: &'a Meter<'a>,
}

impl<'a, R> Metered<'a, R> {
    pub fn new(reader: R, meter: &'a Meter<'a>) -> Self {
        Self { reader, meter }
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.is_over_the_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let count = self.reader.read(buffer)?;
        self.meter.add(0, count);
        Ok(count)
    }
}
