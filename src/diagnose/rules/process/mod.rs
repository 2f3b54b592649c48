//! A program of the control plane is down, so its last words are read: by the catalogue's rows, and by the readers
//! here, which confirm them by a measurement where one is at hand.

mod address_gone;
mod certificate;
pub mod disk_failing;
pub mod disk_full;
mod down;
mod file_missing;
mod file_unusable;
mod missing_on_master;
mod out_of_memory;
mod path_not_mounted;
mod port_taken;
mod setting_refused;
mod swap_on;

use crate::diagnose::catalogue::when::Blamed;
use crate::diagnose::rules::prelude::*;

/// The first that understands the words names the fault, so the most specific come first.
const READERS: [fn(&Process<'_, '_>) -> Option<Finding>; 14] = [
    |process| by_a_row(process, true),
    disk_full::read,
    disk_failing::read,
    out_of_memory::read,
    address_gone::read,
    port_taken::read,
    swap_on::read,
    |process| by_a_row(process, false),
    missing_on_master::read,
    file_unusable::read,
    path_not_mounted::read,
    file_missing::read,
    setting_refused::read,
    certificate::read,
];

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let processes = cluster.failing_processes();
    let mut faults: Vec<Finding> = Vec::new();
    for process in &processes {
        let Some(fault) = READERS.iter().find_map(|read| read(process)) else {
            continue;
        };
        // One fault of a machine may stop several of its programs.
        let is_the_same = |known: &Finding| {
            known.rule.id == fault.rule.id && known.links.node() == Some(process.node)
        };
        match faults.iter().position(is_the_same) {
            Some(at) => {
                let known = faults.remove(at);
                faults.insert(at, stops(known, process));
            }
            None => faults.push(about(process, stops(fault, process))),
        }
    }
    for process in &processes {
        faults.extend(down::finding(process).map(|finding| about(process, finding)));
    }
    faults
}

fn by_a_row(process: &Process<'_, '_>, is_the_sites: bool) -> Option<Finding> {
    let cluster = process.cluster;
    let (rule, when, said) = cluster.settings.rules().find_map(|rule| {
        let when = rule.when.process.as_ref()?;
        if rule.is_the_sites() != is_the_sites || !when.is_about(process.short_name()) {
            return None;
        }
        let said = process.reasons.iter().find(|one| rule.matches(one.line))?;
        Some((rule, when, said))
    })?;
    let mut finding = rule.detected(&[
        ("process", &process.to_string()),
        ("node", process.node),
        ("data", &cluster.etcd_data_folder(process.node)),
        ("words", &said.reason()),
    ]);
    finding.links.program = Some(process.program);
    let proof = (when.sign.is_some() && said.is_conclusive()).then(|| said.evidence().into_proof());
    let finding = finding
        .blames(when.part, Some(process.node))
        .evidence(proof)
        .quotes(cluster, said);
    let host = process
        .host()
        .filter(|_| when.part == Some(Blamed::Machine));
    Some(finding.evidence(host.into_iter().flat_map(how_it_boots)))
}

fn how_it_boots(host: &Host<'_>) -> Vec<Evidence> {
    let arguments = host.system().kernel_arguments.iter();
    let arguments = arguments.map(|argument| format!("it boots with {argument}"));
    let disabled = host.system().disabled_cgroups.iter();
    let disabled = disabled.map(|name| format!("the {name} cgroup controller is disabled"));
    let facts = arguments.chain(disabled);
    facts.map(|fact| seen(host, "/proc", fact)).collect()
}

fn stops(mut fault: Finding, process: &Process<'_, '_>) -> Finding {
    match process.seen {
        Seen::OnMachine(host) => fault.takes_down(host, process.program),
        Seen::InPod(operand, ..) => {
            let is_lost = process.state == RunState::Crashing && !process.program.is_elected();
            fault.severity = fault.severity.max(Severity::critical_if(is_lost));
            fault
                .breaks(part_of_process(process))
                .explains(Part::Rollout(operand.name))
                .explains_operator(operand.name)
        }
    }
}

/// Adds what its machine or its pod shows of it.
fn about(process: &Process<'_, '_>, finding: Finding) -> Finding {
    let (cluster, finding) = (process.cluster, finding.or_on(process.program));
    match process.seen {
        Seen::OnMachine(host) => seen_on(cluster, host, finding),
        Seen::InPod(operand, pod, container) => {
            let mut finding = crashed(cluster, finding, pod, container);
            // The first subject tells a finding from the others of its rule, so it must name the node.
            let is_no_node = |subject: &String| !subject.starts_with("node/");
            finding.subjects.sort_by_key(is_no_node);
            finding.evidence(what_the_revision_changed(cluster, operand, pod).unwrap_or_default())
        }
    }
}

/// What the readers share.
impl Process<'_, '_> {
    /// A fault of its own configuration.
    fn misconfigured(&self, rule: &'static Rule, summary: String) -> Finding {
        rule.warning(summary)
            .part(Part::Configuration(self.program.name()))
    }

    /// Whether it is the API server, the controller manager or the scheduler.
    fn is_a_kube_program(&self) -> bool {
        self.program.is_a_static_pod() && self.program != Program::Etcd
    }

    fn machine(&self) -> Part {
        Part::Machine(self.node.to_owned())
    }

    fn certificates(&self) -> Part {
        Part::Certificate(Holder::StaticPod(self.node.to_owned()))
    }

    fn stated(&self, setting: &Setting) -> Evidence {
        match self.seen {
            Seen::OnMachine(host) => stated(host, setting),
            Seen::InPod(_, pod, _) => Evidence::proof(&pod.0.id, setting),
        }
    }

    fn blames_setting(&self, finding: Finding, setting: &Setting) -> Finding {
        match self.host() {
            Some(host) => finding.blames_setting(host, setting),
            None => finding.evidence([self.stated(setting)]),
        }
    }

    /// `line` must hold no text from the cluster.
    fn run(&self, line: &str, why: &'static str) -> Option<Command> {
        Shell(self.cluster).as_root_on(self.node, line, why)
    }
}
