//! Segments that can be returned to: those of a file, or the most recent of a live run.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Cursor, Error, RecordingFile,
    frame::{self, Frame, HEADER_BYTES},
};
use crate::model::{Time, decoder::Decoder};

/// A live run forgets its oldest segments beyond this.
const RING_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub struct History {
    /// It was written before episodes were recorded.
    pub lacks_episodes: bool,
    /// Each change of verdict, as its exit code.
    pub verdicts: Vec<(Time, u8)>,
    /// How many bytes at the end of the file were no whole frame.
    pub lost_bytes: u64,
    /// Where the frames are left, so that memory does not grow with the length of a file.
    file: Option<PathBuf>,
    segments: VecDeque<Segment>,
    end: Option<Time>,
}

#[derive(Clone)]
struct Segment {
    start: Time,
    /// Its frames, unless there is a file.
    in_memory: Arc<Vec<u8>>,
    in_file: Range<u64>,
}

impl History {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::scan(BufReader::new(File::open(path)?), Some(path.to_owned()))
    }

    pub fn read(reader: impl Read) -> Result<Self, Error> {
        Self::scan(reader, None)
    }

    /// Reads up to the first frame that is not whole.
    fn scan(reader: impl Read, file: Option<PathBuf>) -> Result<Self, Error> {
        // `Take` counts the bytes that pass through it.
        let mut reader = reader.take(u64::MAX);
        let mut history = Self {
            lacks_episodes: frame::read_header(&mut reader)? < 2,
            file,
            ..Self::default()
        };
        let mut offset = HEADER_BYTES;
        while let Some(frame) = Frame::read(&mut reader)? {
            history.add(&frame, offset);
            offset += frame.size();
        }
        if history.segments.is_empty() {
            return Err(Error::Empty);
        }
        io::copy(&mut reader, &mut io::sink())?;
        history.lost_bytes = u64::MAX - reader.limit() - offset;
        Ok(history)
    }

    /// Adds a frame of a live run, and forgets what no longer fits.
    pub fn push(&mut self, frame: &Frame) {
        self.add(frame, 0);
        while frame.is_key && self.segments.len() > 2 && self.bytes_in_memory() > RING_BYTES {
            self.segments.pop_front();
            let start = self.segments[0].start;
            // The verdict that held at the new start stays.
            let up_to_the_start = self.verdicts.partition_point(|(at, _)| *at <= start);
            self.verdicts.drain(..up_to_the_start.saturating_sub(1));
        }
    }

    fn add(&mut self, frame: &Frame, offset: u64) {
        if frame.is_key {
            self.segments.push_back(Segment {
                start: frame.at,
                in_memory: Arc::default(),
                in_file: offset..offset,
            });
        }
        let Some(segment) = self.segments.back_mut() else {
            return;
        };
        match self.file {
            Some(_) => segment.in_file.end += frame.size(),
            None => Arc::make_mut(&mut segment.in_memory).extend(frame.to_bytes()),
        }
        if self.verdicts.last().map(|(_, last)| *last) != Some(frame.verdict) {
            self.verdicts.push((frame.at, frame.verdict));
        }
        self.end = self.end.max(Some(frame.at));
    }

    fn bytes_in_memory(&self) -> usize {
        self.segments.iter().map(|own| own.in_memory.len()).sum()
    }

    /// The first and last moments that it holds.
    pub fn span(&self) -> Option<(Time, Time)> {
        Some((self.segments.front()?.start, self.end?))
    }

    /// Writes it to a new file, to which more can be appended. If that fails, no file is left.
    pub fn save(&self, path: &Path) -> io::Result<RecordingFile> {
        let mut file = RecordingFile::create(path, false)?;
        let mut segments = self.segments.iter();
        let written = segments.try_for_each(|segment| file.append_bytes(&self.frames(segment)?));
        written.inspect_err(|_| drop(std::fs::remove_file(path)))?;
        Ok(file)
    }

    /// The state at `at`. It goes on from `cursor` if it can, which is quicker.
    pub fn seek(
        &self,
        at: Time,
        cursor: Option<Cursor>,
        decoder: &Decoder,
    ) -> Result<Cursor, Error> {
        let begun = self.segments.partition_point(|segment| segment.start <= at);
        let index = begun.saturating_sub(1);
        let (segment, end) = self.segments.get(index).zip(self.end).ok_or(Error::Empty)?;
        let mut cursor = match cursor {
            Some(cursor) if cursor.can_reach(segment.start, at) => cursor,
            _ => Cursor::open(&self.frames(segment)?, segment.start, end, decoder)?,
        };
        cursor.advance(at, decoder)?;
        Ok(cursor)
    }

    fn frames(&self, segment: &Segment) -> io::Result<Arc<Vec<u8>>> {
        let Some(path) = &self.file else {
            return Ok(segment.in_memory.clone());
        };
        let Range { start, end } = segment.in_file;
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        file.take(end - start).read_to_end(&mut bytes)?;
        Ok(Arc::new(bytes))
    }
}
