//! Replays one segment's records.

use std::{
    borrow::Cow,
    io::{self, BufRead, BufReader, Read},
    sync::Arc,
};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Error, frame::Frame};
use crate::model::{
    ClusterState, Json, Keyframe, Kind, Object, Observation, Observed, Time, decoder::Decoder,
    secrets, sync_state::SourceId,
};

/// No record unpacks to more than this.
const MAX_RECORD_BYTES: u64 = 1 << 30;

/// A position in a history, with the state there.
pub struct Cursor {
    pub state: ClusterState,
    at: Time,
    segment_start: Time,
    /// The end of the history when the segment was read. A live history grows after that.
    known_until: Time,
    records: Box<dyn BufRead + Send>,
    /// A record that has been read, but lies after `at`.
    ahead: Option<Observed>,
}

impl Cursor {
    pub(super) fn open(
        mut frames: &[u8],
        segment_start: Time,
        known_until: Time,
        decoder: &Decoder,
    ) -> Result<Self, Error> {
        let mut stream = Vec::new();
        while let Some(frame) = Frame::read(&mut frames)? {
            stream.extend(frame.payload);
        }
        let mut records = BufReader::new(zstd::Decoder::new(io::Cursor::new(stream))?);
        let mut keyframe: Keyframe = next_record(&mut records)?.ok_or(Error::Empty)?;
        keyframe.objects.retain(|own| !is_retired(&own.id.kind));
        let sources = std::mem::take(&mut keyframe.other_facts.sources).into_iter();
        keyframe.other_facts.sources = sources.filter(|(id, _)| !is_of_retired(id)).collect();
        readmit(&mut keyframe.objects, decoder);
        Ok(Self {
            at: keyframe.at,
            state: keyframe.into(),
            segment_start,
            known_until,
            records: Box::new(records),
            ahead: None,
        })
    }

    /// Whether going forwards from here leads to `at`, in the segment that starts at `segment_start`.
    pub(super) fn can_reach(&self, segment_start: Time, at: Time) -> bool {
        self.segment_start == segment_start && (self.at..=self.known_until).contains(&at)
    }

    pub(super) fn advance(&mut self, to: Time, decoder: &Decoder) -> Result<(), Error> {
        self.at = to;
        while let Some(mut observed) = self.next_observation()? {
            if observed.at > to {
                self.ahead = Some(observed);
                break;
            }
            match &observed.what {
                Observation::Listed { scope, .. } if is_retired(&scope.kind) => continue,
                Observation::Source { id, .. } if is_of_retired(id) => continue,
                _ => {}
            }
            readmit(observed.what.objects_mut(), decoder);
            self.state.apply(observed);
        }
        Ok(())
    }

    fn next_observation(&mut self) -> Result<Option<Observed>, Error> {
        match self.ahead.take() {
            None => next_record(&mut self.records),
            ahead => Ok(ahead),
        }
    }
}

/// Files of version 2 may hold the rows of `kubectl get nodes`, which tell nothing that their Nodes do not.
fn is_retired(kind: &Kind) -> bool {
    kind.name_and_group() == ("NodeRow", "")
}

fn is_of_retired(source: &SourceId) -> bool {
    matches!(source, SourceId::Objects(scope) if is_retired(&scope.kind))
}

fn readmit(objects: &mut [Arc<Object>], decoder: &Decoder) {
    for object in objects {
        decoder.readmit(Arc::make_mut(object));
    }
}

/// An earlier release may have stored what this one hides. Objects are left to `readmit`, which knows their fields.
fn redact(record: &mut Value) {
    match record {
        Value::String(text) => {
            if let Cow::Owned(redacted) = secrets::redact(text) {
                *text = redacted;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::Object(fields) => {
            for (name, field) in fields {
                if !["json", "id", "identity"].contains(&name.as_str()) {
                    redact(field);
                }
            }
        }
        _ => {}
    }
}

/// Rewrites the sources in a record of version 1, which has their problems only as text.
fn upgrade(record: &mut Value) {
    if let Some(Value::Array(pairs)) = record.pointer_mut("/memory/sources") {
        let sources = pairs.iter_mut().filter_map(|pair| pair.get_mut(1));
        sources.for_each(upgrade_source);
    } else if let Some(source) = record.pointer_mut("/what/source") {
        upgrade_source(source);
    }
}

fn upgrade_source(source: &mut Value) {
    let detail = source.text("detail");
    if detail.is_empty() {
        return;
    }
    source["problem"] = match source.text("knowledge") {
        "forbidden" => json!({"missing_right": detail}),
        _ => json!({"other": detail}),
    };
    // Version 1 has no `failed`: such a source is `unsynced`, with a detail.
    if source["knowledge"] == "unsynced" {
        source["knowledge"] = json!("failed");
    }
}

fn next_record<T: DeserializeOwned>(records: &mut impl BufRead) -> Result<Option<T>, Error> {
    let mut line = Vec::new();
    match records.take(MAX_RECORD_BYTES).read_until(b'\n', &mut line) {
        // A segment's stream is flushed, never finished.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        Ok(0) => return Ok(None),
        read => read.map_err(Error::damaged)?,
    };
    let mut record = serde_json::from_slice(&line).map_err(Error::damaged)?;
    redact(&mut record);
    upgrade(&mut record);
    T::deserialize(record).map(Some).map_err(Error::damaged)
}
