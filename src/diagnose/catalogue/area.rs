//! Where a fault lies, which is the first half of its id.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    #[default]
    Node,
    Etcd,
    Certificate,
    Endpoint,
    Revision,
    Config,
    ApiServer,
    Operator,
    Network,
    Image,
    Webhook,
    ApiService,
    Overload,
    Upgrade,
    Crd,
    Controller,
    Resource,
    Client,
}
