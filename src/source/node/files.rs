//! Gathers the files of any number of machines, and makes a `Machine` of each.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use itertools::Itertools;

use super::{
    certificates,
    clock::Clock,
    commands,
    envelope::journal_line,
    layout::{self, FileRole},
    logs, manifests, saved_log, settings,
    tree::{File, Tree},
};
use crate::{
    model::{
        Time,
        machine::{FileInfo, Layout, Machine, Program, file_name, is_within},
        text,
    },
    source::{encoding, quote, tail::Tail},
};

const MAX_GAPS: usize = 20;
const MAX_SAVED_LOGS: usize = 30;

#[derive(Default)]
pub struct Files {
    /// By the folder of the archive that stands for each machine's `/`.
    trees: BTreeMap<String, Tree>,
    /// Each with its path, and the machine that it names.
    saved_logs: Vec<(String, Option<String>, File)>,
}

impl Files {
    /// `bytes` are the portion that `portion` asked for, of a file of `size` bytes.
    pub fn add(&mut self, path: &str, size: u64, bytes: Vec<u8>) {
        let Some((root, path, mut role)) = layout::locate(path) else {
            return;
        };
        let tree = self.trees.entry(root).or_default();
        let read = Tail {
            is_shortened: (bytes.len() as u64) < size,
            bytes,
        };
        let text = match role {
            FileRole::ContainerLog(_) | FileRole::PlainLog(_) | FileRole::Journal => {
                read.whole_lines()
            }
            // It is too large to be read whole.
            _ if read.is_shortened && role != FileRole::Other => {
                tree.is_partial = true;
                role = FileRole::Other;
                String::new()
            }
            _ => encoding::decode(&read.bytes),
        };
        // A bundle's file of one program may well be its journal.
        if matches!(role, FileRole::PlainLog(_)) && saved_log::journal_host(&text).is_some() {
            role = FileRole::Journal;
        }
        tree.files.insert(path, File { role, size, text });
    }

    /// Reads the file if its `start` shows it to be a log, and says whether it did.
    pub fn add_saved_log(&mut self, path: &str, start: &str, whole: impl Read) -> io::Result<bool> {
        if self.saved_logs.len() < MAX_SAVED_LOGS
            && let Some((role, machine)) =
                saved_log::recognise(path, &encoding::with_plain_spaces(start))
        {
            let text = Tail::read(encoding::decoding(whole)?, layout::JOURNAL_BYTES)?.whole_lines();
            let size = text.len() as u64;
            let file = File { role, size, text };
            self.saved_logs.push((path.to_owned(), machine, file));
            return Ok(true);
        }
        Ok(false)
    }

    /// Makes machines of the saved logs whose machine passes `is_wanted`. Returns the paths of the others.
    pub fn adopt_saved_logs(&mut self, is_wanted: impl Fn(Option<&str>) -> bool) -> Vec<String> {
        // A copy of a machine has its own logs, and more of them elsewhere.
        if self.trees.values().any(Tree::is_a_machine) {
            return Vec::new();
        }
        let saved_logs = std::mem::take(&mut self.saved_logs);
        let named = saved_logs.iter().filter_map(|(_, name, _)| name.clone());
        let only = named.unique().exactly_one().ok();
        let mut left_out = Vec::new();
        for (path, machine, file) in saved_logs {
            let machine = machine.as_deref().or(only.as_deref());
            if is_wanted(machine) {
                let root = layout::ONLY_LOGS.to_owned() + machine.unwrap_or(Machine::UNNAMED);
                self.trees.entry(root).or_default().files.insert(path, file);
            } else {
                left_out.push(path);
            }
        }
        left_out
    }

    pub fn add_link(&mut self, path: &str, target: &str) {
        if let Some((root, path, _)) = layout::locate(path) {
            let tree = self.trees.entry(root).or_default();
            tree.links.insert(path, target.to_owned());
        }
    }

    /// For an archive that has lost files. Which ones is not known.
    pub fn mark_as_partial(&mut self) {
        for tree in self.trees.values_mut() {
            tree.is_partial = true;
        }
    }

    /// Whether a file of the archive is part of a machine, whether or not it was of use.
    pub fn holds(&self, path: &str) -> bool {
        let parts = layout::parts(path);
        self.trees.iter().any(|(root, tree)| {
            let rest = parts.strip_prefix(layout::parts(root).as_slice());
            let top = rest.and_then(<[_]>::first).copied().unwrap_or_default();
            let is_of_the_system = matches!(
                top,
                "etc" | "var" | "usr" | "lib" | "run" | "opt" | "proc" | "sys"
            );
            (is_of_the_system || matches!(top, "sos_commands" | "sos_reports"))
                && tree.is_a_machine()
        })
    }

    /// `timestamp` is the time of the capture, for a machine whose files do not give it.
    pub fn into_machines(self, timestamp: Option<Time>) -> Vec<Machine> {
        let trees = self.trees.into_iter();
        let machines = trees.filter_map(|(root, tree)| tree.into_machine(&root, timestamp));
        machines.collect()
    }
}

