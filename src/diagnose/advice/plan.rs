//! Fits a repair of the catalogue to an incident.

use itertools::chain;

use super::{
    case::{Case, Fact},
    fix::{Done, Fix, FixStep, operand_named},
    roster::Roster,
    shell::Shell,
    site::Site,
};
use crate::{
    diagnose::{
        Cluster, Distribution,
        catalogue::{
            repair::{self, Disturbs, Repair, RepairStep, Shows},
            when::has_words,
        },
        map::{Class, Part},
        revisions::Rollout,
    },
    model::{ObjectId, machine::Program, view::Operand},
};

/// A step, and whether it is for later.
type Steps = Vec<(FixStep, bool)>;

/// Those of the repairs in `names` that fit the case, and `evidence`, which is all that its finding says.
pub fn plans(cluster: &Cluster<'_>, case: &Case, evidence: &str, names: &[String]) -> Vec<Fix> {
    if names.is_empty() {
        return Vec::new();
    }
    let roster = Roster::new(cluster, case.facts.get("peers").map_or(&[], Fact::words));
    let node = case.node.as_deref();
    let peer = roster.healthy().filter(|name| Some(*name) != node);
    let peer = peer.min_by_key(|name| !roster.holds_a_member(name));
    let site = Site {
        cluster,
        case,
        roster: &roster,
        node,
        peer,
        program: case.program,
    };
    let plan = |name: &String| {
        let (repair, title, steps) = first_to_fit(site, name, evidence)?;
        let (later, now): (Steps, Steps) = steps.into_iter().partition(|(_, is_later)| *is_later);
        let mut fix = Fix::new(title, now.into_iter().map(|(step, _)| step));
        let has_commands = fix.steps.iter().any(|step| step.command.is_some());
        fix.is_tried = repair.tried_on.is_some()
            && has_commands
            && cluster.distribution() == Distribution::Kubeadm;
        let last = fix.steps.last_mut()?;
        if last.done == Done::Unseen {
            last.done = Done::Cleared;
        }
        fix.later.extend(later.into_iter().map(|(step, _)| step));
        fix.later.dedup();
        fix.only_if.clone_from(&repair.when);
        Some(fix)
    };
    names.iter().filter_map(plan).collect()
}

fn first_to_fit(
    site: Site<'_, '_>,
    name: &str,
    evidence: &str,
) -> Option<(&'static Repair, String, Steps)> {
    repair::named(name).iter().find_map(|repair| {
        let program = repair.program.as_deref().and_then(Program::named);
        let program = program.or(site.program);
        let site = Site { program, ..site };
        let fits = repair.on.is_none_or(|setup| setup.fits(site.cluster))
            && has_words(evidence, &repair.words, &[])
            && repair.needs.iter().all(|need| site.meets(need));
        let title = site.sentence(fits.then_some(&repair.title)?)?;
        let mut steps = Vec::new();
        for step in &repair.steps {
            steps.extend(steps_of(site, step, evidence)?);
        }
        Some((repair, title, steps))
    })
}

/// `None` if it is called for, and cannot be spelt out.
fn steps_of(site: Site<'_, '_>, step: &RepairStep, evidence: &str) -> Option<Steps> {
    let is_called_for = step.on.is_none_or(|setup| setup.fits(site.cluster))
        && step.needs.as_ref().is_none_or(|need| site.meets(need));
    let nodes = step.each.as_ref().map(|name| site.fact(name));
    let sites = match &nodes {
        _ if !is_called_for => Vec::new(),
        Some(nodes) => nodes.words().iter().map(|node| site.moved(node)).collect(),
        None => vec![site],
    };
    let mut all = Vec::new();
    for site in sites {
        let mut steps = match &step.uses {
            Some(name) => first_to_fit(site, name, evidence)?.2,
            None => vec![(spelt_out(site, step)?, step.later)],
        };
        if let Some((last, _)) = steps.last_mut() {
            if let Some(what) = step.disturbs {
                last.disturbs.extend(disturbed(site, what));
            }
            if let Some(done) = sign(site, step, step.value.as_deref()) {
                last.done = done;
            }
        }
        all.append(&mut steps);
    }
    Some(all)
}

