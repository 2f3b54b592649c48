//! Finds the files in folders and archives, nested or not. Nothing is unpacked to disk, and no link is followed.

use std::io::BufRead;
use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
    sync::Arc,
};

use super::{
    MAX_NESTED_ARCHIVES,
    files::{FileReader, Peeked},
    layout::{self, FileType},
    meter::{Meter, Metered},
    problem::Problem,
};
use crate::source::node::Portion;

const BUFFER_BYTES: usize = 128 << 10;
/// A zip's index is at its end, so one that is not a file of its own is copied first: in memory up to this size.
const ZIP_MEMORY_BYTES: usize = 16 << 20;
/// xz's largest preset needs 65 MiB.
const XZ_MEMORY_KIB: u32 = 256 << 10;
const GZIP: &[u8] = b"\x1f\x8b";

pub struct Unpacker<'a> {
    pub files: FileReader<'a>,
    pub meter: &'a Meter<'a>,
}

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
            _ if head.starts_with(GZIP) => Self::Gzip,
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

    fn decompressed(&self) -> Self {
        Self {
            depth: self.depth + 1,
            ..self.clone()
        }
    }

    /// An inner archive's name stays in the path, so that a message can tell two captures apart.
    fn member(&self, name: &[u8]) -> Self {
        let name = String::from_utf8_lossy(name).replace('\\', "/");
        let name = name.trim_start_matches("./");
        let path: Arc<str> = if self.is_input {
            name.into()
        } else {
            format!("{}/{name}", self.path).into()
        };
        Self {
            role: layout::role(&path),
            path,
            depth: self.depth + 1,
            is_input: false,
        }
    }
}

