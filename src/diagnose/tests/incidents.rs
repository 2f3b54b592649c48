//! Incidents that people reported on GitHub, rebuilt from their mechanism. The expected roots are model-labelled.

use crate::testing::*;

/// kubernetes/website#9760
#[test]
fn an_audit_policy_that_is_not_mounted() {
    let line = "Error: loading audit policy file: failed to read file path \"/etc/audit.yaml\": \
        no such file or directory";
    World::kubeadm()
        .crash(API_SERVER, "master-0", line)
        .assert_root("config.file-missing", "/etc/audit.yaml");
}

/// okd-project/okd#1944
#[test]
fn a_named_certificate_without_names() {
    let line = "E0601 11:58:00.0 15 run.go:74] \"command failed\" err=\"invalid argument \\\"a.crt,a.key:\\\" for \
        \\\"--tls-sni-cert-key\\\" flag: empty names list is not allowed\"";
    World::openshift()
        .crash(API_SERVER, "master-2", line)
        .assert_root("config.setting-refused", "--tls-sni-cert-key");
}

/// okd-project/okd#497
#[test]
fn a_revision_whose_folder_is_empty() {
    let line = "F0601 11:58:00.0 1 server.go:121] open /etc/kubernetes/config.yaml: no such file or directory";
    let complaint =
        "pod/kube-apiserver-master-0 container \"kube-apiserver\" is waiting: CrashLoopBackOff";
    let world = World::openshift()
        .crash(API_SERVER, "master-0", line)
        .degraded(API_SERVER, "StaticPods", complaint);
    world
        .assert_root("config.file-missing", "config.yaml")
        .assert_symptoms(&["apiserver.crash-loop", "operator.degraded"]);
}

/// Azure/acs-engine#382
#[test]
fn a_full_disk_under_etcd() {
    let line = "failed to save state and entries: write /var/lib/etcd/member/wal/0.tmp: no space left on device";
    World::kubeadm()
        .crash(ETCD, "master-1", line)
        .assert_root("node.pressure", "master-1");
}

/// etcd-io/etcd#15090
#[test]
fn a_write_ahead_log_that_cannot_be_replayed() {
    let line = r#"{"level":"fatal","msg":"discovery failed","error":"wal: max entry size limit exceeded"}"#;
    World::kubeadm()
        .crash(ETCD, "master-2", line)
        .assert_root("etcd.data-corrupt", "master-2");
}

/// etcd-io/etcd#14497
#[test]
fn a_quota_alarm_that_fails_the_liveness_probe() {
    let alarm =
        r#"{"level":"warn","msg":"serving /health false due to an alarm","alarm":"NOSPACE"}"#;
    let world = World::kubeadm()
        .leases_renewed(20)
        .crash(ETCD, "master-0", alarm);
    world
        .assert_root("etcd.quota-exceeded", "quota")
        .assert_symptoms(&["etcd.member-unhealthy"]);
}

/// okd-project/okd#275
#[test]
fn every_master_not_ready() {
    let world = ["master-0", "master-1", "master-2"]
        .iter()
        .fold(World::openshift(), |world, name| world.node_down(name, 30));
    let complaint =
        "The master nodes not ready: node \"master-0\" not ready, node \"master-1\" not ready";
    let world = world.degraded(API_SERVER, "NodeController", complaint);
    world
        .diagnosed()
        .assert_first("node.not-ready")
        .assert_symptoms(&["operator.degraded"]);
}

/// okd-project/okd#1037
#[test]
fn a_file_edited_by_hand_stops_an_upgrade() {
    let reason = "unexpected on-disk state validating against rendered-master-1";
    let annotations =
        json!({"metadata": {"annotations": {"machineconfiguration.openshift.io/reason": reason}}});
    let world = World::openshift()
        .upgrading(200)
        .updating("master-1", "Degraded")
        .patch(Kind::Node, "master-1", annotations);
    world
        .assert_root("upgrade.pool-degraded", "master-1")
        .assert_evidence("on-disk state");
}

