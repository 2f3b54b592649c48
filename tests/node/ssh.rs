//! `--node`, through the real ssh and an sshd of the test's own on loopback.

use std::{
    net::{TcpListener, TcpStream},
    process::Command,
};

use serde_json::json;

use crate::{
    common::{Process, assert_root, eventually, tools},
    tree::{Tree, executable, write},
};

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// Serves `machine` under the name `alias` to the user of `laptop`.
fn serve(machine: &Tree, laptop: &Tree, alias: &str) -> Process {
    let file = |name: &str| machine.user.path(name).display().to_string();
    for key in ["host-key", "user-key"] {
        let mut keygen = machine.user.program(tools::path("ssh-keygen"));
        assert!(
            keygen
                .args(["-q", "-t", "ed25519", "-N", "", "-f", &file(key)])
                .status()
                .unwrap()
                .success()
        );
    }
    executable(&machine.user.path("bin/sudo"), "shift; exec \"$@\"");

    // As a login script might, it prints something before the command's own output.
    let login = format!(
        "echo Welcome; export PATH={} KUBEVITALS_ROOT={}; eval \"$SSH_ORIGINAL_COMMAND\"",
        machine.search_path(),
        machine.root.display()
    );
    executable(&machine.user.path("login"), &login);
    let port = free_port();
    let server = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {}\nAuthorizedKeysFile {}\nForceCommand {}\nSetEnv HOME={}\n\
         PidFile none\nStrictModes no\nPermitUserRC no\nPasswordAuthentication no\nLogLevel ERROR\n",
        file("host-key"),
        file("user-key.pub"),
        file("login"),
        file(""),
    );
    machine.user.write("sshd_config", server);
    let mut sshd = as_an_ordinary_user(machine);
    sshd.arg(tools::path("sshd"))
        .args(["-D", "-E", &file("sshd.log"), "-f", &file("sshd_config")]);
    let sshd = Process(sshd.spawn().unwrap());
    let is_up = eventually(|| TcpStream::connect(("127.0.0.1", port)).ok()).is_some();
    assert!(is_up, "{:?}", std::fs::read_to_string(file("sshd.log")));
    know(laptop, alias, port, &file("user-key"));
    sshd
}

/// Run by root, sshd needs an account and a folder of its own. So it runs as `tester`, whom only its own namespace
/// knows.
fn as_an_ordinary_user(machine: &Tree) -> Command {
    let home = machine.user.path("");
    machine.user.write(
        "passwd",
        format!("tester:*:1000:1000::{}:/bin/sh\n", home.display()),
    );
    let unshare = tools::path("unshare");
    let enter = format!(
        "{} --bind passwd /etc/passwd && exec {} --map-user=1000 --map-group=1000 \"$@\"",
        tools::path("mount").display(),
        unshare.display()
    );
    let mut command = machine.user.program(unshare);
    command.args(["--map-root-user", "--mount", "sh", "-c", &enter, "sh"]);
    command
}

/// Adds a machine to the only ssh configuration that the laptop's `ssh` reads.
fn know(laptop: &Tree, alias: &str, port: u16, key: &str) {
    let folder = laptop.user.path("ssh");
    let host = format!(
        "Host {alias}\nHostName 127.0.0.1\nUser tester\nPort {port}\nIdentityFile {key}\nIdentitiesOnly yes\n\
         IdentityAgent none\n\
         UserKnownHostsFile {}/known\nStrictHostKeyChecking accept-new\n",
        folder.display()
    );
    write(&folder.join(format!("{alias}.conf")), host);
    write(
        &folder.join("config"),
        format!("Include {}/*.conf\n", folder.display()),
    );
    executable(
        &laptop.user.path("bin/ssh"),
        &format!(
            "exec {} -F {}/config \"$@\"",
            tools::path("ssh").display(),
            folder.display()
        ),
    );
}

fn broken_master() -> Tree {
    let machine = Tree::master();
    machine.exited(&["kube-apiserver"]);
    machine.log("kube-apiserver", "Error: unknown flag: --insecure-port");
    machine
}

