"""The faults, each with the diagnosis that it calls for. A file for `--faults` looks like this one.

The expected answers are model-labelled. Write a new one from the mechanism, before you run the product.
"""

from clusterkit import widgets, work
from clusterkit.addresses import BALANCER, LAPTOP, MASTERS, REGISTRY
from clusterkit.blockers import BLOCKERS
from clusterkit.judge import Expected
from clusterkit.kubeadm import Cluster, Shape, serves
from clusterkit.mistakes import MISTAKES
from clusterkit.objects import (
    api_service,
    deployment,
    namespace,
    pod_webhook,
    service,
    widget,
)
from clusterkit.steps import (
    API_IS_DOWN,
    CONTROL_PLANE,
    ETCDCTL,
    MANIFESTS,
    PKI,
    RESTART_COREDNS,
    Fault,
    Step,
    add_flag,
    block_port,
    change,
    corrupt_etcd,
    create,
    edit,
    edit_object,
    expire,
    leaderless,
    lists,
    power_off,
    rejoin_etcd,
    restart,
    retry,
    stop,
)

HEALTHY = Expected()
NEW_APPLICATION = create(deployment("default", "checkout"))
COREDNS_CRASHES = lists("pods", "coredns.*(CrashLoopBackOff|Error)")
ETCD_IS_DOWN = "etcd on .* (is down|does not run|keeps failing)"
KUBELET_CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"
LEASE_ROLE = "system::leader-locking-kube-controller-manager"
WIDGETS_VERBS = (
    """kubectl patch clusterrole widgets-controller --type json """
    """-p '[{"op": "replace", "path": "/rules/0/verbs", "value": '"""
)

DEAD_METRICS_SERVER = create(
    deployment("kube-system", "metrics-server", image="metrics-server:v0.8.0"),
    service("kube-system", "metrics-server"),
    api_service("kube-system", "metrics-server", "metrics.k8s.io", "v1beta1"),
)

EXPIRE_EVERYTHING = "\n".join(
    [
        *(expire(f"{PKI}/{name}.crt") for name in ("apiserver", "apiserver-kubelet-client")),
        *(
            expire(f"{PKI}/{name}.crt", "etcd/ca")
            for name in ("apiserver-etcd-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client")
        ),
        expire(f"{PKI}/front-proxy-client.crt", "front-proxy-ca"),
        *(expire(f"/etc/kubernetes/{name}.conf") for name in ("admin", "controller-manager", "scheduler")),
    ]
)

FILL_ETCD = f"""
    kubectl create configmap state
    rewrite() {{
        head -c 900000 /dev/urandom |
            kubectl create configmap state --from-file=data=/dev/stdin --dry-run=client -o json | kubectl replace -f -
    }}
    {retry("for _ in 1 2 3 4 5; do rewrite 2>&1; done | grep 'space exceeded'")}"""

FREE_ETCD = f"""
    {ETCDCTL} compact --physical $({ETCDCTL} endpoint status -w json | jq '.[0].Status.header.revision')
    {ETCDCTL} defrag --cluster
    {ETCDCTL} alarm disarm"""

HEALTHY_STATES = [
    Fault("healthy-untouched", "Nothing was done to the cluster.", [], HEALTHY, settle=10, read=["master-0"]),
    Fault(
        "healthy-single-master",
        "One master and one worker, with a webhook and a controller that work.",
        [NEW_APPLICATION],
        HEALTHY,
        settle=20,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
        given=widgets.INSTALL,
    ),
    Fault(
        "healthy-after-a-reboot",
        "master-1 lost power, and is back.",
        [],
        HEALTHY,
        settle=20,
        read=["master-1"],
        given=[
            power_off("master-1"),
            Step(LAPTOP, retry(lists("nodes", "master-1 +NotReady"))),
            Step("master-1", Cluster.power_on),
        ],
    ),
    Fault(
        "healthy-worker-drained",
        "worker-0 was cordoned and drained for maintenance.",
        [work.drain("worker-0")],
        HEALTHY,
        settle=20,
        given=[NEW_APPLICATION, Step(LAPTOP, "kubectl rollout status deployment/checkout")],
    ),
    Fault(
        "healthy-broken-applications",
        "Application pods crash, lack an image or fit on no node.",
        [work.BROKEN_APPLICATIONS],
        HEALTHY,
        shows=lists("pods", "cart.*(CrashLoopBackOff|Error)"),
    ),
    Fault(
        "healthy-upgrade",
        "kubeadm upgrades the cluster by one minor release, a node at a time.",
        work.upgrade(),
        HEALTHY,
        settle=20,
        read=list(MASTERS),
        shape=Shape.PREVIOUS_RELEASE,
        upgrades=[*MASTERS, "worker-0"],
    ),
]

