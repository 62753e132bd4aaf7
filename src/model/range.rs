//! Where a model's inputs lay in its training rows.

use serde::{Deserialize, Serialize};

use crate::numeric::order::quantile;

/// The share of rows outside a range on each side.
const TAIL: f64 = 0.025;
/// Ranges come from a sample of the rows once there are more cells than this, which keeps a large model quick.
const MOST_CELLS: usize = 100_000;
/// So many rows still place a range's ends to half a percent of the rows.
const LEAST_ROWS: usize = 1000;

/// The middle 95% of a column, in its own units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Range {
    /// The 2.5th centile.
    pub low: f64,
    /// The median.
    pub median: f64,
    /// The 97.5th centile.
    pub high: f64,
}

impl Range {
    /// Its width under a normal law.
    pub(super) const WIDTH_IN_SDS: f64 = 3.92;

    /// The rows from which the ranges of so many inputs are taken, evenly spaced.
    pub(crate) fn sample(rows: Vec<usize>, inputs: usize) -> Vec<usize> {
        let count = rows.len().min(LEAST_ROWS.max(MOST_CELLS / inputs.max(1)));
        (0..count).map(|at| rows[at * rows.len() / count]).collect()
    }

    /// That of the values that are not NaN, if there are any.
    pub(crate) fn of(mut values: Vec<f64>) -> Option<Self> {
        values.retain(|value| !value.is_nan());
        (!values.is_empty()).then(|| Self {
            low: quantile(&mut values, TAIL),
            median: quantile(&mut values, 0.5),
            high: quantile(&mut values, 1.0 - TAIL),
        })
    }

    pub(super) fn is_valid(&self) -> bool {
        [self.low, self.median, self.high]
            .iter()
            .all(|value| value.is_finite())
    }
}
