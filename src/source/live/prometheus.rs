//! Firing alerts and the vitals, from the Prometheus in the config or from OpenShift's Thanos route.

use std::{sync::Arc, time::Duration};

use chrono::Utc;
use http::{HeaderMap, Uri, header::AUTHORIZATION};
use rustls::pki_types::CertificateDer;
use serde_json::Value;
use tokio::{sync::OnceCell, time::sleep};

use super::{
    Shared,
    backoff::jitter,
    client::{Connection, Error},
    dial::{Peer, Trail},
    proxy::Proxies,
    request::{INGRESS_CA, Read, THANOS_ROUTE},
    tls::{TlsTrust, certificates_in},
};
use crate::model::{
    Json, Observation, Time,
    alert::Alert,
    sync_state::{SourceId, SyncState},
    vitals::{self, Reading},
    wants::{ALERTS_INTERVAL, VITALS_INTERVAL},
};

const TIMEOUT: Duration = Duration::from_secs(10);
const STEP_SECONDS: i64 = VITALS_INTERVAL.as_secs() as i64;
const RETRY_INTERVAL: Duration = Duration::from_mins(1);

const TO_READ_ALERTS: &str = "read alerts (cluster-monitoring-view)";
const TO_QUERY: &str = "query Prometheus (cluster-monitoring-view)";

struct Prometheus {
    shared: Arc<Shared>,
    /// Once found, it is kept, and so works while the API is down.
    peer: OnceCell<Peer>,
}

pub async fn run(shared: Arc<Shared>) {
    let peer = OnceCell::new();
    let prometheus = Prometheus { shared, peer };
    if prometheus.shared.options.follow {
        tokio::join!(prometheus.follow_alerts(), prometheus.follow_vitals());
    } else {
        prometheus.follow_alerts().await;
    }
}

impl Prometheus {
    async fn follow_alerts(&self) {
        self.shared.mark(SourceId::Alerts, SyncState::Loading).await;
        loop {
            let pause = match self.read_alerts().await {
                Ok(alerts) => {
                    self.shared.emit(Observation::Alerts(alerts)).await;
                    ALERTS_INTERVAL
                }
                Err(error) => self.fail(SourceId::Alerts, &error, TO_READ_ALERTS).await,
            };
            sleep(jitter(pause)).await;
        }
    }

    /// The first query fills the charts, and each later one adds what has come since.
    async fn follow_vitals(&self) {
        let shared = &self.shared;
        shared.mark(SourceId::Prometheus, SyncState::Loading).await;
        let mut read_until = Time::MIN_UTC;
        loop {
            let now = Utc::now();
            let from = read_until.max(now - vitals::HISTORY);
            let pause = match self.read_vitals(from, now).await {
                Ok(readings) => {
                    read_until = now;
                    shared.emit(Observation::Vitals(readings)).await;
                    shared.mark(SourceId::Prometheus, SyncState::Fresh).await;
                    VITALS_INTERVAL
                }
                Err(error) => self.fail(SourceId::Prometheus, &error, TO_QUERY).await,
            };
            sleep(jitter(pause)).await;
        }
    }

    async fn fail(&self, id: SourceId, error: &Error, right: &str) -> Duration {
        self.shared.fail(id, error, right, RETRY_INTERVAL).await
    }

    async fn read_alerts(&self) -> Result<Vec<Alert>, Error> {
        let response = self.get(&Read::path("/api/v1/alerts")).await?;
        Alert::firing_in(&response)
            .ok_or_else(|| Error::malformed("the answer is no list of alerts"))
    }

    async fn read_vitals(&self, from: Time, until: Time) -> Result<Vec<Reading>, Error> {
        // Whole steps back from `until`, so that the last point is the present.
        let steps = (until - from).num_seconds() / STEP_SECONDS;
        let read = Read::path("/api/v1/query_range")
            .with("query", vitals::prometheus_query())
            .with("start", until.timestamp() - steps * STEP_SECONDS)
            .with("end", until.timestamp())
            .with("step", STEP_SECONDS)
            .gzip_if(true);
        let response = self.get(&read).await?;
        vitals::of_prometheus(&response)
            .ok_or_else(|| Error::malformed("the answer is no result of a query"))
    }

    async fn get(&self, read: &Read) -> Result<Value, Error> {
        let peer = self.peer.get_or_try_init(|| self.find()).await?;
        let connection =
            Connection::open(peer, None, self.authentication(peer), &mut Trail::default()).await?;
        connection.get(read, TIMEOUT).await?.json().await
    }

    /// Only the token, and only over verified TLS: to the cluster's own route, or where the config says so.
    fn authentication(&self, peer: &Peer) -> Option<HeaderMap> {
        let probing = &self.shared.probing;
        let is_trusted = probing.prometheus.is_none() || probing.prometheus_gets_credentials;
        let token = self.shared.access().headers.get(AUTHORIZATION)?.clone();
        (is_trusted && peer.verifies()).then(|| HeaderMap::from_iter([(AUTHORIZATION, token)]))
    }

    async fn find(&self) -> Result<Peer, Error> {
        let (url, mut roots, proxies) = match self.shared.probing.prometheus.clone() {
            Some(url) => (
                url,
                Vec::new(),
                Proxies::new(None).map_err(Error::malformed)?,
            ),
            None => {
                let (url, roots) = self.find_thanos().await?;
                (url, roots, self.shared.access().peer.proxies.clone())
            }
        };
        if let Some(cluster) = &self.shared.access().peer.trust {
            roots.extend(cluster.roots.iter().cloned());
        }
        let trust = match url.scheme_str() {
            Some("http") => None,
            _ => Some(TlsTrust::system(roots).map_err(Error::malformed)?),
        };
        Peer::new(&url, trust, proxies).map_err(Error::malformed)
    }

    /// Its route, and the ingress CA.
    async fn find_thanos(&self) -> Result<(Uri, Vec<CertificateDer<'static>>), Error> {
        let connection = self.shared.link.connection().await?;
        let mut response = connection.get(&Read::path(THANOS_ROUTE), TIMEOUT).await?;
        let url = format!("https://{}", response.json().await?.text("spec.host"));
        let url = url.parse().map_err(Error::malformed)?;
        // The route may have a public certificate, so it is worth trying without the ingress CA.
        let config_map = match connection.get(&Read::path(INGRESS_CA), TIMEOUT).await {
            Ok(mut response) => response.json().await?,
            Err(_) => Value::Null,
        };
        let bundle = config_map["data"]["ca-bundle.crt"].text("");
        Ok((url, certificates_in(bundle.as_bytes())))
    }
}
