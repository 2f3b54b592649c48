//! Where a finding stands on the map: all that the linker reads.

use super::{Finding, Role, add_new};
use crate::diagnose::{
    Cluster,
    facts::{
        operators::ControllerCondition,
        witnesses::{Origin, Quote, Witness},
    },
    map::{Blame, Need, Part, blame},
};

use crate::model::machine::Program;

const MAX_PARTS: usize = 200;
const MAX_QUOTES: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Links {
    /// What it is about.
    pub parts: Vec<Part>,
    /// What does not work at all because of it.
    pub breaks: Vec<Part>,
    /// Parts whose own trouble it accounts for, though they may still work.
    pub explains: Vec<Part>,
    /// What it needs in this incident, besides what the map says of its parts.
    pub needs: Vec<Need>,
    /// The nodes that it runs on.
    pub nodes: Vec<String>,
    /// What it complains of.
    pub quotes: Vec<Quote>,
    /// Expected disruption: its symptoms are no alarm.
    pub is_planned: bool,
    /// Its `since` is when it really began, so it cannot explain what is older. A log or an event cannot say that.
    pub has_exact_onset: bool,
    /// A person can take it away, which ends a deadlock that it is in.
    pub is_removable: bool,
    /// The machine on which it was seen itself. That goes deeper than what the API shows of the same part.
    pub machine: Option<String>,
    /// The program that it stops.
    pub program: Option<Program>,
    /// For a suspect: how many independent witnesses speak against it.
    pub witnesses: usize,
}

impl Links {
    pub fn is_first_hand(&self) -> bool {
        self.machine.is_some()
    }

    /// What it is about, and what it breaks.
    pub fn affected(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().chain(&self.breaks)
    }

    /// The parts that its complaints point at.
    pub fn blames(&self, cluster: &Cluster<'_>) -> impl Iterator<Item = Blame> {
        self.quotes.iter().flat_map(|quote| blame(cluster, quote))
    }

    /// Where it is, if that is one place.
    pub fn node(&self) -> Option<&str> {
        match &self.nodes[..] {
            [only] if self.machine.is_none() => Some(only),
            _ => self.machine.as_deref(),
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        add_new(&mut self.parts, other.parts, MAX_PARTS);
        add_new(&mut self.breaks, other.breaks, MAX_PARTS);
        add_new(&mut self.explains, other.explains, MAX_PARTS);
        add_new(&mut self.needs, other.needs, MAX_PARTS);
        add_new(&mut self.quotes, other.quotes, MAX_QUOTES);
        // What was seen on a machine is not put down to that machine's Node.
        if !self.is_first_hand() {
            add_new(&mut self.nodes, other.nodes, MAX_PARTS);
        }
    }
}

impl Finding {
    /// What it is about, the main part first.
    pub fn parts(&self) -> &[Part] {
        &self.links.parts
    }

    pub(in crate::diagnose) fn part(mut self, part: Part) -> Self {
        add_new(&mut self.links.parts, [part], MAX_PARTS);
        self
    }

    pub(in crate::diagnose) fn breaks(mut self, part: Part) -> Self {
        add_new(&mut self.links.breaks, [part], MAX_PARTS);
        self
    }

    /// It is about this part, which does not work at all.
    pub(in crate::diagnose) fn outage_of(self, part: Part) -> Self {
        self.part(part.clone()).breaks(part)
    }

    pub(in crate::diagnose) fn explains(mut self, part: Part) -> Self {
        add_new(&mut self.links.explains, [part], MAX_PARTS);
        self
    }

    pub(in crate::diagnose) fn explains_operator(self, operator: &str) -> Self {
        self.explains(Part::ClusterOperator(operator.to_owned()))
    }

    pub(in crate::diagnose) fn needs(mut self, need: Need) -> Self {
        add_new(&mut self.links.needs, [need], MAX_PARTS);
        self
    }

    pub(in crate::diagnose) fn role(mut self, role: Role) -> Self {
        self.role = role;
        self
    }

    /// Blames a node, or what runs on it.
    pub(in crate::diagnose) fn on(self, node: &str) -> Self {
        self.about_node(node).near(node)
    }

    /// Places it on a node, without blaming that node.
    pub(in crate::diagnose) fn near(mut self, node: &str) -> Self {
        add_new(&mut self.links.nodes, [node.to_owned()], MAX_PARTS);
        self
    }

    /// Gives it a message that the cluster wrote as its complaint.
    pub(in crate::diagnose) fn says(mut self, message: &str, origin: &Origin) -> Self {
        add_new(
            &mut self.links.quotes,
            Quote::lines(message, origin),
            MAX_QUOTES,
        );
        self
    }

    /// Gives it a witness's complaint as its own.
    pub(in crate::diagnose) fn repeats(mut self, witness: &Witness) -> Self {
        add_new(&mut self.links.quotes, [witness.quote.clone()], MAX_QUOTES);
        self
    }

    /// Takes an operator's condition as evidence, and accounts for it.
    pub(in crate::diagnose) fn reported_by(self, condition: &ControllerCondition<'_>) -> Self {
        self.explains_operator(condition.operator)
            .onset(condition.evidence())
            .see(&condition.holder.id)
    }

    pub(in crate::diagnose) fn planned(self) -> Self {
        self.planned_if(true)
    }

    pub(in crate::diagnose) fn planned_if(mut self, is_planned: bool) -> Self {
        self.links.is_planned |= is_planned;
        self
    }

    pub(in crate::diagnose) fn with_exact_onset(mut self) -> Self {
        self.links.has_exact_onset = true;
        self
    }

    pub(in crate::diagnose) fn removable(mut self) -> Self {
        self.links.is_removable = true;
        self
    }
}
