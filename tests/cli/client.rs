//! The live client against a scripted server.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    common::{User, assert_root, condition, eventually, free_port, source_state, wait_until},
    mock::{Mock, Reply, list},
};

fn user_of(mock: &Mock) -> User {
    let user = User::new();
    user.log_in(
        json!({"server": mock.url}),
        json!({"token": "secret-token"}),
    );
    user
}

fn master(name: &str, ready: &str) -> Value {
    json!({
        "metadata": {"name": name, "labels": {"node-role.kubernetes.io/master": ""}},
        "status": {"conditions": [condition(ready, "", "", 60)]},
    })
}

fn is_for_nodes(head: &str) -> bool {
    head.starts_with("GET /api/v1/nodes") && !head.contains("labelSelector")
}

fn requests_for_nodes(mock: &Mock) -> Vec<String> {
    mock.requests("")
        .into_iter()
        .filter(|head| is_for_nodes(head))
        .collect()
}

#[test]
fn a_slow_first_list_is_unsynced_and_not_healthy() {
    let mock = Mock::start(|head, _| {
        std::thread::sleep(Duration::from_secs(if is_for_nodes(head) { 20 } else { 0 }));
        Reply::Usual
    });
    let report = user_of(&mock).check("--request-timeout 2s");
    assert_eq!(
        (report["verdict"].as_str(), source_state(&report, "nodes")),
        (Some("unknown"), Some("unsynced"))
    );
}

#[test]
fn one_undecodable_item_spoils_only_itself() {
    let body = format!(
        r#"{{"metadata": {{}}, "items": [{{"a": nonsense}}, {{"status": 7}}, {}]}}"#,
        master("a", "Ready=False")
    );
    let mock = Mock::start(move |head, _| {
        if head.starts_with("GET /api/v1/nodes") {
            Reply::With("200 OK", body.clone())
        } else {
            Reply::Usual
        }
    });
    let report = user_of(&mock).check("");
    assert_root(&report, "node.not-ready", "a has been NotReady");
    assert_eq!(source_state(&report, "nodes"), Some("stale"));
}

#[test]
fn nothing_is_healthy_without_every_list() {
    let status = json!({"kind": "Status", "metadata": {}, "status": "Failure"}).to_string();
    let undecodable = r#"{"metadata": {}, "items": [{"a": nonsense}]}"#.to_owned();
    for (path, status, body, said) in [
        (
            "/nodes",
            "404 Not Found",
            String::new(),
            "this server has no nodes",
        ),
        (
            "/nodes",
            "200 OK",
            r#"{"metadata": {}, "items": []}"#.to_owned(),
            "there is no Node",
        ),
        ("/pods", "200 OK", status, "is no list"),
        (
            "/apiservices",
            "500 Oops",
            String::new(),
            "kubectl get apiservice",
        ),
        (
            "/daemonsets",
            "403 Forbidden",
            String::new(),
            "Ask for the role",
        ),
        (
            "/customresourcedefinitions",
            "200 OK",
            undecodable,
            "1 could not be decoded",
        ),
    ] {
        let mock = Mock::start(move |head, _| {
            if head.contains(path) {
                Reply::With(status, body.clone())
            } else {
                Reply::Usual
            }
        });
        let report = user_of(&mock).check("");
        assert_eq!(report["verdict"], "unknown", "{report}");
        assert!(
            report["headline"].as_str().unwrap().contains(said),
            "{report}"
        );
    }
}

