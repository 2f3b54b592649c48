//! Reads one whole list, page by page, pruning each object as its bytes arrive.

use std::{collections::HashSet, hash::Hash, sync::Arc};

use bytes::Bytes;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;

use super::{
    Shared,
    client::{Connection, Error, Response},
    items::ListSplitter,
    protobuf::MessageSplitter,
    request::{Collection, Read},
};
use crate::model::{
    Kind, MAX_EVENTS, Object, Observation,
    decoder::{Decoder, Detail},
    health::Assessment,
    keep_newest_events,
};

const PAGE_SIZE: usize = 500;
const MAX_PAGES: usize = 200;
/// Events are paged out of etcd itself, so reading them all from a storm would add to it.
const MAX_EVENT_PAGES: usize = 40;
/// Of memory, for the pruned objects of one list.
const MAX_BYTES: usize = 256 << 20;

/// How new the list must be.
#[derive(Clone, Debug, PartialEq)]
pub enum Freshness {
    AnyCache,
    NotOlderThan(String),
    FromEtcd,
}

#[derive(Default)]
pub struct List {
    pub objects: Vec<Arc<Object>>,
    /// The version to watch from. An aggregated API may have none.
    pub resource_version: Option<String>,
    /// How many of its items could not be decoded.
    pub undecodable: usize,
    namespaces: HashSet<Arc<str>>,
    assessments: HashSet<Arc<Assessment>>,
    bytes: usize,
}

pub async fn read(
    shared: &Shared,
    connection: &Connection,
    collection: &Collection,
    freshness: &Freshness,
) -> Result<List, Error> {
    let scope = &collection.scope;
    let mut whole = Read::list(collection).gzip_if(connection.is_far);
    let may_skip_bulk = shared.options.decoder.detail == Detail::Lean && !collection.metadata_only;
    if may_skip_bulk && MessageSplitter::of(&scope.kind).is_some() {
        whole = whole.into_protobuf();
    }
    let paged = whole.clone().with("limit", PAGE_SIZE);
    let mut read = match freshness {
        Freshness::AnyCache => whole.with("resourceVersion", 0).with("limit", PAGE_SIZE),
        // With a limit, older servers would go to etcd for this.
        Freshness::NotOlderThan(version) if scope.kind.is_cached() => whole
            .with("resourceVersion", version)
            .with("resourceVersionMatch", "NotOlderThan"),
        _ => paged.clone(),
    };
    let mut list = List::default();
    let mut tokens = HashSet::new();
    for page in 1..=MAX_PAGES {
        let response = connection.get(&read, shared.options.request_timeout);
        let metadata = list
            .read_page(response.await?, collection, &shared.options.decoder)
            .await?;
        let mut next = non_empty(metadata.continue_);
        if scope.kind == Kind::Event {
            let gives_up = page == MAX_EVENT_PAGES && next.take().is_some();
            let dropped = keep_newest_events(&mut list.objects, MAX_EVENTS);
            list.bytes -= dropped.iter().map(|event| event.size()).sum::<usize>();
            if gives_up || !dropped.is_empty() {
                let notice = format!("There are too many {scope}; only {MAX_EVENTS} are kept.");
                shared.emit(Observation::Notice(notice)).await;
            }
        }
        let Some(token) = next else {
            list.resource_version = non_empty(metadata.resource_version);
            return Ok(list);
        };
        read = paged.clone().with("continue", &token);
        if !tokens.insert(token) {
            let why = "the server repeats a page of the list";
            return Err(Error::Endless(why.to_owned()));
        }
    }
    let why = format!("the list has not ended after {MAX_PAGES} pages");
    Err(Error::Endless(why))
}

impl List {
    async fn read_page(
        &mut self,
        mut response: Response,
        collection: &Collection,
        decoder: &Decoder,
    ) -> Result<ListMeta, Error> {
        let api_version: Arc<str> = collection.api.api_version.as_str().into();
        let kind = &collection.scope.kind;
        let metadata = if response.is_protobuf()
            && let Some(mut splitter) = MessageSplitter::of(kind)
        {
            let admit = |json| decoder.admit_as(kind.clone(), api_version.clone(), json);

            while let Some(chunk) = self.next_chunk(&mut response).await? {
                splitter.push(&chunk, |json| self.add(json.map(admit)));
            }
            splitter.finish()
        } else {
            let mut splitter = ListSplitter::default();
            while let Some(chunk) = self.next_chunk(&mut response).await? {
                splitter.push(&chunk, |item| {
                    self.add(decoder.parse(kind, &api_version, item))
                });
            }
            splitter.finish()
        };
        let metadata =
            metadata.ok_or_else(|| Error::malformed("the list was cut off, or is no list"))?;
        ListMeta::deserialize(metadata)
            .map_err(|_| Error::malformed("the list's metadata is malformed"))
    }

    async fn next_chunk(&self, response: &mut Response) -> Result<Option<Bytes>, Error> {
        if self.bytes > MAX_BYTES {
            let why = format!("the list takes more than {} MiB", MAX_BYTES >> 20);
            return Err(Error::Endless(why));
        }
        Ok(response.chunk().await?)
    }

    fn add(&mut self, decoded: Option<Object>) {
        let Some(mut object) = decoded else {
            self.undecodable += 1;
            return;
        };
        share(&mut self.namespaces, &mut object.id.namespace);
        if let Some(assessment) = &mut object.assessment {
            share(&mut self.assessments, assessment);
        }
        self.bytes += object.size();
        self.objects.push(Arc::new(object));
    }
}

/// Thousands of objects then hold one copy of what they have in common.
fn share<T: Eq + Hash + ?Sized>(known: &mut HashSet<Arc<T>>, value: &mut Arc<T>) {
    match known.get(value) {
        Some(same) => *value = same.clone(),
        None => _ = known.insert(value.clone()),
    }
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
