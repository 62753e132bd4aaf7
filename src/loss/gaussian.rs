use super::interface::{Curvature, Loss, Smoothness};
use super::likelihood::{Likelihood, Observed, Plateau};
use crate::data::Outcome;
use crate::error::{Error, Result};
use crate::numeric::vector::map_and_sum;

/// `½ Σ w ‖y − η‖²`, for one response or several.
pub(crate) struct Gaussian<'a> {
    pub y: std::borrow::Cow<'a, [f64]>,
    pub weights: Vec<f64>,
}

impl Loss for Gaussian<'_> {
    fn outputs(&self) -> usize {
        self.y.len() / self.weights.len()
    }

    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let rows = self.weights.len();
        let runs = eta
            .chunks(rows)
            .zip(self.y.chunks(rows))
            .zip(slope.chunks_mut(rows));
        let row = |eta: f64, y: f64, w: f64| (0.5 * w * (eta - y) * (eta - y), w * (eta - y));
        runs.map(|((eta, y), slope)| map_and_sum([eta, y, &self.weights], slope, row))
            .sum()
    }

    fn curvature(&self, _: &[f64]) -> Curvature {
        Curvature::diagonal(self.weights.repeat(self.outputs()))
    }

    fn smoothness(&self) -> Smoothness {
        Smoothness::Quadratic
    }
}

pub(super) struct GaussianFamily;

impl Likelihood for GaussianFamily {
    fn read(&self, outcome: &Outcome) -> Result<Vec<f64>> {
        match outcome {
            Outcome::Numbers(responses) => Ok(responses.concat()),
            _ => Err(Error::OutcomeKind(
                "a numeric outcome for the gaussian family",
            )),
        }
    }

    fn loss<'a>(&self, observed: Observed<'a>, weights: Vec<f64>) -> Box<dyn Loss + 'a> {
        Box::new(Gaussian {
            y: observed.y.into(),
            weights,
        })
    }

    fn row_losses(&self, y: &[f64], eta: &[f64], rows: usize) -> Vec<f64> {
        let mut losses = vec![0.0; rows];
        for (y, eta) in y.chunks(rows).zip(eta.chunks(rows)) {
            for ((loss, y), eta) in losses.iter_mut().zip(y).zip(eta) {
                *loss += 0.5 * (y - eta) * (y - eta);
            }
        }
        losses
    }

    fn plateau(&self) -> Plateau {
        Plateau::RelativeGain(1e-5)
    }
}
