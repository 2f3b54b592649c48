//! A healthy master's files, which tests break in one way each. They pass through the real reader.

use std::{collections::BTreeMap, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

use super::{Diagnosed, World, ago};
use crate::{
    diagnose::Snapshot,
    model::{ClusterState, Observation, Observed, machine::Machine},
    source::node::Files,
};

pub const API_MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";
pub const ETCD_MANIFEST: &str = "/etc/kubernetes/manifests/etcd.yaml";
pub const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";
pub const ADDRESSES: &str = "/sos_commands/networking/ip_-o_addr";
pub const LISTENERS: &str = "/sos_commands/networking/ss_-tlnp";
pub const DISKS: &str = "/sos_commands/filesys/df_-lPk";
pub const UNIT_FILES: &str = "/sos_commands/systemd/systemctl_list-unit-files";
const UNITS: &str = "/sos_commands/systemd/systemctl_list-units_--all";
const CONTAINERS: &str = "/sos_commands/crio/crictl_ps_-a";

/// What the API server exits on when etcd does not answer.
pub const NO_STORAGE: &str = "F0601 11:59:00.000000 1 instance.go:226] Error creating leases: \
    error creating storage factory: context deadline exceeded";

#[derive(Clone)]
pub struct Master {
    files: BTreeMap<String, String>,
}

impl Master {
    fn new(units: &[&str]) -> Self {
        let mut master = Self {
            files: BTreeMap::new(),
        }
        .file("/etc/hostname", "master-0")
        .file("/proc/uptime", "864000.00 1.00")
        .file(
            "/sos_commands/date/date_--utc",
            "Mon Jun  1 12:00:00 UTC 2026",
        )
        .file(ADDRESSES, "2: eth0 inet 192.0.2.11/24 scope global eth0")
        .file(
            DISKS,
            "Filesystem 1024-blocks Used Available Capacity Mounted on\n/dev/sda1 40000000 16000000 24000000 40% /",
        );
        for unit in units {
            master = master
                .append(UNITS, &format!("{unit}.service loaded active running"))
                .append(UNIT_FILES, &format!("{unit}.service enabled"));
        }
        master
    }

    pub fn kubeadm() -> Self {
        let api_flags = [
            "--advertise-address=192.0.2.11",
            "--etcd-servers=https://127.0.0.1:2379",
            "--secure-port=6443",
            "--client-ca-file=/etc/kubernetes/pki/ca.crt",
            "--tls-cert-file=/etc/kubernetes/pki/apiserver.crt",
        ];
        Self::new(&["kubelet", "containerd"])
            .file(
                KUBELET_CONFIG,
                "kind: KubeletConfiguration\ncgroupDriver: systemd\nstaticPodPath: /etc/kubernetes/manifests",
            )
            .file(
                "/etc/kubernetes/kubelet.conf",
                "    server: https://192.0.2.11:6443",
            )
            .file(
                "/etc/containerd/config.toml",
                "version = 2\nSystemdCgroup = true",
            )
            .static_pods("/etc/kubernetes/manifests", &api_flags)
    }

    pub fn openshift() -> Self {
        Self::new(&["kubelet", "crio"])
            .file(
                "/etc/kubernetes/kubeconfig",
                "    server: https://api-int.test:6443",
            )
            .static_pods("/etc/kubernetes/manifests", &[])
            .rename(
                API_MANIFEST,
                "/etc/kubernetes/manifests/kube-apiserver-pod.yaml",
            )
    }

    pub fn k3s() -> Self {
        Self::new(&["k3s"]).file("/etc/rancher/k3s/config.yaml", "cluster-init: true")
    }

    pub fn rke2() -> Self {
        let listeners = "State Local Address:Port\nLISTEN 0 1 *:10250 *:* users:((\"kubelet\",pid=1,fd=3))\n\
            LISTEN 0 1 *:6443 *:* users:((\"kube-apiserver\",pid=2,fd=3))";
        Self::new(&["rke2-server"])
            .file("/etc/rancher/rke2/config.yaml", "profile: cis")
            .file(LISTENERS, listeners)
            .static_pods("/var/lib/rancher/rke2/agent/pod-manifests", &[])
    }

    pub fn k0s() -> Self {
        let processes = [
            ("kube-apiserver", 6443),
            ("kube-controller", 10257),
            ("kube-scheduler", 10259),
        ];
        let mut master = Self::new(&["k0scontroller"])
            .file("/etc/k0s/k0s.yaml", "kind: ClusterConfig")
            .file(LISTENERS, "State Local Address:Port");
        for (name, port) in processes {
            master = master.append(
                LISTENERS,
                &format!("LISTEN 0 1 *:{port} *:* users:((\"{name}\",pid=1,fd=3))"),
            );
        }
        master
    }

    fn static_pods(mut self, folder: &str, api_flags: &[&str]) -> Self {
        let etcd_flags = ["--listen-client-urls=https://127.0.0.1:2379,https://192.0.2.11:2379"];
        let pods: [(&str, &[&str]); 4] = [
            ("etcd", &etcd_flags),
            ("kube-apiserver", api_flags),
            ("kube-controller-manager", &[]),
            ("kube-scheduler", &[]),
        ];
        self = self.file(CONTAINERS, "CONTAINER IMAGE CREATED STATE NAME");
        for (name, flags) in pods {
            let flags: String = flags
                .iter()
                .flat_map(|flag| ["    - ", flag, "\n"])
                .collect();
            let manifest = format!(
                "apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}, namespace: kube-system}}\nspec:\n  \
                 containers:\n  \
                 - name: {name}\n    image: registry.test/{name}:v1\n    command:\n    - {name}\n{flags}    \
                 volumeMounts: [{{name: pki, mountPath: /etc/kubernetes/pki}}]\n  \
                 volumes: [{{name: pki, hostPath: {{path: /etc/kubernetes/pki}}}}]"
            );
            self = self
                .file(&format!("{folder}/{name}.yaml"), &manifest)
                .append(CONTAINERS, &format!("a b 9 days ago Running {name} 0"));
        }
        self
    }

    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.to_owned(), format!("{text}\n"));
        self
    }

    pub fn append(mut self, path: &str, line: &str) -> Self {
        self.files
            .entry(path.to_owned())
            .or_default()
            .extend([line, "\n"]);
        self
    }

    #[track_caller]
    pub fn edit(mut self, path: &str, old: &str, new: &str) -> Self {
        let text = self.files.get_mut(path).unwrap();
        assert!(text.contains(old), "{text}");
        *text = text.replace(old, new);
        self
    }

    pub fn copy(self, from: &str, to: &str) -> Self {
        let text = self.files[from].clone();
        self.file(to, &text)
    }

    pub fn rename(self, from: &str, to: &str) -> Self {
        let mut master = self.copy(from, to);
        master.files.remove(from);
        master
    }

    /// Adds a flag to the API server's manifest, on its line 10.
    pub fn flag(self, flag: &str) -> Self {
        self.edit(
            API_MANIFEST,
            "    - --advertise",
            &format!("    - {flag}\n    - --advertise"),
        )
    }

    /// A certificate that is valid from `days.0` to `days.1` days from now, under a CA of its own at `authority`.
    pub fn certificate(
        self,
        path: &str,
        authority: &str,
        names: &[&str],
        days: (i64, i64),
    ) -> Self {
        let day = |offset: i64| {
            rcgen::date_time_ymd(2026, 6, 1)
                + std::time::Duration::from_hours((offset + 4000) as u64 * 24)
                - std::time::Duration::from_hours(4000 * 24)
        };
        let (mut signer, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        signer.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        signer
            .distinguished_name
            .push(DnType::CommonName, "kubernetes");
        let root = signer.self_signed(&key).unwrap();
        let mut leaf =
            CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())
                .unwrap();
        leaf.distinguished_name.push(DnType::CommonName, names[0]);
        (leaf.not_before, leaf.not_after) = (day(days.0), day(days.1));
        leaf.use_authority_key_identifier_extension = true;
        let leaf = leaf
            .signed_by(&KeyPair::generate().unwrap(), &Issuer::new(signer, key))
            .unwrap();
        self.file(authority, &root.pem()).file(path, &leaf.pem())
    }

    /// Moves a certificate into a kubeconfig.
    pub fn embedded(mut self, certificate: &str, kubeconfig: &str) -> Self {
        let data = STANDARD.encode(self.files.remove(certificate).unwrap());
        self.append(kubeconfig, &format!("    client-certificate-data: {data}"))
    }

    pub fn serving_certificate(self, names: &[&str], days: (i64, i64)) -> Self {
        self.certificate(
            "/etc/kubernetes/pki/apiserver.crt",
            "/etc/kubernetes/pki/ca.crt",
            names,
            days,
        )
    }

    fn is_container(&self, name: &str) -> bool {
        self.files
            .get(CONTAINERS)
            .is_some_and(|list| list.contains(&format!(" {name} ")))
    }

    pub fn log(self, name: &str, line: &str, seconds_ago: i64) -> Self {
        let time = (ago(0) - chrono::TimeDelta::seconds(seconds_ago)).to_rfc3339();
        if self.is_container(name) {
            self.append(
                &format!("/var/log/pods/kube-system_{name}-master-0_1/{name}/0.log"),
                &format!("{time} stderr F {line}"),
            )
        } else {
            self.append(
                "/sos_commands/logs/journalctl_--no-pager_--boot",
                &format!("{time} master-0 {name}[7]: {line}"),
            )
        }
    }

    /// A container, a unit or the kernel has repeated `line` for five minutes.
    pub fn says(self, name: &str, line: &str) -> Self {
        (0..5).rev().fold(self, |master, minutes| {
            master.log(name, line, 60 * minutes + 30)
        })
    }

    pub fn stopped(self, name: &str) -> Self {
        if self.is_container(name) {
            let list = self.files[CONTAINERS]
                .replace(&format!("Running {name} "), &format!("Exited {name} "));
            self.file(CONTAINERS, list.trim_end())
        } else {
            self.unit(name, "inactive dead")
        }
    }

    /// Its API server has been told to stop, and still runs.
    pub fn stopping(self) -> Self {
        let line = "I0601 11:59:57.000000 1 controller.go:128] Shutting down kubernetes service endpoint reconciler";
        self.log("kube-apiserver", line, 3)
    }

    /// `state` is systemd's, such as `activating start`.
    pub fn unit(self, name: &str, state: &str) -> Self {
        self.edit(
            UNITS,
            &format!("{name}.service loaded active running"),
            &format!("{name}.service loaded {state}"),
        )
    }

    pub fn exits_on(self, name: &str, line: &str) -> Self {
        let master = self.log(name, line, 20);
        if master.is_container(name) {
            return master.stopped(name);
        }
        master.unit(name, "activating auto-restart").log(
            "systemd",
            &format!("{name}.service: Failed with result 'exit-code'."),
            20,
        )
    }

    /// The kubelet exits on `error`, and so no static pod has started.
    pub fn kubelet_fails(self, error: &str) -> Self {
        let line = format!("E0601 11:59:40.000000 7 run.go:72] \"command failed\" err={error:?}");
        self.exits_on("kubelet", &line)
            .stopped("etcd")
            .stopped("kube-apiserver")
    }

    /// etcd exits on `error`, and the API server for want of etcd.
    pub fn etcd_fails(self, error: &str) -> Self {
        let line = format!(r#"{{"level":"fatal","msg":"discovery failed","error":{error:?}}}"#);
        self.exits_on("etcd", &line)
            .exits_on("kube-apiserver", NO_STORAGE)
    }

    /// k3s, RKE2 or k0s exits on `error`.
    pub fn service_fails(self, unit: &str, error: &str) -> Self {
        self.exits_on(
            unit,
            &format!("time=\"2026-06-01T11:59:40Z\" level=fatal msg={error:?}"),
        )
    }

    /// The kubelet cannot start a static pod.
    pub fn cannot_start(self, name: &str, error: &str) -> Self {
        let line = format!(
            "E0601 11:59:30.000000 7 pod_workers.go:1301] \"Error syncing pod, \
             skipping\" err={error:?} pod=\"kube-system/{name}-master-0\""
        );
        self.says("kubelet", &line).stopped(name)
    }

    /// The kubelet waits before it starts a static pod again.
    pub fn backs_off(self, name: &str) -> Self {
        let back_off = format!(
            "back-off 10s restarting failed container={name} pod={name}-master-0_kube-system(6be0f773530e)"
        );
        self.cannot_start(
            name,
            &format!(
                "failed to \"StartContainer\" for \"{name}\" with CrashLoopBackOff: \"{back_off}\""
            ),
        )
    }

    pub fn machine(self) -> Machine {
        let mut files = Files::default();
        for (path, text) in self.files {
            files.add(&path, text.len() as u64, text.into_bytes());
        }
        files.into_machines(None).remove(0)
    }

    pub fn diagnosed(self) -> Diagnosed {
        diagnose_machines([self.machine()])
    }

    /// As `World::assert_root`. The root also says how to repair it.
    #[track_caller]
    pub fn assert_root(self, id: &str, naming: &str) -> Diagnosed {
        let diagnosed = self.diagnosed().assert_only_root(id, naming);
        assert!(!diagnosed.first().advice.procedure.is_empty());
        diagnosed
    }

    /// Healthy, without even a note.
    #[track_caller]
    pub fn assert_quiet(self) {
        let diagnosed = self.diagnosed().assert_verdict(super::Verdict::Healthy);
        assert!(diagnosed.0.findings.is_empty(), "{}", diagnosed.tree());
    }
}

pub fn diagnose_machines(machines: impl IntoIterator<Item = Machine>) -> Diagnosed {
    let mut state = ClusterState::default();
    for machine in machines {
        state.apply(Observed {
            at: ago(0),
            what: Observation::Machine(Arc::new(machine)),
        });
    }
    let snapshot = Snapshot::new(state, ago(0), Arc::default());
    super::incident::hand_over(&snapshot, Vec::new());
    Diagnosed(snapshot.diagnosis)
}

impl World {
    /// Adds the evidence from master-0 itself.
    pub fn with_machine(self, master: Master) -> Self {
        self.observe(Observation::Machine(Arc::new(master.machine())))
    }
}