/// kyverno/kyverno#3300
#[test]
fn a_webhook_whose_certificate_is_not_trusted() {
    let message = "failed calling webhook \"inject.mesh.test\": x509: certificate signed by unknown authority";
    let world = World::kubeadm()
        .pod_webhook("Fail")
        .add(Kind::Service, "mesh/hook", json!({}))
        .add(
            Kind::EndpointSlice,
            "mesh/hook-1",
            json!({"metadata": {"labels": {"kubernetes.io/service-name": "hook"}},
            "endpoints": [{"addresses": ["192.0.2.80"], "conditions": {"ready": true}}]}),
        );
    let world = world.event(Kind::Deployment, "shop/cart", "FailedCreate", message, 1);
    world
        .assert_root("webhook.unreachable", "injector")
        .assert_evidence("unknown authority");
}

/// kubernetes/kubernetes#60807
#[test]
fn a_dead_metrics_server_holds_a_namespace() {
    let world =
        World::kubeadm().api_service("v1beta1.metrics.k8s.io", "MissingEndpoints", "no addresses");
    let message = "unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1";
    let world = world.terminating("old", "NamespaceDeletionDiscoveryFailure", message);
    world
        .assert_root("apiservice.unavailable", "metrics")
        .assert_symptoms(&["resource.namespace-stuck"]);
}

/// cloudnative-pg/cloudnative-pg#8781
#[test]
fn a_service_account_that_was_made_anew() {
    let rejection = "\"Unable to authenticate the request\" err=\"[invalid bearer token, \
        service account UID (a1) does not match claim (b2)]\"";
    World::kubeadm()
        .extension()
        .lagging_widget(30)
        .unready(
            "shop/widget-operator",
            "E0601 failed to list *v1.Widget: Unauthorized",
        )
        .log(API_SERVER, "master-0", rejection, 30)
        .log(API_SERVER, "master-1", rejection, 28)
        .assert_root("certificate.tokens-rejected", "widget-operator");
}

/// openshift/cluster-cloud-controller-manager-operator#81
#[test]
fn a_cloud_controller_that_may_not_make_tokens() {
    let refusal = "W0601 get token failed: serviceaccounts \"node-controller\" is forbidden: \
        User \"system:serviceaccount:kube-system:ccm\" cannot create resource \"serviceaccounts/token\" in API group \
        \"\" in the namespace \"kube-system\"";
    let taint = "0/4 nodes are available: 4 node(s) had untolerated taint \
        {node.cloudprovider.kubernetes.io/uninitialized: true}.";
    World::kubeadm()
        .workload("kube-system/cloud-controller-manager")
        .workload("kube-system/coredns")
        .pod_log("kube-system/cloud-controller-manager-1", "main", refusal, 9)
        .unschedulable("kube-system/coredns", taint)
        .assert_root("config.right-missing", "serviceaccounts");
}

/// projectcalico/calico#7220
#[test]
fn a_network_plugin_that_may_not_renew_its_token() {
    let refusal = "[ERROR] Unable to create token for CNI kubeconfig error=serviceaccounts \"calico-node\" is \
        forbidden: User \"system:serviceaccount:kube-system:calico-node\" cannot create resource \
        \"serviceaccounts/token\" in API group \"\" in the namespace \"kube-system\"";
    let sandbox = "Failed to create pod sandbox: failed to setup network for sandbox \"a\": \
        plugin type=\"calico\" failed (add): error getting ClusterInformation: connection is unauthorized: \
        Unauthorized";
    World::kubeadm()
        .daemon_set("kube-system/calico-node")
        .workload("kube-system/coredns")
        .pod_log("kube-system/calico-node-worker-0", "main", refusal, 9)
        .not_started("kube-system/coredns", "FailedCreatePodSandBox", sandbox)
        .assert_root("config.right-missing", "calico-node");
}

/// kubernetes/kubernetes#26457
#[test]
fn a_service_account_that_is_gone() {
    let refusal = "pods \"coredns-1\" is forbidden: error looking up service account kube-system/coredns: \
        serviceaccount \"coredns\" not found";
    World::kubeadm()
        .workload("kube-system/coredns")
        .not_created("kube-system/coredns", refusal)
        .assert_root("config.object-missing", "serviceaccount coredns");
}

