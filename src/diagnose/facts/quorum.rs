//! What the members' states mean for etcd as a whole.

use super::{
    cluster::{Cluster, Topology},
    members::{Member, every_server_fails_etcd, latest_checks},
    servers::Server,
};
use crate::model::probe::Checks;

impl Cluster<'_> {
    /// How many members there are, and how many of them nothing speaks against.
    pub fn etcd_count(&self) -> (usize, usize) {
        let stated = self
            .conditions_of(&["EtcdMembers"])
            .find_map(|condition| condition.message.split(' ').nth(2)?.parse().ok());
        let all = stated.unwrap_or_else(|| self.members().len().max(self.servers().all.len()));
        let down = self
            .members()
            .iter()
            .filter(|member| member.is_away())
            .count();
        (all, all.saturating_sub(down))
    }

    /// Whether etcd serves no API server at all.
    pub fn has_lost_quorum(&self) -> bool {
        let servers = self.servers();
        let endpoint_fails_etcd = servers
            .endpoint_fault(self)
            .and_then(|probe| probe.outcome.checks())
            .is_some_and(Checks::etcd_fails);
        if every_server_fails_etcd(self.servers())
            || (endpoint_fails_etcd && !servers.seen_directly)
        {
            return true;
        }

        // One passing etcd check proves a quorum. From OpenShift 4.19, a passing /readyz has no such check.
        let endpoint = servers
            .endpoint
            .and_then(|history| history.latest.as_ref()?.outcome.checks());
        let mut answers = servers.all.iter().filter_map(latest_checks).chain(endpoint);
        if answers.any(|checks| checks.passed.iter().any(|check| check == "etcd")) {
            return false;
        }
        let (all, up) = self.etcd_count();
        let is_unplanned = self
            .members()
            .iter()
            .any(|member| member.is_away() && member.planned.is_none());
        is_unplanned && up <= all / 2 && self.topology() != Topology::TwoNode
    }

    /// The API servers that fail their etcd check, while nothing yet tells whose member is at fault.
    pub fn etcd_suspects(&self) -> Vec<&Server<'_>> {
        let fails = |server: &&Server<'_>| {
            server.planned.is_none() && server.failed_checks().is_some_and(Checks::etcd_fails)
        };
        let mut suspects: Vec<_> = self.servers().all.iter().filter(fails).collect();
        if !suspects.is_empty()
            && (self.has_lost_quorum() || self.members().iter().any(Member::is_away))
        {
            suspects.clear();
        }
        suspects
    }

    /// The members that still run while others are down. A restore starts from one of them.
    pub fn etcd_survivors(&self) -> Vec<&Member> {
        let is_probed = every_server_fails_etcd(self.servers());
        let runs = |member: &&Member| {
            !member.is_away()
                && if is_probed {
                    member.port_is_open == Some(true)
                } else {
                    member.is_known
                }
        };
        self.members().iter().filter(runs).collect()
    }

    /// What one more failure would do.
    pub fn etcd_margin(&self) -> String {
        if self.topology() == Topology::TwoNode {
            return "The other node carries the cluster alone.".to_owned();
        }
        let (all, up) = self.etcd_count();
        match up.checked_sub(all / 2 + 1) {
            None => format!("Only {up} of {all} etcd members are known to be up."),
            Some(0) => {
                format!("{up} of {all} etcd members remain: losing one more takes the API down.")
            }
            Some(spare) => {
                format!("{up} of {all} etcd members remain, {spare} more than quorum needs.")
            }
        }
    }
}
