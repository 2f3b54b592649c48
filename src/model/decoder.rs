//! Turns Kubernetes JSON into an `Object`, for every source: its health is assessed once, and then it is pruned.

use std::sync::Arc;

use serde_json::Value;

pub use super::prune::Detail;
use super::view::{Condition, Crd, settings::ManagedCertificate, upgrade};
use super::{
    Json, Kind, Object, ObjectId,
    health::{self, Health, HealthRule},
    prune, secrets,
    shape::{self, Shape},
};

pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";

#[derive(Clone, Debug, Default)]
pub struct Decoder {
    pub health_rules: Arc<[HealthRule]>,
    pub detail: Detail,
}

impl Decoder {
    /// `None` for what is no object, or is of a built-in kind that no rule reads.
    pub fn admit(&self, json: Value) -> Option<Object> {
        let api_version: Arc<str> = json.text("apiVersion").into();
        let name = json.at("kind").as_str().filter(|kind| !kind.is_empty())?;
        let kind = Kind::of(&api_version, name);
        (!kind.is_unread()).then(|| self.admit_as(kind, api_version, json))
    }

    /// One item of a list, from its bytes.
    pub fn parse(&self, kind: &Kind, api_version: &Arc<str>, bytes: &[u8]) -> Option<Object> {
        let admit = |shape: Shape| {
            let json = shape.parse(bytes)?;
            Some(self.admit_as(kind.clone(), api_version.clone(), json))
        };
        // Nearly every custom resource is well, and then its spec would be built only to be dropped.
        let may_need_little = kind.is_custom()
            && self.detail == Detail::Lean
            && health::fields_read(kind, &self.health_rules)
                .next()
                .is_none();
        if may_need_little {
            let object = admit(shape::FOR_HEALTH)?;
            if !object.has_json() {
                return Some(object);
            }
        }
        admit(Shape::of(kind))
    }

    /// For the items of a list, whose kind is known from the request.
    pub fn admit_as(&self, kind: Kind, api_version: Arc<str>, json: Value) -> Object {
        let metadata = json.at("metadata");
        let id = ObjectId::new(kind, metadata.text("namespace"), metadata.text("name"));
        let mut object = Object::new(id, api_version, json);
        self.assess(&mut object);
        if self.needs_json(&object) {
            self.prune(&mut object);
        } else {
            object.body = None;
        }
        object
    }

    /// Judges and prunes a recorded object by today's rules. An earlier release may have kept more of it.
    pub fn readmit(&self, object: &mut Object) {
        if object.id.kind.is_custom() {
            self.assess(object);
        }
        self.prune(object);
    }

    fn prune(&self, object: &mut Object) {
        let kind = &object.id.kind;
        if !kind.is_custom() {
            prune::prune(object, self.detail);
            if object.id.kind == Kind::Crd && self.detail == Detail::Lean {
                Crd::pack(object);
            }
            return;
        }
        // What a health rule reads is kept, so that a replay judges the same.
        let mut read = Vec::new();
        for path in health::fields_read(kind, &self.health_rules) {
            let pointer = format!("/{}", path.replace('.', "/"));
            if let Some(Value::String(value)) = object.json().pointer(&pointer) {
                read.push((pointer, secrets::redact(value).into_owned()));
            }
        }
        if self.detail == Detail::Full
            && let Some(body) = &mut object.body
        {
            body.withheld = Some(Arc::new(body.json().clone()));
        }
        prune::prune(object, self.detail);
        for (pointer, value) in read {
            if let Some(field) = object
                .json_mut()
                .and_then(|json| json.pointer_mut(&pointer))
            {
                *field = value.into();
            }
        }
    }

    /// Judges an object's health by today's rules, if its JSON is there to judge.
    fn assess(&self, object: &mut Object) {
        let kind = &object.id.kind;
        if object.has_json() && !Kind::is_built_in_group(kind.group()) {
            object.assessment =
                Some(health::assess(kind, object.json(), &self.health_rules).into());
        }
    }

    fn needs_json(&self, object: &Object) -> bool {
        // It stays Ready while its renewal fails.
        let is_a_certificate = object.id.kind.name() == ManagedCertificate::KIND;
        self.detail == Detail::Full
            || !object.id.kind.is_custom()
            || !matches!(object.health(), Some(Health::Healthy | Health::Unknown))
            || (is_a_certificate && object.conditions().any(Condition::is_false))
            || object.annotation(SYNC_WAVE).is_some()
            || upgrade::etcd_backup_time(object).is_some()
    }
}

#[cfg(test)]
mod tests {
    use crate::{model::Json, testing::*};

    #[test]
    fn a_node_is_the_same_from_its_bytes_as_from_its_json() {
        let status = json!({"images": [{"names": ["a"]}], "conditions": [{"type": "Ready"}]});
        let manager = |field: &str| json!({"manager": field, "time": ago(1), "fieldsV1": {field: {"f:a": {}}}});
        for fields in [
            json!({"spec": {"unschedulable": true}, "status": status}),
            json!({"status": null}),
            json!({"status": 7, "metadata": {"managedFields": [true, -1, 0.5, "x"]}}),
            json!({"metadata": {"managedFields": [manager("f:spec"), manager("f:status")]}}),
            json!({}),
        ] {
            let json = manifest(&Kind::Node, "a", fields);
            let parsed = super::Decoder::default().parse(
                &Kind::Node,
                &"v1".into(),
                json.to_string().as_bytes(),
            );
            assert_eq!(parsed, Some(object(json)));
        }
    }

    #[test]
    fn a_custom_resource_is_the_same_from_its_bytes_as_from_its_json() {
        let kind = Kind::new("Widget", "shop.test");
        let paused = json!({"paused": true});
        for spec in [
            json!({"size": 1}),
            json!({"replicas": 0}),
            json!({"replicas": 3, "size": 1}),
            json!({"pause": true}),
            json!({"suspend": true}),
            json!({"suspended": true}),
            json!({"updateStrategy": paused}),
            json!({"updateStrategy": {"rollingUpdate": paused}}),
            paused,
            json!("text"),
        ] {
            let status = json!({"replicas": 0, "readyReplicas": 1, "phase": "Ready"});
            let json = manifest(&kind, "shop/a", json!({"spec": spec, "status": status}));
            let (version, bytes) = (json.text("apiVersion").into(), json.to_string());
            let parsed = super::Decoder::default().parse(&kind, &version, bytes.as_bytes());
            assert_eq!(parsed, Some(object(json)));
        }
    }

    #[test]
    fn a_crd_is_small_until_it_is_read_and_is_stored_whole() {
        let spec = json!({"group": "shop.test", "names": {"kind": "Widget", "plural": "widgets"}});
        let crd = object(manifest(
            &Kind::Crd,
            "widgets.shop.test",
            json!({"spec": spec}),
        ));
        let packed = crd.size();
        assert_eq!(super::Crd(&crd).kind(), Kind::new("Widget", "shop.test"));
        let stored = serde_json::to_string(&crd).unwrap();
        assert_eq!(crd.size(), packed);

        assert_eq!(crd.at("spec"), &spec);
        assert!(crd.size() > 4 * packed);
        assert_eq!(serde_json::from_str::<super::Object>(&stored).unwrap(), crd);
    }
}
