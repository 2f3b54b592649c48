use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.address-gone",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "A master no longer has the address that it is configured with",
    meaning: "Its manifests, certificates and etcd's list of members name an address that no \
              interface has, often after a new DHCP lease. etcd cannot listen there, and clients \
              cannot reach it.",
    impact: None,
    recovery: "Give the machine its old address back, and make it static. Moving to the new one \
              means new certificates and a change of etcd's members.",
    decisions: &[],
    fixed_when: None,
    link: links::KUBEADM_RECONFIGURE,
    avoid: &[avoid::RESET, avoid::ETCD_DATA],
    check: |cluster| on_each_machine(cluster, check),
};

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

fn check(host: &Host<'_>) -> Option<Finding> {
    let failure = host.failing_on(&["cannot assign requested address"]);
    let lost = failure.and_then(|(program, said)| {
        Some((
            program,
            address_of(said.address()?).0.to_owned(),
            Some(said),
        ))
    });
    let is_back = |address: &str| {
        address
            .parse()
            .is_ok_and(|address| host.system().has_address(address) == Some(true))
    };
    let (program, address, said) = lost
        .filter(|(_, address, _)| !is_back(address))
        .or_else(|| of_the_member_list(host))
        .or_else(|| of_the_settings(host))?;
    let naming: Vec<_> = host
        .machine
        .settings
        .iter()
        .filter(|setting| text::mentions(&setting.value, &address))
        .collect();
    let culprit = naming
        .iter()
        .find(|setting| setting.program == program && is_own(setting))
        .or(naming.first());
    let usable = host
        .system()
        .addresses
        .iter()
        .filter(|own| !own.is_loopback() && own.is_ipv4() != address.contains(':'));
    let present = text::some_of(usable.map(ToString::to_string).collect::<BTreeSet<_>>(), 3);
    let mut summary = format!(
        "{} no longer has the address {address}, which {} needs",
        host.name(),
        host.name_of(program)
    );
    if let Some(setting) = culprit {
        summary += &format!(" ({})", setting.place());
    }
    if !present.is_empty() {
        summary += &format!("; it has {present}");
    }
    Some(
        RULE.stops(host, program, machine(host), summary)
            .explains(certificates(host))
            .explains(Part::InsideEndpoint)
            .next([host.command("ip -br addr", &[], "The addresses that it has now.")])
            .each(said, |finding, said| finding.shown_by(host, &said))
            .evidence(naming.iter().take(5).map(|setting| stated(host, setting)))
            .action(Action::manual(
                "If the old address is free",
                format!(
                    "Give the machine {address} again, as a static address or a DHCP reservation."
                ),
            ))
            .action(Action::manual(
                "Only if it is gone for good",
                move_to_the_new_one(host.layout()),
            )),
    )
}

fn move_to_the_new_one(layout: Layout) -> &'static str {
    match layout {
        Layout::OpenShift => "Back up etcd, then replace this master as an unhealthy etcd member.",
        Layout::K3s | Layout::Rke2 => {
            "Copy server/db to a safe place. If other servers have quorum, delete \
             this Node and join it again. If it is the only server, stop it and run \
             it once with --cluster-reset."
        }
        Layout::Kubeadm | Layout::K0s => {
            "Back up etcd's data. Then put the new address in every setting and \
             kubeconfig, issue the API server's and etcd's certificates for it, and \
             update this member's peer URL."
        }
    }
}

type Loss<'a> = (Program, String, Option<Said<'a>>);

fn is_own(setting: &Setting) -> bool {
    OWN.contains(&setting.name.trim_start_matches('-'))
}

/// k3s and RKE2 listen wherever the machine is now, and then miss themselves: `Found [NAME=URL …], expect: NAME=URL`.
fn of_the_member_list<'a>(host: &Host<'a>) -> Option<Loss<'a>> {
    let said = host
        .saying(Program::Supervisor, &["not a member of the etcd cluster"])
        .filter(|_| host.is_down(Program::Supervisor))?;
    let name = text::between(said.line, "expect: ", "=")?;
    let mut members = text::between(said.line, "Found [", "], expect")?.split(' ');
    let url = members.find_map(|member| member.strip_prefix(name)?.strip_prefix('='))?;
    Some((
        Program::Supervisor,
        address_of(url).0.to_owned(),
        Some(said),
    ))
}

fn of_the_settings<'a>(host: &Host<'a>) -> Option<Loss<'a>> {
    host.down().find_map(|program| {
        let urls = host
            .machine
            .settings_of(program)
            .filter(|setting| is_own(setting))
            .flat_map(|setting| setting.value.split(','));
        let mut addresses = urls.filter_map(|url| address_of(url).0.parse().ok());
        let gone = addresses.find(|address| host.system().has_address(*address) == Some(false))?;
        Some((program, gone.to_string(), None))
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn etcd_cannot_listen_on_the_old_address() {
        Master::kubeadm().edit(ADDRESSES, "192.0.2.11", "192.0.2.99").etcd_fails("listen tcp 192.0.2.11:2380: bind: cannot assign requested address")
.assert_root("node.address-gone", "192.0.2.11, which etcd needs (/etc/kubernetes/manifests/etcd.yaml:10); it has 192.0.2.99").assert_cause("etcd.not-running", "node.address-gone");
    }

    #[test]
    fn k3s_misses_itself_among_the_members() {
        let line = r#"time="x" level=info msg="Failed to test data store connection: this server is a not a member of the etcd cluster. Found [m-1=https://192.0.2.7:2380], expect: m-1=https://192.0.2.11:2380""#;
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
