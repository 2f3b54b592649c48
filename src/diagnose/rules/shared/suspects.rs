//! Parts that show nothing themselves, and the witnesses against them.

use crate::diagnose::{map, rules::prelude::*};

/// A failure that a log or an event tells of fewer times than this may be a stray one.
const REPEATED: i64 = 3;

/// Everything that is said against one part.
pub struct Accusation<'c> {
    pub part: Part,
    /// How it fails, according to the first witness.
    pub mode: Mode,
    /// Never empty. Standing conditions come before events and logs.
    pub witnesses: Vec<&'c Witness>,
}

/// The parts that witnesses name as the target of their failed calls, and that pass `test`.
pub fn accusations<'c>(
    cluster: &'c Cluster<'_>,
    test: impl Fn(&Part, Mode) -> bool,
) -> Vec<Accusation<'c>> {
    let mut by_part = BTreeMap::<Part, Accusation<'c>>::new();
    for witness in cluster.witnesses() {
        for blame in map::blame(cluster, &witness.quote) {
            if blame.is_target && test(&blame.part, blame.mode) {
                let first = || Accusation::new(blame.part.clone(), blame.mode, Vec::new());
                let accusation = by_part.entry(blame.part.clone()).or_insert_with(first);
                accusation.witnesses.push(witness);
            }
        }
    }
    by_part.into_values().collect()
}

impl<'c> Accusation<'c> {
    pub fn new(part: Part, mode: Mode, witnesses: Vec<&'c Witness>) -> Self {
        Self {
            part,
            mode,
            witnesses,
        }
    }

    pub fn complaints(&self) -> impl Iterator<Item = &'c Complaint> {
        self.witnesses.iter().flat_map(|one| &one.quote.complaints)
    }

    /// The nodes that the failed calls came from.
    pub fn callers(&self) -> BTreeSet<&'c str> {
        let origins = self.witnesses.iter().map(|witness| &witness.quote.origin);
        origins.filter_map(Origin::node).collect()
    }

    /// The independent witnesses.
    pub fn names(&self) -> BTreeSet<&'c str> {
        self.witnesses.iter().map(|one| &*one.name).collect()
    }

    pub fn who(&self) -> String {
        text::some_of(self.names(), 3)
    }

    /// The fullest account that needs no cut, or else the shortest.
    pub fn words(&self) -> String {
        let quotes = self.witnesses.iter().map(|witness| &witness.quote);
        let reasons = quotes.map(|quote| log::reason(&quote.text));
        let (cut, whole): (Vec<_>, Vec<_>) = reasons.partition(|reason| reason.contains('…'));
        let fullest = whole.into_iter().max_by_key(String::len);
        let shortest = cut.into_iter().min_by_key(String::len);
        fullest.or(shortest).unwrap_or_default()
    }

    pub fn is_repeated(&self) -> bool {
        self.witnesses.iter().map(|one| one.count).sum::<i64>() >= REPEATED
    }

    /// The platform itself keeps saying so, or two others do. One application may be wrong about anything.
    pub fn is_credible(&self) -> bool {
        let is_the_platform = self.witnesses.iter().any(|witness| witness.is_platform);
        self.is_repeated() && (is_the_platform || self.names().len() >= 2)
    }

    /// It is a note until the linker hangs an alarm under it.
    pub fn finding(&self, cluster: &Cluster<'_>, rule: &'static Rule, summary: String) -> Finding {
        let mut finding = rule.info(summary).outage_of(self.part.clone());
        finding.role = Role::Suspect;
        finding.links.witnesses = self.names().len();
        for witness in self.witnesses.iter().unique_by(|one| &one.name).take(4) {
            finding = finding.since(witness.first).cites(witness);
            if cluster.state.get(&witness.object).is_some() {
                finding = finding.see(&witness.object);
            }
        }
        finding
    }

    /// Shows what the first witness said, in its place.
    pub fn show(&self, cluster: &Cluster<'_>) -> Command {
        let witness = self.witnesses[0];
        if let Some((host, program)) = cluster.host(&witness.object.name).zip(witness.program) {
            return host.show_log(program);
        }
        match &witness.log {
            Some(log) => Shell(cluster).show_log(log),
            None if cluster.state.get(&witness.object).is_some() => {
                Shell(cluster).describe(&witness.object)
            }
            None => {
                let list = "get events -A --field-selector type=Warning";
                Shell(cluster).kubectl(list, &[], "The recent warnings.")
            }
        }
    }
}

