//! A log that someone saved by itself. Only its lines, and perhaps its name, say whose it is.

use super::{envelope::journal_line, layout::FileRole};
use crate::model::{
    log::Line,
    machine::{Program, file_name},
    text::{between, brief, contains_any},
};

/// What only that program's lines have: mostly the names of its source files.
const MARKS: [(Program, &[&str]); 7] = [
    (
        Program::Etcd,
        &[
            "etcdmain",
            "etcdserver/",
            "| etcdserver",
            "rafthttp",
            "\"raft\"",
            "| raft",
            "mvcc/",
            "embed/",
            "bbolt",
        ],
    ),
    (
        Program::ApiServer,
        &[
            "kube-apiserver/app",
            "instance.go",
            "cacher.go",
            "authentication.go",
            "external host was not specified",
            "storage_rbac.go",
            "dispatcher.go",
            "status.go",
            "etcd-client",
        ],
    ),
    (
        Program::ControllerManager,
        &[
            "controllermanager.go",
            "kube-system/kube-controller-manager",
            "garbagecollector.go",
            "node_lifecycle_controller.go",
            "replica_set.go",
        ],
    ),
    (
        Program::Scheduler,
        &[
            "Kubernetes Scheduler",
            "kube-system/kube-scheduler",
            "system:kube-scheduler",
            "schedule_one.go",
        ],
    ),
    (
        Program::Kubelet,
        &[
            "kubelet.go",
            "kubelet_",
            "pod_workers.go",
            "kuberuntime_",
            "run Kubelet",
            "kubelet config",
            "eviction_manager.go",
        ],
    ),
    (Program::Supervisor, &["Starting k3s", "Starting rke2"]),
    (Program::Runtime, &["containerd", "CRI-O"]),
];

/// What it is, and the machine that it names, if it is a log of the control plane's.
pub(super) fn recognise(path: &str, text: &str) -> Option<(FileRole, Option<String>)> {
    let lines = || text.lines().take(2000);
    if let Some(host) = journal_host(text) {
        return Some((FileRole::Journal, Some(host)));
    }
    let is_logged = |line: &str| {
        Line::parse(line).level.is_some()
            || line.contains(" stderr F ")
            || line.starts_with("{\"log\":")
    };
    if !lines().any(is_logged) {
        return None;
    }
    let hits = |marks| lines().filter(|line| contains_any(line, marks)).count();
    let counted = MARKS.map(|(program, marks)| (program, hits(marks)));
    let likeliest = counted.into_iter().max_by_key(|(_, count)| *count);
    let by_its_lines = likeliest.and_then(|(program, count)| (count > 0).then_some(program));
    let program = named_in(file_name(path)).or(by_its_lines)?;
    let mut of_etcd = text.lines().filter(|_| program == Program::Etcd);
    Some((FileRole::PlainLog(program), of_etcd.find_map(member_name)))
}

/// The machine that it names, if it is a journal in which systemd or the control plane writes.
pub(super) fn journal_host(text: &str) -> Option<String> {
    let mut lines = text.lines().take(2000).filter_map(journal_line);
    let line =
        lines.find(|line| Program::named(&line.writer).is_some() || line.writer == "systemd")?;
    Some(line.host.to_lowercase())
}

/// etcd says its member's name when it starts, and that is its node's.
fn member_name(line: &str) -> Option<String> {
    let (_, start) = line
        .split_once("starting an etcd server")
        .unwrap_or_default();
    let name = between(line, "\"--name=", "\"").or(between(start, "\"name\":\"", "\""))?;
    Some(brief(name, 253))
}

/// `kube-apiserver` in `kube-apiserver-master-0.log`, or in `kube-apiserver_previous.txt`.
fn named_in(file: &str) -> Option<Program> {
    let ends = file
        .match_indices(['-', '_', '.'])
        .map(|(at, _)| at)
        .chain([file.len()]);
    // An operator's log is not that of what it runs.
    ends.filter(|_| !file.contains("operator"))
        .find_map(|end| Program::named(&file[..end]))
}
