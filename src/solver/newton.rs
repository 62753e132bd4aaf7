//! Proximal Newton steps at one λ, among the candidate blocks.

use super::progress::Progress;
use super::rescaling::Damping;
use super::solution::{Evidence, Solution, Stop};
use super::state::Solver;
use super::step::{Iterate, StepLength};
use super::thresholds::*;
use crate::error::Result;
use crate::loss::Smoothness;
use crate::memory::claim;

impl Solver<'_> {
    /// Minimises the objective at `lam` over the candidates, to a residual of `tolerance`.
    pub(super) fn minimise(&mut self, lam: f64, tolerance: f64) -> Result<Solution> {
        let smoothness = self.smoothness();
        let mut progress = Progress::new();
        let mut iterate = Iterate {
            lam,
            penalty: self.penalty(lam),
            convexify: false,
            has_new_hessian: false,
            damping: self
                .rescaling
                .as_ref()
                .map(|_| Damping::new(self.beta.len())),
        };
        loop {
            self.control.check()?;
            let residual = self.residual(lam);
            let objective = self.loss + iterate.penalty;
            progress.observe(residual, objective, self.least_gain(objective, smoothness));
            let stop = if residual <= tolerance {
                Some(Stop::Converged)
            } else {
                self.reason_to_give_up(&progress, residual, objective, smoothness)
            };
            if let Some(stop) = stop {
                let evidence = Evidence {
                    iterations: progress.steps,
                    residual,
                    stop,
                };
                return Ok(self.conclude(lam, objective, evidence));
            }

            self.renew_model(&mut iterate, &progress, residual, smoothness);
            let _room = claim(self.model.doubles_to_grow(&*self.objective))?;
            let is_first = progress.steps == 0 && self.rescaling.is_none();
            let drift = if is_first { self.drift(lam) } else { None };
            let inner_tolerance =
                (self.forcing(smoothness) * residual).max(INNER_TOL_SHARE * tolerance);
            let length = self.step(&mut iterate, inner_tolerance, drift.as_deref());
            // A forecast that fails says nothing against the Hessian.
            if length != StepLength::None || drift.is_none() {
                self.heed(length, &mut iterate, &mut progress);
            }
            progress.count_step(residual);
        }
    }

    /// That of the objective, as the Hessian at hand sees it.
    fn smoothness(&self) -> Smoothness {
        match self.objective.smoothness() {
            Smoothness::Quadratic if self.model.is_of_earlier_loss => Smoothness::Smooth,
            own => own,
        }
    }

    /// The largest violation of the optimality conditions among the candidates.
    fn residual(&self, lam: f64) -> f64 {
        let level = lam * self.regulariser.sparse_share();
        let mut scratch = Vec::new();
        let mut largest = 0.0f64;
        for &block in &self.screen.candidates {
            if !self
                .regulariser
                .is_quiet(block, &self.beta, &self.gradient, level)
            {
                let span = self.regulariser.span(block);
                let beta = &self.beta[span.clone()];
                largest = largest.max(self.regulariser.residual(
                    block,
                    beta,
                    &self.gradient[span],
                    lam,
                    &mut scratch,
                ));
            }
        }
        largest
    }

    /// The fall of the objective that counts as progress.
    fn least_gain(&self, objective: f64, smoothness: Smoothness) -> f64 {
        if smoothness == Smoothness::Kinked {
            KINK_GAIN_SHARE * self.convergence.tol.max(LEAST_KINK_TOL)
        } else {
            OBJECTIVE_ROUNDING * objective.abs()
        }
    }

    fn reason_to_give_up(
        &self,
        progress: &Progress,
        residual: f64,
        objective: f64,
        smoothness: Smoothness,
    ) -> Option<Stop> {
        let most_idle = if self.rescaling.is_some() {
            MOST_IDLE_RESCALED_STEPS
        } else {
            MOST_IDLE_STEPS
        };
        if progress.idle_steps > most_idle {
            // What is left to gain is about the square of the residual.
            let is_within_rounding = residual * residual <= OBJECTIVE_ROUNDING * objective.abs();
            let is_harmless = residual <= HARMLESS_RESIDUAL * self.scales.gradient;
            let is_optimal = smoothness == Smoothness::Kinked || is_within_rounding || is_harmless;
            return Some(if is_optimal {
                Stop::NoDescent
            } else {
                Stop::Stalled
            });
        }
        (progress.steps == self.convergence.max_iter).then_some(Stop::IterationLimit)
    }

    /// Discards a Hessian that has ceased to pay, and brings the working set up to date.
    fn renew_model(
        &mut self,
        iterate: &mut Iterate,
        progress: &Progress,
        residual: f64,
        smoothness: Smoothness,
    ) {
        let support = self.support_size();
        let is_bloated = progress.steps == 0 && self.is_bloated(support);
        let mut should_discard = is_bloated;
        if progress.steps > 0 {
            let was_poor = residual > POOR_STEP_RESIDUAL * progress.last_residual;
            self.stale_steps += if was_poor { 2.0 } else { 1.0 };
            should_discard = self.is_hessian_stale(support, smoothness);
        }
        if !should_discard
            && !self.model.needs_precision
            && self.is_hessian_coarse(progress, smoothness)
        {
            self.model.needs_precision = true;
            should_discard = true;
        }
        if should_discard {
            self.model.discard_hessian();
        }
        if !self.model.has_curvature {
            self.stale_steps = 0.0;
            iterate.has_new_hessian = true;
        }
        self.choose_working_set(iterate.lam, support, is_bloated);
    }

    /// Whether the steps spent on an old Hessian would have paid for a new one.
    fn is_hessian_stale(&self, support: usize, smoothness: Smoothness) -> bool {
        match smoothness {
            Smoothness::Quadratic => false,
            Smoothness::Piecewise => {
                self.stale_steps * PIECEWISE_STALENESS >= self.hessian_cost(support)
            }
            _ if self.model.is_corrected => self.stale_steps >= MOST_CORRECTED_STEPS,
            _ => self.stale_steps >= self.hessian_cost(support),
        }
    }

    /// Whether the steps behave as if single precision were holding them back.
    fn is_hessian_coarse(&self, progress: &Progress, smoothness: Smoothness) -> bool {
        let is_stuck = progress.idle_steps > 1 && self.rescaling.is_none();
        let most_steps = if smoothness == Smoothness::Quadratic {
            MOST_COARSE_QUADRATIC_STEPS
        } else {
            MOST_COARSE_STEPS
        };
        is_stuck || progress.steps > most_steps
    }

    /// The cost of a new Hessian and its factor, counted in steps.
    fn hessian_cost(&self, support: usize) -> f64 {
        let support = support as f64;
        let size = self.model.ids.len() as f64;
        let outputs = self.regulariser.outputs as f64;
        let rows = self.objective.rows() as f64;
        let candidates = self.screen.columns.len() as f64;
        let products =
            rows * (size * (size / HESSIAN_SPEEDUP + PACKING_COST) + ROW_CURVATURE_COST * outputs);
        let factor =
            support.powi(3) / FACTOR_SPEEDUP + FACTOR_ENTRY_COST * size * size.min(SMALL_FACTOR);
        let gradient = rows * (outputs * (candidates + ROW_LOSS_COST) + support);
        let step = gradient + HESSIAN_PASSES_PER_STEP * size * size + STEP_OVERHEAD;
        (products + factor) / step
    }

    /// The share of the residual that the inner solver may leave.
    fn forcing(&self, smoothness: Smoothness) -> f64 {
        match smoothness {
            Smoothness::Quadratic => 0.0,
            Smoothness::Piecewise => PIECEWISE_FORCING,
            _ if self.regulariser.separable().is_none() => GROUPED_FORCING,
            _ => SMOOTH_FORCING,
        }
    }

    /// A step that fell short calls for a new Hessian, and for the tangent of a concave penalty.
    fn heed(&mut self, length: StepLength, iterate: &mut Iterate, progress: &mut Progress) {
        let is_convex = self.regulariser.is_convex();
        let has_no_remedy = iterate.has_new_hessian && (iterate.convexify || is_convex);
        match length {
            StepLength::Whole => iterate.has_new_hessian = false,
            StepLength::None if has_no_remedy => progress.count_hopeless_failure(),
            StepLength::None | StepLength::Shortened => {
                self.stale_steps = f64::INFINITY;
                iterate.convexify = !is_convex;
            }
        }
    }

    /// The current point as a solution, and as the latest fit of the trail.
    fn conclude(&mut self, lam: f64, objective: f64, evidence: Evidence) -> Solution {
        let support = self.model.ids.iter().filter(|&&id| self.beta[id] != 0.0);
        let mut terms: Vec<(usize, f64)> = support.map(|&id| (id, self.beta[id])).collect();
        terms.sort_unstable_by_key(|&(id, _)| id);
        if evidence.iterations == 0 {
            self.trail.cut();
        }
        self.trail.arrive(lam);
        Solution {
            lam,
            terms,
            loss: self.loss,
            objective,
            evidence,
        }
    }
}
