//! The path driver: screen, solve among the candidates, check every column, repeat.
//!
//! Several λ are solved before any is checked, so that one pass over the matrix checks them all.

use super::objective::Objective;
use super::rescaling::Rescaling;
use super::solution::{Convergence, Solution, Stop};
use super::state::Solver;
use super::thresholds::*;
use crate::control::Control;
use crate::error::Result;
use crate::memory::claim;
use crate::numeric::vector::largest_magnitude;
use crate::penalty::Regulariser;

/// About the most that a solver allocates at its start or in one batch, its Hessian aside.
fn working_doubles(objective: &dyn Objective, regulariser: &Regulariser) -> usize {
    let by_row = VECTORS_OF_ROWS * objective.rows();
    let by_column = VECTORS_OF_COLUMNS * regulariser.penalised_columns();
    (by_row + by_column) * regulariser.outputs
}

impl<'a> Solver<'a> {
    /// A solver at the null fit, which has only what λ does not penalise; and that fit.
    pub fn start(
        objective: Box<dyn Objective<'a> + 'a>,
        regulariser: Regulariser,
        rescaling: Option<Box<dyn Rescaling + 'a>>,
        convergence: Convergence,
        control: &Control,
    ) -> Result<(Self, Solution)> {
        let _room = claim(working_doubles(&*objective, &regulariser))?;
        let mut solver = Self::at_zero(objective, regulariser, convergence, control);
        solver.rescaling = rescaling;
        solver.scales.loss = solver.objective.try_point(&[], &[]).abs();
        solver.objective.accept();
        solver.choose_candidates(0);
        solver.evaluate();
        let gradient_at_zero = solver.objective.gradient_scale();
        solver.scales.gradient = gradient_at_zero;
        let [tightest, loosest] = NULL_TOL_RANGE;
        let tol = (NULL_TOL_SHARE * convergence.tol).clamp(tightest, loosest);
        let mut null = solver.minimise(0.0, tol * gradient_at_zero)?;
        solver.trail.cut();
        solver.learn_scales(gradient_at_zero);
        null.lam = solver.scales.lam_max;
        Ok((solver, null))
    }

    /// Takes λ_max, the scale of the gradient and the first pressures from the null fit.
    fn learn_scales(&mut self, gradient_at_zero: f64) {
        let Self {
            regulariser,
            screen,
            scales,
            objective,
            ..
        } = self;
        let columns: Vec<usize> = (0..regulariser.penalised_columns()).collect();
        objective.gradient(&columns, &mut self.gradient);
        scales.gradient = (LEAST_NULL_GRADIENT * objective.gradient_scale())
            .max(LEAST_ZERO_GRADIENT * gradient_at_zero);
        for block in 0..regulariser.blocks() {
            if regulariser.is_excluded(block) || regulariser.ignores_lam(block) {
                continue;
            }
            let gradient = &self.gradient[regulariser.span(block)];
            let entry_level =
                regulariser.dual_size(block, gradient, 0.0) * regulariser.entry_rate(block);
            screen.expected_pressure[block] = entry_level;
            scales.lam_max = scales.lam_max.max(entry_level);
            scales.gradient = scales.gradient.max(largest_magnitude(gradient));
        }
        scales.lam_max /= regulariser.sparse_share().max(LEAST_SPARSE_SHARE);
    }

    /// The fits at `lams`, each started from the last, up to the first history that `is_over`.
    pub fn extend(
        &mut self,
        path: &mut Vec<Solution>,
        lams: &[f64],
        is_over: &dyn Fn(&[Solution]) -> bool,
    ) -> Result<()> {
        let first = path.len();
        let tol = self.convergence.tol;
        while path.len() - first < lams.len() && (path.is_empty() || !is_over(path)) {
            let checked = path.len();
            let _room = claim(working_doubles(&*self.objective, &self.regulariser))?;
            self.choose_candidates(self.spare_candidates());
            let batch = self.batch_length();
            let mut slopes = Vec::new();
            for &lam in lams[checked - first..].iter().take(batch) {
                path.push(self.minimise(lam, self.tolerance(lam, tol))?);
                self.keep_slopes(&mut slopes, batch);
                if is_over(path) {
                    break;
                }
            }
            self.confirm(&mut path[checked..], slopes, tol)?;
            // A fit that was mended may end the path sooner.
            if let Some(end) = (checked + 1..path.len()).find(|&end| is_over(&path[..end])) {
                path.truncate(end);
            }
        }
        Ok(())
    }

