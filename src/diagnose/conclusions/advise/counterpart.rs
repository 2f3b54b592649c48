//! A distribution's own page, where a general one would lead its users astray.

use crate::diagnose::{Distribution, rules::links::*};

pub(super) fn of(general: &'static str, distribution: Distribution) -> &'static str {
    let own = match distribution {
        Distribution::OpenShift => return on_openshift(general),
        Distribution::Kubeadm | Distribution::Unknown => None,
        Distribution::Kubespray => on_kubespray(general),
        Distribution::K3s => on_k3s(general),
        Distribution::Rke2 => on_rke2(general),
        Distribution::K0s => on_k0s(general),
        Distribution::Talos => on_talos(general),
        Distribution::Kops => on_kops(general),
        Distribution::Eks => on_eks(general),
        Distribution::Gke => on_gke(general),
        Distribution::Aks => on_aks(general),
    };
    if let Some(own) = own {
        return own;
    }
    // Other clusters have ingress controllers too, but nothing documents their balancers.
    if general == OPENSHIFT_BALANCERS {
        return DEBUG_SERVICES;
    }
    match distribution {
        Distribution::Kubeadm | Distribution::Kubespray | Distribution::Unknown => general,
        _ => without_kubeadm(general),
    }
}

fn without_kubeadm(general: &'static str) -> &'static str {
    match general {
        HIGH_AVAILABILITY | LOAD_BALANCER => KUBECONFIG,
        INSTALL_KUBEADM | KUBEADM_RECONFIGURE => DEBUG_CLUSTER,
        KUBEADM_CERTIFICATES | KUBEADM_NAMES | KUBEADM_RENEWAL => PKI,
        KUBELET_CERTIFICATE => KUBELET_BOOTSTRAP,
        _ => general,
    }
}

fn on_openshift(general: &'static str) -> &'static str {
    match general {
        CGROUPS | INSTALL_KUBEADM | NODES | RUNTIMES => OPENSHIFT_NODES,
        CLOCKS => {
            "https://github.com/openshift/runbooks/blob/master/alerts/cluster-monitoring-operator/NodeClockNotSynchronising.md"
        }
        CLOUD_CONTROLLER => {
            "https://docs.okd.io/latest/post_installation_configuration/changing-cloud-credentials-configuration.html"
        }
        DEBUG_DNS => "https://docs.okd.io/latest/networking/networking_operators/dns-operator.html",
        DEBUG_SERVICES | NETWORK_PLUGINS => {
            "https://docs.okd.io/latest/networking/ovn_kubernetes_network_provider/ovn-kubernetes-troubleshooting-sources.html"
        }
        DRAINING => OPENSHIFT_UPDATE,
        ENCRYPTION => "https://docs.okd.io/latest/etcd/etcd-encrypt.html",
        ETCD_MAINTENANCE => "https://docs.okd.io/latest/etcd/etcd-performance.html",
        ETCD_MEMBERS | ETCD_RECOVERY => {
            "https://docs.okd.io/latest/backup_and_restore/control_plane_backup_and_restore/replacing-unhealthy-etcd-member.html"
        }
        ETCD_TUNING => {
            "https://github.com/openshift/runbooks/blob/master/alerts/cluster-etcd-operator/etcdGRPCRequestsSlow.md"
        }
        HIGH_AVAILABILITY | LOAD_BALANCER | PORTS => OPENSHIFT_BALANCERS,
        IMAGES => "https://docs.okd.io/latest/openshift_images/image-configuration.html",
        KUBEADM_CERTIFICATES | KUBELET_BOOTSTRAP | KUBELET_CERTIFICATE => OPENSHIFT_CERTIFICATES,
        KUBEADM_NAMES | KUBEADM_RENEWAL => {
            "https://docs.okd.io/latest/security/certificates/api-server.html"
        }
        KUBEADM_RECONFIGURE => OPENSHIFT_STATIC_PODS,
        PKI => {
            "https://docs.okd.io/latest/security/certificate_types_descriptions/control-plane-certificates.html"
        }
        PROXY => {
            "https://docs.okd.io/latest/networking/configuring_network_settings/enable-cluster-wide-proxy.html"
        }
        _ => general,
    }
}

fn on_kubespray(general: &str) -> Option<&'static str> {
    matches!(general, ETCD_MEMBERS | ETCD_RECOVERY).then_some(
        "https://github.com/kubernetes-sigs/kubespray/blob/master/docs/operations/recover-control-plane.md",
    )
}

fn on_k3s(general: &str) -> Option<&'static str> {
    Some(match general {
        CGROUPS | INSTALL_KUBEADM | PORTS => "https://docs.k3s.io/installation/requirements",
        CRICTL | DEBUG_CLUSTER => "https://docs.k3s.io/faq#where-are-the-k3s-logs",
        ENCRYPTION => "https://docs.k3s.io/security/secrets-encryption",
        ETCD_MEMBERS | ETCD_RECOVERY => "https://docs.k3s.io/cli/etcd-snapshot",
        HIGH_AVAILABILITY | LOAD_BALANCER => "https://docs.k3s.io/datastore/cluster-loadbalancer",
        IMAGES => "https://docs.k3s.io/installation/private-registry",
        KUBEADM_CERTIFICATES | KUBEADM_RENEWAL | KUBELET_CERTIFICATE | PKI => {
            "https://docs.k3s.io/cli/certificate"
        }
        KUBEADM_NAMES | KUBEADM_RECONFIGURE => "https://docs.k3s.io/installation/configuration",
        PROXY => "https://docs.k3s.io/advanced#configuring-an-http-proxy",
        _ => return None,
    })
}

fn on_rke2(general: &str) -> Option<&'static str> {
    Some(match general {
        CRICTL | DEBUG_CLUSTER => "https://docs.rke2.io/reference/logging",
        ENCRYPTION => "https://docs.rke2.io/security/secrets_encryption",
        ETCD_MEMBERS | ETCD_RECOVERY => "https://docs.rke2.io/datastore/backup_restore",
        HIGH_AVAILABILITY | KUBEADM_NAMES | LOAD_BALANCER => "https://docs.rke2.io/install/ha",
        IMAGES => "https://docs.rke2.io/install/private_registry",
        INSTALL_KUBEADM | PORTS => "https://docs.rke2.io/install/requirements",
        K3S_AIR_GAP => "https://docs.rke2.io/security/hardening_guide",
        K3S_TOKEN => "https://docs.rke2.io/security/token",
        KUBEADM_CERTIFICATES | KUBEADM_RENEWAL | KUBELET_CERTIFICATE | PKI => {
            "https://docs.rke2.io/security/certificates"
        }
        KUBEADM_RECONFIGURE => "https://docs.rke2.io/install/configuration",
        PROXY => "https://docs.rke2.io/advanced#configuring-an-http-proxy",
        _ => return None,
    })
}

