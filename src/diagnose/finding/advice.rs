//! What a rule tells the repairs of its row.

use super::Finding;
use crate::{diagnose::advice::Fact, model::machine::Program};

impl Finding {
    /// Fills a blank of its repairs, unless that has been filled.
    pub fn with(mut self, blank: &'static str, fact: impl Into<Fact>) -> Self {
        self.advice.case.add(blank, fact);
        self
    }

    /// The program that its repair is to.
    pub fn acts_on(mut self, program: Program) -> Self {
        self.advice.case.program = Some(program);
        self
    }

    /// The same, unless another has been named.
    pub fn or_on(mut self, program: Program) -> Self {
        self.advice.case.program.get_or_insert(program);
        self
    }

    pub fn repaired_on(mut self, node: &str) -> Self {
        self.advice.case.node = Some(node.to_owned());
        self
    }

    /// What tempts in this incident. It comes before the rule's general warnings.
    pub fn avoid(mut self, advice: impl Into<String>) -> Self {
        self.advice.avoid.push(advice.into());
        self
    }

    /// Replaces the rule's recovery and warnings, where those would do harm.
    pub fn recover_by(mut self, recovery: &'static str) -> Self {
        self.advice.recovery = recovery;
        self
    }

    pub fn fixed_when(mut self, sign: impl Into<String>) -> Self {
        self.advice.fixed_when = Some(sign.into());
        self
    }
}