/// aws/amazon-vpc-cni-k8s#1831
#[test]
fn a_network_plugin_whose_token_has_expired() {
    let sandbox = "Failed to create pod sandbox: failed to set up sandbox container \"a\" network for pod \
        \"metrics-server-1\": networkPlugin cni failed to set up pod network: add cmd: Unauthorized";
    World::kubeadm()
        .daemon_set("kube-system/aws-node")
        .workload("kube-system/metrics-server")
        .not_started(
            "kube-system/metrics-server",
            "FailedCreatePodSandBox",
            sandbox,
        )
        .assert_root("network.plugin-failing", "worker-0");
}

/// openshift/cluster-authentication-operator#134
#[test]
fn a_route_whose_ca_is_not_trusted() {
    World::openshift()
        .operator_says(
            "authentication",
            "RouteHealthDegraded: failed to GET route: x509: certificate signed by unknown authority",
        )
        .assert_root("certificate.not-accepted", "ingress");
}

/// okd-project/okd#395
#[test]
fn an_overlay_that_drops_packets_between_all_nodes() {
    let no_answer = |address: &str| {
        format!(
            "failing or missing response from https://{address}:8443/apis/apps.test/v1: \
             Get \"https://{address}:8443/apis/apps.test/v1\": context deadline exceeded"
        )
    };
    World::openshift()
        .workload("apps/api")
        .service("apps/api")
        .endpoints(
            "apps/api",
            &[
                ("10.128.0.5", "master-0"),
                ("10.129.0.5", "master-1"),
                ("10.130.0.5", "master-2"),
            ],
        )
        .api_service(
            "v1.apps.test",
            "FailedDiscoveryCheck",
            &no_answer("10.129.0.5"),
        )
        .log(API_SERVER, "master-0", &no_answer("10.129.0.5"), 9)
        .log(API_SERVER, "master-1", &no_answer("10.130.0.5"), 9)
        .log(API_SERVER, "master-2", &no_answer("10.128.0.5"), 9)
        .operator_says(
            "authentication",
            "APIServicesDegraded: \"apps.test.v1\" is not ready: an attempt failed with statusCode = 503",
        )
        .assert_root("network.path-blocked", "packets are lost");
}

/// openshift/cluster-kube-apiserver-operator#1964
#[test]
fn a_signer_that_was_rotated_before_its_clients_knew() {
    let error = "Get \"https://172.30.0.1:443/api/v1/namespaces\": tls: failed to verify certificate: x509: \
        certificate signed by unknown authority";
    World::openshift()
        .workload("openshift-console/console")
        .crashing("openshift-console/console", error)
        .crashing("openshift-etcd-operator/etcd-operator", error)
        .operator_says(
            "console",
            "DeploymentDegraded: 0 replicas available for console deployment",
        )
        .assert_root("certificate.not-accepted", "the API");
}

/// rancher/rke2#4053
#[test]
fn agents_that_wait_for_their_operator() {
    let agent = "kube-system/cilium-worker-0";
    World::kubeadm()
        .daemon_set("kube-system/cilium")
        .workload("kube-system/cilium-operator")
        .patch(
            Kind::Pod,
            "kube-system/cilium-operator-1",
            json!({"spec": {"hostNetwork": true}}),
        )
        .crashing(
            "kube-system/cilium-operator",
            "level=fatal msg=\"Unable to register CRDs\"",
        )
        .crashing(
            agent,
            "level=fatal msg=\"Unable to find all Cilium CRDs necessary within 5m0s timeout\"",
        )
        .assert_root("network.component-down", "cilium-operator");
}

/// okd-project/okd#58
#[test]
fn an_operator_that_a_registry_turns_away() {
    let error = "Samples installed, with image import failures for these imagestreams: Internal error occurred: \
        registry.test/ubi8/php:latest: Get https://registry.test/v2/ubi8/php/manifests/latest: unauthorized: \
        Please login";
    World::openshift()
        .operator_says("openshift-samples", error)
        .assert_root("image.registry-refuses", "registry.test");
}

