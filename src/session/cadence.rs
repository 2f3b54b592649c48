//! When a machine is read again: soon after each change of the answer, and ever less often while that stands.

use std::time::Duration;

use tokio::{
    sync::watch::{Receiver, error::RecvError},
    time::{Instant, sleep, timeout},
};

/// A program that fails mostly does so within seconds, so the first readings after a quiet time are closer together.
const QUICK_READINGS: u32 = 4;
const QUICK_INTERVAL: Duration = Duration::from_secs(3);
const SHORT_INTERVAL: Duration = Duration::from_secs(10);
/// A program may take this long after a change to stop, start again and fail.
const UNSETTLED: Duration = Duration::from_mins(1);
const INTERVAL: Duration = Duration::from_mins(1);
const LONGEST_INTERVAL: Duration = Duration::from_mins(8);

pub(super) struct Cadence {
    interval: Duration,
    quick_readings_left: u32,
    unsettled_until: Instant,
}

impl Default for Cadence {
    fn default() -> Self {
        Self {
            interval: INTERVAL,
            quick_readings_left: QUICK_READINGS,
            unsettled_until: Instant::now(),
        }
    }
}

impl Cadence {
    /// Until the next reading is due. It fails when the session has ended.
    pub async fn wait(&mut self, changes: &mut Receiver<()>) -> Result<(), RecvError> {
        let shortest = self.shortest();
        sleep(shortest).await;
        let rest = self.interval.saturating_sub(shortest);
        let rest = rest.mul_f64(1.0 + fastrand::f64() / 4.0);
        if let Ok(change) = timeout(rest, changes.changed()).await {
            change?;
            self.interval = shortest;
            self.unsettled_until = Instant::now() + UNSETTLED;
        }
        Ok(())
    }

    pub fn note(&mut self, was_read: bool) {
        if !was_read {
            self.quick_readings_left = 0;
            self.interval = (self.interval * 2).clamp(SHORT_INTERVAL * 2, LONGEST_INTERVAL);
        } else if Instant::now() < self.unsettled_until {
            self.quick_readings_left = self.quick_readings_left.saturating_sub(1);
            self.interval = self.shortest();
        } else {
            self.quick_readings_left = QUICK_READINGS;
            self.interval = INTERVAL.min(self.interval * 2);
        }
    }

    fn shortest(&self) -> Duration {
        match self.quick_readings_left {
            0 => SHORT_INTERVAL,
            _ => QUICK_INTERVAL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds between readings, of which each is preceded by a change or not, and works or not.
    async fn intervals(readings: &[(bool, bool)]) -> Vec<u64> {
        let (sender, mut changes) = tokio::sync::watch::channel(());
        let mut cadence = Cadence::default();
        let mut intervals = Vec::new();
        for (has_changed, was_read) in readings {
            if *has_changed {
                sender.send_replace(());
            }
            let began = Instant::now();
            cadence.wait(&mut changes).await.unwrap();
            intervals.push(began.elapsed().as_secs());
            cadence.note(*was_read);
        }
        intervals
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_that_keeps_changing_gets_only_a_few_quick_readings() {
        let intervals = intervals(&[(true, true); 7]).await;
        assert_eq!(intervals, [3, 3, 3, 3, 10, 10, 10]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_that_stands_is_read_once_a_minute_and_its_next_change_quickly() {
        let mut readings = vec![(false, true); 16];
        (readings[0].0, readings[15].0) = (true, true);
        let intervals = intervals(&readings).await;
        assert_eq!(intervals[..6], [3, 3, 3, 3, 10, 10]);
        assert!((60..75).contains(&intervals[14]), "{intervals:?}");
        assert_eq!(intervals[15], 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_machine_that_does_not_answer_is_asked_ever_less_often() {
        let intervals = intervals(&[(false, false); 6]).await;
        assert!((480..600).contains(&intervals[5]), "{intervals:?}");
    }
}
