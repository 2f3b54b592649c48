//! Asks an API server whether it is ready, and whether it can reach etcd.

use std::time::{Duration, SystemTime};

use super::{client::Connection, request::Read};
use crate::model::{
    Time,
    probe::{Failure, Outcome, Question},
};

/// A failing etcd check takes up to nine seconds; less would mistake lost etcd for a hang.
pub const TIMEOUT: Duration = Duration::from_secs(10);

pub struct HealthAnswer {
    pub outcome: Outcome,
    /// How far the server's clock is ahead of ours.
    pub skew_seconds: Option<i64>,
}

impl HealthAnswer {
    /// Whether this answer of /readyz leaves etcd untested, as it does from OpenShift 4.19. /livez must then be asked.
    pub fn lacks_etcd(&self) -> bool {
        self.outcome
            .checks()
            .is_some_and(|checks| !checks.tests_etcd() && !checks.is_shutting_down())
    }

    pub fn take_etcd_from(&mut self, livez: HealthAnswer) {
        if let (Outcome::Answered(checks), Outcome::Answered(livez)) =
            (&mut self.outcome, livez.outcome)
        {
            checks.take_etcd_from(livez);
        }
    }
}

pub async fn ask(connection: &Connection, question: Question) -> Result<HealthAnswer, Failure> {
    let path = match question {
        Question::Readyz => "/readyz",
        Question::Livez => "/livez",
    };
    let read = Read::path(path).with("verbose", "");
    let mut response = connection.ask(&read, TIMEOUT).await?;
    let skew_seconds = skew_seconds(&response.headers);
    let body = response.text().await?;
    Ok(HealthAnswer {
        outcome: Outcome::parse(response.status.as_u16(), &body),
        skew_seconds,
    })
}

fn skew_seconds(headers: &http::HeaderMap) -> Option<i64> {
    let date = headers.get(http::header::DATE)?.to_str().ok()?;
    let theirs = Time::from(httpdate::parse_http_date(date).ok()?);
    Some((theirs - Time::from(SystemTime::now())).num_seconds())
}
