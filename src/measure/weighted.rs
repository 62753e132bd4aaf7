//! Measures of rows that each stand for a different share of the population.
//!
//! Only the ratios of the weights matter. Intervals rest on Kish's effective size, `(Σw)² / Σw²`.

use super::roc::require_scores;
use super::{Confusion, Estimate, Roc};
use crate::error::{Error, Result, require, require_length, require_non_negative};

/// The weights over the largest of them, so that their squares neither overflow nor vanish.
pub(super) fn relative_weights(weights: &[f64], rows: usize) -> Result<Vec<f64>> {
    require_length("row weights", rows, weights.len())?;
    weights
        .iter()
        .try_for_each(|&weight| require_non_negative("row weights", weight))?;
    let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    Ok(weights.iter().map(|weight| weight / largest).collect())
}

/// The 2 × 2 table of weighted rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WeightedConfusion {
    table: Confusion,
    relative: Confusion,
    squares: Confusion,
}

impl WeightedConfusion {
    /// The table when each row with a score at or above `cutoff` is called. Weights are finite and at least 0.
    pub fn at(is_case: &[bool], scores: &[f64], cutoff: f64, weights: &[f64]) -> Result<Self> {
        require_scores(is_case, scores)?;
        require(!cutoff.is_nan(), "cutoff", "a number", cutoff)?;
        let relative = relative_weights(weights, scores.len())?;
        let squares: Vec<f64> = relative.iter().map(|weight| weight * weight).collect();
        let tally = |weights: &[f64]| {
            let rows = is_case.iter().zip(scores).zip(weights);
            Confusion::tally(
                rows.map(|((&case, &score), &weight)| (case, f64::from(score >= cutoff), weight)),
            )
        };
        Ok(Self {
            table: tally(weights),
            relative: tally(&relative),
            squares: tally(&squares),
        })
    }

    /// The total weight in each cell.
    pub fn table(self) -> Confusion {
        self.table
    }

    /// As [`Confusion::estimates`]. Each share's interval is for the effective size of the rows that it is a share of.
    pub fn estimates(
        self,
        weight: f64,
        prevalence: Option<f64>,
        level: f64,
    ) -> Result<Vec<Estimate>> {
        self.relative
            .effective_estimates(self.squares, weight, prevalence, level)
    }
}

impl Roc {
    /// The curve of weighted rows. Weights are finite and at least 0, and both classes must have some.
    pub fn with_weights(is_case: &[bool], scores: &[f64], weights: &[f64]) -> Result<Self> {
        require_scores(is_case, scores)?;
        let mut weights = relative_weights(weights, scores.len())?;
        let mut sums = [0.0; 2];
        let mut squares = [0.0; 2];
        for (&case, weight) in is_case.iter().zip(&weights) {
            sums[usize::from(case)] += weight;
            squares[usize::from(case)] += weight * weight;
        }
        if squares.contains(&0.0) {
            return Err(Error::OneClass);
        }
        // Scaling a class leaves the curve as it is. At its effective size, DeLong's variance needs no change.
        for (&case, weight) in is_case.iter().zip(&mut weights) {
            *weight *= sums[usize::from(case)] / squares[usize::from(case)];
        }
        Self::weighted(is_case, scores, &weights).ok_or(Error::OneClass)
    }
}
