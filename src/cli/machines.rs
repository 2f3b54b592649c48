//! `--node` and `--this-node`.

use std::io::{self, IsTerminal};

use color_eyre::eyre::{Result, bail};

use super::{context::Context, output};
use crate::{
    model::machine::MachineOrigin,
    session::MachineSource,
    source::{Prompts, live::AccessError},
};

impl Context {
    /// Whether the machines are diagnosed alone, now that the cluster cannot be opened.
    pub fn goes_on_without_a_cluster(&self, error: &AccessError) -> bool {
        let was_chosen = self.global.kubeconfig.is_some() || self.global.context.is_some();
        let names_machines = self.global.this_node || !self.global.nodes.is_empty();
        if !names_machines || (was_chosen && !matches!(error, AccessError::Credentials(_))) {
            return false;
        }
        if !matches!(error, AccessError::Missing(_)) {
            output::note(&format!("the API is not asked: {error}"));
        }
        true
    }

    /// A machine that cannot be read is an error only if nothing else is left to diagnose.
    pub async fn open_machines(&self, has_a_cluster: bool) -> Result<Vec<MachineSource>> {
        let mut origins =
            Vec::from_iter(self.global.this_node.then_some(MachineOrigin::ThisMachine));
        for origin in self.global.nodes.iter().cloned().map(MachineOrigin::Ssh) {
            if !origins.contains(&origin) {
                origins.push(origin);
            }
        }
        let is_interactive = io::stdin().is_terminal() && io::stderr().is_terminal();
        if is_interactive && !origins.is_empty() {
            let addresses: Vec<_> = origins.iter().filter_map(MachineOrigin::address).collect();
            output::note(&format!("reading {}", addresses.join(", ")));
        }
        let prompts = if is_interactive {
            Prompts::Allowed
        } else {
            Prompts::Never
        };
        let machines = MachineSource::open_all(origins, prompts).await;
        let problems: Vec<_> = machines.iter().filter_map(MachineSource::problem).collect();
        if !has_a_cluster && problems.len() == machines.len() {
            bail!(problems.join("; "));
        }
        for problem in &problems {
            output::note(problem);
        }
        Ok(machines)
    }
}
