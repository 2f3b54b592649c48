//! Reads one whole list, page by page, pruning each object as its bytes arrive.

use std::{collections::HashSet, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;

use super::{
    Shared,
    client::{Connection, Error},
    items::ListSplitter,
    request::{Collection, Read},
};
use crate::model::{Kind, MAX_EVENTS, Object, Observation, keep_newest_events};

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
}

struct Reader<'a> {
    shared: &'a Shared,
    connection: &'a Connection,
    collection: &'a Collection,
    list: List,
    namespaces: HashSet<Arc<str>>,
    bytes: usize,
}

pub async fn read(
    shared: &Shared,
    connection: &Connection,
    collection: &Collection,
    freshness: &Freshness,
) -> Result<List, Error> {
    let mut reader = Reader {
        shared,
        connection,
        collection,
        list: List::default(),
        namespaces: HashSet::new(),
        bytes: 0,
    };
    reader.list.resource_version = reader.read_pages(freshness).await?;
    Ok(reader.list)
}

impl Reader<'_> {
    /// Returns the list's resource version.
    async fn read_pages(&mut self, freshness: &Freshness) -> Result<Option<String>, Error> {
        let kind = &self.collection.scope.kind;
        let whole = Read::list(self.collection).gzip_if(self.connection.is_far);
        let paged = whole.clone().with("limit", PAGE_SIZE);
        let mut read = match freshness {
            Freshness::AnyCache => whole.with("resourceVersion", 0).with("limit", PAGE_SIZE),
            // With a limit, older servers would go to etcd for this.
            Freshness::NotOlderThan(version) if kind.is_cached() => whole
                .with("resourceVersion", version)
                .with("resourceVersionMatch", "NotOlderThan"),
            _ => paged.clone(),
        };
        let mut tokens = HashSet::new();
        for page in 1..=MAX_PAGES {
            let metadata = self.read_page(&read).await?;
            let mut next = non_empty(metadata.continue_);
            if *kind == Kind::Event {
                let gives_up = page == MAX_EVENT_PAGES && next.take().is_some();
                self.cap_events(gives_up).await;
            }
            let Some(token) = next else {
                return Ok(non_empty(metadata.resource_version));
            };
            read = paged.clone().with("continue", &token);
            if !tokens.insert(token) {
                return Err(Error::Endless(
                    "the server repeats a page of the list".to_owned(),
                ));
            }
        }
        Err(Error::Endless(format!(
            "the list has not ended after {MAX_PAGES} pages"
        )))
    }

    async fn read_page(&mut self, read: &Read) -> Result<ListMeta, Error> {
        let options = &self.shared.options;
        let kind = &self.collection.scope.kind;
        let api_version: Arc<str> = self.collection.api.api_version.as_str().into();
        let mut response = self.connection.get(read, options.request_timeout).await?;
        let mut splitter = ListSplitter::default();
        while let Some(chunk) = response.chunk().await? {
            splitter.push(&chunk, |item| {
                match options.decoder.parse(kind, &api_version, item) {
                    Some(mut object) => {
                        share_namespace(&mut object, &mut self.namespaces);
                        self.bytes += object.size();
                        self.list.objects.push(Arc::new(object));
                    }
                    None => self.list.undecodable += 1,
                }
            });
            if self.bytes > MAX_BYTES {
                return Err(Error::Endless(format!(
                    "the list takes more than {} MiB",
                    MAX_BYTES >> 20
                )));
            }
        }
        match splitter.finish() {
            Some(list) if list["metadata"].is_object() && list.get("items").is_some() => {
                ListMeta::deserialize(&list["metadata"])
                    .map_err(|_| Error::malformed("the list's metadata is malformed"))
            }
            _ => Err(Error::malformed("the list was cut off, or is no list")),
        }
    }

    async fn cap_events(&mut self, gives_up: bool) {
        let dropped = keep_newest_events(&mut self.list.objects, MAX_EVENTS);
        self.bytes -= dropped.iter().map(|event| event.size()).sum::<usize>();
        if gives_up || !dropped.is_empty() {
            let scope = &self.collection.scope;
            let notice = format!("There are too many {scope}; only {MAX_EVENTS} are kept.");
            self.shared.emit(Observation::Notice(notice)).await;
        }
    }
}

/// Thousands of objects then hold one copy of their namespace's name.
fn share_namespace(object: &mut Object, known: &mut HashSet<Arc<str>>) {
    match known.get(&object.id.namespace) {
        Some(namespace) => object.id.namespace = namespace.clone(),
        None => _ = known.insert(object.id.namespace.clone()),
    }
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
