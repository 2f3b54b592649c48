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

use crate::{
    diagnose::{Accepted, Settings, Thresholds, id_matches, rules},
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
    probes: Probes,
    contexts: BTreeMap<String, Probes>,
    runbooks: BTreeMap<IdPattern, String>,
    pub health: Vec<HealthRule>,
    accepted: Vec<Acceptance>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Display {
    pub theme: Palette,
    pub ascii: bool,
    pub notify: Notify,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Probes {
    interval: Option<Interval>,
    direct: Option<bool>,
    backends: Option<Vec<Address>>,
    prometheus: Option<Url>,
    prometheus_gets_credentials: Option<bool>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Acceptance {
    id: FindingId,
    subject: Option<String>,
    context: Option<String>,
    reason: String,
    until: Day,
}

impl Config {
    /// A file that was asked for must exist; the default one need not.
    pub fn load(chosen: Option<&Path>) -> Result<Self> {
        let default = || {
            etcetera::choose_base_strategy()
                .ok()
                .map(|base| base.config_dir().join("kubevitals").join("config.toml"))
        };
        let Some(path) = chosen
            .map(Path::to_owned)
            .or_else(|| default().filter(|path| path.exists()))
        else {
            return Ok(Self::default());
        };
        let text = encoding::decode(
            &std::fs::read(&path)
                .wrap_err_with(|| format!("cannot read the config {}", path.display()))?,
        );
        Self::parse(&text).wrap_err_with(|| format!("bad config {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.get(..start).unwrap_or_default().matches('\n').count();
            eyre!(
                "line {} ({}): {}",
                line + 1,
                text.lines().nth(line).unwrap_or_default().trim(),
                error.message()
            )
        })
    }

    pub fn settings(&self) -> Settings {
        let accepted = self.accepted.iter().map(|own| Accepted {
            id: own.id.0.clone(),
            subject: own.subject.clone(),
            context: own.context.clone(),
            reason: own.reason.clone(),
            until: own.until.0,
        });
        let runbooks = self
            .runbooks
            .iter()
            .map(|(id, url)| (id.0.clone(), url.clone()));
        Settings {
            thresholds: self.thresholds.clone(),
            runbooks: runbooks.collect(),
            accepted: accepted.collect(),
        }
    }

    /// A context's own keys go over the general ones.
    pub fn probing(&self, context: &str) -> Probing {
        let (own, general) = (
            self.contexts.get(context).cloned().unwrap_or_default(),
            self.probes.clone(),
        );
        // The permission belongs to the URL that it stands beside.
        let alerts = if own.prometheus.is_some() {
            &own
        } else {
            &general
        };
        Probing {
            prometheus: alerts.prometheus.clone().map(|url| url.0),
            prometheus_gets_credentials: own
                .prometheus_gets_credentials
                .or(alerts.prometheus_gets_credentials)
                .unwrap_or(false),
            interval: own
                .interval
                .or(general.interval)
                .map_or(Duration::from_secs(2), |interval| interval.0),
            direct: own.direct.or(general.direct).unwrap_or(true),
            backends: own
                .backends
                .or(general.backends)
                .into_iter()
                .flatten()
                .map(|address| address.0)
                .collect(),
        }
    }
}

/// For the log and the remembered backends.
pub fn state_folder() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    Some(
        base.state_dir()
            .unwrap_or_else(|| base.data_dir())
            .join("kubevitals"),
    )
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

/// Every finding id in the file, and every pattern of ids, is checked here.
fn known_id(written: String) -> Result<String, String> {
    if rules::ALL.iter().any(|rule| id_matches(&written, rule.id)) {
        return Ok(written);
    }
    Err(format!(
        "no finding has the id {written:?}; `kubevitals explain` lists them, and a `*` may stand only at the end"
    ))
}

checked!(#[derive(Eq, PartialOrd, Ord)] IdPattern(String) from "String" as String, known_id);

checked!(FindingId(String) from "String" as String, |id| match id.contains('*') {
    true => Err(format!("{id:?} would accept faults that nobody has seen yet; name one id")),
    false => known_id(id),
});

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
    Address(String) from "String" as String, |text| {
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

impl FromStr for Address {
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
                "[[accepted]]\nid = 'etcd.*'",
                "line 2 (id = 'etcd.*'): \"etcd.*\" would accept",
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
}
