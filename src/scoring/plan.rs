//! What is to be measured on each fold.

use super::measure::{Kind, Measure};
use super::scorer::Scorer;
use crate::error::{Result, require};
use crate::loss::{Family, Response};
use crate::resampling::Population;

/// The measures that the user asked for, and the method's way to take them.
#[derive(Clone)]
pub(crate) struct Scoring<'a> {
    pub(super) scorer: &'a dyn Scorer,
    pub(super) response: &'a Response<'a>,
    pub(super) weights: &'a [f64],
    pub(super) measures: Vec<Measure>,
    /// Whether each fold's training rows are measured too.
    pub train_scores: bool,
    /// Whether held-out linear predictors are kept.
    pub keep_predictions: bool,
    /// If a binary rule's held-out margins are kept: the cases and controls that they stand for.
    pub margin_rows: Option<Population<'a>>,
}

impl<'a> Scoring<'a> {
    /// With no `measures`, the method's own.
    pub fn new(
        scorer: &'a dyn Scorer,
        response: &'a Response<'a>,
        weights: &'a [f64],
        measures: &[Measure],
    ) -> Result<Self> {
        let measures = if measures.is_empty() {
            vec![scorer.default_measure()]
        } else {
            measures.to_vec()
        };
        let family = response.family;
        for &measure in &measures {
            let suits = match measure.kind() {
                Kind::Table | Kind::Ranking => family == Family::Binomial,
                Kind::Class => matches!(family, Family::Binomial | Family::Multinomial),
                Kind::Risk => family == Family::Cox,
                Kind::Residual => family != Family::Cox && scorer.defines(measure),
                Kind::Likelihood | Kind::Own => scorer.defines(measure),
            };
            require(
                suits,
                "scoring",
                "a measure that suits this method and outcome",
                format_args!("{measure}"),
            )?;
        }
        Ok(Self {
            scorer,
            response,
            weights,
            measures,
            train_scores: false,
            keep_predictions: false,
            margin_rows: None,
        })
    }

    /// Whether any measure needs a cut-off from the training rows.
    pub(super) fn needs_cutoff(&self) -> bool {
        let needs = |&measure: &Measure| match measure {
            Measure::SmoothedYouden | Measure::Objective => self.scorer.smoothing_width().is_none(),
            _ => matches!(measure.kind(), Kind::Table | Kind::Class),
        };
        self.response.family == Family::Binomial && self.measures.iter().any(needs)
    }

    /// Each measure on the held-out rows, and then perhaps each on the training rows.
    pub(super) fn curves(&self) -> impl Iterator<Item = (Side, Measure)> {
        let sides: &[Side] = if self.train_scores {
            &[Side::HeldOut, Side::Training]
        } else {
            &[Side::HeldOut]
        };
        sides
            .iter()
            .flat_map(|&side| self.measures.iter().map(move |&measure| (side, measure)))
    }
}

/// Which rows of a fold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    HeldOut,
    Training,
}
