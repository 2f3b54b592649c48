use std::net::IpAddr;

use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.address-gone");

/// Settings that must name an address of the machine's own. An advertised one may be behind NAT.
const OWN: [&str; 7] = [
    "listen-client-urls",
    "listen-peer-urls",
    "listen-metrics-urls",
    "bind-address",
    "node-ip",
    "ETCD_LISTEN_CLIENT_URLS",
    "ETCD_LISTEN_PEER_URLS",
];

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let (host, present) = (process.host(), process.addresses());
    let is_missing =
        |ip: IpAddr| !ip.is_loopback() && !ip.is_unspecified() && !present.contains(&ip);
    let is_gone = |address: &&str| address.parse().is_ok_and(is_missing);
    let is_own = |setting: &Setting| {
        setting.program == process.program && OWN.contains(&setting.name.trim_start_matches('-'))
    };
    let refused = || {
        let said = process.fails_on(Sign::AddressGone)?;
        Some((said.address().map(host_of).filter(is_gone)?, Some(said)))
    };
    let listed = || {
        let settings = process.settings.iter().filter(|setting| is_own(setting));
        let urls = settings.flat_map(|setting| setting.value.split(','));
        let address = urls.map(host_of).find(is_gone)?;
        // A Node lists only one of its machine's addresses.
        (host.is_some() && !present.is_empty()).then_some((address, None))
    };
    let found = refused().or_else(|| of_the_member_list(process));
    let (address, said) = found.or_else(listed)?;
    let mut naming = Vec::from_iter(host.map_or(&process.settings, |host| &host.machine.settings));
    naming.retain(|setting| text::mentions(&setting.value, address));
    let culprit = naming.iter().find(|one| is_own(one)).or(naming.first());
    let is_usable = |own: &&IpAddr| !own.is_loopback() && own.is_ipv4() != address.contains(':');
    let usable = present.iter().filter(is_usable).map(ToString::to_string);
    let usable = text::some_of(usable.sorted().dedup(), 3);
    let (node, name) = (process.node, process.short_name());
    let mut summary = format!("{node} no longer has the address {address}, which {name} needs");
    if let Some(setting) = culprit.filter(|_| host.is_some()) {
        summary += &format!(" ({})", setting.place());
    }
    if !usable.is_empty() {
        summary += &format!("; it has {usable}");
    }
    let finding = RULE
        .warning(summary)
        .part(process.machine())
        .explains(process.certificates())
        .explains(Part::InsideEndpoint)
        .breaks(Part::EtcdMember(address.to_owned()))
        .next(process.run("ip -br addr", "The addresses that it has now."))
        .each(said, |finding, said| finding.quotes(process.cluster, &said))
        .evidence(naming.iter().take(5).map(|setting| process.stated(setting)));
    Some(finding.with("old_address", address))
}

/// k3s and RKE2 listen wherever the machine is now, and then miss themselves: `Found [NAME=URL …], expect: NAME=URL`.
fn of_the_member_list<'a>(process: &Process<'_, 'a>) -> Option<(&'a str, Option<Said<'a>>)> {
    let mut lines = process.lines();
    let said = lines.find(|said| said.says(&["not a member of the etcd cluster"]))?;
    let name = text::between(said.line, "expect: ", "=")?;
    let mut members = text::between(said.line, "Found [", "], expect")?.split(' ');
    let url = members.find_map(|member| member.strip_prefix(name)?.strip_prefix('='))?;
    Some((host_of(url), Some(said)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn etcd_cannot_listen_on_the_old_address() {
        Master::kubeadm()
            .edit(ADDRESSES, "192.0.2.11", "192.0.2.99")
            .etcd_fails(
                "listen tcp 192.0.2.11:2380: bind: cannot \
                 assign requested address",
            )
            .assert_root(
                "node.address-gone",
                "192.0.2.11, which etcd needs \
                 (/etc/kubernetes/manifests/etcd.yaml:10); it has \
                 192.0.2.99",
            )
            .assert_cause("etcd.member-unhealthy", "node.address-gone");
    }

    #[test]
    fn k3s_misses_itself_among_the_members() {
        let line = concat!(
            r#"time="x" level=info msg="Failed to test data store connection: this server "#,
            r#"is a not a member of the etcd cluster. Found [m-1=https://192.0.2.7:2380], "#,
            r#"expect: m-1=https://192.0.2.11:2380""#
        );
        Master::k3s()
            .unit("k3s", "activating start")
            .says("k3s", line)
            .assert_root("node.address-gone", "192.0.2.7");
    }

    #[test]
    fn an_advertised_address_behind_nat_is_healthy() {
        Master::kubeadm()
            .edit(API_MANIFEST, "address=192.0.2.11", "address=203.0.113.5")
            .assert_quiet();
    }
}
