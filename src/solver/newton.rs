//! Proximal Newton steps at one λ, among the candidate blocks.
//!
//! Three nested sets keep the work small: every block is checked now and then (see `screen`), the
//! candidates' gradient is taken at every step, and only the working set has a Hessian.

use super::local::LocalModel;
use super::objective::Objective;
use super::screen::Screen;
use super::solution::{Convergence, Evidence, Solution, Stop};
use super::step::Step;
use super::trail::Trail;
use crate::control::Control;
use crate::error::Result;
use crate::loss::{Loss, Texture};
use crate::numeric::order::nth_largest;
use crate::numeric::special::logistic;
use crate::numeric::vector::{dot, gather, vectorised};
use crate::penalty::Regulariser;

pub(crate) struct Solver<'a> {
    pub(super) objective: Box<dyn Objective<'a> + 'a>,
    pub regulariser: Regulariser,
    pub convergence: Convergence,
    /// No coefficient joins a working set of this size.
    pub most_working: usize,
    pub(super) control: Control,
    pub(super) screen: Screen,
    pub(super) model: LocalModel,
    pub(super) is_working: Vec<bool>,
    pub(super) beta: Vec<f64>,
    /// Up to date for the candidates.
    pub(super) gradient: Vec<f64>,
    pub(super) loss: f64,
    pub(super) trail: Trail,
    /// Steps spent because the Hessian is old.
    debt: f64,
    /// The size of the working set when the Hessian was new.
    fresh_size: usize,
    /// Under a penalty that moves with the fit: the last step, and the share of a step that is taken.
    pub(super) damping: (Vec<f64>, f64),
}

impl<'a> Solver<'a> {
    /// A solver at zero. `Solver::start` must come before any path.
    pub(super) fn at_zero(
        objective: Box<dyn Objective<'a> + 'a>,
        regulariser: Regulariser,
        convergence: Convergence,
        control: &Control,
    ) -> Self {
        let size = regulariser.columns(regulariser.blocks()).end * regulariser.outputs;
        Self {
            objective,
            screen: Screen::new(regulariser.blocks()),
            regulariser,
            convergence,
            most_working: usize::MAX,
            control: control.clone(),
            model: LocalModel::default(),
            is_working: vec![false; size],
            beta: vec![0.0; size],
            gradient: vec![0.0; size],
            loss: 0.0,
            trail: Trail::new(size),
            debt: 0.0,
            fresh_size: 0,
            damping: (Vec::new(), 1.0),
        }
    }

    /// Goes on with another `loss` on the same rows, or from other `terms`, or both. Unless the
    /// change `is_large`, the Hessian is kept.
    pub fn resume(&mut self, loss: Option<Box<dyn Loss + 'a>>, terms: Option<&[(usize, f64)]>, is_large: bool) {
        if let Some((rows, loss)) = self.objective.rows().zip(loss) {
            rows.loss = loss;
            self.model.is_borrowed = true;
        }
        if is_large {
            self.model.thaw();
        }
        match terms {
            Some(terms) => self.move_to(terms),
            None => self.evaluate(),
        }
    }

    /// The Hessian, or its stand-in, among these coefficients at the current point.
    pub fn hessian(&mut self, ids: &[usize]) -> crate::numeric::dense::Square {
        let mut hessian = Default::default();
        self.model.thaw();
        self.objective.freeze_curvature();
        self.objective.hessian(ids, false, &mut hessian, &self.control);
        hessian
    }

    /// The least loss that any fit could have.
    pub fn saturated_loss(&mut self) -> f64 {
        self.objective.rows().map_or(0.0, |rows| rows.loss.saturated())
    }

    /// The current linear predictors; empty if the objective has no rows.
    pub fn predictors(&mut self) -> &[f64] {
        self.objective.rows().map_or(&[], |rows| &rows.eta)
    }

    pub(super) fn evaluate(&mut self) {
        self.loss = self.objective.try_point(&self.model.ids, &gather(&self.beta, &self.model.ids));
        self.trail.cut();
        self.arrive();
    }

    pub(super) fn arrive(&mut self) {
        self.objective.accept();
        self.objective.gradient(&self.screen.columns, &mut self.gradient);
        self.follow_curvature();
    }

