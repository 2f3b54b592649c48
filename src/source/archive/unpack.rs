//! Finds the files in folders and archives, nested or not. Nothing is unpacked to disk, and no link is followed.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
    sync::Arc,
};

use lzma_rust2::XzReader;

use super::{
    ArchiveInput, MAX_NESTED_ARCHIVES,
    files::{FileReader, Peeked},
    layout::{self, FileType},
    meter::Metered,
    problem::{Outcome, Problem},
};
use crate::source::node::Portion;

const BUFFER_BYTES: usize = 128 << 10;
/// A zip's index is at its end, so one that is not a file of its own is copied first: in memory up to this size.
const ZIP_MEMORY_BYTES: usize = 16 << 20;
/// xz's largest preset needs 65 MiB.
const XZ_MEMORY_KIB: u32 = 256 << 10;

/// A file, and how many archives and compressions lie around it.
#[derive(Clone)]
struct Located {
    path: Arc<str>,
    role: FileType,
    depth: usize,
    /// The user named it, so it is read whatever it is called, and its name is no part of its members' paths.
    is_input: bool,
}

enum Format {
    Gzip,
    Xz,
    Zstd,
    Tar,
    Zip,
    Unsupported(&'static str),
}

impl Format {
    fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Xz,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', ..] => Self::Unsupported("bzip2"),
            [b'7', b'z', 0xbc, 0xaf, ..] => Self::Unsupported("7-Zip"),
            [b'R', b'a', b'r', b'!', 0x1a, ..] => Self::Unsupported("RAR"),
            _ if head.get(257..262) == Some(b"ustar") => Self::Tar,
            _ => return None,
        })
    }
}

impl Located {
    fn input(name: &str) -> Self {
        let role = match layout::role(name) {
            role @ FileType::Objects(_) => role,
            _ => FileType::Objects(None),
        };
        Self {
            path: name.into(),
            role,
            depth: 0,
            is_input: true,
        }
    }

    /// An inner archive's name stays in the path, so that a message can tell two captures apart.
    fn member(&self, name: &[u8]) -> Self {
        let name = String::from_utf8_lossy(name).replace('\\', "/");
        let mut path = name.trim_start_matches("./").to_owned();
        if !self.is_input {
            path = format!("{}/{path}", self.path);
        }
        Self {
            role: layout::role(&path),
            path: path.into(),
            depth: self.depth + 1,
            is_input: false,
        }
    }
}

