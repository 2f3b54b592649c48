//! The lines follow the format strings of Go's standard library, client-go, the API server and the scheduler.

use proptest::prelude::*;

use super::*;

fn address(authority: &str) -> HostPort {
    HostPort::parse(authority).unwrap()
}

#[track_caller]
fn check(line: &str, mode: Mode, targets: &[Target]) {
    let expected: Vec<_> = targets
        .iter()
        .map(|target| Complaint {
            target: target.clone(),
            mode,
        })
        .collect();
    assert_eq!(Complaint::parse(line), expected);
    assert_eq!(
        Complaint::parse(&line.replace('"', "\\\"")),
        expected,
        "as klog quotes it"
    );
}

#[test]
fn a_chain_names_the_webhook_and_then_its_address() {
    let called = HostPort {
        dialled: "10.0.0.7".parse().ok(),
        ..address("hook.mesh.svc:443")
    };
    check(
        concat!(
            r#"failed calling webhook "a.test": failed to call webhook: Post "#,
            r#""https://hook.mesh.svc:443/x?timeout=5s": dial tcp 10.0.0.7:443: connect: connection "#,
            r#"refused"#
        ),
        Mode::Refused,
        &[Target::Webhook("a.test".into()), Target::Address(called)],
    );
}

#[test]
fn ipv6_addresses_keep_their_port() {
    check(
        "dial tcp [fd00::7]:2379: i/o timeout",
        Mode::Unreachable,
        &[Target::Address(address("[fd00::7]:2379"))],
    );
    assert_eq!(address("[fd00::7]:2379").to_string(), "[fd00::7]:2379");
}

#[test]
fn a_failing_proxy_is_blamed_and_not_the_host_behind_it() {
    check(
        r#"Get "https://sso.test/x": proxyconnect tcp: dial tcp 10.0.0.9:3128: connect: connection refused"#,
        Mode::Refused,
        &[Target::Proxy(Some(address("10.0.0.9:3128")))],
    );
}

#[test]
fn a_silent_resolver_is_blamed_and_one_that_answers_is_not() {
    check(
        concat!(
            r#"Get "https://sso.test": dial tcp: lookup sso.test on 10.96.0.10:53: read "#,
            r#"udp 10.1.0.4:5555->10.96.0.10:53: i/o timeout"#
        ),
        Mode::Unreachable,
        &[Target::Resolver(Some(address("10.96.0.10:53")))],
    );
    check(
        "dial tcp: lookup sso.test on 10.96.0.10:53: no such host",
        Mode::NoSuchHost,
        &[Target::Address(address("sso.test"))],
    );
}

#[test]
fn a_timeout_that_wraps_a_certificate_error_is_about_the_certificate() {
    check(
        concat!(
            r#"timed out waiting for the condition: Get "https://a.test/": tls: failed to verify "#,
            r#"certificate: x509: certificate has expired or is not yet valid"#
        ),
        Mode::Expired,
        &[Target::Address(address("a.test:443"))],
    );
}

#[test]
fn each_form_of_admission_is_named() {
    let refusals = [
        (
            r#"pods "a" is forbidden: violates PodSecurity "baseline:latest": host namespaces"#,
            Policy::PodSecurity("baseline:latest".into()),
        ),
        (
            r#"pods "a" is forbidden: ValidatingAdmissionPolicy 'owners' with binding 'b' denied request: no"#,
            Policy::Validating("owners".into()),
        ),
        (
            r#"pods "a" is forbidden: exceeded quota: small, requested: pods=1"#,
            Policy::Quota(Some("small".into())),
        ),
        (
            r#"pods "a-" is forbidden: unable to validate against any security context constraint: []"#,
            Policy::SecurityContextConstraints,
        ),
        (
            r#"pods "a" is forbidden: no PriorityClass with name high was found"#,
            Policy::PriorityClass("high".into()),
        ),
    ];
    for (line, policy) in refusals {
        check(line, Mode::Denied, &[Target::Policy(policy)]);
    }
}

