//! Fits of the smoothed Youden index along a path.
//!
//! The index is not concave, and a flat start may never be left. So a *guide* follows the easiest
//! form of the problem: Gaussian kernel, equal class weights, a convex penalty and the bandwidth at
//! its floor. Where the problem asked for differs, it is solved from the guide's fits.

use super::problem::{Optimiser, Problem};
use crate::data::Design;
use crate::error::{Error, Result};
use crate::loss::{Loss, Texture, Widths, YoudenLoss};
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::smoothing::{FLOOR, Kernel};
use crate::solver::{Apg, Rows, Solution, Solver};
use crate::tuning::{Tracer, descend_to};

pub(super) struct Climber<'a> {
    pub problem: Problem<'a>,
    loss: YoudenLoss,
    pub guide: Solver<'a>,
    pub null: Solution,
    target: Option<Solver<'a>>,
    has_fits: bool,
    /// Whether the fits are those of an automatic grid.
    is_automatic: bool,
}

impl<'a> Climber<'a> {
    pub fn new(problem: Problem<'a>) -> Result<Self> {
        let Problem { is_case, weights, smoothing, .. } = &problem;
        let floors = if let Widths::Fixed(widths) = problem.widths { widths } else { [FLOOR; 2] };
        // A fixed score already has spread, so its own class weights are safe from the start.
        let weight = if problem.offset.is_some() { smoothing.weight } else { 0.5 };
        let easy = YoudenLoss::new(
            is_case,
            weights,
            weight,
            Kernel::Gaussian,
            Widths::Fixed(floors.map(|floor| floor * smoothing.kernel.sd())),
        );
        let convex = Shape::Separable(Penalty::ElasticNet { l1_ratio: problem.penalty.l1_ratio() });
        // At a fixed bandwidth an unpenalised coefficient would grow without end.
        let has_free = problem.offset.is_none() && problem.regulariser.has_free_blocks();
        let free_ridge = if has_free { 0.02 / (floors[0] * smoothing.kernel.sd()).powi(2) } else { 0.0 };
        let (guide, null) =
            problem.solver(easy, Regulariser { shape: convex, free_ridge, ..problem.regulariser.clone() })?;
        let loss = YoudenLoss::new(is_case, weights, smoothing.weight, smoothing.kernel, problem.widths);
        Ok(Self { problem, loss, guide, null, target: None, has_fits: false, is_automatic: false })
    }

    pub fn penalty(&self) -> Penalty {
        self.problem.penalty
    }

    /// The guide's λ over the problem's, for about the same shrinkage of a typical coefficient.
    fn guide_rate(&self) -> f64 {
        let Problem { smoothing, penalty, offset, .. } = &self.problem;
        let shape = if let Penalty::Half { exponent } = penalty {
            smoothing.bandwidth.least().powf(exponent - 1.0)
        } else {
            1.0
        };
        // The most that any rule can gain on the trivial one.
        let stake = if offset.is_none() { 1.0 - (2.0 * smoothing.weight - 1.0).abs() } else { 1.0 };
        shape / stake.max(0.02).powf(1.5)
    }

    /// Whether the guide solves the problem itself, as long as the bandwidths stay at the floor.
    fn is_easy(&self) -> bool {
        let Problem { smoothing, penalty, optimiser, start, offset, .. } = &self.problem;
        let is_level = (smoothing.weight == 0.5 && self.guide.regulariser.free_ridge == 0.0) || offset.is_some();
        is_level
            && smoothing.kernel == Kernel::Gaussian
            && penalty.is_convex()
            && *optimiser == Optimiser::Newton
            && start.is_none()
    }

    fn is_past_floor(problem: &Problem, loss: &YoudenLoss, fit: &Solution) -> bool {
        matches!(problem.widths, Widths::Following(_)) && loss.widths_at(&problem.margins(fit)) != [FLOOR; 2]
    }

    /// The guide's fits at `lams`. With `automatic`, they end where the optimum would take in nearly
    /// every column: once a bandwidth leaves the floor, or the classes are all but separated.
    pub fn follow_guide(&mut self, lams: &[f64], automatic: bool) -> Result<Vec<Solution>> {
        // What λ does not penalise can be past the floor from the start.
        let heeds_floor =
            self.guide.regulariser.free_ridge == 0.0 && !Self::is_past_floor(&self.problem, &self.loss, &self.null);
        let (problem, loss, mut path) = (&self.problem, &self.loss, Vec::new());
        let verdicts = std::cell::RefCell::new(std::collections::HashMap::new());
        let is_past = |fit: &Solution| {
            *verdicts
                .borrow_mut()
                .entry(fit.loss.to_bits())
                .or_insert_with(|| heeds_floor && Self::is_past_floor(problem, loss, fit))
        };

        let is_over = |path: &[Solution]| {
            path.last()
                .is_some_and(|fit| problem.is_too_large(fit) || (automatic && (fit.loss < 0.005 || is_past(fit))))
        };
        self.guide.extend(&mut path, lams, &is_over)?;
        if path.pop_if(|fit| problem.is_too_large(fit)).is_some() && path.is_empty() {
            path.push(self.null.clone());
        }
        if automatic && (self.has_fits || path.len() > 1) {
            path.pop_if(|fit| is_past(fit));
        }
        self.has_fits = true;
        Ok(path)
    }

