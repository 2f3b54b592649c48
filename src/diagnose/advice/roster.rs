//! The masters, as a repair of etcd must see them: which are lost beyond doubt, and which can be relied on.

use itertools::Itertools;

use super::reach::ApiAccess;
use crate::{
    diagnose::{
        Cluster, Distribution,
        facts::{machine::Host, said::Said},
    },
    model::{
        Span,
        address::host_of,
        complaint::Sign,
        machine::{Layout, Program},
        text,
        view::Operand,
    },
};

pub(super) struct Roster<'c, 'a> {
    cluster: &'c Cluster<'a>,
    pub masters: Vec<&'c str>,
    /// Their data is of no use, and their machines are there.
    pub damaged: Vec<&'c str>,
    pub gone: Vec<&'c str>,
}

impl<'c, 'a> Roster<'c, 'a> {
    /// `peers` are the addresses of members that only a log tells of.
    pub fn new(cluster: &'c Cluster<'a>, peers: &'c [String]) -> Self {
        let mut names: Vec<&str> = cluster.masters.iter().map(|node| node.name()).collect();
        let hosts = || {
            cluster
                .hosts()
                .iter()
                .filter(|host| host.is_control_plane())
        };
        if names.is_empty() {
            for backend in cluster.state.backends() {
                names.push(backend.node.as_deref().unwrap_or(backend.address.host()));
            }
            let lists =
                hosts().filter_map(|host| host.machine.setting(Program::Etcd, "--initial-cluster"));
            let members = lists.flat_map(|list| list.value.split(','));
            names.extend(members.filter_map(|member| Some(host_of(member.split_once('=')?.1))));
            names.extend(peers.iter().map(String::as_str));
        }
        let mut masters: Vec<_> = hosts().map(Host::name).collect();
        for name in names {
            let address = cluster.address_of(name);
            let is_listed = masters
                .iter()
                .any(|known| cluster.address_of(known) == address);
            if !is_listed && !hosts().any(|host| host.is_own(address)) {
                masters.push(name);
            }
        }
        let (damaged, mut gone): (Vec<&str>, Vec<&str>) = masters
            .iter()
            .partition(|name| cluster.has_lost_its_data(name));
        gone.retain(|name| cluster.is_machine_gone(name));
        Self {
            cluster,
            masters,
            damaged,
            gone,
        }
    }

    pub fn is_lost(&self, node: &str) -> bool {
        self.damaged.contains(&node) || self.gone.contains(&node)
    }

    pub fn has_quorum(&self) -> bool {
        let lost = self.damaged.len() + self.gone.len();
        self.cluster.api_access() != ApiAccess::Down && lost * 2 < self.masters.len()
    }

    /// The masters that nothing speaks against.
    pub fn healthy(&self) -> impl Iterator<Item = &'c str> {
        let cluster = self.cluster;
        self.masters.iter().copied().filter(move |name| {
            let mut members = cluster.members().iter();
            let is_away = members.any(|member| member.name == *name && member.is_away());
            let mut down = cluster.host(name).into_iter().flat_map(|host| host.down());
            let fails = down.any(|program| program <= Program::Etcd);
            !is_away && !fails && !cluster.is_node_down(name) && !self.is_lost(name)
        })
    }

    /// False only where it is known that the master's datastore is elsewhere, or is not etcd.
    pub fn holds_a_member(&self, node: &str) -> bool {
        let cluster = self.cluster;
        match (cluster.distribution(), cluster.node(node)) {
            _ if cluster.static_pod(Operand::ETCD, node).is_some() => true,
            (Distribution::K3s | Distribution::Rke2, Some(node)) => {
                node.has_key_under("node-role.kubernetes.io/etcd")
            }
            (Distribution::Kubeadm, _) => {
                cluster.static_pods(Operand::ETCD).next().is_some()
                    || cluster.static_pods(Operand::API_SERVER).next().is_none()
            }
            _ => true,
        }
    }

    /// The id of the member at `peer_url`, if the healthy members are calling it now, and all by one id. What the
    /// member itself logs proves nothing: without its data, it makes up an id that no list has.
    pub fn member_id(&self, peer_url: &str) -> Option<&'a str> {
        let address = peer_url.split_once("://")?.1;
        let mut calls = self
            .cluster
            .said_by(Program::Etcd, Sign::PeerDown, Span::minutes(1));
        calls.retain(|said| said.is_current && said.address() == Some(address));
        calls.retain(|said| self.healthy().any(|name| said.node == Some(name)));
        let id = |said: &Said<'a>| text::between(said.line, r#""remote-peer-id":""#, "\"");
        let id = calls.iter().filter_map(id).all_equal_value().ok()?;
        u64::from_str_radix(id, 16).is_ok().then_some(id)
    }

    /// The one member that is left, where quorum went with all the others.
    pub fn survivor(&self) -> Option<&'c str> {
        let left = self.masters.iter().filter(|name| !self.is_lost(name));
        let only = left.exactly_one().ok()?;
        (self.masters.len() > 1 && !self.has_quorum()).then_some(only)
    }

    /// Whether no member has data to start from. The files of kubeadm's first master name no other, but without an
    /// endpoint of its own, it can have none.
    pub fn is_all_lost(&self) -> bool {
        let is_alone = |host: &Host<'_>| {
            let machine = &host.machine;
            let config = machine.kubeconfig("/etc/kubernetes/admin.conf");
            let server = config.and_then(|config| config.server.as_ref());
            let own = machine.setting(Program::ApiServer, "--advertise-address");
            let has_no_endpoint = server
                .zip(own)
                .is_some_and(|(server, own)| host_of(server) == own.value);
            !host.has_peers() && (host.layout() != Layout::Kubeadm || has_no_endpoint)
        };
        let are_all_known = self.masters.len() > 1
            || !self.cluster.masters.is_empty()
            || self.cluster.hosts().iter().all(is_alone);
        are_all_known
            && !self.damaged.is_empty()
            && self.masters.iter().all(|name| self.is_lost(name))
    }
}
