//! The details of an object, an API server, a rollout and an extension.

use itertools::Itertools;

use super::Details;
use crate::{
    diagnose::{
        Cluster,
        advice::{Shell, operand_named},
        conclusions::status::{self, Tone, platform},
        extensions::gitops_note,
        operators, revisions,
    },
    model::{
        Kind, Object, ObjectId,
        probe::ProbeTarget,
        text,
        view::{Condition, Operand, Pod},
    },
    ui::{
        screens::Scene,
        widgets::{Sheet, faint, plain, spaces, strong},
    },
};

impl Details {
    pub(super) fn object(&mut self, cluster: &Cluster<'_>, id: &ObjectId) {
        self.title = vec![strong(id)];
        self.objects.push(id.clone());
        let sheet = &mut self.sheet;
        let Some(object) = cluster.state.get(id) else {
            return sheet.note("It no longer exists.");
        };
        if let Some(own) = object.assessment.as_ref().filter(|_| id.kind.is_custom()) {
            sheet.marked(own.health, format!("{}: {}", own.health.word(), own.reason));
        }
        let rank = |each: &Condition<'_>| {
            let tone = platform::condition(*each);
            (!tone.is_fault(), tone != Tone::Note)
        };
        for each in object.conditions().sorted_by_key(rank) {
            condition(sheet, cluster, object, each);
        }
        if let Some(note) = gitops_note(object) {
            sheet.heading("GitOps").text(note);
        }
        let warnings = Vec::from_iter(cluster.warnings_about(object));
        sheet.heading("Recent warnings");
        sheet.quotes(&warnings, cluster.now);
        sheet.paragraph().command(&Shell(cluster).describe(id));

