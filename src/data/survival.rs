//! Survival times, with when each row entered and which baseline hazard it has.

use super::Outcome;
use crate::error::{Error, Result, require, require_finite, require_horizon, require_length};
use crate::numeric::order::{ascending, quantile};
use crate::numeric::vector::gather;

/// Times are tied if they differ by less than this share of their usual size, as in R's survival.
const ROUNDING: f64 = 1.5e-8;

/// A baseline hazard for each level of a column.
#[derive(Debug, Clone, PartialEq)]
pub struct Strata {
    /// The column from which a model reads each new row's stratum.
    pub name: String,
    /// The strata.
    pub levels: Vec<String>,
    /// Each row's position in `levels`.
    pub codes: Vec<usize>,
}

/// What a survival outcome may have besides its times and events.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FollowUp {
    /// A row is at risk after this time, and until its own. Without it, all are at risk from the start.
    pub entry: Option<Vec<f64>>,
    /// Rows are compared only within a stratum.
    pub strata: Option<Strata>,
    /// A case is an event by this time.
    pub horizon: Option<f64>,
}

/// The rows' times, with those that are equal but for rounding made the same.
#[derive(Debug, Clone)]
pub struct Survival {
    pub(crate) time: Vec<f64>,
    pub(crate) event: Vec<bool>,
    /// Empty if all rows are at risk from the start.
    pub(crate) entry: Vec<f64>,
    /// Empty if there is one stratum.
    pub(crate) strata: Vec<usize>,
    pub(crate) horizon: Option<f64>,
    /// By stratum, and then from the latest time to the earliest, with events after ties that are censored.
    pub(crate) by_exit: Vec<usize>,
    /// By stratum, and then from the latest entry to the earliest. Empty without entry times.
    pub(crate) by_entry: Vec<usize>,
}

impl FollowUp {
    pub(crate) const NONE: &'static Self = &Self {
        entry: None,
        strata: None,
        horizon: None,
    };

    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        let of_rows = |strata: &Strata| Strata {
            codes: gather(&strata.codes, rows),
            ..strata.clone()
        };
        Self {
            entry: self.entry.as_ref().map(|entry| gather(entry, rows)),
            strata: self.strata.as_ref().map(of_rows),
            horizon: self.horizon,
        }
    }
}

impl Survival {
    /// Refuses a row that does not end after it starts.
    pub fn new(time: &[f64], event: &[bool], follow_up: &FollowUp) -> Result<Self> {
        let rows = time.len();
        require_length("the events", rows, event.len())?;
        require_finite("time", time)?;
        let mut all = time.to_vec();
        if let Some(entry) = &follow_up.entry {
            require_length("the entry times", rows, entry.len())?;
            require_finite("start", entry)?;
            all.extend(entry);
        }
        if let Some(horizon) = follow_up.horizon {
            require_horizon(horizon)?;
            require(
                follow_up.entry.is_none(),
                "horizon",
                "left out with start and stop times",
                horizon,
            )?;
            all.push(horizon);
        }
        let mut strata = Vec::new();
        if let Some(Strata { levels, codes, .. }) = &follow_up.strata {
            require_length("strata", rows, codes.len())?;
            let largest = codes.iter().copied().max().unwrap_or(0);
            require(
                largest < levels.len(),
                "a stratum's code",
                "a position in its levels",
                largest,
            )?;
            strata.clone_from(codes);
        }
        tie_near_times(&mut all);
        let horizon = follow_up.horizon.and_then(|_| all.pop());
        let entry = all.split_off(rows);
        if let Some(row) = (0..entry.len()).find(|&row| entry[row] >= all[row]) {
            return Err(Error::Value {
                column: "start".to_owned(),
                row,
                value: entry[row],
                remedy: "A row must stop after it starts. Correct it, or leave it out",
            });
        }
        Ok(Self::sorted(all, event.to_vec(), entry, strata, horizon))
    }

    /// That of a survival outcome; and for any other, none, provided that it has no follow-up.
    pub(crate) fn of(outcome: &Outcome, follow_up: &FollowUp) -> Result<Option<Self>> {
        match outcome {
            Outcome::Survival { time, event } => Self::new(time, event, follow_up).map(Some),
            _ if follow_up == FollowUp::NONE => Ok(None),
            _ => Err(Error::OutcomeKind(
                "survival times, to have a horizon, strata or entry times",
            )),
        }
    }

    fn sorted(
        time: Vec<f64>,
        event: Vec<bool>,
        entry: Vec<f64>,
        strata: Vec<usize>,
        horizon: Option<f64>,
    ) -> Self {
        let latest_first = |times: &[f64]| {
            let mut order: Vec<usize> = (0..times.len()).collect();
            order.sort_by(|&a, &b| {
                let by_stratum = strata.get(a).cmp(&strata.get(b));
                by_stratum
                    .then(times[b].total_cmp(&times[a]))
                    .then(event[a].cmp(&event[b]))
            });
            order
        };
        Self {
            by_exit: latest_first(&time),
            by_entry: latest_first(&entry),
            time,
            event,
            entry,
            strata,
            horizon,
        }
    }

    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        fn some<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            if values.is_empty() {
                Vec::new()
            } else {
                gather(values, rows)
            }
        }
        let (time, event) = (gather(&self.time, rows), gather(&self.event, rows));
        Self::sorted(
            time,
            event,
            some(&self.entry, rows),
            some(&self.strata, rows),
            self.horizon,
        )
    }

    pub(crate) fn rows(&self) -> usize {
        self.time.len()
    }

    pub(crate) fn stratum(&self, row: usize) -> usize {
        self.strata.get(row).copied().unwrap_or(0)
    }

    /// Whether two rows end together, and alike.
    pub(crate) fn are_tied(&self, a: usize, b: usize) -> bool {
        self.time[a] == self.time[b]
            && self.event[a] == self.event[b]
            && self.stratum(a) == self.stratum(b)
    }
}

/// Gives each run of near times its least.
fn tie_near_times(times: &mut [f64]) {
    let mut sizes: Vec<f64> = times
        .iter()
        .map(|time| time.abs())
        .filter(|&size| size > 0.0)
        .collect();
    let tolerance = if sizes.is_empty() {
        0.0
    } else {
        ROUNDING * quantile(&mut sizes, 0.5)
    };
    let mut first = f64::NEG_INFINITY;
    for at in ascending(times) {
        if times[at] - first > tolerance {
            // Adding zero turns −0 into 0.
            first = times[at] + 0.0;
        }
        times[at] = first;
    }
}
