//! A header, then frames. Each frame is a checked piece of a segment's zstd stream, whole records only.

use std::io::{self, Read};

use super::Error;
use crate::model::Time;

pub const MAGIC: &[u8] = b"kubevitals recording\n";
pub const VERSION: u32 = 3;
pub const HEADER_BYTES: u64 = MAGIC.len() as u64 + 4;
const FRAME_HEADER_BYTES: usize = 18;
/// The part of a frame's header that stands before its checksum.
const CHECKED_BYTES: usize = 14;
const MAX_FRAME_BYTES: u32 = 1 << 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Whether it starts a segment, with a keyframe.
    pub is_key: bool,
    /// The verdict's exit code, so that a scrubber needs no decoding.
    pub verdict: u8,
    pub at: Time,
    pub payload: Vec<u8>,
}

pub fn header() -> Vec<u8> {
    [MAGIC, &VERSION.to_le_bytes()].concat()
}

/// Returns the file's version.
pub fn read_header(reader: &mut impl Read) -> Result<u32, Error> {
    let mut magic = [0; MAGIC.len()];
    let mut version = [0; 4];
    if reader.read_exact(&mut magic).is_err() || reader.read_exact(&mut version).is_err() {
        return Err(Error::Empty);
    }
    if magic != MAGIC {
        return Err(Error::damaged("it does not start as a recording does"));
    }
    let version = u32::from_le_bytes(version);
    if version > VERSION {
        return Err(Error::Newer(version));
    }
    Ok(version)
}

impl Frame {
    pub fn size(&self) -> u64 {
        (FRAME_HEADER_BYTES + self.payload.len()) as u64
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let length = u32::try_from(self.payload.len()).unwrap_or(u32::MAX);
        let mut bytes = vec![self.is_key.into(), self.verdict];
        bytes.extend(self.at.timestamp_millis().to_le_bytes());
        bytes.extend(length.to_le_bytes());
        bytes.extend(checksum(&bytes, &self.payload).to_le_bytes());
        bytes.extend(&self.payload);
        bytes
    }

    /// `None` at the end, or at the first frame that is cut off or damaged.
    pub fn read(reader: &mut impl Read) -> io::Result<Option<Self>> {
        let mut header = [0; FRAME_HEADER_BYTES];
        match reader.read_exact(&mut header) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            other => other?,
        }
        let [kind, verdict, millis @ .., l0, l1, l2, l3, c0, c1, c2, c3] = header;
        let length = u32::from_le_bytes([l0, l1, l2, l3]).min(MAX_FRAME_BYTES);
        let mut payload = Vec::new();
        reader.take(length.into()).read_to_end(&mut payload)?;
        if checksum(&header[..CHECKED_BYTES], &payload) != u32::from_le_bytes([c0, c1, c2, c3]) {
            return Ok(None);
        }
        let at = Time::from_timestamp_millis(i64::from_le_bytes(millis));
        Ok(at.map(|at| Self {
            is_key: kind == 1,
            verdict,
            at,
            payload,
        }))
    }
}

fn checksum(fields: &[u8], payload: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(fields);
    crc.update(payload);
    crc.sum()
}
