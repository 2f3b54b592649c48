//! Firing alerts, as Prometheus and Alertmanager report them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Json, Time, secrets, text};

const MAX_ALERTS: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub name: String,
    pub severity: String,
    pub summary: String,
    pub since: Option<Time>,
    pub labels: BTreeMap<String, String>,
}

impl Alert {
    /// Reads Prometheus' `alerts` or `rules` response, or Alertmanager's array. `None` if it is none of them.
    pub fn firing_in(response: &Value) -> Option<Vec<Self>> {
        let lists = ["", "data.alerts", "data.groups"].map(|path| response.at(path).is_array());
        let rules = response.items_in("data.groups", "rules");
        let firing = rules
            .flat_map(|rule| rule.items("alerts"))
            .chain(response.items("data.alerts"))
            .chain(response.items(""))
            .filter(|alert| {
                alert.text("state") == "firing" || alert.text("status.state") == "active"
            })
            .map(Self::new);
        // These two fire by design, to prove that alerting works.
        let real = firing.filter(|alert| !matches!(&*alert.name, "Watchdog" | "InfoInhibitor"));
        lists
            .contains(&true)
            .then(|| real.take(MAX_ALERTS).collect())
    }

    fn new(alert: &Value) -> Self {
        let clean = |raw: &str| text::brief(&secrets::redact(raw), 300);
        let mut wordings = ["summary", "message", "description"]
            .into_iter()
            .map(|key| alert.at("annotations").text(key));
        Self {
            name: clean(alert.text("labels.alertname")),
            severity: clean(alert.text("labels.severity")),
            summary: clean(wordings.find(|text| !text.is_empty()).unwrap_or_default()),
            since: alert.time("activeAt").or_else(|| alert.time("startsAt")),
            labels: alert
                .entries("labels")
                .map(|(key, value)| (key.clone(), clean(value.text(""))))
                .collect(),
        }
    }
}
