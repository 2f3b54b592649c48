//! Builds the findings about a machine.

use super::prelude::*;

/// Runs a rule on each machine at hand.
pub(super) fn on_each_machine<Found: IntoIterator<Item = Finding>>(
    cluster: &Cluster<'_>,
    check: impl Fn(&Host<'_>) -> Found,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for host in cluster.hosts() {
        for mut finding in check(host) {
            // The first subject tells a finding from the others of its rule, so it must name the machine.
            let names_it = finding
                .subjects
                .first()
                .is_some_and(|first| text::mentions(first, host.name()));
            finding.subjects.insert(
                usize::from(names_it),
                ObjectId::node(host.name()).to_string(),
            );
            if finding.role == Role::Down && is_planned(cluster, host, &finding) {
                finding = finding.planned();
            }
            findings.push(finding.first_hand().fixed_when(
                "This finding and its symptoms are gone when the machine is read again.",
            ));
        }
    }
    findings
}

/// A rollout or a reboot that the API knows of stops programs on purpose, but does not make them crash.
fn is_planned(cluster: &Cluster<'_>, host: &Host<'_>, finding: &Finding) -> bool {
    let is_about = |program: &Program| finding.parts().first() == Some(&part_of(host, *program));
    let Some(program) = host.down().find(is_about) else {
        return false;
    };
    let operand = Operand::ALL
        .into_iter()
        .find(|operand| operand.name == program.name());
    let is_restarted =
        operand.is_some_and(|operand| cluster.planned_restart(operand, host.name()).is_some());
    let is_serviced = cluster
        .node(host.name())
        .is_some_and(|node| cluster.planned_work(node).is_some());
    !host.keeps_failing_alone(program) && (is_restarted || is_serviced)
}