impl FileReader<'_> {
    pub fn input(&mut self, input: ArchiveInput<'_>, name: &str) -> io::Result<()> {
        let place = Located::input(name);
        let read = match input {
            ArchiveInput::Path(root) if root.is_dir() => {
                self.folder(root, place);
                return Ok(());
            }
            ArchiveInput::Path(file) => self.file(File::open(file)?, &place),
            ArchiveInput::Stream(stream) => self.metered(stream, None, &place),
        };
        self.conclude(&place, read);
        Ok(())
    }

    fn folder(&mut self, root: &Path, mut folder: Located) {
        let real_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        // The folder's own name is kept in the paths: it may be `namespaces` or `config`.
        folder.is_input = false;
        let place_of = |path: &Path| {
            let relative = path.strip_prefix(root).unwrap_or(path);
            Located {
                depth: 0,
                ..folder.member(relative.as_os_str().as_encoded_bytes())
            }
        };
        for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let place = place_of(error.path().unwrap_or(root));
                    self.report(&place.path, io::Error::from(error).into());
                    continue;
                }
            };
            let place = place_of(entry.path());
            if entry.file_type().is_file() && place.role != FileType::Irrelevant {
                let file = File::open(entry.path()).map_err(Problem::from);
                let read = file.and_then(|file| self.file(file, &place));
                self.conclude(&place, read);
            } else if entry.depth() > 0 && entry.path_is_symlink() {
                let target = entry.path().read_link().unwrap_or_default();
                let real_target = entry.path().canonicalize();
                let is_inside = real_target.is_ok_and(|target| target.starts_with(&real_root));
                let leads_out = !is_inside && (entry.path().is_dir() || is_of_objects(&place));
                self.link(&place.path, &target.to_string_lossy(), leads_out);
            }
        }
    }

    fn conclude(&mut self, place: &Located, read: Outcome) {
        self.meter.add(1, 0);
        if let Err(problem) = read {
            self.report(&place.path, problem);
        }
    }

    /// A file on disk can be sought in, which spares reading most of a log, and copying a zip.
    fn file(&mut self, mut file: File, place: &Located) -> Outcome {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return self.metered(file, None, place);
        }
        let size = Some(metadata.len());
        if place.role == FileType::Machine(Portion::Name) {
            return self.stream(&mut io::empty(), size, place);
        }
        let mut magic = Vec::new();
        file.by_ref().take(8).read_to_end(&mut magic)?;
        file.rewind()?;
        match (Format::of(&magic), Self::tail_bytes(&place.role)) {
            (Some(Format::Zip), _) => self.zip(file, place),
            (Some(_), _) => self.stream(&mut file, size, place),
            (None, Some(bytes)) => {
                // One byte more shows that the tail is not the whole file.
                let start = metadata.len().saturating_sub(bytes + 1);
                file.seek(io::SeekFrom::Start(start))?;
                self.read(&place.path, &place.role, Peeked::new(&mut file, size)?)
            }
            (None, None) => self.metered(file, size, place),
        }
    }

    fn stream(&mut self, reader: &mut dyn Read, size: Option<u64>, place: &Located) -> Outcome {
        if place.role == FileType::Machine(Portion::Name) {
            let size = size.unwrap_or_default();
            self.machines.add(&place.path, size, Vec::new());
            return Ok(());
        }
        let stream = Peeked::new(reader, size)?;
        let Some(format) = Format::of(stream.head()) else {
            return self.read(&place.path, &place.role, stream);
        };
        if place.depth >= MAX_NESTED_ARCHIVES {
            return Err(Problem::NestedTooDeep);
        }
        let mut packed = BufReader::with_capacity(BUFFER_BYTES, stream);
        let decoder: Box<dyn Read> = match format {
            Format::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Format::Xz => Box::new(XzReader::new_mem_limit(packed, true, XZ_MEMORY_KIB)),
            Format::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
            Format::Tar => return self.tar(&mut packed, place),
            Format::Zip => {
                let mut copy = tempfile::SpooledTempFile::new(ZIP_MEMORY_BYTES);
                io::copy(&mut packed, &mut copy)?;
                return self.zip(copy, place);
            }
            Format::Unsupported(tool) => return Err(Problem::Unsupported(tool)),
        };
        let mut inner = place.clone();
        inner.depth += 1;
        self.metered(decoder, None, &inner)
    }

    fn metered(&mut self, reader: impl Read, size: Option<u64>, place: &Located) -> Outcome {
        let meter = self.meter;
        self.stream(&mut Metered { reader, meter }, size, place)
    }

    fn tar(&mut self, reader: &mut dyn Read, place: &Located) -> Outcome {
        let mut archive = tar::Archive::new(EndWatcher {
            reader,
            has_ended: false,
        });
        let read = self.tar_entries(&mut archive, place);
        let mut rest = archive.into_inner();
        // A whole tar ends with blocks of zeros, at which reading stops short of the end.
        if rest.has_ended {
            return Err(Problem::CutOff);
        }
        read?;
        // The compression's checksum comes last. Any other error here is about padding, and costs nothing.
        match io::copy(&mut rest.by_ref().take(1 << 20), &mut io::sink()) {
            Err(error) if error.to_string().contains("checksum") => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn tar_entries(&mut self, archive: &mut tar::Archive<impl Read>, place: &Located) -> Outcome {
        for entry in archive.entries()? {
            let mut entry = entry?;
            let member = place.member(&entry.path_bytes());
            let entry_type = entry.header().entry_type();
            if entry_type.is_file() && member.role != FileType::Irrelevant {
                let size = entry.size();
                let mut entry = Exactly(entry.by_ref().take(size));
                let read = self.stream(&mut entry, Some(size), &member);
                self.conclude(&member, read);
            } else if entry_type.is_symlink() {
                let target = entry.link_name_bytes().unwrap_or_default();
                let target = String::from_utf8_lossy(&target);
                self.link(&member.path, &target, is_of_objects(&member));
            }
        }
        Ok(())
    }

    fn zip(&mut self, reader: impl Read + Seek, place: &Located) -> Outcome {
        let mut reader = BufReader::new(reader);
        let Ok(mut archive) = zip::ZipArchive::new(&mut reader) else {
            reader.rewind()?;
            while let Ok(true) = self.zip_member(&mut reader, place) {}
            return Err(Problem::ZipCutOff);
        };
        let unreadable = |error: zip::result::ZipError| Problem::Unreadable(error.to_string());
        for index in 0..archive.len() {
            let listed = archive.by_index_raw(index).map_err(unreadable)?;
            let member = place.member(listed.name_raw());
            let size = Some(listed.size());
            if listed.is_file() && member.role != FileType::Irrelevant {
                drop(listed);
                let entry = archive.by_index(index).map_err(unreadable);
                let read = entry.and_then(|entry| self.metered(entry, size, &member));
                self.conclude(&member, read);
            }
        }
        Ok(())
    }

    /// Reads the next member of a zip that has no index. Go's tools state no size beforehand, which the zip
    /// crate needs.
    fn zip_member(&mut self, zip: &mut impl BufRead, place: &Located) -> io::Result<bool> {
        const STORED: u16 = 0;
        const DEFLATED: u16 = 8;
        let mut header = [0; 26];
        zip.read_exact(&mut header[..4])?;
        // What stands between two members is a checksum and sizes, of no fixed length.
        for skipped in 0.. {
            if header.starts_with(b"PK\x03\x04") {
                break;
            } else if skipped > 24 {
                return Ok(false);
            }
            header.copy_within(1..4, 0);
            zip.read_exact(&mut header[3..4])?;
        }
        zip.read_exact(&mut header)?;
        let field = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
        let mut name = vec![0; usize::from(field(22)) + usize::from(field(24))];
        zip.read_exact(&mut name)?;
        let member = place.member(&name[..usize::from(field(22))]);
        let size = u64::from(field(14)) | u64::from(field(16)) << 16;
        let reader: Box<dyn Read> = match field(4) {
            STORED => Box::new(Exactly(zip.take(size))),
            DEFLATED => Box::new(flate2::bufread::DeflateDecoder::new(zip)),
            _ => return Ok(false),
        };
        let meter = self.meter;
        let mut content = Metered { reader, meter };
        if member.role != FileType::Irrelevant && !member.path.ends_with('/') {
            let read = self.stream(&mut content, None, &member);
            self.conclude(&member, read);
        }
        io::copy(&mut content, &mut io::sink()).map(|_| true)
    }
}

fn is_of_objects(place: &Located) -> bool {
    matches!(place.role, FileType::Objects(_))
}

/// Notes whether reading has come to the very end.
struct EndWatcher<R> {
    reader: R,
    has_ended: bool,
}

impl<R: Read> Read for EndWatcher<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.has_ended |= count == 0 && !buffer.is_empty();
        Ok(count)
    }
}

/// Fails where a member of a tar ends before its stated size. The tar's own reader just stops.
struct Exactly<R>(io::Take<R>);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() && self.0.limit() > 0 => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            count => Ok(count),
        }
    }
}
