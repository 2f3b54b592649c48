//! A folder that stands for a master's `/`, with stand-ins for `systemctl`, `crictl` and the other commands.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;

use crate::common::{User, outcome};

pub const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/node-script.sh");
pub const CONTAINERS: [&str; 4] = [
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
];

pub struct Tree {
    pub user: User,
    pub root: PathBuf,
}

impl Tree {
    pub fn empty() -> Self {
        let user = User::new();
        let tree = Self {
            root: user.path("root"),
            user,
        };
        tree.write("/etc/hostname", "cp-1\n");
        tree
    }

    /// A master on which everything runs.
    pub fn master() -> Self {
        let tree = Self::empty();
        for name in CONTAINERS {
            let pod = format!(
                "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\nspec:\n  containers:\n  - name: {name}\n    \
                 image: {name}:1\n"
            );
            tree.write(&format!("/etc/kubernetes/manifests/{name}.yaml"), pod);
        }
        tree.command(
            "systemctl",
            "if [ \"$1\" = list-units ]; then state='loaded active running'; else state=enabled; fi\n\
             echo \"kubelet.service $state\"; echo \"containerd.service $state\"",
        );
        tree.prints("ip", "2: eth0 inet 192.0.2.11/24 scope global eth0");
        tree.exited(&[]);
        tree
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.path(path), content);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn command(&self, name: &str, body: &str) {
        executable(&self.path(&format!("/usr/bin/{name}")), body);
    }

    pub fn prints(&self, name: &str, output: &str) {
        let file = format!("/output/{name}");
        self.write(&file, format!("{output}\n"));
        self.command(name, &format!("cat '{}'", self.path(&file).display()));
    }

    /// The runtime lists these containers as exited, and the others as running.
    pub fn exited(&self, names: &[&str]) {
        let rows = CONTAINERS.map(|name| {
            let state = if names.contains(&name) {
                "Exited"
            } else {
                "Running"
            };
            format!("a1 b1 2 days ago {state} {name} 4 c1 {name}-cp-1 kube-system")
        });
        self.prints(
            "crictl",
            &format!("CONTAINER IMAGE CREATED STATE NAME\n{}", rows.join("\n")),
        );
    }

    /// Writes a container's log as the runtime would, dated now.
    pub fn log(&self, container: &str, text: &str) {
        let now = chrono::Utc::now().to_rfc3339();
        let lines: String = text
            .lines()
            .map(|line| format!("{now} stderr F {line}\n"))
            .collect();
        self.write(
            &format!("/var/log/pods/kube-system_{container}-cp-1_0a1b/{container}/4.log"),
            lines,
        );
    }

    pub fn script(&self, shell: &str) -> Output {
        self.user
            .program(shell)
            .arg(SCRIPT)
            .env("KUBEVITALS_ROOT", &self.root)
            .output()
            .unwrap()
    }

    /// kubevitals, as a user who is not root and whose sudo lets the script run.
    pub fn kubevitals(&self, arguments: &str) -> Command {
        if !self.user.path("bin/sudo").exists() {
            executable(&self.user.path("bin/sudo"), "shift; exec \"$@\"");
            executable(&self.user.path("bin/id"), "echo 1000");
        }
        let mut command = self.user.command(arguments);
        command
            .env("KUBEVITALS_ROOT", &self.root)
            .env("PATH", self.search_path());
        command
    }

    pub fn search_path(&self) -> String {
        format!("{}:/usr/bin:/bin", self.user.path("bin").display())
    }

    pub fn run(&self, arguments: &str) -> (i32, String) {
        outcome(self.kubevitals(arguments).output().unwrap())
    }

    pub fn check(&self, arguments: &str) -> Value {
        let output = self
            .kubevitals(&format!("check -o json {arguments}"))
            .output()
            .unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn executable(path: &Path, body: &str) {
    write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
