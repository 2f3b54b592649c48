use crate::testing::*;

#[test]
fn a_changed_token() {
    Master::k3s()
        .service_fails(
            "k3s",
            "starting kubernetes: preparing server: bootstrap data already \
             found and encrypted with different token",
        )
        .assert_root("config.bootstrap-mismatch", "different token")
        .assert_cause("node.service-down", "config.bootstrap-mismatch");
}

#[test]
fn an_agent_with_a_wrong_token_does_not_harm_the_server() {
    Master::k3s()
        .says(
            "k3s",
            r#"time="x" level=error msg="Sending HTTP 401 response: not authorized""#,
        )
        .assert_quiet();
}
