//! Joins the folds' scores into curves.

use super::curve::{Curve, CvResults};
use super::fold::FoldScores;
use super::measure::{Kind, Measure, Tally};
use super::plan::{Scoring, Side};
use super::rows::FoldValue;
use crate::loss::Family;

/// As in glmnet, smaller folds are too noisy to take a standard error over.
const LEAST_ROWS_PER_FOLD: usize = 3;

pub(crate) struct CvScorer<'s> {
    pub scoring: &'s Scoring<'s>,
    pub folds: Vec<&'s FoldScores<'s>>,
}

impl CvScorer<'_> {
    /// The curves over the first `count` candidates.
    pub fn results(&self, count: usize) -> CvResults {
        let mut results = CvResults::default();
        if self.folds.is_empty() {
            return results;
        }
        for (at, (side, measure)) in self.scoring.curves().enumerate() {
            results.curves.push(self.curve(at, side, measure, count));
        }
        if self.scoring.margin_rows.is_some() {
            let of = |candidate: usize| {
                self.folds
                    .iter()
                    .map(|fold| fold.margins[candidate].clone())
                    .collect()
            };
            results.margins = (0..count).map(of).collect();
        }
        if self.scoring.keep_predictions {
            results.predictions = (0..count)
                .map(|candidate| self.predictions(candidate))
                .collect();
        }
        results
    }

    fn curve(&self, at: usize, side: Side, measure: Measure, count: usize) -> Curve {
        let Scoring {
            scorer,
            response,
            weights,
            ..
        } = self.scoring;
        let held_out: usize = self
            .folds
            .iter()
            .map(|fold| fold.side(Side::HeldOut).len())
            .sum();
        let are_folds_small = held_out < LEAST_ROWS_PER_FOLD * self.folds.len();
        let has_row_values = response.family != Family::Cox && measure.kind() != Kind::Ranking;
        let by_rows = has_row_values && (are_folds_small || scorer.has_errors_by_row());
        // Holding a row out again adds no new row.
        let rows = weights.iter().filter(|&&w| w > 0.0).count();
        let repeats = (held_out as f64 / rows as f64).max(1.0);
        let weight = scorer.sensitivity_weight();

        let on_training_rows = side == Side::Training;
        let mut curve = Curve {
            measure,
            on_training_rows,
            mean: Vec::new(),
            error: Vec::new(),
            by_fold: Vec::new(),
        };
        for candidate in 0..count {
            let tallies = self.tallies(candidate, at, side);
            let summary = measure.summarise(&tallies, weight, by_rows);
            curve.mean.push(summary.mean);
            curve.error.push(summary.error * repeats.sqrt());
            curve.by_fold.push(
                tallies
                    .into_iter()
                    .map(|tally| measure.of(tally, weight))
                    .collect(),
            );
        }
        curve
    }

    /// Each fold's tally of one candidate, for the curve at `at`.
    fn tallies(&self, candidate: usize, at: usize, side: Side) -> Vec<Tally> {
        let mut tallies = Vec::new();
        let mut unpooled = Vec::new();
        for fold in &self.folds {
            match &fold.values[candidate][at] {
                FoldValue::Tally(tally) => tallies.push(*tally),
                FoldValue::Losses(losses) => unpooled.push(fold.side(side).with_losses(losses)),
            }
        }
        if let (Some(pooling), false) = (self.scoring.scorer.pooling(), unpooled.is_empty()) {
            tallies.extend(pooling.pool(&unpooled).into_iter().map(Tally::from));
        }
        tallies
    }

    /// A run of all rows for each linear predictor, with NaN where no fold held the row out.
    fn predictions(&self, candidate: usize) -> Vec<f64> {
        let response = self.scoring.response;
        let mut all = vec![f64::NAN; response.y.len()];
        for fold in &self.folds {
            let runs = fold.predictions[candidate].chunks(fold.side(Side::HeldOut).len());
            for (all, run) in all.chunks_mut(response.rows).zip(runs) {
                for (&row, &eta) in fold.rows().iter().zip(run) {
                    all[row] = eta;
                }
            }
        }
        all
    }
}
