//! Starts and stops the readers of a run, so that they match what the diagnosis wants.

use std::{sync::Arc, time::Duration};

use tokio::{sync::watch, task::JoinSet, time::sleep};

use super::{
    Demand, Shared, backends::Backends, client::Error, credentials, link::Link, logs::Logs,
    metrics, prober, prometheus, request::Read, watchers::Watchers,
};
use crate::model::{Json, Observation, probe::ProbeTarget, wants::Priority};

const VERSION_INTERVAL: Duration = Duration::from_mins(15);
const VERSION_RETRY: Duration = Duration::from_mins(1);

pub async fn run(shared: Arc<Shared>, mut demands: watch::Receiver<Demand>) {
    let mut backends = Backends::start(shared.clone()).await;
    let mut watchers = Watchers::start(shared.clone());
    let link = watchers.first_link();
    let mut logs = Logs::new(shared.clone(), link.clone());

    let mut tasks = JoinSet::new();
    tasks.spawn(prober::run(shared.clone(), ProbeTarget::Endpoint));
    tasks.spawn(credentials::keep_current(shared.clone()));
    tasks.spawn(follow_version(shared.clone(), link.clone()));
    if shared.options.measure {
        tasks.spawn(metrics::sample_endpoint(shared.clone(), link.clone()));
    }

    let mut admitted = Priority::Masters;
    let mut reads_prometheus = false;
    loop {
        let demand = demands.borrow_and_update().clone();
        admitted = admitted.max(demand.wants.admitted);
        if !shared.options.follow {
            admitted = admitted.max(demand.wants.admitted.one_ahead());
        }
        watchers.update(&demand, admitted).await;
        backends.update(&demand).await;
        if admitted >= Priority::Platform {
            logs.update(&demand).await;
            if !reads_prometheus && (demand.wants.monitoring || shared.probing.prometheus.is_some())
            {
                reads_prometheus = true;
                tasks.spawn(prometheus::run(shared.clone(), link.clone()));
            }
        }
        // While we wait, an old state would only hold memory.
        drop(demand);
        if demands.changed().await.is_err() {
            return;
        }
    }
}

async fn follow_version(shared: Arc<Shared>, link: Arc<Link>) {
    loop {
        match read_version(&shared, &link).await {
            Ok(version) => {
                shared.emit(Observation::ServerVersion(version)).await;
                sleep(VERSION_INTERVAL).await;
            }
            Err(_) => sleep(VERSION_RETRY).await,
        }
    }
}

async fn read_version(shared: &Shared, link: &Link) -> Result<String, Error> {
    let connection = link.connection().await?;
    let mut response = connection
        .get(&Read::path("/version"), shared.options.request_timeout)
        .await?;
    match response.json().await?.at("gitVersion").as_str() {
        Some(version) => Ok(version.to_owned()),
        None => Err(Error::malformed("the answer names no version")),
    }
}