/// coredns/coredns#2113
#[test]
fn an_upstream_resolver_that_is_dead() {
    let upstream =
        "[ERROR] plugin/errors: 2 a.test. A: read udp 10.244.3.5:51087->192.0.2.53:53: i/o timeout";
    let lookup =
        "Get \"https://a.test/\": dial tcp: lookup a.test on 10.96.0.10:53: server misbehaving";
    World::kubeadm()
        .extension()
        .workload("kube-system/coredns")
        .workload("kube-system/cluster-autoscaler")
        .pod_log("kube-system/coredns-1", "main", upstream, 20)
        .crashing("kube-system/cluster-autoscaler", lookup)
        .crashing("shop/widget-operator", lookup)
        .assert_root("network.resolver-failing", "192.0.2.53");
}

/// coredns/coredns#5072
#[test]
fn a_new_node_whose_pods_reach_no_service() {
    let error = "E0601 Failed to list *v1.Service: Get https://10.233.0.1:443/api/v1/services?limit=500: \
        dial tcp 10.233.0.1:443: i/o timeout";
    World::kubeadm()
        .daemon_set("kube-system/kube-proxy")
        .workload("kube-system/coredns")
        .unready("kube-system/coredns", error)
        .assert_root("network.services-unreachable", "worker-0");
}

/// kubernetes/kubeadm#2789
#[test]
fn a_balancer_that_the_controller_manager_cannot_get_through() {
    let error = "E0601 error retrieving resource lock kube-system/kube-scheduler: \
        Get \"https://192.0.2.205:10443/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/\
        kube-scheduler?timeout=5s\": net/http: request canceled while waiting for connection (Client.Timeout exceeded \
        while awaiting headers)";
    World::kubeadm()
        .log(SCHEDULER, "master-0", error, 9)
        .log(SCHEDULER, "master-1", error, 9)
        .lease("kube-system", "kube-scheduler", "a", 9)
        .assert_root("endpoint.outside-host", "192.0.2.205:10443");
}

/// kubernetes/kubernetes#78068
#[test]
fn leaders_that_a_slow_disk_costs_their_leases() {
    let sync = r#"{"level":"warn","msg":"slow fdatasync","took":"6.1s","expected-duration":"1s"}"#;
    World::kubeadm()
        .log(ETCD, "master-0", sync, 9)
        .crash(
            SCHEDULER,
            "master-0",
            "F0601 11:58:00.0 1 server.go:264] leaderelection lost",
        )
        .assert_root("etcd.slow-disk", "master-0");
}

/// kubernetes/kubernetes#82960
#[test]
fn a_leader_that_hangs_after_one_failed_write() {
    World::kubeadm()
        .log_at(
            SCHEDULER,
            "master-0",
            "E0601 Failed to update lock: etcdserver: request timed out",
            90,
        )
        .lease("kube-system", "kube-scheduler", "a", 90)
        .assert_root("apiserver.no-leader", "kube-scheduler");
}

/// openshift/origin#8297
#[test]
fn a_constraint_that_was_narrowed() {
    let refusal = "pods \"console-1-\" is forbidden: unable to validate against any security context constraint: \
        [spec.volumes[0]: Invalid value: \"projected\": projected volumes are not allowed to be used]";
    World::openshift()
        .workload("openshift-console/console")
        .not_created("openshift-console/console", refusal)
        .operator_says(
            "console",
            "DeploymentDegraded: 0 replicas available for console deployment",
        )
        .assert_root("config.admission-refuses", "SCC");
}

