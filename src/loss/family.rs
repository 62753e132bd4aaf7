//! The families of the generalised linear model.

use serde::{Deserialize, Serialize};

use super::likelihood::Likelihood;
use super::{cox, gaussian, logistic, multinomial, poisson};
use crate::data::Outcome;

/// The likelihood of a generalised linear model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Family {
    /// Least squares, for one response or several.
    Gaussian,
    /// Counts, with the log link.
    Poisson,
    /// Two classes, with the logit link.
    Binomial,
    /// Any number of classes, each with its own coefficients.
    Multinomial,
    /// Proportional hazards.
    Cox,
}

impl Family {
    pub(crate) fn likelihood(self) -> &'static dyn Likelihood {
        match self {
            Self::Gaussian => &gaussian::GaussianFamily,
            Self::Poisson => &poisson::PoissonFamily,
            Self::Binomial => &logistic::BinomialFamily,
            Self::Multinomial => &multinomial::MultinomialFamily,
            Self::Cox => &cox::CoxFamily,
        }
    }

    /// The one that an outcome suggests.
    pub(crate) fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Numbers(_) => Self::Gaussian,
            Outcome::Classes { labels, .. } if labels.len() == 2 => Self::Binomial,
            Outcome::Classes { .. } => Self::Multinomial,
            Outcome::Survival { .. } => Self::Cox,
        }
    }

    /// Whether its loss is the same whatever constant is added to the predictor, so that it has no intercept.
    pub(crate) fn ignores_constants(self) -> bool {
        self == Self::Cox
    }

    pub(crate) fn row_losses(self, y: &[f64], eta: &[f64], rows: usize) -> Vec<f64> {
        self.likelihood().row_losses(y, eta, rows)
    }

    pub(crate) fn means(self, eta: &[f64], rows: usize) -> Vec<f64> {
        self.likelihood().means(eta, rows)
    }
}
