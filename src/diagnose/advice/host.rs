//! Commands for a machine whose own evidence is at hand. They reach it the way that the evidence came.

use super::{
    Action,
    command::{Command, Needs, fill},
    tools,
};
use crate::{
    diagnose::{Distribution, facts::machine::Host},
    model::machine::{Layout, LogOrigin, MachineOrigin, Program, Setting},
};

use crate::diagnose::{
    Cluster,
    catalogue::Setup,
    facts::said::{Said, Speaker},
};

impl Action {
    /// Gives it a command line that needs no API.
    pub fn by(self, command: String) -> Self {
        Self {
            command: Some(command),
            ..self
        }
    }
}

impl Host<'_> {
    /// `line` is already quoted. Over ssh it is quoted once more, since the machine's shell reads it again.
    fn there(&self, line: &str) -> String {
        match &self.machine.origin {
            MachineOrigin::Ssh(destination) => fill("ssh {} {}", &[destination.as_str(), line]),
            MachineOrigin::ThisMachine | MachineOrigin::Copy => line.to_owned(),
        }
    }

    pub(super) fn is_read_over_ssh(&self) -> bool {
        matches!(self.machine.origin, MachineOrigin::Ssh(_))
    }

    /// `line` is already quoted.
    pub(super) fn run(&self, line: &str, why: &'static str) -> Command {
        Command {
            command: self.there(line),
            why,
            needs: Needs::Nothing,
        }
    }

    /// For a program that asks questions. `line` is already quoted.
    pub(super) fn in_a_terminal(&self, line: &str, why: &'static str) -> Command {
        let command = match &self.machine.origin {
            MachineOrigin::Ssh(destination) => fill("ssh -t {} {}", &[destination.as_str(), line]),
            MachineOrigin::ThisMachine | MachineOrigin::Copy => line.to_owned(),
        };
        Command {
            command,
            why,
            needs: Needs::Nothing,
        }
    }

    /// As `Command::shell`, on this machine.
    pub fn command(&self, template: &'static str, names: &[&str], why: &'static str) -> Command {
        self.run(&fill(template, names), why)
    }

    /// An action whose command changes this machine.
    pub fn change(
        &self,
        when: &str,
        action: &str,
        template: &'static str,
        names: &[&str],
    ) -> Action {
        Action::manual(when, action).by(self.there(&fill(template, names)))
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
            _ => journal(
                self.service_of(program)
                    .or(self.layout().supervisor())
                    .unwrap_or("kubelet"),
            ),
        }
    }

    pub fn show_state(&self, program: Program) -> Command {
        match self.service_of(program) {
            Some(unit) => self.command(
                "systemctl status {} --no-pager",
                &[unit],
                "Whether it runs, and how it last ended.",
            ),
            None => self.run(
                &format!("{} ps -a", self.crictl()),
                "Which containers run, and how often each has been started.",
            ),
        }
    }

    pub fn show_setting(&self, setting: &Setting) -> Command {
        self.command(
            "sudo grep -n -F -- {} {}",
            &[setting.name.trim_start_matches('-'), &setting.file],
            "The line that sets it.",
        )
    }

    pub fn restart(&self, when: &str, program: Program) -> Action {
        if let Some(unit) = self.service_of(program) {
            return self.change(
                when,
                &format!("Restart {unit}."),
                "sudo systemctl restart {}",
                &[unit],
            );
        }
        let crictl = self.crictl();
        let find = tools::find_container(self.distribution(), program.name());
        let line = format!("{find} | xargs -r {crictl} stop");
        let action = format!("Stop the container of {program}. The kubelet starts it again.");
        Action::manual(when, action).by(self.there(&line))
    }

    /// `edit` is a sentence without its full stop. What makes it take effect depends on who owns the file.
    pub fn edit(&self, program: Program, edit: &str) -> Vec<Action> {
        let first = format!("On {}", self.name());
        let owner = match self.layout() {
            Layout::Rke2 => Program::Supervisor,
            _ => program,
        };
        let Some(unit) = self.service_of(owner) else {
            return self.edit_manifest(&first, edit);
        };
        let mut actions = vec![
            Action::manual(first, format!("{edit}.")),
            // The setting may be in the unit itself, which a restart does not read again.
            self.change(
                "Then",
                &format!("Restart {unit}."),
                "sudo systemctl daemon-reload && sudo systemctl restart {}",
                &[unit],
            ),
        ];
        match (self.layout(), program) {
            (Layout::OpenShift, _) => actions.push(Action::manual(
                "Once the API is back",
                "Make the same change in the MachineConfig that holds the file. While the two differ, the node is Degraded.",
            )),
            (Layout::Kubeadm, Program::Kubelet) => actions.push(Action::manual(
                "If you changed config.yaml, once the API is back",
                "See that the ConfigMap kube-system/kubelet-config has it right too. The next upgrade writes the file from it.",
            )),
            _ => {}
        }
        actions
    }

    fn edit_manifest(&self, first: &str, edit: &str) -> Vec<Action> {
        let lasting = match self.layout() {
            Layout::OpenShift => {
                "An operator owns that file, and writes it again. Undo the cause in the cluster's configuration."
            }
            _ => {
                "Make the same change in the ConfigMap kube-system/kubeadm-config, or the next upgrade undoes it."
            }
        };
        vec![
            Action::manual(
                first,
                format!(
                    "{edit}. The kubelet notices by itself. Keep any backup outside the manifests' folder."
                ),
            ),
            Action::manual("Once the API is back", lasting),
        ]
    }

    /// With kubeadm's layout, an etcd that is a service is Kubespray's or the user's own.
    pub(super) fn distribution(&self) -> Distribution {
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
    fn service_of(&self, program: Program) -> Option<&str> {
        let is_static_pod = program.is_a_static_pod() && self.layout().manifest_folder().is_some();
        match self.unit(program) {
            Some((unit, _)) => Some(unit),
            None if is_static_pod => None,
            None => self.layout().supervisor().or(Some(self.name_of(program))),
        }
    }

    fn crictl(&self) -> String {
        format!("sudo {}", tools::crictl(self.distribution()))
    }
}

impl Cluster<'_> {
    /// `line` as root on a node, by the user's own way to it if that is known. It must hold no text from the cluster.
    pub fn as_root_on(&self, node: &str, line: &str, why: &'static str) -> Option<Command> {
        let has_a_shell = self.distribution() != Distribution::Talos && !Setup::Managed.fits(self);
        match self.host(node) {
            Some(host) => Some(host.run(&format!("sudo {line}"), why)),
            None => has_a_shell.then(|| self.on_node(node, line, why)),
        }
    }

    /// The command that shows a line in its log.
    pub fn show_said(&self, said: &Said<'_>) -> Option<Command> {
        match said.source {
            Speaker::Pod(log) => Some(self.show_log(log)),
            Speaker::Machine(name, log) => Some(self.host(name)?.show_log(log.program)),
            Speaker::Status(pod) => Some(self.describe(pod)),
        }
    }

    pub fn reboot(&self, when: &str, node: &str) -> Action {
        let action = if self.masters.len() > 1 || self.host(node).is_some_and(Host::has_peers) {
            "See that the other etcd members are healthy, then reboot this machine alone."
        } else {
            "Reboot this machine alone."
        };
        Action::change(when, action, self.as_root_on(node, "systemctl reboot", ""))
    }
}
