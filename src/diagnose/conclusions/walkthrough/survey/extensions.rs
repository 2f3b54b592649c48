//! The steps about what has been added to the API, and about events.

use itertools::Itertools;

use super::Survey;
use crate::{
    diagnose::{Cluster, Evidence, cluster::RECENT},
    model::{
        Kind, Presence, Scope,
        health::{Health, Tally},
        sync_state::{SourceId, SyncState},
        text,
        view::{ServiceRef, Webhook},
    },
};

pub fn admission(cluster: &Cluster<'_>) -> Survey {
    let webhooks = text::count(Webhook::all(cluster.state).count(), "webhook");
    let closed = Webhook::all(cluster.state).filter(|webhook| webhook.fails_closed());
    let services = closed.filter_map(|webhook| webhook.service());
    let unchecked: Vec<_> = services
        .filter(|service| !is_known(cluster, *service))
        .collect();
    let count = text::count(unchecked.len(), "fail-closed webhook");
    let survey = match unchecked.first() {
        Some(service) => Survey::unknown(format!(
            "{count} could not be checked: the Service {service} or its endpoints were not read"
        )),
        None => Survey::ok(format!("{webhooks}; nothing is seen to block requests")),
    };
    let heaviest = cluster.clients().iter().take(5);
    let loads = heaviest
        .map(|client| Evidence::new(format!("client {}", client.name()), client.load(), None));
    survey
        .evidence(loads)
        .rests_on(cluster, &Scope::all(Kind::ApiService))
        .rests_on(cluster, &Scope::all(Kind::MutatingWebhooks))
        .rests_on(cluster, &Scope::all(Kind::ValidatingWebhooks))
}

/// Whether we would know it if the Service were gone, or had no endpoints.
fn is_known(cluster: &Cluster<'_>, service: ServiceRef<'_>) -> bool {
    let state = cluster.state;
    match state.presence(&Kind::Service, service.namespace, service.name) {
        Presence::Found(_) => service.ready_endpoints(state).is_some(),
        Presence::Absent => true,
        Presence::Unknown => false,
    }
}

pub fn extensions(cluster: &Cluster<'_>) -> Survey {
    let loading = cluster.kinds_loading();
    if loading > 0 {
        return Survey::unknown(format!("still loading {}", text::count(loading, "kind")));
    }
    let unread = cluster.state.sources().iter().filter(|(id, source)| {
        matches!(id, SourceId::Objects(scope) if scope.kind.is_custom())
            && source.state != SyncState::Fresh
    });
    if let unread @ 1.. = unread.count() {
        return Survey::unknown(format!("{} could not be read", text::count(unread, "kind")));
    }

    let extensions = cluster.extensions();
    let crds = text::count(
        extensions
            .iter()
            .map(|extension| extension.crds.len())
            .sum(),
        "CRD",
    );
    let tally: Tally = extensions.iter().map(|extension| extension.tally).sum();
    let present = Health::ALL
        .into_iter()
        .filter(|health| tally.of(*health) > 0);
    let counts = present.map(|health| format!("{} {}", tally.of(health), health.word()));
    let summary = match counts.rev().join(", ").as_str() {
        "" => format!("{crds}, and no resources"),
        counts => format!("{crds}; resources: {counts}"),
    };
    Survey::ok(summary).rests_on(cluster, &Scope::all(Kind::Crd))
}

pub fn events(cluster: &Cluster<'_>) -> Survey {
    let warnings = || {
        cluster
            .events_within(RECENT)
            .filter(|event| event.is_warning())
    };
    let count = text::count(warnings().count(), "warning");
    Survey::ok(format!("{count} in the last {}", text::span(RECENT)))
        .evidence(warnings().map(Evidence::event))
        .rests_on_events(cluster)
}
