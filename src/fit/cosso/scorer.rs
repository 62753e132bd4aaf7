//! How the fit of a quantile is scored.

use crate::loss::Family;
use crate::scoring::{Cut, Measure, Scorer, likelihood_losses};

pub(super) struct QuantileScorer {
    pub quantile: f64,
}

impl Scorer for QuantileScorer {
    fn default_measure(&self) -> Measure {
        Measure::Pinball
    }

    fn defines(&self, measure: Measure) -> bool {
        measure != Measure::Objective
    }

    /// A quantile calls no row.
    fn cut(&self) -> Cut {
        Cut::At(0.0)
    }

    fn row_losses(
        &self,
        measure: Measure,
        family: Family,
        y: &[f64],
        eta: &[f64],
        rows: usize,
    ) -> Vec<f64> {
        if measure != Measure::Pinball {
            return likelihood_losses(measure, family, y, eta, rows);
        }
        y.iter()
            .zip(eta)
            .map(|(y, eta)| (y - eta) * (self.quantile - f64::from(y < eta)))
            .collect()
    }
}
