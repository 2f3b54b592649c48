//! The one repair that a root's evidence chooses, as steps that the cluster can show to be done.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{
    diagnose::map::Part,
    model::{ObjectId, machine::Program, view::Operand},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    /// An order, such as "Start the kubelet on master-1".
    pub title: String,
    /// Whether this project's tests run it on a real cluster of this distribution.
    pub is_tried: bool,
    pub steps: Vec<FixStep>,
    /// What the engineer must judge first, since the evidence cannot.
    pub only_if: Option<String>,
    /// What is left to do after the cure.
    pub later: Vec<FixStep>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FixStep {
    /// What to do, in a sentence.
    pub action: String,
    /// Runs as it stands, in a POSIX shell with no terminal. There is none for a step that only a person can take.
    pub command: Option<String>,
    /// Whether the command changes the cluster or a machine.
    pub mutates: bool,
    /// Whether it discards data or removes a member.
    pub is_irreversible: bool,
    pub done: Done,
    /// What may fail for a while because of this step.
    #[serde(skip)]
    pub disturbs: Vec<Part>,
    /// Set for a temporary bypass: what will show that it has been undone.
    pub bypass_until: Option<Done>,
}

/// What the cluster or a machine shows once a step has been taken. A `String` alone is the name of a node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Done {
    /// Nothing shows it, as with a copy that is kept. It is done once a later step is.
    #[default]
    Unseen,
    NodeReady(String),
    Runs(Program, String),
    /// `pointer` is a JSON pointer. Without a value, the field is absent or null.
    Field {
        object: ObjectId,
        pointer: String,
        value: Option<String>,
    },
    Gone(ObjectId),
    /// A static pod's operator has made a revision later than `after`, and with a node, that node runs it.
    Revision {
        #[serde(deserialize_with = "operand_name")]
        operand: OperandName,
        after: i64,
        node: Option<String>,
    },
    ApiAnswers,
    /// The finding that the fix is for.
    Cleared,
}

/// Spelt out, it would make serde borrow from its input.
type OperandName = &'static str;

fn operand_name<'de, D: Deserializer<'de>>(stored: D) -> Result<OperandName, D::Error> {
    let operand = operand_named(&String::deserialize(stored)?);
    Ok(operand.ok_or(D::Error::custom("no such static pod"))?.name)
}

pub fn operand_named(name: &str) -> Option<&'static Operand> {
    Operand::ALL
        .into_iter()
        .find(|operand| operand.name == name)
}

impl Fix {
    pub fn new(title: impl Into<String>, steps: impl IntoIterator<Item = FixStep>) -> Self {
        Self {
            title: title.into(),
            steps: steps.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl FixStep {
    /// A step that only a person can take.
    pub fn by_hand(action: impl Into<String>) -> Self {
        Self::running(action, None, false)
    }

    /// Unless it `mutates`, its command only reads, or waits.
    pub fn running(action: impl Into<String>, command: Option<String>, mutates: bool) -> Self {
        Self {
            action: action.into(),
            mutates: mutates && command.is_some(),
            command,
            ..Self::default()
        }
    }
}

/// A clause, to follow "done when".
impl fmt::Display for Done {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unseen => f.write_str("it ends without an error"),
            Self::NodeReady(node) => write!(f, "{node} is Ready"),
            Self::Runs(program, node) => write!(f, "{program} runs on {node}"),
            Self::Field {
                object,
                pointer,
                value,
            } => {
                let field = pointer.rsplit('/').next().unwrap_or(pointer);
                match value {
                    Some(value) => write!(f, "{field} of {object} is {value}"),
                    None => write!(f, "{object} has no {field}"),
                }
            }
            Self::Gone(object) => write!(f, "{object} is gone"),
            Self::Revision {
                operand,
                after,
                node,
            } => match node {
                Some(node) => write!(f, "{node} runs a revision of {operand} after {after}"),
                None => write!(f, "{operand} has a revision after {after}"),
            },
            Self::ApiAnswers => f.write_str("the API answers"),
            Self::Cleared => f.write_str("this finding is gone"),
        }
    }
}
