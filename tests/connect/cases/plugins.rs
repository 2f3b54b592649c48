//! Credential plugins.

use std::fs;

use serde_json::{Value, json};

use super::Table;
use crate::{
    client::{Client, is_connected},
    common::{ago, wait_until},
    rig::Issued,
    site::{READER, port},
};

const V1: &str = "client.authentication.k8s.io/v1";
const V1_BETA_1: &str = "client.authentication.k8s.io/v1beta1";

/// Makes the user one whose plugin runs `script`, and then prints the file `credential`, which holds a good token.
/// The plugin adds what it is told of each run to the file `runs`.
fn use_plugin(client: &mut Client, script: &str) {
    let script =
        format!("printf '%s\\n' \"$KUBERNETES_EXEC_INFO\" >>runs\n{script}\ncat credential");
    client.user = json!({
        "exec": {"apiVersion": V1, "command": "sh", "args": ["-c", script], "interactiveMode": "IfAvailable"},
    });
    set_status(client, json!({"token": "oncall-token"}));
}

fn set_status(client: &Client, status: Value) {
    let credential = json!({
        "apiVersion": client.user["exec"]["apiVersion"],
        "kind": "ExecCredential",
        "status": status,
    });
    client.home.write("next", credential.to_string());
    fs::rename(client.home.path("next"), client.home.path("credential")).unwrap();
}

fn status_with(issued: &Issued) -> Value {
    json!({"clientCertificateData": issued.certificate, "clientKeyData": issued.key})
}