#[test]
fn the_schedulers_message_gives_the_reason_to_act_on() {
    let masters = "3 node(s) had untolerated taint {node-role.kubernetes.io/master: }";
    let reasons = [
        ("2 Insufficient memory", Obstacle::NoRoom),
        (
            "1 node(s) were unschedulable, 1 node(s) didn't have free ports",
            Obstacle::NodesAway,
        ),
        (
            "2 node(s) didn't match Pod's node affinity/selector",
            Obstacle::Placement,
        ),
    ];
    for (reason, obstacle) in reasons {
        check(
            &format!("0/5 nodes are available: {reason}, {masters}."),
            Mode::Unavailable,
            &[Target::Scheduler(obstacle)],
        );
    }
}

#[test]
fn client_go_complains_of_the_api_without_naming_it() {
    check(
        "error retrieving resource lock a/b: Unauthorized",
        Mode::Unauthorized,
        &[Target::Api],
    );
    check("leader election lost", Mode::TimedOut, &[Target::Api]);
}

#[test]
fn everyday_noise_is_no_complaint() {
    for line in [
        "http: TLS handshake error from 10.0.0.1:4444: EOF",
        r#""Unable to authenticate the request" err="[invalid bearer token, token lookup failed]""#,
        "Waited for 1.1s due to client-side throttling, not priority and fairness, request: GET:https://10.0.0.1/api",
        "watch chan error: etcdserver: mvcc: required revision has been compacted",
        r#"Get "https://a.test/": context canceled"#,
    ] {
        assert_eq!(Complaint::parse(line), [], "{line}");
    }
}

const CHAINS: [&str; 7] = [
    concat!(
        r#"failed calling webhook "a.test": Post "#,
        r#""https://hook.mesh.svc:443/x?timeout=5s": dial tcp [fd00::7]:443: connect: "#,
        r#"connection refused"#
    ),
    concat!(
        r#"Get "https://sso.test": proxyconnect tcp: dial tcp: lookup sso.test on "#,
        r#"10.96.0.10:53: read udp 10.1.0.4:5555->10.96.0.10:53: i/o timeout"#
    ),
    concat!(
        r#"leases.coordination.k8s.io "a" is forbidden: User "system:serviceaccount:n:s" cannot get "#,
        r#"resource "leases" in API group "coordination.k8s.io" in the namespace "n""#
    ),
    r#"pods "p" is forbidden: exceeded quota: q, requested: cpu=1, used: cpu=2, limited: cpu=2"#,
    "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint \
         {a.test/b: c}. preemption: 0/3 nodes are available",
    r#"Failed to pull image "registry.test:5000/a/b:1": x509: certificate has expired or is not yet valid"#,
    r#"MountVolume.SetUp failed for volume "v" : secret "s" not found"#,
];

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn what_surrounds_an_error_does_not_change_it(before in "[a-z]{0,8}(: | )", port in 1..u16::MAX) {
        let error = format!("dial tcp 10.0.0.1:{port}: connect: connection refused");
        prop_assert_eq!(Complaint::parse(&format!("{before}{error}")), Complaint::parse(&error));
    }

    #[test]
    fn an_edited_error_parses(bytes in crate::testing::mutate::edited(CHAINS.map(Vec::from).into())) {
        prop_assert!(Complaint::parse(&String::from_utf8_lossy(&bytes)).len() <= 100);
    }

    #[test]
    fn any_text_parses(text in concat!(
        r#"((dial tcp |lookup |Get "https://|proxyconnect |i/o "#,
        r#"timeout|\[|\]|:|é|\n)|.){0,30}"#
    )) {
        prop_assert!(Complaint::parse(&text).len() <= 100);
    }
}

#[test]
fn a_number_that_only_starts_like_a_status_is_none() {
    assert_eq!(Mode::of("status: 403"), Some(Mode::Forbidden));
    assert_eq!(Mode::of("revision: 40312"), None);
}
