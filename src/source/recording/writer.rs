//! Turns observations into frames.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use zstd::stream::raw::CParameter;

use super::frame::Frame;
use crate::model::{ClusterState, Span, Time};

/// A segment ends after this long, or after this much JSON, so that seeking never has far to replay.
const SEGMENT_TIME: Span = Span::minutes(10);
const SEGMENT_BYTES: usize = 6 << 20;

pub struct Writer {
    stream: BufWriter<Counted>,
    started: Time,
    keyframe_bytes: usize,
    is_key: bool,
}

struct Counted {
    encoder: zstd::Encoder<'static, Vec<u8>>,
    bytes: usize,
}

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.encoder.write(bytes)?;
        self.bytes += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.encoder.flush()
    }
}

impl Writer {
    /// Starts a segment, with the whole of `state`.
    pub fn new(state: &ClusterState, at: Time) -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 3)?;
        // A fraction of the default's memory. Observations repeat what came shortly before them.
        encoder.window_log(16)?;
        encoder.set_parameter(CParameter::HashLog(15))?;
        encoder.set_parameter(CParameter::ChainLog(14))?;
        let mut writer = Self {
            stream: BufWriter::new(Counted { encoder, bytes: 0 }),
            started: at,
            keyframe_bytes: 0,
            is_key: true,
        };
        writer.append(&state.keyframe(at))?;
        writer.keyframe_bytes = writer.stream.get_ref().bytes;
        Ok(writer)
    }

    pub fn append(&mut self, record: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.stream, record)?;
        self.stream.write_all(b"\n")
    }

    /// All that was appended since the last frame. `at` is no earlier than any of it.
    pub fn frame(&mut self, at: Time, verdict: u8) -> io::Result<Frame> {
        self.stream.flush()?;
        let payload = std::mem::take(self.stream.get_mut().encoder.get_mut());
        let is_key = std::mem::take(&mut self.is_key);
        Ok(Frame {
            is_key,
            verdict,
            at: if is_key { self.started } else { at },
            payload,
        })
    }

    pub fn is_full(&self, at: Time) -> bool {
        let since_keyframe = self.stream.get_ref().bytes - self.keyframe_bytes;
        at - self.started >= SEGMENT_TIME || since_keyframe > SEGMENT_BYTES.max(self.keyframe_bytes)
    }
}
