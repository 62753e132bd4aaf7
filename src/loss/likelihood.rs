//! What a family of the generalised linear model must say. Each has a file, and a line in `family`.

use super::interface::Loss;
use super::risk_sets::Ties;
use crate::data::{Outcome, Survival};
use crate::error::{Error, Result};

/// An outcome, as its family's loss reads it.
#[derive(Clone, Copy)]
pub(crate) struct Observed<'a> {
    /// What [`Likelihood::read`] gave.
    pub y: &'a [f64],
    pub survival: Option<&'a Survival>,
    pub ties: Ties,
}

/// glmnet's rule for ending an automatic grid once the share of deviance explained stops rising.
#[derive(Clone, Copy)]
pub(crate) enum Plateau {
    /// One step gains less than this.
    Gain(f64),
    /// One step gains less than this share of what is explained; or with several responses, of what is not.
    RelativeGain(f64),
    /// Four steps gain less than this share of what is explained.
    SlowGain(f64),
}

pub(crate) trait Likelihood {
    /// The outcome as one run of the rows for each linear predictor, unless it does not suit the family.
    fn read(&self, outcome: &Outcome) -> Result<Vec<f64>>;

    /// The negative log-likelihood under `weights` that sum to one.
    fn loss<'a>(&self, observed: Observed<'a>, weights: Vec<f64>) -> Box<dyn Loss + 'a>;

    /// Half of each row's deviance.
    fn row_losses(&self, y: &[f64], eta: &[f64], rows: usize) -> Vec<f64>;

    /// The expected response for linear predictors `eta`.
    fn means(&self, eta: &[f64], _rows: usize) -> Vec<f64> {
        if self.has_log_link() {
            eta.iter().map(|eta| eta.exp()).collect()
        } else {
            eta.to_vec()
        }
    }

    fn has_log_link(&self) -> bool {
        false
    }

    fn plateau(&self) -> Plateau;
}

/// The one numeric response, unless a value fails `is_valid`.
pub(super) fn single_response(
    outcome: &Outcome,
    is_valid: fn(f64) -> bool,
    remedy: &'static str,
) -> Result<Vec<f64>> {
    let y = match outcome {
        Outcome::Numbers(responses) if responses.len() == 1 => &responses[0],
        _ => return Err(Error::OutcomeKind("one numeric outcome for this family")),
    };
    match y.iter().position(|&value| !is_valid(value)) {
        Some(row) => Err(Error::Value {
            column: "outcome".to_owned(),
            row,
            value: y[row],
            remedy,
        }),
        None => Ok(y.clone()),
    }
}
