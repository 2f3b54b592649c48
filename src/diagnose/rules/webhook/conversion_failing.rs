use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("webhook.conversion-failing");

pub fn check(cluster: &Cluster<'_>, crd: Crd<'_>) -> Option<Finding> {
    crd.conversion()?;
    let group = format!("conversion webhook for {}/", crd.group());
    let kind = format!("Kind={} failed", crd.kind().name());
    let calls = failed_calls(cluster, |message| {
        message.contains(&group) && message.contains(&kind)
    });
    let is_needed = crd.versions().len() > 1 && cluster.has_lasted(crd.0.created(), BLIP);
    let trouble = ServiceTrouble::find(cluster, crd.conversion_service(), &calls)?;
    if trouble.is_brief(cluster) || (!is_needed && calls.is_empty()) {
        return None;
    }
    let (name, why) = (crd.0.name(), trouble.why());
    let summary = format!("the conversion webhook of {name} cannot be called: {why}");
    let impact = format!("{} stored in another version cannot be read.", crd.plural());
    let finding = RULE
        .warning(summary)
        .about(&crd.0.id)
        .outage_of(Part::Conversion(crd.group().to_owned()))
        .explains(Part::Resources(crd.kind()))
        .each(&calls, |finding, call| {
            finding.says(&call.text, &Origin::ApiServer(None))
        })
        .removable()
        .impact(impact)
        .next([Shell(cluster).show(&crd.0.id)]);
    Some(trouble.add_to(cluster, finding).evidence(calls))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_conversion_service_that_is_gone_names_its_crd() {
        let service = json!({"service": {"namespace": "shop", "name": "old"}});
        let spec = json!({
            "conversion": {"strategy": "Webhook", "webhook": {"clientConfig": service}},
            "versions": [{"name": "v1"}, {"name": "v2"}],
        });
        World::kubeadm()
            .extension()
            .patch(Kind::Crd, "widgets.shop.test", json!({"spec": spec}))
            .assert_root("webhook.conversion-failing", "widgets.shop.test");
    }

    #[test]
    fn one_version_needs_no_conversion() {
        let service = json!({"service": {"namespace": "shop", "name": "old"}});
        let spec =
            json!({"conversion": {"strategy": "Webhook", "webhook": {"clientConfig": service}}});
        World::kubeadm()
            .extension()
            .patch(Kind::Crd, "widgets.shop.test", json!({"spec": spec}))
            .assert_quiet();
    }
}
