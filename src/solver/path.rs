//! The path driver: screen, solve among the candidates, check every column, repeat.
//!
//! Several λ are solved before any is checked, so that one pass over the matrix checks them all.

use super::newton::Solver;
use super::objective::Objective;
use super::screen::Screen;
use super::solution::{Convergence, Solution};
use crate::control::Control;
use crate::error::Result;
use crate::numeric::vector::largest_magnitude;
use crate::penalty::Regulariser;

/// The tolerance of the one fit that is returned.
const TIGHT: f64 = 1e-9;
/// No λ empties a ridge. As in glmnet, its path starts where that of this mix would.
const LEAST_SPARSE_SHARE: f64 = 1e-3;

impl<'a> Solver<'a> {
    /// A solver at the null fit, which has only what λ does not penalise; and that fit.
    pub fn start(
        objective: Box<dyn Objective<'a> + 'a>,
        regulariser: Regulariser,
        convergence: Convergence,
        control: &Control,
    ) -> Result<(Self, Solution)> {
        let mut solver = Self::at_zero(objective, regulariser, convergence, control);
        solver.screen.loss_scale = solver.objective.try_point(&[], &[]).abs();
        solver.objective.accept();
        solver.choose_candidates(false);
        solver.evaluate();
        let at_zero = solver.objective.gradient_scale();
        solver.screen.gradient_scale = at_zero;
        let mut null = solver.minimise(0.0, (1e-3 * convergence.tol).clamp(1e-13, 1e-7) * at_zero)?;
        solver.trail.cut();

        let columns: Vec<usize> = (0..solver.regulariser.columns(solver.regulariser.blocks()).start).collect();
        solver.objective.gradient(&columns, &mut solver.gradient);
        let Self { regulariser, screen, gradient, objective, .. } = &mut solver;
        screen.gradient_scale = (1e-6 * objective.gradient_scale()).max(1e-9 * at_zero);
        for block in (0..regulariser.blocks())
            .filter(|&block| !regulariser.is_excluded(block) && !regulariser.ignores_lam(block))
        {
            let gradient = &gradient[regulariser.span(block)];
            screen.promise[block] = regulariser.dual_size(block, gradient, 0.0) * regulariser.entry_rate(block);
            screen.lam_max = screen.lam_max.max(screen.promise[block]);
            screen.gradient_scale = screen.gradient_scale.max(largest_magnitude(gradient));
        }
        screen.lam_max /= regulariser.sparse_share().max(LEAST_SPARSE_SHARE);
        null.lam = screen.lam_max;
        Ok((solver, null))
    }

    /// A solver of another objective on the same columns, with this one's tolerances and no point yet.
    pub fn sibling(&self, objective: Box<dyn Objective<'a> + 'a>) -> Self {
        let mut solver = Self::at_zero(objective, self.regulariser.clone(), self.convergence, &self.control);
        let Screen { lam_max, gradient_scale, loss_scale, .. } = self.screen;
        solver.screen =
            Screen { lam_max, gradient_scale, loss_scale, promise: self.screen.promise.clone(), ..solver.screen };
        solver
    }

