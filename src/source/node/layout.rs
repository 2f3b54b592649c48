//! What a machine's file is, from its path alone.

use crate::model::{
    machine::{Layout, Program, file_name, is_within},
    text,
};

const FILE_BYTES: u64 = 1 << 20;
const LOG_BYTES: u64 = 256 << 10;
pub(super) const JOURNAL_BYTES: u64 = 2 << 20;

/// Folders of which every file is a machine's. Any other file is a machine's only if `role` knows it.
const FOLDERS: [&str; 8] = [
    "/etc/kubernetes",
    "/etc/rancher",
    "/etc/k0s",
    "/var/lib/kubelet",
    "/var/lib/rancher",
    "/var/lib/k0s",
    "/var/log/pods",
    "/sos_commands",
];

/// Stands for the folder of a machine of which there are only logs, wherever those lie.
pub(super) const ONLY_LOGS: &str = "only logs of/";

/// How much of a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Portion {
    /// Nothing: it may be a key.
    Name,
    Head(u64),
    Tail(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileRole {
    Manifest,
    Certificates,
    /// A kubeconfig or, on OpenShift, the kubelet's configuration under a kubeconfig's name.
    Kubeconfig,
    Settings(Program),
    ContainerLog(Program),
    PlainLog(Program),
    Journal,
    /// A small file of the system, or a command's output.
    State,
    /// Only its name and size are of use.
    Other,
}

/// How to read a file of an archive, if it is a machine's.
pub fn portion(path: &str) -> Option<Portion> {
    let (_, _, role) = locate(path)?;
    Some(match role {
        FileRole::Other => Portion::Name,
        FileRole::ContainerLog(_) | FileRole::PlainLog(_) => Portion::Tail(LOG_BYTES),
        FileRole::Journal => Portion::Tail(JOURNAL_BYTES),
        _ => Portion::Head(FILE_BYTES),
    })
}

/// Splits an archive's path into the folder that stands for the machine's `/`, and the path on the machine.
pub(super) fn locate(path: &str) -> Option<(String, String, FileRole)> {
    on_a_machine(path).or_else(|| {
        let (machine, program, _) = in_a_bundle(path)?;
        let root = format!("{ONLY_LOGS}{machine}");
        Some((root, path.to_owned(), FileRole::PlainLog(program)))
    })
}

/// The machine and the program whose log it is, where a tool keeps such logs in a folder for each machine.
pub(super) fn in_a_bundle(path: &str) -> Option<(&str, Program, Layout)> {
    let parts = parts(path.strip_suffix(".log")?);
    let (stem, folders) = parts.split_last()?;
    let (machine, layout) = match *folders {
        // talosctl support
        [.., machine, "service-logs"] | [.., machine, "kubernetes-logs", "kube-system"] => {
            (machine, Layout::Kubeadm)
        }
        // openshift-install gather
        [.., machine, "journals" | "containers"] => (machine, Layout::OpenShift),
        // kind export logs. The journals beside this folder name their machine themselves.
        [.., machine, "pods", pod, _] if pod.starts_with("kube-system_") => {
            (machine, Layout::Kubeadm)
        }
        _ => return None,
    };
    // A container's name may be followed by its id, or by how it ended.
    let name = match stem.rsplit_once('-') {
        Some((name, end)) if end == "exited" || end.len() == 64 => name,
        _ => stem,
    };
    // A file with a number for a name is one run of the container that its folder names.
    let is_a_run = name.parse::<u32>().is_ok();
    let program = Program::named(if is_a_run { folders.last()? } else { name })?;
    Some((machine, program, layout))
}

fn on_a_machine(path: &str) -> Option<(String, String, FileRole)> {
    const TOPS: [&str; 6] = ["etc", "var", "proc", "sys", "sos_commands", "kubevitals"];
    if !path.split(['/', '\\']).any(|part| TOPS.contains(&part)) {
        return None;
    }
    let parts = parts(path);
    let mut starts = (0..parts.len()).filter(|&start| TOPS.contains(&parts[start]));
    starts.find_map(|start| {
        let on_machine = format!("/{}", parts[start..].join("/"));
        let is_ours = FOLDERS.iter().any(|folder| is_within(&on_machine, folder));
        let role = role(&parts[start..]).or(is_ours.then_some(FileRole::Other))?;
        Some((parts[..start].join("/"), on_machine, role))
    })
}

pub fn parts(path: &str) -> Vec<&str> {
    path.split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."))
        .collect()
}

fn role(parts: &[&str]) -> Option<FileRole> {
    let file = *parts.last()?;
    // The kubelet skips such manifests, and macOS adds `._` twins to a tar.
    if file.starts_with('.') {
        return None;
    }
    let is_certificate =
        file.ends_with(".crt") || (file.ends_with(".pem") && !file.contains("key"));
    Some(match parts {
        ["etc", "kubernetes", "manifests", _]
        | ["var", "lib", "rancher", "rke2", "agent", "pod-manifests", _] => FileRole::Manifest,

        ["var", "lib", "kubelet", "pki", _] if is_certificate => FileRole::Certificates,
        // Old revisions keep their certificates long after they expire.
        ["etc", "kubernetes", "static-pod-resources", folder, ..]
            if !folder.ends_with("-certs") =>
        {
            return None;
        }
        ["etc", "kubernetes", ..]
        | ["etc", "ssl", "etcd", ..]
        | ["etc", "etcd", ..]
        | ["var", "lib", "rancher", _, "server", "tls", ..]
        | ["var", "lib", "rancher", _, "agent", _]
        | ["var", "lib", "k0s", "pki", ..]
            if is_certificate =>
        {
            FileRole::Certificates
        }

        ["etc", "kubernetes", "kubeconfig"]
        | ["var", "lib", "kubelet", "kubeconfig"]
        | ["etc", "rancher", _, "k3s.yaml" | "rke2.yaml"]
        | ["var", "lib", "k0s", "pki", "admin.conf"] => FileRole::Kubeconfig,
        ["etc", "kubernetes", _] if file.ends_with(".conf") => FileRole::Kubeconfig,

        ["var", "lib", "kubelet", "config.yaml" | "kubeadm-flags.env"]
        | ["etc", "kubernetes", "kubelet-config.yaml" | "kubelet.env"]
        | ["etc", "default" | "sysconfig", "kubelet"]
        | ["etc", "systemd", "system", "kubelet.service.d", _] => {
            FileRole::Settings(Program::Kubelet)
        }
        ["etc", "containerd", "config.toml"]
        | ["etc", "containerd", "conf.d", _]
        | ["etc", "crio", "crio.conf"]
        | ["etc", "crio", "crio.conf.d", _]
        | ["etc", "docker", "daemon.json"] => FileRole::Settings(Program::Runtime),
        ["etc", "etcd.env"] | ["var", "lib", "rancher", _, "server", "db", "etcd", "config"] => {
            FileRole::Settings(Program::Etcd)
        }
        ["etc", "rancher", "k3s" | "rke2", "config.yaml"]
        | ["etc", "rancher", "k3s" | "rke2", "config.yaml.d", _]
        | ["etc", "k0s", "k0s.yaml"] => FileRole::Settings(Program::Supervisor),

        ["var", "log", "pods", pod, container, _]
            if file.ends_with(".log") && is_of_control_plane(pod) =>
        {
            FileRole::ContainerLog(Program::named(container)?)
        }
        ["var", "lib", "rancher", _, "agent", "logs", "kubelet.log"] => {
            FileRole::PlainLog(Program::Kubelet)
        }
        [
            "var",
            "lib",
            "rancher",
            _,
            "agent",
            "containerd",
            "containerd.log",
        ] => FileRole::PlainLog(Program::Runtime),
        ["var", "log", "k3s.log"] => FileRole::PlainLog(Program::Supervisor),
        ["sos_commands", _, _] if is_useful_journal(file) => FileRole::Journal,

        ["sos_commands", _, _] if is_useful_command(file) => FileRole::State,
        ["etc", "hostname" | "hosts" | "fstab"]
        | [
            "proc",
            "swaps" | "cgroups" | "cmdline" | "uptime" | "mounts",
        ]
        | ["proc", "sys", "kernel", "hostname"]
        | ["sys", "fs", "cgroup", "cgroup.controllers"]
        | ["kubevitals", "files" | "missing" | "readyz"] => FileRole::State,
        _ => return None,
    })
}

/// `NAMESPACE_POD_UID`. An application may well have a container called `etcd` or `haproxy`.
fn is_of_control_plane(pod_folder: &str) -> bool {
    let namespace = pod_folder.split('_').next().unwrap_or_default();
    matches!(namespace, "kube-system" | "openshift-etcd")
        || namespace.starts_with("openshift-kube-")
        || (namespace.starts_with("openshift-") && namespace.ends_with("-infra"))
}

fn is_useful_journal(file: &str) -> bool {
    let is_general =
        file.ends_with("--boot") || file.ends_with("--dmesg") || file == "journalctl_--no-pager";
    file.starts_with("journalctl")
        && (is_general || journal_unit(file).and_then(Program::named).is_some())
}

/// The unit in `journalctl_--no-pager_--unit_kubelet`.
pub(super) fn journal_unit(path: &str) -> Option<&str> {
    Some(text::between(file_name(path), "--unit_", "_")?.trim_end_matches(".service"))
}

fn is_useful_command(file: &str) -> bool {
    const PREFIXES: [&str; 7] = [
        "systemctl_list-unit",
        "ip_-o_addr",
        "ss_",
        "netstat_",
        "df_",
        "date",
        "timedatectl",
    ];
    PREFIXES.iter().any(|prefix| file.starts_with(prefix))
        || matches!(file, "crictl_ps_-a" | "uptime" | "hostname")
        || file
            .strip_prefix("systemctl_status_")
            .and_then(Program::named)
            .is_some()
}

/// Whose paths these are, if any is a Kubernetes machine's. `units` are its active services.
pub(super) fn distribution<'a>(
    paths: impl Iterator<Item = &'a str> + Clone,
    units: &[&str],
) -> Option<Layout> {
    const MARKS: [(Layout, &[&str]); 5] = [
        (
            Layout::Rke2,
            &["/etc/rancher/rke2", "/var/lib/rancher/rke2"],
        ),
        (Layout::K3s, &["/etc/rancher/k3s", "/var/lib/rancher/k3s"]),
        (Layout::K0s, &["/etc/k0s", "/var/lib/k0s"]),
        (
            Layout::OpenShift,
            &[
                "/etc/kubernetes/static-pod-resources",
                "/etc/kubernetes/manifests/kube-apiserver-pod.yaml",
                "/etc/kubernetes/manifests/etcd-pod.yaml",
                "/etc/kubernetes/kubeconfig",
            ],
        ),
        (Layout::Kubeadm, &["/etc/kubernetes", "/var/lib/kubelet"]),
    ];
    let has = |folder: &&str| paths.clone().any(|path| is_within(path, folder));
    let is_running = |layout: &Layout| {
        layout
            .supervisor()
            .is_some_and(|unit| units.contains(&unit))
    };
    // An earlier installation leaves its folders behind, so a running service and kubeadm's manifests come first.
    let running = MARKS.map(|(layout, _)| layout).into_iter().find(is_running);
    let kubeadm = has(&"/etc/kubernetes/manifests/kube-apiserver.yaml").then_some(Layout::Kubeadm);
    let marked = MARKS.iter().find(|(_, folders)| folders.iter().any(has));
    running.or(kubeadm).or(marked.map(|(layout, _)| *layout))
}

