//! What a person who follows a procedure to the letter would run, and in which order.

use super::{Action, etcd, vendor};
use crate::{
    diagnose::Cluster,
    model::{ClusterIdentity, complaint::Refusal, machine::Program},
    testing::*,
};

fn with_version(version: &str) -> World {
    let status = json!({"status": {"nodeInfo": {"kubeletVersion": version}}});
    World::kubeadm().patch(Kind::Node, "master-0", status)
}

fn talos() -> World {
    let status = json!({"status": {"nodeInfo": {"osImage": "Talos (v1.9.0)"}}});
    World::kubeadm().patch(Kind::Node, "master-0", status)
}

fn without_quorum(world: World) -> World {
    world
        .crash(ETCD, "master-1", "")
        .crash(ETCD, "master-2", "")
}

/// Each sentence, and then its command.
fn text(actions: &[Action]) -> String {
    let lines = actions
        .iter()
        .flat_map(|action| [Some(&*action.action), action.command.as_deref()]);
    lines.flatten().collect::<Vec<_>>().join("\n")
}

fn procedure(world: World, of: impl Fn(&Cluster<'_>) -> Vec<Action>) -> String {
    text(&of(&world.snapshot().cluster()))
}

fn replacement(world: World) -> String {
    procedure(world, |cluster| {
        etcd::replace_member(cluster, "master-1", "It is lost")
    })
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
fn kubeadm_stops_a_member_before_it_touches_its_data() {
    let steps = [
        "snapshot save",
        "move etcd.yaml out",
        "/var/lib/etcd/member aside",
        "member remove",
        "member add",
        "--initial-cluster-state=existing",
    ];
    assert_in_order(&replacement(World::kubeadm()), &steps);

    let alone = Master::kubeadm()
        .etcd_fails("walpb: crc mismatch")
        .diagnosed();
    let procedure = &alone.first().advice.procedure;
    assert_in_order(&text(procedure), &steps);
    let removes = |action: &&Action| {
        action
            .command
            .as_ref()
            .is_some_and(|line| line.contains("member remove"))
    };
    let removal = procedure.iter().find(removes).unwrap();
    assert!(removal.is_irreversible && removal.command.as_ref().unwrap().contains("--cacert"));
}

#[test]
fn each_distribution_replaces_a_member_in_its_own_way() {
    let kops = json!({"metadata": {"labels": {"kops.k8s.io/instancegroup": "a"}}});
    let cases: [(World, &[&str]); 5] = [
        (
            World::openshift(),
            &[
                "--force",
                "cluster-backup.sh",
                "etcd-pod.yaml",
                "member remove",
            ],
        ),
        (
            with_version("v1.31.4+rke2r1"),
            &[
                "127.0.0.10 sudo rke2 etcd-snapshot save",
                "127.0.0.11 sudo systemctl stop rke2-server",
                "delete node master-1",
                "`server:`",
            ],
        ),
        (
            with_version("v1.31.4+k0s"),
            &[
                "k0s backup",
                "127.0.0.10 sudo k0s etcd leave --peer-address",
                "k0s reset",
            ],
        ),
        (
            talos(),
            &[
                "127.0.0.10 etcd remove-member",
                "127.0.0.11 reset --graceful=false --reboot --system-labels-to-wipe=EPHEMERAL",
            ],
        ),
        (
            World::kubeadm().patch(Kind::Node, "master-0", kops),
            &["list-backups", "keep its etcd volumes"],
        ),
    ];
    for (world, steps) in cases {
        assert_in_order(&replacement(world), steps);
    }
}

#[test]
fn a_k3s_server_without_the_etcd_role_has_no_member_to_remove() {
    let server = json!({"metadata": {"labels": {"node-role.kubernetes.io/control-plane": "true"}}});
    let world = with_version("v1.31.4+k3s1").add(Kind::Node, "server-9", server);
    let text = procedure(world, |cluster| {
        etcd::replace_member(cluster, "server-9", "It is lost")
    });
    assert!(text.starts_with("It holds no etcd member"), "{text}");
}

#[test]
fn a_lost_master_does_not_lead_to_an_old_backup_while_a_member_survives() {
    let text = replacement(without_quorum(World::kubeadm()));
    assert!(
        text.contains("without quorum") && !text.contains("backup"),
        "{text}"
    );
}

#[test]
fn quorum_is_restored_from_the_survivor() {
    let cases: [(World, &[&str]); 3] = [
        (
            World::kubeadm(),
            &[
                "Stop every API server",
                "127.0.0.10 sudo etcdutl snapshot restore",
                "--skip-hash-check --bump-revision",
                "--initial-advertise-peer-urls",
                "--initial-cluster-token",
            ],
        ),
        (
            with_version("v1.31.4+rke2r1"),
            &[
                "systemctl stop",
                "Take `server:` out",
                "--cluster-reset",
                "systemctl start",
            ],
        ),
        (
            talos(),
            &[
                "cp /var/lib/etcd/member/snap/db etcd-copy",
                "--system-labels-to-wipe=EPHEMERAL",
                "--recover-from etcd-copy/db",
            ],
        ),
    ];
    for (world, steps) in cases {
        assert_in_order(
            &procedure(without_quorum(world), |cluster| {
                etcd::restore_quorum(cluster, "master-1")
            }),
            steps,
        );
    }
}

#[test]
fn an_openshift_without_the_script_gets_the_whole_restore() {
    let world = || {
        let history = json!({"status": {"history": [{"state": "Completed", "version": "4.16.9"}]}});
        without_quorum(World::openshift().patch(Kind::ClusterVersion, "version", history))
    };
    let text = procedure(world(), |cluster| etcd::restore_quorum(cluster, "master-1"));
    assert!(
        text.contains("previous cluster state") && !text.contains("restore.sh"),
        "{text}"
    );
    assert!(link(world()).ends_with("restoring-cluster-state.html"));
}

#[test]
fn openshift_defragments_one_member_and_not_all() {
    let pinned = "env ETCDCTL_ENDPOINTS=https://localhost:2379 etcdctl";
    let defrag = format!("-c etcdctl -- {pinned} --command-timeout 60s defrag");
    assert_in_order(
        &procedure(World::openshift(), etcd::free_space),
        &["compact", &defrag, "alarm disarm"],
    );
}

#[test]
fn a_full_etcd_on_k3s_is_reached_over_ssh() {
    let text = procedure(with_version("v1.31.4+k3s1"), etcd::free_space);
    assert_in_order(
        &text,
        &[
            "k3s has no etcdctl",
            "ssh 127.0.0.10 'sudo etcdctl",
            "etcd/client.crt",
            "quota-backend-bytes",
        ],
    );
    assert_eq!(
        link(full(with_version("v1.31.4+k3s1"))),
        "https://etcd.io/docs/v3.5/op-guide/maintenance/"
    );
}

#[test]
fn etcdctl_goes_over_ssh_while_the_api_is_down() {
    let world = World::kubeadm().probed(refused(), [refused(), refused(), refused()]);
    let text = procedure(world, etcd::free_space);
    assert!(
        text.contains("sudo crictl exec") && !text.contains("kubectl"),
        "{text}"
    );
}

#[test]
fn a_providers_etcd_is_left_to_the_provider() {
    let finding = full(with_version("v1.31.4-gke.100"))
        .snapshot()
        .diagnosis
        .findings
        .remove(0);
    let text = text(&finding.advice.procedure);
    assert!(
        text.contains("Open a case") && !text.contains("efragment"),
        "{text}"
    );
}

#[test]
fn kubeadms_renewal_ends_with_the_admins_kubeconfig() {
    let text = procedure(World::kubeadm(), |cluster| {
        vendor::renew_certificates(cluster, "master-0")
    });
    assert_in_order(
        &text,
        &[
            "check-expiration",
            "certs renew all",
            "Restart each static pod",
            "admin.conf",
        ],
    );
}

#[test]
fn a_restart_spares_an_applications_container_of_the_same_name() {
    let snapshot = World::kubeadm().with_machine(Master::kubeadm()).snapshot();
    let restart = snapshot.cluster().hosts()[0].restart("Then", Program::Etcd);
    assert!(
        restart
            .command
            .unwrap()
            .contains("pod.namespace=kube-system")
    );
}

#[test]
fn microk8s_has_its_own_unit() {
    let label = json!({"metadata": {"labels": {"microk8s.io/cluster": "true"}}});
    let snapshot = World::kubeadm()
        .patch(Kind::Node, "worker-0", label)
        .snapshot();
    let log = snapshot.cluster().kubelet_log("worker-0");
    assert!(log.command.contains("-u snap.microk8s.daemon-kubelite"));
}

#[test]
fn a_bare_ipv6_address_is_not_cut() {
    let snapshot = World::kubeadm().snapshot();
    assert_eq!(
        snapshot.cluster().ssh_destination("2001:db8::12"),
        "2001:db8::12"
    );
}

#[test]
fn sos_report_gets_a_terminal() {
    let snapshot = without_quorum(World::openshift()).snapshot();
    let collect = vendor::collect(&snapshot.cluster()).unwrap();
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
    let command = snapshot.cluster().check_etcd().command;
    assert!(command.contains("--server https://127.0.0.11"), "{command}");
}

#[test]
fn kubectl_avoids_a_balancer_until_it_is_seen_to_avoid_a_failing_server() {
    let servers = || [ready(), unready("etcd"), ready()];
    let command = |world: World| world.snapshot().cluster().show_pods("shop").command;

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
    let command = snapshot.cluster().check_etcd().command;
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
        cluster.check_etcd().command,
        "kubectl --as 'on call' get --raw /livez/etcd"
    );

    let message = r#"pods is forbidden: User "ann" cannot list resource "pods" in API group "" at the cluster scope"#;
    let refusal = Refusal::parse(message).unwrap();
    assert_eq!(
        cluster.can_i(&refusal).command,
        "kubectl --as ann auth can-i list pods -A"
    );
}

#[test]
fn rke2s_kubelet_logs_to_a_file() {
    let snapshot = with_version("v1.31.4+rke2r1").snapshot();
    let log = snapshot.cluster().kubelet_log("worker-0");
    assert!(log.command.ends_with("agent/logs/kubelet.log"));
}

#[test]
fn an_edit_of_the_kubelets_settings_takes_effect_and_lasts() {
    let snapshot = World::kubeadm().with_machine(Master::kubeadm()).snapshot();
    let actions = snapshot.cluster().hosts()[0].edit(Program::Kubelet, "Correct it");
    assert_in_order(
        &text(&actions),
        &["daemon-reload", "restart kubelet", "kubelet-config"],
    );
}

#[test]
fn a_providers_full_etcd_links_the_providers_page() {
    assert!(link(full(with_version("v1.31.4-eks-2d5f260"))).contains("aws.amazon.com"));
}

#[test]
fn openshifts_full_etcd_links_its_defragmentation() {
    assert!(link(full(World::openshift())).ends_with("etcd-performance.html"));
}

#[test]
fn kubespray_restores_without_its_playbook_and_from_the_members_own_folder() {
    let containers = |name: &str, flag: &str| {
        let mounts = json!([{"name": "data", "mountPath": "/var/lib/etcd"}]);
        let volumes = json!([{"name": "data", "hostPath": {"path": "/srv/etcd"}}]);
        json!({"spec": {"containers": [{"name": name, "args": [flag], "volumeMounts": mounts}], "volumes": volumes}})
    };
    let api_server = containers(
        "kube-apiserver",
        "--client-ca-file=/etc/kubernetes/ssl/ca.crt",
    );
    let world = World::kubeadm()
        .patch(Kind::Pod, "kube-system/kube-apiserver-master-0", api_server)
        .patch(
            Kind::Pod,
            "kube-system/etcd-master-0",
            containers("etcd", "--data-dir=/var/lib/etcd"),
        );
    let text = procedure(without_quorum(world), |cluster| {
        etcd::restore_quorum(cluster, "master-1")
    });
    assert!(text.contains("restore /srv/etcd/member/snap/db"), "{text}");
    assert!(
        !text.contains("recover-control-plane") && !text.contains("/var/lib/etcd"),
        "{text}"
    );
}
