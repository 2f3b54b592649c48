//! The workloads and Services of a `World`'s platform, and the ways in which they fail.

use serde_json::{Value, json};

use super::{
    Kind, World,
    world::{MASTERS, running_pod},
};

fn name_of(path: &str) -> &str {
    path.split_once('/').unwrap().1
}

impl World {
    /// With a pod `NAME-NODE` on the host's network of every node.
    pub fn daemon_set(self, path: &str) -> Self {
        let name = name_of(path);
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": {"spec": {"hostNetwork": true}}});
        let status = json!({"desiredNumberScheduled": 4, "numberAvailable": 4});
        let owner = json!({"kind": "DaemonSet", "name": name});
        self.add(
            Kind::DaemonSet,
            path,
            json!({"spec": spec, "status": status}),
        )
        .pods_on(&[&MASTERS[..], &["worker-0"]].concat(), path, &owner)
    }

    /// A pod `kube-system/NAME-NODE` on each master.
    pub fn static_pods(self, name: &str) -> Self {
        self.pods_on(
            &MASTERS,
            &format!("kube-system/{name}"),
            &json!({"kind": "Node"}),
        )
    }

    fn pods_on(self, nodes: &[&str], path: &str, owner: &Value) -> Self {
        nodes.iter().fold(self, |world, node| {
            let mut pod = running_pod(node, "main", json!({"app": name_of(path)}));
            pod["metadata"]["ownerReferences"] = json!([owner]);
            pod["spec"]["hostNetwork"] = true.into();
            world.add(Kind::Pod, &format!("{path}-{node}"), pod)
        })
    }

    /// For the workload of the same name, with one ready endpoint on worker-0.
    pub fn service(self, path: &str) -> Self {
        self.add(
            Kind::Service,
            path,
            json!({"spec": {"selector": {"app": name_of(path)}}}),
        )
        .endpoints(path, &[("10.244.3.5", "worker-0")])
    }

    /// Each as its address and its node.
    pub fn endpoints(self, path: &str, ready: &[(&str, &str)]) -> Self {
        let endpoints: Vec<_> = ready
            .iter()
            .map(|(address, node)| json!({"addresses": [address], "nodeName": node}))
            .collect();
        let metadata = json!({"labels": {"kubernetes.io/service-name": name_of(path)}});
        self.add(
            Kind::EndpointSlice,
            path,
            json!({"metadata": metadata, "endpoints": endpoints}),
        )
    }

    /// The webhook of `pod_webhook`, with the Deployment and Service `mesh/hook` behind it.
    pub fn served_webhook(self, policy: &str) -> Self {
        self.pod_webhook(policy)
            .workload("mesh/hook")
            .service("mesh/hook")
    }

    /// `path` is a pod, or a Deployment that `workload` made.
    pub fn crashing(self, path: &str, last_line: &str) -> Self {
        if self
            .objects
            .contains_key(&(Kind::Deployment, path.to_owned()))
        {
            return self
                .unavailable(path)
                .crashing(&format!("{path}-1"), last_line);
        }
        self.stop(path, "main", "CrashLoopBackOff", "Error")
            .write_log(path, "main", true, last_line, 1, 1)
    }

    /// The Deployment's pod runs and logs `line`, but is not ready.
    pub fn unready(self, path: &str, line: &str) -> Self {
        let pod = format!("{path}-1");
        self.unavailable(path)
            .condition(Kind::Pod, &pod, "Ready=False", "", 20)
            .pod_log(&pod, "main", line, 5)
    }

    pub fn unschedulable(self, path: &str, message: &str) -> Self {
        let pod = format!("{path}-1");
        let pending = json!({
            "spec": {"nodeName": null},
            "status": {"phase": "Pending", "conditions": [], "containerStatuses": []},
        });
        self.unavailable(path)
            .patch(Kind::Pod, &pod, pending)
            .condition(Kind::Pod, &pod, "PodScheduled=False", message, 20)
    }

    /// The Deployment's pod stays Pending on its node, with a warning event.
    pub fn not_started(self, path: &str, reason: &str, message: &str) -> Self {
        let pod = format!("{path}-1");
        self.unavailable(path)
            .stop(&pod, "main", "ContainerCreating", "")
            .patch(Kind::Pod, &pod, json!({"status": {"phase": "Pending"}}))
            .event(Kind::Pod, &pod, reason, message, 1)
    }

    pub fn not_created(mut self, path: &str, message: &str) -> Self {
        self.objects.remove(&(Kind::Pod, format!("{path}-1")));
        self.unavailable(path).endpoints(path, &[]).condition(
            Kind::Deployment,
            path,
            "ReplicaFailure=True",
            message,
            20,
        )
    }

    fn unavailable(self, path: &str) -> Self {
        self.patch(
            Kind::Deployment,
            path,
            json!({"status": {"availableReplicas": 0}}),
        )
        .condition(Kind::Deployment, path, "Available=False", "", 20)
    }

    /// Moves the pod of a Deployment that `workload` made.
    pub fn moved_to(self, path: &str, node: &str) -> Self {
        self.patch(
            Kind::Pod,
            &format!("{path}-1"),
            json!({"spec": {"nodeName": node}}),
        )
    }

    /// A ClusterOperator that has been Degraded for ten minutes.
    pub fn operator_says(self, name: &str, message: &str) -> Self {
        self.add(Kind::ClusterOperator, name, json!({}))
            .condition(Kind::ClusterOperator, name, "Available=True", "", 100_000)
            .condition(Kind::ClusterOperator, name, "Degraded=True", message, 10)
    }
}