    /// Sets each stretch to its column's logistic curvature, as ncvreg's rescaled estimator asks.
    fn follow_curvature(&mut self) {
        let (false, Some(rows)) = (self.regulariser.stretches.is_empty(), self.objective.rows()) else {
            return;
        };
        let mut roots = rows.loss.curvature(&rows.eta).terms.swap_remove(0).roots;
        vectorised(
            #[inline(always)]
            || {
                for (root, eta) in roots.iter_mut().zip(&rows.eta) {
                    let small = logistic(-eta.abs());
                    *root *= (1e-4 / (small * (1.0 - small) + 1e-12)).max(1.0).sqrt();
                }
            },
        );
        let mut column = vec![0.0; roots.len()];
        for &j in self.model.ids.iter().filter(|&&j| j < rows.design.columns()) {
            rows.write(j, 0..roots.len(), &roots, &mut column);
            let block = self.regulariser.block_of(j);
            self.regulariser.stretches[block] = dot(&column, &column);
        }
    }

    /// The penalty at the current coefficients.
    pub(super) fn penalty(&self, lam: f64) -> f64 {
        let value = |&block: &usize| self.regulariser.value(block, &self.beta[self.regulariser.span(block)], lam);
        self.regulariser.blocks_of(&self.model.ids).iter().map(value).sum()
    }

    fn residual(&self, lam: f64) -> f64 {
        let mut scratch = Vec::new();
        let residual = |&block: &usize| {
            let span = self.regulariser.span(block);
            self.regulariser.residual(block, &self.beta[span.clone()], &self.gradient[span], lam, &mut scratch)
        };
        let level = lam * self.regulariser.sparse_share();
        let is_loud = |&&block: &&usize| !self.regulariser.is_quiet(block, &self.beta, &self.gradient, level);
        self.screen.candidates.iter().filter(is_loud).map(residual).fold(0.0, f64::max)
    }

    /// Admits the coefficients that should move, and those that soon will. A fresh Hessian also
    /// drops the zeros whose pressure is under `kept`.
    fn choose_working_set(&mut self, lam: f64, active: usize, kept: f64) {
        const NEAR: f64 = 0.8;
        let is_fresh = !self.model.is_frozen;
        let is_tiny = self.beta.len() <= 24;
        let (mut waiting, near_level) = (Vec::new(), NEAR * lam * self.regulariser.sparse_share());
        for &block in &self.screen.candidates {
            let span = self.regulariser.span(block);
            let working = self.is_working[span.clone()].iter().filter(|&&working| working).count();
            let is_quiet = || !is_tiny && self.regulariser.is_quiet(block, &self.beta, &self.gradient, near_level);
            if (!is_fresh && working == span.len()) || (working == 0 && is_quiet()) {
                continue;
            }
            self.regulariser.pressures(block, &self.beta[span.clone()], &self.gradient[span], lam, |id, pressure| {
                // What is dropped may come back, or an interaction could enter without its main effect.
                self.is_working[id] &= !is_fresh || pressure >= kept || is_tiny;
                if !self.is_working[id] && (pressure > NEAR || is_tiny) {
                    waiting.push((id, pressure));
                }
            });
        }
        self.model.ids.retain(|&id| self.is_working[id]);
        let mut pressures: Vec<f64> = waiting.iter().map(|entry| entry.1).collect();
        let (pressing, size) = (pressures.iter().filter(|&&pressure| pressure > 1.0).count(), self.model.ids.len());
        let useful = size.min(2 * active + 16);
        let admitted = if is_tiny { usize::MAX } else { pressing.min(16 + useful / 2).max(6 + useful / 10) };
        if let Some(least) =
            nth_largest(&mut pressures, admitted).filter(|_| (pressing > 0 || is_fresh) && size < self.most_working)
        {
            for (id, _) in waiting.into_iter().filter(|entry| entry.1 >= least) {
                self.is_working[id] = true;
                self.model.ids.push(id);
            }
        }
    }

    /// The cost of a new Hessian and its factor, counted in steps.
    fn hessian_price(&mut self, active: f64) -> f64 {
        let (size, outputs) = (self.model.ids.len() as f64, self.regulariser.outputs as f64);
        let rows = self.objective.rows().map_or(0, |rows| rows.design.rows()) as f64;
        let hessian = rows * (size * (size / 16.0 + 2.0) + 90.0 * outputs)
            + active.powi(3) / 24.0
            + 60.0 * size * size.min(100.0);
        hessian / (rows * (outputs * (self.screen.columns.len() as f64 + 30.0) + active) + 3.0 * size * size + 5000.0)
    }