/// The same, from a program that writes to a journal.
pub(super) fn distribution_of_writer(writer: &str) -> Option<Layout> {
    match writer {
        "k3s" => Some(Layout::K3s),
        "rke2" => Some(Layout::Rke2),
        "k0s" => Some(Layout::K0s),
        "kubenswrapper" | "hyperkube" => Some(Layout::OpenShift),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_found_under_any_folder() {
        let (root, path, role) =
            locate("./var/tmp/sosreport-a/etc/kubernetes/manifests/etcd.yaml").unwrap();
        assert_eq!(root, "var/tmp/sosreport-a");
        assert_eq!(path, "/etc/kubernetes/manifests/etcd.yaml");
        assert_eq!(role, FileRole::Manifest);
    }

    #[test]
    fn keys_and_unknown_files_are_never_read() {
        for path in [
            "etc/kubernetes/pki/ca.key",
            "etc/kubernetes/pki/etcd/member-key.pem",
            "etc/kubernetes/encryption-config.yaml",
            "var/lib/rancher/k3s/server/token",
            "var/lib/rancher/k3s/server/cred/encryption-config.json",
            "var/log/pods/shop_db-0_1/etcd/0.log",
        ] {
            assert_eq!(portion(path), Some(Portion::Name), "{path}");
        }
    }

    #[test]
    fn the_files_of_other_captures_are_left_alone() {
        for path in [
            "must-gather/namespaces/etc/core/pods.yaml",
            "manifests/etcd.yaml",
            "etc/cluster.yaml",
        ] {
            assert_eq!(portion(path), None, "{path}");
        }
    }
}
