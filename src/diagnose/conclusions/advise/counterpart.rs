//! A distribution's own page, where a general one would lead its users astray.

use crate::diagnose::{Distribution, rules::links};

pub(super) fn of(general: &str, distribution: Distribution) -> Option<&'static str> {
    match distribution {
        Distribution::OpenShift => on_openshift(general),
        Distribution::K3s => on_k3s(general),
        Distribution::Rke2 => on_rke2(general),
        Distribution::K0s => on_k0s(general),
        _ => None,
    }
}

fn on_openshift(general: &str) -> Option<&'static str> {
    Some(match general {
        links::CLOCKS => {
            "https://github.com/openshift/runbooks/blob/master/alerts/cluster-monitoring-operator/NodeClockNotSynchronising.md"
        }
        links::CLOUD_CONTROLLER => {
            "https://docs.okd.io/latest/post_installation_configuration/changing-cloud-credentials-configuration.html"
        }
        links::DEBUG_DNS => {
            "https://docs.okd.io/latest/networking/networking_operators/dns-operator.html"
        }
        links::DRAINING => links::OPENSHIFT_UPDATE,
        links::HIGH_AVAILABILITY => links::OPENSHIFT_BALANCERS,
        links::KUBEADM_RECONFIGURE | links::KUBEADM_TROUBLE => links::STATIC_PODS,
        _ => return None,
    })
}

fn on_k3s(general: &str) -> Option<&'static str> {
    Some(match general {
        links::CGROUPS | links::INSTALL_KUBEADM | links::PORTS => {
            "https://docs.k3s.io/installation/requirements"
        }
        links::ENCRYPTION => "https://docs.k3s.io/security/secrets-encryption",
        links::HIGH_AVAILABILITY | links::LOAD_BALANCER => {
            "https://docs.k3s.io/datastore/cluster-loadbalancer"
        }
        links::OPENSHIFT_PROXY => "https://docs.k3s.io/advanced#configuring-an-http-proxy",
        links::IMAGES => "https://docs.k3s.io/installation/private-registry",
        links::KUBEADM_RECONFIGURE | links::KUBEADM_TROUBLE => {
            "https://docs.k3s.io/installation/configuration"
        }
        _ => return None,
    })
}

fn on_rke2(general: &str) -> Option<&'static str> {
    Some(match general {
        links::ENCRYPTION => "https://docs.rke2.io/security/secrets_encryption",
        links::HIGH_AVAILABILITY | links::LOAD_BALANCER => "https://docs.rke2.io/install/ha",
        links::OPENSHIFT_PROXY => "https://docs.rke2.io/advanced#configuring-an-http-proxy",
        links::IMAGES => "https://docs.rke2.io/install/private_registry",
        links::INSTALL_KUBEADM | links::PORTS => "https://docs.rke2.io/install/requirements",
        links::K3S_AIR_GAP => "https://docs.rke2.io/security/hardening_guide",
        links::K3S_TOKEN => "https://docs.rke2.io/security/token",
        links::KUBEADM_RECONFIGURE => "https://docs.rke2.io/install/configuration",
        links::KUBEADM_TROUBLE => "https://docs.rke2.io/reference/logging",
        _ => return None,
    })
}

fn on_k0s(general: &str) -> Option<&'static str> {
    Some(match general {
        links::HIGH_AVAILABILITY | links::LOAD_BALANCER | links::TO_NODES => {
            "https://docs.k0sproject.io/stable/high-availability/"
        }
        links::KUBEADM_RECONFIGURE | links::KUBEADM_TROUBLE => {
            "https://docs.k0sproject.io/stable/configuration/"
        }
        _ => return None,
    })
}