impl Finding {
    /// For a suspect that a witness names outright, such as a policy that refused it.
    pub(in crate::diagnose) fn beyond_doubt(mut self) -> Self {
        self.links.witnesses = self.links.witnesses.max(2);
        self
    }

    /// Blames a field of OpenShift's cluster-wide configuration.
    pub(in crate::diagnose) fn set_by(
        self,
        cluster: &Cluster<'_>,
        setting: &ClusterSetting<'_>,
    ) -> Self {
        let id = &setting.object.id;
        let edited = setting.object.last_edit().map(|edit| edit.at);
        let stated = format!("{}: {}", setting.field, setting.value);
        self.about(id)
            .evidence([Evidence::new(id, stated, edited).into_proof()])
            .next([Shell(cluster).show(id)])
    }

    /// A pod whose own node's network is broken reaches nothing.
    pub(in crate::diagnose) fn needs_the_network_of(self, node: &str) -> Self {
        self.needs(Need::out(Part::on_node(Duty::PodNetwork, node)))
    }

    /// Takes what a witness said as evidence, and asks for its log.
    pub(in crate::diagnose) fn cites(self, witness: &Witness) -> Self {
        self.evidence([witness.evidence.clone()])
            .log(witness.log.clone())
    }
}

/// The field of OpenShift's cluster-wide configuration that has a host's name in its value.
pub fn setting_with<'a>(cluster: &Cluster<'a>, address: &str) -> Option<ClusterSetting<'a>> {
    let host = host_of(address);
    cluster.setting(|own| !own.field.ends_with("noProxy") && host_of(own.value) == host)
}

/// Adds the pods that do a duty: their logs, and what they complain of in turn.
pub fn on_duty(cluster: &Cluster<'_>, mut finding: Finding, duty: Duty) -> Finding {
    // A failing pod has a finding of its own.
    let mut pods: Vec<_> = cluster.pods_on_duty(duty).collect();
    pods.retain(|pod| pod.is_ready());
    let node = finding.parts().first().and_then(Part::node);
    if duty != Duty::Dns && node.is_some() {
        pods.retain(|pod| pod.scheduled_to() == node);
    }
    let mut complaints = pods.iter().flat_map(|pod| cluster.witnesses_on(&pod.0.id));
    if let Some(said) = complaints.next() {
        finding.summary += &format!("; {} says: {}", said.name, log::reason(&said.quote.text));
    }
    for pod in pods.iter().take(2) {
        for said in cluster.witnesses_on(&pod.0.id).take(2) {
            finding = finding.repeats(said).evidence([said.evidence.clone()]);
        }
        let log = pod.log(pod.main_container(), false);
        finding = finding.see(&pod.0.id).offers(cluster, [log]);
    }
    finding
}

impl Finding {
    /// Only rights that lead to no others are given back on the word of a log.
    pub(in crate::diagnose) fn grants(self, refusals: &[Refusal]) -> Self {
        let is_safe = |refusal: &&Refusal| {
            let only_reads = ["get", "list", "watch"].contains(&&*refusal.verb)
                && !refusal.resource.starts_with("secrets");
            let is_a_note = ["leases.coordination.k8s.io", "events"].contains(&&*refusal.resource);
            (only_reads || is_a_note)
                && refusal.subresource.is_none()
                && !refusal.resource.contains(['*', ','])
        };
        let Some(first) = refusals.iter().find(is_safe) else {
            return self;
        };
        let is_alike = |other: &&Refusal| {
            other.user == first.user
                && other.namespace == first.namespace
                && other.verb == first.verb
        };
        let alike = refusals.iter().filter(is_safe).filter(is_alike);
        let resources: BTreeSet<_> = alike.map(|refusal| &refusal.resource).collect();
        let verbs = match &*first.verb {
            // An informer needs all three, and is refused only the first.
            "list" | "watch" => "get,list,watch",
            verb => verb,
        };
        let namespace = first.namespace.as_deref();
        self.with("user", &*first.user)
            .with("verbs", verbs)
            .with("resources", resources.iter().join(","))
            .with("scope", namespace.map_or("clusterrole", |_| "role"))
            .with("namespace", namespace.unwrap_or("default"))
    }
}
