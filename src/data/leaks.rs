//! Columns that would predict the outcome without being markers: the outcome itself, and identifiers.

use super::{Dataset, Outcome};
use crate::error::{Error, Result};

/// A pattern is refused only if chance would put it in some column less often than this.
const CHANCE: f64 = 0.01;
/// Distinct whole numbers are nearly consecutive if they fill at least this share of their range.
const LEAST_FILLED: f64 = 0.5;
/// Smaller levels are more likely patients, each seen a few times, than diagnoses.
const LEAST_ROWS_PER_LEVEL: usize = 5;

impl Dataset<'_> {
    /// Refuses a column that repeats the outcome or numbers the rows, unless it is trusted. Every fit
    /// to a table with names does this for its markers.
    pub fn refuse_leaks(&self) -> Result<()> {
        self.refuse_leaks_among(&(0..self.table.columns()).collect::<Vec<_>>())
    }

    pub(super) fn refuse_leaks_among(&self, markers: &[usize]) -> Result<()> {
        let table = &self.table;
        let log_limit = (CHANCE / markers.len() as f64).ln();
        for &marker in markers.iter().filter(|&&marker| !self.trusted[marker]) {
            let values = &*table.column(marker);
            let is_leak = match table.levels(marker) {
                Some(levels) => {
                    levels.len() * LEAST_ROWS_PER_LEVEL <= values.len()
                        && settles_class(values, levels.len(), &self.outcome, log_limit)
                }
                None => repeats_outcome(values, &self.outcome, log_limit),
            };
            if is_leak {
                return Err(Error::OutcomeAsMarker(table.name(marker)));
            }
            // A lone column is the one that the user means.
            if markers.len() > 1
                && table.levels(marker).is_none()
                && is_numbering(values, log_limit)
            {
                return Err(Error::IdentifierAsMarker(table.name(marker)));
            }
        }
        Ok(())
    }
}

/// Whether each level has rows of one class only, as a diagnosis has of "cancer" or "healthy".
fn settles_class(codes: &[f64], levels: usize, outcome: &Outcome, log_limit: f64) -> bool {
    let mut shares = vec![0.0; outcome.strata()];
    let known = || codes.iter().enumerate().filter(|(_, code)| !code.is_nan());
    let share = 1.0 / known().count() as f64;
    known().for_each(|(row, _)| shares[outcome.stratum(row)] += share);
    let mut classes = vec![None; levels];
    let mut log_chance = 0.0;
    for (row, &code) in known() {
        let class = outcome.stratum(row);
        match classes[code as usize].replace(class) {
            Some(earlier) if earlier != class => return false,
            Some(_) => log_chance += f64::ln(shares[class]),
            None => {}
        }
    }
    log_chance < log_limit
}

fn repeats_outcome(values: &[f64], outcome: &Outcome, log_limit: f64) -> bool {
    match outcome {
        Outcome::Numbers(responses) => responses.iter().any(|response| is_equal(values, response)),
        Outcome::Survival { time, .. } if is_equal(values, time) => true,
        _ => is_relabelling(values, outcome, log_limit),
    }
}

/// Whether the values that are known vary, and are those of `response`.
fn is_equal(values: &[f64], response: &[f64]) -> bool {
    let known = || {
        values
            .iter()
            .zip(response)
            .filter(|(value, _)| !value.is_nan())
    };
    let first = known().next().map(|(value, _)| value);
    known().all(|(value, own)| value == own) && known().any(|(value, _)| Some(value) != first)
}

/// Whether each class has one value, which no other class has.
fn is_relabelling(values: &[f64], outcome: &Outcome, log_limit: f64) -> bool {
    let mut labels = vec![f64::NAN; outcome.strata()];
    let mut counts = vec![0.0f64; outcome.strata()];
    for (row, &value) in values
        .iter()
        .enumerate()
        .filter(|(_, value)| !value.is_nan())
    {
        let class = outcome.stratum(row);
        if counts[class] == 0.0 && !labels.contains(&value) {
            labels[class] = value;
        }
        if labels[class] != value {
            return false;
        }
        counts[class] += 1.0;
    }
    let known: f64 = counts.iter().sum();
    let log_chance: f64 = counts
        .iter()
        .filter(|&&count| count > 0.0)
        .map(|count| count * (count / known).ln())
        .sum();
    log_chance < log_limit
}

/// Whether the values are whole, all distinct, and nearly consecutive.
fn is_numbering(values: &[f64], log_limit: f64) -> bool {
    let widest = values.len() as f64 / LEAST_FILLED;
    if !values
        .iter()
        .all(|value| (value - values[0]).abs() < widest && value.fract() == 0.0)
    {
        return false;
    }
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let span = values.iter().copied().fold(f64::NEG_INFINITY, f64::max) - least + 1.0;
    if span > widest {
        return false;
    }
    let mut is_taken = vec![false; span as usize];
    let are_distinct = values
        .iter()
        .all(|value| !std::mem::replace(&mut is_taken[(value - least) as usize], true));
    // The chance that so many draws from this span would all differ.
    are_distinct
        && (0..values.len())
            .map(|drawn| (1.0 - drawn as f64 / span).ln())
            .sum::<f64>()
            < log_limit
}
