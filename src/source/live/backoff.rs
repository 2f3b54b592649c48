//! Delays with jitter, so that many watches, and many engineers' dashboards, do not return all at once.

use std::time::Duration;

pub struct Backoff {
    first: Duration,
    longest: Duration,
    failures: u32,
}

impl Backoff {
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self {
            first,
            longest,
            failures: 0,
        }
    }

    pub fn next(&mut self) -> Duration {
        let delay = self.first.saturating_mul(1 << self.failures.min(16));
        self.failures += 1;
        jitter(delay.min(self.longest))
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }
}

/// Between `delay` and half as much again.
pub fn jitter(delay: Duration) -> Duration {
    delay.mul_f64(1.0 + fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_their_cap() {
        let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(8));
        for least in [1, 2, 4, 8, 8]
            .into_iter()
            .chain([8; 40])
            .map(Duration::from_secs)
        {
            assert!((least..=least * 3 / 2).contains(&backoff.next()));
        }
    }
}
