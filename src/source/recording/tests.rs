use std::sync::{Arc, LazyLock};

use proptest::prelude::*;

use super::*;
use crate::{
    model::{
        ClusterState, Keyframe, Observed,
        decoder::Decoder,
        sync_state::{SourceProblem, SyncState},
    },
    testing::*,
};

/// A node is added each minute, for 25 minutes. Returns the file, and its length after each minute.
fn recording() -> (Vec<u8>, Vec<usize>) {
    let mut state = ClusterState::default();
    let mut bytes = frame::header();
    let mut lengths = Vec::new();
    let mut writer: Option<Writer> = None;
    for minute in 0..25 {
        let at = ago(25 - minute);
        let observed = Observed {
            at,
            what: Observation::Seen(Arc::new(known(Kind::Node, &minute.to_string(), json!({})))),
        };
        if let Some(writer) = &mut writer {
            writer.append(&observed).unwrap();
            bytes.extend(writer.frame(at, 0).unwrap().to_bytes());
        }
        state.apply(observed);
        lengths.push(bytes.len());
        if writer.as_ref().is_none_or(|writer| writer.is_full(at)) {
            bytes.extend(
                writer
                    .insert(Writer::new(&state, at).unwrap())
                    .frame(at, 0)
                    .unwrap()
                    .to_bytes(),
            );
        }
    }
    (bytes, lengths)
}

fn nodes_at(history: &History, minutes_ago: i64, cursor: Option<Cursor>) -> (usize, Cursor) {
    let cursor = history
        .seek(ago(minutes_ago), cursor, &Decoder::default())
        .unwrap();
    (cursor.state.all(&Kind::Node).count(), cursor)
}

#[test]
fn seeking_either_way_gives_the_state_of_that_moment() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, recording().0).unwrap();
    let history = History::open(file.path()).unwrap();
    let mut cursor = None;
    for minutes_ago in [20, 19, 3, 25, 15, 14, 1] {
        let (nodes, next) = nodes_at(&history, minutes_ago, cursor);
        assert_eq!(i64::try_from(nodes).unwrap(), 26 - minutes_ago);
        cursor = Some(next);
    }
}

#[test]
fn a_newer_version_is_refused_by_name() {
    let mut bytes = recording().0;
    bytes[MAGIC.len()] = 9;
    assert!(
        History::read(&bytes[..])
            .err()
            .unwrap()
            .to_string()
            .contains("format version 9")
    );
}

#[test]
fn a_file_is_private_and_never_replaced_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.kvr");
    std::fs::write(&path, "mine").unwrap();
    assert!(RecordingFile::create(&path, false).is_err());
    assert_eq!(std::fs::read(&path).unwrap(), b"mine");
    RecordingFile::create(&path, true).unwrap();
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o777,
        0o600
    );
}

#[test]
fn a_state_comes_back_from_its_keyframe() {
    let world =
        World::openshift()
            .node_down("master-1", 14)
            .crash(ETCD, "master-0", "wal: crc mismatch");
    let snapshot = world
        .extension()
        .lagging_widget(9)
        .probed(ready(), [unready("etcd"), refused(), ready()])
        .metrics(&[0.0, 9.0])
        .snapshot();
    let mut state = snapshot.state;
    state.apply(Observed {
        at: ago(0),
        what: Observation::Episodes(snapshot.episodes),
    });
    let store = |state: &ClusterState| serde_json::to_string(&state.keyframe(ago(0))).unwrap();

    let read: Keyframe = serde_json::from_str(&store(&state)).unwrap();
    let restored = ClusterState::from(read);

    assert_eq!(store(&restored), store(&state));
    assert_eq!(restored.episodes(), state.episodes());
    assert_eq!(restored.sources(), state.sources());
    assert_eq!(restored.all_probes(), state.all_probes());
}

/// Two keyframes, then observations. Between them they have every stored field and variant.
const RECORDS: &str = "tests/fixtures/records-v3.jsonl";
/// The same, as version 2 stored them.
const OLD_RECORDS: &str = include_str!("../../../tests/fixtures/records-v2.jsonl");

fn rewritten(records: &str) -> String {
    let line = |line: &str| {
        if line.contains(r#""what":"#) {
            serde_json::to_string(&serde_json::from_str::<Observed>(line).unwrap())
        } else {
            serde_json::to_string(&serde_json::from_str::<Keyframe>(line).unwrap())
        }
    };
    records
        .lines()
        .map(|record| line(record).unwrap() + "\n")
        .collect()
}

