use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("image.pull-failing");

/// Through the API, a pod's own status tells this.
pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let (host, program) = (process.host()?, process.program);
    let said = process.fails_on(Sign::CannotPull)?;
    let message = said.message();
    let named = message
        .split_once("image ")
        .and_then(|(_, rest)| rest.split(['"', '\\', ' ']).find(|word| !word.is_empty()))
        .filter(|word| word.contains([':', '/']));
    let pod = host.machine.pods_of(program).next();
    let image = named.or(pod.map(|(_, pod)| pod.image.as_str()))?;
    // A back-off does not repeat why the pull failed.
    let is_the_failure = |said: &Said<'_>| said.line.contains(image) && !said.says(&["Back-off"]);
    let failure = host.said(Program::Kubelet).find(is_the_failure);
    let failure = failure.unwrap_or(said);
    let reason = failure.reason();
    let summary = format!("{process} cannot start without the image {image}: {reason}");
    // Another master runs the same release from an image that can be had.
    let working = working_twin(process).and_then(|twin| twin.spec().image_of(program.name()));
    let own = pod.filter(|(_, pod)| pod.image == image);
    let finding = RULE
        .warning(summary)
        .part(Part::Other(image.to_owned()))
        .subject(image)
        .shown_by(host, &failure)
        .with("file", own.map(|(manifest, _)| &*manifest.path))
        .with("line", "")
        .with("key", "image");
    Some(finding.with("value", working.filter(|theirs| *theirs != image)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_pause_image_is_named() {
        Master::kubeadm()
            .cannot_start(
                "kube-apiserver",
                "failed to get sandbox image \"registry.test/pause:3.9\": no such host",
            )
            .assert_root("image.pull-failing", "image registry.test/pause:3.9")
            .assert_cause("apiserver.down", "image.pull-failing");
    }

    #[test]
    fn an_applications_image_is_not_our_trouble() {
        Master::kubeadm()
            .says(
                "kubelet",
                concat!(
                    r#"E0601 11:59:00.0 7 a.go:1] "Error syncing pod, skipping" err="failed to "#,
                    r#"\"StartContainer\" for \"cart\" with ErrImagePull: \"failed to pull and "#,
                    r#"unpack image\"" pod="shop/cart-1""#
                ),
            )
            .assert_quiet();
    }
}
