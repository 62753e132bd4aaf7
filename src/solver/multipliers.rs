//! Losses with a kink, as the limit of rounded ones.

use super::solution::{Solution, Stop};
use super::state::Solver;
use crate::error::Result;
use crate::loss::Huberised;

/// The rounding is halved each round, down to this share. Narrower, Newton's steps jam on it.
const NARROWEST_SHARE: f64 = 1.0 / 64.0;
/// Early rounds only move the multipliers, so they are rough. Later ones keep within a share of the gap.
const FIRST_TOL: f64 = 3e-3;
const TOL_PER_GAP: f64 = 0.1;
/// A small gap counts only from a fit whose tolerance was within this many times the accuracy.
const MOST_TOL_PER_ACCURACY: f64 = 100.0;
/// Degenerate problems close the last digits slowly. After so many rounds, that gap is still no failure.
const MOST_ROUNDS: usize = 200;
const HARMLESS_GAP: f64 = 1e-6;

/// Reaches the loss with its kink from the solver's current point, by the method of multipliers.
/// `unit` is the scale of the linear predictor.
pub(crate) fn sharpen(
    solver: &mut Solver,
    mut loss: Huberised,
    lam: f64,
    accuracy: f64,
    unit: f64,
) -> Result<Solution> {
    let narrowest = NARROWEST_SHARE * loss.width();
    let mut tol = FIRST_TOL;
    let mut iterations = 0;
    let mut rounds = 0;
    loop {
        rounds += 1;
        solver.replace_loss(Box::new(loss.clone()));
        solver.discard_hessian();
        solver.evaluate();
        let mut fit = solver.solve_to(lam, tol)?;
        iterations += fit.evidence.iterations;
        let gap = loss.recentre(solver.predictors(), (0.5 * loss.width()).max(narrowest)) / unit;
        let is_done = gap <= accuracy && tol <= MOST_TOL_PER_ACCURACY * accuracy;
        if is_done || rounds == MOST_ROUNDS {
            fit.replace_loss(loss.exact(solver.predictors()));
            fit.evidence.iterations = iterations;
            fit.evidence.stop = if is_done || gap < HARMLESS_GAP {
                Stop::Converged
            } else {
                Stop::IterationLimit
            };
            return Ok(fit);
        }
        tol = tol.min(TOL_PER_GAP * gap).max(accuracy);
    }
}
