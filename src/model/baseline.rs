//! A Cox model's baseline hazards.

use serde::{Deserialize, Serialize};

use super::Input;

/// What turns a Cox model's score into survival curves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Baseline {
    /// The categorical column whose levels each have their own curve, if there is one. Only curves read it.
    pub strata: Option<Input>,
    /// For each stratum: each event time, with the log cumulative hazard of a row whose score is zero.
    pub curves: Vec<Vec<(f64, f64)>>,
}

impl Baseline {
    /// It is −∞ before the stratum's first event.
    pub(crate) fn log_hazard(&self, stratum: usize, time: f64) -> f64 {
        let curve = &self.curves[stratum];
        curve[..curve.partition_point(|step| step.0 <= time)]
            .last()
            .map_or(f64::NEG_INFINITY, |step| step.1)
    }

    pub(super) fn is_valid(&self) -> bool {
        let count = match &self.strata {
            Some(input) => input
                .levels
                .as_ref()
                .filter(|_| input.is_valid())
                .map(Vec::len),
            None => Some(1),
        };
        let is_ordered =
            |curve: &Vec<(f64, f64)>| curve.is_sorted_by(|earlier, later| earlier.0 < later.0);
        count == Some(self.curves.len()) && self.curves.iter().all(is_ordered)
    }

    /// A few round times that span the events.
    pub(super) fn round_times(&self) -> Vec<f64> {
        const MOST_TIMES: f64 = 6.0;
        let ends = self.curves.iter().filter_map(|curve| curve.last());
        let last = ends.map(|step| step.0).fold(0.0, f64::max);
        if last <= 0.0 {
            return Vec::new();
        }
        let power = (last / MOST_TIMES).log10().floor() as i32;
        let times_of = |digit: u32| -> Vec<f64> {
            let time = |count: u32| {
                format!("{}e{power}", digit * count)
                    .parse()
                    .unwrap_or(f64::INFINITY)
            };
            (1..)
                .map(time)
                .take_while(|&time| time <= last)
                .take(MOST_TIMES as usize + 1)
                .collect()
        };
        let choices = [1, 2, 5, 10].map(times_of);
        choices
            .into_iter()
            .find(|times| times.len() as f64 <= MOST_TIMES)
            .unwrap_or_default()
    }
}