#[test]
#[ignore = "needs the test tools"]
fn a_machine_alone_is_diagnosed_and_its_commands_go_through_ssh() {
    let (machine, laptop) = (broken_master(), Tree::empty());
    let _sshd = serve(&machine, &laptop, "first");
    let report = laptop.check("--node first");
    assert_root(&report, "config.setting-refused", "--insecure-port");
    let command = report["findings"][0]["next"][0]["command"]
        .as_str()
        .unwrap();
    assert!(command.starts_with("ssh first "), "{command}");
}

#[test]
#[ignore = "needs the test tools"]
fn a_machine_explains_the_api_that_refuses() {
    let (machine, laptop) = (broken_master(), Tree::empty());
    let _sshd = serve(&machine, &laptop, "first");
    laptop.user.log_in(
        json!({"server": format!("https://127.0.0.1:{}", free_port())}),
        json!({"token": "t"}),
    );
    let report = laptop.check("--node first");
    assert_root(&report, "config.setting-refused", "--insecure-port");
    let findings = report["findings"].as_array().unwrap();
    let endpoint = findings
        .iter()
        .find(|finding| finding["id"] == "endpoint.unreachable")
        .unwrap();
    assert!(endpoint["caused_by"].is_number(), "{report:#}");
}

#[test]
#[ignore = "needs the test tools"]
fn several_machines_join_and_one_that_cannot_be_reached_is_named() {
    let (first, second, laptop) = (Tree::master(), broken_master(), Tree::empty());
    second.write("/etc/hostname", "cp-2\n");
    let _servers = [
        serve(&first, &laptop, "first"),
        serve(&second, &laptop, "second"),
    ];
    know(&laptop, "third", free_port(), "none");
    let (code, said) = laptop.run("check --node first --node second --node third");
    assert_eq!(code, 2, "{said}");
    assert!(
        said.contains("cp-2") && said.contains("third") && said.contains("Connection refused"),
        "{said}"
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_machine_that_cannot_be_reached_keeps_the_others_from_being_healthy() {
    let (machine, laptop) = (Tree::master(), Tree::empty());
    let _sshd = serve(&machine, &laptop, "first");
    know(&laptop, "second", free_port(), "none");
    assert_eq!(
        laptop.check("--node first --node second")["verdict"],
        "unknown"
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_key_that_is_refused_is_a_clear_error() {
    let (machine, laptop) = (Tree::master(), Tree::empty());
    let _sshd = serve(&machine, &laptop, "first");
    machine.user.write("user-key.pub", "");
    let (code, said) = laptop.run("check --node first");
    assert!(
        code == 64 && said.contains("ssh failed") && said.contains("Permission denied"),
        "{said}"
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_sudo_that_fails_there_is_not_blamed_on_ssh() {
    let (machine, laptop) = (Tree::master(), Tree::empty());
    let _sshd = serve(&machine, &laptop, "first");
    executable(
        &machine.user.path("bin/sudo"),
        "echo 'sudo: a password is required' >&2; exit 1",
    );
    let (code, said) = laptop.run("check --node first");
    assert!(code == 64 && said.contains("sudo failed"), "{said}");
}

#[test]
#[ignore = "needs the test tools"]
fn a_snapshot_of_a_machine_gives_the_same_diagnosis() {
    let (machine, laptop) = (broken_master(), Tree::empty());
    let _sshd = serve(&machine, &laptop, "first");
    assert_eq!(laptop.run("snapshot taken.kvr --node first").0, 0);
    assert_root(
        &laptop.check("--from taken.kvr"),
        "config.setting-refused",
        "--insecure-port",
    );
}

#[test]
fn an_option_is_no_destination_and_ssh_is_not_started() {
    let laptop = Tree::empty();
    executable(&laptop.user.path("bin/ssh"), "touch started");
    let (code, said) = laptop.run("check --node=-v");
    assert!(code == 64 && said.contains("USER@HOST"), "{said}");
    assert!(!laptop.user.path("started").exists());
}
