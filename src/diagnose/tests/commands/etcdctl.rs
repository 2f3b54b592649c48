//! What follows `exec … -- etcdctl`, run by the real etcdctl.

use serde_json::Value;

use super::{
    common::{User, free_port, outcome},
    rig::{Authority, start_etcd},
};

/// The exit code and the output. Each command gets a new etcd, since adding a member costs a lone one its quorum.
/// Files of the pod become files of this machine, and each placeholder gets a real value.
pub fn run(arguments: &str) -> (i32, String) {
    let home = User::new();
    let port = free_port();
    let _etcd = start_etcd(&home, port);
    // The scheme keeps the certificates from turning TLS on, which this etcd does not serve.
    let flags =
        format!("--endpoints http://127.0.0.1:{port} --dial-timeout 60s --command-timeout 60s");
    let ask = |question: &str| -> Value {
        let answer = home.run_tool("etcdctl", &format!("{flags} -w json {question}"));
        serde_json::from_str(&answer).unwrap()
    };
    let revision = ask("put any value")["header"]["revision"].to_string();
    let peer_url = format!("http://127.0.0.1:{}", free_port());
    let client = Authority::new("etcd-ca").client("etcdctl");
    home.write("client.crt", client.certificate);
    home.write("client.key", client.key);

    let mut command = home.tool("etcdctl");
    command.args(flags.split(' '));
    for word in shlex::split(arguments).unwrap() {
        command.arg(match word.as_str() {
            "MEMBER_ID" => {
                let added = ask(&format!(
                    "member add spare --learner --peer-urls {peer_url}"
                ));
                format!("{:x}", added["member"]["ID"].as_u64().unwrap())
            }
            "PEER_URL" => peer_url.clone(),
            "REVISION" => revision.clone(),
            _ if word.ends_with(".crt") => "client.crt".to_owned(),
            _ if word.ends_with(".key") => "client.key".to_owned(),
            _ if word.starts_with('/') => "backup.db".to_owned(),
            _ => word,
        });
    }
    outcome(command.output().unwrap())
}
