//! Which commands can work in this incident.

use crate::{
    diagnose::{
        Cluster,
        servers::{LUCKY_STREAK, Server},
    },
    model::{
        complaint::Target,
        probe::{Probe, ServerState},
    },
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
    pub fn endpoint_probe(&self) -> Option<&'a Probe> {
        self.servers().endpoint?.latest.as_ref()
    }

    /// Logs come through the tunnel to the nodes, where there is one.
    pub(super) fn is_tunnel_down(&self) -> bool {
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
            ServerState::Unready | ServerState::Hung if server.planned.is_none() => {
                let since = server.history.and_then(|history| history.failing_since);
                since.is_some_and(|since| self.clock - since < LUCKY_STREAK)
            }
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
