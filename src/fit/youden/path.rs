//! Fits of the smoothed Youden index along a path.
//!
//! The index is not concave, and a flat start may never be left. So a *guide* follows the easiest
//! form of the problem: Gaussian kernel, equal class weights, a convex penalty and the bandwidth at
//! its floor. Where the problem asked for differs, it is solved from the guide's fits.

use std::cell::RefCell;
use std::collections::HashMap;

use super::convex::squares;
use super::problem::{Optimiser, Problem};
use super::thresholds::*;
use crate::data::Design;
use crate::error::{Error, Result};
use crate::fit::penalised_path::{COARSE_RATIO, FINE_RATIO};
use crate::loss::{Loss, Smoothness, Widths, YoudenLoss};
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::smoothing::{FLOOR, Kernel};
use crate::solver::{Apg, Rows, Solution, Solver};
use crate::tuning::{Fitter, PathFitter, descend_to};

pub(super) struct YoudenPath<'a> {
    problem: Problem<'a>,
    loss: YoudenLoss,
    guide: Solver<'a>,
    pub null: Solution,
    /// The solver of the problem itself, once one is needed.
    target: Option<Solver<'a>>,
    /// That of the convex stand-in.
    convex: Option<Solver<'a>>,
    has_fits: bool,
    /// Whether the fits are those of an automatic grid.
    is_automatic: bool,
}

fn is_past_floor(problem: &Problem, loss: &YoudenLoss, fit: &Solution) -> bool {
    matches!(problem.widths, Widths::Following(_))
        && loss.widths_at(&problem.margins(fit)) != [FLOOR; 2]
}

impl<'a> YoudenPath<'a> {
    pub fn new(problem: Problem<'a>) -> Result<Self> {
        let Problem {
            is_case,
            weights,
            smoothing,
            ..
        } = &problem;
        let floors = if let Widths::Fixed(widths) = problem.widths {
            widths
        } else {
            [FLOOR; 2]
        };
        let widths = floors.map(|floor| floor * smoothing.kernel.sd());
        // A fixed score already has spread, so its own class weights are safe from the start.
        let weight = if problem.offset.is_some() {
            smoothing.weight
        } else {
            0.5
        };
        let easy = YoudenLoss::new(
            is_case,
            weights,
            weight,
            Kernel::Gaussian,
            Widths::Fixed(widths),
        );
        let shape = Shape::Separable(Penalty::ElasticNet {
            l1_ratio: problem.penalty.l1_ratio(),
        });
        let has_free = problem.offset.is_none() && problem.regulariser.has_free_blocks();
        let free_ridge = if has_free {
            FREE_RIDGE / widths[0].powi(2)
        } else {
            0.0
        };
        let (guide, null) = problem.solver(
            easy,
            Regulariser {
                shape,
                free_ridge,
                ..problem.regulariser.clone()
            },
        )?;
        let loss = YoudenLoss::new(
            is_case,
            weights,
            smoothing.weight,
            smoothing.kernel,
            problem.widths,
        );
        Ok(Self {
            problem,
            loss,
            guide,
            null,
            target: None,
            convex: None,
            has_fits: false,
            is_automatic: false,
        })
    }

    pub fn penalty(&self) -> Penalty {
        self.problem.penalty
    }

    /// The loss of calling every row or none, which is the most that any rule can gain.
    fn trivial_loss(&self) -> f64 {
        1.0 - (2.0 * self.problem.smoothing.weight - 1.0).abs()
    }

    /// The guide's λ over the problem's, for about the same shrinkage of a typical coefficient.
    fn guide_rate(&self) -> f64 {
        let shape = match self.problem.penalty {
            Penalty::Half { exponent } => self
                .problem
                .smoothing
                .bandwidth
                .least()
                .powf(exponent - 1.0),
            _ => 1.0,
        };
        let stake = if self.problem.offset.is_none() {
            self.trivial_loss()
        } else {
            1.0
        };
        shape / stake.max(LEAST_STAKE).powf(STAKE_POWER)
    }

