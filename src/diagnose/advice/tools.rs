//! How each distribution's masters run crictl and etcdctl.

use crate::diagnose::Distribution;

pub(super) fn crictl(distribution: Distribution) -> &'static str {
    match distribution {
        Distribution::K3s => "k3s crictl",
        Distribution::Rke2 => {
            "/var/lib/rancher/rke2/bin/crictl -c /var/lib/rancher/rke2/agent/etc/crictl.yaml"
        }
        _ => "crictl",
    }
}

/// A command line that prints the id of a static pod's running container.
pub(super) fn find_container(distribution: Distribution, name: &str) -> String {
    let find = format!(
        "sudo {} ps -q --label io.kubernetes.container.name={name}",
        crictl(distribution)
    );
    if distribution == Distribution::OpenShift {
        return find;
    }
    // An application may have a container of the same name.
    format!("{find} --label io.kubernetes.pod.namespace=kube-system")
}

/// etcdctl, logged in to the member on its own machine and to no other.
pub(super) struct Etcdctl {
    /// The container of etcd's pod that holds it. `None` if it runs on the machine itself.
    pub container: Option<&'static str>,
    /// Needs no shell, since etcd's image may have none.
    pub command: &'static str,
    pub is_shipped: bool,
}

impl Etcdctl {
    /// For an etcd that was set up in a way that we do not know.
    pub const ANY: Self = Self {
        container: None,
        command: "etcdctl --cacert CA_FILE --cert CERT_FILE --key KEY_FILE",
        is_shipped: true,
    };

    pub fn of(distribution: Distribution) -> Option<Self> {
        let in_container = |name, command| Self {
            container: Some(name),
            command,
            is_shipped: true,
        };
        let not_shipped = |command| Self {
            container: None,
            command,
            is_shipped: false,
        };
        Some(match distribution {
            // The container's environment names every member, so that `defrag` would stop one after the other.
            Distribution::OpenShift => in_container(
                "etcdctl",
                "env ETCDCTL_ENDPOINTS=https://localhost:2379 etcdctl",
            ),
            Distribution::Kubeadm => in_container(
                "etcd",
                "etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt \
                 --cert /etc/kubernetes/pki/etcd/healthcheck-client.crt \
                 --key /etc/kubernetes/pki/etcd/healthcheck-client.key",
            ),
            Distribution::Rke2 => in_container(
                "etcd",
                "etcdctl --cacert /var/lib/rancher/rke2/server/tls/etcd/server-ca.crt \
                 --cert /var/lib/rancher/rke2/server/tls/etcd/server-client.crt \
                 --key /var/lib/rancher/rke2/server/tls/etcd/server-client.key",
            ),
            Distribution::Kubespray => Self {
                command: "/usr/local/bin/etcdctl.sh",
                ..Self::ANY
            },
            Distribution::K3s => not_shipped(
                "etcdctl --cacert /var/lib/rancher/k3s/server/tls/etcd/server-ca.crt \
                 --cert /var/lib/rancher/k3s/server/tls/etcd/client.crt \
                 --key /var/lib/rancher/k3s/server/tls/etcd/client.key",
            ),
            Distribution::K0s => not_shipped(
                "etcdctl --cacert /var/lib/k0s/pki/etcd/ca.crt \
                 --cert /var/lib/k0s/pki/apiserver-etcd-client.crt \
                 --key /var/lib/k0s/pki/apiserver-etcd-client.key",
            ),
            _ => return None,
        })
    }

    /// A command line for the master's own shell.
    pub fn on_the_machine(&self, distribution: Distribution, arguments: &str) -> String {
        let Some(container) = self.container else {
            return format!("sudo {} {arguments}", self.command);
        };
        format!(
            "sudo {} exec $({}) {} {arguments}",
            crictl(distribution),
            find_container(distribution, container),
            self.command
        )
    }
}
