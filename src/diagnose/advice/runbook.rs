//! The steps by which each distribution repairs etcd, in the order of its own documentation.
//!
//! In a sentence, `{node}` is the master that the procedure is about, and `{peer}` is a healthy one. `{data}` is
//! the folder of the node's data, and `{peers_data}` that of the peer's, as its etcd sees it.

use crate::{diagnose::Distribution, model::view::Version};

pub(super) struct Runbook {
    /// The sentence and the command that take a backup on the peer.
    pub back_up: (&'static str, Run),
    /// Follows the backup. The others have quorum.
    pub replace_member: &'static [Step],
    /// The node is the survivor. The first step's condition is that the others are gone.
    pub restore_quorum: &'static [Step],
    /// Completes "restore the newest backup".
    pub restore_backup: &'static str,
}

pub(super) struct Step {
    pub when: &'static str,
    pub action: &'static str,
    pub run: Run,
    pub mutates: bool,
    pub is_irreversible: bool,
    pub holds_for: fn(Version) -> bool,
}

#[derive(Clone, Copy)]
pub(super) enum Run {
    ByHand,
    /// etcdctl with these arguments, on the peer.
    Etcdctl(&'static str),
    /// As root. On Talos these are talosctl's arguments.
    OnPeer(&'static str),
    OnNode(&'static str),
    DeleteNode,
}

const fn change(when: &'static str, action: &'static str, run: Run) -> Step {
    Step {
        when,
        action,
        run,
        mutates: true,
        is_irreversible: false,
        holds_for: |_| true,
    }
}

const fn look(when: &'static str, action: &'static str, run: Run) -> Step {
    Step {
        mutates: false,
        ..change(when, action, run)
    }
}

/// It removes a member, or loses writes or data.
const fn discard(when: &'static str, action: &'static str, run: Run) -> Step {
    Step {
        is_irreversible: true,
        ..change(when, action, run)
    }
}

/// Whether this OpenShift has `quorum-restore.sh`.
pub fn restores_quorum(openshift: Version) -> bool {
    (openshift.major, openshift.minor) >= (4, 18)
}

impl Runbook {
    pub fn of(distribution: Distribution) -> &'static Self {
        match distribution {
            Distribution::OpenShift => &OPENSHIFT,
            Distribution::Kubeadm => &KUBEADM,
            Distribution::Kubespray => &KUBESPRAY,
            Distribution::K3s => &K3S,
            Distribution::Rke2 => &RKE2,
            Distribution::K0s => &K0S,
            Distribution::Talos => &TALOS,
            Distribution::Kops => &KOPS,
            _ => &PLAIN_ETCD,
        }
    }
}

pub(super) const GONE: &str = "The other members are gone for good";
const BACKED_UP: &str = "You have the backup";
const REMOVED: &str = "It is removed";
const API_IS_BACK: &str = "The API answers again";
const TAKE_A_BACKUP: &str = "Take a backup on {peer} before anything else.";

const SNAPSHOT: (&str, Run) = (
    "Take a backup on {peer} before anything else, and copy it off that machine.",
    // The only folder of the machine that etcd's container keeps.
    Run::Etcdctl("snapshot save {peers_data}/backup.db"),
);
const LIST_MEMBERS: Step = look(
    "etcd no longer runs there",
    "Find the id of {node}.",
    Run::Etcdctl("member list -w table"),
);
const REMOVE_MEMBER: Step = discard(
    "You have its id",
    "Remove that member, and no other.",
    Run::Etcdctl("member remove MEMBER_ID"),
);

const OPENSHIFT: Runbook = Runbook {
    back_up: (
        "Take a backup on {peer} before anything else. If an operator is Progressing, it needs --force before the folder.",
        Run::OnPeer("/usr/local/bin/cluster-backup.sh /home/core/assets/backup"),
    ),
    replace_member: &[
        change(
            BACKED_UP,
            "If {node} still runs, move etcd-pod.yaml out of /etc/kubernetes/manifests there, and then /var/lib/etcd aside.",
            Run::ByHand,
        ),
        LIST_MEMBERS,
        REMOVE_MEMBER,
        change(
            REMOVED,
            "Go on with OpenShift's \"Replacing an unhealthy etcd member\", after the removal. It has the operator add {node} again.",
            Run::ByHand,
        ),
    ],
    restore_quorum: &[
        change(
            GONE,
            "With a second person, make sure that they stay off, and copy the data of {node} aside.",
            Run::OnNode("cp -a /var/lib/etcd /var/lib/etcd-before-restore"),
        ),
        Step {
            holds_for: restores_quorum,
            ..discard(
                "You have the copy, on 4.18 or later",
                "Restart {node} as the only member. Writes that it never got are lost.",
                Run::OnNode("-E /usr/local/bin/quorum-restore.sh"),
            )
        },
        // cluster-restore.sh is one of many steps there, and is not safe alone.
        Step {
            holds_for: |version| !restores_quorum(version),
            ..discard(
                "You have the copy, before 4.18",
                "Follow every step of \"Restoring to a previous cluster state\" for your version, with {node} as the recovery host.",
                Run::ByHand,
            )
        },
        discard(
            API_IS_BACK,
            "Delete and create again each lost master's machine, one at a time. Never delete that of {node}.",
            Run::ByHand,
        ),
    ],
    restore_backup: "by every step of OpenShift's \"Restoring to a previous cluster state\" for your version",
};

const KUBEADM: Runbook = Runbook {
    back_up: SNAPSHOT,
    replace_member: &[
        // With no data and its old manifest, the first master's etcd would start a new, empty cluster.
        change(
            BACKED_UP,
            "If {node} still runs, first move etcd.yaml out of /etc/kubernetes/manifests there, and then {data}/member aside.",
            Run::ByHand,
        ),
        LIST_MEMBERS,
        REMOVE_MEMBER,
        discard(
            REMOVED,
            "If its machine is lost, delete the Node, and join a new master with `kubeadm join --control-plane`.",
            Run::ByHand,
        ),
        change(
            "It is removed, and its machine runs",
            "Otherwise add it again, with the name and the peer URL that it had.",
            Run::Etcdctl("member add NAME --peer-urls PEER_URL"),
        ),
        change(
            "It is added",
            "In its etcd.yaml, set --initial-cluster as that printed it, and --initial-cluster-state=existing. Only then move the file back.",
            Run::ByHand,
        ),
    ],
    restore_quorum: &[
        change(
            GONE,
            "With a second person, make sure that they stay off. Stop every API server, and etcd on {node}: move their manifests \
             out of /etc/kubernetes/manifests.",
            Run::ByHand,
        ),
        discard(
            "They have stopped",
            "Install the newest etcdutl of etcd's minor version on {node}, and make a cluster of one from its data. NAME and PEER_URL are in its \
             etcd.yaml. Its last writes may be lost.",
            Run::OnNode(
                // Under the old token it would get the old cluster's id, and a lost master that came back could join it.
                "etcdutl snapshot restore {data}/member/snap/db --skip-hash-check --bump-revision 1000000000 \
                 --mark-compacted --data-dir {data}-restored --name NAME --initial-cluster NAME=PEER_URL \
                 --initial-advertise-peer-urls PEER_URL --initial-cluster-token restored-$(date +%s)",
            ),
        ),
        discard(
            "It is restored",
            "Move {data}/member aside, and keep it. Move {data}-restored/member into its place, and the manifests of {node} back.",
            Run::ByHand,
        ),
        discard(
            API_IS_BACK,
            "Delete the lost masters' Nodes. Join new ones with `kubeadm join --control-plane`, one at a time.",
            Run::ByHand,
        ),
    ],
    restore_backup: PLAIN_ETCD.restore_backup,
};

/// For etcd as a service. The playbook passes over one in static pods.
const KUBESPRAY: Runbook = Runbook {
    back_up: SNAPSHOT,
    replace_member: &[discard(
        BACKED_UP,
        "Put {node} into the inventory's groups broken_etcd and broken_kube_control_plane, with its etcd_member_name. List its \
         replacement after the healthy masters. Run recover-control-plane.yml with --limit etcd,kube_control_plane \
             -e etcd_retries=10.",
        Run::ByHand,
    )],
    // Without quorum, or given a backup, the playbook deletes the data before a command that etcd 3.6 no longer has.
    restore_quorum: PLAIN_ETCD.restore_quorum,
    restore_backup: PLAIN_ETCD.restore_backup,
};

/// k3s and RKE2 differ only in their names.
macro_rules! rancher {
    ($program:literal, $unit:literal) => {
        Runbook {
            back_up: (TAKE_A_BACKUP, Run::OnPeer(concat!($program, " etcd-snapshot save"))),
            replace_member: &[
                change(
                    BACKED_UP,
                    "If {node} still runs, stop its service.",
                    Run::OnNode(concat!("systemctl stop ", $unit)),
                ),
                discard("It has stopped", "Delete its Node, which removes its member.", Run::DeleteNode),
                change(
                    REMOVED,
                    concat!(
                        "On {node}, move /var/lib/rancher/", $program, "/server/db aside. Set `server:` to a healthy ",
                        "server, or it starts a new, empty cluster. Then start the service."
                    ),
                    Run::ByHand,
                ),
            ],
            restore_quorum: &[
                change(
                    GONE,
                    concat!(
                        "With a second person, stop the service on every server that runs. Then copy /var/lib/rancher/",
                        $program, "/server/db aside on {node}."
                    ),
                    Run::OnNode(concat!("systemctl stop ", $unit)),
                ),
                discard(
                    "You have the copy",
                    "Take `server:` out of its configuration, or the reset is refused. Make {node} the only member, with any \
                     other flags that its unit has. Writes that it never got are lost.",
                    Run::OnNode(concat!($program, " server --cluster-reset")),
                ),
                change(
                    "It says that the membership has been reset",
                    "Start the service again.",
                    Run::OnNode(concat!("systemctl start ", $unit)),
                ),
                discard(
                    API_IS_BACK,
                    "Join the other servers one at a time, each with no server/db, and with `server:` set to {node}.",
                    Run::ByHand,
                ),
            ],
            restore_backup: concat!(
                "with `", $program, " server --cluster-reset --cluster-reset-restore-path=BACKUP_FILE`, while every server is ",
                "stopped and `server:` is not set. With SQLite, put server/db back instead. Either needs the same server/token"
            ),
        }
    };
}

const K3S: Runbook = rancher!("k3s", "k3s");
const RKE2: Runbook = rancher!("rke2", "rke2-server");

const K0S: Runbook = Runbook {
    back_up: (TAKE_A_BACKUP, Run::OnPeer("k0s backup --save-path /root")),
    replace_member: &[
        look(
            BACKED_UP,
            "Find the IP address in the peer URL of {node}.",
            Run::OnPeer("k0s etcd member-list"),
        ),
        discard(
            "You have its address",
            "Remove that member. Without the address, {peer} itself would leave.",
            Run::OnPeer("k0s etcd leave --peer-address IP_ADDRESS"),
        ),
        discard(
            REMOVED,
            "Delete its Node and its ControlNode. On {node}, run `k0s stop` and `k0s reset`, reboot, and join with a new \
             controller token.",
            Run::ByHand,
        ),
    ],
    restore_quorum: &[
        change(
            GONE,
            "With a second person, make sure that they stay off. Try a backup on {node}, whose data is the newest. \
             That needs no quorum, but k0s must still run there.",
            Run::OnNode("k0s backup --save-path /root"),
        ),
        discard(
            "You have that backup, or an earlier one",
            "Stop k0s on {node} and move /var/lib/k0s aside. Restore the backup, and start k0s.",
            Run::OnNode("k0s restore BACKUP_FILE"),
        ),
        change(
            API_IS_BACK,
            "Join new controllers, one at a time.",
            Run::ByHand,
        ),
    ],
    restore_backup: "with `k0s restore BACKUP_FILE`, on one controller whose k0s is stopped and whose /var/lib/k0s is moved aside",
};

/// A bare `reset` would wipe the whole disk, and leave the machine off.
const WIPE_TALOS_DATA: Run =
    Run::OnNode("reset --graceful=false --reboot --system-labels-to-wipe=EPHEMERAL");

const TALOS: Runbook = Runbook {
    back_up: (TAKE_A_BACKUP, Run::OnPeer("etcd snapshot db.snapshot")),
    replace_member: &[
        look(
            BACKED_UP,
            "Find the id of {node}.",
            Run::OnPeer("etcd members"),
        ),
        discard(
            "You have its id",
            "Remove that member, and no other. A broken one cannot leave by itself.",
            Run::OnPeer("etcd remove-member MEMBER_ID"),
        ),
        discard(
            "It is removed, and its machine runs",
            "Wipe all that {node} keeps in /var. It then joins again by itself.",
            WIPE_TALOS_DATA,
        ),
    ],
    restore_quorum: &[
        change(
            GONE,
            "With a second person, copy the database of {node} to your own machine.",
            Run::OnNode("cp /var/lib/etcd/member/snap/db etcd-copy"),
        ),
        discard(
            "You have etcd-copy/db",
            "Wipe all that {node} keeps in /var, and likewise on each other master that runs.",
            WIPE_TALOS_DATA,
        ),
        discard(
            "etcd is Preparing on every master",
            "Start one member from the copy. The others join by themselves.",
            Run::OnNode("bootstrap --recover-from etcd-copy/db --recover-skip-hash-check"),
        ),
    ],
    restore_backup: "with `talosctl bootstrap --recover-from`, once every master's EPHEMERAL partition is wiped",
};

/// etcd-manager owns the membership, so etcdctl has no part here.
const KOPS: Runbook = Runbook {
    back_up: (
        "See with `etcd-manager-ctl list-backups` that the state store has recent backups of main and events.",
        Run::ByHand,
    ),
    replace_member: &[
        change(
            "You have the backup, and its etcd volumes are sound",
            "Replace the instance of {node}, and keep its etcd volumes. etcd-manager finds them again.",
            Run::ByHand,
        ),
        look(
            "One of its volumes is lost or damaged",
            "Escalate. kOps documents no repair of one member, only the restore of all from a backup.",
            Run::ByHand,
        ),
    ],
    restore_quorum: &[
        discard(
            GONE,
            "With a second person, run `etcd-manager-ctl restore-backup` for both main and events. Then restart etcd-manager \
             on every master. Writes since that backup are lost.",
            Run::ByHand,
        ),
        discard(
            "The kubernetes Endpoints list masters that are gone",
            "Delete their keys under /registry/masterleases in etcd.",
            Run::ByHand,
        ),
    ],
    restore_backup: "with `etcd-manager-ctl restore-backup`, for both main and events",
};

const PLAIN_ETCD: Runbook = Runbook {
    back_up: (
        "Take a backup on {peer} before anything else, with `etcdctl snapshot save`.",
        Run::ByHand,
    ),
    replace_member: &[
        discard(
            BACKED_UP,
            "Stop etcd on {node}, and move its data aside. Remove that member with `etcdctl member remove`, and no other.",
            Run::ByHand,
        ),
        change(
            REMOVED,
            "Run `etcdctl member add`, and start etcd there with the settings that it prints.",
            Run::ByHand,
        ),
    ],
    restore_quorum: &[
        change(
            GONE,
            "With a second person, make sure that they stay off. Run `etcdctl snapshot save` on {node}, which needs no quorum. \
             Stop the API servers and etcd.",
            Run::ByHand,
        ),
        discard(
            "They have stopped",
            "Make a cluster of one from that snapshot in a new folder, with `etcdutl snapshot restore --bump-revision \
             1000000000 --mark-compacted`, a new --initial-cluster-token, and the member's name and peer URL. Move \
             {data} aside and keep it, and put the new folder in its place.",
            Run::ByHand,
        ),
        change(
            API_IS_BACK,
            "Add the other members back, one at a time.",
            Run::ByHand,
        ),
    ],
    restore_backup: "into a new folder with `etcdutl snapshot restore --bump-revision 1000000000 --mark-compacted`, a new \
                     --initial-cluster-token, and the member's name and peer URL. Do so on this member alone, while every API \
                     server and etcd member is stopped, and put that folder in the place of {data}",
};
