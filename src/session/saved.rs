//! The histories that a dashboard saves without being asked, once it has seen an incident.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use crate::{
    diagnose::Snapshot,
    model::{Span, text},
    source::recording::{self, Frame, History, RecordingFile},
};

/// The folder's files together stay within about this size. config.example.toml states it.
const CAP_BYTES: u64 = 256 << 20;
/// A new file is begun beyond this size, so that the cap can remove the old part of a long night.
const FILE_BYTES: u64 = CAP_BYTES / 8;
/// Saving stops this long after the last incident, so that quiet days do not push it out.
const AFTERMATH: Span = Span::minutes(30);

pub struct Saver {
    folder: PathBuf,
    file: Option<RecordingFile>,
    /// The last file that was begun.
    pub path: Option<PathBuf>,
}

impl Saver {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            file: None,
            path: None,
        }
    }

    /// `history` already ends with `frame`.
    pub fn keep(
        &mut self,
        frame: &Frame,
        history: &History,
        snapshot: &Snapshot,
    ) -> io::Result<()> {
        let mut ends = snapshot.episodes.iter().map(|episode| episode.ended);
        let is_wanted = ends.any(|ended| ended.is_none_or(|ended| snapshot.at - ended < AFTERMATH));
        if !is_wanted || (frame.is_key && self.path.as_deref().map(size) > Some(FILE_BYTES)) {
            self.file = None;
        }
        match &mut self.file {
            Some(file) => file.append(frame),
            None if is_wanted => self.begin(history, snapshot),
            None => Ok(()),
        }
    }

    fn begin(&mut self, history: &History, snapshot: &Snapshot) -> io::Result<()> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;
        make_room(&self.folder, CAP_BYTES - FILE_BYTES);
        let stamp = snapshot.at.format("%Y%m%dT%H%M%SZ");
        let name = format!("saved-{stamp}-{}.kvr", std::process::id());
        let path = self.folder.join(name);
        self.file = Some(history.save(&path)?);
        self.path = Some(path);
        Ok(())
    }
}

/// Those that a dashboard saved, the newest first. Whatever else is in the folder is not ours.
pub fn saved_in(folder: &Path) -> Vec<PathBuf> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?-u)^saved-\d{8}T\d{6}Z-\d+\.kvr$"));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| NAME.is_match(&entry.file_name().to_string_lossy()));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.retain(|path| recording::is_recording(path));
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

/// Removes the oldest until the rest take at most `bytes`. One that another dashboard is writing stays.
fn make_room(folder: &Path, bytes: u64) {
    let mut total = 0;
    for path in saved_in(folder) {
        total += size(&path);
        if total > bytes && recording::check_free(&path, true).is_ok() {
            let _ = fs::remove_file(path);
        }
    }
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        session::{Playback, Recorder},
        testing::*,
    };

    #[test]
    fn nothing_is_saved_until_an_incident_and_then_what_came_before_it_too() {
        let folder = tempfile::tempdir().unwrap();
        let mut recorder = Recorder::new(None).saving_to(folder.path().join("incidents"));
        let earlier = Snapshot::new(World::kubeadm().state(), ago(20), Arc::default());
        recorder.diagnosed(&earlier);
        assert_eq!(
            saved_in(&folder.path().join("incidents")),
            [] as [PathBuf; 0]
        );

        recorder.diagnosed(&World::kubeadm().node_down("master-1", 5).snapshot());
        // The recorder is not finished, as after `kill -9`.
        let history = History::open(recorder.saved_to().unwrap()).unwrap();
        assert_eq!(history.span(), Some((ago(20), ago(0))));
        let last = Playback::new(Default::default(), Arc::default())
            .at(&history, None)
            .unwrap();
        assert_eq!(last.diagnosis.root().unwrap().rule.id, "node.not-ready");
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&recorder.saved_to().unwrap().metadata().unwrap())
                & 0o777,
            0o600
        );
    }

    #[test]
    fn the_cap_removes_the_oldest_of_our_own_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let names = [
            "saved-20260101T000000Z-1.kvr",
            "saved-20260102T000000Z-1.kvr",
            "kept.kvr",
        ];
        for name in names {
            RecordingFile::create(&folder.path().join(name), false).unwrap();
        }
        let not_a_recording = folder.path().join("saved-20250101T000000Z-1.kvr");
        fs::write(&not_a_recording, "mine").unwrap();
        make_room(
            folder.path(),
            folder.path().join(names[0]).metadata().unwrap().len(),
        );
        assert_eq!(
            names.map(|name| folder.path().join(name).exists()),
            [false, true, true]
        );
        assert!(not_a_recording.exists());
    }
}
