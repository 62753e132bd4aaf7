use super::interface::{Curvature, Loss};
use super::likelihood::{Likelihood, Observed, Plateau, single_response};
use crate::data::Outcome;
use crate::error::Result;
use crate::numeric::special::exp;
use crate::numeric::vector::map_and_sum;

/// A larger mean would overflow.
const LARGEST_ETA: f64 = 700.0;
/// Keeps the curvature positive where a mean underflows.
const LEAST_MEAN: f64 = 1e-20;

/// `Σ w [e^η − yη]`.
pub(super) struct Poisson<'a> {
    pub y: &'a [f64],
    pub weights: Vec<f64>,
}

/// The loss of a count at its own mean.
fn least_loss(y: f64) -> f64 {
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
            |eta, _, w| w * (exp(eta) + LEAST_MEAN),
        )
    }

    fn saturated(&self) -> f64 {
        self.y
            .iter()
            .zip(&self.weights)
            .map(|(&y, w)| w * least_loss(y))
            .sum()
    }
}

pub(super) struct PoissonFamily;

impl Likelihood for PoissonFamily {
    fn read(&self, outcome: &Outcome) -> Result<Vec<f64>> {
        single_response(outcome, |count| count >= 0.0, "Counts cannot be negative")
    }

    fn loss<'a>(&self, observed: Observed<'a>, weights: Vec<f64>) -> Box<dyn Loss + 'a> {
        Box::new(Poisson {
            y: observed.y,
            weights,
        })
    }

    fn row_losses(&self, y: &[f64], eta: &[f64], _rows: usize) -> Vec<f64> {
        y.iter()
            .zip(eta)
            .map(|(&y, &eta)| eta.min(LARGEST_ETA).exp() - y * eta - least_loss(y))
            .collect()
    }

    fn has_log_link(&self) -> bool {
        true
    }

    fn plateau(&self) -> Plateau {
        Plateau::SlowGain(1e-4)
    }
}
