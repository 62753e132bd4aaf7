//! Each measure, on the held-out or the training rows of one fold.

use super::measure::{Kind, Measure, Sums, Tally};
use super::scorer::{RowLosses, Scorer};
use crate::data::Survival;
use crate::loss::{Family, Response};
use crate::measure::{AdjustedRoc, Confusion, Placement, Roc};
use crate::numeric::special::normal;
use crate::numeric::vector::{gather, map_and_sum, sum};

/// Calls are smoothed at this share of the spread of the scores: enough to break the ties among
/// fits that call the same rows, and little enough to leave their index nearly as it is.
const SMOOTHING_SHARE: f64 = 0.15;
/// Keeps a division finite where all scores are equal.
const LEAST_WIDTH: f64 = 1e-100;

/// Some rows of a fold, with what their measures need.
pub(super) struct FoldRows {
    family: Family,
    pub y: Vec<f64>,
    classes: Vec<usize>,
    survival: Option<Survival>,
    pub is_case: Vec<bool>,
    pub weights: Vec<f64>,
}

/// What a fit's training rows gave.
#[derive(Clone, Copy)]
pub(super) struct Trained {
    pub cutoff: f64,
    /// Of the scores.
    pub spread: f64,
    pub penalty: f64,
}

/// What some rows say of one measure.
#[derive(Clone)]
pub(super) enum FoldValue {
    Tally(Tally),
    /// Each row's loss, which the method pools itself.
    Losses(Vec<f64>),
}

impl FoldRows {
    pub fn new(response: &Response, weights: &[f64], rows: &[usize]) -> Self {
        let classes: Vec<usize> = rows
            .iter()
            .map(|&row| response.outcome.stratum(row))
            .collect();
        Self {
            family: response.family,
            y: response
                .y
                .chunks(response.rows)
                .flat_map(|run| gather(run, rows))
                .collect(),
            is_case: classes.iter().map(|&class| class == 1).collect(),
            classes,
            survival: response
                .survival
                .as_ref()
                .map(|survival| survival.take(rows)),
            weights: gather(weights, rows),
        }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn with_losses<'r>(&'r self, losses: &'r [f64]) -> RowLosses<'r> {
        RowLosses {
            losses,
            classes: &self.classes,
            weights: &self.weights,
        }
    }

    /// `runs` are the linear predictors of these rows, and then perhaps each row's own cut-off.
    pub fn value(
        &self,
        scorer: &dyn Scorer,
        measure: Measure,
        runs: &[f64],
        trained: Trained,
    ) -> FoldValue {
        let (eta, own_cutoffs) = runs.split_at(self.y.len());
        let tally = match measure {
            Measure::SmoothedYouden => self.smoothed_table(scorer, eta, trained).into(),
            Measure::Objective => {
                let index = self
                    .smoothed_table(scorer, eta, trained)
                    .youden(scorer.sensitivity_weight());
                self.of_fold(index.map(|index| index - trained.penalty))
            }
            Measure::Auc => {
                self.of_fold(Roc::weighted(&self.is_case, eta, &self.weights).map(|roc| roc.auc()))
            }
            Measure::AdjustedAuc => {
                self.of_fold(self.adjusted_roc(eta, own_cutoffs).map(|roc| roc.auc()))
            }
            Measure::AdjustedYouden => {
                self.of_fold(self.adjusted_roc(eta, own_cutoffs).map(|roc| roc.youden()))
            }
            Measure::Concordance => self.of_fold(
                self.survival
                    .as_ref()
                    .and_then(|survival| survival.concordance(eta, &self.weights).ok()?),
            ),
            Measure::Accuracy | Measure::Misclassification => {
                let counts_right = measure == Measure::Accuracy;
                let is_right =
                    |i: usize| self.called_class(eta, i, trained.cutoff) == Some(self.classes[i]);
                let counted: Vec<f64> = (0..self.len())
                    .map(|i| f64::from(is_right(i) == counts_right))
                    .collect();
                Sums::of_rows(&counted, &self.weights).into()
            }
            _ if measure.kind() == Kind::Table => {
                let called: Vec<f64> = eta
                    .iter()
                    .map(|&eta| f64::from(eta >= trained.cutoff))
                    .collect();
                self.table(&called).into()
            }
            _ => {
                let losses = scorer.row_losses(measure, self.family, &self.y, eta, self.len());
                if scorer.pooling().is_some() {
                    return FoldValue::Losses(losses);
                }
                Sums::of_rows(&losses, &self.weights).into()
            }
        };
        FoldValue::Tally(tally)
    }

    /// A value of the rows as a whole. Where it is undefined, the fold has no weight.
    fn of_fold(&self, value: Option<f64>) -> Tally {
        let weight = sum(&self.weights);
        value.map_or_else(Tally::default, |value| {
            Sums::of_fold(weight, weight * value).into()
        })
    }

    /// `called` is the degree to which each row is.
    fn table(&self, called: &[f64]) -> Confusion {
        Confusion::tally((0..self.len()).map(|i| (self.is_case[i], called[i], self.weights[i])))
    }

    fn smoothed_table(&self, scorer: &dyn Scorer, eta: &[f64], trained: Trained) -> Confusion {
        let own_width = scorer.smoothing_width();
        let centre = if own_width.is_some() {
            0.0
        } else {
            trained.cutoff
        };
        let width = own_width.unwrap_or((SMOOTHING_SHARE * trained.spread).max(LEAST_WIDTH));
        let mut called = vec![0.0; self.len()];
        map_and_sum(
            [eta; 3],
            &mut called,
            #[inline(always)]
            |eta, _, _| (0.0, normal((eta - centre) / width).0),
        );
        self.table(&called)
    }

    fn adjusted_roc(&self, eta: &[f64], own_cutoffs: &[f64]) -> Option<AdjustedRoc> {
        let covariates: Vec<&[f64]> = own_cutoffs.chunks(self.len()).collect();
        AdjustedRoc::new(&self.is_case, eta, &covariates, Placement::Normal).ok()?
    }

    /// Of classes that tie, the first.
    fn called_class(&self, eta: &[f64], row: usize, cutoff: f64) -> Option<usize> {
        if self.family == Family::Binomial {
            return Some(usize::from(eta[row] >= cutoff));
        }
        let predictor = |class: usize| eta[class * self.len() + row];
        (0..eta.len() / self.len())
            .rev()
            .max_by(|&a, &b| predictor(a).total_cmp(&predictor(b)))
    }
}