    /// Whether the guide solves the problem itself, as long as the bandwidths stay at the floor.
    fn is_easy(&self) -> bool {
        let Problem {
            smoothing,
            penalty,
            optimiser,
            start,
            offset,
            ..
        } = &self.problem;
        let is_level = smoothing.weight == 0.5 && self.guide.regulariser.free_ridge == 0.0;
        let has_same_loss = (is_level || offset.is_some()) && smoothing.kernel == Kernel::Gaussian;
        has_same_loss && penalty.is_convex() && *optimiser == Optimiser::Newton && start.is_none()
    }

    /// Whether a fit of the guide is one of the problem itself.
    fn is_solved_by_guide(&self, fit: &Solution) -> bool {
        self.is_easy() && !is_past_floor(&self.problem, &self.loss, fit)
    }

    /// The guide's fits at `lams`. With `automatic`, they end where the optimum would take in nearly
    /// every column: once a bandwidth leaves the floor, or the classes are all but separated.
    fn follow_guide(&mut self, lams: &[f64], automatic: bool) -> Result<Vec<Solution>> {
        let Self {
            problem,
            loss,
            guide,
            null,
            ..
        } = self;
        // What λ does not penalise can be past the floor from the start.
        let heeds_floor =
            guide.regulariser.free_ridge == 0.0 && !is_past_floor(problem, loss, null);
        // The solver asks about each fit several times, and the answer takes a sort.
        let verdicts = RefCell::new(HashMap::new());
        let has_left_floor = |fit: &Solution| {
            heeds_floor
                && *verdicts
                    .borrow_mut()
                    .entry(fit.loss.to_bits())
                    .or_insert_with(|| is_past_floor(problem, loss, fit))
        };
        let is_last = |fit: &Solution| {
            problem.is_too_large(fit)
                || (automatic && (fit.loss < SEPARATED_LOSS || has_left_floor(fit)))
        };
        let mut path = Vec::new();
        guide.extend(&mut path, lams, &|path| path.last().is_some_and(is_last))?;
        let was_too_large = path.pop_if(|fit| problem.is_too_large(fit)).is_some();
        if was_too_large && path.is_empty() && !self.has_fits {
            path.push(null.clone());
        }
        if automatic && (self.has_fits || path.len() > 1) {
            path.pop_if(|fit| has_left_floor(fit));
        }
        self.has_fits = true;
        Ok(path)
    }

    /// The problem itself at `lam`, from `start`.
    fn climb(&mut self, start: &[(usize, f64)], lam: f64, tol: f64) -> Result<Solution> {
        if let Optimiser::Apg(apg) = self.problem.optimiser {
            return self.accelerate(apg, start, lam);
        }
        let Self {
            problem,
            loss,
            guide,
            ..
        } = self;
        let target = self.target.get_or_insert_with(|| {
            let mut rounded = loss.clone();
            rounded.is_rounded = true;
            let mut target = guide.sibling(Box::new(Rows::new(
                problem.design.clone(),
                Box::new(rounded),
                problem.offset.clone(),
            )));
            target.regulariser = problem.regulariser.clone();
            target
        });
        let is_confined = self.is_automatic && loss.smoothness() == Smoothness::Kinked;
        target.most_working = if is_confined {
            SPARE_WORKING + start.len() + start.len() / TERMS_PER_SPARE
        } else {
            usize::MAX
        };
        target.restart_at(start);
        let mut fit = target.solve_to(lam, tol)?;
        fit.replace_loss(loss.evaluate(target.predictors(), &mut vec![0.0; problem.design.rows()]));
        Ok(fit)
    }

