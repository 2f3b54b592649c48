use crate::model::view::{Operand, Pod};

/// Where a failed call was made from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// With its node, if it is known which server it was.
    ApiServer(Option<String>),
    Node(String),
    #[default]
    Unknown,
}

impl Origin {
    pub fn of(pod: Pod<'_>) -> Self {
        let node = pod.scheduled_to().map(str::to_owned);
        if Operand::API_SERVER.runs_in(pod.0) {
            Self::ApiServer(node)
        } else {
            node.map_or(Self::Unknown, Self::Node)
        }
    }

    pub fn node(&self) -> Option<&str> {
        match self {
            Self::ApiServer(node) => node.as_deref(),
            Self::Node(node) => Some(node),
            Self::Unknown => None,
        }
    }

    pub fn is_an_api_server(&self) -> bool {
        matches!(self, Self::ApiServer(_))
    }
}
