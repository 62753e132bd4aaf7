//! Scores the folds' predictions, whoever made them.

use super::measure::Tally;
use super::part::{Fitted, Mark, Part, tallies};
use super::{Curve, CvResults, Measure, Split, Tuning};
use crate::data::Outcome;
use crate::error::{Result, require};
use crate::loss::{Cox, Family, Loss, Response};
use crate::measure::{Goal, Roc};
use crate::numeric::vector::{mean_and_sd, sum};

/// Where a binary rule cuts its linear predictor.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    At(f64),
    /// At the best empirical Youden index of the training rows.
    Youden,
}

impl Cut {
    pub fn find(self, is_case: &[bool], eta: &[f64], weights: &[f64], weight: f64) -> f64 {
        let best = || Roc::weighted(is_case, eta, weights)?.best_cutoff(Goal::Youden(weight)).ok();
        match self {
            Self::At(cutoff) => cutoff,
            Self::Youden => best().map_or(0.0, |best| best.chosen.cutoff),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Judge<'a> {
    pub(super) response: &'a Response<'a>,
    weights: &'a [f64],
    pub measures: Vec<Measure>,
    train_scores: bool,
    keep_predictions: bool,
    pub cut: Cut,
    /// The weight of sensitivity, or the level of a quantile.
    pub level: f64,
    /// The width at which margins about zero are smoothed. Without it they are taken about the
    /// cut-off, at a share of their spread.
    pub smoothing: Option<f64>,
    /// Takes standard errors over rows and leaves the deviance unclipped, as the pliable lasso does.
    pub by_rows: bool,
    /// The share of the smallest row losses that count, within each class.
    pub kept_share: f64,
}

/// One fold's record of every cell.
pub(crate) struct Sheet<'j, 'a> {
    judge: &'j Judge<'a>,
    /// The held-out rows, then the training rows if any measure needs them.
    rows: Vec<usize>,
    parts: [Part; 2],
    /// The partial likelihoods of the training rows and of all the fold's rows.
    likelihoods: Option<[(Cox, f64); 2]>,
    /// By cell, and then by measure.
    marks: Vec<Vec<Mark>>,
    predictions: Vec<Vec<f64>>,
}

impl<'a> Judge<'a> {
    /// A judge for the measures in `tuning`, or else `default`.
    pub fn new(
        response: &'a Response<'a>,
        weights: &'a [f64],
        tuning: &Tuning,
        default: Measure,
        has_likelihood: bool,
    ) -> Result<Self> {
        use Measure::*;
        let measures = if tuning.scoring.is_empty() { vec![default] } else { tuning.scoring.clone() };
        for &measure in &measures {
            let suits = match (measure, response.family) {
                (Deviance, _) => has_likelihood,
                (Concordance, family) => family == Family::Cox,
                (Mse | Rmse | Mae, family) => has_likelihood && family != Family::Cox,
                (Pinball, _) => default == Pinball,
                (Objective, _) => default == SmoothedYouden,
                (Accuracy | Misclassification, Family::Multinomial) | (_, Family::Binomial) => true,
                _ => false,
            };
            require(suits, "scoring", "a measure that suits this method and outcome", format_args!("{measure}"))?;
        }
        let Tuning { train_scores, keep_predictions, .. } = *tuning;
        let (cut, level, smoothing, by_rows, kept_share) = (Cut::At(0.0), 0.5, None, false, 1.0);
        Ok(Self {
            response,
            weights,
            measures,
            train_scores,
            keep_predictions,
            cut,
            level,
            smoothing,
            by_rows,
            kept_share,
        })
    }

    fn needs_cutoff(&self) -> bool {
        self.response.family == Family::Binomial
            && self.measures.iter().any(|&measure| match measure {
                Measure::SmoothedYouden | Measure::Objective => self.smoothing.is_none(),
                _ => measure.is_pooled() || matches!(measure, Measure::Accuracy | Measure::Misclassification),
            })
    }

    pub fn sheet(&self, split: &Split) -> Sheet<'_, 'a> {
        let Response { family, outcome, .. } = self.response;
        let needs_training = self.train_scores || *family == Family::Cox || self.needs_cutoff();
        let train = if needs_training { split.train.as_slice() } else { &[] };
        let likelihoods = matches!(outcome, Outcome::Survival { .. }).then(|| {
            let trained = split.training_weights(self.weights);
            let mut all = trained.clone();
            split.test.iter().for_each(|&row| all[row] = self.weights[row]);
            [trained, all]
                .map(|weights| self.response.cox(weights))
                .map(|cox| (cox.saturated(), cox))
                .map(|(least, cox)| (cox, least))
        });
        let parts = [&split.test, train].map(|rows| Part::new(self.response, self.weights, rows));
        Sheet {
            judge: self,
            rows: [&split.test, train].concat(),
            parts,
            likelihoods,
            marks: Vec::new(),
            predictions: Vec::new(),
        }
    }

    /// The curves over the first `cells` cells.
    pub fn results(&self, sheets: &[&Sheet], cells: usize) -> CvResults {
        let held_out = sheets.iter().map(|sheet| sheet.parts[0].weights.len()).sum::<usize>();
        let by_rows = self.by_rows || held_out < 3 * sheets.len();
        // Holding a row out again adds no new row.
        let repeats = (held_out as f64 / self.weights.iter().filter(|&&w| w > 0.0).count() as f64).max(1.0);
        let sides = if self.train_scores { &[false, true][..] } else { &[false] };
        let listed = sides.iter().flat_map(|&side| self.measures.iter().map(move |&measure| (measure, side)));
        let curve = |(at, (measure, on_training_rows)): (usize, (Measure, bool))| {
            let is_by_row = by_rows
                && self.response.family != Family::Cox
                && !matches!(measure, Measure::Auc | Measure::AdjustedAuc | Measure::AdjustedYouden);
            let parts: Vec<&Part> = sheets.iter().map(|sheet| &sheet.parts[usize::from(on_training_rows)]).collect();
            let cell = |cell: usize| {
                let marks: Vec<&Mark> = sheets.iter().map(|sheet| &sheet.marks[cell][at]).collect();
                let folds = tallies(&parts, &marks, self.kept_share);
                let (mean, error) = measure.summarise(&folds, self.level, is_by_row);
                (mean, error * repeats.sqrt(), folds.into_iter().map(|fold| measure.of(fold, self.level)).collect())
            };
            let (mean, error, by_fold) = (0..cells).map(cell).collect();
            Curve { measure, on_training_rows, mean, error, by_fold }
        };
        let scatter = |cell: usize| {
            let mut all = vec![f64::NAN; self.response.y.len()];
            for sheet in sheets {
                for (all, held) in
                    all.chunks_mut(self.response.rows).zip(sheet.predictions[cell].chunks(sheet.parts[0].weights.len()))
                {
                    sheet.rows.iter().zip(held).for_each(|(&row, &eta)| all[row] = eta);
                }
            }
            all
        };
        let predictions = (0..if self.keep_predictions { cells } else { 0 }).map(scatter).collect();
        CvResults { curves: listed.enumerate().map(curve).collect(), predictions, ..CvResults::default() }
    }
}

impl Sheet<'_, '_> {
    /// The rows whose linear predictors `record` wants.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    pub fn len(&self) -> usize {
        self.marks.len()
    }

    /// Frees what only `record` needs.
    pub fn close(&mut self) {
        self.rows = self.rows[..self.parts[0].weights.len()].to_vec();
        self.likelihoods = None;
        if !self.judge.train_scores {
            self.parts[1] = Part::new(self.judge.response, &[], &[]);
        }
    }

    /// Gives the cells up to `cells` the last one's record, for a path that has ended.
    pub fn repeat_to(&mut self, cells: usize) {
        for _ in self.len()..cells {
            self.marks.extend(self.marks.last().cloned());
            self.predictions.extend(self.predictions.last().cloned());
        }
    }

    /// Records the next cell. `eta` has a run of `rows` for each linear predictor; a binary rule
    /// may add a run with each row's own cut-off.
    pub fn record(&mut self, eta: &[f64], penalty: f64) {
        let (judge, held) = (self.judge, self.parts[0].weights.len());
        let sides = [0..held, held..self.rows.len()]
            .map(|side| eta.chunks(self.rows.len()).flat_map(|run| &run[side.clone()]).copied().collect::<Vec<f64>>());
        let (mut cutoff, mut spread) = (0.0, 1.0);
        if judge.needs_cutoff() {
            let (Part { is_case, weights, .. }, trained) = (&self.parts[1], &sides[1][..self.rows.len() - held]);
            (cutoff, spread) =
                (judge.cut.find(is_case, trained, weights, judge.level), mean_and_sd(trained, weights).1);
        }
        let mut marks = Vec::new();
        for (side, runs) in sides.iter().enumerate().take(1 + usize::from(judge.train_scores)) {
            for &measure in &judge.measures {
                marks.push(match (&self.likelihoods, measure) {
                    (Some(likelihoods), Measure::Deviance) => {
                        Mark::Tally(self.partial_deviance(likelihoods, eta, side))
                    }
                    _ => self.parts[side].mark(judge, measure, runs, Fitted { cutoff, spread, penalty }),
                });
            }
        }
        self.marks.push(marks);
        if judge.keep_predictions {
            self.predictions.push(sides[0][..self.parts[0].y.len()].to_vec());
        }
    }

    /// A held-out fold alone has too few rows at risk, so it is charged what it adds to the whole.
    fn partial_deviance(&self, likelihoods: &[(Cox, f64); 2], eta: &[f64], side: usize) -> Tally {
        let mut all = vec![0.0; self.judge.response.rows];
        self.rows.iter().zip(eta).for_each(|(&row, &eta)| all[row] = eta);
        let mut slope = all.clone();
        let [trained, whole] =
            likelihoods.each_ref().map(|(cox, least)| 2.0 * (cox.evaluate(&all, &mut slope) - least));
        [sum(&self.parts[side].weights), if side == 0 { whole - trained } else { trained }, 0.0, 0.0]
    }
}
