//! Keeps pieces for later, compressed: in memory while they are few, then in a temporary file that has no name.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
};

use tempfile::SpooledTempFile;

use super::piece::Piece;

const MEMORY_BYTES: usize = 16 << 20;
/// zstd's negative levels are its fastest.
const COMPRESSION_LEVEL: i32 = -3;

pub struct Spool(SpooledTempFile);

/// Pieces that are ready to be stored. Making one is the costly step, and needs no lock on the spool.
pub struct Compressed(Vec<u8>);

/// Where a batch of pieces is stored.
pub type Slot = Range<u64>;

impl Compressed {
    pub fn new(pieces: &[Piece]) -> io::Result<Self> {
        let size = pieces.iter().map(|piece| piece.bytes().len() + 256).sum();
        let mut bytes = Vec::with_capacity(size);
        for piece in pieces {
            piece.write_to(&mut bytes)?;
        }
        zstd::bulk::compress(&bytes, COMPRESSION_LEVEL).map(Self)
    }
}

impl Default for Spool {
    fn default() -> Self {
        Self(SpooledTempFile::new(MEMORY_BYTES))
    }
}

impl Spool {
    pub fn store(&mut self, batch: &Compressed) -> io::Result<Slot> {
        let start = self.0.seek(SeekFrom::End(0))?;
        self.0.write_all(&batch.0).map_err(|error| {
            let folder = std::env::temp_dir().display().to_string();
            let advice = "set TMPDIR to a folder with room";
            io::Error::other(format!("cannot write to {folder}: {error}; {advice}"))
        })?;
        Ok(start..start + batch.0.len() as u64)
    }

    pub fn load(&mut self, slot: &Slot) -> io::Result<Vec<Piece>> {
        self.0.seek(SeekFrom::Start(slot.start))?;
        let bytes = zstd::decode_all((&mut self.0).take(slot.end - slot.start))?;
        let mut unread = bytes.as_slice();
        std::iter::from_fn(|| (!unread.is_empty()).then(|| Piece::read_from(&mut unread))).collect()
    }
}
