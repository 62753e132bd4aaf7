//! Each measure, on the held-out or the training rows of one fold.

use super::measure::Tally;
use super::{Judge, Measure};
use crate::loss::{Family, Response};
use crate::measure::{AdjustedRoc, Confusion, Placement, Roc, concordance};
use crate::numeric::special::normal;
use crate::numeric::vector::{dot, gather, map_and_sum, sum};

/// Some rows of a fold, with what their measures need.
pub(super) struct Part {
    pub y: Vec<f64>,
    strata: Vec<usize>,
    pub is_case: Vec<bool>,
    pub weights: Vec<f64>,
}

/// What a fit's training rows gave.
#[derive(Clone, Copy)]
pub(super) struct Fitted {
    pub cutoff: f64,
    /// Of the scores.
    pub spread: f64,
    pub penalty: f64,
}

/// What a part says of one measure.
#[derive(Clone)]
pub(super) enum Mark {
    Tally(Tally),
    /// Each row's loss, still to be trimmed.
    Losses(Vec<f64>),
}

impl Part {
    pub fn new(response: &Response, weights: &[f64], rows: &[usize]) -> Self {
        let strata: Vec<usize> = rows.iter().map(|&row| response.outcome.stratum(row)).collect();
        Self {
            y: response.y.chunks(response.rows).flat_map(|run| gather(run, rows)).collect(),
            is_case: strata.iter().map(|&class| class == 1).collect(),
            strata,
            weights: gather(weights, rows),
        }
    }

    pub fn mark(&self, judge: &Judge, measure: Measure, runs: &[f64], fitted: Fitted) -> Mark {
        let Fitted { cutoff, spread, penalty } = fitted;
        let (Self { y, is_case, weights, .. }, rows, family) = (self, self.weights.len(), judge.response.family);
        let (eta, own_cutoffs) = runs.split_at(y.len());
        let table = |called: &[f64]| Confusion::tally((0..rows).map(|i| (is_case[i], called[i], weights[i])));
        let whole = |value: Option<f64>| {
            Mark::Tally(value.map_or([0.0; 4], |value| [sum(weights), sum(weights) * value, 0.0, 0.0]))
        };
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
            Measure::SmoothedYouden | Measure::Objective => {
                let (centre, width) =
                    judge.smoothing.map_or((cutoff, (0.15 * spread).max(1e-100)), |width| (0.0, width));
                let mut called = vec![0.0; rows];
                map_and_sum(
                    [eta; 3],
                    &mut called,
                    #[inline(always)]
                    |eta, _, _| (0.0, normal((eta - centre) / width).0),
                );
                if measure == Measure::Objective {
                    return whole(table(&called).youden(judge.level).map(|index| index - penalty));
                }
                return Mark::Tally(table(&called).cells());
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
            Measure::Mse | Measure::Rmse => errors(|error| error * error),
            Measure::Mae => errors(f64::abs),
            Measure::Pinball => {
                y.iter().zip(eta).map(|(y, eta)| (y - eta) * (judge.level - f64::from(y < eta))).collect()
            }
            _ => {
                return Mark::Tally(
                    table(&eta.iter().map(|&eta| f64::from(eta >= cutoff)).collect::<Vec<_>>()).cells(),
                );
            }
        };
        if judge.kept_share < 1.0 && !matches!(measure, Measure::Accuracy | Measure::Misclassification) {
            Mark::Losses(by_row)
        } else {
            Mark::Tally(tally(&by_row, weights))
        }
    }
}

fn tally(by_row: &[f64], weights: &[f64]) -> Tally {
    let weighted: Vec<f64> = by_row.iter().zip(weights).map(|(value, w)| value * w).collect();
    [sum(weights), sum(&weighted), dot(&weighted, by_row), by_row.len() as f64]
}

/// Each fold's tally. Of losses, each class's least `share` count: over all folds together, since
/// chance can put most of the outliers in one.
pub(super) fn tallies(parts: &[&Part], marks: &[&Mark], share: f64) -> Vec<Tally> {
    let mut pooled = Vec::new();
    for (fold, (part, mark)) in parts.iter().zip(marks).enumerate() {
        if let Mark::Losses(losses) = mark {
            pooled.extend(losses.iter().enumerate().map(|(row, &loss)| (part.strata[row], loss, fold, row)));
        }
    }
    pooled.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut kept = vec![(Vec::new(), Vec::new()); parts.len()];
    for class in pooled.chunk_by(|a, b| a.0 == b.0) {
        for &(_, loss, fold, row) in &class[..(share * class.len() as f64).ceil() as usize] {
            kept[fold].0.push(loss);
            kept[fold].1.push(parts[fold].weights[row]);
        }
    }
    let each = |(mark, (losses, weights)): (&&Mark, (Vec<f64>, Vec<f64>))| match mark {
        Mark::Tally(whole) => *whole,
        Mark::Losses(_) => tally(&losses, &weights),
    };
    marks.iter().zip(kept).map(each).collect()
}