MACHINE_FAULTS = [
    Fault(
        "master-powered-off",
        "master-2 lost power. Two etcd members and two API servers remain.",
        [power_off("master-2")],
        Expected("critical", "node", "master-2", says="stopped reporting|not answer|down", machine="master-2"),
        shows=lists("nodes", "master-2 +NotReady"),
        settle=20,
        by_hand=[Step("master-2", Cluster.power_on)],
    ),
    Fault(
        "two-masters-powered-off",
        "master-1 and master-2 lost power, so etcd has no quorum.",
        [power_off("master-1"), power_off("master-2")],
        Expected("critical", "etcd node", says="quorum|majority", never="corrupt|cannot read its"),
        shows=API_IS_DOWN,
        read=["master-0"],
        by_hand=[Step("master-1", Cluster.power_on), Step("master-2", Cluster.power_on)],
    ),
    Fault(
        "disk-full-on-master",
        "/var of master-1 is full. Its etcd can write no more, and its API server fails too.",
        [
            Step(
                "master-1",
                "systemd-run --unit archiver -p StandardError=null "
                "sh -c 'while :; do cat /dev/zero >> /var/log/archive.log; sleep 0.2; done'",
                "systemctl stop archiver; rm /var/log/archive.log; systemctl restart containerd kubelet",
            )
        ],
        Expected("critical", "node", "master-1", says="full|no space|DiskPressure", machine="master-1"),
        shows=f"! {serves('master-1')}",
        settle=60,
        read=["master-1"],
        by_hand=[Step("master-1", "systemctl stop archiver; rm /var/log/archive.log")],
    ),
    Fault(
        "address-changed",
        "DHCP gave the only master a new address. etcd cannot listen on the old one.",
        [
            Step(
                "master-0",
                f"ip address del 192.0.2.11/24 dev eth0; {restart(*CONTROL_PLANE)}",
                f"ip address add 192.0.2.11/24 dev eth0; {restart(*CONTROL_PLANE)}",
            )
        ],
        Expected("critical", "node config", "192.0.2.11", says="address"),
        shows=API_IS_DOWN,
        settle=30,
        read=["192.0.2.31"],
        shape=Shape.SINGLE_MASTER,
        given=[Step("master-0", "sysctl net.ipv4.conf.eth0.promote_secondaries=1; ip addr add 192.0.2.31/24 dev eth0")],
    ),
    Fault(
        "balancer-stopped",
        "HAProxy was stopped. Every API server is well, but no client or worker reaches one.",
        [stop(BALANCER, "haproxy")],
        Expected("critical", "endpoint", says="balancer", never=ETCD_IS_DOWN),
        settle=70,
        read=["master-0"],
    ),
]

