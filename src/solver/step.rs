//! One proximal Newton step: what it foresees, its line search, and what it learns.

use super::local::Request;
use super::newton::Solver;
use super::rows::Rows;
use crate::loss::Texture;
use crate::numeric::vector::{add_scaled, difference, dot, gather};

/// How a trial step ended.
#[derive(PartialEq)]
pub(super) enum Step {
    Whole,
    Shortened,
    Failed,
}

impl Solver<'_> {
    /// What the model will miss of the gradient's change on the way to `lam`.
    pub(super) fn drift(&mut self, lam: f64) -> Option<Vec<f64>> {
        // A quadratic model misses nothing, and what a piecewise one missed does not recur.
        if matches!(self.objective.texture(), Texture::Quadratic | Texture::Piecewise) {
            return None;
        }
        let course = self.trail.foresee(lam, &self.model.ids, &self.beta, &self.gradient);
        for id in self.screen.candidates.iter().flat_map(|&block| self.regulariser.span(block)) {
            self.trail.leave(id, self.beta[id], self.gradient[id]);
        }
        let (moves, mut missed) = course?;
        let hessian = self.model.prepare(self.objective.as_mut(), &self.control)?;
        hessian.add_product(moves.into_iter().map(|change| -change).enumerate(), &mut missed);
        missed.iter_mut().filter(|missed| missed.is_nan()).for_each(|missed| *missed = 0.0);
        Some(missed)
    }

    /// Shortens a step that turns back on the last, which is how a moving penalty starts to swing.
    fn damp(&mut self, from: &[f64], to: &mut [f64]) {
        if self.regulariser.stretches.is_empty() {
            return;
        }
        let (last, share) = &mut self.damping;
        last.resize(self.beta.len(), 0.0);
        let moves = || self.model.ids.iter().zip(from).zip(to.iter()).map(|((&id, from), to)| (id, to - from));
        let turns_back = moves().map(|(id, step)| last[id] * step).sum::<f64>() < 0.0;
        moves().for_each(|(id, step)| last[id] = step);
        *share = if turns_back { (0.5 * *share).max(0.02) } else { (1.3 * *share).min(1.0) };
        to.iter_mut().zip(from).filter(|pair| *pair.0 != 0.0).for_each(|(to, from)| *to = from + *share * (*to - from));
    }

    /// Lets a step correct a rough Hessian, where a new factor costs little beside a pass over the rows.
    fn learn(&mut self, from: &[f64], to: &[f64], gradient_before: &[f64]) {
        let pays = |rows: &mut Rows| rows.loss.is_curvature_rough() && rows.eta.len() >= 10 * from.len();
        if self.objective.rows().is_some_and(pays) {
            let change = difference(&gather(&self.gradient, &self.model.ids), gradient_before);
            self.model.learn(&difference(to, from), change);
        }
    }

    fn place(&mut self, beta: &[f64], lam: f64) -> f64 {
        self.model.ids.iter().zip(beta).for_each(|(&id, &b)| self.beta[id] = b);
        self.penalty(lam)
    }

    /// Minimises the model, and moves as far towards its minimum as the true objective allows.
    pub(super) fn step(
        &mut self,
        lam: f64,
        tolerance: f64,
        drift: Option<Vec<f64>>,
        convexify: bool,
        penalty: &mut f64,
    ) -> Step {
        let (from, gradient) = (gather(&self.beta, &self.model.ids), gather(&self.gradient, &self.model.ids));
        let (mut to, mut slope) = (from.clone(), gradient.clone());
        drift.iter().for_each(|drift| add_scaled(&mut slope, 1.0, drift));
        let request = Request { regulariser: &self.regulariser, lam, tolerance, convexify, control: &self.control };
        self.model.minimise(self.objective.as_mut(), &request, &mut to, slope);

        self.damp(&from, &mut to);
        let start = self.loss + *penalty;
        let (mut loss, mut new_penalty) = (self.objective.try_point(&self.model.ids, &to), self.place(&to, lam));
        let direction = difference(&to, &from);
        let rise = new_penalty - *penalty;
        let rate = dot(&gradient, &direction) + rise;
        let rounding = 1e-14 * (start.abs() + self.screen.loss_scale);
        let is_lower = |value: f64, share: f64| value <= start + 1e-2 * share * rate.min(0.0) + rounding;
        let mut outcome = if is_lower(loss + new_penalty, 1.0) { Step::Whole } else { Step::Failed };
        // A bracket of (share, objective, derivative), cut where the tangents at its ends meet.
        let (mut low, mut high, mut share) = ((0.0, start, rate), (1.0, 0.0, 0.0), 1.0);
        for attempt in 0..if outcome == Step::Failed && rate < 0.0 { 40 } else { 0 } {
            let derivative;
            (loss, derivative) = self.objective.shorten(share);
            to.iter_mut().zip(&from).zip(&direction).for_each(|((to, from), d)| *to = from + share * d);
            new_penalty = self.place(&to, lam);
            let point = (share, loss + new_penalty, derivative + rise);
            if is_lower(point.1, share) && (point.2.abs() <= -0.3 * rate || attempt > 8) {
                outcome = Step::Shortened;
                break;
            }
            *(if is_lower(point.1, share) && point.2 < 0.0 { &mut low } else { &mut high }) = point;
            let width = high.0 - low.0;
            let meeting = (high.1 - low.1 - high.2 * width) / ((low.2 - high.2) * width);
            share = low.0 + width * if meeting > 0.0 && meeting < 0.9 { meeting.max(0.01) } else { 0.25 };
        }
        if outcome == Step::Failed {
            self.place(&from, lam);
        } else {
            self.loss = loss;
            self.arrive();
            self.learn(&from, &to, &gradient);
            *penalty = if self.regulariser.stretches.is_empty() { new_penalty } else { self.penalty(lam) };
        }
        outcome
    }
}
