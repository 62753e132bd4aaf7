//! One proximal Newton step: its forecast, its direction and its line search.

use super::local::Request;
use super::rescaling::Damping;
use super::state::Solver;
use super::thresholds::{
    CUT_RANGE, LOSS_ROUNDING, MOST_EXACTING_TRIES, MOST_TRIES, ROWS_PER_CORRECTED_COEFFICIENT,
    SUFFICIENT_DECREASE, SUFFICIENT_FLATTENING, USUAL_CUT,
};
use super::trail::Forecast;
use crate::loss::Smoothness;
use crate::numeric::vector::{add_scaled, difference, dot, gather};

/// What the steps at one λ hand on to each other.
pub(super) struct Iterate {
    pub lam: f64,
    /// At the current coefficients.
    pub penalty: f64,
    /// Whether a concave penalty is replaced by its tangent, which makes a step one of descent.
    pub convexify: bool,
    /// Whether no whole step has been taken since the Hessian was formed.
    pub has_new_hessian: bool,
    pub damping: Option<Damping>,
}

/// How much of a step was taken.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StepLength {
    Whole,
    Shortened,
    None,
}

/// The loss and the penalty at a trial point.
#[derive(Clone, Copy)]
struct Trial {
    loss: f64,
    penalty: f64,
}

/// A step, and what it promises.
struct Line<'l> {
    from: &'l [f64],
    direction: Vec<f64>,
    objective: f64,
    /// The penalty's change over the whole step.
    penalty_rise: f64,
    /// The objective's slope at the start.
    slope: f64,
    rounding: f64,
}

impl Line<'_> {
    fn is_sufficient(&self, objective: f64, share: f64) -> bool {
        objective
            <= self.objective + SUFFICIENT_DECREASE * share * self.slope.min(0.0) + self.rounding
    }
}

/// One end of a bracket around the best share of a step.
#[derive(Clone, Copy)]
struct BracketEnd {
    share: f64,
    objective: f64,
    slope: f64,
}

/// The share at which the tangents at the two ends meet, if that is well inside.
fn cut(low: BracketEnd, high: BracketEnd) -> f64 {
    let [nearest, farthest] = CUT_RANGE;
    let width = high.share - low.share;
    let meeting =
        (high.objective - low.objective - high.slope * width) / ((low.slope - high.slope) * width);
    let is_inside = meeting > 0.0 && meeting < farthest;
    low.share
        + width
            * if is_inside {
                meeting.max(nearest)
            } else {
                USUAL_CUT
            }
}