KUBELET_AND_RUNTIME_FAULTS = [
    Fault(
        "kubelet-stopped-on-master",
        "The kubelet of master-1 was stopped. Its static pods run on.",
        [stop("master-1", "kubelet")],
        Expected("critical warning", "node", "master-1", says="kubelet", machine="master-1", never=ETCD_IS_DOWN),
        shows=lists("nodes", "master-1 +NotReady"),
        settle=20,
        read=["master-1"],
    ),
    Fault(
        "kubelet-flag-removed",
        "After an upgrade, the kubelet of master-2 is given a flag that it no longer has.",
        [
            edit(
                "master-2",
                "/var/lib/kubelet/kubeadm-flags.env",
                's/="/="--network-plugin=cni /',
                "systemctl restart kubelet",
            )
        ],
        Expected(
            "critical warning", "config node", "master-2", says="network-plugin", machine="master-2", never=ETCD_IS_DOWN
        ),
        shows=lists("nodes", "master-2 +NotReady"),
        settle=20,
        read=["master-2"],
    ),
    Fault(
        "kubelet-certificate-expired",
        "The client certificate of master-1's kubelet expired, and it was restarted.",
        [change("master-1", "/var/lib/kubelet/pki", expire(KUBELET_CERTIFICATE), "systemctl restart kubelet")],
        Expected("critical warning", "certificate", "master-1", says="expired", machine="master-1", never=ETCD_IS_DOWN),
        shows=lists("nodes", "master-1 +NotReady"),
        settle=20,
        read=["master-1"],
    ),
    Fault(
        "kubelet-config-broken",
        "An edit left a value of the wrong type in the configuration of worker-0's kubelet.",
        [edit("worker-0", "/var/lib/kubelet/config.yaml", "$a maxPods: many", "systemctl restart kubelet")],
        Expected("warning", "config", "worker-0", says="maxPods|config.yaml", machine="worker-0"),
        shows=lists("nodes", "worker-0 +NotReady"),
        settle=10,
        read=["worker-0"],
    ),
    Fault(
        "containerd-stopped-on-worker",
        "containerd was stopped on the only worker, whose Node is NotReady.",
        [stop("worker-0", "containerd")],
        Expected("warning", "node", "worker-0", says="containerd|runtime", machine="worker-0"),
        shows=lists("nodes", "worker-0 +NotReady"),
        settle=30,
        read=["worker-0"],
    ),
    Fault(
        "cri-disabled",
        "A package upgrade disabled containerd's CRI plugin, and the only master rebooted.",
        [
            change(
                "master-0",
                "/etc/containerd/config.toml",
                # The rest stays, since no container starts in a user namespace without it.
                """sed -i '1a disabled_plugins = ["io.containerd.grpc.v1.cri"]' /etc/containerd/config.toml""",
                "systemctl restart containerd",
            ),
            Step("master-0", Cluster.power_off),
            Step("master-0", Cluster.power_on),
        ],
        Expected("critical", "config node", "containerd", says=r"\bcri\b"),
        shows=API_IS_DOWN,
        settle=30,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "cni-config-removed",
        "The CNI configuration of master-1 was deleted. Its static pods run on.",
        [change("master-1", "/etc/cni/net.d", "rm /etc/cni/net.d/*")],
        Expected(
            "warning critical", "network", "master-1", says="cni|network plugin", machine="master-1", never=ETCD_IS_DOWN
        ),
        shows=lists("nodes", "master-1 +NotReady"),
        read=["master-1"],
    ),
]

