use super::interface::{Curvature, Loss};
use super::likelihood::{Likelihood, Observed, Plateau};
use crate::data::Outcome;
use crate::error::Result;
use crate::numeric::special::{logistic, softplus};
use crate::numeric::vector::map_and_sum;

/// Keeps the curvature positive where a probability rounds to 0 or 1.
const LEAST_VARIANCE: f64 = 1e-12;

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
                w * (small * (1.0 - small) + LEAST_VARIANCE)
            },
        )
    }
}

pub(super) struct BinomialFamily;

impl Likelihood for BinomialFamily {
    fn read(&self, outcome: &Outcome) -> Result<Vec<f64>> {
        Ok(outcome.cases()?.into_iter().map(f64::from).collect())
    }

    fn loss<'a>(&self, observed: Observed<'a>, weights: Vec<f64>) -> Box<dyn Loss + 'a> {
        Box::new(Logistic {
            y: observed.y,
            weights,
        })
    }

    fn row_losses(&self, y: &[f64], eta: &[f64], rows: usize) -> Vec<f64> {
        let mut losses = vec![0.0; rows];
        map_and_sum(
            [y, y, eta],
            &mut losses,
            #[inline(always)]
            |y, _, eta| (0.0, softplus((1.0 - 2.0 * y) * eta).0),
        );
        losses
    }

    fn means(&self, eta: &[f64], _rows: usize) -> Vec<f64> {
        eta.iter().map(|eta| 1.0 / (1.0 + (-eta).exp())).collect()
    }

    fn plateau(&self) -> Plateau {
        Plateau::Gain(1e-5)
    }
}
