//! A recording on disk. No failed write costs the file that it was to replace.

use std::{
    ffi::OsString,
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use super::frame::{self, Frame, MAGIC};

/// A file that grows while a run lasts.
pub struct RecordingFile {
    file: File,
    path: PathBuf,
    /// The file that was at `path` before. It is deleted when this is dropped, unless a write fails.
    replaced: Option<TempPath>,
}

impl RecordingFile {
    /// Private to its owner. Fails if the file exists, unless `overwrite` is set.
    pub fn create(path: &Path, overwrite: bool) -> io::Result<Self> {
        check_free(path, overwrite)?;
        let replaces = overwrite && path.exists();
        let replaced = replaces.then(|| move_aside(path)).transpose()?;
        let file = match create_private(path) {
            Ok(file) => file,
            Err(error) => {
                if let Some(replaced) = replaced {
                    put_back(replaced, path);
                }
                return Err(error);
            }
        };
        // It tells other runs that this one is writing. Not every filesystem has locks.
        let _ = file.try_lock();
        let mut recording = Self {
            file,
            path: path.to_owned(),
            replaced,
        };

        recording.append_bytes(&frame::header()).inspect_err(|_| {
            if !replaces {
                let _ = fs::remove_file(path);
            }
        })?;
        Ok(recording)
    }

    /// One write for each frame: what the kernel has taken survives `kill -9`.
    pub fn append(&mut self, frame: &Frame) -> io::Result<()> {
        self.append_bytes(&frame.to_bytes())
    }

    pub(super) fn append_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Err(error) = self.file.write_all(bytes) else {
            return Ok(());
        };
        let Some(replaced) = self.replaced.take() else {
            return Err(error);
        };
        let partial = self.path.with_added_extension("partial");
        let has_a_frame = self.file.metadata().map_or(0, |file| file.len()) > frame::HEADER_BYTES;
        let is_kept = has_a_frame && !partial.exists() && fs::rename(&self.path, &partial).is_ok();
        put_back(replaced, &self.path);
        let mut message = format!("{error}; the old {} is kept", self.path.display());
        if is_kept {
            message += &format!(", and the new one is now {}", partial.display());
        }
        Err(io::Error::new(error.kind(), message))
    }
}

/// Fails unless `path` is free, or `overwrite` is set and it is a regular file that no run is writing.
pub fn check_free(path: &Path, overwrite: bool) -> io::Result<()> {
    let Ok(found) = path.symlink_metadata() else {
        return Ok(());
    };
    if !found.is_file() {
        return Err(io::Error::other("it exists, and is not a regular file"));
    }
    if let Ok(file) = File::open(path)
        && let Err(TryLockError::WouldBlock) = file.try_lock_shared()
    {
        return Err(io::Error::other("another run is recording to it"));
    }
    if overwrite {
        Ok(())
    } else {
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

pub fn write_snapshot(path: &Path, frame: &Frame, overwrite: bool) -> io::Result<()> {
    let bytes = [frame::header(), frame.to_bytes()].concat();
    write_whole(path, &bytes, overwrite)
}

/// The file is private to its owner, and appears whole or not at all.
pub fn write_whole(path: &Path, bytes: &[u8], overwrite: bool) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    check_free(path, overwrite)?;
    if overwrite {
        file.persist(path)?;
    } else {
        file.persist_noclobber(path)?;
    }
    Ok(())
}

/// Renames `NAME` to `NAME.old-XXXXXX`.
fn move_aside(path: &Path) -> io::Result<TempPath> {
    let mut prefix = OsString::from(path.file_name().unwrap_or_default());
    prefix.push(".old-");
    let aside = tempfile::NamedTempFile::with_prefix_in(prefix, folder_of(path))?.into_temp_path();
    fs::rename(path, &aside)?;
    Ok(aside)
}

fn put_back(replaced: TempPath, path: &Path) {
    if let Err(failed) = replaced.persist(path) {
        // It stays under its other name.
        let _ = failed.path.keep();
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// A pipe is never opened here, since reading from it would use it up.
pub fn is_recording(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    let read = |mut file: File| file.read_exact(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && start == MAGIC
}
