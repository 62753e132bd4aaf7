//! An outcome with its family.

use super::cox::Cox;
use super::family::Family;
use super::interface::Loss;
use super::likelihood::Observed;
use super::risk_sets::Ties;
use crate::data::{FollowUp, Outcome, Survival};
use crate::error::{Error, Result};
use crate::numeric::vector::normalised;

pub(crate) struct Response<'a> {
    pub family: Family,
    pub outcome: &'a Outcome,
    /// One run of the rows for each linear predictor.
    pub y: Vec<f64>,
    pub rows: usize,
    ties: Ties,
    pub survival: Option<Survival>,
}

impl<'a> Response<'a> {
    /// Without a `family`, takes the one that the outcome suggests.
    pub fn new(
        outcome: &'a Outcome,
        follow_up: &FollowUp,
        family: Option<Family>,
        ties: Ties,
    ) -> Result<Self> {
        let family = family.unwrap_or(Family::of(outcome));
        let y = family.likelihood().read(outcome)?;
        Ok(Self {
            family,
            outcome,
            y,
            rows: outcome.rows(),
            ties,
            survival: Survival::of(outcome, follow_up)?,
        })
    }

    pub fn binary(outcome: &'a Outcome) -> Result<Self> {
        Self::new(
            outcome,
            FollowUp::NONE,
            Some(Family::Binomial),
            Ties::default(),
        )
    }

    pub fn outputs(&self) -> usize {
        self.y.len() / self.rows
    }

    pub fn require_one_output(&self) -> Result<()> {
        if self.outputs() == 1 {
            return Ok(());
        }
        Err(Error::OutcomeKind(
            "one numeric outcome, two classes, or survival times",
        ))
    }

    fn observed(&self) -> Observed<'_> {
        Observed {
            y: &self.y,
            survival: self.survival.as_ref(),
            ties: self.ties,
        }
    }

    /// The mean loss over the rows, under `weights` of any scale.
    pub fn loss(&self, weights: &[f64]) -> Box<dyn Loss + '_> {
        self.family
            .likelihood()
            .loss(self.observed(), normalised(weights))
    }

    /// For survival times: the partial likelihood under these weights, as they are.
    pub fn cox(&self, weights: Vec<f64>) -> Option<Cox> {
        Some(Cox::new(self.survival.as_ref()?, self.ties, weights))
    }
}