impl Tree {
    fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.files.keys().map(String::as_str)
    }

    fn is_a_machine(&self) -> bool {
        self.paths().any(|path| is_within(path, "/sos_commands"))
            || layout::distribution(self.paths(), &[]).is_some()
    }

    /// A link reads as its target, where the archive holds that. Nothing outside the archive is opened.
    fn resolve_links(&mut self) {
        for (path, target) in std::mem::take(&mut self.links) {
            let mut parts = layout::parts(if target.starts_with('/') { "" } else { &path });
            parts.pop();
            for part in layout::parts(&target) {
                match part {
                    ".." => drop(parts.pop()),
                    name => parts.push(name),
                }
            }
            if let Some(file) = self.files.get(&format!("/{}", parts.join("/"))) {
                self.files.insert(path, file.clone());
            }
        }
    }

    fn into_machine(mut self, root: &str, timestamp: Option<Time>) -> Option<Machine> {
        self.resolve_links();
        let clock = Clock::read(&self, timestamp);
        let system = commands::system(&self, clock.now);
        let mut in_use = Vec::new();
        for (name, unit) in &system.units {
            if unit.is_active() || unit.is_starting() || unit.has_failed() {
                in_use.push(name.as_str());
            }
        }
        let by_its_files = layout::distribution(self.paths(), &in_use);
        let layout = by_its_files.unwrap_or_else(|| self.distribution_by_logs());
        let mut machine = Machine {
            name: self
                .host_name()
                .unwrap_or_else(|| file_name(root).to_owned()),
            layout,
            taken: clock.now,
            system,
            logs: logs::read(&self, &clock, layout),
            has_only_logs: by_its_files.is_none(),
            ..Machine::default()
        };
        // Any Linux has a kernel's log, and many have a runtime's.
        let common = [Program::Kernel, Program::Runtime, Program::Balancer];
        let is_any_linux = machine.logs.iter().all(|log| common.contains(&log.program));
        if machine.has_only_logs && is_any_linux && !root.starts_with(layout::ONLY_LOGS) {
            return None;
        }
        self.read_configuration(&mut machine);
        self.read_listing(&mut machine);
        let missing = self.text("/kubevitals/missing").unwrap_or_default();
        let lacks_a_file = text::contains_any(missing, &[": skipped, ", ": cannot be read"]);
        machine.is_partial = self.is_partial || machine.has_only_logs || lacks_a_file;
        let gaps = missing.lines().dedup().take(MAX_GAPS).map(str::to_owned);
        let gaps = gaps.chain(logs::gaps(&self, &clock));
        machine.gaps = gaps.map(|gap| quote(&gap, 200)).collect();
        Some(machine)
    }

    fn distribution_by_logs(&self) -> Layout {
        let lines = self.journals().flat_map(|(_, log)| log.lines().take(2000));
        let of_writers =
            lines.filter_map(|line| layout::distribution_of_writer(&journal_line(line)?.writer));
        let of_paths = self
            .paths()
            .filter_map(|path| Some(layout::in_a_bundle(path)?.2));
        of_writers.chain(of_paths).next().unwrap_or_default()
    }

    fn host_name(&self) -> Option<String> {
        let stated = [
            self.text("/proc/sys/kernel/hostname"),
            self.output("hostname"),
            self.text("/etc/hostname"),
        ];
        let mut stated = stated.into_iter().flatten().flat_map(str::split_whitespace);
        let mut logged = self
            .journals()
            .flat_map(|(_, text)| text.lines().rev().take(100));
        let name = match stated.next() {
            Some(name) => name.into(),
            None => logged.find_map(journal_line)?.host,
        };
        // As the kubelet does to name its node.
        Some(text::brief(&name.to_lowercase(), 253))
    }

    fn read_configuration(&self, machine: &mut Machine) {
        for (path, role, text) in self.all() {
            match role {
                FileRole::Manifest => {
                    let (manifest, flags) = manifests::read(path, text);
                    machine.manifests.push(manifest);
                    machine.settings.extend(flags);
                }
                FileRole::Certificates => {
                    let found = certificates::from_pem(text.as_bytes());
                    machine.certificates.insert(path.to_owned(), found);
                }
                FileRole::Kubeconfig if text.contains("KubeletConfiguration") => {
                    let found = settings::read(Program::Kubelet, path, text);
                    machine.settings.extend(found);
                }
                FileRole::Kubeconfig => {
                    let (kubeconfig, client) = certificates::kubeconfig(path, text);
                    machine.kubeconfigs.push(kubeconfig);
                    if !client.is_empty() {
                        machine.certificates.insert(path.to_owned(), client);
                    }
                }
                FileRole::Settings(program) => {
                    machine.settings.extend(settings::read(program, path, text))
                }
                _ => {}
            }
        }
    }

    /// The files that the archive holds, and then the script's own list, which has their true sizes.
    fn read_listing(&self, machine: &mut Machine) {
        for (path, file) in &self.files {
            let is_named = machine.settings.iter().any(|own| own.value == *path);
            let is_beside_manifests =
                is_within(path, "/etc/kubernetes") && path.matches('/').count() <= 5;
            if is_named || is_beside_manifests || file.role == FileRole::Manifest {
                let info = FileInfo {
                    size: file.size,
                    modified: None,
                };
                machine.files.insert(path.clone(), info);
            }
        }
        for line in self.text("/kubevitals/files").unwrap_or_default().lines() {
            if let Some(path) = line.strip_prefix("absent ") {
                machine.absent.insert(path.to_owned());
            } else if let [size, modified, path] = line.splitn(3, ' ').collect::<Vec<_>>()[..]
                && let Ok(size) = size.parse()
            {
                let modified = modified.parse().ok().and_then(Time::from_timestamp_secs);
                let info = FileInfo { size, modified };
                machine.files.insert(path.to_owned(), info);
            }
        }
    }
}
