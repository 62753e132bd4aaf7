//! Whether the steps at one λ are still getting anywhere.

use super::thresholds::{IDLE_STEPS_PER_FAILURE, RESIDUAL_PROGRESS};

pub(super) struct Progress {
    pub steps: usize,
    /// Steps since the residual or the objective last improved.
    pub idle_steps: usize,
    /// The residual before the latest step.
    pub last_residual: f64,
    least_residual: f64,
    least_objective: f64,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            steps: 0,
            idle_steps: 0,
            last_residual: f64::INFINITY,
            least_residual: f64::INFINITY,
            least_objective: f64::INFINITY,
        }
    }

    /// Notes the current point. Its objective is an improvement only by over `least_gain`.
    pub fn observe(&mut self, residual: f64, objective: f64, least_gain: f64) {
        if residual < RESIDUAL_PROGRESS * self.least_residual
            || objective < self.least_objective - least_gain
        {
            self.idle_steps = 0;
            self.least_residual = residual.min(self.least_residual);
            self.least_objective = objective.min(self.least_objective);
        }
    }

    /// Notes a step from a point with this residual.
    pub fn count_step(&mut self, residual: f64) {
        self.steps += 1;
        self.idle_steps += 1;
        self.last_residual = residual;
    }

    pub fn count_hopeless_failure(&mut self) {
        self.idle_steps += IDLE_STEPS_PER_FAILURE;
    }
}
