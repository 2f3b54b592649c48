//! The finding for a program that does not work, whatever the reason.

use crate::diagnose::rules::prelude::*;

static SERVICE: RuleId = RuleId("node.service-down");
static ETCD: RuleId = RuleId("etcd.member-unhealthy");
static CRASH_LOOP: RuleId = RuleId("apiserver.crash-loop");
static API_SERVER: RuleId = RuleId("apiserver.down");
static COMPONENT: RuleId = RuleId("apiserver.component-failing");
static BALANCER: RuleId = RuleId("endpoint.holder-down");

pub fn finding(process: &Process<'_, '_>) -> Option<Finding> {
    let rule: &'static Rule = match process.program {
        Program::Kernel | Program::Supervisor | Program::Runtime | Program::Kubelet => &SERVICE,
        Program::Etcd => &ETCD,
        Program::ApiServer if process.state == RunState::Crashing => &CRASH_LOOP,
        Program::ApiServer => &API_SERVER,
        Program::ControllerManager | Program::Scheduler => &COMPONENT,
        Program::Balancer => &BALANCER,
    };
    let finding = match process.seen {
        Seen::OnMachine(host) => on_a_machine(rule, process, host),
        Seen::InPod(..) => in_a_pod(rule, process)?,
    };
    let odd = only_odd_flag(process).filter(|_| process.state == RunState::Crashing);
    let finding = finding.each(odd, |finding, flag| {
        finding.corrects(process, flag, "", String::new())
    });
    let finding = finding.part(part_of_process(process));
    Some(finding.pending_if(may_pass(process)))
}

/// etcd's pods, an API server's memory, and a pod that is only unready have rules that know more.
fn in_a_pod(rule: &'static Rule, process: &Process<'_, '_>) -> Option<Finding> {
    let (cluster, Seen::InPod(_, pod, container), RunState::Crashing) =
        (process.cluster, process.seen, process.state)
    else {
        return None;
    };
    let summary = format!(
        "{} on {} keeps crashing{}",
        container.name(),
        process.node,
        cause_of_crash(cluster, pod, container)
    );
    match process.program {
        Program::ApiServer if !container.was_oom_killed() => Some(
            rule.critical(summary)
                .conclusive()
                .impact(cluster.servers().redundancy()),
        ),
        Program::ApiServer | Program::Etcd => None,
        _ => Some(rule.warning(summary)),
    }
}

fn on_a_machine(rule: &'static Rule, process: &Process<'_, '_>, host: &Host<'_>) -> Finding {
    let program = process.program;
    let state = format!("{process} {}", process.state.verb());
    let summary = match process.reasons.first() {
        Some(said) => format!("{state}: {}", said.reason()),
        None => state.clone(),
    };
    let finding = rule
        .finding(severity_of(host, program), summary)
        .subject(process)
        .since(host.down_since(program))
        .each(&process.reasons, |finding, said| {
            finding.shown_by(host, said)
        })
        .evidence(
            process
                .reasons
                .is_empty()
                .then(|| seen(host, "units, containers and ports", state)),
        )
        .next([host.show_log(program), host.show_state(program)])
        .with(
            "is_hung",
            process.state == RunState::Stuck && process.reasons.is_empty(),
        );
    let etcd = || Need::out(Part::EtcdMember(process.node.to_owned()));
    match program {
        Program::Supervisor => with_its_children(finding, process.cluster, host),
        Program::ApiServer => {
            let checks = host
                .system()
                .readyz
                .iter()
                .flat_map(|readyz| &readyz.failed_checks);
            let origin = Origin::ApiServer(Some(process.node.to_owned()));
            finding
                .needs(etcd())
                .each(&process.reasons, |finding, said| {
                    finding.says(&said.message(), &origin)
                })
                .evidence(checks.map(|check| seen(host, "/readyz", format!("{check} fails"))))
                .impact(api_impact(process.cluster, host))
        }
        Program::ControllerManager | Program::Scheduler => finding
            .needs(Need::out(part_of(host, Program::ApiServer)))
            .needs(Need::out(Part::InsideEndpoint)),
        _ => finding,
    }
}