impl Unpacker<'_> {
    pub fn input_folder(&mut self, root: &Path, name: &str) {
        let real_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        // The folder's own name is kept in the paths: it may be `namespaces` or `config`.
        let folder = Located {
            is_input: false,
            ..Located::input(name)
        };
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
                    self.files
                        .report(&place.path, io::Error::from(error).into());
                    continue;
                }
            };
            let place = place_of(entry.path());
            if entry.file_type().is_file() && place.role != FileType::Irrelevant {
                let read = File::open(entry.path())
                    .map_err(Problem::from)
                    .and_then(|file| self.file(file, &place));
                self.conclude(&place, read);
            } else if entry.depth() > 0 && entry.path_is_symlink() {
                let target = entry.path().read_link().unwrap_or_default();
                let real_target = entry.path().canonicalize();
                let is_inside = real_target.is_ok_and(|target| target.starts_with(&real_root));
                let leads_out = !is_inside && (entry.path().is_dir() || is_of_objects(&place));
                self.files
                    .link(&place.path, &target.to_string_lossy(), leads_out);
            }
        }
    }

    pub fn input_file(&mut self, file: File, name: &str) {
        let place = Located::input(name);
        let read = self.file(file, &place);
        self.conclude(&place, read);
    }

    pub fn input_stream(&mut self, stream: &mut dyn Read, name: &str) {
        let place = Located::input(name);
        let read = self.stream(&mut Metered::new(stream, self.meter), None, &place);
        self.conclude(&place, read);
    }

    fn conclude(&mut self, place: &Located, read: Result<(), Problem>) {
        self.meter.add(1, 0);
        if let Err(problem) = read {
            self.files.report(&place.path, problem);
        }
    }

    /// A file on disk can be sought in, which spares reading most of a log, and copying a zip.
    fn file(&mut self, mut file: File, place: &Located) -> Result<(), Problem> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return self.stream(&mut Metered::new(file, self.meter), None, place);
        }
        let size = Some(metadata.len());
        if place.role == FileType::Machine(Portion::Name) {
            return self.stream(&mut io::empty(), size, place);
        }
        let mut magic = Vec::new();
        file.by_ref().take(8).read_to_end(&mut magic)?;
        file.rewind()?;
        match (Format::of(&magic), FileReader::tail_bytes(&place.role)) {
            (Some(Format::Zip), _) => self.zip(file, place),
            (Some(_), _) => self.stream(&mut file, size, place),
            (None, Some(bytes)) => {
                // One byte more shows that the tail is not the whole file.
                file.seek(io::SeekFrom::Start(
                    metadata.len().saturating_sub(bytes + 1),
                ))?;
                let stream = Peeked::new(&mut file, size)?;
                self.files.read(&place.path, place.role.clone(), stream)
            }
            (None, None) => self.stream(&mut Metered::new(file, self.meter), size, place),
        }
    }

    fn stream(
        &mut self,
        reader: &mut dyn Read,
        size: Option<u64>,
        place: &Located,
    ) -> Result<(), Problem> {
        if place.role == FileType::Machine(Portion::Name) {
            let size = size.unwrap_or_default();
            self.files.machines.add(&place.path, size, Vec::new());
            return Ok(());
        }
        let stream = Peeked::new(reader, size)?;
        let Some(format) = Format::of(stream.head()) else {
            return self.files.read(&place.path, place.role.clone(), stream);
        };
        if place.depth >= MAX_NESTED_ARCHIVES {
            return Err(Problem::NestedTooDeep);
        }
        let mut packed = BufReader::with_capacity(BUFFER_BYTES, stream);
        match format {
            Format::Gzip => self.decompress(flate2::bufread::MultiGzDecoder::new(packed), place),
            Format::Xz => self.decompress(
                lzma_rust2::XzReader::new_mem_limit(packed, true, XZ_MEMORY_KIB),
                place,
            ),
            Format::Zstd => self.decompress(zstd::Decoder::with_buffer(packed)?, place),
            Format::Tar => self.tar(&mut packed, place),
            Format::Zip => {
                let mut copy = tempfile::SpooledTempFile::new(ZIP_MEMORY_BYTES);
                io::copy(&mut packed, &mut copy)?;
                self.zip(copy, place)
            }
            Format::Unsupported(tool) => Err(Problem::Unsupported(tool)),
        }
    }

    fn decompress(&mut self, decoder: impl Read, place: &Located) -> Result<(), Problem> {
        let mut metered = Metered::new(decoder, self.meter);
        self.stream(&mut metered, None, &place.decompressed())
    }

    fn tar(&mut self, reader: &mut dyn Read, place: &Located) -> Result<(), Problem> {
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

    fn tar_entries(
        &mut self,
        archive: &mut tar::Archive<impl Read>,
        place: &Located,
    ) -> Result<(), Problem> {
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
                self.files
                    .link(&member.path, &target, is_of_objects(&member));
            }
        }
        Ok(())
    }

    fn zip(&mut self, reader: impl Read + Seek, place: &Located) -> Result<(), Problem> {
        let mut reader = BufReader::new(reader);
        let Ok(mut archive) = zip::ZipArchive::new(&mut reader) else {
            reader.rewind()?;
            while self
                .zip_member(&mut reader, place)
                .is_ok_and(|has_more| has_more)
            {}
            return Err(Problem::ZipCutOff);
        };
        for index in 0..archive.len() {
            let (member, is_file) = match archive.by_index_raw(index) {
                Ok(entry) => (place.member(entry.name_raw()), entry.is_file()),
                Err(error) => return Err(Problem::Unreadable(error.to_string())),
            };
            if !is_file || member.role == FileType::Irrelevant {
                continue;
            }
            let read = match archive.by_index(index) {
                Ok(entry) => {
                    let size = entry.size();
                    self.stream(&mut Metered::new(entry, self.meter), Some(size), &member)
                }
                Err(error) => Err(Problem::Unreadable(error.to_string())),
            };
            self.conclude(&member, read);
        }
        Ok(())
    }
}

impl Unpacker<'_> {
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
        let content: Box<dyn Read> = match field(4) {
            STORED => Box::new(Exactly(
                zip.take(u64::from(field(14)) | u64::from(field(16)) << 16),
            )),
            DEFLATED => Box::new(flate2::bufread::DeflateDecoder::new(zip)),
            _ => return Ok(false),
        };
        let mut content = Metered::new(content, self.meter);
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
