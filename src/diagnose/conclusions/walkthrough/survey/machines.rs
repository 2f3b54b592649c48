//! The steps that a machine's own evidence answers, for that machine.

use super::{Step, StepState, Survey};
use crate::{
    diagnose::{Cluster, Evidence, facts::machine::RunState},
    model::text,
};

/// `None` if the machines at hand say nothing of this step.
pub fn survey(cluster: &Cluster<'_>, step: Step) -> Option<Survey> {
    if step == Step::Certificates {
        return certificates(cluster);
    }
    let program = step.program()?;
    let (mut answer, mut clauses) = (StepState::Ok, Vec::new());
    for host in cluster.hosts() {
        let process = host.process_of(program);
        let (name, state) = (host.name_of(process), host.state(process));
        match state {
            RunState::Absent => continue,
            RunState::Running => {}
            _ => answer = StepState::Unknown,
        }
        clauses.push(format!("{name} on {} {}", host.name(), state.verb()));
    }
    (!clauses.is_empty()).then(|| Survey::new(answer, clauses.join("; ")))
}

fn certificates(cluster: &Cluster<'_>) -> Option<Survey> {
    let mut all = Vec::new();
    for host in cluster.hosts() {
        for used in host.certificates_in_use() {
            all.push((used.leaf.certificate.not_after, host.source(used.path)));
        }
    }
    all.sort();
    let (count, soonest) = (
        text::count(all.len(), "certificate"),
        text::timestamp(all.first()?.0),
    );
    let valid_until = |end| format!("valid until {}", text::timestamp(end));
    let evidence = all
        .iter()
        .map(|(end, source)| Evidence::new(source, valid_until(*end), None));
    Some(
        Survey::ok(format!(
            "of {count} on disk, the first expires at {soonest}"
        ))
        .evidence(evidence),
    )
}
