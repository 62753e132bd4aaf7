//! A binary rule's held-out scores, on a scale that the fits of all folds share.

use std::sync::Arc;

use crate::numeric::vector::{dot, mean_and_sd, sum};

/// A smaller spread, as a share of the mean, is rounding.
const LEAST_RELATIVE_SPREAD: f64 = 1e-13;

/// Where one fit puts its own training rows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spread {
    /// Of controls and of cases.
    pub means: [f64; 2],
    /// Zero if all rows have one score.
    pub sd: f64,
}

impl Spread {
    /// `by_class` has the weights of the controls and of the cases, each with zero for the other's rows.
    pub fn of(scores: &[f64], weights: &[f64], by_class: &[Vec<f64>; 2]) -> Self {
        let (mean, sd) = mean_and_sd(scores, weights);
        Self {
            means: by_class.each_ref().map(|own| {
                if sum(own) > 0.0 {
                    dot(scores, own) / sum(own)
                } else {
                    mean
                }
            }),
            sd: if sd > LEAST_RELATIVE_SPREAD * mean.abs() {
                sd
            } else {
                0.0
            },
        }
    }

    pub fn middle(&self) -> f64 {
        (self.means[0] + self.means[1]) / 2.0
    }

    /// In standard deviations from `centre`.
    pub fn standardised(&self, score: f64, centre: f64) -> f64 {
        if self.sd > 0.0 {
            (score - centre) / self.sd
        } else {
            0.0
        }
    }
}

/// One fold's held-out scores under one candidate.
#[derive(Debug, Clone)]
pub(crate) struct Margins {
    pub rows: Arc<[usize]>,
    /// Standardised about the middle of `training`. Every candidate's are kept, so in single precision.
    pub values: Arc<[f32]>,
    pub training: Spread,
}

/// The rows of one fold, from which each candidate's [`Margins`] are made.
pub(super) struct MarginRows {
    held_out: Arc<[usize]>,
    training_weights: Vec<f64>,
    by_class: [Vec<f64>; 2],
}

impl MarginRows {
    pub fn new(held_out: &[usize], is_case: &[bool], training_weights: Vec<f64>) -> Self {
        Self {
            held_out: held_out.into(),
            by_class: weights_by_class(is_case, &training_weights),
            training_weights,
        }
    }

    /// Each run of scores may be followed by others, which are ignored.
    pub fn margins(&self, held_out: &[f64], training: &[f64]) -> Margins {
        let training = &training[..self.training_weights.len()];
        let training = Spread::of(training, &self.training_weights, &self.by_class);
        let middle = training.middle();
        let standardised = |&score: &f64| training.standardised(score, middle) as f32;
        Margins {
            rows: self.held_out.clone(),
            values: held_out[..self.held_out.len()]
                .iter()
                .map(standardised)
                .collect(),
            training,
        }
    }
}

/// The weights of the controls and of the cases, each with zero for the other's rows.
pub(crate) fn weights_by_class(is_case: &[bool], weights: &[f64]) -> [Vec<f64>; 2] {
    [false, true].map(|class| {
        let rows = weights.iter().zip(is_case);
        rows.map(|(weight, &own)| weight * f64::from(own == class))
            .collect()
    })
}
