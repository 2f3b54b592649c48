//! Starts and stops the readers of a run, so that they match what the diagnosis wants.

use std::{sync::Arc, time::Duration};

use tokio::{sync::watch, time::sleep};

use super::{
    Demand, Shared, backends::Backends, credentials, logs::Logs, prober, prometheus, request::Read,
    watchers::Watchers,
};
use crate::model::{Observation, probe::ProbeTarget, wants::Priority};

const VERSION_INTERVAL: Duration = Duration::from_mins(15);
const VERSION_RETRY: Duration = Duration::from_mins(1);

pub async fn run(shared: Arc<Shared>, mut demands: watch::Receiver<Demand>) {
    let mut backends = Backends::start(shared.clone()).await;
    let mut watchers = Watchers::start(shared.clone());
    let mut logs = Logs::default();
    let mut tasks = prober::start(&shared, ProbeTarget::Endpoint);
    tasks.spawn(credentials::keep_current(shared.clone()));
    tasks.spawn(follow_version(shared.clone()));

    // A single check shows nothing until all is in, so it holds nothing back.
    let mut admitted = if shared.options.follow {
        Priority::Masters
    } else {
        Priority::Bulk
    };
    let mut reads_prometheus = false;
    loop {
        let demand = demands.borrow_and_update().clone();
        admitted = admitted.max(demand.wants.admitted);
        watchers.update(&demand, admitted).await;
        backends.update(&demand).await;
        if admitted >= Priority::Platform {
            logs.update(&shared, &demand).await;
            if !reads_prometheus && (demand.wants.monitoring || shared.probing.prometheus.is_some())
            {
                reads_prometheus = true;
                tasks.spawn(prometheus::run(shared.clone()));
            }
        }
        // While we wait, an old state would only hold memory.
        drop(demand);
        if demands.changed().await.is_err() {
            return;
        }
    }
}

async fn follow_version(shared: Arc<Shared>) {
    loop {
        match read_version(&shared).await {
            Some(version) => {
                shared.emit(Observation::ServerVersion(version)).await;
                sleep(VERSION_INTERVAL).await;
            }
            None => sleep(VERSION_RETRY).await,
        }
    }
}

async fn read_version(shared: &Shared) -> Option<String> {
    let mut response = shared.get(&Read::path("/version")).await.ok()?;
    let answer = response.json().await.ok()?;
    answer["gitVersion"].as_str().map(str::to_owned)
}
