//! The messages that are read, by the numbers in Kubernetes' `generated.proto` files. Other fields are passed over.

use self::Type::{Base64, Bool, FieldSet, Int, List, Map, Nested, Quantity, Switch, Text, Time};

/// Each field's number, its name in JSON, and its type.
pub type Message = &'static [(u64, &'static str, Type)];

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Base64,
    /// Left out while it is zero.
    Int,
    Bool,
    /// A bool that JSON leaves out while it is false.
    Switch,
    Time,
    Quantity,
    /// What a manager has written, which is JSON in protobuf too.
    FieldSet,
    Nested(Message),
    List(&'static Type),
    Map(&'static Type),
}

pub const STATUS: Message = &[
    (3, "message", Text),
    (4, "reason", Text),
    (5, "details", Nested(STATUS_DETAILS)),
];

const STATUS_DETAILS: Message = &[(4, "causes", List(&Nested(&[(1, "reason", Text)])))];

pub const LIST_METADATA: Message = &[(2, "resourceVersion", Text), (3, "continue", Text)];

const METADATA: Message = &[
    (1, "name", Text),
    (5, "uid", Text),
    (6, "resourceVersion", Text),
    (7, "generation", Int),
    (8, "creationTimestamp", Time),
    (9, "deletionTimestamp", Time),
    (11, "labels", Map(&Text)),
    (12, "annotations", Map(&Text)),
    (13, "ownerReferences", List(&Nested(OWNER))),
    (14, "finalizers", List(&Text)),
    (17, "managedFields", List(&Nested(MANAGER))),
];

const OWNER: Message = &[
    (1, "kind", Text),
    (3, "name", Text),
    (4, "uid", Text),
    (5, "apiVersion", Text),
    (6, "controller", Bool),
    (7, "blockOwnerDeletion", Bool),
];

const MANAGER: Message = &[
    (1, "manager", Text),
    (4, "time", Time),
    (7, "fieldsV1", FieldSet),
    (8, "subresource", Text),
];

pub const NODE: Message = &[
    (1, "metadata", Nested(METADATA)),
    (2, "spec", Nested(NODE_SPEC)),
    (3, "status", Nested(NODE_STATUS)),
];

const NODE_SPEC: Message = &[
    (1, "podCIDR", Text),
    (3, "providerID", Text),
    (4, "unschedulable", Switch),
    (5, "taints", List(&Nested(TAINT))),
    (7, "podCIDRs", List(&Text)),
];

const TAINT: Message = &[
    (1, "key", Text),
    (2, "value", Text),
    (3, "effect", Text),
    (4, "timeAdded", Time),
];

const NODE_STATUS: Message = &[
    (1, "capacity", Map(&Quantity)),
    (2, "allocatable", Map(&Quantity)),
    (3, "phase", Text),
    (4, "conditions", List(&Nested(NODE_CONDITION))),
    (5, "addresses", List(&Nested(ADDRESS))),
    (7, "nodeInfo", Nested(NODE_INFO)),
    (9, "volumesInUse", List(&Text)),
    (10, "volumesAttached", List(&Nested(VOLUME))),
    (13, "features", Nested(NODE_FEATURES)),
];

const NODE_CONDITION: Message = &[
    (1, "type", Text),
    (2, "status", Text),
    (3, "lastHeartbeatTime", Time),
    (4, "lastTransitionTime", Time),
    (5, "reason", Text),
    (6, "message", Text),
];

const ADDRESS: Message = &[(1, "type", Text), (2, "address", Text)];

const NODE_INFO: Message = &[
    (1, "machineID", Text),
    (2, "systemUUID", Text),
    (3, "bootID", Text),
    (4, "kernelVersion", Text),
    (5, "osImage", Text),
    (6, "containerRuntimeVersion", Text),
    (7, "kubeletVersion", Text),
    (8, "kubeProxyVersion", Text),
    (9, "operatingSystem", Text),
    (10, "architecture", Text),
    (11, "swap", Nested(&[(1, "capacity", Int)])),
];

const VOLUME: Message = &[(1, "name", Text), (2, "devicePath", Text)];

const NODE_FEATURES: Message = &[(1, "supplementalGroupsPolicy", Bool)];

pub const CRD: Message = &[
    (1, "metadata", Nested(METADATA)),
    (2, "spec", Nested(CRD_SPEC)),
    (3, "status", Nested(CRD_STATUS)),
];

const CRD_SPEC: Message = &[
    (1, "group", Text),
    (3, "names", Nested(NAMES)),
    (4, "scope", Text),
    (7, "versions", List(&Nested(VERSION))),
    (9, "conversion", Nested(CONVERSION)),
    (10, "preserveUnknownFields", Switch),
];

const NAMES: Message = &[
    (1, "plural", Text),
    (2, "singular", Text),
    (3, "shortNames", List(&Text)),
    (4, "kind", Text),
    (5, "listKind", Text),
    (6, "categories", List(&Text)),
];

const VERSION: Message = &[
    (1, "name", Text),
    (2, "served", Bool),
    (3, "storage", Bool),
    (4, "schema", Nested(SCHEMA)),
    (5, "subresources", Nested(SUBRESOURCES)),
    (7, "deprecated", Switch),
    (8, "deprecationWarning", Text),
    (9, "selectableFields", List(&Nested(SELECTABLE_FIELD))),
];

/// Only enough to tell whether the kind has a status.
const SCHEMA: Message = &[(1, "openAPIV3Schema", Nested(SCHEMA_ROOT))];

const SCHEMA_ROOT: Message = &[
    (29, "properties", Map(&Nested(&[]))),
    (38, "x-kubernetes-preserve-unknown-fields", Bool),
];

const SUBRESOURCES: Message = &[(1, "status", Nested(&[])), (2, "scale", Nested(SCALE))];

const SCALE: Message = &[
    (1, "specReplicasPath", Text),
    (2, "statusReplicasPath", Text),
    (3, "labelSelectorPath", Text),
];

const SELECTABLE_FIELD: Message = &[(1, "jsonPath", Text)];

const CONVERSION: Message = &[(1, "strategy", Text), (2, "webhook", Nested(WEBHOOK))];

const WEBHOOK: Message = &[
    (2, "clientConfig", Nested(CLIENT_CONFIG)),
    (3, "conversionReviewVersions", List(&Text)),
];

const CLIENT_CONFIG: Message = &[
    (1, "service", Nested(SERVICE)),
    (2, "caBundle", Base64),
    (3, "url", Text),
];

const SERVICE: Message = &[
    (1, "namespace", Text),
    (2, "name", Text),
    (3, "path", Text),
    (4, "port", Int),
];

const CRD_STATUS: Message = &[
    (1, "conditions", List(&Nested(CONDITION))),
    (2, "acceptedNames", Nested(NAMES)),
    (3, "storedVersions", List(&Text)),
];

const CONDITION: Message = &[
    (1, "type", Text),
    (2, "status", Text),
    (3, "lastTransitionTime", Time),
    (4, "reason", Text),
    (5, "message", Text),
];
