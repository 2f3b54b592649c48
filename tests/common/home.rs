//! A home folder to run programs in, and what else a test needs to start servers. Unit tests use it too.
#![allow(dead_code, reason = "each test program uses a part of this")]

#[path = "tools.rs"]
pub mod tools;

use std::{
    ffi::OsStr,
    fs::File,
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::Mutex,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

pub struct User {
    home: tempfile::TempDir,
}

impl User {
    pub fn new() -> Self {
        Self {
            home: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn log_in(&self, cluster: Value, user: Value) {
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "demo",
            "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}],
            "contexts": [{"name": "demo", "context": {"cluster": "c", "user": "u"}}],
        });
        self.write("kubeconfig", kubeconfig.to_string());
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// One of the test tools, such as kubectl.
    #[track_caller]
    pub fn tool(&self, name: &str) -> Command {
        self.program(tools::path(name))
    }

    /// Runs one of the test tools, which must succeed, and gives its standard output.
    #[track_caller]
    pub fn run_tool(&self, name: &str, arguments: &str) -> String {
        let output = self
            .tool(name)
            .args(arguments.split_whitespace())
            .output()
            .unwrap();
        assert!(output.status.success(), "{name} {arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Starts one of the test tools as a server. Its output goes to `NAME.log`.
    #[track_caller]
    pub fn serve(&self, name: &str, arguments: &str) -> Process {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.path(&format!("{name}.log")))
            .unwrap();
        let mut command = self.tool(name);
        command
            .args(arguments.split_whitespace())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        Process(command.spawn().unwrap())
    }

    /// Any program, in the user's home folder and with none of this process's variables but the path.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(
            ["PATH", "SYSTEMROOT"]
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
            .env("HOME", self.home.path())
            .env("KUBECONFIG", self.path("kubeconfig"))
            .env("LANG", "C.UTF-8");
        command.current_dir(self.home.path()).stdin(Stdio::null());
        command
    }
}

pub fn outcome(output: Output) -> (i32, String) {
    (
        output.status.code().unwrap_or(-1),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

/// Killed, without warning, when it is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The limit only ends a test that has failed; none asserts how long anything takes.
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(120) {
        if let Some(found) = attempt() {
            return Some(found);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    None
}

pub fn ago(seconds: i64) -> String {
    (chrono::Utc::now() - chrono::TimeDelta::seconds(seconds))
        .to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

pub fn condition(stated: &str, reason: &str, message: &str, seconds_ago: i64) -> Value {
    let (name, status) = stated.split_once('=').unwrap();
    json!({
        "type": name,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": ago(seconds_ago),
    })
}

/// Waits until `is_so`, or fails the test.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    assert!(
        eventually(|| is_so().then_some(())).is_some(),
        "never saw {what}"
    );
}

/// A port for a server that is about to start. It lies below those that the system gives to outgoing connections,
/// which could take it in the meantime.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut given = GIVEN.lock().unwrap();
    loop {
        let port = fastrand::u16(10_000..32_000);
        if !given.contains(&port) && std::net::TcpListener::bind(("127.0.0.1", port)).is_ok() {
            given.push(port);
            return port;
        }
    }
}
