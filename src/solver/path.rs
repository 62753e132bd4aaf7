//! The path driver: screen, solve among the candidates, check every column, repeat.
//!
//! Several λ are solved before any is checked, so that one pass over the matrix checks them all.

use super::newton::Solver;
use super::objective::Objective;
use super::solution::{Convergence, Solution};
use crate::control::Control;
use crate::error::Result;
use crate::numeric::order::nth_largest;
use crate::numeric::vector::largest_magnitude;
use crate::penalty::{Regulariser, Shape};

/// The tolerance of the one fit that is returned.
const TIGHT: f64 = 1e-9;

/// Which blocks are worth a gradient at every step.
pub(super) struct Screen {
    /// In rising order, so the intercepts come last.
    pub candidates: Vec<usize>,
    pub columns: Vec<usize>,
    is_candidate: Vec<bool>,
    /// How near each block is expected to come to entering; 1 is entering.
    promise: Vec<f64>,
    is_complete: bool,
    lam_max: f64,
    /// The sizes of the gradient and the loss at the null fit, by which tolerances are set.
    pub gradient_scale: f64,
    pub loss_scale: f64,
    products: Vec<f64>,
}

impl Screen {
    pub fn new(blocks: usize) -> Self {
        let (candidates, columns, products) = Default::default();
        let (is_candidate, promise) = (vec![false; blocks + 1], vec![0.0; blocks]);
        Self {
            candidates,
            columns,
            is_candidate,
            promise,
            is_complete: false,
            lam_max: 0.0,
            gradient_scale: 0.0,
            loss_scale: 0.0,
            products,
        }
    }
}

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
            screen.promise[block] = regulariser.dual_size(gradient, 0.0) * regulariser.entry_rate(block);
            screen.lam_max = screen.lam_max.max(screen.promise[block]);
            screen.gradient_scale = screen.gradient_scale.max(largest_magnitude(gradient));
        }
        screen.lam_max /= regulariser.sparse_share().max(1e-3);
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
            for &lam in lams[checked - first..].iter().take(self.batch()) {
                path.push(self.minimise(lam, self.tolerance(lam, self.convergence.tol))?);
                self.remember(&mut slopes);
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
        let mut solution = self.solve_to(rough.lam, self.convergence.tol.min(TIGHT))?;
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
        self.remember(&mut slopes);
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

    fn tolerance(&self, lam: f64, tol: f64) -> f64 {
        let depth = if self.screen.lam_max > 0.0 { (lam / self.screen.lam_max).clamp(1e-4, 1.0) } else { 1.0 };
        tol * self.screen.gradient_scale * depth.sqrt()
    }

    /// How many λ share a check. Solving again costs more than checking once candidates are many.
    fn batch(&mut self) -> usize {
        let is_tall = self.objective.rows().is_some_and(|rows| rows.design.rows() > 4 * rows.design.columns());
        let is_crowded = !is_tall && 12 * self.screen.candidates.len() > self.regulariser.blocks();
        let lengths = if is_crowded { [6, 6, 6, 6, 4] } else { [12, 12, 8, 6, 4] };
        lengths[self.regulariser.outputs.min(5) - 1]
    }

    fn spare_candidates(&mut self) -> usize {
        let (blocks, cells) = (self.regulariser.blocks(), self.beta.len());
        let is_cheap = self.objective.rows().is_none_or(|rows| rows.design.rows() * cells <= 30_000);
        let spare = 16 + self.model.ids.len() / self.regulariser.outputs / 2 + blocks / 60;
        if is_cheap || self.regulariser.sparse_share() == 0.0 { blocks } else { spare }
    }

    /// Takes the working set, what λ does not penalise, and perhaps the most promising others.
    fn choose_candidates(&mut self, with_spares: bool) {
        if self.screen.is_complete {
            return;
        }
        let spare = if with_spares { self.spare_candidates() } else { 0 };
        let Self { regulariser, screen, .. } = self;
        let blocks = regulariser.blocks();
        let was_candidate = std::mem::replace(
            &mut screen.is_candidate,
            (0..=blocks).map(|block| regulariser.ignores_lam(block) && !regulariser.is_excluded(block)).collect(),
        );
        self.model.ids.iter().for_each(|&id| screen.is_candidate[regulariser.block_of(id)] = true);
        let others: Vec<usize> =
            (0..blocks).filter(|&block| !screen.is_candidate[block] && !regulariser.is_excluded(block)).collect();
        let mut promise: Vec<f64> = others.iter().map(|&block| screen.promise[block]).collect();
        screen.is_complete = others.is_empty() || (spare > 0 && others.len() <= spare + blocks / 8);
        let least =
            if screen.is_complete { f64::NEG_INFINITY } else { nth_largest(&mut promise, spare).unwrap_or(0.0) };
        others.into_iter().for_each(|block| screen.is_candidate[block] = screen.promise[block] > least);
        let mut fresh = Vec::new();
        for block in (0..=blocks).filter(|&block| screen.is_candidate[block] && !was_candidate[block]) {
            fresh.extend(regulariser.columns(block));
            self.trail.forget(regulariser.span(block));
        }
        self.objective.gradient(&fresh, &mut self.gradient);
        self.list_candidates();
    }

    fn list_candidates(&mut self) {
        let Self { regulariser, screen, .. } = self;
        screen.candidates = (0..=regulariser.blocks()).filter(|&block| screen.is_candidate[block]).collect();
        screen.columns = screen.candidates.iter().flat_map(|&block| regulariser.columns(block)).collect();
    }

    fn remember(&mut self, slopes: &mut Vec<f64>) {
        if let Some(rows) = self.objective.rows().filter(|_| !self.screen.is_complete) {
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
                self.remember(&mut slopes);
                visited = at;
            }
        }
        if let Some(last) = solutions.last().filter(|_| visited + 1 != solutions.len()) {
            self.move_to(&last.terms);
        }
        Ok(())
    }

    /// Which of the remembered fits a block outside the candidates would enter. Such blocks, and
    /// those near them, become candidates. With `foresee`, the trend sets each block's promise.
    fn check(&mut self, slopes: &[f64], lams: &[f64], foresee: bool, tol: f64) -> Vec<bool> {
        let allowances: Vec<f64> = lams.iter().map(|&lam| self.tolerance(lam, tol)).collect();
        let spare = self.spare_candidates();
        let Self { regulariser, screen, objective, .. } = self;
        let Some(rows) = objective.rows() else {
            return vec![false; lams.len()];
        };
        rows.design.correlate_all(slopes, &mut screen.products);
        let (columns, outputs, blocks) = (rows.design.columns(), regulariser.outputs, regulariser.blocks());
        let rates: Vec<f64> = (0..blocks)
            .map(|block| if regulariser.ignores_lam(block) { 0.0 } else { regulariser.entry_rate(block) })
            .collect();
        let outside: Vec<f64> = screen.is_candidate.iter().map(|&is_candidate| f64::from(!is_candidate)).collect();
        let (mut sizes, mut nearest, mut gradient) = (vec![0.0; blocks], vec![0.0f64; blocks], Vec::new());
        let mut failed = Vec::new();
        for (point, products) in screen.products.chunks(columns * outputs).enumerate() {
            let level = (lams[point] * regulariser.sparse_share()).max(1e-200);
            if let (Shape::Separable(_), true) = (regulariser.shape, regulariser.starts.is_empty()) {
                sizes.fill(0.0);
                for run in products.chunks(columns) {
                    sizes
                        .iter_mut()
                        .zip(run)
                        .for_each(|(size, g)| *size = if g.abs() > *size { g.abs() } else { *size });
                }
            } else {
                for (block, size) in sizes.iter_mut().enumerate() {
                    gradient.clear();
                    regulariser.columns(block).for_each(|j| gradient.extend(products[j..].iter().step_by(columns)));
                    *size = regulariser.dual_size(&gradient, 0.85 * level / rates[block].max(1e-100));
                }
            }
            let (mut violations, scale, allowance) = (0usize, 1.0 / level, allowances[point]);
            for (((size, rate), outside), nearest) in sizes.iter().zip(&rates).zip(&outside).zip(&mut nearest) {
                let pressure = (size - allowance) * rate * scale * outside;
                violations += usize::from(pressure > 1.0);
                *nearest = if pressure > *nearest { pressure } else { *nearest };
            }
            failed.push(violations > 0);
            let pressures = sizes.iter().zip(&rates).map(|(size, rate)| size * rate * scale);
            if foresee && point == 0 {
                screen.promise.iter_mut().zip(pressures).for_each(|(promise, first)| *promise = first);
            } else if foresee && point + 1 == lams.len() {
                screen
                    .promise
                    .iter_mut()
                    .zip(pressures)
                    .for_each(|(promise, last)| *promise = last + (0.5 * (last - *promise)).max(0.0));
            }
        }
        if failed.contains(&true) {
            let room = spare.max(screen.candidates.len());
            let least = nth_largest(&mut nearest.clone(), room).unwrap_or(0.0).max(0.85);
            let fresh: Vec<usize> = (0..blocks).filter(|&block| nearest[block] >= least).collect();
            for block in fresh {
                screen.is_candidate[block] = true;
                self.trail.forget(regulariser.span(block));
            }
            self.list_candidates();
        }
        failed
    }
}