    /// The problem itself at `lam`, from `start`.
    fn climb(&mut self, start: &[(usize, f64)], lam: f64, tol: f64) -> Result<Solution> {
        if let Optimiser::Apg(apg) = self.problem.optimiser {
            return self.accelerate(apg, start, lam);
        }
        let target = match &mut self.target {
            Some(target) => target,
            empty => {
                let mut loss = self.loss.clone();
                loss.is_rounded = true;
                let mut target = self.guide.sibling(Box::new(Rows::new(
                    self.problem.design.clone(),
                    Box::new(loss),
                    self.problem.offset.clone(),
                )));
                target.regulariser = self.problem.regulariser.clone();
                empty.insert(target)
            }
        };
        // At a kink, or once a bandwidth leaves its floor, nearly every column presses to enter for no gain.
        let is_held = self.is_automatic && self.loss.texture() == Texture::Kinked;
        target.most_working = if is_held { 30 + 5 * start.len() / 4 } else { usize::MAX };
        target.resume(None, Some(start), true);
        let fit = target.solve_to(lam, tol)?;
        let loss = self.loss.evaluate(target.predictors(), &mut vec![0.0; self.problem.design.rows()]);
        Ok(Solution { loss, objective: fit.objective - fit.loss + loss, ..fit })
    }

    fn accelerate(&self, apg: Apg, start: &[(usize, f64)], lam: f64) -> Result<Solution> {
        let Problem { design, regulariser, control, .. } = &self.problem;
        let all: Vec<usize> = (0..=design.columns()).collect();
        let sparse = |x: &[f64]| Solution {
            lam,
            terms: x.iter().copied().enumerate().filter(|term| term.1 != 0.0).collect(),
            ..Solution::default()
        };
        let evaluate = |x: &[f64]| {
            let (fit, mut slope) = (sparse(x), vec![0.0; design.rows()]);
            let loss = self.loss.evaluate(&self.problem.margins(&fit), &mut slope);
            control.check().map(|()| (loss, regulariser.plain_value(&fit.terms, lam), slope))
        };
        let gradient = |x: &[f64]| {
            let mut gradient = vec![0.0; x.len()];
            design.correlate(&all, &evaluate(x)?.2, &mut gradient);
            Ok::<_, Error>(gradient)
        };
        let prox = |x: &mut [f64], step: f64| {
            (0..=regulariser.blocks())
                .for_each(|block| regulariser.prox(block, &mut x[regulariser.columns(block)], step, lam));
        };
        let is_free = |block: usize| !regulariser.is_excluded(block) && !regulariser.span(block).is_empty();
        let mut from = vec![0.0; all.len()];
        start.iter().filter(|term| is_free(regulariser.block_of(term.0))).for_each(|&(j, b)| from[j] = b);
        let minimum = apg.minimise(from, |x| evaluate(x).map(|(loss, penalty, _)| loss + penalty), gradient, prox)?;
        Ok(Solution {
            loss: evaluate(&minimum.x)?.0,
            objective: minimum.objective,
            evidence: minimum.evidence,
            ..sparse(&minimum.x)
        })
    }

    /// The best of `known` and the climb from `start`.
    fn improve(&mut self, known: &mut Solution, start: &[(usize, f64)]) -> Result<()> {
        let fit = self.climb(start, known.lam, self.problem.convergence.tol)?;
        if fit.objective < known.objective - 1e-12 && !self.problem.is_too_large(&fit) {
            *known = fit;
        }
        Ok(())
    }

    /// The fit to beat. Without a fixed score, calling every row or none is always an option.
    fn trivial(&self, lam: f64) -> Solution {
        let (Problem { smoothing, design, regulariser, .. }, mut fit) =
            (&self.problem, Solution { lam, ..Solution::default() });
        let has_forced = regulariser.has_free_blocks();
        fit.loss = if self.problem.offset.is_some() || regulariser.intercepts.is_empty() || has_forced {
            f64::INFINITY
        } else {
            1.0 - (2.0 * smoothing.weight - 1.0).abs()
        };
        fit.terms.extend(
            (smoothing.weight != 0.5)
                .then_some((design.columns(), 10.0 * smoothing.bandwidth.least().copysign(smoothing.weight - 0.5))),
        );
        Solution { objective: fit.loss, ..fit }
    }
}

