//! Who loads the API server, from request counts, queues and slow-request traces.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::diagnose::Evidence;
use crate::diagnose::facts::inventory::RECENT;
use crate::diagnose::facts::reports::Reports;
use crate::model::{
    Kind, Object, Time,
    complaint::Sign,
    machine::Program,
    text,
    view::{Workload, operator},
};

const MAX_CLIENTS: usize = 10;
const WORKLOADS: [&Kind; 5] = [
    &Kind::Deployment,
    &Kind::DaemonSet,
    &Kind::StatefulSet,
    &Kind::DeploymentMetadata,
    &Kind::DaemonSetMetadata,
];

#[derive(Clone, Debug, Default)]
pub struct Client {
    pub user: Option<String>,
    pub user_agent: Option<String>,
    pub workload: Option<String>,
    /// In the current hour, by APIRequestCount.
    pub requests: u64,
    /// Lists slow enough for the server to trace, in the last quarter of an hour.
    pub slow_lists: u64,
    pub queued: u64,
    pub evidence: Vec<Evidence>,
    pub since: Option<Time>,
}

impl Client {
    pub(in crate::diagnose) fn all(reports: &Reports<'_>) -> Vec<Self> {
        let mut clients = BTreeMap::<String, Self>::new();
        for count in reports.state.all(&Kind::ApiRequestCount) {
            let mut by_user = BTreeMap::<&str, (u64, &str)>::new();
            for entry in operator::requests_this_hour(count) {
                let (requests, _) = by_user.entry(entry.user).or_insert((0, entry.user_agent));
                *requests += entry.count;
            }
            for (user, (requests, agent)) in by_user {
                let client = clients.entry(user.to_owned()).or_default();
                if requests > client.requests / 2 {
                    client.evidence = vec![Evidence::fact(
                        count,
                        format!("{user} made {requests} requests this hour"),
                    )];
                    client.user_agent = agent.split('/').next().map(str::to_owned);
                }
                client.requests += requests;
                client.user = Some(user.to_owned());
            }
        }
        for (backend, history) in reports.state.metrics() {
            for (user, queued) in history.latest.iter().flat_map(|(_, sample)| &sample.queued) {
                let client = clients.entry(user.clone()).or_default();
                client.user = Some(user.clone());
                client.queued += u64::from(*queued);
                client.evidence.push(Evidence::new(
                    format!("queues of {backend}"),
                    format!("{queued} requests of {user} wait"),
                    None,
                ));
            }
        }
        for said in reports.said_by(Program::ApiServer, Sign::SlowList, RECENT) {
            let agent = text::between(said.line, "user-agent:", ",")
                .and_then(|agent| agent.split(['/', ' ']).next());
            let Some(agent) = agent.filter(|agent| !agent.is_empty()) else {
                continue;
            };
            let counted = clients
                .iter()
                .filter(|(_, client)| client.user_agent.as_deref() == Some(agent));
            let key = counted
                .max_by_key(|(_, client)| client.requests)
                .map_or(agent, |(key, _)| key)
                .to_owned();
            let client = clients.entry(key).or_default();
            client.user_agent = Some(agent.to_owned());
            client.slow_lists += u64::from(said.count);
            client.since = client.since.into_iter().chain(said.first).min();
            client.evidence.push(said.evidence());
        }
        let mut clients: Vec<_> = clients.into_values().collect();
        clients.sort_by_key(|client| {
            std::cmp::Reverse((
                client.slow_lists / 5,
                client.queued / 5,
                client.requests,
                client.slow_lists,
            ))
        });
        clients.truncate(MAX_CLIENTS);
        for client in &mut clients {
            client.workload = client
                .find_workload(reports)
                .map(|workload| workload.id.to_string());
        }
        clients
    }

    fn find_workload<'a>(&self, reports: &Reports<'a>) -> Option<&'a Object> {
        let account = self
            .user
            .as_ref()
            .and_then(|user| user.strip_prefix("system:serviceaccount:")?.split_once(':'));
        let by_account = account.and_then(|(namespace, name)| {
            let within = |kind| reports.state.within(kind, namespace);
            WORKLOADS.into_iter().flat_map(within).find(|workload| {
                workload.name() == name
                    || (name != "default" && Workload(workload).service_account() == name)
            })
        });
        let mut all = WORKLOADS.iter().flat_map(|kind| reports.state.all(kind));
        by_account.or_else(|| all.find(|one| Some(one.name()) == self.user_agent.as_deref()))
    }

    /// The most useful of its names.
    pub fn name(&self) -> &str {
        let name = self.workload.as_ref().or(self.user.as_ref());
        name.or(self.user_agent.as_ref()).map_or("", String::as_str)
    }

    pub fn load(&self) -> String {
        let figures = [
            (self.requests, "requests this hour"),
            (self.slow_lists, "slow lists"),
            (self.queued, "requests queued"),
        ];
        let shown = figures.iter().filter(|(count, _)| *count > 0);
        let mut shown = shown.map(|(count, what)| format!("{count} {what}"));
        shown.join(", ")
    }
}
