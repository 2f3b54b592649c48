use crate::diagnose::rules::prelude::*;
use crate::model::view::settings::ManagedCertificate;

static RULE: RuleId = RuleId("certificate.renewal-failing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let kinds = cluster.state.kinds();
    kinds
        .filter(|kind| kind.name() == ManagedCertificate::KIND)
        .flat_map(|kind| cluster.state.all(kind))
        .filter_map(|object| finding(cluster, object))
        .collect()
}

fn finding(cluster: &Cluster<'_>, object: &Object) -> Option<Finding> {
    let certificate = ManagedCertificate::new(object)?;
    if !certificate.is_overdue(cluster.now) || !is_system_namespace(object.namespace()) {
        return None;
    }
    let mut conditions = object.conditions();
    let failure = conditions.find(|own| own.is_false() && cluster.has_lasted(own.since(), BLIP))?;
    let (secret, left) = (certificate.secret, certificate.not_after - cluster.now);
    let summary = format!(
        "the certificate in the Secret {secret} {}, and is not being renewed: {}",
        expiry(cluster, certificate.not_after),
        log::reason(failure.message())
    );
    let group = object.id.kind.group();
    let mut finding = RULE
        .finding(Severity::critical_if(left < Span::hours(1)), summary)
        .about(&ObjectId::new(Kind::Secret, object.namespace(), secret))
        .about(&object.id)
        .part(Part::Other(format!("the renewal of {secret}")))
        .explains(Part::Resources(object.id.kind.clone()))
        .needs(Need::unwell(Part::Controller(group.to_owned())))
        .onset(Evidence::condition(object, failure))
        .next([Shell(cluster).describe(&object.id)]);
    // Its requests, orders and challenges fail with it.
    let extensions = cluster.extensions().iter();
    let related = extensions.filter(|extension| extension.group.ends_with(group));
    for (other, _) in related.flat_map(|extension| extension.unwell(cluster.state)) {
        if other.namespace() == object.namespace() {
            finding = finding.explains(Part::Object(other.id.clone()));
        }
    }
    let setting = cluster.setting(|setting| setting.value == secret);
    let holder = match &setting {
        Some(setting) if setting.object.id.kind == Kind::ApiServerConfig => Holder::Api,
        _ => Holder::Ingress,
    };
    if left <= Span::zero() {
        finding = finding.breaks(Part::Certificate(holder));
    }
    Some(finding.evidence(setting.map(|setting| Evidence::fact(setting.object, &setting))))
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
