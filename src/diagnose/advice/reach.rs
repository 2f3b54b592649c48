//! Which commands can work in this incident, and what stands in for those that cannot.

use super::{
    Action,
    command::{Command, Needs},
};
use crate::{
    diagnose::{
        Cluster,
        servers::{LUCKY_STREAK, Server},
    },
    model::{complaint::Target, log::LogId, probe::ServerState, view::Pod},
};

/// How kubectl can reach the API now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiAccess<'a> {
    Endpoint,
    /// Straight to the API server at this address, since the endpoint may lead to a wrong one or to none.
    Direct(&'a str),
    Down,
}

impl<'a> Cluster<'a> {
    /// Logs come through the tunnel to the nodes, where there is one.
    fn is_tunnel_down(&self) -> bool {
        self.witnesses()
            .iter()
            .any(|witness| witness.quote.complaint_of(&Target::Tunnel).is_some())
    }

    /// Whether `exec` and the like get through to a node.
    pub(super) fn reaches_kubelet(&self, node: &str) -> bool {
        self.api_access() != ApiAccess::Down && !self.is_tunnel_down() && !self.is_node_down(node)
    }

    /// Whether some connections through the endpoint may go to an API server that fails.
    fn may_reach_a_failing_server(&self) -> bool {
        let servers = self.servers();
        let may_be_in_the_pool = |server: &Server<'_>| match server.state {
            // A balancer does not check certificates.
            ServerState::BadCertificate => true,
            // One that checks only the port keeps these. It takes a while to see that ours does not.
            ServerState::Unready | ServerState::Hung if server.planned.is_none() => server
                .history
                .and_then(|history| history.failing_since)
                .is_some_and(|since| self.clock - since < LUCKY_STREAK),
            _ => false,
        };
        servers.all.iter().any(may_be_in_the_pool) || servers.endpoint_may_lead_to_a_lost_one(self)
    }

    pub fn api_access(&self) -> ApiAccess<'a> {
        if self.has_lost_quorum() {
            return ApiAccess::Down;
        }
        let servers = self.servers();
        let endpoint_answers = servers.endpoint_fault(self).is_none();
        if endpoint_answers && !self.may_reach_a_failing_server() {
            return ApiAccess::Endpoint;
        }
        match servers.ready().find_map(|server| server.address) {
            Some(address) => ApiAccess::Direct(address),
            None if endpoint_answers => ApiAccess::Endpoint,
            None => ApiAccess::Down,
        }
    }
}

/// `commands`, each replaced or left out if it cannot work.
pub fn usable(cluster: &Cluster<'_>, commands: Vec<Command>) -> Vec<Command> {
    let mut usable = Vec::new();
    for command in commands {
        if let Some(command) = working_form(cluster, command)
            && !usable.contains(&command)
        {
            usable.push(command);
        }
    }
    usable
}

/// Replaces an action's command, or takes it away, if it cannot work.
pub fn make_usable(cluster: &Cluster<'_>, action: &mut Action) {
    let Some(command) = action.command.take() else {
        return;
    };
    let command = Command {
        command,
        why: "",
        needs: action.needs.clone(),
    };
    action.command = working_form(cluster, command).map(|working| working.command);
}

fn working_form(cluster: &Cluster<'_>, command: Command) -> Option<Command> {
    let api_works = cluster.api_access() != ApiAccess::Down;
    match &command.needs {
        Needs::Nothing => Some(command),
        Needs::Api if api_works => Some(command),
        Needs::Api => None,
        Needs::Log(log) => working_log(cluster, log, api_works),
    }
}

fn working_log(cluster: &Cluster<'_>, log: &LogId, api_works: bool) -> Option<Command> {
    let pod = Pod(cluster.state.get(&log.pod_id())?);
    let node = pod.scheduled_to()?;
    if cluster.is_node_silent(node) {
        return Some(cluster.kubelet_log(node));
    }
    if !api_works || cluster.is_tunnel_down() {
        return Some(cluster.containers_on(node, &log.container));
    }
    let container = pod.container(&log.container);
    let has_run = container
        .is_none_or(|container| container.started().is_some() || container.exited_at().is_some());
    if !has_run {
        return Some(cluster.describe(&pod.0.id));
    }
    let has_restarted = container.is_some_and(|container| container.restarts() > 0);
    Some(cluster.show_log(&pod.log(&log.container, log.previous && has_restarted)))
}
