//! Commands that read a machine whose own evidence is at hand.

use super::command::{Command, by_way_of, fill};
use crate::{
    diagnose::{Distribution, catalogue::repair, facts::machine::Host},
    model::machine::{Layout, LogOrigin, Program, Setting},
};

impl Host<'_> {
    /// As `Command::shell`, on this machine.
    pub fn command(&self, template: &'static str, names: &[&str], why: &'static str) -> Command {
        self.run(fill(template, names), why)
    }

    fn run(&self, line: String, why: &'static str) -> Command {
        Command::new(by_way_of(&self.machine.origin, &line).unwrap_or(line), why)
    }

    pub fn show_log(&self, program: Program) -> Command {
        let why = "What it logged last.";
        let program = self.process_of(program);
        let journal = |unit| self.command("sudo journalctl -u {} -n 100 --no-pager", &[unit], why);
        match self.machine.log(program).map(|log| &log.origin) {
            Some(LogOrigin::File(path)) => self.command("sudo tail -n 50 {}", &[path], why),
            Some(LogOrigin::Journal(unit)) => journal(unit),
            _ if program == Program::Kernel => {
                self.command("sudo journalctl -k -p warning -n 100 --no-pager", &[], why)
            }
            // A static pod that has never run has left word only in the kubelet's log.
            _ => {
                let unit = self.service_of(program).or(self.layout().supervisor());
                journal(unit.unwrap_or("kubelet"))
            }
        }
    }

    pub fn show_state(&self, program: Program) -> Command {
        if let Some(unit) = self.service_of(program) {
            let why = "Whether it runs, and how it last ended.";
            return self.command("systemctl status {} --no-pager", &[unit], why);
        }
        let crictl = repair::line(self.distribution().name(), "crictl").unwrap_or_default();
        let why = "Which containers run, and how often each has been started.";
        self.run(format!("{crictl} ps -a"), why)
    }

    pub fn show_setting(&self, setting: &Setting) -> Command {
        let names = [setting.name.trim_start_matches('-'), &setting.file];
        self.command("sudo grep -n -F -- {} {}", &names, "The line that sets it.")
    }

    /// With kubeadm's layout, an etcd that is a service is Kubespray's or the user's own.
    pub(super) fn distribution(&self) -> Distribution {
        if self.machine.has_only_logs && self.layout() == Layout::Kubeadm {
            return Distribution::Unknown;
        }
        if self.layout() != Layout::Kubeadm || self.unit(Program::Etcd).is_none() {
            return self.layout().into();
        }
        let mut settings = self.machine.settings_of(Program::Etcd);
        if settings.any(|setting| setting.file == "/etc/etcd.env") {
            Distribution::Kubespray
        } else {
            Distribution::Unknown
        }
    }

    /// The unit that must be restarted for a program, unless it is a static pod.
    pub(super) fn service_of(&self, program: Program) -> Option<&str> {
        let has_a_manifest = self.machine.pods_of(program).next().is_some();
        let is_static_pod = (program.is_a_static_pod() || has_a_manifest)
            && self.layout().manifest_folder().is_some();
        match self.unit(program) {
            Some((unit, _)) => Some(unit),
            None if is_static_pod => None,
            None => self.layout().supervisor().or(Some(self.name_of(program))),
        }
    }
}
