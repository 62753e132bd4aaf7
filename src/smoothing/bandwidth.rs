use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::numeric::vector::{dot, gather, normalised};

/// The least bandwidth that the rule gives a fitted score. It sets the scale of the coefficients.
pub(crate) const FLOOR: f64 = 0.1;
const IQR_TO_SD: f64 = 1.34;
/// The constant of Silverman's rule of thumb.
const SILVERMAN_FACTOR: f64 = 0.9;
/// Quartiles within this share of the standard deviation are tied, and say nothing of the spread.
const TIED_QUARTILES: f64 = 1e-12;

/// How the bandwidth of each class is found.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bandwidth {
    /// `max(0.1, 0.9 · min(sd, IQR / 1.34) · n^−exponent)` of the class's scores.
    Silverman {
        /// 0.2 by default.
        exponent: f64,
    },
    /// One value for both classes.
    Fixed(f64),
}

impl Default for Bandwidth {
    fn default() -> Self {
        Self::Silverman { exponent: 0.2 }
    }
}

impl Bandwidth {
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Silverman { exponent } => require(
                (0.0..=1.0).contains(&exponent),
                "the bandwidth exponent",
                "from 0 to 1",
                exponent,
            ),
            Self::Fixed(h) => require((1e-100..1e100).contains(&h), "bandwidth", "positive", h),
        }
    }

    /// The bandwidth of a score with no spread.
    pub(crate) fn least(self) -> f64 {
        match self {
            Self::Silverman { .. } => FLOOR,
            Self::Fixed(h) => h,
        }
    }
}

/// The weighted rows of one class.
#[derive(Clone)]
pub(crate) struct Sample {
    rows: Vec<usize>,
    /// They sum to one.
    weights: Vec<f64>,
    /// The effective number of rows.
    count: f64,
}

/// A bandwidth, with its derivative in each row's score where that is not zero.
pub(crate) type Width = (f64, Vec<(usize, f64)>);

impl Sample {
    pub fn new(rows: Vec<usize>, weights: &[f64]) -> Self {
        let weights = normalised(&gather(weights, &rows));
        Self {
            count: 1.0 / dot(&weights, &weights),
            rows,
            weights,
        }
    }

    /// Silverman's bandwidth, held at `floor`. Without a floor, a zero IQR gives way to the sd.
    pub fn silverman(&self, scores: &[f64], exponent: f64, floor: f64) -> Width {
        let mut values = gather(scores, &self.rows);
        let mean = dot(&values, &self.weights);
        values.iter_mut().for_each(|v| *v -= mean);
        let correction = if self.count > 1.0 {
            self.count / (self.count - 1.0)
        } else {
            0.0
        };
        let sd = (correction
            * values
                .iter()
                .zip(&self.weights)
                .map(|(v, w)| w * v * v)
                .sum::<f64>())
        .sqrt();
        let factor = SILVERMAN_FACTOR * self.count.powf(-exponent);
        if factor * sd <= floor {
            return (floor, Vec::new());
        }
        let quartiles = self.quartiles(&values);
        let range = quartiles
            .iter()
            .map(|&(at, share)| share * values[at])
            .sum::<f64>()
            / IQR_TO_SD;
        if sd <= range || (floor == 0.0 && range <= TIED_QUARTILES * sd) {
            let slope = |at: usize| {
                (
                    self.rows[at],
                    factor * correction * self.weights[at] * values[at] / sd,
                )
            };
            (factor * sd, (0..values.len()).map(slope).collect())
        } else if factor * range <= floor {
            (floor, Vec::new())
        } else {
            (
                factor * range,
                quartiles
                    .map(|(at, share)| (self.rows[at], factor * share / IQR_TO_SD))
                    .to_vec(),
            )
        }
    }

    /// The four positions and signed shares whose sum is the interquartile range.
    fn quartiles(&self, values: &[f64]) -> [(usize, f64); 4] {
        let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
        let by_value = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
        let last = order.len() - 1;
        let equal = self.weights.iter().all(|&w| w == self.weights[0]);
        if !equal {
            order.sort_unstable_by(by_value);
        }
        let mut bracket = |probability: f64| {
            let (below, share) = if equal {
                let position = probability * last as f64;
                let below = position as usize;
                order
                    .select_nth_unstable_by(below, by_value)
                    .2
                    .select_nth_unstable_by(0, by_value);
                (below, position.fract())
            } else {
                // Each row sits at the middle of its weight; equal weights give the usual rule.
                let gap =
                    |at: usize| (self.weights[order[at].1] + self.weights[order[at + 1].1]) / 2.0;
                let mut left = probability * (0..last).map(gap).sum::<f64>();
                let mut below = 0;
                while below + 1 < last && left >= gap(below) {
                    left -= gap(below);
                    below += 1;
                }
                (below, left / gap(below))
            };
            [(order[below].1, 1.0 - share), (order[below + 1].1, share)]
        };
        let [a, b] = bracket(0.25);
        let [c, d] = bracket(0.75);
        [(a.0, -a.1), (b.0, -b.1), c, d]
    }
}