impl Solver<'_> {
    /// What the model will miss of the gradient's change on the way to `lam`.
    pub(super) fn drift(&mut self, lam: f64) -> Option<Vec<f64>> {
        // A quadratic model misses nothing, and what a piecewise one missed does not recur.
        if matches!(
            self.objective.smoothness(),
            Smoothness::Quadratic | Smoothness::Piecewise
        ) {
            return None;
        }
        let forecast = self
            .trail
            .forecast(lam, &self.model.ids, &self.beta, &self.gradient);
        for id in self
            .screen
            .candidates
            .iter()
            .flat_map(|&block| self.regulariser.span(block))
        {
            self.trail.leave(id, self.beta[id], self.gradient[id]);
        }
        let Forecast {
            beta_changes,
            gradient_changes: mut missed,
        } = forecast?;
        let hessian = self.model.prepare(self.objective.as_mut(), &self.control)?;
        hessian.add_product(
            beta_changes.into_iter().map(|change| -change).enumerate(),
            &mut missed,
        );
        for missed in &mut missed {
            if missed.is_nan() {
                *missed = 0.0;
            }
        }
        Some(missed)
    }

    /// Minimises the model, and moves as far towards its minimum as the true objective allows.
    pub(super) fn step(
        &mut self,
        iterate: &mut Iterate,
        tolerance: f64,
        drift: Option<&[f64]>,
    ) -> StepLength {
        let from = gather(&self.beta, &self.model.ids);
        let gradient = gather(&self.gradient, &self.model.ids);
        let mut slope = gradient.clone();
        if let Some(drift) = drift {
            add_scaled(&mut slope, 1.0, drift);
        }
        let mut to = self.model_minimum(iterate, &from, slope, tolerance);

        let loss = self.objective.try_point(&self.model.ids, &to);
        let mut trial = Trial {
            loss,
            penalty: self.place(&to, iterate.lam),
        };
        let direction = difference(&to, &from);
        let objective = self.loss + iterate.penalty;
        let penalty_rise = trial.penalty - iterate.penalty;
        let line = Line {
            from: &from,
            objective,
            penalty_rise,
            slope: dot(&gradient, &direction) + penalty_rise,
            rounding: LOSS_ROUNDING * (objective.abs() + self.scales.loss),
            direction,
        };
        let mut length = StepLength::Whole;
        if !line.is_sufficient(trial.loss + trial.penalty, 1.0) {
            let Some(shortened) = self.search(&line, iterate.lam, &mut to) else {
                self.place(&from, iterate.lam);
                return StepLength::None;
            };
            trial = shortened;
            length = StepLength::Shortened;
        }

        self.loss = trial.loss;
        self.accept_trial();
        self.correct_hessian(&from, &to, &gradient);
        iterate.penalty = if self.rescaling.is_some() {
            self.penalty(iterate.lam)
        } else {
            trial.penalty
        };
        length
    }

    fn model_minimum(
        &mut self,
        iterate: &mut Iterate,
        from: &[f64],
        slope: Vec<f64>,
        tolerance: f64,
    ) -> Vec<f64> {
        let request = Request {
            regulariser: &self.regulariser,
            lam: iterate.lam,
            tolerance,
            convexify: iterate.convexify || self.rescaling.is_some(),
            control: &self.control,
        };
        let mut to = from.to_vec();
        self.model
            .minimise(self.objective.as_mut(), &request, &mut to, slope);
        if let Some(damping) = &mut iterate.damping {
            damping.apply(&self.model.ids, from, &mut to);
        }
        to
    }

    /// A share of the step that meets Wolfe's conditions. It becomes the trial point, and is written to `to`.
    fn search(&mut self, line: &Line, lam: f64, to: &mut [f64]) -> Option<Trial> {
        let is_descent = line.slope < 0.0;
        if !is_descent {
            return None;
        }
        let mut low = BracketEnd {
            share: 0.0,
            objective: line.objective,
            slope: line.slope,
        };
        let mut high = BracketEnd {
            share: 1.0,
            objective: 0.0,
            slope: 0.0,
        };
        let mut share = 1.0;
        for attempt in 0..MOST_TRIES {
            let point = self.objective.shorten(share);
            for ((to, from), direction) in to.iter_mut().zip(line.from).zip(&line.direction) {
                *to = from + share * direction;
            }
            let penalty = self.place(to, lam);
            let end = BracketEnd {
                share,
                objective: point.loss + penalty,
                slope: point.derivative + line.penalty_rise,
            };
            let is_sufficient = line.is_sufficient(end.objective, share);
            let is_flat = end.slope.abs() <= -SUFFICIENT_FLATTENING * line.slope;
            if is_sufficient && (is_flat || attempt > MOST_EXACTING_TRIES) {
                return Some(Trial {
                    loss: point.loss,
                    penalty,
                });
            }
            if is_sufficient && end.slope < 0.0 {
                low = end;
            } else {
                high = end;
            }
            share = cut(low, high);
        }
        None
    }

    /// Lets a step correct a rough Hessian, where that pays.
    fn correct_hessian(&mut self, from: &[f64], to: &[f64], gradient_before: &[f64]) {
        let is_long =
            self.objective.predictors().len() >= ROWS_PER_CORRECTED_COEFFICIENT * from.len();
        if is_long && self.objective.is_curvature_rough() {
            let change = difference(&gather(&self.gradient, &self.model.ids), gradient_before);
            self.model.correct(&difference(to, from), change);
        }
    }

    /// Gives the working set these coefficients, and returns their penalty.
    fn place(&mut self, beta: &[f64], lam: f64) -> f64 {
        for (&id, &b) in self.model.ids.iter().zip(beta) {
            self.beta[id] = b;
        }
        self.penalty(lam)
    }
}
