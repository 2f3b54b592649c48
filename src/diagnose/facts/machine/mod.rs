//! What a machine's evidence shows: which of its programs run, what each last said, and where its files disagree.

mod files;
mod run_state;
mod words;

use std::{collections::BTreeMap, fmt};

pub use self::{
    files::CertificateUse,
    run_state::{RunState, TIME_TO_STOP},
};
use super::said::Said;
use crate::model::{
    ClusterState, Kind, Span, Time,
    complaint::Mode,
    log::Ending,
    machine::{Layout, Machine, Program, Setting, System, Unit},
    probe::{ProbeTarget, ServerState},
    view::Node,
};

const MAX_AGE: Span = Span::minutes(10);
/// About how long before it was received a reading was taken.
const READING_TIME: Span = Span::seconds(5);

/// A machine, as of the moment at which its evidence was taken.
pub struct Host<'a> {
    pub machine: &'a Machine,
    name: &'a str,
    /// On the machine's own clock, which its logs are on and its programs judge certificates by.
    pub now: Time,
    states: BTreeMap<Program, RunState>,
}

impl<'a> Host<'a> {
    /// `clock` is ours. What could not be collected again for a while may since have been repaired, and is left out.
    pub fn all(state: &'a ClusterState, clock: Time) -> Vec<Self> {
        let is_current = |machine: &&Machine| {
            machine
                .received
                .is_none_or(|received| clock - received < MAX_AGE)
        };
        state
            .machines()
            .filter(is_current)
            .map(|machine| Self::new(machine, state, clock))
            .filter(|host| {
                !host.has_recovered_since(state)
                    || host
                        .restarting_since()
                        .or(host.reconnecting_since())
                        .is_some()
            })
            .collect()
    }

    fn new(machine: &'a Machine, state: &'a ClusterState, clock: Time) -> Self {
        let mut host = Self {
            machine,
            name: node_name(machine, state),
            now: machine.taken.unwrap_or(clock),
            states: BTreeMap::new(),
        };
        for program in Program::CONTROL_PLANE
            .into_iter()
            .chain([Program::Balancer])
        {
            let state = run_state::judge(&host, program);
            host.states.insert(program, state);
        }
        host
    }

    /// Whether it was read with a program down, and its API server or its Node has come back since.
    fn has_recovered_since(&self, state: &ClusterState) -> bool {
        let (Some(received), Some(_)) = (self.machine.received, self.down().next()) else {
            return false;
        };
        let mut servers = state
            .backends()
            .iter()
            .filter(|backend| backend.node.as_deref() == Some(self.name));
        let serves_again = servers.any(|backend| {
            let history = state.probes(&ProbeTarget::Backend(backend.address.clone()));
            history.is_some_and(|history| {
                let mut since_then = history.recent(received, READING_TIME);
                history.state() == ServerState::Ready
                    && since_then.any(|sample| sample.state.is_fault())
            })
        });
        let node = state.find(&Kind::Node, "", self.name).map(Node);
        serves_again
            || node
                .and_then(Node::ready_since)
                .is_some_and(|since| since >= self.now)
    }

    /// Whether its own API server passed /readyz, which also speaks for the etcd behind that.
    pub fn is_ready(&self) -> bool {
        self.system()
            .readyz
            .as_ref()
            .is_some_and(|readyz| readyz.status == Some(200))
    }

    pub fn is_told_to_stop(&self, program: Program) -> bool {
        self.runs(program)
            .last()
            .is_some_and(|run| run.ending == Some(Ending::Stopped))
    }

    /// Whether it is down, or soon will be: an API server takes half a minute to stop after its manifest has changed.
    pub fn is_down_or_stopping(&self, program: Program) -> bool {
        self.is_down(program) || self.is_told_to_stop(program)
    }

    fn is_away(&self, program: Program) -> bool {
        self.is_down(program) || self.state(program) == RunState::Starting
    }

    /// Whether it crashes although what it stands on works.
    pub fn keeps_failing_alone(&self, program: Program) -> bool {
        self.state(program) == RunState::Crashing
            && !run_state::beneath(program).is_some_and(|beneath| self.is_away(beneath))
    }

    /// Whether its runtime came up within the last minute. A node that is a container has its host's uptime.
    pub fn has_just_come_up(&self) -> bool {
        let runs = self.runs(Program::Runtime);
        let started = runs.last().and_then(|run| run.first);
        self.state(Program::Runtime) == RunState::Running
            && self.is_recent(started, Span::minutes(1))
    }

