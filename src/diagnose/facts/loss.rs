//! Whether an etcd member is lost beyond doubt. Only then may a step remove it, or discard data.

use super::{
    cluster::Cluster, evidence::Evidence, machine::Host, process::Process, servers::is_silence,
};
use crate::model::{complaint::Sign, machine::Program, sync_state::SourceId, text};

impl Cluster<'_> {
    /// Whether the master with this name or address has lost etcd's data, or its whole machine.
    pub fn has_lost_its_member(&self, master: &str) -> bool {
        let host = self
            .hosts()
            .iter()
            .find(|host| host.name() == master || host.is_own(master));
        let node = host.map_or(master, Host::name);
        // On RKE2 and k0s the service opens the data too.
        let has_damaged_data = |process: &Process<'_, '_>| {
            process.node == node
                && matches!(process.program, Program::Etcd | Program::Supervisor)
                && process.fails_on(Sign::Corrupt).is_some()
        };
        self.failing_processes().iter().any(has_damaged_data)
            || (host.is_none() && self.is_machine_gone(master))
    }

    /// Two independent sources must find it silent, and none may hear from it. A refused connection is a sign of life.
    fn is_machine_gone(&self, master: &str) -> bool {
        let servers = self.servers();
        let address = self.address_of(master);
        let server = servers
            .all
            .iter()
            .find(|server| self.address_of(server.name) == address);
        let probe = server.and_then(|server| server.history?.latest.as_ref());
        let member = self
            .members()
            .iter()
            .find(|member| self.address_of(&member.name) == address);
        let is_refusing = |evidence: &Evidence| evidence.text.contains("connection refused");
        if probe.is_some_and(|probe| !is_silence(probe))
            || member.is_some_and(|member| member.trouble.iter().any(is_refusing))
        {
            return false;
        }
        let is_missed_by_a_peer = |host: &Host<'_>| {
            let mut lines = host
                .said(Program::Etcd)
                .filter(|said| text::mentions(said.line, address));
            lines.next().is_some_and(|said| said.says(&NO_ANSWER))
        };
        let signs = [
            self.is_node_silent(master),
            probe.is_some() && (servers.seen_directly || !self.hosts().is_empty()),
            member.is_some_and(|member| member.is_missed_by_etcd)
                || self.hosts().iter().any(is_missed_by_a_peer)
                || (probe.is_some() && self.has_lost_quorum()),
            self.does_not_answer_ssh(address),
        ];
        signs.into_iter().filter(|sign| *sign).count() >= 2
    }

    fn does_not_answer_ssh(&self, address: &str) -> bool {
        self.state.sources().iter().any(|(id, source)| {
            let problem = source
                .problem
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default();
            matches!(id, SourceId::Machine(asked) if text::mentions(asked, address))
                && text::contains_any(&problem.to_lowercase(), &NO_ANSWER)
        })
    }
}

const NO_ANSWER: [&str; 3] = ["timed out", "i/o timeout", "no route to host"];
