//! One entry of an object's `status.conditions`.

use std::fmt;

use serde_json::Value;

use super::{Json, Time, text};

#[derive(Clone, Copy, Debug)]
pub struct Condition<'a>(pub &'a Value);

impl<'a> Condition<'a> {
    pub fn name(self) -> &'a str {
        self.0.text("type")
    }

    /// YAML written by hand may leave `True` unquoted, or in lower case.
    pub fn status(self) -> &'a str {
        match self.0.at("status") {
            Value::Bool(true) => "True",
            Value::Bool(false) => "False",
            Value::String(status) if status.eq_ignore_ascii_case("true") => "True",
            Value::String(status) if status.eq_ignore_ascii_case("false") => "False",
            other => other.text(""),
        }
    }

    pub fn reason(self) -> &'a str {
        self.0.text("reason")
    }

    pub fn message(self) -> &'a str {
        self.0.text("message").trim_start_matches('\u{feff}')
    }

    pub fn since(self) -> Option<Time> {
        self.0.time("lastTransitionTime")
    }

    pub fn is_true(self) -> bool {
        self.status() == "True"
    }

    pub fn is_false(self) -> bool {
        self.status() == "False"
    }

    /// For the conditions of Kubernetes and OpenShift themselves; `None` for those that are neither good nor bad.
    pub fn is_good(self) -> Option<bool> {
        let bad = ["Degraded", "Pressure", "Unavailable", "Failing", "Error"];
        let good = ["Ready", "Available", "Established", "Accepted", "Reachable"];
        if text::ends_with_any(self.name(), &bad) {
            return Some(self.is_false());
        }
        text::ends_with_any(self.name(), &good).then(|| self.is_true())
    }
}

impl fmt::Display for Condition<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        for (before, part, after) in [
            ("=", self.status(), ""),
            (" (", self.reason(), ")"),
            (": ", self.message(), ""),
        ] {
            if !part.is_empty() {
                write!(f, "{before}{}{after}", text::brief(part, 1500))?;
            }
        }
        Ok(())
    }
}
