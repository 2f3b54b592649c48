//! What a person who follows a fix to the letter would run, and in which order.

use std::collections::BTreeSet;

use super::{Case, Fix, Shell, plans};
use crate::{
    diagnose::catalogue::{self, repair},
    model::{ClusterIdentity, complaint::Refusal, machine::Program},
    testing::*,
};

const CORRUPT: &str = "panic: walpb: crc mismatch";

fn with_version(version: &str) -> World {
    let status = json!({"status": {"nodeInfo": {"kubeletVersion": version}}});
    World::kubeadm().patch(Kind::Node, "master-0", status)
}

fn without_quorum(world: World) -> World {
    world
        .crash(ETCD, "master-1", CORRUPT)
        .crash(ETCD, "master-2", CORRUPT)
}

/// Its title, and each sentence with its command.
fn text(fix: &Fix) -> String {
    let steps = fix
        .steps
        .iter()
        .flat_map(|step| [Some(&*step.action), step.command.as_deref()]);
    format!(
        "{}\n{}",
        fix.title,
        steps.flatten().collect::<Vec<_>>().join("\n")
    )
}

fn fix(world: World) -> String {
    text(
        world.snapshot().diagnosis.findings[0]
            .advice
            .fix
            .as_ref()
            .unwrap(),
    )
}

fn link(world: World) -> &'static str {
    world.snapshot().diagnosis.findings[0].advice.link
}

fn full(world: World) -> World {
    world.leases_renewed(20).log(
        API_SERVER,
        "master-0",
        "etcdserver: mvcc: database space exceeded",
        3,
    )
}

/// Gives each etcd pod the flags that kubeadm does, with its data in /srv/etcd.
fn with_etcds_flags(mut world: World) -> World {
    for at in 0..3 {
        let args = [
            format!("--name=master-{at}"),
            format!("--initial-advertise-peer-urls=https://127.0.0.1{at}:2380"),
            "--data-dir=/var/lib/etcd".to_owned(),
        ];
        let mounts = json!([{"name": "data", "mountPath": "/var/lib/etcd"}]);
        let etcd = json!({"name": "etcd", "args": args, "volumeMounts": mounts});
        let spec = json!({"containers": [etcd], "volumes": [{"name": "data", "hostPath": {"path": "/srv/etcd"}}]});
        world = world.patch(
            Kind::Pod,
            &format!("kube-system/etcd-master-{at}"),
            json!({"spec": spec}),
        );
    }
    world
}