#[test]
#[ignore = "needs socat"]
fn an_endpoint_that_demands_a_client_certificate_is_not_down() {
    let mock = Mock::start(|_, _| Reply::Usual);
    let user = User::new();
    for name in ["server", "client"] {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        user.write(&format!("{name}.crt"), made.cert.pem());
        user.write(&format!("{name}.key"), made.signing_key.serialize_pem());
    }
    let (port, behind) = (free_port(), mock.url.trim_start_matches("http://"));
    let listen = format!(
        "OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,cert=server.crt,key=server.key,cafile=client.crt,verify=1"
    );
    let _gateway = user.serve("socat", &format!("{listen} TCP:{behind}"));
    wait_until("the gateway", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    user.log_in(
        json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": user.path("server.crt")}),
        json!({"client-certificate": user.path("client.crt"), "client-key": user.path("client.key")}),
    );
    let report = user.check("--no-direct-probes");
    assert_eq!(report["verdict"], "healthy", "{report}");
}

#[test]
fn a_list_that_hangs_holds_wait_back() {
    let mock = Mock::start(|head, _| {
        std::thread::sleep(Duration::from_secs(if head.contains("/daemonsets") {
            20
        } else {
            0
        }));
        Reply::Usual
    });
    let user = user_of(&mock);
    assert_eq!(
        user.run("wait --for healthy --timeout 5s --request-timeout 1s")
            .0,
        1
    );
}

#[test]
#[ignore = "waits for a Lease to lapse"]
fn a_silent_watch_is_checked_by_a_list() {
    let mock = Mock::start(|head, _| {
        if !head.contains("kube-system/leases") || head.contains("watch=true") {
            return Reply::Usual;
        }
        let spec = json!({"leaseDurationSeconds": 1, "renewTime": chrono::Utc::now()});
        list(
            json!([{"metadata": {"name": "kube-scheduler", "namespace": "kube-system"}, "spec": spec}]),
        )
    });
    let user = user_of(&mock);
    let watch = user.watch("");
    std::thread::sleep(Duration::from_secs(52));
    assert!(
        watch
            .reports()
            .iter()
            .all(|report| report["verdict"] == "healthy"),
        "{:?}",
        watch.reports()
    );
    let is_a_list = |head: &&String| !head.contains("watch=true");
    assert_eq!(
        mock.requests("/apiservices")
            .iter()
            .filter(is_a_list)
            .count(),
        2
    );
}

#[test]
fn overwrite_spares_a_running_recording_and_what_is_no_file() {
    let mock = Mock::start(|_, _| Reply::Usual);
    let user = user_of(&mock);
    let watch = user.watch("--record run.kvr");
    watch.until("a report", |_| true);
    std::os::unix::fs::symlink("run.kvr", user.path("link")).unwrap();
    for (file, why) in [("run.kvr", "another run"), ("link", "not a regular file")] {
        for command in ["check --record", "snapshot"] {
            let (code, said) = user.run(&format!("{command} {file} --overwrite"));
            assert!(code == 64 && said.contains(why), "{said}");
        }
    }
    drop(watch);
    assert_eq!(user.run("snapshot run.kvr --overwrite").0, 0);
}

#[test]
fn a_plugin_that_kuberc_forbids_is_not_run_and_the_verdict_is_unknown() {
    let user = User::new();
    let marker = user.path("ran");
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "touch", "args": [marker]});
    user.log_in(
        json!({"server": "https://127.0.0.1:1"}),
        json!({"exec": exec}),
    );
    user.write(
        "kuberc",
        "kind: Preference\r\ncredentialPluginPolicy: DenyAll\r\n",
    );
    let check = |kuberc: &std::ffi::OsStr| {
        user.command("check -o json")
            .env("KUBERC", kuberc)
            .output()
            .unwrap()
    };
    let output = check(user.path("kuberc").as_os_str());
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stdout).contains("DenyAll") && !marker.exists());
    assert_eq!(check("off".as_ref()).status.code(), Some(3));
    assert!(marker.exists());
}

#[test]
fn an_expired_watch_lists_again_without_going_back_in_time() {
    let gone = json!({"type": "ERROR", "object": {"code": 410}}).to_string() + "\n";
    for expiry in [("200 OK", gone), ("410 Gone", String::new())] {
        let mock = Mock::start(move |head, earlier| match (is_for_nodes(head), earlier) {
            (true, 1) => Reply::With(expiry.0, expiry.1.clone()),
            (true, 2) => list(json!([master("a", "Ready=False")])),
            _ => Reply::Usual,
        });
        let user = user_of(&mock);
        user.watch("").until_root("node.not-ready", "a");
        assert!(
            requests_for_nodes(&mock)[2]
                .contains("resourceVersion=7&resourceVersionMatch=NotOlderThan")
        );
    }
}

