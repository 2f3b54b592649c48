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
                let first = Accusation {
                    part: blame.part.clone(),
                    mode: blame.mode,
                    witnesses: Vec::new(),
                };
                by_part
                    .entry(blame.part)
                    .or_insert(first)
                    .witnesses
                    .push(witness);
            }
        }
    }
    by_part.into_values().collect()
}

impl<'c> Accusation<'c> {
    /// The independent witnesses.
    pub fn names(&self) -> BTreeSet<&'c str> {
        self.witnesses
            .iter()
            .map(|witness| witness.name.as_str())
            .collect()
    }

    pub fn who(&self) -> String {
        text::some_of(self.names(), 3)
    }

    /// The fullest account that needs no cut, or else the shortest.
    pub fn words(&self) -> String {
        let reasons = self
            .witnesses
            .iter()
            .map(|witness| log::reason(&witness.quote.text));
        let (cut, whole): (Vec<_>, Vec<_>) = reasons.partition(|reason| reason.contains('…'));
        whole
            .into_iter()
            .max_by_key(String::len)
            .or_else(|| cut.into_iter().min_by_key(String::len))
            .unwrap_or_default()
    }

    pub fn is_repeated(&self) -> bool {
        self.witnesses
            .iter()
            .map(|witness| witness.count)
            .sum::<i64>()
            >= REPEATED
    }

    /// The platform itself keeps saying so, or two others do. One application may be wrong about anything.
    pub fn is_credible(&self) -> bool {
        self.is_repeated()
            && (self.witnesses.iter().any(|witness| witness.is_platform) || self.names().len() >= 2)
    }

    /// It is a note until the linker hangs an alarm under it.
    pub fn finding(&self, cluster: &Cluster<'_>, rule: &'static Rule, summary: String) -> Finding {
        let mut finding = rule
            .info(summary)
            .role(Role::Suspect)
            .outage_of(self.part.clone());
        finding.links.witnesses = self.names().len();
        let mut heard = BTreeSet::new();
        for witness in self
            .witnesses
            .iter()
            .filter(|witness| heard.insert(&witness.name))
            .take(4)
        {
            finding = finding
                .since(witness.first)
                .evidence([witness.evidence.clone()])
                .log(witness.log.clone());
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
            None => Shell(cluster).kubectl(
                "get events -A --field-selector type=Warning",
                &[],
                "The recent warnings.",
            ),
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
        let edited = setting.object.last_edit().map(|edit| edit.at);
        self.about(&setting.object.id)
            .evidence([Evidence::new(
                &setting.object.id,
                format!("{}: {}", setting.field, setting.value),
                edited,
            )
            .into_proof()])
            .next([Shell(cluster).show(&setting.object.id)])
    }
}

/// The field of OpenShift's cluster-wide configuration that has a host's name in its value.
pub fn setting_with<'a>(cluster: &Cluster<'a>, host: &str) -> Option<ClusterSetting<'a>> {
    ClusterSetting::all(cluster.state)
        .into_iter()
        .find(|setting| !setting.field.ends_with("noProxy") && host_of(setting.value) == host)
}

/// Adds the pods that do a duty: their logs, and what they complain of in turn.
pub fn on_duty(cluster: &Cluster<'_>, mut finding: Finding, duty: Duty) -> Finding {
    let node = finding
        .parts()
        .first()
        .and_then(Part::node)
        .map(str::to_owned);
    let mut pods: Vec<_> = cluster.pods_on_duty(duty).collect();
    if duty != Duty::Dns && node.is_some() {
        pods.retain(|pod| pod.scheduled_to() == node.as_deref());
    }
    // A failing pod has a finding of its own.
    pods.retain(|pod| pod.is_ready());
    if let Some(said) = pods
        .iter()
        .find_map(|pod| cluster.witnesses_on(&pod.0.id).next())
    {
        finding.summary += &format!("; {} says: {}", said.name, log::reason(&said.quote.text));
    }
    for pod in pods.into_iter().take(2) {
        let log = pod.log(pod.main_container(), false);
        let said: Vec<_> = cluster.witnesses_on(&pod.0.id).take(2).collect();
        finding = finding
            .see(&pod.0.id)
            .each(said, |finding, witness| {
                finding
                    .repeats(witness)
                    .evidence([witness.evidence.clone()])
            })
            .next([Shell(cluster).show_log(&log)])
            .log([log]);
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
            (&other.user, &other.namespace, &other.verb)
                == (&first.user, &first.namespace, &first.verb)
        };
        let resources: BTreeSet<_> = refusals
            .iter()
            .filter(is_safe)
            .filter(is_alike)
            .map(|refusal| &*refusal.resource)
            .collect();
        // An informer needs all three, and is refused only the first.
        let verbs = if ["list", "watch"].contains(&&*first.verb) {
            "get,list,watch"
        } else {
            &first.verb
        };
        self.with("user", &*first.user)
            .with("verbs", verbs)
            .with("resources", Vec::from_iter(resources).join(","))
            .with(
                "scope",
                if first.namespace.is_some() {
                    "role"
                } else {
                    "clusterrole"
                },
            )
            .with("namespace", first.namespace.as_deref().unwrap_or("default"))
    }
}
