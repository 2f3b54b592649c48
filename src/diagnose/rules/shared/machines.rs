//! Builds the findings about a machine.

use crate::diagnose::rules::prelude::*;

/// Runs a rule on each machine at hand.
pub fn on_each_machine<Found: IntoIterator<Item = Finding>>(
    cluster: &Cluster<'_>,
    check: impl Fn(&Host<'_>) -> Found,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for host in cluster.hosts() {
        let found = check(host).into_iter();
        findings.extend(found.map(|finding| seen_on(cluster, host, finding)));
    }
    findings
}

pub fn seen_on(cluster: &Cluster<'_>, host: &Host<'_>, mut finding: Finding) -> Finding {
    // The first subject tells a finding from the others of its rule, so it must name the machine.
    let first = finding.subjects.first();
    let names_it = first.is_some_and(|first| text::mentions(first, host.name()));
    let node = ObjectId::node(host.name()).to_string();
    finding.subjects.insert(usize::from(names_it), node);
    if finding.role == Role::Down && is_planned(cluster, host, &finding) {
        finding = finding.planned();
    }
    finding.links.machine = Some(host.name().to_owned());
    finding.fixed_when("This finding and its symptoms are gone when the machine is read again.")
}

/// A rollout or a reboot that the API knows of stops programs on purpose. They crash only in the first seconds after a
/// boot, when they start before what they need.
fn is_planned(cluster: &Cluster<'_>, host: &Host<'_>, finding: &Finding) -> bool {
    let is_about = |program: &Program| finding.parts().first() == Some(&part_of(host, *program));
    let Some(program) = host.down().find(is_about) else {
        return false;
    };
    let operand = operand_named(program.name());
    let is_restarted =
        operand.is_some_and(|operand| cluster.planned_restart(operand, host.name()).is_some());

    let is_serviced = cluster.is_serviced(host.name());
    if host.keeps_failing_alone(program) {
        is_serviced && host.has_just_come_up()
    } else {
        is_restarted || is_serviced
    }
}

/// The part of the map that a program is.
pub fn part_of(host: &Host<'_>, program: Program) -> Part {
    let node = host.name().to_owned();
    match host.process_of(program) {
        Program::Kernel => Part::Machine(node),
        Program::Runtime => Part::Runtime(node),
        Program::Kubelet => Part::Kubelet(node),
        Program::Supervisor => {
            Part::Component(host.layout().supervisor().unwrap_or(program.name()), node)
        }
        program => Part::static_pod(program.name(), &node),
    }
}

pub fn machine(host: &Host<'_>) -> Part {
    part_of(host, Program::Kernel)
}

pub fn certificates(host: &Host<'_>) -> Part {
    Part::Certificate(Holder::StaticPod(host.name().to_owned()))
}

/// `kubelet on master-0`
pub fn subject(host: &Host<'_>, program: Program) -> String {
    format!("{} on {host}", host.name_of(host.process_of(program)))
}

/// Losing a program is critical, unless a peer takes its work over or the machine is a worker.
pub fn severity_of(host: &Host<'_>, program: Program) -> Severity {
    Severity::critical_if(host.is_control_plane() && !(program.is_elected() && host.has_peers()))
}

/// What the loss of this machine's API server means. Unless another is seen to serve, only its own files tell.
pub fn api_impact(cluster: &Cluster<'_>, host: &Host<'_>) -> String {
    let mut ready = cluster.servers().ready();
    if ready.any(|server| server.name != host.name()) {
        return cluster.servers().redundancy();
    }
    if host.has_peers() {
        return "This master serves no API requests. The others may.".to_owned();
    }
    "The API is down, unless another master serves it. Pods that run carry on.".to_owned()
}

pub fn stated(host: &Host<'_>, setting: &Setting) -> Evidence {
    seen(host, &setting.place(), setting)
}

/// `5m ahead of ours`, of a clock.
pub fn against_ours(lead: Span) -> String {
    if lead > Span::zero() {
        return format!("{} ahead of ours", text::span(lead));
    }
    format!("{} behind ours", text::span(-lead))
}

/// `source` is a file or a command of the machine.
pub fn seen(host: &Host<'_>, source: &str, text: impl ToString) -> Evidence {
    Evidence::proof(host.source(source), text)
}

impl Rule {
    /// A finding about `part`, because of which `program` does not work.
    pub(in crate::diagnose) fn stops(
        &'static self,
        host: &Host<'_>,
        program: Program,
        part: Part,
        summary: String,
    ) -> Finding {
        self.finding(severity_of(host, program), summary)
            .part(part)
            .takes_down(host, program)
    }

    /// The same, where the part is the program's own configuration.
    pub(in crate::diagnose) fn misconfigures(
        &'static self,
        host: &Host<'_>,
        program: Program,
        summary: String,
    ) -> Finding {
        self.stops(host, program, Part::Configuration(program.name()), summary)
    }
}

impl Finding {
    pub(in crate::diagnose) fn takes_down(mut self, host: &Host<'_>, program: Program) -> Self {
        let process = host.process_of(program);
        if host.is_down(process) {
            self.severity = self.severity.max(severity_of(host, process));
            self = self.since(host.down_since(process));
        }
        self.breaks(part_of(host, program)).or_on(process)
    }

    pub(in crate::diagnose) fn takes_all_down(self, host: &Host<'_>, programs: &[Program]) -> Self {
        self.each(programs, |finding, program| {
            finding.takes_down(host, *program)
        })
    }

    /// The API's own certificate, and the way to it, seem at fault from outside.
    pub(in crate::diagnose) fn explains_the_endpoint(self) -> Self {
        self.explains(Part::Certificate(Holder::Api))
            .explains(Part::InsideEndpoint)
    }

    /// Takes a log line as evidence, and its log as a next step.
    pub(in crate::diagnose) fn shown_by(self, host: &Host<'_>, said: &Said<'_>) -> Self {
        self.evidence([said.evidence()])
            .next(said.program().map(|program| host.show_log(program)))
    }

    /// Blames the line of a file.
    pub(in crate::diagnose) fn blames_setting(self, host: &Host<'_>, setting: &Setting) -> Self {
        self.subject(setting.place())
            .evidence([stated(host, setting)])
            .next([host.show_setting(setting)])
    }

    /// It follows from the evidence, but no program says so, and so it is never certain.
    pub(in crate::diagnose) fn inferred(self) -> Self {
        self.role(Role::Down)
    }
}
