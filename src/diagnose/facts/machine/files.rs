//! What a machine's files say of each other: which address, certificate and authority each program is given.

use std::net::IpAddr;

use super::Host;
use crate::model::machine::{FileCertificate, Layout, Program, Setting, file_name, is_within};
use crate::model::{Time, address::address_of};

/// The flags that name a certificate which a program presents.
const CERTIFICATE_FLAGS: [&str; 8] = [
    "--tls-cert-file",
    "--etcd-certfile",
    "--kubelet-client-certificate",
    "--proxy-client-cert-file",
    "--cert-file",
    "--peer-cert-file",
    "ETCD_CERT_FILE",
    "ETCD_PEER_CERT_FILE",
];

type Flag = (Program, &'static str);

/// A certificate's flag, and the flag of the authority that must have issued it.
const TRUST: [(Flag, Flag); 4] = [
    (
        (Program::Etcd, "--cert-file"),
        (Program::ApiServer, "--etcd-cafile"),
    ),
    (
        (Program::ApiServer, "--etcd-certfile"),
        (Program::Etcd, "--trusted-ca-file"),
    ),
    (
        (Program::Etcd, "--peer-cert-file"),
        (Program::Etcd, "--peer-trusted-ca-file"),
    ),
    (
        (Program::ApiServer, "--proxy-client-cert-file"),
        (Program::ApiServer, "--requestheader-client-ca-file"),
    ),
];

/// A certificate that the control plane presents, or an authority that it trusts.
#[derive(Clone, Copy)]
pub struct CertificateUse<'a> {
    pub path: &'a str,
    pub leaf: &'a FileCertificate,
    /// The program that cannot work without it. Others are used by people, or for one feature.
    pub needed_by: Option<Program>,
}

impl CertificateUse<'_> {
    pub fn not_after(&self) -> Time {
        self.leaf.certificate.not_after
    }
}

/// A certificate, and the authorities that its peer checks it against.
pub struct Trust<'a> {
    pub path: &'a str,
    pub chain: &'a [FileCertificate],
    pub authority_path: &'a str,
    pub authorities: &'a [FileCertificate],
    /// The program that fails if the check does.
    pub needed_by: Program,
}

impl Trust<'_> {
    pub fn holds(&self) -> bool {
        let is_trusted = |link: &FileCertificate| {
            self.authorities
                .iter()
                .any(|authority| link.is_issued_by(authority))
        };
        self.chain.is_empty() || self.authorities.is_empty() || self.chain.iter().any(is_trusted)
    }
}

