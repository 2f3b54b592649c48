//! Turns the parts of one YAML or JSON file into pieces, each with the type that its list or its path implies.

use std::{io, sync::Arc};

use memchr::memmem;

use super::{
    collect::Collector,
    header::Header,
    parse,
    piece::{ObjectType, Payload, Piece},
    problem::Outcome,
    split::{DumpedLog, Fragment, Text},
    spool::{Compressed, Slot, Spool},
    workers::Batch,
};
use crate::model::{Kind, log::LogId};

pub struct ObjectFile<'a> {
    path: &'a Arc<str>,
    path_type: Option<Arc<ObjectType>>,
    collector: &'a Collector,
    send: &'a mut dyn FnMut(Piece),
    list: List,
    /// Whether it held any YAML or JSON at all.
    pub has_documents: bool,
    /// Whether any of that may be a Kubernetes object.
    pub has_objects: bool,
}

enum List {
    /// It has not named its items' type, and has had no item yet.
    Unnamed,
    /// Its items go straight to the parsers.
    Flowing(Option<Arc<ObjectType>>),
    /// Its items do not name their type, and it may yet do so after them, as `cluster-info dump -o yaml` does.
    Held(HeldItems),
}

#[derive(Default)]
struct HeldItems {
    spool: Spool,
    slots: Vec<Slot>,
    latest: Batch,
}

impl<'a> ObjectFile<'a> {
    pub fn new(
        path: &'a Arc<str>,
        implied: Option<Kind>,
        collector: &'a Collector,
        send: &'a mut dyn FnMut(Piece),
    ) -> Self {
        Self {
            path,
            path_type: implied.as_ref().and_then(ObjectType::of).map(Arc::new),
            collector,
            send,
            list: List::Unnamed,
            has_documents: false,
            has_objects: false,
        }
    }

    pub fn take(&mut self, part: Fragment) {
        self.has_documents = true;
        if let Err(problem) = self.pass_on(part) {
            let kind = self.path_type.as_deref().map(ObjectType::to_kind);
            self.collector.contents().report(self.path, problem, kind);
        }
    }

    fn pass_on(&mut self, part: Fragment) -> Outcome {
        match part {
            Fragment::Document(text) => {
                if let Some(piece) = self.piece(text, self.path_type.clone()) {
                    (self.send)(piece);
                }
            }
            Fragment::ListStart(fields) => {
                let items_type = self.items_type(&fields);
                self.list = items_type.map_or(List::Unnamed, |own| List::Flowing(Some(own)));
            }
            Fragment::Item(text) => self.item(text)?,
            Fragment::ListEnd(fields) => self.end_list(&fields)?,
            Fragment::Log(DumpedLog { title, tail }) => {
                if let Some(id) = dumped_log_id(&title) {
                    (self.send)(Piece::new(self.path, Payload::Log(id, tail)));
                }
            }
            Fragment::Lost(problem) => return Err(problem),
        }
        Ok(())
    }

    /// `None` for other YAML or JSON, which is never parsed, and so cannot be damaged.
    fn piece(&mut self, text: Text, implied: Option<Arc<ObjectType>>) -> Option<Piece> {
        let has = |word: &str| memmem::find(&text.bytes, word.as_bytes()).is_some();
        if implied.is_none() && !has("apiVersion") && !has("metadata") {
            return None;
        }
        self.has_objects = true;
        Some(Piece::new(self.path, Payload::Object { text, implied }))
    }

    fn items_type(&self, list_fields: &Text) -> Option<Arc<ObjectType>> {
        let stated = parse::value(list_fields).ok();
        let stated = stated.as_ref().and_then(ObjectType::of_items);
        self.collector.contents().add_list(stated.as_ref());
        stated.map(Arc::new).or_else(|| self.path_type.clone())
    }

    fn item(&mut self, text: Text) -> io::Result<()> {
        if matches!(self.list, List::Unnamed) {
            self.list = match Header::of(&text).kind {
                Some(_) => List::Flowing(None),
                None => List::Held(HeldItems::default()),
            };
        }
        let implied = match &self.list {
            List::Flowing(items_type) => items_type.clone(),
            List::Unnamed | List::Held(_) => None,
        };
        let Some(piece) = self.piece(text, implied) else {
            return Ok(());
        };
        match &mut self.list {
            List::Held(held) => {
                if let Some(full) = held.latest.push(piece) {
                    held.slots.push(held.spool.store(&Compressed::new(&full)?)?);
                }
            }
            List::Unnamed | List::Flowing(_) => (self.send)(piece),
        }
        Ok(())
    }

    fn end_list(&mut self, fields: &Text) -> io::Result<()> {
        let items_type = self.items_type(fields);
        let List::Held(mut held) = std::mem::replace(&mut self.list, List::Unnamed) else {
            return Ok(());
        };
        let mut release = |pieces: Vec<Piece>| {
            for mut piece in pieces {
                if let Payload::Object { implied, .. } = &mut piece.content {
                    implied.clone_from(&items_type);
                }
                (self.send)(piece);
            }
        };
        for slot in held.slots {
            release(held.spool.load(&slot)?);
        }
        release(held.latest.take());
        Ok(())
    }
}

/// Reads `CONTAINER of pod NAMESPACE/NAME`.
fn dumped_log_id(title: &str) -> Option<LogId> {
    let (container, pod_path) = title.split_once(" of pod ")?;
    let (namespace, pod) = pod_path.split_once('/')?;
    Some(LogId {
        namespace: namespace.into(),
        pod: pod.into(),
        container: container.into(),
        previous: false,
    })
}
