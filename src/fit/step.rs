//! One fit of a path.

use crate::solver::{Evidence, Solution};

/// The fit at one λ, in the data's own units.
#[derive(Debug, Clone, Default)]
pub struct Step {
    /// The strength of the penalty.
    pub lam: f64,
    /// One for each linear predictor.
    pub intercepts: Vec<f64>,
    /// Those that are not zero.
    pub coefficients: Vec<Coefficient>,
    /// How many markers it has. A categorical column is one, and a covariate none.
    pub markers: usize,
    /// A binary rule's cut-off on its score.
    pub cutoff: Option<f64>,
    /// The method's objective.
    pub objective: f64,
    /// The share of the null deviance explained, where there is a likelihood.
    pub deviance_explained: Option<f64>,
    /// How the solver ended.
    pub evidence: Evidence,
}

impl Step {
    /// A solution's λ, objective and evidence, with no coefficients yet.
    pub(super) fn blank(solution: &Solution, outputs: usize) -> Self {
        let Solution {
            lam,
            objective,
            evidence,
            ..
        } = *solution;
        Self {
            lam,
            objective,
            evidence,
            intercepts: vec![0.0; outputs],
            ..Self::default()
        }
    }
}

/// One coefficient.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Coefficient {
    /// Its position in [`Fit::terms`](crate::Fit::terms).
    pub term: usize,
    /// Its linear predictor.
    pub output: usize,
    /// Per unit of its column, on that column's [`Scale`](crate::Scale).
    pub value: f64,
    /// Per standard deviation of its column, or whatever scale the method uses.
    pub standardised: f64,
}
