use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "config.bootstrap-mismatch",
    area: Area::Config,
    role: Role::Fault,
    step: Step::Etcd,
    title: "A k3s or RKE2 server disagrees with its datastore",
    meaning: "The server's token, certificates or cluster-wide settings are not those that the \
              datastore or the other servers hold, so it refuses to start.",
    impact: None,
    recovery: "Give it the token and settings of the other servers, or of the backup that was \
              restored.",
    decisions: &[],
    fixed_when: None,
    link: links::K3S_TOKEN,
    avoid: &[avoid::RESET, avoid::ETCD_DATA],
    check: |cluster| on_each_machine(cluster, check),
};

const TROUBLES: [Trouble; 3] = [
    (
        &[
            "encrypted with different token",
            "token CA hash does not match",
            "failed to normalize server token",
            "not authorized",
        ],
        "Set `token` to the one in server/token on a working server, or to the one that the restored backup was taken with.",
    ),
    (
        &["newer than datastore"],
        "Move the files that it names out of the server's folder, and keep them. \
         It writes them again from the datastore.",
    ),
    (
        &[
            "critical configuration value mismatch",
            "critical configuration mismatch",
        ],
        "Make the setting that its log names the same as on the other servers.",
    ),
];

fn check(host: &Host<'_>) -> Option<Finding> {
    let (repair, (program, said)) = TROUBLES.into_iter().find_map(|(phrases, repair)| {
        Some((
            repair,
            host.failing_on(phrases)
                .filter(|(program, _)| *program == Program::Supervisor)?,
        ))
    })?;
    let summary = format!(
        "{} disagrees with its cluster: {}",
        subject(host, program),
        excerpt(&said)
    );
    Some(
        RULE.misconfigures(host, program, summary)
            .shown_by(host, &said)
            .action(Action::manual("First", repair))
            .action(host.restart("Then", program)),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_changed_token() {
        Master::k3s().service_fails("k3s", "starting kubernetes: preparing server: bootstrap data already found and encrypted with different token")
.assert_root("config.bootstrap-mismatch", "different token").assert_cause("node.service-down", "config.bootstrap-mismatch");
    }

    #[test]
    fn an_agent_with_a_wrong_token_does_not_harm_the_server() {
        Master::k3s()
            .says(
                "k3s",
                r#"time="x" level=error msg="Sending HTTP 401 response: not authorized""#,
            )
            .assert_quiet();
    }
}
