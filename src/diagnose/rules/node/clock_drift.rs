use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.clock-wrong");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut lines = cluster.said_by(Program::Etcd, Sign::ClockDrift, RECENT);
    lines.retain(|said| said.count >= 2 && !is_within_its_round_trip(said.line));
    let drift = duration(lines.first()?.line, "clock-drift");
    let drift = drift.map_or_else(String::new, |drift| format!(" by {}", text::span(drift)));
    let finding = match loudest_alone(&lines) {
        Some(node) => RULE
            .warning(format!("the clock of {node} is off{drift}"))
            .on(node),
        None => RULE
            .warning(format!("the masters' clocks differ{drift}"))
            .subject("nodes"),
    };
    let victims = [Part::Any(Class::Certificate), Part::Etcd, Part::Tokens];
    let finding = finding.part(Part::Clocks).each(victims, Finding::explains);
    Some(finding.rests_on(cluster, &lines))
}

fn duration(line: &str, field: &str) -> Option<Span> {
    let value = text::between(line, &format!("\"{field}\":\""), "\"")?;
    Span::from_std(humantime::parse_duration(value).ok()?).ok()
}

/// etcd counts the time that a probe is on its way as drift.
fn is_within_its_round_trip(line: &str) -> bool {
    let measured = duration(line, "clock-drift").zip(duration(line, "rtt"));
    measured.is_some_and(|(drift, round_trip)| drift - round_trip < Span::seconds(1))
}

/// It complains of every peer, and each of the others complains only of it.
fn loudest_alone<'a>(lines: &[Said<'a>]) -> Option<&'a str> {
    let loudest = lines.iter().max_by_key(|said| said.count)?;
    let nodes: BTreeSet<_> = lines.iter().map(|said| said.node).collect();
    let mut others = lines.iter().filter(|said| said.node != loudest.node);
    let is_alone = others.all(|said| said.count * 3 < loudest.count * 2);
    loudest.node.filter(|_| nodes.len() > 2 && is_alone)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_member_that_disagrees_with_all_is_named() {
        let line = r#"{"msg":"prober found high clock drift","clock-drift":"41s"}"#;
        let world = World::kubeadm()
            .log(ETCD, "master-0", line, 4)
            .log(ETCD, "master-1", line, 4)
            .log(ETCD, "master-2", line, 8);
        world.assert_root("node.clock-wrong", "master-2 is off by 41s");
    }

    #[test]
    fn one_reading_is_no_drift() {
        World::kubeadm()
            .log(
                ETCD,
                "master-0",
                r#"{"msg":"prober found high clock drift","clock-drift":"1.2s"}"#,
                1,
            )
            .assert_quiet();
    }

    #[test]
    fn a_slow_probe_is_no_drift() {
        let line = r#"{"msg":"prober found high clock drift","clock-drift":"1.31s","rtt":"1.52s"}"#;
        World::kubeadm()
            .log(ETCD, "master-0", line, 9)
            .assert_quiet();
    }
}