    /// Minimises the objective at `lam` over the candidates, to a residual of `tolerance`.
    pub(super) fn minimise(&mut self, lam: f64, tolerance: f64) -> Result<Solution> {
        let texture = match self.objective.texture() {
            Texture::Quadratic if self.model.is_borrowed => Texture::Smooth,
            texture => texture,
        };
        let (mut iterations, mut idle, mut best, mut last) = (0, 0, (f64::INFINITY, f64::INFINITY), f64::INFINITY);
        let (mut is_new, mut convexify, mut penalty) = (false, false, self.penalty(lam));
        // A penalty that follows the curvature has a fixed point and no objective, and is slow to settle.
        let follows = !self.regulariser.stretches.is_empty();
        self.damping = (Vec::new(), 1.0);
        // A model that is soon out of date, or is solved by sweeps, is not worth solving well.
        let precision = match (texture, self.regulariser.separable()) {
            (Texture::Quadratic, _) => 0.0,
            (Texture::Piecewise, _) => 0.25,
            (_, None) => 0.1,
            _ => 0.01,
        };
        let (residual, stop) = loop {
            self.control.check()?;
            let residual = self.residual(lam);
            if residual <= tolerance {
                break (residual, Stop::Converged);
            }
            let objective = self.loss + penalty;
            let least_gain = if texture == Texture::Kinked {
                1e-2 * self.convergence.tol.max(1e-7)
            } else {
                1e-13 * objective.abs()
            };
            if residual < 0.9 * best.0 || objective < best.1 - least_gain {
                (idle, best) = (0, (residual.min(best.0), objective.min(best.1)));
            }
            if idle > if follows { 200 } else { 8 } {
                // What is left to gain is about the square of the residual.
                let is_within_rounding = residual * residual <= 1e-13 * objective.abs();
                let is_fine =
                    texture == Texture::Kinked || is_within_rounding || residual <= 1e-5 * self.screen.gradient_scale;
                break (residual, if is_fine { Stop::NoDescent } else { Stop::Stalled });
            }
            if iterations == self.convergence.max_iter {
                break (residual, Stop::IterationLimit);
            }
            let active = self.model.ids.iter().filter(|&&id| self.beta[id] != 0.0).count();
            if iterations > 0 {
                self.debt += if residual > 0.3 * last { 2.0 } else { 1.0 };
            }
            let is_slow = iterations > 0
                && match texture {
                    Texture::Quadratic => false,
                    Texture::Piecewise => self.debt * 8.0 >= self.hessian_price(active as f64),
                    _ if self.model.is_learnt => self.debt >= 12.0,
                    _ => self.debt >= self.hessian_price(active as f64),
                };
            let is_coarse =
                (idle > 1 && !follows) || (texture == Texture::Quadratic && iterations > 6) || iterations > 40;
            let is_bloated = iterations == 0 && self.model.ids.len() > (2 * active).max(self.fresh_size * 3 / 2) + 60;
            if is_slow || is_bloated || (is_coarse && !std::mem::replace(&mut self.model.needs_precision, true)) {
                self.model.thaw();
            }
            if !self.model.is_frozen {
                (self.debt, is_new) = (0.0, true);
            }
            // Among nearly identical columns, almost all stay close to entering.
            self.choose_working_set(lam, active, if is_bloated { f64::INFINITY } else { 0.95 });
            self.fresh_size = if self.model.is_frozen { self.fresh_size } else { self.model.ids.len() };
            let drift = if iterations == 0 && !follows { self.drift(lam) } else { None };
            let is_foreseen = drift.is_some();
            match self.step(lam, (precision * residual).max(0.3 * tolerance), drift, convexify || follows, &mut penalty)
            {
                Step::Whole => is_new = false,
                Step::Failed if is_foreseen => {}
                Step::Failed if is_new && (convexify || self.regulariser.is_convex()) => idle += 4,
                _ => (self.debt, convexify) = (f64::INFINITY, !self.regulariser.is_convex()),
            }
            (iterations, idle, last) = (iterations + 1, idle + 1, residual);
        };
        let mut terms: Vec<_> =
            self.model.ids.iter().map(|&id| (id, self.beta[id])).filter(|term| term.1 != 0.0).collect();
        terms.sort_unstable_by_key(|term| term.0);
        if iterations == 0 {
            self.trail.cut();
        }
        self.trail.arrive(lam);
        Ok(Solution {
            lam,
            terms,
            loss: self.loss,
            objective: self.loss + penalty,
            evidence: Evidence { iterations, residual, stop },
        })
    }
}