    fn accelerate(&self, apg: Apg, start: &[(usize, f64)], lam: f64) -> Result<Solution> {
        let Problem {
            design,
            regulariser,
            control,
            ..
        } = &self.problem;
        let all: Vec<usize> = (0..=design.columns()).collect();
        let evaluate = |x: &[f64], slope: &mut [f64]| {
            control.check()?;
            let mut fit = Solution::from_dense(lam, x);
            fit.loss = self.loss.evaluate(&self.problem.margins(&fit), slope);
            fit.objective = fit.loss + regulariser.plain_value(&fit.terms, lam);
            Ok::<_, Error>(fit)
        };
        let fit_at = |x: &[f64]| evaluate(x, &mut vec![0.0; design.rows()]);
        let gradient = |x: &[f64]| {
            let mut slope = vec![0.0; design.rows()];
            evaluate(x, &mut slope)?;
            let mut gradient = vec![0.0; x.len()];
            design.correlate(&all, &slope, &mut gradient);
            Ok(gradient)
        };
        let prox = |x: &mut [f64], step: f64| {
            for block in 0..=regulariser.blocks() {
                regulariser.prox(block, &mut x[regulariser.columns(block)], step, lam);
            }
        };
        let mut from = vec![0.0; all.len()];
        for &(j, b) in start {
            let block = regulariser.block_of(j);
            if !regulariser.is_excluded(block) && !regulariser.span(block).is_empty() {
                from[j] = b;
            }
        }
        let minimum = apg.minimise(from, |x| fit_at(x).map(|fit| fit.objective), gradient, prox)?;
        Ok(Solution {
            evidence: minimum.evidence,
            ..fit_at(&minimum.x)?
        })
    }

    /// Replaces `known` by the climb from `start`, if that is better.
    fn improve(&mut self, known: &mut Solution, start: &[(usize, f64)]) -> Result<()> {
        let fit = self.climb(start, known.lam, self.problem.convergence.tol)?;
        if fit.objective < known.objective - LEAST_GAIN && !self.problem.is_too_large(&fit) {
            *known = fit;
        }
        Ok(())
    }

    /// Climbs from the convex fit at the same λ too, and keeps the better.
    fn unstick(&mut self, known: &mut Solution) -> Result<()> {
        let problem = &self.problem;
        if problem.offset.is_some()
            || problem.start.is_some()
            || known.terms.len() > MOST_STUCK_TERMS
        {
            return Ok(());
        }
        let lam = known.lam * self.guide_rate();
        let solver = self.convex.get_or_insert_with(|| {
            let mut solver = self.guide.sibling(Box::new(squares(problem)));
            solver.restart_at(&[]);
            solver
        });
        let start = solver.solve_to(lam, problem.convergence.tol)?;
        // A climb costs as much as the fit, and is wanted only where the convex fit has a marker that this one lacks.
        let is_known = |term: &(usize, f64)| known.terms.iter().any(|own| own.0 == term.0);
        if start.terms.iter().all(is_known) {
            return Ok(());
        }
        self.improve(known, &start.terms)
    }

    /// The fit to beat: calling every row or none, where that is an option.
    fn trivial(&self, lam: f64) -> Solution {
        let Problem {
            smoothing,
            design,
            regulariser,
            offset,
            ..
        } = &self.problem;
        let is_possible = offset.is_none()
            && !regulariser.intercepts.is_empty()
            && !regulariser.has_free_blocks();
        let loss = if is_possible {
            self.trivial_loss()
        } else {
            f64::INFINITY
        };
        let mut terms = Vec::new();
        if smoothing.weight != 0.5 {
            terms.push((
                design.columns(),
                TRIVIAL_DISTANCE * smoothing.bandwidth.least().copysign(smoothing.weight - 0.5),
            ));
        }
        Solution {
            lam,
            terms,
            loss,
            objective: loss,
            ..Solution::default()
        }
    }
}

impl Fitter for YoudenPath<'_> {
    fn design(&self) -> &Design<'_> {
        &self.problem.design
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        if self.problem.optimiser != Optimiser::Newton {
            return Ok(rough.clone());
        }
        if self.is_solved_by_guide(rough) {
            let tight = self.guide.polish(rough)?;
            if self.is_solved_by_guide(&tight) && !self.problem.is_too_large(&tight) {
                return Ok(tight);
            }
        }
        let mut tight = self.climb(
            &rough.terms,
            rough.lam,
            self.problem.convergence.tol.min(FINAL_TOL),
        )?;
        tight.evidence.iterations += rough.evidence.iterations;
        if tight.evidence.stop.is_short() {
            tight.evidence.stop = rough.evidence.stop;
        }
        let is_as_good =
            tight.objective <= rough.objective + MOST_LOST && !self.problem.is_too_large(&tight);
        Ok(if is_as_good { tight } else { rough.clone() })
    }

    fn rest(&mut self) {
        self.guide.free_large_hessian();
        if self.problem.design.rows() >= LEAST_RESTING_ROWS {
            self.target = None;
            self.convex = None;
        }
    }

    /// Adds any fixed score, and then gives each row's cut-off as a second run.
    fn assemble(&self, rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        let Some(offset) = &self.problem.offset else {
            return eta;
        };
        let margins = rows.iter().zip(&eta).map(|(&row, eta)| offset[row] + eta);
        let cutoffs = eta.iter().map(|eta| -eta);
        margins.chain(cutoffs).collect()
    }
}

