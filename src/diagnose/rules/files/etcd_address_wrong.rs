use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.etcd-address-wrong");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    if !host.is_down_or_stopping(Program::ApiServer)
        || host.state(Program::Etcd) != RunState::Running
    {
        return None;
    }
    let wanted = host.setting(Program::ApiServer, &["--etcd-servers"])?;
    let served = host.setting(Program::Etcd, &["--listen-client-urls"])?;
    let (place, urls) = (wanted.place(), &served.value);
    // Of a list, the others may be peers that work.
    if wanted.value.contains(',') || urls.split(',').any(|url| serves(url, &wanted.value)) {
        return None;
    }
    let server = subject(host, Program::ApiServer);
    let summary = format!("{server} has {wanted} at {place}, but etcd listens on {urls}");
    let edit = format!("Set {place} to one of the URLs at {}", served.place());
    let finding = RULE
        .misconfigures(host, Program::ApiServer, summary)
        .blames_setting(host, wanted)
        .evidence([stated(host, served)])
        .changes(wanted, edit);
    Some(finding.with("value", urls.split(',').next()))
}

fn serves(listening: &str, wanted: &str) -> bool {
    let ((address, port), (wanted_address, wanted_port)) =
        (address_of(listening), address_of(wanted));
    let is_a_name = wanted_address.parse::<std::net::IpAddr>().is_err();
    let has_address = address == wanted_address || matches!(address, "0.0.0.0" | "::") || is_a_name;
    has_address
        && port == wanted_port
        && listening.starts_with("https") == wanted.starts_with("https")
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_peer_port_in_place_of_the_clients() {
        Master::kubeadm()
            .edit(API_MANIFEST, ":2379", ":2380")
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root("config.etcd-address-wrong", "127.0.0.1:2380")
            .assert_cause("apiserver.crash-loop", "config.etcd-address-wrong");
    }

    #[test]
    fn a_name_for_the_same_address_is_not_blamed() {
        Master::kubeadm()
            .edit(API_MANIFEST, "127.0.0.1", "localhost")
            .exits_on("kube-apiserver", NO_STORAGE)
            .diagnosed()
            .assert_first("apiserver.crash-loop");
    }

    #[test]
    fn it_is_told_while_the_old_server_stops() {
        Master::kubeadm()
            .edit(API_MANIFEST, ":2379", ":2397")
            .stopping()
            .assert_root("config.etcd-address-wrong", "127.0.0.1:2397");
    }
}