/// The part of the map that a program is.
pub(super) fn part_of(host: &Host<'_>, program: Program) -> Part {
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

pub(super) fn machine(host: &Host<'_>) -> Part {
    part_of(host, Program::Kernel)
}

pub(super) fn certificates(host: &Host<'_>) -> Part {
    Part::Certificate(Holder::StaticPod(host.name().to_owned()))
}

/// `kubelet on master-0`
pub(super) fn subject(host: &Host<'_>, program: Program) -> String {
    format!(
        "{} on {}",
        host.name_of(host.process_of(program)),
        host.name()
    )
}

/// What a line says, short enough for a summary.
pub(super) fn excerpt(said: &Said<'_>) -> String {
    text::brief(&said.message(), 200)
}

/// Losing a program is critical, unless a peer takes its work over or the machine is a worker.
pub(super) fn severity_of(host: &Host<'_>, program: Program) -> Severity {
    let is_elected = matches!(
        program,
        Program::ControllerManager | Program::Scheduler | Program::Balancer
    );
    Severity::critical_if(host.is_control_plane() && !(is_elected && host.has_peers()))
}

/// What the loss of this machine's API server means, as far as its own files tell.
pub(super) fn api_impact(host: &Host<'_>) -> String {
    if host.has_peers() {
        return "This master serves no API requests. The others may.".to_owned();
    }
    "The API is down, unless another master serves it. Pods that run carry on.".to_owned()
}

pub(super) fn logged(host: &Host<'_>, said: &Said<'_>) -> Evidence {
    let source = match host.machine.log(said.speaker).map(|log| &log.origin) {
        Some(LogOrigin::File(path)) => path.clone(),
        Some(LogOrigin::Journal(unit)) => format!("journal of {unit}"),
        Some(LogOrigin::Kernel) | None => "kernel log".to_owned(),
    };
    let line = match said.count {
        0 | 1 => said.line.to_owned(),
        count => format!("(×{count}) {}", said.line),
    };
    Evidence::new(host.source(&source), line, said.last)
}

pub(super) fn stated(host: &Host<'_>, setting: &Setting) -> Evidence {
    Evidence::new(host.source(&setting.place()), setting, None).into_proof()
}

/// `source` is a file or a command of the machine.
pub(super) fn seen(host: &Host<'_>, source: &str, text: impl ToString) -> Evidence {
    Evidence::new(host.source(source), text, None).into_proof()
}

/// k3s and k0s run etcd, but do not ship its client.
pub(super) fn install_etcdctl(host: &Host<'_>) -> Option<Action> {
    matches!(host.layout(), Layout::K3s | Layout::K0s).then(|| {
        Action::manual(
            "If the machine has no etcdctl",
            "Install it from etcd's releases.",
        )
    })
}

pub(super) fn reboot(host: &Host<'_>, when: &str) -> Action {
    let action = if host.has_peers() {
        "See that the other etcd members are healthy, then reboot this machine alone."
    } else {
        "Reboot this machine alone."
    };
    host.change(when, action, "sudo systemctl reboot", &[])
}

/// How programs word a trouble, and its repair.
pub(super) type Trouble = (&'static [&'static str], &'static str);

impl Rule {
    /// The first of `troubles` that a program is down on. `predicate` follows that program's name in the summary.
    pub(super) fn first_of(
        &'static self,
        host: &Host<'_>,
        troubles: &[Trouble],
        predicate: &str,
    ) -> Option<Finding> {
        let (repair, (program, said)) = troubles
            .iter()
            .find_map(|(phrases, repair)| Some((*repair, host.failing_on(phrases)?)))?;
        let summary = format!("{} {predicate}: {}", subject(host, program), excerpt(&said));
        Some(
            self.stops(host, program, machine(host), summary)
                .shown_by(host, &said)
                .action(Action::manual("First", repair))
                .action(host.restart("Then", program)),
        )
    }

    /// A finding about `part`, because of which `program` does not work.
    pub(super) fn stops(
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
    pub(super) fn misconfigures(
        &'static self,
        host: &Host<'_>,
        program: Program,
        summary: String,
    ) -> Finding {
        self.stops(host, program, Part::Configuration(program.name()), summary)
    }
}

impl Finding {
    pub(super) fn takes_down(mut self, host: &Host<'_>, program: Program) -> Self {
        let process = host.process_of(program);
        if host.is_down(process) {
            self.severity = self.severity.max(severity_of(host, process));
            self = self.since(host.down_since(process));
        }
        self.breaks(part_of(host, program))
    }

    /// Takes a log line as evidence, and its log as a next step.
    pub(super) fn shown_by(self, host: &Host<'_>, said: &Said<'_>) -> Self {
        self.evidence([logged(host, said)])
            .next([host.show_log(said.speaker)])
    }

    /// Blames the line of a file.
    pub(super) fn blames_setting(self, host: &Host<'_>, setting: &Setting) -> Self {
        self.subject(setting.place())
            .evidence([stated(host, setting)])
            .next([host.show_setting(setting)])
    }

    /// It follows from the evidence, but no program says so, and so it is never certain.
    pub(super) fn inferred(self) -> Self {
        self.role(Role::Down)
    }
}

/// The finding for a program that does not work, whatever the reason.
pub(super) fn not_working(
    rule: &'static Rule,
    host: &Host<'_>,
    program: Program,
) -> Option<Finding> {
    if !host.is_down(program) {
        return None;
    }
    let state = format!("{} {}", subject(host, program), host.state(program).verb());
    let summary = match host.last_words(program) {
        Some(said) => format!("{state}: {}", excerpt(&said)),
        None => state.clone(),
    };
    let mut finding = rule
        .finding(severity_of(host, program), summary)
        .part(part_of(host, program))
        .subject(subject(host, program))
        .since(host.down_since(program))
        .each(host.reasons(program), |finding, said| {
            finding.shown_by(host, &said)
        });
    if finding.evidence.is_empty() {
        finding = finding.evidence([seen(host, "units, containers and ports", state)]);
    }
    Some(
        finding
            .next([host.show_log(program), host.show_state(program)])
            .action(host.restart("Once what it complains of is repaired", program)),
    )
}