impl Tracer for Climber<'_> {
    fn lam_max(&self) -> f64 {
        self.null.lam / self.guide_rate()
    }

    fn design(&self) -> &Design<'_> {
        &self.problem.design
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        self.is_automatic = automatic;
        let guide_lams: Vec<f64> = lams.iter().map(|lam| lam * self.guide_rate()).collect();
        let guides = self.follow_guide(&guide_lams, automatic)?;
        let is_tilted = self.problem.smoothing.weight != 0.5 && self.problem.start.is_none();
        let mut first_climbed = usize::MAX;
        for (guide, &lam) in guides.into_iter().zip(lams) {
            if self.is_easy() && (automatic || !Self::is_past_floor(&self.problem, &self.loss, &guide)) {
                path.push(guide);
                continue;
            }
            first_climbed = first_climbed.min(path.len());
            let mut best = self.trivial(lam);
            let start = self.problem.start.clone().unwrap_or(guide.terms.clone());
            self.improve(&mut best, &start)?;
            if let Some(sparser) = path.last().filter(|fit| is_tilted && best.terms.len() < fit.terms.len()) {
                self.improve(&mut best, &sparser.terms)?;
            }
            path.push(if best.objective.is_finite() { best } else { guide });
        }
        // At unequal class weights a sparse start runs off to the trivial rule, and a dense one does not.
        for at in (first_climbed..path.len().saturating_sub(1)).rev().filter(|_| is_tilted) {
            let denser = path[at + 1].terms.clone();
            self.improve(&mut path[at], &denser)?;
        }
        Ok(())
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        if self.is_easy() && !Self::is_past_floor(&self.problem, &self.loss, rough) {
            let tight = self.guide.polish(rough)?;
            if !Self::is_past_floor(&self.problem, &self.loss, &tight) && !self.problem.is_too_large(&tight) {
                return Ok(tight);
            }
        } else if self.problem.optimiser != Optimiser::Newton {
            return Ok(rough.clone());
        }
        let mut tight = self.climb(&rough.terms, rough.lam, self.problem.convergence.tol.min(1e-8))?;
        tight.evidence.iterations += rough.evidence.iterations;
        tight.evidence.stop = if tight.evidence.stop.is_short() { rough.evidence.stop } else { tight.evidence.stop };
        Ok(if tight.objective <= rough.objective + 1e-4 && !self.problem.is_too_large(&tight) {
            tight
        } else {
            rough.clone()
        })
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        let mut best = self.trivial(lam);
        if self.problem.budget.most.is_some() {
            let mut path = Vec::new();
            self.extend(&mut path, &descend_to(self.lam_max(), lam, 0.93), false)?;
            return Ok(path.pop().unwrap_or(best));
        } else if let Some(start) = self.problem.start.clone() {
            return self.climb(&start, lam, self.problem.convergence.tol);
        }
        let mut starts = self.follow_guide(&descend_to(self.null.lam, lam * self.guide_rate(), 0.6), false)?;
        let last = starts.last().cloned().unwrap_or_default();
        if self.is_easy() && !Self::is_past_floor(&self.problem, &self.loss, &last) {
            return Ok(last);
        }
        starts.drain(..starts.len().saturating_sub(6));
        let lowest = last.lam.min(self.null.lam);
        starts.extend(self.follow_guide(&[0.6, 0.35, 0.2, 0.1].map(|share| share * lowest), false)?);
        for start in &starts {
            self.improve(&mut best, &start.terms)?;
        }
        if !self.problem.penalty.is_convex() && self.problem.optimiser == Optimiser::Newton {
            // Newton's steps stay in one basin, and the exact proximal operator can leave it.
            let leap = self.accelerate(Apg { max_iter: 30, ..Apg::default() }, &best.terms, lam)?;
            self.improve(&mut best, &leap.terms)?;
        }
        Ok(if best.objective.is_finite() { best } else { last })
    }

    /// Adds any fixed score, and then gives each row's cut-off as a second run.
    fn assemble(&self, rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        match &self.problem.offset {
            Some(offset) => {
                rows.iter().zip(&eta).map(|(&row, eta)| offset[row] + eta).chain(eta.iter().map(|eta| -eta)).collect()
            }
            None => eta,
        }
    }
}
