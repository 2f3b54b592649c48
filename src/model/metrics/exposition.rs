//! Prometheus' text format, and the histograms in it.

use serde::{Deserialize, Serialize};

/// Kubernetes' and etcd's histograms have about twenty.
const MAX_BUCKETS: usize = 64;

/// One line, such as `name{label="value"} 12`. Most lines are of no interest, so only the name is read at once.
#[derive(Clone, Copy)]
pub struct MetricLine<'a> {
    pub name: &'a str,
    rest: &'a str,
}

impl<'a> MetricLine<'a> {
    pub fn new(line: &'a str) -> Self {
        let end_of_name = memchr::memchr2(b'{', b' ', line.as_bytes()).unwrap_or(0);
        let (name, rest) = line.split_at(end_of_name);
        Self { name, rest }
    }

    pub fn label(self, key: &str) -> Option<&'a str> {
        let mut rest = self.rest.strip_prefix('{')?;
        loop {
            let (name, after_name) = rest.split_once('"')?;
            let (value, after_value) = after_name.split_once('"')?;
            if name.trim_start_matches(',').strip_suffix('=') == Some(key) {
                return Some(value);
            }
            rest = after_value;
        }
    }

    /// `None` unless it is a plausible count or size.
    pub fn value(self) -> Option<f64> {
        let figures = self.rest.rsplit('}').next()?;
        let value: f64 = figures.split_ascii_whitespace().next()?.parse().ok()?;
        (0.0..1e18).contains(&value).then_some(value)
    }
}

/// Durations, counted since their process started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Histogram {
    /// Each upper bound in seconds, ascending, with how many took no longer.
    pub buckets: Vec<(f64, f64)>,
    pub count: f64,
}

impl Histogram {
    /// Adds a `_bucket` line to those with the same bound.
    pub fn add(&mut self, line: MetricLine<'_>) {
        let bound = line.label("le").and_then(|le| le.parse::<f64>().ok());
        let (Some(bound), Some(count)) = (bound, line.value()) else {
            return;
        };
        if !bound.is_finite() {
            self.count += count;
            return;
        }
        let buckets = &mut self.buckets;
        match buckets.binary_search_by(|(known, _)| known.total_cmp(&bound)) {
            Ok(index) => buckets[index].1 += count,
            Err(index) if buckets.len() < MAX_BUCKETS => buckets.insert(index, (bound, count)),
            Err(_) => {}
        }
    }

    /// The 99th percentile of what was counted after `earlier`, interpolated as `histogram_quantile` does.
    pub fn p99_since(&self, earlier: &Self) -> Option<f64> {
        let rank = (self.count - earlier.count) * 0.99;
        if rank <= 0.0 {
            return None;
        }
        let mut lower_bound = 0.0;
        let mut below = 0.0;
        for &(bound, total) in &self.buckets {
            let before = earlier.buckets.iter().find(|(known, _)| *known == bound);
            let count = total - before.map_or(0.0, |(_, count)| *count);
            if count >= rank {
                let share = (rank - below) / (count - below);
                return Some(lower_bound + (bound - lower_bound) * share);
            }
            lower_bound = bound;
            below = count;
        }
        self.buckets.last().map(|(bound, _)| *bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn histogram(fast: u32, slow: u32, slowest: u32) -> Histogram {
        let mut histogram = Histogram::default();
        for (le, count) in [
            ("0.1", fast),
            ("1", fast + slow),
            ("+Inf", fast + slow + slowest),
        ] {
            histogram.add(MetricLine::new(&format!("a_bucket{{le=\"{le}\"}} {count}")));
        }
        histogram
    }

    #[test]
    fn a_label_is_found_by_its_whole_name() {
        let line = MetricLine::new(r#"a{subresource="x,y=z",resource="pods"} 3 1700000000"#);
        assert_eq!(line.label("resource"), Some("pods"));
        assert_eq!(line.label("verb"), None);
        assert_eq!(line.value(), Some(3.0));
    }

    #[test]
    fn a_percentile_is_of_the_requests_since_the_earlier_sample() {
        let p99 = histogram(9000, 100, 0).p99_since(&histogram(9000, 0, 0));
        assert_eq!(p99.map(|seconds| (seconds * 1000.0).round()), Some(991.0));
    }

    #[test]
    fn what_is_slower_than_every_bucket_counts_as_the_last_bound() {
        assert_eq!(
            histogram(1, 0, 9).p99_since(&Histogram::default()),
            Some(1.0)
        );
    }

    #[test]
    fn without_requests_there_is_no_percentile() {
        assert_eq!(histogram(5, 0, 0).p99_since(&histogram(5, 0, 0)), None);
    }
}
