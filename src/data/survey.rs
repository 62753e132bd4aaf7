//! The centre and the scale of each column on some weighted rows.

use std::ops::Range;

use super::matrix::{Cells, Entries, Matrix};
use crate::numeric::columns::{Strip, moments};
use crate::numeric::order::median_and_spread;
use crate::numeric::random::Random;
use crate::numeric::vector::{normalised, sum};

/// A column that varies by less counts as constant, since products of such values underflow.
const LEAST_SD: f64 = 1e-100;
/// Sums about the empty cells lose no digits while the stored cells have at most this share of the weight.
const MOST_SPARSE_WEIGHT: f64 = 0.9;

/// How columns are centred and scaled.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scaling {
    /// By the mean and standard deviation.
    Standard,
    /// By the standard deviation, without centring.
    Uncentred,
    /// By the mean alone.
    Unscaled,
    /// Not at all.
    AsGiven,
    /// By the median and MAD.
    Robust,
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub centre: f64,
    /// The reciprocal of the scale; zero for a constant.
    pub inverse_scale: f64,
    pub fingerprint: f64,
}

pub(super) struct Survey {
    scaling: Scaling,
    weights: Vec<f64>,
    /// A row of positive weight.
    used: usize,
    /// The weights times random numbers, whose product with a column gives its fingerprint.
    probe: Vec<f64>,
    probe_total: f64,
}

impl Survey {
    pub fn new(weights: &[f64], scaling: Scaling) -> Self {
        let weights = normalised(weights);
        let mut random = Random::new(0, 0);
        let probe: Vec<f64> = weights.iter().map(|w| w * random.uniform()).collect();
        Self {
            scaling,
            used: weights.iter().position(|&w| w > 0.0).unwrap_or(0),
            weights,
            probe_total: sum(&probe),
            probe,
        }
    }

    pub fn describe(&self, cells: &Cells, columns: Range<usize>) -> Vec<Column> {
        let mut described = Vec::with_capacity(columns.len());
        for first in columns.clone().step_by(4) {
            let four = first..columns.end.min(first + 4);
            let sparse: Option<Vec<(f64, [f64; 3])>> = four
                .clone()
                .map(|j| self.sparse_sums(&cells.entries(j)?))
                .collect();
            if let Some(sums) = sparse {
                described.extend(
                    four.zip(sums)
                        .map(|(j, (rest, sums))| self.column(cells, j, rest, sums)),
                );
                continue;
            }
            let rows = cells.rows();
            let block = cells.block(four.clone());
            // Shifting by one of its own values gives a constant column a variance of exactly zero.
            let strips: [Strip; 4] = std::array::from_fn(|c| {
                let values = &block[(c * rows).min(block.len() - rows)..][..rows];
                Strip {
                    values,
                    centre: values[self.used],
                }
            });
            let sums = moments(&strips, &self.weights, &self.probe);
            described.extend(
                four.enumerate()
                    .map(|(c, j)| self.column(cells, j, strips[c].centre, sums[c])),
            );
        }
        described
    }

    /// The value of its empty cells, and the sums about that as `moments` gives them; unless that would lose digits.
    fn sparse_sums(&self, entries: &Entries) -> Option<(f64, [f64; 3])> {
        let mut stored = 0.0;
        let [mut first, mut second, mut probed] = [0.0; 3];
        for (row, value) in entries.iter() {
            stored += self.weights[row];
            first += self.weights[row] * value;
            second += self.weights[row] * value * value;
            probed += self.probe[row] * value;
        }
        (stored <= MOST_SPARSE_WEIGHT).then_some((entries.rest, [first, second, probed]))
    }

    /// From the sums of column `j` about `origin`.
    fn column(
        &self,
        cells: &Cells,
        j: usize,
        origin: f64,
        [first, second, probed]: [f64; 3],
    ) -> Column {
        let mean = origin + first;
        let sd = (second - first * first).abs().sqrt();
        let (centre, scale) = match self.scaling {
            Scaling::AsGiven => (0.0, 1.0),
            _ if !(sd > LEAST_SD && sd.is_finite()) => (mean + sd, 0.0),
            Scaling::Standard => (mean, sd),
            Scaling::Uncentred => (0.0, sd),
            Scaling::Unscaled => (mean, 1.0),
            Scaling::Robust => {
                let values = cells.column(j);
                let used = values.iter().zip(&self.weights).filter(|(_, w)| **w > 0.0);
                median_and_spread(&used.map(|(x, _)| *x).collect::<Vec<_>>())
            }
        };
        Column {
            centre,
            inverse_scale: if scale > 0.0 { 1.0 / scale } else { 0.0 },
            fingerprint: ((probed - first * self.probe_total) / sd).abs(),
        }
    }
}
