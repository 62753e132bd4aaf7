//! What a solver is asked for, and what it gives back.

use serde::{Deserialize, Serialize};

use crate::error::{Result, require, require_share};

/// When a solver may stop.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Convergence {
    /// The optimality residual allowed along a path, as a share of the null fit's gradient times
    /// `√(λ / λ_max)`. The chosen fit is then solved to 10⁻⁹, or to this if it is smaller.
    pub tol: f64,
    /// The most Newton steps at one λ.
    pub max_iter: usize,
}

impl Default for Convergence {
    fn default() -> Self {
        Self { tol: 1e-4, max_iter: 1000 }
    }
}

impl Convergence {
    pub(crate) fn check(self) -> Result<()> {
        require_share("tol", self.tol)?;
        require(self.max_iter > 0, "max_iter", "at least 1", self.max_iter)
    }
}

/// Why a solver stopped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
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
pub(super) fn by_output(terms: impl Iterator<Item = (usize, f64)>, outputs: usize) -> Vec<Vec<(usize, f64)>> {
    let mut lists = vec![Vec::with_capacity(terms.size_hint().0); outputs];
    for (id, value) in terms.filter(|term| term.1 != 0.0) {
        if outputs == 1 { lists[0].push((id, value)) } else { lists[id % outputs].push((id / outputs, value)) }
    }
    lists
}

impl Solution {
    /// The linear predictors of every row, without any offset.
    pub fn predictors(&self, design: &crate::data::Design, outputs: usize) -> Vec<f64> {
        let mut eta = vec![0.0; design.rows() * outputs];
        design.add_combination(&by_output(self.terms.iter().copied(), outputs), &mut eta);
        eta
    }

    /// The columns below `columns` that have a coefficient.
    pub fn support(&self, columns: usize, outputs: usize) -> Vec<usize> {
        let mut used: Vec<usize> = self.terms.iter().map(|term| term.0 / outputs).filter(|&j| j < columns).collect();
        used.dedup();
        used
    }
}