#[test]
fn a_storm_among_few_objects_is_listed_instead_of_watched() {
    let change = json!({"type": "MODIFIED", "object": {"metadata": {"name": "v1.a.test", "resourceVersion": "8"}}});
    let mock = Mock::start(move |head, _| {
        if head.contains("apiservices?watch") {
            Reply::Endless(format!("{change}\n").repeat(10), Duration::from_millis(50))
        } else {
            Reply::Usual
        }
    });
    let user = user_of(&mock);
    let _watch = user.watch("--record run.kvr");
    let notice = eventually(|| {
        let report: Value =
            serde_json::from_str(&user.run("check -o json --from run.kvr").1).ok()?;
        Some(report["notices"][0].as_str()?.to_owned())
    });
    assert!(notice.unwrap().starts_with("The apiservices changed"));
    let is_watch = eventually(|| mock.requests("/apiservices").try_into().ok())
        .map(|heads: [String; 3]| heads.map(|head| head.contains("watch=true")));
    assert_eq!(is_watch, Some([false, true, false]));
}

#[test]
fn a_kind_that_is_served_a_moment_after_its_crd_is_unknown_until_it_is_read() {
    let versions = json!([{"name": "v1", "served": true, "subresources": {"status": {}}}]);
    let crd = json!({
        "metadata": {"name": "widgets.shop.test"},
        "spec": {"group": "shop.test", "names": {"kind": "Widget", "plural": "widgets"}, "versions": versions},
        "status": {"conditions": [condition("Established=True", "", "", 60)]},
    });
    let widget = json!({
        "metadata": {"name": "a"},
        "status": {"conditions": [condition("Degraded=True", "Failed", "", 3600)]},
    });
    let mock = Mock::start(move |head, earlier| match head {
        _ if head.contains("watch=true") => Reply::Usual,
        _ if head.contains("/customresourcedefinitions") => list(json!([crd])),
        _ if head.contains("/widgets") && earlier < 2 => {
            Reply::With("404 Not Found", String::new())
        }
        _ if head.contains("/widgets") => list(json!([widget])),
        _ => Reply::Usual,
    });
    let user = user_of(&mock);
    let watch = user.watch("");
    watch.until("the widget", |report| {
        report["findings"].to_string().contains("widget/a")
    });
    assert!(
        watch.reports()[0]["steps"]
            .to_string()
            .contains("1 kind could not be read"),
        "{}",
        watch.reports()[0]
    );
}

#[test]
fn a_log_line_without_end_is_cut_and_said_to_be() {
    let labels = json!({"tier": "control-plane", "component": "etcd"});
    let pod = json!({
        "metadata": {"name": "etcd-a", "namespace": "kube-system", "labels": labels},
        "status": {"containerStatuses": [{"name": "etcd", "ready": true}]},
    });
    let mock = Mock::start(move |head, _| match head {
        _ if head.contains("/log?") => Reply::Endless("x".repeat(1 << 16), Duration::ZERO),
        _ if head.contains("kube-system/pods") => list(json!([pod])),
        _ => Reply::Usual,
    });
    let notices = user_of(&mock).check("")["notices"].to_string();
    assert!(
        notices.contains("etcd-a [etcd] has very long lines; what came after 16 MiB was dropped"),
        "{notices}"
    );
}

#[test]
fn retry_after_is_obeyed() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    let mock = Mock::start(move |head, _| {
        if is_for_nodes(head) {
            seen.lock().unwrap().push(Instant::now());
            Reply::With("429 Too Many Requests\r\nretry-after: 2", String::new())
        } else {
            Reply::Usual
        }
    });
    let user = user_of(&mock);
    let _watch = user.watch("");
    let gap = eventually(|| {
        times
            .lock()
            .unwrap()
            .first_chunk()
            .map(|[first, second]| *second - *first)
    });
    assert!(gap.unwrap() >= Duration::from_secs(2));
}

#[test]
fn without_the_right_to_watch_it_lists_again_and_raises_no_alarm() {
    let mock = Mock::start(|head, _| {
        if head.contains("watch=true") {
            Reply::With("403 Forbidden", String::new())
        } else {
            Reply::Usual
        }
    });
    let user = user_of(&mock);
    let watch = user.watch("");
    wait_until("a second list", || {
        let requests = requests_for_nodes(&mock);
        requests
            .iter()
            .filter(|head| !head.contains("watch=true"))
            .count()
            >= 2
    });
    watch.until_healthy();
    watch.assert_no_alarm_since(0);
}