    /// When a manifest was edited, moved away or put back, if that was within `window`.
    pub fn manifests_changed_within(&self, window: Span) -> Option<Time> {
        let folder = self.layout().manifest_folder()?;
        let files = self
            .machine
            .files
            .iter()
            .filter(|(path, _)| path.starts_with(folder));
        let newest = files.filter_map(|(_, file)| file.modified).max();
        // Files that were only copied have new dates too, but old logs.
        let runs = self.machine.logs.iter().flat_map(|log| &log.digest.runs);
        let is_in_use = self.is_recent(runs.filter_map(|run| run.last).max(), window);
        newest.filter(|_| is_in_use && self.is_recent(newest, window))
    }

    /// When a manifest was changed, if a static pod is restarting since, and nothing fails by itself.
    pub fn restarting_since(&self) -> Option<Time> {
        let changed = self.manifests_changed_within(run_state::START_UP)?;
        let fails = self
            .down()
            .any(|program| !program.is_a_static_pod() || self.keeps_failing_alone(program))
            || (self.state(Program::Etcd) == RunState::Stuck
                && !self.is_told_to_stop(Program::Etcd));

        let mut static_pods = Program::CONTROL_PLANE
            .into_iter()
            .filter(|program| program.is_a_static_pod());
        (!fails && static_pods.any(|program| run_state::is_restarting(self, program)))
            .then_some(changed)
    }

