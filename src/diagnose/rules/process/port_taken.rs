use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.port-taken");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let said = process
        .reasons
        .iter()
        .find(|said| said.mode() == Some(Mode::InUse))?;
    let usual = process
        .host()
        .map_or(process.program.default_port(), |host| {
            host.port_of(process.program)
        });
    let port = said
        .address()
        .and_then(|address| address_of(address).1)
        .or(usual)?;
    let mut listeners = process
        .host()
        .into_iter()
        .flat_map(|host| host.system().listeners_on(port));
    let holder = listeners.find_map(|listener| listener.process.as_deref());
    let summary = format!(
        "{} cannot listen on port {port}, which {} holds",
        process.name(),
        holder.unwrap_or("another process")
    );
    let listed = process.host().zip(holder).map(|(host, holder)| {
        seen(
            host,
            "listeners",
            format!("{holder} listens on port {port}"),
        )
    });
    Some(
        RULE.warning(summary)
            .part(Part::Other(format!("port {port} on {}", process.node)))
            .next(process.run(
                &format!("ss -tlnp sport = :{port}"),
                "The process that holds the port.",
            ))
            .quotes(process.cluster, said)
            .evidence(listed)
            .with("port", port.to_string())
            // Another etcd may hold the only copy of some data.
            .with("holder", holder.filter(|name| *name != "etcd")),
    )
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