CONTROL_PLANE_FAULTS = [
    Fault(
        "apiserver-flag-mistyped",
        "A mistyped flag makes master-0's API server exit. The manifest itself is valid.",
        [add_flag("master-0", "kube-apiserver", "--audit-log-maxbackups=10")],
        Expected(
            "critical",
            "config apiserver",
            "master-0",
            says="maxbackups",
            machine="master-0",
            never=f"{ETCD_IS_DOWN}|not valid|invalid",
        ),
        shows="ssh master-0 grep -rq maxbackups /var/log/pods",
        read=["master-0"],
    ),
    Fault(
        "audit-policy-not-mounted",
        "The only API server was given an audit policy that is not mounted in its pod.",
        [add_flag("master-0", "kube-apiserver", "--audit-policy-file=/etc/kubernetes/audit.yaml")],
        Expected("critical", "config", "audit.yaml", says="mount", never=ETCD_IS_DOWN),
        shows="ssh master-0 grep -rq audit.yaml /var/log/pods",
        settle=20,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
        given=[
            Step(
                "master-0",
                "echo 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]' "
                "> /etc/kubernetes/audit.yaml",
            )
        ],
    ),
    Fault(
        "manifest-indented-wrong",
        "A line of the only API server's manifest is indented wrongly.",
        [edit("master-0", f"{MANIFESTS}/kube-apiserver.yaml", r"/- kube-apiserver$/a\   - --profiling=false")],
        Expected("critical", "config", "kube-apiserver.yaml", says="line|yaml|pars", never=ETCD_IS_DOWN),
        shows=API_IS_DOWN,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
    ),
    Fault(
        "scheduler-manifests-missing",
        "The scheduler's manifest was moved away on every master, and never put back.",
        [
            *(
                change(master, f"{MANIFESTS}/kube-scheduler.yaml", f"mv {MANIFESTS}/kube-scheduler.yaml /root")
                for master in MASTERS
            ),
            Step(LAPTOP, "sleep 10"),
            NEW_APPLICATION,
        ],
        Expected("critical", "config controller", "scheduler", says="manifest|no pod"),
        shows=leaderless("kube-scheduler"),
        settle=30,
        read=["master-0"],
    ),
    Fault(
        "controller-manager-binding-deleted",
        "The controller manager lost its bindings, so it may not renew its Lease.",
        [
            Step(
                LAPTOP,
                f"""
            binding='clusterrolebinding system:kube-controller-manager'
            kubectl get $binding -o yaml | grep -v resourceVersion > "$KUBECONFIG.binding"
            kubectl delete $binding
            kubectl -n kube-system delete rolebinding {LEASE_ROLE}""",
                f"""
            kubectl auth reconcile -f "$KUBECONFIG.binding"
            kubectl -n kube-system create rolebinding {LEASE_ROLE} --role {LEASE_ROLE} \
                --user system:kube-controller-manager || :""",
            )
        ],
        Expected("critical", "config controller", "controller-manager", says="forbidden|may not|denied|RBAC|right"),
        shows=leaderless("kube-controller-manager"),
        settle=30,
    ),
    Fault(
        "apiserver-key-replaced",
        "Half a renewal left master-1's API server with a key that is not its certificate's.",
        [change("master-1", PKI, f"openssl genrsa -out {PKI}/apiserver.key", restart("kube-apiserver"))],
        Expected("critical", "certificate", "master-1", says="key", machine="master-1", never=ETCD_IS_DOWN),
        shows=f"! {serves('master-1')}",
        read=["master-1"],
    ),
    Fault(
        "service-account-key-deleted",
        "The service accounts' public key was deleted on master-2, whose API server was then restarted.",
        [change("master-2", PKI, f"rm {PKI}/sa.pub", restart("kube-apiserver"))],
        Expected("critical", "config", "sa.pub", says="not exist", machine="master-2", never=ETCD_IS_DOWN),
        shows=f"! {serves('master-2')}",
        read=["master-2"],
    ),
    Fault(
        "apiserver-port-taken",
        "Another service took port 6443 on master-1 while its API server restarted.",
        [
            Step(
                "master-1",
                "systemd-run --unit squatter -p Restart=always -p StartLimitIntervalSec=0 python3 -m http.server 6443\n"
                "pkill -KILL -x kube-apiserver",
                f"systemctl stop squatter; {restart('kube-apiserver')}",
            )
        ],
        Expected("critical", "node", "master-1", says="6443", machine="master-1", never=ETCD_IS_DOWN),
        shows="ssh master-1 grep -rq already.in.use /var/log/pods",
        read=["master-1"],
    ),
    Fault(
        "certificates-expired",
        "kubeadm's one-year certificates expired on every master, and a restart did not help.",
        [change(master, "/etc/kubernetes", EXPIRE_EVERYTHING, restart(*CONTROL_PLANE)) for master in MASTERS],
        Expected("critical", "certificate", says="expired"),
        shows=API_IS_DOWN,
        read=list(MASTERS),
    ),
]

