//! What a solver is asked for, and what it gives back.

use serde::Serialize;

use crate::data::Design;

/// When a solver may stop; see the fields of [`Tuning`](crate::Tuning).
#[derive(Debug, Clone, Copy)]
pub(crate) struct Convergence {
    pub tol: f64,
    pub max_iter: usize,
}

/// Why a solver stopped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The optimality conditions hold to the tolerance.
    #[default]
    Converged,
    /// No step gains anything more: the fit is at a kink of the loss, or at the limit of rounding.
    NoDescent,
    /// No step gains anything, although the fit is not optimal.
    Stalled,
    /// The iterations ran out.
    IterationLimit,
}

impl Stop {
    /// Whether the fit may be short of its optimum.
    pub fn is_short(self) -> bool {
        matches!(self, Self::Stalled | Self::IterationLimit)
    }
}

/// How far a fit can be trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Evidence {
    /// The steps taken.
    pub iterations: usize,
    /// The largest violation of the optimality conditions, in units of the gradient.
    pub residual: f64,
    /// Why the solver stopped.
    pub stop: Stop,
}

/// The fit at one λ, on standardised columns.
#[derive(Debug, Clone, Default)]
pub(crate) struct Solution {
    pub lam: f64,
    /// The non-zero coefficients and intercepts, by rising index.
    pub terms: Vec<(usize, f64)>,
    pub loss: f64,
    pub objective: f64,
    pub evidence: Evidence,
}

/// Sorts `terms` into a list of columns and coefficients for each output.
pub(super) fn by_output(
    terms: impl Iterator<Item = (usize, f64)>,
    outputs: usize,
) -> Vec<Vec<(usize, f64)>> {
    let mut lists = vec![Vec::with_capacity(terms.size_hint().0); outputs];
    for (id, value) in terms.filter(|&(_, value)| value != 0.0) {
        // One output is the usual case, and needs no division.
        if outputs == 1 {
            lists[0].push((id, value));
        } else {
            lists[id % outputs].push((id / outputs, value));
        }
    }
    lists
}

impl Solution {
    /// The coefficients of `beta` that are not zero, with no loss yet.
    pub fn from_dense(lam: f64, beta: &[f64]) -> Self {
        let terms = beta
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, b)| b != 0.0)
            .collect();
        Self {
            lam,
            terms,
            ..Self::default()
        }
    }

    pub fn penalty(&self) -> f64 {
        self.objective - self.loss
    }

    /// Keeps the penalty.
    pub fn replace_loss(&mut self, loss: f64) {
        self.objective = self.penalty() + loss;
        self.loss = loss;
    }

    /// The linear predictors of every row, without any offset.
    pub fn predictors(&self, design: &Design, outputs: usize) -> Vec<f64> {
        let mut eta = vec![0.0; design.rows() * outputs];
        design.add_combination(&by_output(self.terms.iter().copied(), outputs), &mut eta);
        eta
    }

    /// The columns below `columns` that have a coefficient.
    pub fn support(&self, columns: usize, outputs: usize) -> Vec<usize> {
        let mut used: Vec<usize> = self
            .terms
            .iter()
            .map(|&(id, _)| id / outputs)
            .filter(|&j| j < columns)
            .collect();
        used.dedup();
        used
    }
}
