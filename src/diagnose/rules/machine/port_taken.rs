use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.port-taken",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "Another process holds a port of the control plane",
    meaning: "The program cannot listen, and exits. The holder is often a load balancer on the \
              same machine, a second distribution, or a copy of the program that an old runtime \
              left running.",
    impact: None,
    recovery: "Stop the other process, or move it to another port.",
    decisions: &[],
    fixed_when: None,
    link: links::PORTS,
    avoid: &[avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Option<Finding> {
    let (program, said) = host.failing_on(&["address already in use"])?;
    let port = said
        .address()
        .and_then(|address| address_of(address).1)
        .or(host.port_of(program))?;
    let holder = host
        .system()
        .listeners_on(port)
        .find_map(|listener| listener.process.as_deref());
    let summary = format!(
        "{} cannot listen on port {port}, which {} holds",
        subject(host, program),
        holder.unwrap_or("another process")
    );
    Some(RULE.stops(host, program, Part::Other(format!("port {port} on {}", host.name())), summary)
        .next([host.command("sudo ss -tlnp sport = {}", &[&format!(":{port}")], "The process that holds the port.")])
        .shown_by(host, &said)
        .evidence(holder.map(|holder| seen(host, "listeners", format!("{holder} listens on port {port}"))))
        .action(Action::manual("Once you know what the holder serves", "Stop and disable it, or give it another port. The control plane then starts by itself.")))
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
        with_haproxy_on(6443).exits_on("kube-apiserver", "Error: failed to create listener: listen tcp 0.0.0.0:6443: bind: address already in use")
.assert_root("node.port-taken", "6443, which haproxy holds").assert_cause("apiserver.not-running", "node.port-taken");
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
        .exits_on("kube-apiserver", "Error: failed to create listener: listen tcp 0.0.0.0:6443: bind: address already in use")
        .diagnosed()
        .assert_none("node.port-taken");
    }
}
