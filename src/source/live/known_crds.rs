//! The CRDs that were last listed, kept on disk. With their schemas they are the longest list by far, and they seldom
//! change, so the server is first asked only for their metadata.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    Shared,
    client::{Connection, Error},
    list::{self, Freshness, List},
    remembered,
    request::Collection,
};
use crate::model::{
    Object,
    decoder::{Decoder, Detail},
    view::Crd,
};

/// Another release may keep other fields of a CRD.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct KnownCrds {
    release: String,
    crds: Vec<Arc<Object>>,
}

/// The same list as `list::read` gives.
pub async fn read(
    shared: &Shared,
    connection: &Connection,
    collection: &Collection,
    freshness: &Freshness,
) -> Result<List, Error> {
    let decoder = &shared.options.decoder;
    let (Some(folder), Detail::Lean) = (&shared.options.state_folder, decoder.detail) else {
        return list::read(shared, connection, collection, freshness).await;
    };
    let path = remembered::path(&folder.join("crds"), &shared.access().peer.url());
    if let Some(known) = load(&path, decoder) {
        let metadata = Collection {
            metadata_only: true,
            ..collection.clone()
        };
        match list::read(shared, connection, &metadata, freshness).await {
            Ok(mut list) if list.undecodable == 0 && are_the_same(&list.objects, &known) => {
                list.objects = known;
                return Ok(list);
            }
            // A proxy may not serve metadata alone.
            Err(error) if error.code() != Some(406) => return Err(error),
            _ => {}
        }
    }
    let list = list::read(shared, connection, collection, freshness).await?;
    let known = KnownCrds {
        release: RELEASE.to_owned(),
        crds: list.objects.clone(),
    };
    if let Err(error) = remembered::replace(&path, &known) {
        tracing::info!(%error, "the CRDs cannot be remembered");
    }
    Ok(list)
}

fn load(path: &Path, decoder: &Decoder) -> Option<Vec<Arc<Object>>> {
    let KnownCrds { release, mut crds } =
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    for crd in &mut crds {
        decoder.readmit(Arc::make_mut(crd));
    }
    (release == RELEASE && !crds.is_empty()).then_some(crds)
}

fn are_the_same(listed: &[Arc<Object>], known: &[Arc<Object>]) -> bool {
    fn states(crds: &[Arc<Object>]) -> Option<BTreeSet<&(String, String)>> {
        crds.iter().map(|crd| Crd(crd).uid_and_version()).collect()
    }
    states(listed).is_some_and(|listed| Some(listed) == states(known))
}
