use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::logistic::Logistic;
use super::multinomial::Multinomial;
use super::poisson::{Poisson, least_loss};
use super::{Cox, Gaussian, Loss, Ties, softmax_rows};
use crate::data::{Outcome, require_cells};
use crate::error::{Error, Result};
use crate::numeric::special::softplus;
use crate::numeric::vector::{map_and_sum, normalised};

/// The likelihood of a generalised linear model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

/// An outcome as the numbers that its family's loss reads.
pub(crate) struct Response<'a> {
    pub family: Family,
    pub outcome: &'a Outcome,
    /// One run of the rows for each linear predictor.
    pub y: Vec<f64>,
    pub rows: usize,
    ties: Ties,
    latest_first: Vec<usize>,
}

impl<'a> Response<'a> {
    /// Without a `family`, takes the one that the outcome suggests.
    pub fn new(outcome: &'a Outcome, family: Option<Family>, ties: Ties) -> Result<Self> {
        let family = family.unwrap_or(match outcome {
            Outcome::Numbers(_) => Family::Gaussian,
            Outcome::Classes { labels, .. } if labels.len() == 2 => Family::Binomial,
            Outcome::Classes { .. } => Family::Multinomial,
            Outcome::Survival { .. } => Family::Cox,
        });
        let mut latest_first = Vec::new();
        let (y, rows) = match (family, outcome) {
            (Family::Gaussian, Outcome::Numbers(responses)) => (responses.concat(), responses[0].len()),
            (Family::Poisson, Outcome::Numbers(responses)) if responses.len() == 1 => {
                if let Some(row) = responses[0].iter().position(|&y| y < 0.0) {
                    let (value, remedy) = (responses[0][row], "Counts cannot be negative");
                    return Err(Error::Value { column: "outcome".to_owned(), row, value, remedy });
                }
                (responses[0].clone(), responses[0].len())
            }
            (Family::Binomial, Outcome::Classes { codes, .. }) => {
                (outcome.cases()?.into_iter().map(f64::from).collect(), codes.len())
            }
            (Family::Multinomial, Outcome::Classes { codes, labels }) => {
                require_cells(codes.len(), labels.len())?;
                let run = |class| codes.iter().map(move |&code| f64::from(code == class));
                ((0..labels.len()).flat_map(run).collect(), codes.len())
            }
            (Family::Cox, Outcome::Survival { time, event }) => {
                latest_first = Cox::order(time, event);
                (time.clone(), time.len())
            }
            _ => return Err(Error::Unsupported(format!("the {family:?} family does not suit this kind of outcome"))),
        };
        Ok(Self { family, outcome, y, rows, ties, latest_first })
    }

    pub fn outputs(&self) -> usize {
        self.y.len() / self.rows
    }

    pub fn require_one_output(&self) -> Result<()> {
        if self.outputs() == 1 {
            return Ok(());
        }
        Err(Error::Unsupported("this method takes one numeric outcome, two classes, or survival times".to_owned()))
    }

    /// The mean loss over the rows, under `weights` of any scale.
    pub fn loss(&self, weights: &[f64]) -> Box<dyn Loss + '_> {
        let (y, weights) = (self.y.as_slice(), normalised(weights));
        match self.family {
            Family::Gaussian => Box::new(Gaussian { y: Cow::Borrowed(y), weights }),
            Family::Poisson => Box::new(Poisson { y, weights }),
            Family::Binomial => Box::new(Logistic { y, weights }),
            Family::Multinomial => Box::new(Multinomial { y, weights }),
            Family::Cox => Box::new(self.cox(weights)),
        }
    }

    /// The partial likelihood under these weights, as they are.
    pub fn cox(&self, weights: Vec<f64>) -> Cox {
        let event: Vec<bool> = (0..self.rows).map(|row| self.outcome.stratum(row) == 1).collect();
        Cox::new(&self.y, &event, &self.latest_first, weights, self.ties)
    }
}

impl Family {
    /// Half of each row's deviance, for the families whose rows are independent.
    pub(crate) fn row_losses(self, y: &[f64], eta: &[f64], rows: usize) -> Vec<f64> {
        let mut losses = vec![0.0; rows];
        let runs = y.chunks(rows).zip(eta.chunks(rows));
        match self {
            Self::Gaussian | Self::Cox => runs.for_each(|(y, eta)| {
                losses.iter_mut().zip(y).zip(eta).for_each(|((loss, y), eta)| *loss += 0.5 * (y - eta) * (y - eta));
            }),
            Self::Poisson => {
                losses
                    .iter_mut()
                    .zip(y)
                    .zip(eta)
                    .for_each(|((loss, &y), &eta)| *loss = eta.min(700.0).exp() - y * eta - least_loss(y));
            }
            Self::Binomial => {
                map_and_sum(
                    [y, y, eta],
                    &mut losses,
                    #[inline(always)]
                    |y, _, eta| (0.0, softplus((1.0 - 2.0 * y) * eta).0),
                );
            }
            Self::Multinomial => {
                losses = softmax_rows(eta, rows, &mut vec![0.0; eta.len()]);
                runs.for_each(|(y, eta)| {
                    losses.iter_mut().zip(y).zip(eta).for_each(|((loss, y), eta)| *loss -= y * eta)
                });
            }
        }
        losses
    }

    /// The expected response for linear predictors `eta`.
    pub(crate) fn means(self, eta: &[f64], rows: usize) -> Vec<f64> {
        match self {
            Self::Gaussian => eta.to_vec(),
            Self::Poisson | Self::Cox => eta.iter().map(|eta| eta.exp()).collect(),
            Self::Binomial => eta.iter().map(|eta| 1.0 / (1.0 + (-eta).exp())).collect(),
            Self::Multinomial => {
                let mut means = vec![0.0; eta.len()];
                softmax_rows(eta, rows, &mut means);
                means
            }
        }
    }
}
