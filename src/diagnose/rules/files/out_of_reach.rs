use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("etcd.member-unreachable");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let program = host.process_of(Program::ApiServer);
    if !host.is_down(program) || host.state(Program::Etcd) != RunState::Absent {
        return None;
    }
    let servers = host.etcd_servers();
    let is_of_the_store = |said: &Said<'_>| {
        let address = said.address();
        let is_remote = address.is_none_or(|address| !host.is_own(address_of(address).0));
        let names_it = said.says(&["creating storage endpoint"])
            || servers
                .iter()
                .any(|(one, _)| text::mentions(said.line, one));
        is_remote && names_it && said.says(&["dial tcp", "Access denied", "authentication failed"])
    };
    let mut lines = host.reasons(program).chain(host.said(program));
    let said = lines.find(is_of_the_store)?;
    let setting = host.machine.setting(program, "--etcd-servers");
    let stated_store = setting.map(|setting| setting.value.as_str());
    let store = stated_store.or(said.address()).unwrap_or("its endpoint");
    let (server, reason) = (subject(host, program), said.reason());
    let summary =
        format!("{server} cannot reach its external etcd or database at {store}: {reason}");
    Some(
        RULE.stops(host, program, Part::Host(store.to_owned()), summary)
            .shown_by(host, &said)
            .evidence(setting.map(|setting| stated(host, setting))),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn external() -> Master {
        Master::kubeadm().rename(ETCD_MANIFEST, "/root/etcd.yaml").edit(API_MANIFEST, "127.0.0.1", "192.0.2.50")
.says("kube-apiserver", "W0601 11:59:00.0 1 a.go:1] grpc: failed to connect: dial tcp 192.0.2.50:2379: i/o timeout")
    }

    #[test]
    fn an_external_etcd_is_named() {
        external()
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root("etcd.member-unreachable", "192.0.2.50")
            .assert_cause("apiserver.crash-loop", "etcd.member-unreachable");
    }

    #[test]
    fn so_is_the_database_of_k3s() {
        Master::k3s()
            .service_fails(
                "k3s",
                "creating storage endpoint: dial tcp 192.0.2.60:5432: connect: connection refused",
            )
            .assert_root("etcd.member-unreachable", "192.0.2.60:5432");
    }

    #[test]
    fn an_api_server_that_runs_has_other_members() {
        external().assert_quiet();
    }
}
