//! Losses with a kink, as the limit of rounded ones.

use super::{Solution, Solver, Stop};
use crate::error::Result;
use crate::loss::Huberised;

/// Reaches the loss with its kink from the solver's current point, by the method of multipliers.
/// `unit` is the scale of the linear predictor.
pub(crate) fn sharpen<'a>(
    solver: &mut Solver<'a>,
    mut loss: Huberised,
    lam: f64,
    accuracy: f64,
    unit: f64,
) -> Result<Solution> {
    let (narrowest, mut iterations, mut tol) = (loss.width() / 64.0, 0, 3e-3f64);
    let mut rounds = 0;
    loop {
        rounds += 1;
        solver.resume(Some(Box::new(loss.clone())), None, true);
        let mut fit = solver.solve_to(lam, tol)?;
        let gap = loss.recentre(solver.predictors(), (0.5 * loss.width()).max(narrowest)) / unit;
        iterations += fit.evidence.iterations;
        let is_done = gap <= accuracy && tol <= 100.0 * accuracy;
        if is_done || rounds == 200 {
            let exact = loss.exact(solver.predictors());
            (fit.objective, fit.loss, fit.evidence.iterations) = (fit.objective - fit.loss + exact, exact, iterations);
            fit.evidence.stop = if is_done || gap < 1e-6 { Stop::Converged } else { Stop::IterationLimit };
            return Ok(fit);
        }
        tol = tol.min(0.1 * gap).max(accuracy);
    }
}
