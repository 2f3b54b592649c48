//! The config file. config.example.toml documents every key, and a test holds it to the defaults.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, eyre};
use etcetera::BaseStrategy;
use serde::Deserialize;
use toml::Spanned;

use crate::{
    diagnose::{Accepted, Rule, Settings, Thresholds, catalogue, id_matches},
    model::health::HealthRule,
    source::{encoding, live::Probing},
    ui::{Notify, Palette},
};

const VERSION: u32 = 1;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Version,
    thresholds: Thresholds,
    pub display: Display,
    pub history: History,
    probes: Probes,
    contexts: BTreeMap<String, Probes>,
    runbooks: BTreeMap<Spanned<String>, String>,
    pub health: Vec<HealthRule>,
    accepted: Vec<Acceptance>,
    fault: Vec<SiteRule>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Display {
    pub theme: Palette,
    pub ascii: bool,
    pub notify: Notify,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    pub save_incidents: bool,
}

impl Default for History {
    fn default() -> Self {
        Self {
            save_incidents: true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Probes {
    interval: Option<Interval>,
    direct: Option<bool>,
    backends: Option<Vec<BackendAddress>>,
    prometheus: Option<Url>,
    prometheus_gets_credentials: Option<bool>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Acceptance {
    id: Spanned<String>,
    subject: Option<String>,
    context: Option<String>,
    reason: String,
    until: Day,
}

impl Config {
    /// A file that was asked for must exist; the default one need not.
    pub fn load(chosen: Option<&Path>) -> Result<Self> {
        let usual = || {
            let base = etcetera::choose_base_strategy().ok()?;
            Some(base.config_dir().join("kubevitals").join("config.toml"))
                .filter(|own| own.exists())
        };
        let Some(path) = chosen.map(Path::to_owned).or_else(usual) else {
            return Ok(Self::default());
        };
        let name = path.display();
        let bytes =
            std::fs::read(&path).wrap_err_with(|| format!("cannot read the config {name}"))?;
        Self::parse(&encoding::decode(&bytes)).wrap_err_with(|| format!("bad config {name}"))
    }

    fn parse(text: &str) -> Result<Self> {
        let at = |start: usize, message: &str| {
            let line = text.get(..start).unwrap_or_default().matches('\n').count();
            let written = text.lines().nth(line).unwrap_or_default().trim();
            eyre!("line {} ({written}): {message}", line + 1)
        };
        let config: Self = toml::from_str(text)
            .map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
        let accepted = config.accepted.iter().map(|own| &own.id);
        if let Some(id) = accepted.clone().find(|id| id.get_ref().contains('*')) {
            let why = "a `*` would accept faults that nobody has seen yet; name one id";
            return Err(at(id.span().start, why));
        }
        let settings = config.settings();
        let is_known = |id: &String| settings.rules().any(|rule| id_matches(id, rule.id));
        for id in accepted.chain(config.runbooks.keys()) {
            if !current_ids(id.get_ref()).iter().all(is_known) {
                let hint = "`kubevitals explain` lists them, and a `*` may stand only at the end";
                let why = format!("no finding has the id {:?}; {hint}", id.get_ref());
                return Err(at(id.span().start, &why));
            }
        }
        Ok(config)
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings {
            thresholds: self.thresholds.clone(),
            faults: self.fault.iter().map(|row| row.0).collect(),
            ..Settings::default()
        };
        for own in &self.accepted {
            for id in current_ids(own.id.get_ref()) {
                settings.accepted.push(Accepted {
                    id,
                    subject: own.subject.clone(),
                    context: own.context.clone(),
                    reason: own.reason.clone(),
                    until: own.until.0,
                });
            }
        }
        for (written, url) in &self.runbooks {
            for id in current_ids(written.get_ref()) {
                // A link of its own goes before one that it inherits.
                if id == *written.get_ref() || !settings.runbooks.contains_key(&id) {
                    settings.runbooks.insert(id, url.clone());
                }
            }
        }
        settings
    }

    /// A context's own keys go over the general ones.
    pub fn probing(&self, context: &str) -> Probing {
        let own = self.contexts.get(context).cloned().unwrap_or_default();
        let general = self.probes.clone();
        // The permission belongs to the URL that it stands beside.
        let inherited = general
            .prometheus_gets_credentials
            .filter(|_| own.prometheus.is_none());
        let interval = own.interval.or(general.interval);
        let backends = own.backends.or(general.backends).unwrap_or_default();
        Probing {
            prometheus: own.prometheus.or(general.prometheus).map(|url| url.0),
            prometheus_gets_credentials: own.prometheus_gets_credentials.or(inherited)
                == Some(true),
            interval: interval.map_or(Duration::from_secs(2), |interval| interval.0),
            direct: own.direct.or(general.direct).unwrap_or(true),
            backends: backends.into_iter().map(|address| address.0).collect(),
        }
    }
}

/// For the log and the remembered backends.
pub fn state_folder() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    let parent = base.state_dir().unwrap_or_else(|| base.data_dir());
    Some(parent.join("kubevitals"))
}

pub fn incidents_folder() -> Option<PathBuf> {
    Some(state_folder()?.join("incidents"))
}

/// Declares a value that is checked as it is read, so that an error can give its line.
macro_rules! checked {
    ($(#[$meta:meta])* $name:ident($inner:ty) from $written:literal as $type:ty, $check:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(try_from = $written)]
        pub struct $name(pub $inner);

        impl TryFrom<$type> for $name {
            type Error = String;

            fn try_from(written: $type) -> Result<Self, String> {
                let check: fn($type) -> Result<$inner, String> = $check;
                check(written).map(Self)
            }
        }
    };
}

checked!(Version(u32) from "u32" as u32, |version| match version {
    VERSION => Ok(version),
    _ => Err(format!("this kubevitals reads config version {VERSION}, not {version}")),
});

/// An id that an earlier release gave stands for its successors.
fn current_ids(written: &str) -> Vec<String> {
    match catalogue::successors(written) {
        [] => vec![written.to_owned()],
        successors => successors.to_vec(),
    }
}

checked!(SiteRule(&'static Rule) from "Rule" as Rule, Rule::admit_the_sites);

checked!(Interval(Duration) from "String" as String, |text| {
    let interval = humantime::parse_duration(&text).ok().filter(|interval| (1..=60).contains(&interval.as_secs()));
    interval.ok_or_else(|| format!("the interval must be from \"1s\" to \"60s\", not {text:?}"))
});

checked!(Url(http::Uri) from "String" as String, |text| {
    let url = text.parse().ok().filter(|url: &http::Uri| matches!(url.scheme_str(), Some("http" | "https")));
    url.ok_or_else(|| "it must be an http:// or https:// URL".to_owned())
});

checked!(Day(chrono::NaiveDate) from "toml::Value" as toml::Value, |value| {
    let date = value.as_datetime().map(ToString::to_string);
    let text = value.as_str().or(date.as_deref()).unwrap_or_default();
    text.parse().map_err(|_| "it must be a day, such as 2027-01-31".to_owned())
});

checked!(
    /// An API server's `host:port`.
    BackendAddress(String) from "String" as String, |text| {
    let bare = text.trim_start_matches("https://").trim_end_matches('/');
    let bracketed = if bare.parse::<std::net::Ipv6Addr>().is_ok() { format!("[{bare}]") } else { bare.to_owned() };
    match bracketed.parse::<http::uri::Authority>() {
        Ok(parsed) if parsed.as_str() == parsed.host() => Ok(format!("{parsed}:6443")),
        Ok(parsed) if parsed.port_u16().is_some() && !bare.contains('@') => Ok(bracketed),
        _ => Err(format!("{text:?} is no HOST or HOST:PORT")),
    }
});

impl Default for Version {
    fn default() -> Self {
        Self(VERSION)
    }
}

impl FromStr for BackendAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = include_str!("../config.example.toml");

    #[test]
    fn the_example_holds_the_defaults() {
        let (example, default) = (Config::parse(EXAMPLE).unwrap(), Config::default());
        assert_eq!(
            (example.settings(), &example.display, &example.health),
            (default.settings(), &default.display, &default.health)
        );
        assert_eq!(
            format!("{:?}", example.probing("any")),
            format!("{:?}", default.probing("any"))
        );
    }

    #[test]
    fn the_examples_commented_keys_are_valid() {
        let config = Config::parse(&EXAMPLE.replace("\n#: ", "\n")).unwrap();
        assert!(config.thresholds.etcd_quota_gib.is_some() && config.probes.prometheus.is_some());
        assert!(
            ![
                config.contexts.len(),
                config.runbooks.len(),
                config.health.len(),
                config.accepted.len()
            ]
            .contains(&0)
        );
    }

    #[test]
    fn version_1_is_read_whole() {
        let config = Config::parse(include_str!("../tests/fixtures/config-v1.toml")).unwrap();
        let probing = config.probing("prod");
        assert_eq!((probing.interval.as_secs(), probing.direct), (5, false));
        assert_eq!(
            probing.backends,
            ["127.0.0.11:6443", "[::1]:6443", "master.test:443"]
        );
        assert!(
            !probing.prometheus_gets_credentials
                && config.probing("other").prometheus_gets_credentials
        );
        assert_eq!(
            config.settings().accepted[0].until.to_string(),
            "2027-01-31"
        );
    }

    #[test]
    fn the_most_specific_runbook_wins() {
        let text = "[runbooks]\n'*' = 'any'\n'node.*' = 'area'\n'node.not-ready*' = 'start'\n'node.not-ready' = 'own'";
        let settings = Config::parse(text).unwrap().settings();
        assert_eq!(
            ["etcd.quorum-lost", "node.pressure", "node.not-ready"].map(|id| settings.runbook(id)),
            [Some("any"), Some("area"), Some("own")]
        );
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, expected) in [
            (
                "[display]\ncolour = 1",
                "line 2 (colour = 1): unknown field `colour`",
            ),
            (
                "\n[probes]\ninterval = '0s'",
                "line 3 (interval = '0s'): the interval must be",
            ),
            ("[probes]\nbackends = ['a:b']", "is no HOST"),
            ("[runbooks]\n'node.gone' = 'x'", "no finding has the id"),
            (
                "[runbooks]\n'*' = 'x'\n'etdc.*' = 'x'",
                "line 3 ('etdc.*' = 'x'): no finding has the id",
            ),
            ("[runbooks]\n'*.down' = 'x'", "only at the end"),
            (
                "[[accepted]]\nid = 'etcd.*'\nreason = 'a'\nuntil = 2027-01-31",
                "line 2 (id = 'etcd.*'): a `*` would accept",
            ),
            ("version = 2", "reads config version 1"),
            (
                "[[health]]\nkind = 'A.b.c'\nis = []\nhealth = 'healthy'",
                "either `field`",
            ),
        ] {
            let error = Config::parse(text).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_retired_id_stands_for_its_successors() {
        let text = "[runbooks]\n'etcd.space-alarm' = 'old'\n'etcd.no-majority' = 'old'\n'etcd.quorum-lost' = 'own'\n\
            [[accepted]]\nid = 'certificate.rejected'\nreason = 'known'\nuntil = 2027-01-31";
        let settings = Config::parse(text).unwrap().settings();
        assert_eq!(
            ["etcd.quota-exceeded", "etcd.quorum-lost"].map(|id| settings.runbook(id)),
            [Some("old"), Some("own")]
        );
        let accepted: Vec<_> = settings
            .accepted
            .iter()
            .map(|own| own.id.as_str())
            .collect();
        assert_eq!(
            accepted,
            ["certificate.expired", "certificate.other-authority"]
        );
    }

    #[test]
    fn a_bad_row_is_refused_with_its_line() {
        let good = "[runbooks]\n'etcd.ours' = 'a'\n[[fault]]\nid = 'etcd.ours'\nstep = 'etcd'\n\
            title = 'T'\nmeaning = 'M.'\n\
            recovery = 'R.'\nwhen.log.words = ['full']\nsummary = '{process}'\nfires = ['it is full']";
        assert_eq!(
            Config::parse(good).unwrap().settings().faults[0].id,
            "etcd.ours"
        );
        for (old, new, error) in [
            ("when.log.words", "when.log.word", "line 9 "),
            ("step = 'etcd'", "step = 'etc'", "line 5 "),
            (
                "{process}",
                "{who}",
                "line 3 ([[fault]]): it needs a summary, with no blanks but {process}",
            ),
            (
                "it is full",
                "it is empty",
                "line 3 ([[fault]]): its words are not in its own example",
            ),
            (
                "id = 'etcd.ours'",
                "id = 'site.ours'",
                "an id starts with its area",
            ),
            ("id = 'etcd.ours'", "id = 'etcd.slow-disk'", "is built in"),
            ("when.log.words = ['full']", "", "`when`"),
        ] {
            let said = Config::parse(&good.replace(old, new))
                .unwrap_err()
                .to_string();
            assert!(said.contains(error), "{said}");
        }
    }
}