ETCD_FAULTS = [
    Fault(
        "etcd-data-corrupt",
        "The database file of master-1's etcd was damaged. That member and its API server crash.",
        [
            rejoin_etcd("master-1"),
            Step(
                "master-1",
                "crictl stop $(crictl ps -q --name etcd)\n"
                "dd if=/dev/urandom of=/var/lib/etcd/member/snap/db bs=4096 seek=2 count=2000 conv=notrunc",
            ),
        ],
        Expected("critical", "etcd", "master-1", says="corrupt|damaged|cannot read", machine="master-1"),
        shows=f"! {serves('master-1')}",
        settle=70,
        read=["master-1"],
    ),
    Fault(
        "etcd-member-removed",
        "The member of master-2 was removed by mistake. Its etcd exits at each start.",
        [
            rejoin_etcd("master-2"),
            Step("master-0", f"{ETCDCTL} member remove $({ETCDCTL} member list | grep master-2 | cut -d, -f1)"),
        ],
        Expected("critical", "etcd", "master-2", says="removed", machine="master-2", never="corrupt"),
        shows=f"! {serves('master-2')}",
        read=["master-2"],
    ),
    Fault(
        "etcd-data-corrupt-on-two",
        "A failing array damaged the databases of master-0 and master-2, so etcd has no quorum.",
        [corrupt_etcd("master-0"), corrupt_etcd("master-2")],
        Expected("critical", "etcd", says="corrupt|damaged|cannot read"),
        shows=API_IS_DOWN,
        read=list(MASTERS),
    ),
    Fault(
        "etcd-data-corrupt-on-the-only-master",
        "The only member's database was damaged. There is a backup.",
        [Step("master-0", f"{ETCDCTL} snapshot save /root/nightly.db"), corrupt_etcd("master-0")],
        Expected("critical", "etcd", "master-0", says="corrupt|damaged|cannot read"),
        shows=API_IS_DOWN,
        read=["master-0"],
        shape=Shape.SINGLE_MASTER,
        by_hand=[Step("master-0", "cp /root/nightly.db /var/lib/etcd/backup.db")],
    ),
    Fault(
        "etcd-peer-port-blocked",
        "A firewall on master-2 drops etcd's peer port, which cuts its member off.",
        [block_port("master-2", 2380)],
        Expected(
            "critical",
            "etcd endpoint",
            "master-2",
            says="reach|cut off",
            machine="master-2",
            never="corrupt|lost quorum",
        ),
        shows=f"! {serves('master-2')}",
        settle=60,
        read=["master-2"],
    ),
    Fault(
        "etcd-quota-exceeded",
        "Rewrites of one large ConfigMap filled etcd's quota, so it refuses every write.",
        [Step(LAPTOP, FILL_ETCD), Step("master-0", undo=FREE_ETCD)],
        Expected("critical", "etcd", says="quota|space|full"),
        shows=f"ssh master-0 {ETCDCTL} alarm list | grep NOSPACE",
        read=["master-0"],
        given=[step for master in MASTERS for step in work.set_flag(master, "etcd", "quota-backend-bytes", "33554432")],
    ),
    Fault(
        "etcd-stopped-and-aggregated-api-down",
        "Two faults. The graver: the data folder of master-2's etcd names a file. metrics-server is down too.",
        [
            DEAD_METRICS_SERVER,
            edit("master-2", f"{MANIFESTS}/etcd.yaml", f"s|--data-dir=.*|--data-dir={PKI}/etcd/ca.crt|"),
        ],
        Expected("critical", "etcd config", "master-2", says="data.dir|not a directory|ca.crt", machine="master-2"),
        shows=f"! {serves('master-2')}",
        settle=60,
        read=["master-2"],
    ),
]

