//! An error that has stopped is history, and so is one that ended with an outage.

use super::{cluster::Cluster, inventory::BLIP, said::Said};
use crate::model::{
    Span, Time, complaint::Sign, machine::Program, probe::ProbeHistory, view::Operand,
};

/// For this long after an outage, the requests that it held up are still timing out.
const AFTERMATH: Span = Span::seconds(30);

impl<'a> Cluster<'a> {
    /// When an API server or an etcd member was last away, of those that are not lost now.
    pub fn last_recovery(&self) -> Option<Time> {
        let pods = [Operand::API_SERVER, Operand::ETCD]
            .into_iter()
            .flat_map(|operand| self.static_pods(operand));
        let ready = pods.filter_map(|pod| pod.0.condition_if_true("Ready")?.since());
        let servers = self.servers();
        let found = servers
            .all
            .iter()
            .filter(|server| servers.lost().all(|lost| lost.name != server.name));
        let endpoint = servers.endpoint.filter(|_| servers.lost().next().is_none());
        let histories = found.filter_map(|server| server.history).chain(endpoint);
        let faults = histories.filter_map(ProbeHistory::last_failed);
        ready.chain(faults.map(|at| at + self.skew())).max()
    }

    /// A program exits when it loses the API, and the kubelet's back-off may outlast that.
    pub fn has_just_recovered(&self) -> bool {
        self.last_recovery()
            .is_some_and(|recovered| self.age(recovered) < BLIP)
    }

    /// Whether a line has neither stopped, nor ended when a lost server or member came back.
    pub fn still_holds(&self, said: &Said<'_>) -> bool {
        said.is_current
            && (said.last.is_none() || said.last > self.last_recovery().map(|at| at + AFTERMATH))
    }

    pub fn still_said_by(&self, program: Program, sign: Sign, window: Span) -> Vec<Said<'a>> {
        let mut said = self.said_by(program, sign, window);
        said.retain(|said| self.still_holds(said));
        said
    }
}