fn spelt_out(site: Site<'_, '_>, step: &RepairStep) -> Option<FixStep> {
    let shell = Shell(site.cluster);
    let action = site.sentence(&step.action)?;
    let mut pipe = Vec::new();
    if let Some(line) = &step.here {
        pipe.push(site.line(line)?);
    }
    if let Some(line) = &step.peer {
        let peer = site.fact("peer_or_self");
        pipe.push(shell.on(peer.words().first()?, &site.line(line)?)?);
    }
    if let Some(line) = &step.run {
        let line = shell.on(site.node?, &site.line(line)?)?;
        // On this very machine, no ssh holds its commands together.
        let is_loose = !pipe.is_empty() && !line.starts_with("ssh ");
        pipe.push(if is_loose { format!("({line})") } else { line });
    }
    let mut command = pipe.join(" | ");
    if step.retries {
        command = format!("(for try in $(seq 60); do {command} && exit; sleep 3; done; false)");
    }
    let mut spelt = FixStep::running(action, (!pipe.is_empty()).then_some(command), !step.reads);
    spelt.is_irreversible = step.irreversible;
    if let Some(value) = &step.undone_by {
        spelt.bypass_until = sign(site, step, Some(value));
    }
    Some(spelt)
}

fn sign(site: Site<'_, '_>, step: &RepairStep, value: Option<&str>) -> Option<Done> {
    if let Some(field) = &step.field {
        let (object, pointer) = (object_of(site, step)?, site.sentence(field)?);
        let value = value.and_then(|value| site.sentence(value));
        return Some(Done::Field {
            object,
            pointer,
            value,
        });
    }
    let node = site.node.map(str::to_owned);
    let revision = |node| {
        let rollout = rollout_of(site)?;
        Some(Done::Revision {
            operand: rollout.operand.name,
            after: rollout.latest,
            node,
        })
    };
    match step.done? {
        Shows::Runs => Some(Done::Runs(site.program?, node?)),
        Shows::Ready => node.map(Done::NodeReady),
        Shows::Api => Some(Done::ApiAnswers),
        Shows::Gone => object_of(site, step).map(Done::Gone),
        Shows::Revision => revision(None),
        Shows::RevisionOnNode => revision(node),
    }
}

/// The first object that its command names.
fn object_of(site: Site<'_, '_>, step: &RepairStep) -> Option<ObjectId> {
    let mut blanks = step.here.as_ref()?.split(['{', '}']);
    blanks.find_map(|name| match site.case.facts.get(name)? {
        Fact::Object(id) => Some(id.clone()),
        Fact::Words(_) => None,
    })
}

fn rollout_of<'c, 'a>(site: Site<'c, 'a>) -> Option<&'c Rollout<'a>> {
    let name = site.case.facts.get("operand")?.words().first()?;
    site.cluster.rollout(operand_named(name)?)
}

fn disturbed(site: Site<'_, '_>, what: Disturbs) -> Vec<Part> {
    match (what, site.node, site.program) {
        (Disturbs::Pools, ..) => vec![Part::Pools, Part::Any(Class::Node)],
        (Disturbs::Rollout, ..) => rollout_of(site).map_or_else(Vec::new, |rollout| {
            let name = rollout.operand.name;
            let nodes = rollout.nodes.iter();
            let pods = nodes.map(|node| Part::static_pod(name, node.node));
            chain(
                pods,
                [Part::Rollout(name), Part::ClusterOperator(name.to_owned())],
            )
            .collect()
        }),
        (Disturbs::Program, Some(node), Some(program)) if program.is_elected() => {
            vec![Part::static_pod(program.name(), node)]
        }
        (_, Some(node), _) => {
            let pods = Operand::ALL.map(|operand| Part::static_pod(operand.name, node));
            let beneath =
                [Part::Node, Part::Kubelet, Part::Runtime].map(|part| part(node.to_owned()));
            let moved = Operand::ALL.map(|operand| Part::Configuration(operand.name));
            chain!(pods, beneath, moved).collect()
        }
        (_, None, _) => Vec::new(),
    }
}