        self.operand = operand_named(&id.name).filter(|_| id.kind == Kind::ClusterOperator);
        if let Some(operand) = self.operand {
            let (namespace, name) = (operand.operator_namespace, operand.operator_deployment);
            let deployment = ObjectId::new(Kind::Deployment, namespace, name);
            self.objects.extend([resource_of(operand), deployment]);
        }
    }

    pub(super) fn server(&mut self, cluster: &Cluster<'_>, target: &ProbeTarget) {
        let name = cluster.state.target_name(target);
        let mut servers = cluster.servers().all.iter();
        let server = servers.find(|server| target.address().is_some() && server.name == name);
        let pod = server.and_then(|server| server.pod);
        let history = cluster.state.probes(target);
        let latest = history.and_then(|history| history.latest.as_ref());

        self.title = vec![strong(&name)];
        let sheet = &mut self.sheet;
        if let Some(probe) = latest {
            let answer = format!("{}, in {} ms", probe.outcome, probe.millis);
            sheet.section("/readyz").text(answer);
        }
        if let Some(probe) = history.and_then(|history| history.livez.as_ref()) {
            sheet.section("/livez").text(&probe.outcome);
        }
        if let Some((_, why)) = server.and_then(|server| server.planned.as_ref()) {
            sheet.section("Expected").text(why);
        }
        if let Some(leaf) = latest.and_then(|probe| probe.certificate.as_ref()) {
            let (names, issuer) = (text::some_of(&leaf.names, 4), &leaf.issuer);
            let until = text::timestamp(leaf.not_after);
            let tls = format!("for {names}; issued by {issuer}; valid until {until}");
            sheet.section("TLS").text(tls);
        }
        sheet.section("Pod");
        for container in pod.iter().flat_map(|pod| pod.containers()) {
            sheet.text(container.describe());
        }
        sheet.section("By hand");
        if latest.is_some() {
            sheet.command(&Shell(cluster).curl_readyz(target.address()));
        }
        if let Some(pod) = pod {
            sheet.command(&Shell(cluster).describe(&pod.0.id));
        }
        let checks = latest.and_then(|probe| probe.outcome.checks());
        if let Some(checks) = checks.filter(|checks| !checks.passed.is_empty()) {
            sheet.section("Passes").note(checks.passed.join(", "));
        }

        self.add_pods([pod, cluster.static_pod(Operand::ETCD, &name)]);
        self.objects.push(ObjectId::node(&name));
        self.operand = cluster
            .rollout(Operand::API_SERVER)
            .map(|rollout| rollout.operand);
    }

    fn add_pods(&mut self, pods: [Option<Pod<'_>>; 2]) {
        let ids = pods.into_iter().flatten().map(|pod| pod.0.id.clone());
        self.objects.extend(ids);
    }

    pub(super) fn rollout(&mut self, cluster: &Cluster<'_>, operand: &'static Operand) {
        self.title = vec![strong(format!("Revisions of {}", operand.name))];
        self.operand = Some(operand);
        self.objects.push(resource_of(operand));
        let Some(rollout) = cluster.rollout(operand) else {
            return;
        };
        for node in &rollout.nodes {
            let position = status::upgrade::revision(rollout, node);
            let mut sentence = format!("{} is at {}", node.node, position.text);
            if let Some((stage, since)) = node.stage {
                sentence += &format!(": {stage}{}", cluster.for_how_long(since));
            }
            self.sheet.marked(position.tone, sentence);
            if let Some(failure) = &node.failure {
                let times = text::count(failure.count.try_into().unwrap_or(0), "time");
                let (revision, reason) = (failure.revision, failure.reason);
                let failed = format!("revision {revision} failed {times} ({reason}):");
                self.sheet.hanging(spaces(2), &[faint(failed)]);
                self.sheet.verbatim(failure.error);
            }
            self.add_pods([node.installer, cluster.static_pod(operand, node.node)]);
        }
        let sheet = self.sheet.heading("Why each revision was made");
        for (number, status) in revisions::revisions(cluster, operand).iter().rev().take(5) {
            let made = status.created().map_or(String::new(), |at| cluster.ago(at));
            let lead = faint(format!("{number:<4}{made:<10}"));
            sheet.hanging(lead, &[plain(revisions::reason(status))]);
        }
        let show = Shell(cluster).show(&resource_of(operand));
        sheet.paragraph().command(&show);
    }

    pub(super) fn extension(&mut self, scene: &Scene<'_, '_>, group: &str) {
        let (cluster, findings) = (scene.cluster, &scene.diagnosis.findings);
        self.title = vec![strong(group)];
        let Some(extension) = cluster
            .extensions()
            .iter()
            .find(|extension| extension.group == group)
        else {
            return;
        };
        let sheet = self.sheet.section("Run by");
        if extension.controllers.is_empty() {
            sheet.note(
                "No controller was found from RBAC, field managers, OLM, webhooks or labels.",
            );
        }
        for controller in &extension.controllers {
            let (workload, found_by) = (controller.workload, &controller.found_by);
            let lease = match controller.lease(cluster.state) {
                Some(lease) if cluster.lapsed(lease).is_some() => "; its Lease is stale",
                Some(_) => "; it holds its Lease",
                None => "",
            };
            let (id, replicas) = (&workload.0.id, workload.replicas());
            let sentence = format!("{id}: {replicas}{lease}. Found because {found_by}");
            let tone = platform::workload(findings, workload).tone;
            sheet.marked(tone, with_gitops(workload.0, sentence));
            self.objects.push(id.clone());
        }
        sheet.section("CRDs");
        for &crd in &extension.crds {
            let versions = text::some_of(crd.served_versions(), 4);
            let resources = text::count(cluster.state.tally(&crd.kind()).total(), "resource");
            let sentence = format!("{} ({versions}): {resources}", crd.0.name());
            sheet.marked(platform::crd(findings, crd), with_gitops(crd.0, sentence));
            self.objects.push(crd.0.id.clone());
        }
        sheet.section("Webhooks");
        for webhook in extension.webhooks(cluster.state) {
            let policy = if webhook.fails_closed() {
                "closed"
            } else {
                "open"
            };
            sheet.text(format!("{}: fails {policy}", webhook.name()));
        }
        if let Some(crd) = extension.crds.first() {
            let list = Shell(cluster).kubectl("get {} -A", &[crd.0.name()], "Its resources.");
            sheet.section("By hand").command(&list);
        }
    }
}

fn with_gitops(object: &Object, sentence: String) -> String {
    [sentence].into_iter().chain(gitops_note(object)).join("; ")
}

fn resource_of(operand: &Operand) -> ObjectId {
    ObjectId::new(operand.kind.clone(), "", "cluster")
}

/// An operator's condition joins those of its controllers, and is shown taken apart.
fn condition(sheet: &mut Sheet, cluster: &Cluster<'_>, object: &Object, condition: Condition<'_>) {
    let parts = operators::split(object, condition);
    let mut title = format!("{}={}", condition.name(), condition.status());
    if parts.len() <= 1 && !condition.reason().is_empty() {
        title += &format!(" ({})", condition.reason());
    }
    title += &cluster.for_how_long(condition.since());
    sheet.marked(platform::condition(condition), title);
    for part in parts.iter().filter(|part| !part.message.is_empty()) {
        if part.name == condition.name() {
            sheet.verbatim(&part.message);
        } else {
            sheet.verbatim(&part.evidence().text);
        }
    }
}