/// operate-first/support#456
#[test]
fn a_claim_that_a_dead_driver_does_not_bind() {
    let unbound = "0/4 nodes are available: 4 pod has unbound immediate PersistentVolumeClaims.";
    World::openshift()
        .workload("openshift-storage/csi-provisioner")
        .workload("openshift-monitoring/prometheus-k8s")
        .crashing(
            "openshift-storage/csi-provisioner",
            "Error: failed to connect to the monitors",
        )
        .unschedulable("openshift-monitoring/prometheus-k8s", unbound)
        .operator_says(
            "monitoring",
            "UpdatingPrometheus: waiting for Prometheus: expected 2 replicas, got 0 updated replicas",
        )
        .assert_root("controller.add-on-down", "csi-provisioner");
}

/// kubernetes/kubernetes#106951
#[test]
fn nodes_whose_own_resolver_does_not_answer() {
    let error = "Failed to pull image \"registry.test/app:1\": Head \"https://registry.test/v2/app/manifests/1\": \
        dial tcp: lookup registry.test on 192.0.2.2:53: read udp 127.0.0.13:4100->192.0.2.2:53: i/o timeout";
    World::kubeadm()
        .workload("kube-system/metrics-server")
        .workload_down("kube-system/metrics-server", "ImagePullBackOff", error)
        .assert_root("network.resolver-failing", "192.0.2.2:53");
}

/// kubernetes/kubernetes#41120
#[test]
fn a_balancer_that_cuts_connections_off() {
    let error = "E0601 error retrieving resource lock: Put \
        \"https://api.test:6443/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler\": EOF";
    World::kubeadm()
        .log(SCHEDULER, "master-0", error, 9)
        .log(SCHEDULER, "master-1", error, 9)
        .lease("kube-system", "kube-scheduler", "a", 9)
        .assert_root("endpoint.unreachable-inside", "api.test");
}

/// cilium/cilium#38365
#[test]
fn a_network_controller_that_is_stuck_on_a_dead_node() {
    World::kubeadm()
        .daemon_set("kube-system/cilium")
        .workload("kube-system/cilium-operator")
        .patch(
            Kind::Pod,
            "kube-system/cilium-operator-1",
            json!({"spec": {"hostNetwork": true}}),
        )
        .unready("kube-system/cilium-operator", "")
        .node_down("worker-0", 30)
        .crashing(
            "kube-system/cilium-master-0",
            "level=fatal msg=\"Unable to find all Cilium CRDs necessary within 5m0s timeout\"",
        )
        .assert_root("node.not-ready", "worker-0");
}

/// kubernetes/kubernetes#45419
#[test]
fn a_runtime_that_hangs() {
    World::kubeadm()
        .workload("kube-system/coredns")
        .unready("kube-system/coredns", "")
        .condition(
            Kind::Node,
            "worker-0",
            "Ready=False",
            "PLEG is not healthy: pleg was last seen active 3m0s ago; threshold is 3m0s",
            21,
        )
        .assert_root("node.runtime-failing", "PLEG")
        .assert_advises("--node");
}

fn metrics_server() -> World {
    World::kubeadm().workload("apps/api").service("apps/api")
}

/// kubernetes-sigs/metrics-server#543
#[test]
fn an_api_server_that_sends_cluster_traffic_to_a_proxy() {
    let message = "failing or missing response from https://10.254.0.226:443/apis/metrics.k8s.io/v1beta1: \
        Get https://10.254.0.226:443/apis/metrics.k8s.io/v1beta1: Forbidden";
    metrics_server()
        .api_service("v1beta1.metrics.k8s.io", "FailedDiscoveryCheck", message)
        .assert_root("config.proxy-failing", "proxy");
}

/// kubernetes-sigs/metrics-server#1010
#[test]
fn a_security_group_without_the_backends_port() {
    let message = "failing or missing response from https://10.244.3.5:4443/apis/metrics.k8s.io/v1beta1: \
        Get \"https://10.244.3.5:4443/apis/metrics.k8s.io/v1beta1\": dial tcp 10.244.3.5:4443: i/o timeout";
    metrics_server()
        .api_service("v1beta1.metrics.k8s.io", "FailedDiscoveryCheck", message)
        .assert_root("network.path-blocked", "API servers");
}

