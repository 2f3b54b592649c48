use crate::testing::*;

#[test]
fn crashing_pods_explain_their_webhook() {
    World::kubeadm()
        .served_webhook("Fail")
        .crashing("mesh/hook", "panic: no policy")
        .endpoints("mesh/hook", &[])
        .assert_root("webhook.backend-down", "no policy")
        .assert_verdict(Verdict::Critical)
        .assert_advises(r#""failurePolicy":"Ignore""#)
        .assert_cause("webhook.unreachable", "webhook.backend-down");
}

#[test]
fn those_of_a_fail_open_webhook_are_a_note() {
    World::kubeadm()
        .served_webhook("Ignore")
        .crashing("mesh/hook", "panic: no policy")
        .endpoints("mesh/hook", &[])
        .assert_healthy();
}
