//! The details of an object, an API server, a rollout and an extension.

use super::Details;
use crate::{
    diagnose::{
        Cluster,
        conclusions::status::{self, Tone},
        extensions::gitops_note,
        operators, revisions,
    },
    model::{
        Kind, Object, ObjectId,
        probe::ProbeTarget,
        text,
        view::{Condition, Operand},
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
        if id.kind.is_custom()
            && let Some(assessment) = &object.assessment
        {
            let health = assessment.health;
            sheet.status(&Tone::from(health).saying(format!(
                "{}: {}",
                health.word(),
                assessment.reason
            )));
        }
        let mut conditions: Vec<_> = object.conditions().collect();
        conditions.sort_by_key(|each| {
            let tone = status::platform::condition(*each);
            (!tone.is_fault(), tone != Tone::Note)
        });
        for each in conditions {
            condition(sheet, cluster, object, each);
        }
        if let Some(note) = gitops_note(object) {
            sheet.heading("GitOps").text(note);
        }
        sheet.heading("Recent warnings");
        for warning in cluster.warnings_about(object) {
            sheet.quote(&warning, cluster.now, None);
        }
        sheet.paragraph().command(&cluster.describe(id));

        let is_its_operator =
            |operand: &&Operand| id.kind == Kind::ClusterOperator && *operand.name == *id.name;
        self.operand = Operand::ALL.into_iter().find(is_its_operator);
        if let Some(operand) = self.operand {
            self.objects
                .push(ObjectId::new(operand.kind.clone(), "", "cluster"));
            self.objects.push(ObjectId::new(
                Kind::Deployment,
                operand.operator_namespace,
                operand.operator_deployment,
            ));
        }
    }

    pub(super) fn server(&mut self, cluster: &Cluster<'_>, target: &ProbeTarget) {
        let name = cluster.state.target_name(target);
        let server = cluster
            .servers()
            .all
            .iter()
            .find(|server| target.address().is_some() && server.name == name);
        let pod = server.and_then(|server| server.pod);
        let history = cluster.state.probes(target);
        let latest = history.and_then(|history| history.latest.as_ref());
        self.title = vec![strong(&name)];

        let sheet = &mut self.sheet;
        if let Some(probe) = latest {
            sheet
                .section("/readyz")
                .text(format!("{}, in {} ms", probe.outcome, probe.millis));
        }
        if let Some(probe) = history.and_then(|history| history.livez.as_ref()) {
            sheet.section("/livez").text(&probe.outcome);
        }
        if let Some((_, why)) = server.and_then(|server| server.planned.as_ref()) {
            sheet.section("Expected").text(why);
        }
        if let Some(leaf) = latest.and_then(|probe| probe.certificate.as_ref()) {
            let names = text::some_of(&leaf.names, 4);
            let until = text::timestamp(leaf.not_after);
            sheet.section("TLS").text(format!(
                "for {names}; issued by {}; valid until {until}",
                leaf.issuer
            ));
        }
        sheet.section("Pod");
        for container in pod.iter().flat_map(|pod| pod.containers()) {
            sheet.text(container.describe());
        }
        sheet.section("By hand");
        if latest.is_some() {
            sheet.command(&cluster.curl_readyz(target.address()));
        }
        if let Some(pod) = pod {
            sheet.command(&cluster.describe(&pod.0.id));
        }
        if let Some(checks) = latest.and_then(|probe| probe.outcome.checks())
            && !checks.passed.is_empty()
        {
            sheet.section("Passes").note(checks.passed.join(", "));
        }

        let pods = pod
            .into_iter()
            .chain(cluster.static_pod(Operand::ETCD, &name));
        self.objects.extend(pods.map(|pod| pod.0.id.clone()));
        self.objects.push(ObjectId::node(&name));
        self.operand = cluster
            .rollout(Operand::API_SERVER)
            .map(|rollout| rollout.operand);
    }

    pub(super) fn rollout(&mut self, cluster: &Cluster<'_>, operand: &'static Operand) {
        let resource = ObjectId::new(operand.kind.clone(), "", "cluster");
        self.title = vec![strong(format!("Revisions of {}", operand.name))];
        self.operand = Some(operand);
        self.objects.push(resource.clone());
        let Some(rollout) = cluster.rollout(operand) else {
            return;
        };
        let sheet = &mut self.sheet;
        for node in &rollout.nodes {
            let position = status::upgrade::revision(rollout, node);
            let mut sentence = format!("{} is at {}", node.node, position.text);
            if let Some((stage, since)) = node.stage {
                sentence += &format!(": {stage}{}", cluster.for_how_long(since));
            }
            sheet.status(&position.tone.saying(sentence));
            if let Some(failure) = &node.failure {
                let times = text::count(failure.count.try_into().unwrap_or(0), "time");
                sheet.hanging(
                    spaces(2),
                    &[faint(format!(
                        "revision {} failed {times} ({}):",
                        failure.revision, failure.reason
                    ))],
                );
                sheet.verbatim(failure.error);
            }
            let pods = node
                .installer
                .into_iter()
                .chain(cluster.static_pod(operand, node.node));
            self.objects.extend(pods.map(|pod| pod.0.id.clone()));
        }
        sheet.heading("Why each revision was made");
        for (number, status) in revisions::revisions(cluster, operand)
            .into_iter()
            .rev()
            .take(5)
        {
            let made = status
                .created()
                .map(|at| cluster.ago(at))
                .unwrap_or_default();
            sheet.hanging(
                faint(format!("{number:<4}{made:<10}")),
                &[plain(revisions::reason(status))],
            );
        }
        sheet.paragraph().command(&cluster.show(&resource));
    }

    pub(super) fn extension(&mut self, scene: &Scene<'_, '_>, group: &str) {
        let cluster = scene.cluster;
        let findings = &scene.diagnosis.findings;
        self.title = vec![strong(group)];
        let Some(extension) = cluster
            .extensions()
            .iter()
            .find(|extension| extension.group == group)
        else {
            return;
        };
        let sheet = &mut self.sheet;

        sheet.section("Run by");
        if extension.controllers.is_empty() {
            sheet.note(
                "No controller was found from RBAC, field managers, OLM, webhooks or labels.",
            );
        }
        for controller in &extension.controllers {
            let workload = controller.workload;
            let lease = match controller.lease(cluster.state) {
                Some(lease) if cluster.lapsed(lease).is_some() => "; its Lease is stale",
                Some(_) => "; it holds its Lease",
                None => "",
            };
            let sentence = format!(
                "{}: {}{lease}. Found because {}",
                workload.0.id,
                workload.replicas(),
                controller.found_by
            );
            sheet.status(
                &status::platform::workload(findings, workload)
                    .tone
                    .saying(with_gitops(workload.0, sentence)),
            );
            self.objects.push(workload.0.id.clone());
        }
        sheet.section("CRDs");
        for crd in &extension.crds {
            let versions = text::some_of(crd.served_versions(), 4);
            let resources = text::count(cluster.state.tally(&crd.kind()).total(), "resource");
            let sentence = format!("{} ({versions}): {resources}", crd.0.name());
            sheet.status(
                &status::platform::crd(findings, *crd).saying(with_gitops(crd.0, sentence)),
            );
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
            sheet.section("By hand").command(&cluster.kubectl(
                "get {} -A",
                &[crd.0.name()],
                "Its resources.",
            ));
        }
    }
}

fn with_gitops(object: &Object, sentence: String) -> String {
    match gitops_note(object) {
        Some(note) => format!("{sentence}; {note}"),
        None => sentence,
    }
}

/// An operator's condition joins those of its controllers, and is shown taken apart.
fn condition(sheet: &mut Sheet, cluster: &Cluster<'_>, object: &Object, condition: Condition<'_>) {
    let parts = operators::split(object, condition);
    let mut title = format!("{}={}", condition.name(), condition.status());
    if parts.len() <= 1 && !condition.reason().is_empty() {
        title += &format!(" ({})", condition.reason());
    }
    title += &cluster.for_how_long(condition.since());
    sheet.status(&status::platform::condition(condition).saying(title));
    for part in parts.iter().filter(|part| !part.message.is_empty()) {
        if part.name == condition.name() {
            sheet.verbatim(&part.message);
        } else {
            sheet.verbatim(&part.evidence().text);
        }
    }
}
