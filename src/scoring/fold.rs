//! One fold's scores of every candidate.

use std::ops::Range;

use super::margins::{MarginRows, Margins};
use super::measure::{Measure, Sums};
use super::plan::{Scoring, Side};
use super::rows::{FoldRows, FoldValue, Trained};
use crate::loss::{Cox, Loss};
use crate::numeric::vector::{gather, mean_and_sd, sum};
use crate::resampling::{Population, Split};

pub(crate) struct FoldScores<'a> {
    scoring: &'a Scoring<'a>,
    /// The held-out rows, then the training rows if any measure needs them.
    rows: Vec<usize>,
    held_out: FoldRows,
    training: FoldRows,
    likelihoods: Option<PartialLikelihoods>,
    margin_rows: Option<MarginRows>,
    /// By candidate, and then by curve.
    pub(super) values: Vec<Vec<FoldValue>>,
    /// By candidate: a run of the held-out rows for each linear predictor.
    pub(super) predictions: Vec<Vec<f64>>,
    /// By candidate.
    pub(super) margins: Vec<Margins>,
}

/// A held-out fold alone has too few rows at risk, so it is charged what it adds to the whole.
struct PartialLikelihoods {
    training: PartialLikelihood,
    whole: PartialLikelihood,
}

struct PartialLikelihood {
    loss: Cox,
    saturated: f64,
}

impl PartialLikelihood {
    fn new(loss: Cox) -> Self {
        Self {
            saturated: loss.saturated(),
            loss,
        }
    }

    fn deviance(&self, eta: &[f64]) -> f64 {
        2.0 * (self.loss.value(eta) - self.saturated)
    }
}

impl<'a> FoldScores<'a> {
    pub fn new(scoring: &'a Scoring<'a>, split: &Split) -> Self {
        let &Scoring {
            response, weights, ..
        } = scoring;
        let likelihoods = response.survival.as_ref().and_then(|_| {
            let training = split.training_weights(weights);
            let mut whole = training.clone();
            for &row in &split.test {
                whole[row] = weights[row];
            }
            Some(PartialLikelihoods {
                training: PartialLikelihood::new(response.cox(training)?),
                whole: PartialLikelihood::new(response.cox(whole)?),
            })
        });
        let needs_training = scoring.train_scores
            || scoring.margin_rows.is_some()
            || likelihoods.is_some()
            || scoring.needs_cutoff();
        let train = if needs_training {
            split.train.as_slice()
        } else {
            &[]
        };
        let training = FoldRows::new(response, weights, train);
        let margin_rows = |all: Population| {
            let is_case: Vec<bool> = train
                .iter()
                .map(|&row| all.outcome.stratum(row) == 1)
                .collect();
            MarginRows::new(&split.test, &is_case, gather(all.weights, train))
        };
        Self {
            scoring,
            margin_rows: scoring.margin_rows.map(margin_rows),
            rows: [&split.test, train].concat(),
            held_out: FoldRows::new(response, weights, &split.test),
            training,
            likelihoods,
            values: Vec::new(),
            predictions: Vec::new(),
            margins: Vec::new(),
        }
    }

    /// The rows whose linear predictors `record` wants.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    pub(super) fn side(&self, side: Side) -> &FoldRows {
        match side {
            Side::HeldOut => &self.held_out,
            Side::Training => &self.training,
        }
    }

    /// Frees what only `record` needs.
    pub fn close(&mut self) {
        self.rows.truncate(self.held_out.len());
        self.rows.shrink_to_fit();
        self.likelihoods = None;
        self.margin_rows = None;
        if !self.scoring.train_scores {
            self.training = FoldRows::new(self.scoring.response, &[], &[]);
        }
    }

    /// Gives the candidates up to `count` the last one's scores, for a path that has ended.
    pub fn repeat_to(&mut self, count: usize) {
        for _ in self.values.len()..count {
            self.values.extend(self.values.last().cloned());
            self.predictions.extend(self.predictions.last().cloned());
            self.margins.extend(self.margins.last().cloned());
        }
    }

    /// Scores the next candidate. `eta` has a run of `rows` for each linear predictor; a binary rule
    /// may add a run with each row's own cut-off.
    pub fn record(&mut self, eta: &[f64], penalty: f64) {
        let scoring = self.scoring;
        let runs_of = |rows: Range<usize>| -> Vec<f64> {
            eta.chunks(self.rows.len())
                .flat_map(|run| &run[rows.clone()])
                .copied()
                .collect()
        };
        let held_out = runs_of(0..self.held_out.len());
        let training = runs_of(self.held_out.len()..self.rows.len());
        let mut trained = Trained {
            cutoff: 0.0,
            spread: 1.0,
            penalty,
        };
        if scoring.needs_cutoff() {
            let FoldRows {
                is_case, weights, ..
            } = &self.training;
            let scores = &training[..weights.len()];
            trained.cutoff = scoring.scorer.cut().find(
                is_case,
                scores,
                weights,
                scoring.scorer.sensitivity_weight(),
            );
            trained.spread = mean_and_sd(scores, weights).1;
        }
        let value = |(side, measure)| match (&self.likelihoods, side) {
            (Some(likelihoods), _) if measure == Measure::Deviance => {
                self.partial_deviance(likelihoods, eta, side)
            }
            (_, Side::HeldOut) => self
                .held_out
                .value(scoring.scorer, measure, &held_out, trained),
            (_, Side::Training) => self
                .training
                .value(scoring.scorer, measure, &training, trained),
        };
        let values = scoring.curves().map(value).collect();
        self.values.push(values);
        if let Some(rows) = &self.margin_rows {
            self.margins.push(rows.margins(&held_out, &training));
        }
        if scoring.keep_predictions {
            self.predictions
                .push(held_out[..self.held_out.y.len()].to_vec());
        }
    }

    fn partial_deviance(
        &self,
        likelihoods: &PartialLikelihoods,
        eta: &[f64],
        side: Side,
    ) -> FoldValue {
        let mut by_row = vec![0.0; self.scoring.response.rows];
        for (&row, &eta) in self.rows.iter().zip(eta) {
            by_row[row] = eta;
        }
        let training = likelihoods.training.deviance(&by_row);
        let deviance = match side {
            Side::HeldOut => likelihoods.whole.deviance(&by_row) - training,
            Side::Training => training,
        };
        FoldValue::Tally(Sums::of_fold(sum(&self.side(side).weights), deviance).into())
    }
}
