//! Segments that can be returned to: those of a file, or the most recent of a live run.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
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
    lacks_episodes: bool,
    segments: VecDeque<Segment>,
    /// Each change of verdict, as its exit code.
    verdicts: Vec<(Time, u8)>,
    end: Option<Time>,
    lost_bytes: u64,
}

#[derive(Clone)]
struct Segment {
    start: Time,
    frames: Frames,
}

#[derive(Clone)]
enum Frames {
    InMemory(Arc<Vec<u8>>),
    /// Left in the file, so that memory does not grow with its length.
    InFile {
        path: Arc<PathBuf>,
        offset: u64,
        length: u64,
    },
}

impl History {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = BufReader::new(File::open(path)?);
        let path = Arc::new(path.to_owned());
        Self::scan(file, |offset| Frames::InFile {
            path: path.clone(),
            offset,
            length: 0,
        })
    }

    pub fn read(reader: impl Read) -> Result<Self, Error> {
        Self::scan(reader, |_| Frames::InMemory(Arc::default()))
    }

    /// Reads up to the first frame that is not whole. `new_segment` is given each segment's offset.
    fn scan(reader: impl Read, new_segment: impl Fn(u64) -> Frames) -> Result<Self, Error> {
        // `Take` counts the bytes that pass through it.
        let mut reader = reader.take(u64::MAX);
        let mut history = Self {
            lacks_episodes: frame::read_header(&mut reader)? < 2,
            ..Self::default()
        };
        let mut offset = HEADER_BYTES;
        while let Some(frame) = Frame::read(&mut reader)? {
            history.add(&frame, || new_segment(offset));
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
        self.add(frame, || Frames::InMemory(Arc::default()));
        while frame.is_key && self.segments.len() > 2 && self.bytes_in_memory() > RING_BYTES {
            self.segments.pop_front();
            let start = self.segments[0].start;
            // The verdict that held at the new start stays.
            let up_to_the_start = self.verdicts.partition_point(|(at, _)| *at <= start);
            self.verdicts.drain(..up_to_the_start.saturating_sub(1));
        }
    }

    fn add(&mut self, frame: &Frame, new_segment: impl FnOnce() -> Frames) {
        if frame.is_key {
            self.segments.push_back(Segment {
                start: frame.at,
                frames: new_segment(),
            });
        }
        let Some(segment) = self.segments.back_mut() else {
            return;
        };
        match &mut segment.frames {
            Frames::InMemory(bytes) => Arc::make_mut(bytes).extend(frame.to_bytes()),
            Frames::InFile { length, .. } => *length += frame.size(),
        }
        if self
            .verdicts
            .last()
            .is_none_or(|(_, last)| *last != frame.verdict)
        {
            self.verdicts.push((frame.at, frame.verdict));
        }
        self.end = self.end.max(Some(frame.at));
    }

    fn bytes_in_memory(&self) -> usize {
        let sizes = self.segments.iter().map(|segment| match &segment.frames {
            Frames::InMemory(bytes) => bytes.len(),
            Frames::InFile { .. } => 0,
        });
        sizes.sum()
    }

    /// The first and last moments that it holds.
    pub fn span(&self) -> Option<(Time, Time)> {
        Some((self.segments.front()?.start, self.end?))
    }

    pub fn verdicts(&self) -> &[(Time, u8)] {
        &self.verdicts
    }

    /// How many bytes at the end of the file were no whole frame.
    pub fn lost_bytes(&self) -> u64 {
        self.lost_bytes
    }

    /// Whether it was written before episodes were recorded.
    pub fn lacks_episodes(&self) -> bool {
        self.lacks_episodes
    }

    /// Writes it to a new file, to which more can be appended. If that fails, no file is left.
    pub fn save(&self, path: &Path) -> io::Result<RecordingFile> {
        let mut file = RecordingFile::create(path, false)?;
        let written = self
            .segments
            .iter()
            .try_for_each(|segment| file.append_bytes(&segment.bytes()?));
        written
            .inspect_err(|_| drop(std::fs::remove_file(path)))
            .map(|()| file)
    }

    /// The state at `at`. It goes on from `cursor` if it can, which is quicker.
    pub fn seek(
        &self,
        at: Time,
        cursor: Option<Cursor>,
        decoder: &Decoder,
    ) -> Result<Cursor, Error> {
        let index = self
            .segments
            .partition_point(|segment| segment.start <= at)
            .saturating_sub(1);
        let (segment, end) = self.segments.get(index).zip(self.end).ok_or(Error::Empty)?;
        let mut cursor = match cursor {
            Some(cursor) if cursor.can_reach(segment.start, at) => cursor,
            _ => Cursor::open(&segment.bytes()?, segment.start, end, decoder)?,
        };
        cursor.advance(at, decoder)?;
        Ok(cursor)
    }
}

impl Segment {
    fn bytes(&self) -> io::Result<Arc<Vec<u8>>> {
        match &self.frames {
            Frames::InMemory(bytes) => Ok(bytes.clone()),
            Frames::InFile {
                path,
                offset,
                length,
            } => {
                let mut file = File::open(path.as_ref())?;
                file.seek(SeekFrom::Start(*offset))?;
                let mut bytes = Vec::new();
                file.take(*length).read_to_end(&mut bytes)?;
                Ok(Arc::new(bytes))
            }
        }
    }
}
