use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("endpoint.unreachable-inside");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let (program, url, said) = of_the_kubelet(host).or_else(|| of_a_joining_server(host))?;
    let (caller, reason) = (subject(host, program), said.reason());
    let summary = format!("{caller} cannot reach the API's endpoint {url}: {reason}");
    let why = "The same connection by hand; it sends no credentials.";
    let finding = RULE
        .stops(host, program, Part::InsideEndpoint, summary)
        .breaks(Part::Endpoint)
        .needs(Need::unwell(part_of(host, Program::Balancer)))
        .subject(format!("endpoint/{}", address_of(url).0))
        .since(said.first)
        .next([host.command("curl -vk -m 10 {}", &[&format!("{url}/readyz")], why)]);
    Some(finding.shown_by(host, &said))
}

fn of_the_kubelet<'a>(host: &Host<'a>) -> Option<(Program, &'a str, Said<'a>)> {
    let (url, _) = host.kubelet_endpoint()?;
    if host.is_down(Program::ApiServer) || host.restarting_since().is_some() {
        return None;
    }
    // Nothing but a proxy can stand between a machine and itself.
    let is_own = host.is_own(address_of(url).0) && host.system().readyz.is_some();
    // The refusals from while its own API server was starting stay in the log for a while.
    let runs = host.runs(Program::ApiServer);
    let settled = runs
        .last()
        .and_then(|run| Some(run.first? + Span::minutes(1)));
    let said = host.said(Program::Kubelet).find(|said| {
        let is_lost = said.says(&["dial tcp", ": EOF", "Client.Timeout", "connection reset"]);
        (said.says(&["proxyconnect"]) || (is_lost && !is_own))
            && said.line.contains(url)
            && said.goes_on()
            && said.last > settled
    })?;
    Some((Program::Kubelet, url, said))
}

fn of_a_joining_server<'a>(host: &Host<'a>) -> Option<(Program, &'a str, Said<'a>)> {
    let url = &host.machine.setting(Program::Supervisor, "server")?.value;
    let mut reasons = host.reasons(Program::Supervisor);
    let said = reasons.find(|said| said.says(&["failed to get CA certs"]))?;
    Some((Program::Supervisor, url, said))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn cut_off() -> Master {
        Master::kubeadm()
            .edit("/etc/kubernetes/kubelet.conf", "192.0.2.11", "192.0.2.100")
            .says(
                "kubelet",
                concat!(
                    r#"E0601 11:59:00.0 7 a.go:1] Get "https://192.0.2.100:6443/api": dial "#,
                    r#"tcp 192.0.2.100:6443: connect: no route to host"#
                ),
            )
    }

    #[test]
    fn a_virtual_address_that_nothing_holds() {
        cut_off().assert_root("endpoint.unreachable-inside", "192.0.2.100");
    }

    #[test]
    fn a_failed_balancer_explains_it() {
        cut_off()
            .append(
                "/sos_commands/systemd/systemctl_list-units_--all",
                "keepalived.service loaded failed failed",
            )
            .assert_root("endpoint.holder-down", "keepalived")
            .assert_cause("endpoint.unreachable-inside", "endpoint.holder-down");
    }

    #[test]
    fn refusals_are_expected_while_its_api_server_is_down() {
        cut_off()
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root("apiserver.crash-loop", "storage factory");
    }

    #[test]
    fn a_slow_answer_from_its_own_server_is_no_fault_of_the_endpoint() {
        let line = concat!(
            r#"E0601 11:59:00.0 7 controller.go:195] "Failed to update lease" err="Put "#,
            r#"\"https://192.0.2.11:6443/apis\": net/http: request canceled "#,
            r#"(Client.Timeout exceeded while awaiting headers)""#
        );
        Master::kubeadm()
            .file("/kubevitals/readyz", "ok\nstatus 200")
            .says("kubelet", line)
            .assert_quiet();
    }
}
