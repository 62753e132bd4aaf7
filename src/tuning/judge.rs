//! Scores the folds' predictions, whoever made them.

use super::measure::Tally;
use super::{Curve, CvResults, Measure, Split, Tuning};
use crate::data::Outcome;
use crate::error::{Result, require};
use crate::loss::{Cox, Family, Loss, Response};
use crate::measure::{AdjustedRoc, Confusion, Goal, Placement, Roc, concordance};
use crate::numeric::special::normal;
use crate::numeric::vector::{dot, gather, map_and_sum, mean_and_sd, sum};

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
    response: &'a Response<'a>,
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

/// Some rows of a fold, with what their measures need.
struct Part {
    y: Vec<f64>,
    strata: Vec<usize>,
    is_case: Vec<bool>,
    weights: Vec<f64>,
}

/// One fold's record of every cell.
pub(crate) struct Sheet<'j, 'a> {
    judge: &'j Judge<'a>,
    /// The held-out rows, then the training rows if any measure needs them.
    rows: Vec<usize>,
    parts: [Part; 2],
    /// The partial likelihoods of the training rows and of all the fold's rows.
    likelihoods: Option<[(Cox, f64); 2]>,
    tallies: Vec<Vec<Tally>>,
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
                (Mse | Mae, family) => has_likelihood && family != Family::Cox,
                (Pinball, _) => default == Pinball,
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
                Measure::SmoothedYouden => self.smoothing.is_none(),
                _ => measure.is_pooled() || matches!(measure, Measure::Accuracy | Measure::Misclassification),
            })
    }

    pub fn sheet(&self, split: &Split) -> Sheet<'_, 'a> {
        let Response { family, outcome, y, rows, .. } = self.response;
        let needs_training = self.train_scores || *family == Family::Cox || self.needs_cutoff();
        let train = if needs_training { split.train.as_slice() } else { &[] };
        let part = |chosen: &[usize]| {
            let strata: Vec<usize> = chosen.iter().map(|&row| outcome.stratum(row)).collect();
            let y = y.chunks(*rows).flat_map(|run| gather(run, chosen)).collect();
            Part {
                y,
                is_case: strata.iter().map(|&class| class == 1).collect(),
                strata,
                weights: gather(self.weights, chosen),
            }
        };
        let likelihoods = matches!(outcome, Outcome::Survival { .. }).then(|| {
            let trained = split.training_weights(self.weights);
            let mut all = trained.clone();
            split.test.iter().for_each(|&row| all[row] = self.weights[row]);
            [trained, all]
                .map(|weights| self.response.cox(weights))
                .map(|cox| (cox.saturated(), cox))
                .map(|(least, cox)| (cox, least))
        });
        let parts = [part(&split.test), part(train)];
        Sheet {
            judge: self,
            rows: [&split.test, train].concat(),
            parts,
            likelihoods,
            tallies: Vec::new(),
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
            let cell = |cell: usize| {
                let folds: Vec<Tally> = sheets.iter().map(|sheet| sheet.tallies[cell][at]).collect();
                let (mean, error) = measure.summarise(&folds, self.level, is_by_row);
                (mean, error * repeats.sqrt())
            };
            let (mean, error) = (0..cells).map(cell).unzip();
            Curve { measure, on_training_rows, mean, error }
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
        self.tallies.len()
    }

    /// Gives the cells up to `cells` the last one's record, for a path that has ended.
    pub fn repeat_to(&mut self, cells: usize) {
        for _ in self.len()..cells {
            self.tallies.extend(self.tallies.last().cloned());
            self.predictions.extend(self.predictions.last().cloned());
        }
    }

    /// Records the next cell. `eta` has a run of `rows` for each linear predictor; a binary rule
    /// may add a run with each row's own cut-off.
    pub fn record(&mut self, eta: &[f64]) {
        let (judge, held) = (self.judge, self.parts[0].weights.len());
        let sides = [0..held, held..self.rows.len()]
            .map(|side| eta.chunks(self.rows.len()).flat_map(|run| &run[side.clone()]).copied().collect::<Vec<f64>>());
        let (mut cutoff, mut spread) = (0.0, 1.0);
        if judge.needs_cutoff() {
            let (Part { is_case, weights, .. }, trained) = (&self.parts[1], &sides[1][..self.rows.len() - held]);
            (cutoff, spread) =
                (judge.cut.find(is_case, trained, weights, judge.level), mean_and_sd(trained, weights).1);
        }
        let mut tallies = Vec::new();
        for (side, runs) in sides.iter().enumerate().take(1 + usize::from(judge.train_scores)) {
            for &measure in &judge.measures {
                tallies.push(match (&self.likelihoods, measure) {
                    (Some(likelihoods), Measure::Deviance) => self.partial_deviance(likelihoods, eta, side),
                    _ => self.parts[side].tally(judge, measure, runs, cutoff, spread),
                });
            }
        }
        self.tallies.push(tallies);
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

impl Part {
    fn tally(&self, judge: &Judge, measure: Measure, runs: &[f64], cutoff: f64, spread: f64) -> Tally {
        let (Self { y, is_case, weights, .. }, rows, family) = (self, self.weights.len(), judge.response.family);
        let (eta, own_cutoffs) = runs.split_at(y.len());
        let table = |called: &[f64]| Confusion::tally((0..rows).map(|i| (is_case[i], called[i], weights[i]))).cells();
        let whole = |value: Option<f64>| value.map_or([0.0; 4], |value| [sum(weights), sum(weights) * value, 0.0, 0.0]);
        let adjusted = || {
            AdjustedRoc::new(is_case, eta, &own_cutoffs.chunks(rows).collect::<Vec<_>>(), Placement::Normal)
                .ok()
                .flatten()
        };
        let errors = |size: fn(f64) -> f64| {
            let mut errors = vec![0.0; rows];
            let both = if family == Family::Binomial { 2.0 } else { 1.0 };
            family
                .means(eta, rows)
                .iter()
                .zip(y)
                .zip((0..rows).cycle())
                .for_each(|((mean, y), i)| errors[i] += both * size(y - mean));
            errors
        };
        let by_row: Vec<f64> = match measure {
            Measure::SmoothedYouden => {
                let (centre, width) =
                    judge.smoothing.map_or((cutoff, (0.15 * spread).max(1e-100)), |width| (0.0, width));
                let mut called = vec![0.0; rows];
                map_and_sum(
                    [eta; 3],
                    &mut called,
                    #[inline(always)]
                    |eta, _, _| (0.0, normal((eta - centre) / width).0),
                );
                return table(&called);
            }
            Measure::Auc => return whole(Roc::weighted(is_case, eta, weights).map(|roc| roc.auc())),
            Measure::AdjustedAuc => return whole(adjusted().map(|roc| roc.auc())),
            Measure::AdjustedYouden => return whole(adjusted().map(|roc| roc.youden())),
            Measure::Concordance => return whole(concordance(y, is_case, eta, weights).ok().flatten()),
            Measure::Accuracy | Measure::Misclassification => {
                let likeliest = |i: usize| {
                    (0..eta.len() / rows).rev().max_by(|a, b| eta[a * rows + i].total_cmp(&eta[b * rows + i]))
                };
                let called = |i: usize| {
                    if family == Family::Binomial { Some(usize::from(eta[i] >= cutoff)) } else { likeliest(i) }
                };
                (0..rows)
                    .map(|i| f64::from((called(i) == Some(self.strata[i])) == (measure == Measure::Accuracy)))
                    .collect()
            }
            Measure::Deviance => {
                // As in glmnet, a probability is held within 10⁻⁵ of 0 and 1.
                let is_clipped = matches!(family, Family::Binomial | Family::Multinomial) && !judge.by_rows;
                let (least, most) =
                    if is_clipped { (-(-1e-5f64).ln_1p(), -(1e-5f64).ln()) } else { (0.0, f64::INFINITY) };
                family.row_losses(y, eta, rows).into_iter().map(|loss| 2.0 * loss.clamp(least, most)).collect()
            }
            Measure::Mse => errors(|error| error * error),
            Measure::Mae => errors(f64::abs),
            Measure::Pinball => {
                y.iter().zip(eta).map(|(y, eta)| (y - eta) * (judge.level - f64::from(y < eta))).collect()
            }
            _ => return table(&eta.iter().map(|&eta| f64::from(eta >= cutoff)).collect::<Vec<_>>()),
        };
        let trimmed =
            (judge.kept_share < 1.0 && !measure.is_gain()).then(|| self.trimmed_weights(&by_row, judge.kept_share));
        let weights = trimmed.as_ref().unwrap_or(weights);
        let weighted: Vec<f64> = by_row.iter().zip(weights).map(|(value, w)| value * w).collect();
        [sum(weights), sum(&weighted), dot(&weighted, &by_row), rows as f64]
    }

    /// The weights with each class's largest losses left out.
    fn trimmed_weights(&self, losses: &[f64], share: f64) -> Vec<f64> {
        let mut order = crate::numeric::order::ascending(losses);
        order.sort_by_key(|&i| self.strata[i]);
        let mut weights = self.weights.clone();
        for class in order.chunk_by(|&a, &b| self.strata[a] == self.strata[b]) {
            class[(share * class.len() as f64).ceil() as usize..].iter().for_each(|&i| weights[i] = 0.0);
        }
        weights
    }
}
