//! What is known of each fault, as data: `assets/catalogue/`, and the rows of a site's own config.

mod area;
pub mod pages;
pub mod releases;
pub mod repair;
mod rule;
mod setup;
mod severity;
mod step;
#[cfg(test)]
mod tests;
pub mod when;

use std::{collections::BTreeMap, ops::Deref, sync::LazyLock};

use serde::{
    Deserialize,
    de::{DeserializeOwned, IntoDeserializer, value},
};

pub use self::{
    area::Area,
    rule::{Decision, Mistake, Role, Rule},
    setup::Setup,
    severity::{Confidence, Severity},
    step::Step,
};

macro_rules! files {
    ($($name:literal),*) => {
        [$(include_str!(concat!("../../../assets/catalogue/", $name, ".toml"))),*]
    };
}

/// From the foundations up: of two equally bad roots, the earlier one comes first.
const AREAS: [&str; 18] = files!(
    "node",
    "etcd",
    "certificate",
    "config",
    "overload",
    "apiserver",
    "endpoint",
    "image",
    "network",
    "webhook",
    "apiservice",
    "revision",
    "operator",
    "upgrade",
    "crd",
    "controller",
    "resource",
    "client"
);

fn built_in<T: DeserializeOwned>(file: &str) -> T {
    toml::from_str(file).expect("tests read the catalogue")
}

#[derive(Deserialize)]
struct Shared {
    known_words: String,
    mistakes: BTreeMap<String, Mistake>,
    decisions: BTreeMap<String, Vec<Decision>>,
}

static SHARED: LazyLock<Shared> = LazyLock::new(|| built_in(files!("advice")[0]));

/// What a mistyped word may have meant.
pub fn known_words<'w>() -> impl Iterator<Item = &'w str> {
    SHARED.known_words.split_whitespace()
}

pub static ALL: LazyLock<Vec<&'static Rule>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        fault: Vec<Rule>,
    }
    let rows = AREAS
        .into_iter()
        .flat_map(|file| built_in::<File>(file).fault);
    let ranked = (1..).zip(rows).map(|(rank, rule)| Rule { rank, ..rule });
    ranked
        .map(|rule| rule.admit().expect("tests read the catalogue"))
        .collect()
});

/// How code names its row.
pub struct RuleId(pub &'static str);

impl Deref for RuleId {
    type Target = Rule;

    fn deref(&self) -> &Rule {
        Rule::find(self.0).expect("a test holds the ids in the code to the catalogue")
    }
}

/// The ids that have taken the place of one that an earlier release gave, the closest first.
pub fn successors(retired: &str) -> &'static [String] {
    static RETIRED: LazyLock<BTreeMap<String, Vec<String>>> =
        LazyLock::new(|| built_in(files!("retired")[0]));
    RETIRED.get(retired).map_or(&[], Vec::as_slice)
}

impl Rule {
    pub fn find(id: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|rule| rule.id == id)
    }

    pub fn admit_the_sites(self) -> Result<&'static Self, String> {
        if Self::find(self.id).is_some() || !successors(self.id).is_empty() {
            return Err(format!(
                "the id {} is built in; give your row another",
                self.id
            ));
        }
        if self.when.wording().is_none() {
            return Err(
                "it needs a `when`: process, log, condition, workload or accused".to_owned(),
            );
        }
        self.admit()
    }

    /// Checks a row that has just been read, and gives it the shared advice that it names.
    fn admit(mut self) -> Result<&'static Self, String> {
        let (area, _) = self
            .id
            .split_once('.')
            .ok_or("an id is AREA.name, such as etcd.our-fault")?;
        self.area = Area::deserialize(area.into_deserializer())
            .map_err(|error: value::Error| format!("an id starts with its area: {error}"))?;
        for name in &self.also {
            let shared = SHARED
                .decisions
                .get(name)
                .ok_or(format!("no shared decision is called {name:?}"))?;
            self.decisions.extend(shared.iter().cloned());
        }
        for entry in &self.avoid {
            let own = entry.contains(' ').then(|| Mistake {
                warning: entry.clone(),
                on: None,
            });
            let mistake = SHARED.mistakes.get(entry).cloned().or(own);
            let unknown = format!("{entry:?} is neither a sentence nor a shared warning");
            self.mistakes.push(mistake.ok_or(unknown)?);
        }
        if !self.link.contains("://") && !pages::exists(&self.link) {
            return Err(format!("the link {:?} is no URL", self.link));
        }
        self.check_its_detectors()?;
        self.check_its_commands()?;
        Ok(Box::leak(Box::new(self)))
    }

    fn check_its_detectors(&self) -> Result<(), String> {
        for blanks in self.when.blanks() {
            let pieces = self.summary.split('{').skip(1);
            let mut used = pieces.map(|piece| piece.split('}').next().unwrap_or(piece));
            if self.summary.is_empty() || used.any(|name| !blanks.contains(&name)) {
                return Err(format!(
                    "it needs a summary, with no blanks but {{{}}}",
                    blanks.join("}, {")
                ));
            }
        }
        let reads_lines = self.when.process.is_some() || self.when.log.is_some();
        if reads_lines && self.fires.is_empty() {
            return Err("`fires` must give a line that it is meant to match".to_owned());
        }
        if let Some(line) = self.fires.iter().find(|line| !self.matches(line)) {
            return Err(format!("its words are not in its own example {line:?}"));
        }
        match self.lookalikes.iter().find(|line| self.matches(line)) {
            Some(line) => Err(format!("it also matches its lookalike {line:?}")),
            None => Ok(()),
        }
    }

    fn check_its_commands(&self) -> Result<(), String> {
        let named = self.decisions.iter().flat_map(|decision| &decision.repair);
        if let Some(name) = named
            .chain(&self.fixes)
            .find(|name| repair::named(name).is_empty())
        {
            return Err(format!("no repair is called {name:?}"));
        }
        for decision in &self.decisions {
            let given = [&decision.look, &decision.change, &decision.repair];
            if given.into_iter().flatten().count() != 1 {
                let when = &decision.when;
                return Err(format!(
                    "the decision {when:?} needs one of look, change and repair"
                ));
            }
        }
        if self
            .next
            .iter()
            .any(|next| next.run.is_some() == next.kubectl.is_some())
        {
            return Err("each of `next` needs either run or kubectl".to_owned());
        }
        Ok(())
    }
}
