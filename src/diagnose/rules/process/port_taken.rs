use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.port-taken");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let (host, program) = (process.host(), process.program);
    let mut reasons = process.reasons.iter();
    let said = reasons.find(|said| said.mode() == Some(Mode::InUse))?;
    let named = said.address().and_then(|address| address_of(address).1);
    let port = named.or(host.map_or(program.default_port(), |host| host.port_of(program)))?;
    let mut listeners = host
        .iter()
        .flat_map(|host| host.system().listeners_on(port));
    let holder = listeners.find_map(|listener| listener.process.as_deref());
    let name = holder.unwrap_or("another process");
    let summary = format!("{process} cannot listen on port {port}, which {name} holds");
    let listed = |host| seen(host, "listeners", format!("{name} listens on port {port}"));
    let list = format!("ss -tlnp sport = :{port}");
    let finding = RULE
        .warning(summary)
        .part(Part::Other(format!("port {port} on {}", process.node)))
        .next(process.run(&list, "The process that holds the port."))
        .quotes(process.cluster, said)
        .evidence(holder.and(host).map(listed))
        .with("port", port.to_string());
    // Another etcd may hold the only copy of some data.
    Some(finding.with("holder", holder.filter(|name| *name != "etcd")))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn with_haproxy_on(port: u16) -> Master {
        Master::kubeadm().file(
            LISTENERS,
            &format!(
                "State Local Address:Port\nLISTEN 0 1 *:{port} *:* users:((\"haproxy\",pid=1,fd=3))"
            ),
        )
    }

    #[test]
    fn the_holder_is_named() {
        with_haproxy_on(6443)
            .exits_on(
                "kube-apiserver",
                "Error: failed to create listener: listen tcp \
                 0.0.0.0:6443: bind: address already in use",
            )
            .assert_root("node.port-taken", "6443, which haproxy holds")
            .assert_cause("apiserver.crash-loop", "node.port-taken");
    }

    #[test]
    fn a_balancer_on_another_port_is_healthy() {
        with_haproxy_on(8443)
            .append(LISTENERS, "LISTEN 0 1 *:6443 *:*")
            .assert_quiet();
    }

    #[test]
    fn a_port_that_is_free_again_was_held_by_the_run_before() {
        with_haproxy_on(8443)
            .exits_on(
                "kube-apiserver",
                "Error: failed to create listener: listen tcp \
                 0.0.0.0:6443: bind: address already in use",
            )
            .diagnosed()
            .assert_none("node.port-taken");
    }
}