impl<'a> Host<'a> {
    /// A program's setting, by the first of its names that is set.
    pub fn setting(&self, program: Program, names: &[&str]) -> Option<&'a Setting> {
        let named = |name: &&str| self.machine.setting(program, name);
        names.iter().find_map(named)
    }

    pub fn runtime_endpoint(&self) -> Option<&'a Setting> {
        let names = ["--container-runtime-endpoint", "containerRuntimeEndpoint"];
        self.setting(Program::Kubelet, &names)
    }

    /// The port that a program is told to serve on.
    pub fn port_of(&self, program: Program) -> Option<u16> {
        let stated = || match program {
            Program::Etcd => {
                let names = [
                    "--listen-client-urls",
                    "listen-client-urls",
                    "ETCD_LISTEN_CLIENT_URLS",
                ];
                address_of(self.setting(program, &names)?.value.split(',').next()?).1
            }
            _ => self
                .setting(program, &["--secure-port"])?
                .value
                .parse()
                .ok(),
        };
        stated().or(program.default_port())
    }

    /// The host and port of each etcd member that the API server is told to use.
    pub fn etcd_servers(&self) -> Vec<(&'a str, Option<u16>)> {
        let setting = self.machine.setting(Program::ApiServer, "--etcd-servers");
        setting
            .into_iter()
            .flat_map(|setting| setting.value.split(','))
            .map(address_of)
            .collect()
    }

    pub fn uses_local_etcd(&self) -> bool {
        let servers = self.etcd_servers();
        !servers.is_empty() && servers.iter().all(|(host, _)| self.is_own(host))
    }

    /// Whether a name or an address is known to be this machine's.
    pub fn is_own(&self, host: &str) -> bool {
        let address = host
            .parse::<IpAddr>()
            .ok()
            .or_else(|| self.system().hosts.get(host).copied());
        host == "localhost"
            || address.is_some_and(|address| self.system().has_address(address) == Some(true))
    }

    /// The server that the kubelet is told to use, and the kubeconfig that says so.
    pub fn kubelet_endpoint(&self) -> Option<(&'a str, &'a str)> {
        let paths = [
            "/var/lib/kubelet/kubeconfig",
            "/etc/kubernetes/kubelet.conf",
        ];
        let kubeconfig = paths
            .into_iter()
            .find_map(|path| self.machine.kubeconfig(path))?;
        Some((kubeconfig.server.as_deref()?, &kubeconfig.path))
    }

    /// Where the file that a setting names is on the machine, if the program can see it at all.
    pub fn host_path(&self, setting: &Setting) -> Option<String> {
        let mut pods = self.machine.pods_of(setting.program);
        match pods.find(|(manifest, _)| manifest.path == setting.file) {
            Some((_, pod)) => pod.host_path(&setting.value),
            None => Some(setting.value.clone()),
        }
    }

    /// A static pod's manifest that lies outside the kubelet's folder, and is not of another version.
    pub fn copy_of_manifest(&self, program: Program) -> Option<&'a str> {
        // Where OpenShift keeps every revision, and kubeadm what ran before an upgrade.
        let others = [
            "/etc/kubernetes/static-pod-resources",
            "/etc/kubernetes/tmp",
        ];
        self.machine.files.keys().map(String::as_str).rfind(|path| {
            file_name(path)
                .trim_start_matches('.')
                .starts_with(program.name())
                && path.contains(".yaml")
                && !others.iter().any(|folder| is_within(path, folder))
        })
    }

    /// Where etcd keeps its data on this machine.
    pub fn data_folder(&self) -> String {
        let stated = self.setting(Program::Etcd, &["--data-dir", "ETCD_DATA_DIR"]);
        let stated = stated.and_then(|setting| self.host_path(setting));
        // The services of k3s and RKE2 keep more than etcd's own folder together.
        let stated = stated.filter(|_| self.layout() == Layout::Kubeadm);
        stated.unwrap_or_else(|| self.layout().data_folder().to_owned())
    }

    /// The folders that the control plane must be able to write in, etcd's first.
    pub fn folders(&self) -> Vec<&'a str> {
        let stated = self.machine.setting(Program::Etcd, "--data-dir");
        let pod = self.machine.pods_of(Program::Etcd).next();
        let mounted = || pod?.1.mount_of(&stated?.value)?.host_path.as_deref();
        let data = mounted().unwrap_or(self.layout().data_folder());
        let runtime = self.layout().runtime_folder();
        vec![data, runtime, "/run", "/var/lib/kubelet", "/var/log/pods"]
    }

    /// The path and content of the certificate file that a flag names.
    pub fn certificate_of(
        &self,
        program: Program,
        flag: &str,
    ) -> Option<(&'a str, &'a [FileCertificate])> {
        self.certificate_at(&self.host_path(self.machine.setting(program, flag)?)?)
    }

    fn certificate_at(&self, path: &str) -> Option<(&'a str, &'a [FileCertificate])> {
        let (path, chain) = self.machine.certificates.get_key_value(path)?;
        Some((path, chain))
    }

    /// Copies, backups and the kubelet's earlier certificates are left out: that they expire harms nothing.
    pub fn certificates_in_use(&self) -> Vec<CertificateUse<'a>> {
        let mut uses = Vec::new();
        for (path, chain) in &self.machine.certificates {
            // A bundle of authorities may keep an old one beside the new.
            let is_bundle = chain.first().is_some_and(FileCertificate::is_self_signed);
            let leaf = if is_bundle {
                chain.iter().max_by_key(|link| link.certificate.not_after)
            } else {
                chain.first()
            };
            if let (Some(leaf), Some(needed_by)) = (leaf, self.use_of(path)) {
                uses.push(CertificateUse {
                    path,
                    leaf,
                    needed_by,
                });
            }
        }
        uses
    }

    /// `None` if the file is not in use. Otherwise, the program that cannot work without it, if any.
    fn use_of(&self, path: &str) -> Option<Option<Program>> {
        let name = file_name(path);
        let flag = self.machine.settings.iter().find(|flag| {
            (CERTIFICATE_FLAGS.contains(&flag.name.as_str()) || name.contains("ca."))
                && flag.value.starts_with('/')
                && self.host_path(flag).as_deref() == Some(path)
        });
        if let Some(flag) = flag {
            let is_for_a_feature = flag.name.contains("kubelet") || name.contains("proxy");
            return Some((!is_for_a_feature).then_some(flag.program));
        }
        if self.kubelet_client_certificate().unzip().0 == Some(path) {
            return Some(Some(Program::Kubelet));
        }
        let is_supervisors = self.layout().supervisor().is_some()
            && (is_within(path, "/var/lib/rancher") || is_within(path, "/var/lib/k0s"))
            && !path.contains("temporary-certs");
        // Some releases leave these on a server unused, and never renew them. Only the agent's copies count.
        let is_left_over = path.contains("/server/tls/") && OF_THE_AGENT.contains(&name);
        let is_its_members = path.contains("/etcd-all-certs/") && name.contains(self.name());
        Some(match (self.layout(), name) {
            (Layout::Kubeadm, "controller-manager.conf") => Some(Program::ControllerManager),
            (Layout::Kubeadm, "scheduler.conf") => Some(Program::Scheduler),
            (Layout::Kubeadm, "admin.conf" | "super-admin.conf") => None,
            (Layout::OpenShift, "kubelet-server-current.pem") => None,
            (Layout::OpenShift, "tls.crt") if path.contains("/kube-apiserver-certs/") => {
                path.contains("serving-cert").then_some(Program::ApiServer)
            }
            (Layout::OpenShift, _) if is_its_members => Some(Program::Etcd),
            (Layout::K3s | Layout::Rke2, _) if is_left_over => return None,
            _ if is_supervisors && path.contains("/etcd/") => Some(Program::Etcd),
            _ if is_supervisors => Some(Program::ApiServer),
            _ => return None,
        })
    }

    pub fn kubelet_client_certificate(&self) -> Option<(&'a str, &'a [FileCertificate])> {
        if self.layout().supervisor().is_some() {
            return None;
        }
        let kubeconfig = self
            .kubelet_endpoint()
            .and_then(|(_, path)| self.machine.kubeconfig(path));
        // With rotation, the kubelet prefers its own store to what the kubeconfig holds.
        let rotated = self.certificate_at("/var/lib/kubelet/pki/kubelet-client-current.pem");
        let is_valid = |chain: &[FileCertificate]| {
            chain
                .first()
                .is_some_and(|leaf| leaf.certificate.not_after > self.now)
        };
        let stated = kubeconfig.and_then(|config| {
            self.certificate_at(config.client_file.as_ref().unwrap_or(&config.path))
        });
        rotated
            .filter(|(_, chain)| is_valid(chain))
            .or(stated)
            .or(rotated)
    }

    /// By its file or, where that was not collected, by the kubelet's own word.
    pub fn has_expired_kubelet_certificate(&self) -> bool {
        match self
            .kubelet_client_certificate()
            .and_then(|(_, chain)| chain.first())
        {
            Some(leaf) => leaf.certificate.not_after <= self.now,
            None => self.said(Program::Kubelet).any(|said| {
                said.says(&["bootstrap client certificate"]) && said.says(&["expired"])
            }),
        }
    }

    /// Each check of a certificate against an authority that the machine's files allow.
    pub fn trusts(&self) -> Vec<Trust<'a>> {
        let mut trusts = Vec::new();
        let mut add =
            |certificate: Option<(&'a str, &'a [FileCertificate])>, authority, needed_by| {
                if let (Some((path, chain)), Some((authority_path, authorities))) =
                    (certificate, authority)
                {
                    trusts.push(Trust {
                        path,
                        chain,
                        authority_path,
                        authorities,
                        needed_by,
                    });
                }
            };
        for ((holder, flag), (checker, authority_flag)) in TRUST {
            let needed_by = holder.max(checker);
            add(
                self.certificate_of(holder, flag),
                self.certificate_of(checker, authority_flag),
                needed_by,
            );
        }
        let serving = self.certificate_of(Program::ApiServer, "--tls-cert-file");
        let client_authority = self.certificate_of(Program::ApiServer, "--client-ca-file");
        add(
            self.kubelet_client_certificate(),
            client_authority,
            Program::Kubelet,
        );
        for (path, program) in [
            ("/etc/kubernetes/kubelet.conf", Program::Kubelet),
            (
                "/etc/kubernetes/controller-manager.conf",
                Program::ControllerManager,
            ),
            ("/etc/kubernetes/scheduler.conf", Program::Scheduler),
        ] {
            let Some(kubeconfig) = self.machine.kubeconfig(path) else {
                continue;
            };
            // With certificates by server name, the default one need not be what this client is served.
            let by_name = self.setting(Program::ApiServer, &["--tls-sni-cert-key"]);
            let trusted = (&*kubeconfig.path, &*kubeconfig.authorities);
            add(serving, by_name.is_none().then_some(trusted), program);
            if program != Program::Kubelet {
                add(self.certificate_at(path), client_authority, program);
            }
        }
        trusts
    }
}

const OF_THE_AGENT: [&str; 3] = [
    "client-kube-proxy.crt",
    "client-k3s-controller.crt",
    "client-rke2-controller.crt",
];
