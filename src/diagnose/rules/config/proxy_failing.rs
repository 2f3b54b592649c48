use crate::diagnose::rules::prelude::*;
use crate::model::complaint::Target;

pub static RULE: Rule = Rule {
    id: "config.proxy-failing",
    area: Area::Config,
    role: Role::Suspect,
    step: Step::Conditions,
    title: "The HTTP proxy fails",
    meaning: "Components are set to go through a proxy that does not answer or refuses them. If \
              what they call is inside the cluster, it is missing from NO_PROXY.",
    impact: None,
    recovery: "Correct the proxy's address or credentials, or bring it back. Add the cluster's own \
              names and ranges to NO_PROXY.",
    decisions: &[
        Decision::change(
            "What they call is inside the cluster",
            "Add it to their NO_PROXY, and restart them.",
        )
        .only(Setup::NotOpenShift),
        Decision::change(
            "What they call is inside the cluster",
            "Add it to spec.noProxy of proxy/cluster. That restarts the control \
             plane's pods, and reboots each node in turn.",
        )
        .only(Setup::OpenShift),
        Decision::change(
            "The proxy answers 403 or 407",
            "Allow the destination on the proxy, or correct the credentials.",
        ),
        Decision::change(
            "The proxy does not answer",
            "Bring it back, or open the firewall between it and the nodes.",
        ),
    ],
    fixed_when: Some("The callers log no new proxy error."),
    link: links::PROXY,
    avoid: &[],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| *part == Part::Proxy)
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    if !accusation.is_credible() {
        return None;
    }
    let mut complaints = accusation
        .witnesses
        .iter()
        .flat_map(|witness| &witness.quote.complaints);
    let dialled = complaints.find_map(|complaint| match &complaint.target {
        Target::Proxy(address) => address.as_ref(),
        _ => None,
    });
    let setting = Setting::all(cluster.state)
        .into_iter()
        .find(|setting| setting.field.starts_with("spec.http"));
    let name = match (&setting, dialled) {
        (Some(setting), _) => format!("the proxy {}", setting.value),
        (None, Some(address)) => format!("the proxy at {address}"),
        (None, None) => "the proxy".to_owned(),
    };
    let summary = format!(
        "{name} {}, for {}",
        accusation.mode.verb(),
        accusation.who()
    );
    let finding = accusation.finding(cluster, &RULE, summary).beyond_doubt();
    let finding = match &setting {
        Some(setting) => finding.set_by(cluster, setting),
        None => finding.subject(name),
    };
    Some(finding.next([accusation.show(cluster)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn operators_that_fail_at_the_proxy_have_one_cause() {
        let world = || {
            World::openshift().add(
                Kind::ProxyConfig,
                "cluster",
                json!({"spec": {"httpsProxy": "http://proxy.test:8081"}}),
            )
        };
        let error = "Get \"https://a.test/\": proxyconnect tcp: dial tcp 192.0.2.7:8081: connect: connection refused";
        world().assert_quiet();
        world()
            .operator_says("insights", error)
            .operator_says("console", error)
            .assert_root(
                "config.proxy-failing",
                "proxy.test:8081 refuses connections",
            )
            .assert_confidence(Confidence::Likely)
            .assert_cause("operator.degraded", "config.proxy-failing");
    }
}