#[test]
fn probes_carry_no_credentials_and_prometheus_gets_none() {
    let mock = Mock::start(|_, _| Reply::Usual);
    let prometheus =
        Mock::start(|_, _| Reply::With("200 OK", r#"{"data": {"alerts": []}}"#.into()));
    let user = user_of(&mock);
    user.write(
        "config.toml",
        format!(
            "[probes]\nprometheus = '{}'\nprometheus_gets_credentials = true",
            prometheus.url
        ),
    );
    let _watch = user.watch("--config config.toml");
    // The connection that lists has credentials, and asks /readyz too.
    wait_until(
        "a list, a probe without the token, and a request for alerts",
        || {
            let probes = mock.requests("/readyz");
            probes.iter().any(|head| !head.contains("secret-token"))
                && !requests_for_nodes(&mock).is_empty()
                && !prometheus.requests("alerts").is_empty()
        },
    );
    assert!(requests_for_nodes(&mock)[0].contains("Bearer secret-token"));
    assert_eq!(prometheus.requests("secret-token"), [""; 0]);
}

/// Answers every request for the nodes with `page`, and expects `check` to give up for this reason.
#[track_caller]
fn expect_endless(page: impl Fn(usize) -> Reply + Send + Sync + 'static, reason: &str) -> Mock {
    let mock = Mock::start(move |head, earlier| {
        if is_for_nodes(head) {
            page(earlier)
        } else {
            Reply::Usual
        }
    });
    let report = user_of(&mock).check("--request-timeout 2m");
    assert_eq!(report["verdict"], "unknown");
    assert!(
        report["headline"].as_str().unwrap().contains(reason),
        "{}",
        report["headline"]
    );
    mock
}

fn page_before(token: &str) -> Reply {
    let page = json!({"metadata": {"continue": token}, "items": [master(token, "Ready=True")]});
    Reply::With("200 OK", page.to_string())
}

#[test]
fn a_list_that_repeats_its_token_is_given_up_at_once() {
    let mock = expect_endless(|_| page_before("same"), "repeats a page");
    assert_eq!(requests_for_nodes(&mock).len(), 2);
}

#[test]
fn a_list_without_a_last_page_is_given_up_at_its_cap() {
    let mock = expect_endless(
        |earlier| page_before(&format!("t{earlier}")),
        "after 200 pages",
    );
    assert_eq!(requests_for_nodes(&mock).len(), 200);
}

#[test]
fn a_page_without_end_is_given_up_at_its_cap() {
    let item = json!({"spec": vec![json!({"a": 1}); 1000]});
    let text = format!("{item},");
    expect_endless(
        move |_| Reply::EndlessList(text.clone()),
        "more than 256 MiB",
    );
}

#[test]
fn where_readyz_has_no_etcd_check_that_of_livez_names_lost_quorum() {
    for readyz in ["[+]ping ok\n", "[+]ping ok\n[+]etcd excluded: ok\n"] {
        let is_lost = Arc::new(AtomicBool::new(false));
        let lost = is_lost.clone();
        let mock = Mock::start(move |head, _| match head {
            _ if head.starts_with("GET /readyz") => Reply::With("200 OK", readyz.into()),
            _ if head.starts_with("GET /livez") && lost.load(Ordering::Relaxed) => Reply::With(
                "500 Internal Server Error",
                "[-]etcd failed: reason withheld\n".into(),
            ),
            _ if head.starts_with("GET /livez") => Reply::With("200 OK", "[+]etcd ok\n".into()),
            _ => Reply::Usual,
        });
        let user = user_of(&mock);
        let watch = user.watch("--record run.kvr");
        watch.until_healthy();
        is_lost.store(true, Ordering::Relaxed);
        let report = watch.until_root("etcd.quorum-lost", "etcd");
        assert!(report.to_string().contains("ok, but /livez fails etcd"));
        // The watches are still open, and silent.
        wait_until("stale nodes", || {
            source_state(&user.check("--from run.kvr"), "nodes") == Some("stale")
        });
    }
}

#[test]
fn a_starting_openshift_server_is_asked_only_for_its_health() {
    let has_started = Arc::new(AtomicBool::new(false));
    let started = has_started.clone();
    let mock = Mock::start(move |_, _| {
        if started.load(Ordering::Relaxed) {
            return Reply::Usual;
        }
        let checks = "[+]etcd ok\n[-]poststarthook/openshift.io-startkubeinformers failed: reason withheld\n";
        Reply::With("500 Internal Server Error", checks.into())
    });
    let user = user_of(&mock);
    let watch = user.watch("");
    wait_until("some rounds of probes", || {
        mock.requests("/readyz").len() > 8
    });
    for head in mock.requests("") {
        assert!(
            head.starts_with("GET /readyz?") || head.starts_with("GET /livez?"),
            "{head}"
        );
    }
    has_started.store(true, Ordering::Relaxed);
    watch.until_healthy();
}

#[test]
fn slow_webhooks_hold_a_healthy_verdict_back() {
    let mock = Mock::start(|head, _| {
        if head.contains("/validatingwebhookconfigurations") {
            std::thread::sleep(Duration::from_secs(60));
        }
        Reply::Usual
    });
    let user = user_of(&mock);
    let watch = user.watch("");
    watch.until("the gap", |report| {
        report["headline"]
            .to_string()
            .contains("validatingwebhookconfigurations")
    });
    assert!(
        watch
            .reports()
            .iter()
            .all(|report| report["verdict"] == "unknown")
    );
}

#[test]
fn a_probe_whose_connection_is_closed_once_has_not_failed() {
    let probes = Arc::new(AtomicUsize::new(0));
    let seen = probes.clone();
    let mock = Mock::start(move |head, _| {
        let is_probe = head.starts_with("GET /readyz") && !head.contains("secret-token");
        if is_probe && seen.fetch_add(1, Ordering::Relaxed) == 2 {
            Reply::Close
        } else {
            Reply::Usual
        }
    });
    let user = user_of(&mock);
    let watch = user.watch("");
    wait_until("two more probes", || probes.load(Ordering::Relaxed) > 4);
    watch.until_healthy();
    for report in watch.reports() {
        assert_eq!(report["findings"], json!([]));
    }
}

#[test]
fn crds_are_listed_whole_only_when_they_may_have_changed() {
    let served = Arc::new(Mutex::new((json!("1"), "Established=True", "200 OK")));
    let script = served.clone();
    let mock = Mock::start(move |head, _| {
        if !head.contains("/customresourcedefinitions") {
            return Reply::Usual;
        }
        let (version, established, for_metadata) = script.lock().unwrap().clone();
        let metadata = json!({"name": "widgets.shop.test", "uid": "u", "resourceVersion": version});
        match (head.contains("PartialObjectMetadata"), for_metadata) {
            (true, "200 OK") => list(json!([{"metadata": metadata}])),
            (true, refusal) => Reply::With(refusal, String::new()),
            (false, _) => list(json!([{
                "metadata": metadata,
                "spec": {"group": "shop.test", "names": {"kind": "Widget", "plural": "widgets"}},
                "status": {"conditions": [condition(established, "NotAccepted", "", 600)]},
            }])),
        }
    });
    let user = user_of(&mock);
    let check = || {
        let whole_lists = || {
            let lists = mock.requests("/customresourcedefinitions");
            lists
                .iter()
                .filter(|head| !head.contains("PartialObjectMetadata"))
                .count()
        };
        let before = whole_lists();
        let verdict = user.check("")["verdict"].clone();
        (verdict, whole_lists() - before)
    };
    assert_eq!(check(), (json!("healthy"), 1));
    assert_eq!(check(), (json!("healthy"), 0));

    *served.lock().unwrap() = (json!("2"), "Established=False", "200 OK");
    assert_eq!(check(), (json!("warning"), 1));
    assert_eq!(check(), (json!("warning"), 0));

    for file in std::fs::read_dir(user.path(".local/state/kubevitals/crds")).unwrap() {
        std::fs::write(file.unwrap().path(), r#"{"release": "#).unwrap();
    }
    assert_eq!(check(), (json!("warning"), 1));

    served.lock().unwrap().2 = "406 Not Acceptable";
    assert_eq!(check(), (json!("warning"), 1));
    served.lock().unwrap().2 = "403 Forbidden";
    assert_eq!(check(), (json!("unknown"), 0));

    // Without a version, nothing shows that it is the same.
    *served.lock().unwrap() = (Value::Null, "Established=True", "200 OK");
    assert_eq!(check(), (json!("healthy"), 1));
    assert_eq!(check(), (json!("healthy"), 1));
}