fn runs(client: &Client) -> Vec<Value> {
    let runs = fs::read_to_string(client.home.path("runs")).unwrap_or_default();
    runs.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

/// Each program ran the plugin once, and both told it the same.
#[track_caller]
fn assert_same_run(client: &Client) {
    let [kubectl, kubevitals]: [Value; 2] = runs(client).try_into().unwrap();
    assert_eq!(kubectl, kubevitals);
}

pub fn add(table: &mut Table) {
    table.case("a token", |client| {
        use_plugin(client, "");
        client.both_connect();
        assert_same_run(client);
    });
    table.case("a certificate", |client| {
        use_plugin(client, "");
        set_status(
            client,
            status_with(&client.site.rig.authority.client(READER)),
        );
        client.both_connect();
        assert_same_run(client);
    });
    table.case("v1beta1, which needs no interactiveMode", |client| {
        use_plugin(client, "");
        client.user["exec"]["apiVersion"] = json!(V1_BETA_1);
        client.user["exec"]["interactiveMode"] = Value::Null;
        set_status(
            client,
            json!({"token": "oncall-token", "expirationTimestamp": ago(-3600)}),
        );
        client.both_connect();
        assert_same_run(client);
    });
    table.case("v1 without an interactiveMode", |client| {
        use_plugin(client, "");
        client.user["exec"]["interactiveMode"] = Value::Null;
        client.neither_connects("needs an interactiveMode");
    });
    table.case("v1alpha1", |client| {
        use_plugin(client, "");
        client.user["exec"]["apiVersion"] = json!("client.authentication.k8s.io/v1alpha1");
        client.neither_connects("needs the apiVersion");
    });
    table.case("an answer in another version", |client| {
        use_plugin(client, "");
        client.user["exec"]["apiVersion"] = json!(V1_BETA_1);
        client.neither_connects("another apiVersion");
    });
    table.case(
        "a command relative to the kubeconfig, with variables",
        |client| {
            use_plugin(client, "");
            fs::create_dir(client.home.path("work")).unwrap();
            std::os::unix::fs::symlink("/bin/sh", client.home.path("work/plugin")).unwrap();
            client.user["exec"]["command"] = json!("./plugin");
            client.user["exec"]["args"] = json!(["-c", "cat $FILE"]);
            client.user["exec"]["env"] = json!([{"name": "FILE", "value": "credential"}]);
            client.cluster["certificate-authority"] = json!("../ca.crt");
            client
                .home
                .write("work/config", client.kubeconfig().to_string());
            client.flags = "--kubeconfig work/config";
            client.both_connect();
        },
    );
    table.case("provideClusterInfo", |client| {
        use_plugin(client, "");
        client.user["exec"]["provideClusterInfo"] = json!(true);
        client.cluster["proxy-url"] = json!(format!("http://127.0.0.1:{}", port::HTTP_PROXY));
        client.cluster["tls-server-name"] = json!("127.0.0.1");
        client.cluster["extensions"] =
            json!([{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]);
        client.both_connect();
        assert_same_run(client);
    });
    table.case("not run beside a token", |client| {
        use_plugin(client, "exit 1");
        client.user["token"] = json!("oncall-token");
        client.both_connect();
    });
    table.case("not run beside a certificate", |client| {
        use_plugin(client, "exit 1");
        let exec = client.user["exec"].clone();
        client.use_certificate(&client.site.rig.authority.client(READER));
        client.user["exec"] = exec;
        client.both_connect();
    });

    table.case("it prompts on a terminal", |client| {
        use_plugin(client, "read -r answer; [ \"$answer\" = 123456 ] || exit 1");
        client.both_connect_on_a_terminal("123456\n");
        assert_same_run(client);
        assert_eq!(runs(client)[1]["spec"]["interactive"], true);
    });
    table.case("interactiveMode Never, on a terminal", |client| {
        use_plugin(client, "[ ! -t 0 ] || exit 1");
        client.user["exec"]["interactiveMode"] = json!("Never");
        client.both_connect_on_a_terminal("");
        assert_same_run(client);
    });
    table.case("interactiveMode Always, without a terminal", |client| {
        use_plugin(client, "");
        client.user["exec"]["interactiveMode"] = json!("Always");
        client.neither_connects("needs a terminal");
    });

    table.case("slower than the request timeout", |client| {
        use_plugin(client, "sleep 16");
        client.both_connect();
    });
    table.case("it fails", |client| {
        use_plugin(client, "echo hunter2; echo please log in >&2; exit 1");
        let said = client.neither_connects("the credential plugin sh failed");
        assert!(
            said.contains("please log in") && !said.contains("hunter2"),
            "{said}"
        );
    });
    table.case("it prints something else", |client| {
        use_plugin(client, "echo hunter2; exit");
        let said = client.neither_connects("printed no ExecCredential");
        assert!(!said.contains("hunter2"), "{said}");
    });
    table.case("it prints no credentials", |client| {
        use_plugin(client, "");
        set_status(client, json!({}));
        client.neither_connects("neither a token nor a certificate");
    });
    table.case("it is not installed", |client| {
        use_plugin(client, "");
        client.user["exec"]["command"] = json!("cloud-login");
        client.user["exec"]["installHint"] = json!("Install the cloud's tools.");
        client.neither_connects("cloud-login is not installed. Install the cloud's tools.");
    });

    table.case(
        "run again when its token expires, although the server still takes it",
        |client| {
            use_plugin(client, "");
            set_status(
                client,
                json!({"token": "oncall-token", "expirationTimestamp": ago(-5)}),
            );
            let watch = client.watch();
            watch.until_healthy();
            wait_until("a second run", || runs(client).len() >= 2);
            watch.assert_no_alarm_since(0);
        },
    );
    table.case("run again when its certificate expires", |client| {
        use_plugin(client, "");
        let mut first = status_with(&client.site.rig.authority.client(READER));
        first["expirationTimestamp"] = json!(ago(-5));
        set_status(client, first);
        let watch = client.watch();
        watch.until_healthy();
        set_status(
            client,
            status_with(&client.site.rig.authority.client("renewed")),
        );
        wait_until("a request with the new certificate", || {
            client
                .site
                .rig
                .audit()
                .iter()
                .any(|event| event["user"]["username"] == "renewed")
        });
    });
    table.case("run again when its token is rejected", |client| {
        use_plugin(client, "");
        set_status(client, json!({"token": "stale"}));
        let watch = client.watch();
        watch.until_root("client.credentials-rejected", "401");
        set_status(client, json!({"token": "oncall-token"}));
        watch.until("a connection", is_connected);
    });
    table.case("its failure to renew is reported", |client| {
        use_plugin(
            client,
            "[ \"$(wc -l <runs)\" -eq 1 ] || { echo please log in >&2; exit 1; }",
        );
        set_status(client, json!({"token": "stale"}));
        client
            .watch()
            .until_root("client.credentials-rejected", "please log in");
    });
}
