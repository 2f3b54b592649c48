//! Forgiving access to Kubernetes JSON: a missing, null or mistyped field reads as empty.

use serde_json::Value;

use super::Time;

/// Reads fields by dotted path, such as `status.conditions`. The empty path is the value itself.
pub trait Json {
    fn json(&self) -> &Value;

    fn at(&self, path: &str) -> &Value {
        let mut value = self.json();
        let mut rest = path;
        // This is the hottest loop of all, and `str::split` would take most of its time.
        while !rest.is_empty() && !value.is_null() {
            let end = rest.bytes().position(|byte| byte == b'.');
            let (key, after) = rest.split_at(end.unwrap_or(rest.len()));
            value = field(value, key);
            rest = after.get(1..).unwrap_or_default();
        }
        value
    }

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn int(&self, path: &str) -> Option<i64> {
        match self.at(path) {
            Value::String(text) => text.parse().ok(),
            // Some tools write every number with a point.
            Value::Number(number) if number.is_f64() => {
                number.to_string().strip_suffix(".0")?.parse().ok()
            }
            other => other.as_i64(),
        }
    }

    fn flag(&self, path: &str) -> bool {
        self.at(path) == true
    }

    fn time(&self, path: &str) -> Option<Time> {
        parse_time(self.text(path))
    }

    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts<'a>(&'a self, path: &str) -> impl Iterator<Item = &'a str> + use<'a, Self> {
        self.items(path).iter().filter_map(Value::as_str)
    }

    /// One field of each item of a list.
    fn texts_in(&self, list: &str, field: &'static str) -> impl Iterator<Item = &str> {
        self.items(list).iter().map(move |item| item.text(field))
    }

    /// The items of a list within each item of a list.
    fn items_in(&self, list: &str, inner: &'static str) -> impl Iterator<Item = &Value> {
        self.items(list)
            .iter()
            .flat_map(move |item| item.items(inner))
    }

    /// The first item of a list whose `field` is `wanted`.
    fn item_with(&self, list: &str, field: &str, wanted: &str) -> Option<&Value> {
        self.items(list)
            .iter()
            .find(|item| item.text(field) == wanted)
    }

    fn keys(&self, path: &str) -> impl Iterator<Item = &str> {
        self.entries(path).map(|(key, _)| key.as_str())
    }

    fn entries<'a>(
        &'a self,
        path: &str,
    ) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a, Self> {
        self.at(path).as_object().into_iter().flatten()
    }
}

impl Json for Value {
    fn json(&self) -> &Value {
        self
    }
}

/// The same as `value[key]`. Most objects have few fields, and comparing their lengths first skips nearly all of them.
fn field<'a>(value: &'a Value, key: &str) -> &'a Value {
    const FEW: usize = 16;
    match value {
        Value::Object(fields) if fields.len() <= FEW => {
            let found = fields.iter().find(|(name, _)| *name == key);
            found.map_or(&Value::Null, |(_, field)| field)
        }
        _ => &value[key],
    }
}

/// Parses RFC 3339. Go's zero time and the epoch mean "not set".
pub fn parse_time(text: &str) -> Option<Time> {
    // The second, lenient form takes an offset without its colon.
    let time = chrono::DateTime::parse_from_rfc3339(text).or_else(|_| text.parse());
    Some(time.ok()?.to_utc()).filter(|time| time.timestamp() > 0)
}

/// A resource quantity such as `250m` or `16Gi`, in cores or bytes.
pub fn parse_quantity(text: &str) -> Option<f64> {
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let scale = match suffix {
        "" => 1.0,
        "n" => 1e-9,
        "u" => 1e-6,
        "m" => 1e-3,
        _ => {
            let power = "KMGTPE".find(suffix.chars().next()?.to_ascii_uppercase())? + 1;
            let base: f64 = if suffix.ends_with('i') { 1024.0 } else { 1e3 };
            base.powi(i32::try_from(power).ok()?)
        }
    };
    Some(number.parse::<f64>().ok()? * scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_read_in_cores_and_bytes() {
        let read = ["250m", "2", "1Ki", "3M", "1e3", "lots"].map(parse_quantity);
        assert_eq!(
            read,
            [
                Some(0.25),
                Some(2.0),
                Some(1024.0),
                Some(3e6),
                Some(1e3),
                None
            ]
        );
    }
}