fn on_k0s(general: &str) -> Option<&'static str> {
    Some(match general {
        CRICTL | DEBUG_CLUSTER => "https://docs.k0sproject.io/stable/troubleshooting/logs/",
        ETCD_MEMBERS => "https://docs.k0sproject.io/stable/remove_controller/",
        ETCD_RECOVERY => "https://docs.k0sproject.io/stable/backup/",
        HIGH_AVAILABILITY | KONNECTIVITY | LOAD_BALANCER => {
            "https://docs.k0sproject.io/stable/high-availability/"
        }
        KUBEADM_NAMES | KUBEADM_RECONFIGURE => "https://docs.k0sproject.io/stable/configuration/",
        PROXY => "https://docs.k0sproject.io/stable/environment-variables/",
        _ => return None,
    })
}

fn on_talos(general: &str) -> Option<&'static str> {
    Some(match general {
        // Talos has no shell to run it in.
        CRICTL => DEBUG_CLUSTER,
        ETCD_MAINTENANCE => {
            "https://docs.siderolabs.com/talos/v1.13/build-and-extend-talos/cluster-operations-and-maintenance/etcd-maintenance"
        }
        ETCD_MEMBERS | ETCD_RECOVERY => {
            "https://docs.siderolabs.com/talos/v1.13/build-and-extend-talos/cluster-operations-and-maintenance/disaster-recovery"
        }
        _ => return None,
    })
}

fn on_kops(general: &str) -> Option<&'static str> {
    Some(match general {
        CRICTL | DEBUG_CLUSTER | KUBEADM_RECONFIGURE => {
            "https://kops.sigs.k8s.io/operations/troubleshoot/"
        }
        ETCD_MEMBERS | ETCD_RECOVERY => {
            "https://kops.sigs.k8s.io/operations/etcd_backup_restore_encryption/"
        }
        _ => return None,
    })
}

fn on_eks(general: &str) -> Option<&'static str> {
    Some(match general {
        CRICTL => KUBECONFIG,
        ETCD_MAINTENANCE | ETCD_TUNING => {
            "https://aws.amazon.com/blogs/containers/managing-etcd-database-size-on-amazon-eks-clusters/"
        }
        _ => return None,
    })
}

fn on_gke(general: &str) -> Option<&'static str> {
    Some(match general {
        CRICTL => KUBECONFIG,
        ETCD_MAINTENANCE | ETCD_TUNING => {
            "https://docs.cloud.google.com/kubernetes-engine/docs/concepts/planning-large-clusters"
        }
        _ => return None,
    })
}

fn on_aks(general: &str) -> Option<&'static str> {
    matches!(general, CRICTL | ETCD_MAINTENANCE | ETCD_TUNING | FLOW_CONTROL).then_some(
        "https://learn.microsoft.com/en-us/troubleshoot/azure/azure-kubernetes/troubleshoot-apiserver-etcd",
    )
}

#[cfg(test)]
mod tests {
    use super::of;
    use crate::diagnose::{Area, Distribution, Distribution::*, rules};

    const WITH_KUBEADM: [Distribution; 3] = [Kubeadm, Kubespray, Unknown];
    const OTHERS: [Distribution; 8] = [K3s, Rke2, K0s, Talos, Kops, Eks, Gke, Aks];

    /// The rules that read OpenShift's own resources, outside the areas that do so as a whole.
    const ONLY_ON_OPENSHIFT: [&str; 4] = [
        "certificate.expired",
        "certificate.rotation-overdue",
        "config.rejected",
        "config.unsupported-override",
    ];

    #[test]
    fn only_openshift_is_sent_to_openshifts_pages() {
        for rule in rules::ALL {
            if matches!(rule.area, Area::Operator | Area::Revision | Area::Upgrade)
                || ONLY_ON_OPENSHIFT.contains(&rule.id)
            {
                continue;
            }
            for distribution in WITH_KUBEADM.into_iter().chain(OTHERS) {
                let link = of(rule.link, distribution);
                assert!(
                    !link.contains("okd.io") && !link.contains("openshift"),
                    "{} on {distribution:?}: {link}",
                    rule.id
                );
            }
        }
    }

    #[test]
    fn only_kubeadm_is_sent_to_kubeadms_pages() {
        for rule in rules::ALL {
            for distribution in OTHERS.into_iter().chain([OpenShift]) {
                let link = of(rule.link, distribution);
                assert!(
                    !link.contains("kubeadm"),
                    "{} on {distribution:?}: {link}",
                    rule.id
                );
            }
        }
    }
}
