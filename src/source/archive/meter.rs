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
    pub progress: Cell<ReadProgress>,
    pub report: &'a dyn Fn(ReadProgress),
}

impl Meter<'_> {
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
    pub reader: R,
    pub meter: &'a Meter<'a>,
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
