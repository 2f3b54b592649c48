//! A log that someone saved by itself. Only its lines, and perhaps its name, say whose it is.

use super::{envelope::journal_line, layout::FileRole};
use crate::model::{
    log::Line,
    machine::{Program, file_name},
    text,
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
    let mut journal = lines().filter_map(journal_line);
    if let Some(line) =
        journal.find(|line| Program::named(&line.writer).is_some() || line.writer == "systemd")
    {
        return Some((FileRole::Journal, Some(line.host.to_lowercase())));
    }
    let is_logged = |line: &str| {
        Line::parse(line).level.is_some()
            || line.contains(" stderr F ")
            || line.starts_with("{\"log\":")
    };
    if !lines().any(is_logged) {
        return None;
    }
    let hits = MARKS.into_iter().map(|(program, marks)| {
        (
            lines()
                .filter(|line| text::contains_any(line, marks))
                .count(),
            program,
        )
    });
    let by_its_lines = hits
        .filter(|(count, _)| *count > 0)
        .max_by_key(|(count, _)| *count)
        .map(|(_, program)| program);
    let program = named_in(file_name(path)).or(by_its_lines)?;
    // etcd says its member's name when it starts, and that is its node's.
    let member = text
        .lines()
        .filter(|_| program == Program::Etcd)
        .find_map(|line| {
            text::between(line, "\"--name=", "\"").or_else(|| {
                text::between(
                    line.split_once("starting an etcd server")?.1,
                    "\"name\":\"",
                    "\"",
                )
            })
        });
    Some((
        FileRole::PlainLog(program),
        member.map(|name| text::brief(name, 253)),
    ))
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