/// A repair of the kubelet on master-0, with these facts.
fn plan(name: &str, facts: &[(&'static str, &str)]) -> Option<String> {
    let snapshot = World::kubeadm().snapshot();
    let mut case = Case {
        node: Some("master-0".to_owned()),
        program: Some(Program::Kubelet),
        ..Case::default()
    };
    for (name, value) in facts {
        case.add(name, *value);
    }
    let plan = plans(&snapshot.cluster(), &case, "", &[name.to_owned()]).pop()?;
    Some(text(&plan))
}

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    let mut rest = text;
    for phrase in phrases {
        let Some((_, after)) = rest.split_once(phrase) else {
            panic!("{phrase:?} is missing or too early in:\n{text}");
        };
        rest = after;
    }
}

#[test]
fn every_repair_is_used_and_uses_only_what_exists() {
    let steps = repair::ALL
        .values()
        .flatten()
        .flat_map(|repair| &repair.steps);
    let mut used: BTreeSet<_> = steps.flat_map(|step| &step.uses).collect();
    for rule in catalogue::ALL.iter() {
        used.extend(
            rule.decisions
                .iter()
                .flat_map(|decision| &decision.repair)
                .chain(&rule.fixes),
        );
    }
    assert_eq!(used, repair::ALL.keys().collect());
}

#[test]
fn every_command_is_valid_in_a_posix_shell() {
    let steps = repair::ALL
        .values()
        .flatten()
        .flat_map(|repair| &repair.steps);
    for template in steps
        .flat_map(|step| [&step.here, &step.peer, &step.run])
        .flatten()
    {
        let line = repair::expand(template, |_| Some("word".to_owned())).unwrap();
        let checked = std::process::Command::new("sh")
            .args(["-n", "-c", &line])
            .status();
        assert!(checked.unwrap().success(), "{line}");
    }
}

#[test]
fn a_repair_is_called_tried_only_with_a_fault_of_the_real_cluster() {
    let faults = concat!(
        include_str!("../../../tests/cluster/clusterkit/faults.py"),
        include_str!("../../../tests/cluster/clusterkit/mistakes.py"),
        include_str!("../../../tests/cluster/clusterkit/blockers.py")
    );
    for fault in repair::ALL
        .values()
        .flatten()
        .flat_map(|repair| &repair.tried_on)
    {
        assert!(faults.contains(&format!("\"{fault}\",")), "{fault}");
    }
    let is_tried = |world| {
        let diagnosed = with_etcds_flags(world)
            .crash(ETCD, "master-1", CORRUPT)
            .diagnosed();
        diagnosed.first().advice.fix.clone().unwrap().is_tried
    };
    assert!(is_tried(World::kubeadm()) && !is_tried(with_version("v1.31.4+rke2r1")));
}

#[test]
fn a_word_that_would_need_quoting_gives_no_command() {
    let with = |value| {
        plan(
            "set-value",
            &[
                ("file", "/a.yaml"),
                ("line", "3"),
                ("key", "port"),
                ("value", value),
            ],
        )
    };
    assert_in_order(
        &with("6443").unwrap(),
        &[
            "--backup=numbered /a.yaml /root/",
            "6443",
            "restart kubelet",
        ],
    );
    for hostile in [
        "$(id)", "a b", "'", "\"", "`id`", "#e", "&", "\\", "-rf", "{file}", "a\nb",
    ] {
        assert_eq!(with(hostile), None, "{hostile}");
    }
}

#[test]
fn kubeadm_stops_a_member_before_it_touches_its_data() {
    let steps = [
        "snapshot save /var/lib/etcd/",
        "127.0.0.11 'sudo mv --backup=numbered /etc/kubernetes/manifests/etcd.yaml",
        "https://127.0.0.11:2380,' | cut",
        "mv /srv/etcd/member",
        "member add master-1 --learner",
        "member promote",
    ];
    assert_in_order(
        &fix(with_etcds_flags(World::kubeadm()).crash(ETCD, "master-1", CORRUPT)),
        &steps,
    );
}

#[test]
fn a_member_is_removed_by_its_id_only_where_its_healthy_peers_agree_on_that() {
    let removal = |calls: &[(&str, &str, &str)]| {
        let mut world = with_etcds_flags(World::kubeadm()).crash(ETCD, "master-1", CORRUPT);
        for (caller, id, address) in calls {
            let error = format!("dial tcp {address}:2380: connect: connection refused");
            let message = "prober detected unhealthy status";
            let line =
                json!({"level": "warn", "msg": message, "remote-peer-id": id, "error": error});
            world = world.log(ETCD, caller, &line.to_string(), 3);
        }
        let fix = fix(world);
        fix.lines()
            .find(|line| line.contains("member remove"))
            .unwrap()
            .to_owned()
    };
    let call = ("master-0", "d1d79b0b60df2830", "127.0.0.11");
    let filled = removal(&[call]);
    assert!(
        filled.ends_with(" member remove d1d79b0b60df2830") && !filled.contains('|'),
        "{filled}"
    );
    for unsure in [
        &[call, ("master-2", "feaff53bb1f6accb", "127.0.0.11")][..],
        &[("master-0", "feaff53bb1f6accb", "127.0.0.110")],
        &[("master-1", "feaff53bb1f6accb", "127.0.0.11")],
        &[("master-0", "no-id", "127.0.0.11")],
    ] {
        assert!(removal(unsure).contains("member list | grep"), "{unsure:?}");
    }
}

#[test]
fn a_master_that_is_gone_is_powered_on_before_it_is_replaced() {
    let silent = failed(Layer::Tcp, FailureKind::TimedOut);
    let world = with_etcds_flags(World::kubeadm())
        .node_down("master-1", 20)
        .probed(ready(), [ready(), silent, ready()]);
    let advice = world.diagnosed().advice_of("node.not-ready");
    assert_in_order(
        &advice,
        &[
            "power",
            "snapshot save",
            "member remove",
            "delete node master-1",
        ],
    );
}

#[test]
fn quorum_is_restored_from_the_survivors_own_folder() {
    let steps = [
        "Restore etcd's quorum from master-0",
        "--help",
        "Stop etcd on master-0",
        "restore /srv/etcd/member/snap/db --skip-hash-check --bump-revision",
        "--initial-cluster-token",
        "member add master-1",
        "member add master-2",
    ];
    assert_in_order(
        &fix(without_quorum(with_etcds_flags(World::kubeadm()))),
        &steps,
    );
}

#[test]
fn nothing_is_discarded_while_a_second_member_may_come_back() {
    let world = with_etcds_flags(World::kubeadm())
        .crash(ETCD, "master-1", CORRUPT)
        .crash(ETCD, "master-2", "");
    for finding in &world.snapshot().diagnosis.findings {
        assert!(
            finding
                .advice
                .procedure
                .iter()
                .all(|action| !action.is_irreversible),
            "{finding:#?}"
        );
    }
}

#[test]
fn a_distribution_that_we_cannot_run_gets_the_facts_and_its_vendors_page() {
    let text = fix(without_quorum(with_version("v1.31.4+k0s")));
    assert_in_order(&text, &["from master-0", "docs.k0sproject.io"]);
    assert!(!text.contains("ssh "), "{text}");
}

#[test]
fn only_an_openshift_that_has_the_script_is_given_it() {
    let world = |version| {
        let history = json!({"status": {"history": [{"state": "Completed", "version": version}]}});
        without_quorum(World::openshift().patch(Kind::ClusterVersion, "version", history))
    };
    assert_in_order(
        &fix(world("4.18.1")),
        &["cp -a /var/lib/etcd", "quorum-restore.sh"],
    );
    let text = fix(world("4.16.9"));
    assert!(
        text.contains("docs.okd.io/4.16/") && !text.contains("restore.sh"),
        "{text}"
    );
}

#[test]
fn openshift_defragments_one_member_at_a_time() {
    let defrag = "-c etcdctl -- env ETCDCTL_ENDPOINTS=https://localhost:2379 etcdctl --command-timeout 60s defrag";
    assert_in_order(
        &fix(full(World::openshift())),
        &["etcd-master-0", defrag, "etcd-master-1", defrag, "disarm"],
    );
}

#[test]
fn a_providers_etcd_is_left_to_the_provider() {
    let text = fix(full(with_version("v1.31.4-gke.100")));
    assert!(
        text.contains("open a case") && !text.contains("efragment"),
        "{text}"
    );
}

#[test]
fn a_restart_is_graceful_and_spares_an_applications_container_of_the_same_name() {
    let text = plan("renew-certificates", &[("holders", "master-1")]).unwrap();
    assert_in_order(
        &text,
        &[
            "certs renew all",
            "pod.namespace=kube-system",
            "stop --timeout 30",
            "readyz",
        ],
    );
}

#[test]
fn microk8s_has_its_own_unit() {
    let label = json!({"metadata": {"labels": {"microk8s.io/cluster": "true"}}});
    let snapshot = World::kubeadm()
        .patch(Kind::Node, "worker-0", label)
        .snapshot();
    let log = Shell(&snapshot.cluster()).kubelet_log("worker-0");
    assert!(log.command.contains("-u snap.microk8s.daemon-kubelite"));
}

#[test]
fn a_bare_ipv6_address_is_not_cut() {
    let snapshot = World::kubeadm().snapshot();
    assert_eq!(
        Shell(&snapshot.cluster()).ssh_destination("2001:db8::12"),
        "2001:db8::12"
    );
}

#[test]
fn sos_report_gets_a_terminal() {
    let snapshot = without_quorum(World::openshift()).snapshot();
    let collect = Shell(&snapshot.cluster()).collect().unwrap();
    assert!(
        collect.command.starts_with("ssh -t core@"),
        "{}",
        collect.command
    );
}

#[test]
fn kubectl_avoids_a_balancer_that_leads_to_a_bad_certificate() {
    let expired = failed(Layer::Tls, FailureKind::Expired);
    let snapshot = World::kubeadm()
        .probed(ready(), [expired, ready(), ready()])
        .snapshot();
    let command = Shell(&snapshot.cluster()).check_etcd().command;
    assert!(command.contains("--server https://127.0.0.11"), "{command}");
}

#[test]
fn kubectl_avoids_a_balancer_until_it_is_seen_to_avoid_a_failing_server() {
    let servers = || [ready(), unready("etcd"), ready()];
    let command = |world: World| Shell(&world.snapshot().cluster()).show_pods("shop").command;

    let still_used = World::kubeadm()
        .probed_at(2, ready(), servers())
        .probed_at(1, unready("etcd"), servers())
        .probed(ready(), servers());
    assert!(command(still_used).contains("--server https://127.0.0.10"));

    let just_seen = World::kubeadm().probed(ready(), servers());
    assert!(command(just_seen).contains("--server https://127.0.0.10"));

    let ejected = World::kubeadm()
        .probed_at(2, ready(), servers())
        .probed(ready(), servers());
    assert_eq!(command(ejected), "kubectl get pods -n shop -o wide");
}

#[test]
fn the_etcd_check_is_asked_of_the_server_that_fails_it() {
    let snapshot = World::kubeadm()
        .probed(ready(), [ready(), ready(), unready("etcd")])
        .snapshot();
    let command = Shell(&snapshot.cluster()).check_etcd().command;
    assert!(command.contains("--server https://127.0.0.12"), "{command}");
}

#[test]
fn commands_impersonate_whom_the_user_did() {
    let identity = ClusterIdentity {
        impersonate: Some("on call".into()),
        ..ClusterIdentity::default()
    };
    let snapshot = World::kubeadm()
        .observe(Observation::Identity(identity))
        .snapshot();
    let cluster = snapshot.cluster();
    assert_eq!(
        Shell(&cluster).check_etcd().command,
        "kubectl --as 'on call' get --raw /livez/etcd"
    );

    let message = r#"pods is forbidden: User "ann" cannot list resource "pods" in API group "" at the cluster scope"#;
    let refusal = Refusal::parse(message).unwrap();
    assert_eq!(
        Shell(&cluster).can_i(&refusal).command,
        "kubectl --as ann auth can-i list pods -A"
    );
}

#[test]
fn rke2s_kubelet_logs_to_a_file() {
    let snapshot = with_version("v1.31.4+rke2r1").snapshot();
    let log = Shell(&snapshot.cluster()).kubelet_log("worker-0");
    assert!(log.command.ends_with("agent/logs/kubelet.log"));
}

#[test]
fn a_providers_full_etcd_links_the_providers_page() {
    assert!(link(full(with_version("v1.31.4-eks-2d5f260"))).contains("aws.amazon.com"));
}

#[test]
fn openshifts_full_etcd_links_its_defragmentation() {
    assert!(link(full(World::openshift())).ends_with("etcd-performance.html"));
}
