use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "image.missing-on-master",
    area: Area::Image,
    role: Role::Fault,
    step: Step::ApiServers,
    title: "A static pod's image cannot be pulled",
    meaning: "The machine does not have the image, or the sandbox's pause image, and cannot pull \
              it. The tag is wrong, the registry is out of reach, or the image was pruned from a \
              machine without one.",
    impact: None,
    recovery: "Correct the image's name, or pull or import it on that machine.",
    decisions: &[],
    fixed_when: None,
    link: links::IMAGES,
    avoid: &[avoid::MANIFESTS, avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

const PHRASES: [&str; 7] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "failed to get sandbox image",
    "failed to pull image",
    "pinging container registry",
];

fn check(host: &Host<'_>) -> Option<Finding> {
    let (program, said) = host
        .failing_on(&PHRASES)
        .filter(|(_, said)| !said.says(&["no space left"]))?;
    let message = said.message();
    let named = message
        .split_once("image ")
        .and_then(|(_, rest)| rest.split(['"', '\\', ' ']).find(|word| !word.is_empty()))
        .filter(|word| word.contains([':', '/']));
    let pod = host.machine.pods_of(program).next();
    let image = named.or(pod.map(|(_, pod)| pod.image.as_str()))?;
    // A back-off does not repeat why the pull failed.
    let failure = host
        .said(Program::Kubelet)
        .find(|said| said.line.contains(image) && !said.says(&["Back-off"]))
        .unwrap_or(said);
    let summary = format!(
        "{} cannot start without the image {image}: {}",
        subject(host, program),
        excerpt(&failure)
    );
    let mut finding = RULE
        .stops(host, program, Part::Other(image.to_owned()), summary)
        .subject(image)
        .shown_by(host, &failure);
    for other in host
        .down()
        .filter(|other| host.reasons(*other).any(|said| said.says(&PHRASES)))
    {
        finding = finding.takes_down(host, other);
    }
    let file = pod
        .filter(|(_, pod)| pod.image == image)
        .map_or("the runtime's configuration", |(manifest, _)| {
            &manifest.path
        });
    Some(
        finding
            .action(Action::manual(
                "If the name or the tag is wrong",
                format!("Correct it in {file}."),
            ))
            .action(Action::manual(
                "Otherwise",
                "Restore the way to the registry, or export the image on another master \
                 and import it here. With containerd, use the namespace k8s.io.",
            )),
    )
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
            .assert_root("image.missing-on-master", "image registry.test/pause:3.9")
            .assert_cause("apiserver.not-running", "image.missing-on-master");
    }

    #[test]
    fn an_applications_image_is_not_our_trouble() {
        Master::kubeadm().says("kubelet", r#"E0601 11:59:00.0 7 a.go:1] "Error syncing pod, skipping" err="failed to \"StartContainer\" for \"cart\" with ErrImagePull: \"failed to pull and unpack image\"" pod="shop/cart-1""#).assert_quiet();
    }
}
