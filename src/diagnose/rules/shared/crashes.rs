//! Evidence from crashing containers and from log lines.

use crate::diagnose::revision_diff;
use crate::diagnose::rules::prelude::*;

use crate::diagnose::catalogue::when::Blamed;

/// Blames a static pod's container, with its state, its last words and its logs.
pub fn crashed<'a>(
    cluster: &Cluster<'a>,
    finding: Finding,
    pod: Pod<'a>,
    container: Container<'a>,
) -> Finding {
    let id = &pod.0.id;
    let state = Evidence::new(id, container.describe(), container.exited_at());
    let mut finding = finding.on(pod.node()).about(id).evidence([state]);
    if let Some(words) = cluster.last_words(pod, container) {
        finding = finding
            .says(&words.message(), &Origin::of(pod))
            .evidence([words.evidence()]);
    }
    let logs =
        [container.restarts() > 0, false].map(|previous| pod.log(container.name(), previous));
    finding
        .since(pod.not_ready().and_then(Condition::since))
        .each(cluster.witnesses_on(id), Finding::repeats)
        .reported_for(cluster, "StaticPods", pod.name())
        .offers(cluster, logs)
        .next([Shell(cluster).describe(id)])
}

/// `: ` and why it ends, or nothing.
pub fn cause_of_crash<'a>(cluster: &Cluster<'a>, pod: Pod<'a>, container: Container<'a>) -> String {
    match cluster.last_words(pod, container) {
        _ if container.was_oom_killed() => ": it is killed for memory (OOMKilled)".to_owned(),
        Some(words) => format!(": {}", words.reason()),
        None => String::new(),
    }
}

/// If the pod is the first of its revision, the difference from the one before is the likeliest cause.
pub fn what_the_revision_changed(
    cluster: &Cluster<'_>,
    operand: &Operand,
    pod: Pod<'_>,
) -> Option<Vec<Evidence>> {
    let node = cluster.rollout(operand)?.node(pod.node())?;
    let new = node.target.filter(|_| pod.revision() == node.target)?;
    let source = format!("revision {} → {new}", node.current);
    let differences = revision_diff::between(cluster, operand, node.current, new)?;
    let evidence = |difference| Evidence::new(&source, difference, None);
    Some(differences.iter().take(5).map(evidence).collect())
}

/// ` on a, b`, or nothing.
pub fn whereabouts(nodes: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    match text::some_of(nodes, 3).as_str() {
        "" => String::new(),
        nodes => format!(" on {nodes}"),
    }
}

impl Finding {
    /// Places it on the map, where its row says.
    pub(in crate::diagnose) fn blames(self, part: Option<Blamed>, node: Option<&str>) -> Self {
        let its_own = Part::Other(self.rule.title.to_owned());
        match (part, node.map(str::to_owned), self.links.program) {
            (Some(Blamed::Machine), Some(node), _) => self.part(Part::Machine(node)),
            (Some(Blamed::Configuration), _, Some(program)) => {
                self.part(Part::Configuration(program.name()))
            }
            (Some(Blamed::EtcdData), Some(node), _) => self
                .part(Part::EtcdDisk(node.clone()))
                .breaks(Part::EtcdMember(node))
                .explains(Part::Etcd)
                .explains(Part::Quorum),
            (Some(Blamed::Etcd), ..) => self.part(Part::Etcd),
            (Some(Blamed::Encryption), ..) => self.part(Part::Encryption),
            (Some(Blamed::Upgrade), ..) => self.part(its_own).explains(Part::Upgrade),
            _ => self.part(its_own),
        }
    }

    /// Asks for these logs, and suggests reading the first.
    pub(in crate::diagnose) fn offers(
        self,
        cluster: &Cluster<'_>,
        logs: impl IntoIterator<Item = LogId>,
    ) -> Self {
        let mut logs = logs.into_iter().peekable();
        let first = logs.peek().map(|log| Shell(cluster).show_log(log));
        self.next(first).log(logs)
    }

    /// Accounts for what a controller of the static pods' operators says of `name`.
    pub(in crate::diagnose) fn reported_for(
        self,
        cluster: &Cluster<'_>,
        controller: &str,
        name: &str,
    ) -> Self {
        let controllers = [controller];
        let conditions = cluster.conditions_of(&controllers);
        let reports = conditions.filter(|condition| text::mentions(&condition.message, name));
        self.each(reports, Finding::reported_by)
    }

    /// Takes a line as evidence, and offers its log.
    pub(in crate::diagnose) fn quotes(self, cluster: &Cluster<'_>, said: &Said<'_>) -> Self {
        self.evidence([said.evidence()])
            .next(Shell(cluster).show_said(said))
            .log(said.pod_log().cloned())
    }

    /// Takes an event as evidence, and the first time that it came as its onset.
    pub(in crate::diagnose) fn rests_on_event(self, event: Event<'_>) -> Self {
        self.since(event.first()).evidence([Evidence::event(event)])
    }

    /// Takes lines that keep coming as evidence, and the first of them as its onset.
    pub(in crate::diagnose) fn rests_on(self, cluster: &Cluster<'_>, lines: &[Said<'_>]) -> Self {
        let finding = self.next(
            lines
                .first()
                .and_then(|said| Shell(cluster).show_said(said)),
        );
        finding.each(lines, |finding, said| {
            finding
                .since(said.first)
                .evidence([said.evidence()])
                .log(said.pod_log().cloned())
        })
    }
}

/// The part of the map that a process is.
pub fn part_of_process(process: &Process<'_, '_>) -> Part {
    match process.host() {
        Some(host) => part_of(host, process.program),
        None => Part::static_pod(process.program.name(), process.node),
    }
}
