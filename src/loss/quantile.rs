use super::interface::{Curvature, Loss};
use crate::numeric::special::{logistic, softplus};
use crate::numeric::vector::map_and_sum;

/// Far from its kink the loss is straight, and this keeps its Hessian positive definite.
const LEAST_CURVATURE: f64 = 1e-4;

/// The check loss smoothed by a logistic kernel: `Σ w [(τ − 1) r + h ln(1 + e^(r/h))]`.
pub(crate) struct SmoothQuantile<'a> {
    pub y: &'a [f64],
    pub weights: Vec<f64>,
    pub quantile: f64,
    pub width: f64,
}

impl Loss for SmoothQuantile<'_> {
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let below = self.quantile - 1.0;
        let width = self.width;
        let rate = 1.0 / self.width;
        map_and_sum(
            [eta, self.y, &self.weights],
            slope,
            #[inline(always)]
            |eta, y, w| {
                let (value, share) = softplus((y - eta) * rate);
                (
                    w * (below * (y - eta) + width * value),
                    -w * (below + share),
                )
            },
        )
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        let rate = 1.0 / self.width;
        Curvature::by_row(
            [eta, self.y, &self.weights],
            #[inline(always)]
            |eta, y, w| {
                let share = logistic((y - eta) * rate);
                w * rate * (share * (1.0 - share) + LEAST_CURVATURE)
            },
        )
    }
}
