//! What the solver holds between steps, and the ways to move it to another point.
//!
//! Three nested sets keep the work small: every block is checked now and then, the candidates'
//! gradient is taken at every step, and only the working set has a Hessian.

use super::local::LocalModel;
use super::objective::Objective;
use super::rescaling::Rescaling;
use super::screen::Screen;
use super::solution::Convergence;
use super::thresholds::{LEAST_DEPTH, MOST_IDLE_HESSIAN};
use super::trail::Trail;
use crate::control::Control;
use crate::loss::Loss;
use crate::numeric::dense::Square;
use crate::numeric::vector::gather;
use crate::penalty::Regulariser;

/// The sizes of things at the null fit, by which tolerances are set.
#[derive(Clone, Copy, Default)]
pub(super) struct NullScales {
    pub lam_max: f64,
    pub gradient: f64,
    pub loss: f64,
}

pub(crate) struct Solver<'a> {
    pub(super) objective: Box<dyn Objective<'a> + 'a>,
    pub regulariser: Regulariser,
    pub convergence: Convergence,
    /// No coefficient joins a working set of this size.
    pub most_working: usize,
    pub(super) rescaling: Option<Box<dyn Rescaling + 'a>>,
    pub(super) control: Control,
    pub(super) scales: NullScales,
    pub(super) screen: Screen,
    pub(super) model: LocalModel,
    pub(super) is_working: Vec<bool>,
    pub(super) beta: Vec<f64>,
    /// Up to date for the candidates.
    pub(super) gradient: Vec<f64>,
    pub(super) loss: f64,
    pub(super) trail: Trail,
    /// Steps spent because the Hessian is old.
    pub(super) stale_steps: f64,
    /// The size of the working set when the Hessian was new.
    pub(super) fresh_size: usize,
}

impl<'a> Solver<'a> {
    /// A solver at zero, which knows no scales yet.
    pub(super) fn at_zero(
        objective: Box<dyn Objective<'a> + 'a>,
        regulariser: Regulariser,
        convergence: Convergence,
        control: &Control,
    ) -> Self {
        let size = (regulariser.penalised_columns() + 1) * regulariser.outputs;
        Self {
            objective,
            screen: Screen::new(regulariser.blocks()),
            regulariser,
            convergence,
            most_working: usize::MAX,
            rescaling: None,
            control: control.clone(),
            scales: NullScales::default(),
            model: LocalModel::default(),
            is_working: vec![false; size],
            beta: vec![0.0; size],
            gradient: vec![0.0; size],
            loss: 0.0,
            trail: Trail::new(size),
            stale_steps: 0.0,
            fresh_size: 0,
        }
    }

    /// A solver of another objective on the same columns, with this one's tolerances and no point yet.
    pub fn sibling(&self, objective: Box<dyn Objective<'a> + 'a>) -> Self {
        let mut solver = Self::at_zero(
            objective,
            self.regulariser.clone(),
            self.convergence,
            &self.control,
        );
        solver.scales = self.scales;
        solver
            .screen
            .expected_pressure
            .clone_from(&self.screen.expected_pressure);
        solver
    }

    /// Makes `terms` the current point, less any that are excluded.
    pub fn move_to(&mut self, terms: &[(usize, f64)]) {
        for &id in &self.model.ids {
            self.beta[id] = 0.0;
        }
        let mut has_new_candidates = false;
        for &(id, value) in terms {
            let block = self.regulariser.block_of(id);
            if self.regulariser.is_excluded(block) || !self.regulariser.span(block).contains(&id) {
                continue;
            }
            self.beta[id] = value;
            has_new_candidates |= !self.screen.is_candidate[block];
            self.screen.is_candidate[block] = true;
            if !self.is_working[id] {
                self.is_working[id] = true;
                self.model.ids.push(id);
            }
        }
        if has_new_candidates {
            self.screen.list_candidates(&self.regulariser);
        }
        self.evaluate();
    }

    /// As `move_to`, for a point so far away that the Hessian is no guide there.
    pub fn restart_at(&mut self, terms: &[(usize, f64)]) {
        self.discard_hessian();
        self.move_to(terms);
    }

    pub fn discard_hessian(&mut self) {
        self.model.discard_hessian();
    }

    /// Gives back the memory of a large Hessian, which the next step forms again.
    pub fn free_large_hessian(&mut self) {
        if self.model.ids.len() > MOST_IDLE_HESSIAN {
            self.model.free_hessian();
        }
    }

    /// Takes another loss on the same rows, and keeps the Hessian. Call `evaluate` or `move_to` next.
    pub fn replace_loss(&mut self, loss: Box<dyn Loss + 'a>) {
        self.objective.replace_loss(loss);
        self.model.is_of_earlier_loss = true;
    }

    /// Lets these excluded blocks enter from here, with a factor of one.
    pub fn include(&mut self, blocks: &[usize]) {
        for &block in blocks {
            self.regulariser.factors[block] = 1.0;
        }
        self.screen.is_complete = false;
    }

    /// The Hessian, or its stand-in, among these coefficients at the current point.
    pub fn hessian(&mut self, ids: &[usize]) -> Square {
        let mut hessian = Square::default();
        self.discard_hessian();
        self.objective.freeze_curvature();
        self.objective
            .hessian(ids, false, &mut hessian, &self.control);
        hessian
    }

    /// The least loss that any fit could have.
    pub fn saturated_loss(&self) -> f64 {
        self.objective.saturated_loss()
    }

    /// The current linear predictors; empty if the objective has no rows.
    pub fn predictors(&self) -> &[f64] {
        self.objective.predictors()
    }

    /// The loss's derivatives in them.
    pub fn slopes(&self) -> &[f64] {
        self.objective.slopes()
    }

    /// Takes the loss and the gradient at the current coefficients.
    pub fn evaluate(&mut self) {
        let beta = gather(&self.beta, &self.model.ids);
        self.loss = self.objective.try_point(&self.model.ids, &beta);
        self.trail.cut();
        self.accept_trial();
    }

    pub(super) fn accept_trial(&mut self) {
        self.objective.accept();
        self.objective
            .gradient(&self.screen.columns, &mut self.gradient);
        if let Some(rescaling) = &self.rescaling {
            rescaling.update(
                self.objective.predictors(),
                &self.model.ids,
                &mut self.regulariser,
            );
        }
    }

    /// The penalty at the current coefficients.
    pub(super) fn penalty(&self, lam: f64) -> f64 {
        let value = |&block: &usize| {
            self.regulariser
                .value(block, &self.beta[self.regulariser.span(block)], lam)
        };
        self.regulariser
            .blocks_of(&self.model.ids)
            .iter()
            .map(value)
            .sum()
    }

    /// The residual that `tol` allows at `lam`.
    pub(super) fn tolerance(&self, lam: f64, tol: f64) -> f64 {
        let mut depth = 1.0;
        if self.scales.lam_max > 0.0 {
            depth = (lam / self.scales.lam_max).clamp(LEAST_DEPTH, 1.0);
        }
        tol * self.scales.gradient * depth.sqrt()
    }
}
