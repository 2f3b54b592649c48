use crate::diagnose::rules::prelude::*;
use crate::model::view::settings::ManagedCertificate;

static RULE: RuleId = RuleId("certificate.renewal-failing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let kinds = cluster
        .state
        .kinds()
        .filter(|kind| kind.name() == ManagedCertificate::KIND);
    kinds
        .flat_map(|kind| cluster.state.all(kind))
        .filter_map(ManagedCertificate::new)
        .filter(|certificate| {
            certificate.is_overdue(cluster.now)
                && is_system_namespace(certificate.object.namespace())
        })
        .filter_map(|certificate| finding(cluster, certificate))
        .collect()
}

fn finding(cluster: &Cluster<'_>, certificate: ManagedCertificate<'_>) -> Option<Finding> {
    let ManagedCertificate {
        object,
        secret,
        not_after,
    } = certificate;
    let left = not_after - cluster.now;
    let failure = object
        .conditions()
        .find(|condition| condition.is_false() && cluster.has_lasted(condition.since(), BLIP))?;
    let end = if left > Span::zero() {
        format!("expires in {}", text::span(left))
    } else {
        format!("expired {}", cluster.ago(not_after))
    };
    let summary = format!(
        "the certificate in the Secret {secret} {end}, and is not being renewed: {}",
        log::reason(failure.message())
    );
    let mut finding = RULE
        .finding(Severity::critical_if(left < Span::hours(1)), summary)
        .about(&ObjectId::new(Kind::Secret, object.namespace(), secret))
        .about(&object.id)
        .part(Part::Other(format!("the renewal of {secret}")))
        .explains(Part::Resources(object.id.kind.clone()))
        .needs(Need::unwell(Part::Controller(
            object.id.kind.group().to_owned(),
        )))
        .since(failure.since())
        .evidence([Evidence::condition(object, failure)])
        .next([Shell(cluster).describe(&object.id)]);
    // Its requests, orders and challenges fail with it.
    for extension in cluster
        .extensions()
        .iter()
        .filter(|extension| extension.group.ends_with(object.id.kind.group()))
    {
        let beside_it = extension
            .unwell(cluster.state)
            .filter(|(other, _)| other.namespace() == object.namespace());
        finding = finding.each(beside_it, |finding, (other, _)| {
            finding.explains(Part::Object(other.id.clone()))
        });
    }
    let holder = match ClusterSetting::all(cluster.state)
        .iter()
        .find(|setting| setting.value == secret)
    {
        Some(setting) => {
            finding = finding.evidence([Evidence::fact(setting.object, setting)]);
            if setting.object.id.kind == Kind::ApiServerConfig {
                Holder::Api
            } else {
                Holder::Ingress
            }
        }
        None => Holder::Ingress,
    };
    Some(if left > Span::zero() {
        finding
    } else {
        finding.breaks(Part::Certificate(holder))
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn failing_in(namespace: &str) -> World {
        let status = json!({
            "notAfter": ago(-3 * 24 * 60),
            "renewalTime": ago(9000),
            "conditions": [{"type": "Ready", "status": "False", "reason": "Failed", "message": "the order failed"}],
        });
        World::openshift().add(
            Kind::new("Certificate", "certs.test"),
            &format!("{namespace}/api"),
            json!({"spec": {"secretName": "api-cert"}, "status": status}),
        )
    }

    #[test]
    fn a_platform_certificate_is_named_by_its_secret() {
        failing_in("openshift-config")
            .assert_root("certificate.renewal-failing", "api-cert expires in 3d")
            .assert_cause("resource.degraded", "certificate.renewal-failing");
    }

    #[test]
    fn an_applications_certificate_is_only_a_degraded_resource() {
        failing_in("shop").assert_root("resource.degraded", "shop/api");
    }

    #[test]
    fn one_that_is_not_due_is_no_finding() {
        let status = json!({
            "notAfter": ago(-90_000),
            "renewalTime": ago(-9000),
            "conditions": [{"type": "Ready", "status": "True"}],
        });
        World::openshift()
            .add(
                Kind::new("Certificate", "certs.test"),
                "openshift-config/api",
                json!({"spec": {"secretName": "a"}, "status": status}),
            )
            .assert_quiet();
    }
}