    /// The fits at `lams`, each started from the last, up to the first history that `is_over`.
    pub fn extend(
        &mut self,
        path: &mut Vec<Solution>,
        lams: &[f64],
        is_over: &dyn Fn(&[Solution]) -> bool,
    ) -> Result<()> {
        let first = path.len();
        while path.len() - first < lams.len() && (path.is_empty() || !is_over(path)) {
            let (checked, mut slopes) = (path.len(), Vec::new());
            self.choose_candidates(true);
            let batch = self.batch();
            for &lam in lams[checked - first..].iter().take(batch) {
                path.push(self.minimise(lam, self.tolerance(lam, self.convergence.tol))?);
                self.remember(&mut slopes, batch);
                if is_over(path) {
                    break;
                }
            }
            self.confirm(&mut path[checked..], slopes, self.convergence.tol)?;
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

    /// `rough` again, solved tightly.
    pub fn polish(&mut self, rough: &Solution) -> Result<Solution> {
        self.move_to(&rough.terms);
        let tol = self.convergence.tol.min(TIGHT);
        let mut solution = self.solve_to(rough.lam, tol)?;
        // At λ_max a marker is on the brink, and rounding must not let it in. A stronger penalty keeps it out.
        let is_at_brink =
            rough.lam >= (1.0 - TIGHT) * self.screen.lam_max && self.regulariser.sparse_share() >= LEAST_SPARSE_SHARE;
        if is_at_brink
            && self.penalty(rough.lam) != 0.0
            && rough.objective - solution.objective <= TIGHT * rough.objective.abs()
        {
            solution = Solution { lam: rough.lam, ..self.solve_to(2.0 * rough.lam, tol)? };
        }
        solution.evidence.iterations += rough.evidence.iterations;
        // Only the tolerance that the caller set can be missed.
        if solution.evidence.residual <= self.tolerance(rough.lam, self.convergence.tol) {
            solution.evidence.stop = super::Stop::Converged;
        }
        Ok(solution)
    }

    pub fn solve_to(&mut self, lam: f64, tol: f64) -> Result<Solution> {
        self.choose_candidates(true);
        let (mut solutions, mut slopes) = ([self.minimise(lam, self.tolerance(lam, tol))?], Vec::new());
        self.remember(&mut slopes, 1);
        self.confirm(&mut solutions, slopes, tol)?;
        let [solution] = solutions;
        Ok(solution)
    }

    /// Makes `terms` the current point, less any that are excluded.
    pub fn move_to(&mut self, terms: &[(usize, f64)]) {
        self.model.ids.iter().for_each(|&id| self.beta[id] = 0.0);
        let mut is_wider = false;
        for &(id, value) in terms {
            let block = self.regulariser.block_of(id);
            if !self.regulariser.is_excluded(block) && self.regulariser.span(block).contains(&id) {
                self.beta[id] = value;
                is_wider |= !std::mem::replace(&mut self.screen.is_candidate[block], true);
                if !std::mem::replace(&mut self.is_working[id], true) {
                    self.model.ids.push(id);
                }
            }
        }
        if is_wider {
            self.list_candidates();
        }
        self.evaluate();
    }

    /// Swaps the regulariser for one on the same blocks, and starts afresh at `terms`.
    pub fn set_regulariser(&mut self, regulariser: Regulariser, terms: &[(usize, f64)]) {
        self.regulariser = regulariser;
        self.model.ids.drain(..).for_each(|id| (self.beta[id], self.is_working[id]) = (0.0, false));
        self.screen.is_candidate.fill(false);
        self.screen.is_complete = false;
        self.list_candidates();
        self.resume(None, Some(terms), true);
    }

    pub(super) fn tolerance(&self, lam: f64, tol: f64) -> f64 {
        let depth = if self.screen.lam_max > 0.0 { (lam / self.screen.lam_max).clamp(1e-4, 1.0) } else { 1.0 };
        tol * self.screen.gradient_scale * depth.sqrt()
    }

    /// How many λ share a check. Solving again costs more than checking once candidates are many.
    fn batch(&mut self) -> usize {
        let (rows, columns) = self.objective.rows().map_or((0, 0), |rows| (rows.design.rows(), rows.design.columns()));
        let (is_tall, outputs) = (rows > 4 * columns, self.regulariser.outputs);
        let is_crowded = !is_tall && 12 * self.screen.candidates.len() > self.regulariser.blocks();
        let lengths = if is_crowded { [6, 6, 6, 6, 4] } else { [12, 12, 8, 6, 4] };
        // On few columns, the slopes that wait for the check would outweigh the matrix.
        lengths[outputs.min(5) - 1].min(if is_tall { (columns / (4 * outputs)).max(4) } else { usize::MAX })
    }

    /// Keeps the current slopes, among `count` that will be checked together.
    fn remember(&mut self, slopes: &mut Vec<f64>, count: usize) {
        if let Some(rows) = self.objective.rows().filter(|_| !self.screen.is_complete) {
            slopes.reserve_exact(rows.slope.len() * if slopes.is_empty() { count } else { 0 });
            slopes.extend_from_slice(&rows.slope);
        }
    }

    /// Checks `solutions` on every other block, and solves those that fail again with more candidates.
    fn confirm(&mut self, solutions: &mut [Solution], mut slopes: Vec<f64>, tol: f64) -> Result<()> {
        let mut open: Vec<usize> = (0..solutions.len()).collect();
        let mut visited = solutions.len() - 1;
        while !slopes.is_empty() {
            let lams: Vec<f64> = open.iter().map(|&at| solutions[at].lam).collect();
            let failed = self.check(&slopes, &lams, open.len() == solutions.len(), tol);
            slopes.clear();
            open = open.into_iter().zip(failed).filter_map(|(at, failed)| failed.then_some(at)).collect();
            for &at in &open {
                let lam = solutions[at].lam;
                // After one fit is mended, it is the best start for the next.
                if at == open[0] || at != visited + 1 {
                    self.move_to(&solutions[at].terms);
                }
                let spent = solutions[at].evidence.iterations;
                solutions[at] = self.minimise(lam, self.tolerance(lam, tol))?;
                solutions[at].evidence.iterations += spent;
                self.remember(&mut slopes, open.len());
                visited = at;
            }
        }
        if let Some(last) = solutions.last().filter(|_| visited + 1 != solutions.len()) {
            self.move_to(&last.terms);
        }
        Ok(())
    }
}