/// kubernetes-sigs/metrics-server#1025
#[test]
fn kubelets_with_self_signed_certificates() {
    let error = "E0601 11:58:00.0 1 scraper.go:140] \"Failed to scrape node\" err=\"Get \
        \\\"https://127.0.0.13:10250/metrics/resource\\\": x509: cannot validate certificate for 127.0.0.13 because \
        it doesn't contain any IP SANs\"";
    World::kubeadm()
        .workload("kube-system/metrics-server")
        .unready("kube-system/metrics-server", error)
        .assert_root("certificate.not-accepted", "kubelet");
}

/// okd-project/okd#1106
#[test]
fn a_replaced_ingress_certificate_without_its_chain() {
    let message = "RouterCertsDegraded: secret/router-certs.spec.data[apps.test] -n openshift-authentication: \
        certificate could not validate route hostname oauth.apps.test: x509: certificate signed by unknown authority";
    World::openshift()
        .operator_says("authentication", message)
        .assert_root("certificate.not-accepted", "oauth.apps.test");
}

/// okd-project/okd#1090
#[test]
fn a_wildcard_record_that_points_at_the_api() {
    let message = "Get \"https://oauth.apps.test/healthz\": x509: certificate is valid for api-int.test, \
        not oauth.apps.test";
    World::openshift()
        .operator_says("authentication", message)
        .assert_root("certificate.not-accepted", "api-int.test");
}

/// okd-project/okd#87
#[test]
fn a_rendered_config_that_is_gone() {
    let reason = "machineconfig.machineconfiguration.openshift.io \"rendered-master-8b\" not found";
    let annotations =
        json!({"metadata": {"annotations": {"machineconfiguration.openshift.io/reason": reason}}});
    World::openshift()
        .updating("master-1", "Degraded")
        .patch(Kind::Node, "master-1", annotations)
        .operator_says(
            "machine-config",
            "Failed to resync: timed out waiting for the condition during \
             syncRequiredMachineConfigPools: pool master has not progressed",
        )
        .assert_root("upgrade.pool-degraded", "rendered-master-8b");
}

/// openshift/cluster-authentication-operator#566
#[test]
fn an_ingress_domain_that_is_no_host_name() {
    let message = "CustomRouteControllerDegraded: Ingress.config.openshift.io \"cluster\" is invalid: \
        status.componentRoutes.currentHostnames: Invalid value: \"oauth.apps.okd.lab1\": must be of type hostname";
    World::openshift()
        .add(
            Kind::IngressConfig,
            "cluster",
            json!({"spec": {"domain": "apps.okd.lab1"}}),
        )
        .operator_says("authentication", message)
        .assert_root("config.rejected", "spec.domain");
}

/// ryanhay/ocp4-metal-install#12
#[test]
fn a_balancer_with_no_routers_in_its_pool() {
    World::openshift()
        .operator_says(
            "authentication",
            "Get \"https://oauth.apps.test/healthz\": EOF",
        )
        .operator_says(
            "console",
            "RouteHealthDegraded: failed to GET route (https://console.apps.test): \
             Get \"https://console.apps.test\": EOF",
        )
        .assert_root("endpoint.routes-unreachable", "closes connections");
}

/// siderolabs/omni#892
#[test]
fn a_network_plugin_that_crashes_on_every_node() {
    let nodes = ["master-0", "master-1", "master-2", "worker-0"];
    let sandbox = "Failed to create pod sandbox: failed to setup network for sandbox \"a\": \
        plugin type=\"flannel\" failed (add): open /run/flannel/subnet.env: no such file or directory";
    let world = World::kubeadm()
        .daemon_set("kube-system/kube-flannel")
        .workload("kube-system/coredns")
        .not_started("kube-system/coredns", "FailedCreatePodSandBox", sandbox);
    nodes
        .iter()
        .fold(world, |world, node| {
            world.crashing(
                &format!("kube-system/kube-flannel-{node}"),
                "E0601 11:58:00.0 1 \
                 main.go:332] Error registering network: failed to acquire lease: pod cidr not assigned",
            )
        })
        .assert_root("network.component-down", "pod cidr not assigned");
}
