//! Gathers the files of any number of machines, and makes a `Machine` of each.

use super::{envelope::journal_line, saved_log};
use crate::model::machine::Log;
use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::{
    certificates,
    clock::Clock,
    commands,
    layout::{self, FileRole},
    logs, manifests, settings,
    tree::{File, Tree},
};
use crate::{
    model::{
        Time,
        machine::{FileInfo, Machine, Program, file_name, is_within},
        secrets, text,
    },
    source::encoding,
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
        let mut text = encoding::decode(&bytes);
        let is_log = matches!(
            role,
            FileRole::ContainerLog(_) | FileRole::PlainLog(_) | FileRole::Journal
        );
        if is_log && (bytes.len() as u64) < size {
            // A tail starts within a line.
            text.drain(..text.find('\n').map_or(text.len(), |end| end + 1));
        }
        // A bundle's file of one program may well be its journal.
        if matches!(role, FileRole::PlainLog(_))
            && matches!(
                saved_log::recognise(&path, &text),
                Some((FileRole::Journal, _))
            )
        {
            role = FileRole::Journal;
        }
        let tree = self.trees.entry(root).or_default();
        if !is_log && role != FileRole::Other && (bytes.len() as u64) < size {
            // It is too large to be read whole.
            tree.is_partial = true;
            role = FileRole::Other;
            text.clear();
        }
        tree.files.insert(path, File { role, size, text });
    }

    /// Whether a file that starts like this is a log that `add_saved_log` would take.
    pub fn takes_as_a_log(&self, path: &str, start: &str) -> bool {
        self.saved_logs.len() < MAX_SAVED_LOGS && saved_log::recognise(path, start).is_some()
    }

    /// `start` is that of the file, and `end` all that is read of it.
    pub fn add_saved_log(&mut self, path: &str, start: &str, end: String) {
        if let Some((role, machine)) = saved_log::recognise(path, start) {
            self.saved_logs.push((
                path.to_owned(),
                machine,
                File {
                    role,
                    size: end.len() as u64,
                    text: end,
                },
            ));
        }
    }

    /// Makes machines of the saved logs whose machine passes `is_wanted`. Returns the paths of the others.
    pub fn adopt_saved_logs(&mut self, is_wanted: impl Fn(Option<&str>) -> bool) -> Vec<String> {
        // A copy of a machine has its own logs, and more of them elsewhere.
        if self.trees.values().any(Tree::is_a_machine) {
            return Vec::new();
        }
        let named: BTreeSet<_> = self
            .saved_logs
            .iter()
            .filter_map(|(_, machine, _)| machine.clone())
            .collect();
        let only = named.first().filter(|_| named.len() == 1);
        let mut left_out = Vec::new();
        for (path, machine, file) in std::mem::take(&mut self.saved_logs) {
            let machine = machine.as_ref().or(only).map(String::as_str);
            if is_wanted(machine) {
                let root = format!(
                    "{}{}",
                    layout::ONLY_LOGS,
                    machine.unwrap_or(Machine::UNNAMED)
                );
                self.trees.entry(root).or_default().files.insert(path, file);
            } else {
                left_out.push(path);
            }
        }
        left_out
    }

    pub fn add_link(&mut self, path: &str, target: &str) {
        if let Some((root, path, _)) = layout::locate(path) {
            self.trees
                .entry(root)
                .or_default()
                .links
                .insert(path, target.to_owned());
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
        const SYSTEM_FOLDERS: [&str; 10] = [
            "etc",
            "var",
            "usr",
            "lib",
            "run",
            "opt",
            "proc",
            "sys",
            "sos_commands",
            "sos_reports",
        ];
        let parts = layout::parts(path);
        self.trees.iter().any(|(root, tree)| {
            let rest = parts.strip_prefix(layout::parts(root).as_slice());
            rest.and_then(<[_]>::first)
                .is_some_and(|top| SYSTEM_FOLDERS.contains(top))
                && tree.is_a_machine()
        })
    }

    /// `timestamp` is the time of the capture, for a machine whose files do not give it.
    pub fn into_machines(self, timestamp: Option<Time>) -> Vec<Machine> {
        let machines = self
            .trees
            .into_iter()
            .map(|(root, tree)| tree.into_machine(&root, timestamp));
        machines.flatten().collect()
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
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            let mut parts = if target.starts_with('/') {
                Vec::new()
            } else {
                layout::parts(folder)
            };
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
        let in_use = system
            .units
            .iter()
            .filter(|(_, unit)| unit.is_active() || unit.is_starting() || unit.has_failed());
        let units: Vec<_> = in_use.map(|(name, _)| name.as_str()).collect();
        let by_its_files = layout::distribution(self.paths(), &units);
        let layout = by_its_files.unwrap_or_else(|| {
            let lines = self
                .journals()
                .flat_map(|(_, text)| text.lines().take(2000))
                .filter_map(journal_line);
            layout::distribution_of_logs(
                self.paths(),
                &Vec::from_iter(lines.map(|line| line.writer.into_owned())),
            )
        });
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
        let is_of_kubernetes = |log: &Log| {
            !matches!(
                log.program,
                Program::Kernel | Program::Runtime | Program::Balancer
            )
        };
        if machine.has_only_logs
            && !machine.logs.iter().any(is_of_kubernetes)
            && !root.starts_with(layout::ONLY_LOGS)
        {
            return None;
        }
        self.read_configuration(&mut machine);
        self.read_listing(&mut machine);
        let mut gaps: Vec<_> = self
            .text("/kubevitals/missing")
            .unwrap_or_default()
            .lines()
            .collect();
        gaps.dedup();
        let is_of_a_file =
            |gap: &&str| text::contains_any(gap, &[": skipped, ", ": cannot be read"]);
        machine.is_partial =
            self.is_partial || machine.has_only_logs || gaps.iter().any(is_of_a_file);
        machine.gaps = gaps
            .into_iter()
            .take(MAX_GAPS)
            .map(str::to_owned)
            .chain(logs::gaps(&self, &clock))
            .map(|gap| text::brief(&secrets::redact(&gap), 200))
            .collect();
        Some(machine)
    }

    fn host_name(&self) -> Option<String> {
        let stated = [
            self.text("/proc/sys/kernel/hostname"),
            self.output("hostname"),
            self.text("/etc/hostname"),
        ];
        let mut logged = self
            .journals()
            .flat_map(|(_, text)| text.lines().rev().take(100));
        let name = stated
            .into_iter()
            .flatten()
            .find_map(|text| Some(text.split_whitespace().next()?.into()))
            .or_else(|| Some(logged.find_map(journal_line)?.host))?;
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
                    machine
                        .certificates
                        .insert(path.to_owned(), certificates::from_pem(text.as_bytes()));
                }
                FileRole::Kubeconfig if text.contains("KubeletConfiguration") => {
                    machine
                        .settings
                        .extend(settings::read(Program::Kubelet, path, text));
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
            let is_named = machine
                .settings
                .iter()
                .any(|setting| setting.value == *path);
            let is_beside_manifests =
                is_within(path, "/etc/kubernetes") && path.matches('/').count() <= 5;
            if is_named || is_beside_manifests || file.role == FileRole::Manifest {
                machine.files.insert(
                    path.clone(),
                    FileInfo {
                        size: file.size,
                        modified: None,
                    },
                );
            }
        }
        for line in self.text("/kubevitals/files").unwrap_or_default().lines() {
            if let Some(path) = line.strip_prefix("absent ") {
                machine.absent.insert(path.to_owned());
            } else if let [size, modified, path] = line.splitn(3, ' ').collect::<Vec<_>>()[..]
                && let Ok(size) = size.parse()
            {
                let modified = modified
                    .parse()
                    .ok()
                    .and_then(|seconds| Time::from_timestamp(seconds, 0));
                machine
                    .files
                    .insert(path.to_owned(), FileInfo { size, modified });
            }
        }
    }
}
