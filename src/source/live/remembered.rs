//! What is kept on disk of each cluster, so that a cold start in an outage still knows its API servers.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::model::{probe::Backend, text};

const VERSION: u32 = 1;
const FOLDER: &str = "backends";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    version: u32,
    server: String,
    pub backends: Vec<Backend>,
    /// What the server's name resolved to when it last worked.
    pub addresses: Vec<String>,
}

impl Remembered {
    /// A file that is missing or damaged is no loss: it is learned again.
    pub fn load(folder: Option<&Path>, server: &str) -> Self {
        if let Some(folder) = folder
            && let Ok(bytes) = std::fs::read(path(&folder.join(FOLDER), server))
            && let Ok(stored) = serde_json::from_slice::<Self>(&bytes)
            && stored.server == server
        {
            return stored;
        }
        Self {
            version: VERSION,
            server: server.to_owned(),
            ..Self::default()
        }
    }

    /// A newer release's file is left alone.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        if self.version > VERSION {
            return Ok(());
        }
        replace(&path(&folder.join(FOLDER), &self.server), self)
    }
}

pub fn path(folder: &Path, server: &str) -> PathBuf {
    folder.join(format!("{}.json", text::short_hash(server)))
}

/// Replaces the file whole, since several dashboards may be writing it.
pub fn replace(path: &Path, contents: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec_pretty(contents)?)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_whole_and_only_for_its_own_server() {
        let folder = tempfile::tempdir().unwrap();
        let server = "https://api.test:6443";
        let stored: Remembered =
            serde_json::from_str(include_str!("../../../tests/fixtures/backends-v1.json")).unwrap();
        stored.save(folder.path()).unwrap();
        assert!(
            folder
                .path()
                .join("backends/d2706309c9374b5b.json")
                .exists(),
            "the file's name is part of the format"
        );
        let loaded = Remembered::load(Some(folder.path()), server);
        assert_eq!(
            (loaded.backends[0].node.as_deref(), &loaded.addresses[..]),
            (Some("master-0"), &["127.0.0.10".to_owned()][..])
        );
        assert_eq!(
            Remembered::load(Some(folder.path()), "https://other.test").backends,
            []
        );
    }
}
