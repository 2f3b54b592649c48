//! Reads a failure exercise, done by a person, out of its recording.

use crate::model::{
    ClusterState, ObjectId, text,
    transition::{Transition, Trend},
};

/// When the controller went away, what lagged, and how long recovery took. Empty if it never went away.
pub fn narrate(recorded: &ClusterState, group: &str, controllers: &[&ObjectId]) -> Vec<String> {
    let (mut of_controllers, mut of_resources) = (Vec::new(), Vec::new());
    for change in recorded.transitions() {
        let Some(id) = &change.object else { continue };
        if controllers.contains(&id) {
            of_controllers.push(change);
        } else if id.kind.group() == group {
            of_resources.push(change);
        }
    }
    let Some(away) = of_controllers
        .iter()
        .find(|change| change.trend == Trend::Worse)
    else {
        return Vec::new();
    };
    let recovers = |change: &Transition, lag: &Transition| {
        change.trend == Trend::Better && change.at >= lag.at
    };
    let back = of_controllers.iter().find(|change| recovers(change, away));
    let mut lines = vec![
        format!("{} went away at {}", away.subject, text::timestamp(away.at)),
        match back {
            Some(back) => format!("it was back after {}", text::span(back.at - away.at)),
            None => "it had not come back when the recording ended".to_owned(),
        },
    ];
    let back_at = back.unwrap_or(away).at;
    let mut lags = of_resources.clone();
    lags.retain(|change| change.at >= away.at && change.trend != Trend::Better);
    lags.sort_by_key(|change| &change.subject);
    lags.dedup_by_key(|change| &change.subject);
    if lags.is_empty() {
        lines.push(
            "no resource was seen to lag, so reconciliation after the outage is not verified"
                .to_owned(),
        );
    }
    for lag in lags {
        let (subject, at) = (&lag.subject, text::timestamp(lag.at));
        let is_over = |change: &&&Transition| change.subject == *subject && recovers(change, lag);
        let ending = match of_resources.iter().find(is_over) {
            Some(well) => format!(
                "recovered {} after the controller",
                text::span(well.at - back_at)
            ),
            None => "had not recovered by the end".to_owned(),
        };
        lines.push(format!("{subject} went {} at {at}, and {ending}", lag.text));
    }
    lines
}
