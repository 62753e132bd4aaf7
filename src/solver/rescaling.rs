//! A penalty that moves with the fit, so that the solver seeks a fixed point and not a minimum.

use crate::penalty::Regulariser;

/// A step that turns back on the last is halved, and one that goes on regains its length slowly.
const SHRINK: f64 = 0.5;
const GROWTH: f64 = 1.3;
/// Shorter steps would take more iterations than a fit is allowed.
const LEAST_SHARE: f64 = 0.02;

/// How a method's penalty follows its fit.
pub(crate) trait Rescaling: Send {
    /// Sets the stretches of the coefficients `ids` from the current linear predictors.
    fn update(&self, predictors: &[f64], ids: &[usize], regulariser: &mut Regulariser);
}

/// Shortens steps that turn back, which is how such a fit starts to swing.
pub(super) struct Damping {
    /// By coefficient.
    last_step: Vec<f64>,
    /// The share of a step that is taken.
    share: f64,
}

impl Damping {
    pub fn new(coefficients: usize) -> Self {
        Self {
            last_step: vec![0.0; coefficients],
            share: 1.0,
        }
    }

    /// Shortens the step of the coefficients `ids`. One that goes to zero still gets there.
    pub fn apply(&mut self, ids: &[usize], from: &[f64], to: &mut [f64]) {
        let mut alignment = 0.0;
        for ((&id, from), to) in ids.iter().zip(from).zip(to.iter()) {
            alignment += self.last_step[id] * (to - from);
            self.last_step[id] = to - from;
        }
        self.share = if alignment < 0.0 {
            (SHRINK * self.share).max(LEAST_SHARE)
        } else {
            (GROWTH * self.share).min(1.0)
        };
        for (to, from) in to.iter_mut().zip(from) {
            if *to != 0.0 {
                *to = from + self.share * (*to - from);
            }
        }
    }
}
