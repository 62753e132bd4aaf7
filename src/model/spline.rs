//! Cubic smoothing splines on `[0, 1]` that integrate to zero.

use serde::{Deserialize, Serialize};

/// `Σ weight · K(u, knot)`, where `u` maps `[low, high]` to `[0, 1]`.
///
/// Outside that range the curve holds its end value, since the kernel is a quartic there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spline {
    /// The least training value.
    pub low: f64,
    /// The greatest training value.
    pub high: f64,
    /// On `[0, 1]`.
    pub knots: Vec<f64>,
    /// One for each knot.
    pub weights: Vec<f64>,
}

impl Spline {
    /// The reproducing kernel, from the scaled Bernoulli polynomials of degrees 1, 2 and 4.
    #[inline(always)]
    pub fn kernel(s: f64, t: f64) -> f64 {
        let a = s - 0.5;
        let b = t - 0.5;
        let gap = ((s - t).abs() - 0.5).powi(2);
        a * b + (a * a - 1.0 / 12.0) * (b * b - 1.0 / 12.0) * 0.25
            - (gap * (gap - 0.5) + 7.0 / 240.0) * (1.0 / 24.0)
    }

    pub(crate) fn position(&self, x: f64) -> f64 {
        ((x - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// The curve at `x`, in the input's units.
    pub fn at(&self, x: f64) -> f64 {
        let position = self.position(x);
        self.knots
            .iter()
            .zip(&self.weights)
            .map(|(&knot, weight)| weight * Self::kernel(position, knot))
            .sum()
    }

    pub(super) fn is_valid(&self) -> bool {
        let has_range = self.low < self.high && (self.high - self.low).is_finite();
        let has_knots = self.knots.iter().all(|knot| (0.0..=1.0).contains(knot));
        let has_weights = self
            .weights
            .iter()
            .map(|weight| weight.abs())
            .sum::<f64>()
            .is_finite();
        has_range && has_knots && has_weights && self.knots.len() == self.weights.len()
    }
}
