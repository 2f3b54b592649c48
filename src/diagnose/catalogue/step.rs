//! The steps of the walkthrough: what each asks, and why. Every rule belongs to one.

use crate::model::machine::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Access,
    Operators,
    Conditions,
    OperatorPod,
    #[serde(rename = "apiservers")]
    ApiServers,
    Revisions,
    Nodes,
    Etcd,
    ControllerManager,
    Scheduler,
    Dns,
    PodNetwork,
    Versions,
    Certificates,
    Balancer,
    Admission,
    Extensions,
    Events,
}

pub struct Guide {
    pub id: &'static str,
    pub title: &'static str,
    pub question: &'static str,
    pub meaning: &'static str,
}

impl Step {
    /// Scripts may index the steps of the JSON report, so later additions come last.
    pub const ALL: [Self; 18] = [
        Self::Access,
        Self::Operators,
        Self::Conditions,
        Self::OperatorPod,
        Self::ApiServers,
        Self::Revisions,
        Self::Nodes,
        Self::Etcd,
        Self::Certificates,
        Self::Balancer,
        Self::Admission,
        Self::Extensions,
        Self::Events,
        Self::ControllerManager,
        Self::Scheduler,
        Self::Dns,
        Self::PodNetwork,
        Self::Versions,
    ];

    pub fn is_only_for_openshift(self) -> bool {
        matches!(
            self,
            Self::Operators | Self::Conditions | Self::OperatorPod | Self::Revisions
        )
    }

    /// On OpenShift, a cluster operator answers for each of these.
    pub fn is_covered_by_an_operator(self) -> bool {
        matches!(
            self,
            Self::ControllerManager
                | Self::Scheduler
                | Self::Dns
                | Self::PodNetwork
                | Self::Versions
        )
    }

    /// The program on a machine that the step asks about.
    pub fn program(self) -> Option<Program> {
        Some(match self {
            Self::Nodes => Program::Kubelet,
            Self::Etcd => Program::Etcd,
            Self::ApiServers => Program::ApiServer,
            Self::ControllerManager => Program::ControllerManager,
            Self::Scheduler => Program::Scheduler,
            _ => return None,
        })
    }

    pub fn guide(self) -> Guide {
        match self {
            Self::Access => Guide {
                id: "access",
                title: "Access",
                question: "Can we reach the API and log in: DNS, TCP, TLS, credentials, clock?",
                meaning: "Look at the first layer that fails. A rejected token is our problem, \
                          not the cluster's.",
            },
            Self::Operators => Guide {
                id: "operators",
                title: "Operators",
                question: "Is each cluster operator Available, and neither Degraded nor stuck \
                           Progressing?",
                meaning: "These conditions lag by minutes, and kube-apiserver stays Available \
                          however many of its pods are down. Several operators that degrade \
                          together usually share one cause.",
            },
            Self::Conditions => Guide {
                id: "conditions",
                title: "Conditions",
                question: "Which controller reports the trouble, about which node, and since \
                           when?",
                meaning: "An operator's Degraded joins the conditions of all its controllers. \
                          The oldest is usually nearest the cause.",
            },
            Self::OperatorPod => Guide {
                id: "operator-pod",
                title: "Operator pods",
                question: "Are the operators themselves running, so that their status is current?",
                meaning: "Conditions have no heartbeat: an operator that is down or Unmanaged \
                          keeps its last status.",
            },
            Self::ApiServers => Guide {
                id: "apiservers",
                title: "API servers",
                question: "Is each API server running and ready? Which /readyz or /livez check \
                           fails?",
                meaning: "The failing check names the dependency. One server down during a \
                          rollout is normal.",
            },
            Self::Revisions => Guide {
                id: "revisions",
                title: "Revisions",
                question: "Is each master at the latest revision? What did the installer say, and \
                           what changed?",
                meaning: "A revision goes to one node at a time, in three to five minutes each. \
                          It has no timeout and no rollback, so it waits for ever on a node that \
                          fails.",
            },
            Self::Nodes => Guide {
                id: "nodes",
                title: "Nodes",
                question: "Is each node Ready, and is each master free of disk, memory and PID \
                           pressure?",
                meaning: "Pods on a dead node go on saying Running. Trust the node's condition \
                          and its Lease.",
            },
            Self::Etcd => Guide {
                id: "etcd",
                title: "etcd",
                question: "Does etcd have quorum, a steady leader, a fast disk and free space?",
                meaning: "Every write needs a majority of the members. With one of three down, \
                          the next failure stops the API.",
            },
            Self::ControllerManager => Guide {
                id: "controller-manager",
                title: "Controllers",
                question: "Does a controller manager hold its leader Lease, and are its pods \
                           ready?",
                meaning: "Without a leader the API still answers, but no pod is replaced and no \
                          dead node is noticed.",
            },
            Self::Scheduler => Guide {
                id: "scheduler",
                title: "Scheduler",
                question: "Does a scheduler hold its leader Lease, and are its pods ready?",
                meaning: "Without a leader, running pods carry on and new ones stay Pending with \
                          no event.",
            },
            Self::Dns => Guide {
                id: "dns",
                title: "Cluster DNS",
                question: "Are the cluster's DNS pods available?",
                meaning: "Without them no pod can resolve a Service's name. The control plane \
                          itself does not use them.",
            },
            Self::PodNetwork => Guide {
                id: "pod-network",
                title: "Pod network",
                question: "Do new pods get a network on every node, and can the API server reach \
                           them?",
                meaning: "Webhooks and aggregated APIs are reached over the pod network, so they \
                          fail when it does.",
            },
            Self::Versions => Guide {
                id: "versions",
                title: "Version skew",
                question: "Are the kubelets within the supported skew of the API servers?",
                meaning: "A kubelet may be three minor versions older than the API server, and \
                          never newer.",
            },
            Self::Certificates => Guide {
                id: "certificates",
                title: "Certificates",
                question: "Has a certificate expired, or is one about to? Are CSRs pending?",
                meaning: "Short lives are normal where an operator rotates them, so those are \
                          judged by the share of life used.",
            },
            Self::Balancer => Guide {
                id: "balancer",
                title: "Load balancer",
                question: "Does the load balancer agree with the API servers behind it?",
                meaning: "If the servers answer and the balancer does not, the fault is in DNS, \
                          a firewall or the balancer. It must pass TLS through and check \
                          /readyz.",
            },
            Self::Admission => Guide {
                id: "admission",
                title: "Webhooks & load",
                question: "Is a webhook or an aggregated API blocking requests? Is one client \
                           overloading the server?",
                meaning: "These fail requests while every API server is ready and every operator \
                          is green.",
            },
            Self::Extensions => Guide {
                id: "extensions",
                title: "Extensions",
                question: "Are CRDs established, their controllers available, and their resources \
                           reconciled?",
                meaning: "The three depend on each other in that order. Roll back in reverse: \
                          the resources, then the controller, and never the CRD.",
            },
            Self::Events => Guide {
                id: "events",
                title: "Events",
                question: "What happened, in what order?",
                meaning: "Events expire after one to three hours. The earliest is usually \
                          nearest the cause.",
            },
        }
    }
}