impl PathFitter for YoudenPath<'_> {
    fn is_capped(&self) -> bool {
        self.problem.budget.most.is_some()
    }

    fn lam_max(&self) -> f64 {
        self.null.lam / self.guide_rate()
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        self.is_automatic = automatic;
        let guide_lams: Vec<f64> = lams.iter().map(|lam| lam * self.guide_rate()).collect();
        let guides = self.follow_guide(&guide_lams, automatic)?;
        // At unequal class weights a sparse start can run off to the trivial rule, so neighbours help each other.
        let is_tilted = self.problem.smoothing.weight != 0.5 && self.problem.start.is_none();
        let mut first_climbed = usize::MAX;
        for (mut guide, &lam) in guides.into_iter().zip(lams) {
            // An automatic grid has ended before any fit left the floor.
            if (automatic && self.is_easy()) || self.is_solved_by_guide(&guide) {
                self.unstick(&mut guide)?;
                path.push(guide);
                continue;
            }
            first_climbed = first_climbed.min(path.len());
            let mut best = self.trivial(lam);
            let start = self.problem.start.clone().unwrap_or(guide.terms.clone());
            self.improve(&mut best, &start)?;
            self.unstick(&mut best)?;
            match path.last() {
                Some(last) if is_tilted && best.terms.len() < last.terms.len() => {
                    self.improve(&mut best, &last.terms)?
                }
                _ => {}
            }
            path.push(if best.objective.is_finite() {
                best
            } else {
                guide
            });
        }
        if is_tilted {
            for at in (first_climbed..path.len().saturating_sub(1)).rev() {
                let denser = path[at + 1].terms.clone();
                self.improve(&mut path[at], &denser)?;
            }
        }
        Ok(())
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        let mut best = self.trivial(lam);
        if self.problem.budget.most.is_some() {
            let mut path = Vec::new();
            self.extend(
                &mut path,
                &descend_to(self.lam_max(), lam, FINE_RATIO),
                false,
            )?;
            return Ok(path.pop().unwrap_or(best));
        }
        if let Some(start) = self.problem.start.clone() {
            return self.climb(&start, lam, self.problem.convergence.tol);
        }
        let mut starts = self.follow_guide(
            &descend_to(self.null.lam, lam * self.guide_rate(), COARSE_RATIO),
            false,
        )?;
        let mut last = starts.last().cloned().unwrap_or_default();
        if self.is_solved_by_guide(&last) {
            self.unstick(&mut last)?;
            return Ok(last);
        }
        starts.drain(..starts.len().saturating_sub(STRONGER_STARTS));
        let lowest = last.lam.min(self.null.lam);
        starts.extend(self.follow_guide(&WEAKER_STARTS.map(|share| share * lowest), false)?);
        for start in &starts {
            self.improve(&mut best, &start.terms)?;
        }
        self.unstick(&mut best)?;
        if !self.problem.penalty.is_convex() && self.problem.optimiser == Optimiser::Newton {
            // Newton's steps stay in one basin, and the exact proximal operator can leave it.
            let leap = self.accelerate(
                Apg {
                    max_iter: LEAP_ITERATIONS,
                    ..Apg::default()
                },
                &best.terms,
                lam,
            )?;
            self.improve(&mut best, &leap.terms)?;
        }
        Ok(if best.objective.is_finite() {
            best
        } else {
            last
        })
    }
}
