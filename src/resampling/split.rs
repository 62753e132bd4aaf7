//! One split, and the rows that are split.

use serde::{Deserialize, Serialize};

use crate::data::{Dataset, FollowUp, Outcome};
use crate::error::{Result, require, require_length};
use crate::numeric::vector::{dot, sum};

/// The rows that one fit learns from, and those that judge it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// The training rows.
    pub train: Vec<usize>,
    /// The held-out rows.
    pub test: Vec<usize>,
}

impl Split {
    /// `weights` with the rows outside the training part at zero.
    pub(crate) fn training_weights(&self, weights: &[f64]) -> Vec<f64> {
        let mut kept = vec![0.0; weights.len()];
        for &row in &self.train {
            kept[row] += weights[row];
        }
        kept
    }
}

/// The rows of a study without their markers: all that splits and held-out measures depend on.
#[derive(Debug, Clone, Copy)]
pub struct Population<'a> {
    pub(crate) outcome: &'a Outcome,
    pub(crate) follow_up: &'a FollowUp,
    pub(crate) weights: &'a [f64],
    pub(crate) groups: Option<&'a [usize]>,
}

impl<'a> Population<'a> {
    /// A row of weight zero takes no part. Rows with the same group stay together.
    pub fn new(
        outcome: &'a Outcome,
        weights: &'a [f64],
        groups: Option<&'a [usize]>,
    ) -> Result<Self> {
        let rows = weights.len();
        outcome.check(rows)?;
        require(
            weights.iter().any(|&w| w > 0.0),
            "row weights",
            "above zero in some row",
            "all zero",
        )?;
        require_length("groups", rows, groups.map_or(rows, <[_]>::len))?;
        Ok(Self {
            outcome,
            follow_up: FollowUp::NONE,
            weights,
            groups,
        })
    }

    /// For survival: with entry times, strata or a horizon.
    pub fn with_follow_up(self, follow_up: &'a FollowUp) -> Self {
        Self { follow_up, ..self }
    }

    /// The same rows and groups, with another outcome and weights.
    pub(crate) fn with_outcome(self, outcome: &'a Outcome, weights: &'a [f64]) -> Self {
        Self {
            outcome,
            follow_up: FollowUp::NONE,
            weights,
            ..self
        }
    }

    pub(crate) fn of(data: &'a Dataset) -> Self {
        Self {
            outcome: &data.outcome,
            follow_up: &data.follow_up,
            weights: &data.weights,
            groups: data.groups.as_deref(),
        }
    }

    /// The rows of positive weight.
    pub(crate) fn rows(&self) -> Vec<usize> {
        (0..self.weights.len())
            .filter(|&row| self.weights[row] > 0.0)
            .collect()
    }

    /// Kish's effective number of these rows, or of their groups, each of which has its rows' mean weight.
    pub(crate) fn effective_units(&self, mut rows: Vec<usize>) -> f64 {
        let largest = self.weights.iter().copied().fold(0.0, f64::max);
        rows.retain(|&row| self.weights[row] > 0.0);
        rows.sort_unstable_by_key(|&row| (self.unit(row), row));
        rows.dedup();
        let mean = |own: &[usize]| {
            own.iter()
                .map(|&row| self.weights[row] / largest)
                .sum::<f64>()
                / own.len() as f64
        };
        let means: Vec<f64> = rows
            .chunk_by(|&a, &b| self.unit(a) == self.unit(b))
            .map(mean)
            .collect();
        if means.is_empty() {
            0.0
        } else {
            sum(&means).powi(2) / dot(&means, &means)
        }
    }

    /// What is sampled: a row's group, or else the row.
    pub(crate) fn unit(&self, row: usize) -> usize {
        self.groups.map_or(row, |groups| groups[row])
    }
}