#[test]
fn every_stored_name_is_read_and_written_as_it_was() {
    let migrated = rewritten(OLD_RECORDS);
    assert_generated(RECORDS, &migrated);
    assert_eq!(rewritten(&migrated), migrated);
}

#[test]
fn a_problem_of_version_1_is_read_from_its_text() {
    let source = |state| json!({"knowledge": state, "detail": "why", "since": ago(0)});
    let sources = json!([
        ["metrics", source("unsynced")],
        ["alerts", source("forbidden")]
    ]);
    let keyframe =
        json!({"at": ago(0), "objects": [], "unwell_since": [], "memory": {"sources": sources}});
    let changed = json!({"id": "prometheus", "knowledge": "not-served", "detail": "why"});
    let later = json!({"at": ago(0), "what": {"source": changed}});

    let state = opened_with(format!("{keyframe}\n{later}\n").as_bytes())
        .unwrap()
        .state;

    let read: Vec<_> = state
        .sources()
        .values()
        .map(|source| (source.state, source.problem.clone().unwrap()))
        .collect();
    assert_eq!(
        read,
        [
            (SyncState::Failed, SourceProblem::Other("why".into())),
            (
                SyncState::Forbidden,
                SourceProblem::MissingRight("why".into())
            ),
            (SyncState::NotServed, SourceProblem::Other("why".into())),
        ]
    );
}

#[test]
fn the_old_file_is_kept_until_its_replacement_is_closed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.kvr");
    std::fs::write(&path, "old").unwrap();
    let files = || std::fs::read_dir(&folder).unwrap().count();
    let file = RecordingFile::create(&path, true).unwrap();
    assert_eq!(files(), 2);
    drop(file);
    assert!(files() == 1 && is_recording(&path));
}

#[test]
fn a_live_history_forgets_its_oldest_segments() {
    let mut history = History::default();
    for minute in (0..20).rev() {
        history.push(&Frame {
            is_key: true,
            verdict: 0,
            at: ago(minute),
            payload: vec![0; 1 << 20],
        });
    }
    assert_eq!(history.span(), Some((ago(6), ago(0))));
}

/// The keyframe of a sick cluster, as it is stored.
static STORED: LazyLock<serde_json::Value> = LazyLock::new(|| {
    let world =
        World::openshift()
            .node_down("master-1", 14)
            .crash(ETCD, "master-0", "wal: crc mismatch");
    let probed = world.probed(ready(), [unready("etcd"), refused(), ready()]);
    json!(
        probed
            .metrics(&[0.0, 9.0])
            .snapshot()
            .state
            .keyframe(ago(0))
    )
});

/// A file whose checksum is right, whatever its one record holds.
fn opened_with(record: &[u8]) -> Result<Cursor, Error> {
    let frame = Frame {
        is_key: true,
        verdict: 0,
        at: ago(0),
        payload: zstd::encode_all(record, 1).unwrap(),
    };
    let bytes = [frame::header(), frame.to_bytes()].concat();
    History::read(&bytes[..])?.seek(ago(0), None, &Decoder::default())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edited_file_opens_or_is_refused(bytes in mutate::edited(vec![recording().0])) {
        match History::read(&bytes[..]).and_then(|history| history.seek(ago(0), None, &Decoder::default())) {
            Ok(cursor) => prop_assert!(cursor.state.all(&Kind::Node).count() <= 25),
            Err(error) => prop_assert!(matches!(error, Error::Damaged(_) | Error::Empty | Error::Newer(_)), "{error}"),
        }
    }

    #[test]
    fn a_record_with_extreme_values_is_diagnosed_or_called_damaged(values in mutate::extremes_for(&STORED)) {
        match opened_with(mutate::with_values(&STORED, values).to_string().as_bytes()) {
            Ok(cursor) => drop(crate::diagnose::Snapshot::new(cursor.state, ago(0), Arc::default())),
            Err(error) => prop_assert!(matches!(error, Error::Damaged(_)), "{error}"),
        }
    }

    #[test]
    fn a_cut_or_damaged_file_opens_up_to_its_last_whole_record(place in any::<prop::sample::Index>(), is_cut: bool) {
        let (mut bytes, lengths) = recording();
        let at = lengths[1] + place.index(bytes.len() - lengths[1]);
        if is_cut { bytes.truncate(at) } else { bytes[at] ^= 0x55 }
        let (nodes, _) = nodes_at(&History::read(&bytes[..]).unwrap(), 0, None);
        prop_assert_eq!(nodes, lengths.iter().filter(|length| **length <= at).count());
    }
}