/// It starts the other programs, and then waits for them, so either side may be the cause.
fn with_its_children(finding: Finding, cluster: &Cluster<'_>, host: &Host<'_>) -> Finding {
    let node = || host.name().to_owned();
    if host.layout() == Layout::K3s {
        let built_in = [
            Part::ApiServer(node()),
            Part::Kubelet(node()),
            Part::EtcdMember(node()),
        ];
        return finding
            .impact(api_impact(cluster, host))
            .each(built_in, Finding::breaks);
    }
    let stopped = host.down().filter(|program| {
        *program != Program::Supervisor
            && host.state(*program) == RunState::Stopped
            && host.state(Program::Supervisor) != RunState::Stuck
    });
    finding
        .needs(Need::out(Part::EtcdMember(node())))
        .each(stopped, |finding, program| {
            finding.breaks(part_of(host, program))
        })
}

fn may_pass(process: &Process<'_, '_>) -> bool {
    let cluster = process.cluster;
    let server = cluster.servers().on(process.node);
    let is_unconfirmed = process.state == RunState::Stuck
        && matches!(process.program, Program::ApiServer | Program::Etcd)
        && server.is_some_and(Server::has_no_fault_yet);
    is_unconfirmed || (process.program.is_elected() && cluster.has_just_recovered())
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_kubelet_that_has_just_started_has_yet_to_start_the_pods() {
        let stop = r#"{"level":"info","msg":"received signal; shutting down"}"#;
        let after_a_start = |seconds| {
            let master = Master::kubeadm()
                .log("etcd", stop, 200)
                .stopped("etcd")
                .backs_off("etcd");
            master
                .log("systemd", "Starting kubelet.service - kubelet...", seconds)
                .log("kubelet", "I0601 a.go:1] up", seconds)
        };
        after_a_start(5)
            .diagnosed()
            .assert_none("etcd.member-unhealthy");
        assert!(after_a_start(100).diagnosed().has("etcd.member-unhealthy"));
    }

    #[test]
    fn one_failed_check_on_the_machine_waits_for_our_probes() {
        let master = || {
            Master::kubeadm().file(
                "/kubevitals/readyz",
                "[-]etcd failed: reason withheld\nstatus 500",
            )
        };
        World::kubeadm()
            .probed(ready(), [ready(), ready(), ready()])
            .with_machine(master())
            .diagnosed()
            .assert_pending("apiserver.down");
        assert!(master().diagnosed().first().is_alarm());
    }

    #[test]
    fn a_back_off_after_a_manifest_was_moved_away_and_back_is_no_crash_loop() {
        let serves = r#"{"level":"info","msg":"ready to serve client requests"}"#;
        let stops = r#"{"level":"info","msg":"received signal; shutting down"}"#;
        let back_off = r#"E0601 pod_workers.go:1] "Error syncing pod" err="CrashLoopBackOff: back-off 10s restarting"#;
        let is_down = |minutes_since_the_move| {
            let mut machine = Master::kubeadm()
                .log("etcd", serves, 270)
                .log("etcd", stops, 60)
                .log(
                    "kubelet",
                    &format!(r#"{back_off} failed container" pod="kube-system/etcd-master-0""#),
                    55,
                )
                .file(
                    "/var/log/pods/kube-system_etcd-master-0_1/etcd/1.log",
                    &format!("{} stderr F {serves}", ago(0).to_rfc3339()),
                )
                .machine();
            machine.files.get_mut(ETCD_MANIFEST).unwrap().modified =
                Some(ago(minutes_since_the_move));
            diagnose_machines([machine]).has("etcd.member-unhealthy")
        };
        assert_eq!([is_down(1), is_down(8)], [false, true]);
    }
}