    /// When etcd came back, if the API server still repeats the last refusal: gRPC waits up to two minutes to redial.
    pub fn reconnecting_since(&self) -> Option<Time> {
        let back = self
            .runs(Program::Etcd)
            .last()
            .filter(|run| run.has_served)?
            .first;
        let repeats = |said: Said<'_>| {
            said.last > back
                && self.is_recent(said.last, Span::seconds(30))
                && said.mode() == Some(Mode::Refused)
                && said.says(&["latest balancer error"])
        };
        let waits = !self.keeps_failing_alone(Program::ApiServer)
            && self.state(Program::Etcd) == RunState::Running
            && self.said(Program::ApiServer).any(repeats);
        back.filter(|_| waits && self.is_recent(back, run_state::START_UP))
    }

    /// Its Node's name, or else its host name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    pub fn layout(&self) -> Layout {
        self.machine.layout
    }

    pub fn system(&self) -> &'a System {
        &self.machine.system
    }

    pub fn state(&self, program: Program) -> RunState {
        self.states
            .get(&program)
            .copied()
            .unwrap_or(RunState::Absent)
    }

    pub fn is_down(&self, program: Program) -> bool {
        self.state(program).is_down()
    }

    /// The programs of the control plane that do not work, from the foundations up.
    pub fn down(&self) -> impl Iterator<Item = Program> {
        Program::CONTROL_PLANE
            .into_iter()
            .filter(|program| self.is_down(*program))
    }

    /// The program whose process and log stand for this one: on k3s they are all one.
    pub fn process_of(&self, program: Program) -> Program {
        let is_built_in = !matches!(
            program,
            Program::Kernel | Program::Runtime | Program::Balancer
        );
        if self.layout() == Layout::K3s && is_built_in {
            Program::Supervisor
        } else {
            program
        }
    }

    /// A worker has a kubelet and a runtime, and nothing else of a control plane.
    pub fn is_control_plane(&self) -> bool {
        let machine = self.machine;
        let is_static_pod =
            |program: Program| matches!(program, Program::ApiServer | Program::ControllerManager);
        self.layout().supervisor().is_some()
            || machine
                .manifests
                .iter()
                .filter_map(|manifest| manifest.program)
                .any(is_static_pod)
            || machine.logs.iter().any(|log| {
                is_static_pod(log.program)
                    || (machine.has_only_logs && log.program.is_a_static_pod())
            })
            || machine
                .certificates
                .keys()
                .any(|path| path.ends_with("/apiserver.crt"))
    }

    /// The systemd unit that runs a program, if one does.
    pub fn unit(&self, program: Program) -> Option<(&'a str, &'a Unit)> {
        let units = &self.system().units;
        let named = |name: &str| {
            units
                .get_key_value(name)
                .map(|(name, unit)| (name.as_str(), unit))
        };
        match (program, self.layout().supervisor()) {
            (Program::Supervisor, supervisor) => named(supervisor?),
            (Program::Balancer, _) => {
                let mut balancers = ["haproxy", "keepalived"].into_iter().filter_map(named);
                balancers
                    .rfind(|(_, unit)| unit.has_failed())
                    .or_else(|| named("haproxy"))
            }
            // The supervisor starts the others, whatever units the machine also has.
            (_, Some(_)) => None,
            (Program::Runtime, None) => named(self.runtime_name()),
            (Program::Kubelet, None) => named("kubelet"),
            (Program::Etcd, None)
                if self
                    .machine
                    .manifests
                    .iter()
                    .all(|m| m.program != Some(program)) =>
            {
                named("etcd")
                    .filter(|(_, unit)| unit.is_active() || unit.why_not_started().is_none())
            }
            _ => None,
        }
    }

    /// A unit that keeps systemd from starting a program which is enabled.
    pub fn failed_dependency(&self, program: Program) -> Option<(&'a str, &'a Unit)> {
        const BEFORE_THE_KUBELET: [&str; 8] = [
            "ovs-configuration",
            "nodeip-configuration",
            "wait-for-primary-ip",
            "on-prem-resolv-prepender",
            "machine-config-daemon-firstboot",
            "kubelet-auto-node-size",
            "node-valid-hostname",
            "crio-wipe",
        ];
        let (_, own) = self.unit(program)?;
        if self.state(program) != RunState::Stopped || own.why_not_started().is_some() {
            return None;
        }
        let is_needed = |name: &str| {
            BEFORE_THE_KUBELET.contains(&name)
                || name == "var.mount"
                || (name.starts_with("var-lib-") && name.ends_with(".mount"))
        };
        let mut units = self
            .system()
            .units
            .iter()
            .map(|(name, unit)| (name.as_str(), unit));
        units.find(|(name, unit)| is_needed(name) && (unit.has_failed() || unit.is_starting()))
    }

    /// The unit of the runtime that the kubelet is told to use.
    pub fn runtime_name(&self) -> &'static str {
        let endpoint = self
            .runtime_endpoint()
            .map_or("", |setting| setting.value.as_str());
        let has_unit = |name| self.system().units.contains_key(name);
        if endpoint.contains("crio") || self.layout() == Layout::OpenShift {
            "crio"
        } else if endpoint.contains("docker") {
            "docker"
        } else if endpoint.is_empty() && has_unit("crio") && !has_unit("containerd") {
            "crio"
        } else {
            "containerd"
        }
    }

    /// What a person calls a program on this machine.
    pub fn name_of(&self, program: Program) -> &'a str {
        match program {
            Program::Supervisor => self.layout().supervisor().unwrap_or(program.name()),
            Program::Runtime => self.runtime_name(),
            _ => self.unit(program).map_or(program.name(), |(name, _)| name),
        }
    }

    /// How evidence names one of its files or commands.
    pub fn source(&self, what: &str) -> String {
        format!("{what} on {self}")
    }

    /// Whether its own files show other masters.
    pub fn has_peers(&self) -> bool {
        let lists_several = |setting: &Setting| {
            let is_of_members =
                setting.name.ends_with("initial-cluster") || setting.name == "--etcd-servers";
            is_of_members && setting.value.contains(',')
        };
        self.layout() == Layout::OpenShift
            || self.machine.settings.iter().any(lists_several)
            || self
                .machine
                .setting(Program::Supervisor, "server")
                .is_some()
            || self.saying(Program::Etcd, &["remote-peer-id"]).is_some()
    }

    /// Whether `time` is no more than `window` ago, and since the machine last booted.
    pub fn is_recent(&self, time: Option<Time>, window: Span) -> bool {
        self.is_since_boot(time) && time.is_some_and(|time| self.now - time <= window)
    }

    /// A time that lies ahead is from before the clock jumped back, and so from before the boot.
    pub fn is_since_boot(&self, time: Option<Time>) -> bool {
        let is_after_boot = |time| self.system().booted.is_none_or(|booted| time >= booted);
        time.is_none_or(|time| is_after_boot(time) && time <= self.now + Span::minutes(30))
    }

    /// Why the evidence does not show that all of the machine's programs run.
    pub fn unproven(&self) -> Option<String> {
        let is_unproven = |program: &Program| {
            !matches!(self.state(*program), RunState::Running | RunState::Absent)
        };
        let program = Program::CONTROL_PLANE.into_iter().find(is_unproven)?;
        Some(format!(
            "{} on {} {}",
            self.name_of(program),
            self.name(),
            self.state(program).verb()
        ))
    }
}

impl fmt::Display for Host<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A Node may be named after the host's full name, or by a cloud, so its address counts too.
fn node_name<'a>(machine: &'a Machine, state: &'a ClusterState) -> &'a str {
    let is_own = |address: &str| {
        address
            .parse()
            .is_ok_and(|address| machine.system.addresses.contains(&address))
    };
    let is_it = |node: &Node<'_>| {
        node.name().split('.').next() == Some(&machine.name)
            || node.has_address(&machine.name)
            || node.addresses().any(is_own)
    };
    if state.find(&Kind::Node, "", &machine.name).is_some() {
        return &machine.name;
    }
    state
        .all(&Kind::Node)
        .map(Node)
        .find(is_it)
        .map_or(&machine.name, Node::name)
}
