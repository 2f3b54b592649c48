//! Whether an etcd member is lost beyond doubt. Only then may a step remove it, or discard data.

use super::{
    cluster::Cluster, distribution::Distribution, evidence::Evidence, machine::Host,
    servers::is_silence,
};
use crate::model::{
    complaint::Sign,
    machine::{Layout, Program},
    sync_state::SourceId,
    text,
    view::Operand,
};

impl Cluster<'_> {
    /// Whether a master's own etcd says that its data is damaged, or that the others have removed it for good.
    pub fn has_lost_its_data(&self, master: &str) -> bool {
        // On RKE2 and k0s the service opens the data too.
        self.failing_processes().iter().any(|process| {
            let is_removed = || process.lines().any(|said| said.has(Sign::MemberRemoved));
            process.node == master
                && matches!(process.program, Program::Etcd | Program::Supervisor)
                && (process.fails_on(Sign::Corrupt).is_some() || is_removed())
        })
    }

    /// Where a master keeps etcd's data on its machine.
    pub fn etcd_data_folder(&self, master: &str) -> String {
        let usual = match self.distribution() {
            Distribution::K3s => Layout::K3s,
            Distribution::Rke2 => Layout::Rke2,
            Distribution::K0s => Layout::K0s,
            _ => Layout::Kubeadm,
        };
        let of_its_pod = || {
            let pod = self.static_pod(Operand::ETCD, master)?.spec();
            pod.host_path_of(pod.flag("data-dir")?)
        };
        let stated = self.host(master).map(Host::data_folder).or_else(of_its_pod);
        stated
            .as_deref()
            .unwrap_or(usual.data_folder())
            .trim_end_matches('/')
            .to_owned()
    }

    /// Two independent sources must find it silent, and none may hear from it. A refused connection is a sign of life.
    pub fn is_machine_gone(&self, master: &str) -> bool {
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
        if self.host(master).is_some()
            || probe.is_some_and(|probe| !is_silence(probe))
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