    /// The fit at `lam` from the current point, to the path's tolerance.
    pub fn solve(&mut self, lam: f64) -> Result<Solution> {
        self.solve_to(lam, self.convergence.tol)
    }

    pub fn solve_to(&mut self, lam: f64, tol: f64) -> Result<Solution> {
        self.choose_candidates(self.spare_candidates());
        let mut solution = self.minimise(lam, self.tolerance(lam, tol))?;
        let mut slopes = Vec::new();
        self.keep_slopes(&mut slopes, 1);
        self.confirm(std::slice::from_mut(&mut solution), slopes, tol)?;
        Ok(solution)
    }

    /// `rough` again, solved tightly.
    pub fn polish(&mut self, rough: &Solution) -> Result<Solution> {
        self.move_to(&rough.terms);
        let tol = self.convergence.tol.min(TIGHT_TOL);
        let mut solution = self.solve_to(rough.lam, tol)?;
        // At λ_max a marker is on the brink, and rounding must not let it in. A stronger penalty keeps it out.
        let is_sparse = self.regulariser.sparse_share() >= LEAST_SPARSE_SHARE;
        let is_at_brink = is_sparse && rough.lam >= (1.0 - TIGHT_TOL) * self.scales.lam_max;
        let gains_nothing =
            rough.objective - solution.objective <= TIGHT_TOL * rough.objective.abs();
        if is_at_brink && gains_nothing && self.penalty(rough.lam) != 0.0 {
            solution = self.solve_to(2.0 * rough.lam, tol)?;
            solution.lam = rough.lam;
        }
        solution.evidence.iterations += rough.evidence.iterations;
        // Only the tolerance that the caller set can be missed.
        if solution.evidence.residual <= self.tolerance(rough.lam, self.convergence.tol) {
            solution.evidence.stop = Stop::Converged;
        }
        Ok(solution)
    }

    /// How many λ share a check.
    fn batch_length(&self) -> usize {
        let columns = self.regulariser.penalised_columns();
        let outputs = self.regulariser.outputs;
        let usual = BATCH_BY_OUTPUTS[outputs.min(BATCH_BY_OUTPUTS.len()) - 1];
        if self.objective.rows() > TALL_ROWS_PER_COLUMN * columns {
            usual.min((columns / (TALL_ROWS_PER_COLUMN * outputs)).max(LEAST_BATCH))
        } else if CROWDED_BLOCKS_PER_CANDIDATE * self.screen.candidates.len()
            > self.regulariser.blocks()
        {
            usual.min(CROWDED_BATCH)
        } else {
            usual
        }
    }

    /// Adds the current slopes to those that wait for a check, of which there will be `count`.
    fn keep_slopes(&self, slopes: &mut Vec<f64>, count: usize) {
        if self.screen.is_complete {
            return;
        }
        let current = self.objective.slopes();
        if slopes.is_empty() {
            slopes.reserve_exact(count * current.len());
        }
        slopes.extend_from_slice(current);
    }

    /// Checks `solutions` on every other block, and solves those that fail again with more candidates.
    fn confirm(
        &mut self,
        solutions: &mut [Solution],
        mut slopes: Vec<f64>,
        tol: f64,
    ) -> Result<()> {
        let last = solutions.len() - 1;
        let mut unconfirmed: Vec<usize> = (0..=last).collect();
        let mut current = last;
        while !slopes.is_empty() {
            let lams: Vec<f64> = unconfirmed.iter().map(|&at| solutions[at].lam).collect();
            let is_whole_batch = unconfirmed.len() == solutions.len();
            let mut has_failed = self.check(&slopes, &lams, is_whole_batch, tol).into_iter();
            unconfirmed.retain(|_| has_failed.next() == Some(true));
            slopes.clear();
            for &at in &unconfirmed {
                // After one fit is mended, it is the best start for the next.
                if at == unconfirmed[0] || at != current + 1 {
                    self.move_to(&solutions[at].terms);
                }
                let lam = solutions[at].lam;
                let spent = solutions[at].evidence.iterations;
                solutions[at] = self.minimise(lam, self.tolerance(lam, tol))?;
                solutions[at].evidence.iterations += spent;
                self.keep_slopes(&mut slopes, unconfirmed.len());
                current = at;
            }
        }
        if current != last {
            self.move_to(&solutions[last].terms);
        }
        Ok(())
    }
}
