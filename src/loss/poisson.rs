use super::{Curvature, Loss};
use crate::numeric::special::exp;
use crate::numeric::vector::map_and_sum;

/// `Σ w [e^η − yη]`.
pub(super) struct Poisson<'a> {
    pub y: &'a [f64],
    pub weights: Vec<f64>,
}

/// The loss of a count at its own mean.
pub(super) fn least_loss(y: f64) -> f64 {
    if y > 0.0 { y - y * y.ln() } else { 0.0 }
}

impl Loss for Poisson<'_> {
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        map_and_sum(
            [eta, self.y, &self.weights],
            slope,
            #[inline(always)]
            |eta, y, w| {
                let mean = exp(eta);
                (w * (mean - y * eta), w * (mean - y))
            },
        )
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        Curvature::by_row(
            [eta, self.y, &self.weights],
            #[inline(always)]
            |eta, _, w| w * (exp(eta) + 1e-20),
        )
    }

    fn saturated(&self) -> f64 {
        self.y.iter().zip(&self.weights).map(|(&y, w)| w * least_loss(y)).sum()
    }
}
