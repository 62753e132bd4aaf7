use super::{Curvature, Loss};
use crate::numeric::special::{logistic, softplus};
use crate::numeric::vector::map_and_sum;

/// `Σ w [ln(1 + e^η) − yη]`.
pub(super) struct Logistic<'a> {
    pub y: &'a [f64],
    pub weights: Vec<f64>,
}

impl Loss for Logistic<'_> {
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        map_and_sum(
            [eta, self.y, &self.weights],
            slope,
            #[inline(always)]
            |eta, y, w| {
                let sign = 1.0 - 2.0 * y;
                let (value, miss) = softplus(sign * eta);
                (w * value, w * sign * miss)
            },
        )
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        Curvature::by_row(
            [eta, self.y, &self.weights],
            #[inline(always)]
            |eta, _, w| {
                let small = logistic(-eta.abs());
                w * (small * (1.0 - small) + 1e-12)
            },
        )
    }
}