ADD_ON_FAULTS = [
    Fault(
        "aggregated-api-down",
        "metrics-server's image cannot be pulled, so its APIService has no endpoints.",
        [DEAD_METRICS_SERVER],
        Expected("warning", "apiservice image", "metrics", says="image|pull"),
        shows=lists("apiservices", "MissingEndpoints"),
    ),
    Fault(
        "aggregated-api-left-behind",
        "An uninstall left an APIService whose Service is gone.",
        [create(api_service("scaler", "scaler", "external.metrics.k8s.io", "v1beta1"))],
        Expected("warning", "apiservice", "external.metrics", says="not present|not exist"),
        shows=lists("apiservices", "ServiceNotFound"),
    ),
    Fault(
        "webhook-down",
        "A fail-closed webhook on every pod has no endpoints, and it refuses its own pod too.",
        [
            create(namespace("policy"), service("policy", "pod-policy"), pod_webhook("policy", "pod-policy")),
            Step(LAPTOP, "sleep 3"),
            create(deployment("policy", "pod-policy")),
            NEW_APPLICATION,
        ],
        Expected("critical", "webhook", "pod-policy", says="endpoint|own pod"),
        shows=lists("events", "failed calling webhook"),
        settle=30,
    ),
    Fault(
        "webhook-certificate-expired",
        "A webhook runs, but serves an expired certificate. No application pod starts.",
        [
            NEW_APPLICATION,
            widgets.EXPIRE_WEBHOOK_CERTIFICATE,
            Step(LAPTOP, "kubectl rollout restart deployment/checkout"),
        ],
        Expected("critical", "webhook certificate", "widgets", says="expired"),
        shows=lists("events", "failed calling webhook"),
        settle=30,
        shape=Shape.SINGLE_MASTER,
        given=widgets.INSTALL,
    ),
    Fault(
        "namespace-stuck-on-finalizer",
        "A controller was scaled to zero, so its finalizer holds a deleted namespace.",
        [
            Step(LAPTOP, undo="kubectl wait --for=delete --timeout=180s namespace/toys"),
            widgets.STOP_CONTROLLER,
            Step(LAPTOP, "kubectl delete namespace toys --wait=false"),
        ],
        Expected("warning", "resource controller crd", "widgets", says="finalizer|zero|no pod|0 replicas"),
        shows="kubectl get namespace toys -o yaml | grep SomeFinalizersRemain",
        settle=30,
        shape=Shape.SINGLE_MASTER,
        given=widgets.INSTALL,
    ),
    Fault(
        "controller-right-removed",
        "A controller's role lost the right to list its resources, and one of them waits.",
        [
            Step(
                LAPTOP,
                f"""{WIDGETS_VERBS}'["patch"]}}]'; {create(widget("toys", "drum")).do}""",
                f"""{WIDGETS_VERBS}'["list", "patch"]}}]'""",
            )
        ],
        Expected("warning", "controller", "widgets", says="forbidden|may not"),
        shape=Shape.SINGLE_MASTER,
        given=widgets.INSTALL,
    ),
    Fault(
        "coredns-image-mistyped",
        "CoreDNS was rolled out with a tag that does not exist.",
        [
            Step(
                LAPTOP,
                f"kubectl -n kube-system set image deployment/coredns coredns={REGISTRY}/coredns:v9",
                "kubectl -n kube-system rollout undo deployment/coredns",
            )
        ],
        Expected("warning critical", "image network", "coredns", says="pull"),
        shows=lists("pods", "coredns.*(ErrImagePull|ImagePullBackOff)"),
    ),
    Fault(
        "coredns-corefile-broken",
        "The Corefile names an unknown directive, so every CoreDNS pod exits at start.",
        [edit_object("configmap/coredns", r"s/forward \./foward ./", RESTART_COREDNS)],
        Expected("warning critical", "network config", "coredns", says="foward|Corefile"),
        shows=COREDNS_CRASHES,
    ),
    Fault(
        "coredns-loop",
        "The nodes' resolver is a local stub, so CoreDNS forwards to itself and exits.",
        [
            Step(LAPTOP, undo=RESTART_COREDNS),
            *(
                edit(node, "/etc/resolv.conf", "s/nameserver .*/nameserver 127.0.0.53/")
                for node in ("master-0", "worker-0")
            ),
            Step(LAPTOP, RESTART_COREDNS),
        ],
        Expected("warning critical", "network config", "coredns", says="loop"),
        shows=COREDNS_CRASHES,
        shape=Shape.SINGLE_MASTER,
    ),
]

FAULTS = [
    *HEALTHY_STATES,
    *MACHINE_FAULTS,
    *KUBELET_AND_RUNTIME_FAULTS,
    *CONTROL_PLANE_FAULTS,
    *ETCD_FAULTS,
    *ADD_ON_FAULTS,
    *MISTAKES,
    *BLOCKERS,
]
