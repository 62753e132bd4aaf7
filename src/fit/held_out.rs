//! What the folds' held-out scores settle for a binary rule: the cut-offs of its floors, and its risks.
//!
//! A fit separates its own training rows better than new ones, so neither can come from those.

use crate::error::Result;
use crate::model::{Calibration, Link};
use crate::numeric::logistic_line::LogisticLine;
use crate::numeric::order::distinct;
use crate::numeric::special::logit;
use crate::numeric::vector::{dot, gather, sum};
use crate::resampling::Population;
use crate::scoring::{Margins, Spread, weights_by_class};
use crate::tuning::Floors;

/// Shares of weight that differ by less than this are equal.
const ROUNDING: f64 = 1e-10;
/// A held-out score counts as no further than this from the middle, or one wild value could flatten every risk.
const FURTHEST_SDS: f64 = 4.0;

/// The chosen fit's scores on its training rows, and the same setting's on held-out ones. Both are higher in cases.
pub(super) struct HeldOutScores<'s> {
    population: Population<'s>,
    is_case: Vec<bool>,
    scores: &'s [f64],
    spread: Spread,
    folds: &'s [Margins],
}

/// A rule calls a case at or above `cutoff`, and rules one out below `rule_out`.
pub(super) struct Cutoffs {
    pub cutoff: f64,
    pub rule_out: Option<f64>,
}

impl<'s> HeldOutScores<'s> {
    pub fn new(
        population: Population<'s>,
        scores: &'s [f64],
        folds: &'s [Margins],
    ) -> Result<Self> {
        let is_case = population.outcome.cases()?;
        let by_class = weights_by_class(&is_case, population.weights);
        Ok(Self {
            spread: Spread::of(scores, population.weights, &by_class),
            population,
            is_case,
            scores,
            folds,
        })
    }

    pub fn cutoffs(&self, floors: &Floors) -> Result<Option<Cutoffs>> {
        let one = |cutoff| Cutoffs {
            cutoff,
            rule_out: None,
        };
        Ok(
            match (self.cutoff(floors, false)?, self.cutoff(floors, true)?) {
                (Some(high), Some(low)) if low < high => Some(Cutoffs {
                    cutoff: high,
                    rule_out: Some(low),
                }),
                // Any cut-off between the two holds both floors, so the grey zone is empty.
                (Some(low), Some(high)) => {
                    let cutoff = low / 2.0 + high / 2.0;
                    Some(Cutoffs {
                        cutoff,
                        rule_out: Some(cutoff),
                    })
                }
                (specific, sensitive) => specific.or(sensitive).map(one),
            },
        )
    }

    /// The cut-off that holds the floor of one class, if it has one.
    fn cutoff(&self, floors: &Floors, is_case: bool) -> Result<Option<f64>> {
        let weights = self.population.weights;
        let is_own = |row: usize| self.is_case[row] == is_case && weights[row] > 0.0;
        // With this sign, a row is called wrongly when its score is high.
        let sign = if is_case { -1.0 } else { 1.0 };
        let mut held_out = Vec::new();
        let mut rows = Vec::new();
        for fold in self.folds {
            let training = fold.training;
            let centre =
                training.standardised(training.means[usize::from(is_case)], training.middle());
            for (&row, &value) in fold.rows.iter().zip(&*fold.values) {
                if is_own(row) {
                    held_out.push((sign * (f64::from(value) - centre), weights[row]));
                    rows.push(row);
                }
            }
        }
        let Some(share) = floors.share_needed(is_case, self.population.effective_units(rows))?
        else {
            return Ok(None);
        };
        let mean = sign * self.spread.means[usize::from(is_case)];
        let mapped = mean + self.spread.sd * quantile_by_weight(held_out, share);

        // New rows do no better than the training rows, whose own scores also show where rows tie.
        let own_rows = (0..weights.len()).filter(|&row| is_own(row));
        let training = own_rows.map(|row| (sign * self.scores[row], weights[row]));
        let last_right = quantile_by_weight(training.collect(), share);
        let used = self.population.rows().into_iter();
        let levels = distinct(used.map(|row| sign * self.scores[row]).collect());
        Ok(Some(sign * clear_of(&levels, mapped.max(last_right))))
    }

    /// A logistic fit of the outcome on the held-out scores, turned to the chosen fit's own scale.
    pub fn calibration(&self) -> Calibration {
        let rows: Vec<usize> = self
            .folds
            .iter()
            .flat_map(|fold| &*fold.rows)
            .copied()
            .collect();
        let values = self.folds.iter().flat_map(|fold| &*fold.values);
        let x: Vec<f64> = values
            .map(|&value| f64::from(value).clamp(-FURTHEST_SDS, FURTHEST_SDS))
            .collect();
        // Platt's targets count one more row of each class, which keeps the slope finite where they separate.
        let units = [false, true].map(|class| {
            let own = (0..self.is_case.len()).filter(|&row| self.is_case[row] == class);
            self.population.effective_units(own.collect())
        });
        let targets = [1.0 / (units[0] + 2.0), (units[1] + 1.0) / (units[1] + 2.0)];
        let y: Vec<f64> = rows
            .iter()
            .map(|&row| targets[usize::from(self.is_case[row])])
            .collect();
        let mut weights = gather(self.population.weights, &rows);
        let rate = sum(&units) / sum(&weights);
        weights.iter_mut().for_each(|weight| *weight *= rate);
        let line = LogisticLine {
            x: &x,
            y: &y,
            weights: &weights,
        };
        // The slope is shrunk by its own noise, which would otherwise spread the risks of a useless score.
        let slope = line
            .fit()
            .filter(|fit| fit.value > fit.error && self.spread.sd > 0.0);
        let slope = slope.map(|fit| fit.value - fit.error.powi(2) / fit.value);
        match slope.and_then(|slope| Some((slope, line.intercept_at(slope)?.value))) {
            Some((slope, intercept)) => {
                let slope = slope / self.spread.sd;
                Calibration {
                    intercept: intercept - slope * self.spread.middle(),
                    slope,
                    link: Link::LogOdds,
                }
            }
            None => Calibration {
                intercept: logit(prevalence(&self.is_case, self.population.weights)),
                slope: 0.0,
                link: Link::LogOdds,
            },
        }
    }
}

pub(super) fn prevalence(is_case: &[bool], weights: &[f64]) -> f64 {
    let cases: Vec<f64> = is_case.iter().copied().map(f64::from).collect();
    dot(&cases, weights) / sum(weights)
}

/// The least value that has `share` of the weight at or below it.
fn quantile_by_weight(mut rows: Vec<(f64, f64)>, share: f64) -> f64 {
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = rows.iter().map(|row| row.1).sum();
    let mut left = (share - ROUNDING) * total;
    let reached = rows.iter().find(|row| {
        left -= row.1;
        left <= 0.0
    });
    reached.or(rows.last()).map_or(f64::NAN, |row| row.0)
}

/// A cut-off just past `value`, so that rounding cannot move a row that has one of these rising `levels` across it.
fn clear_of(levels: &[f64], value: f64) -> f64 {
    /// The share of the gap between two neighbouring scores that is kept free on each side.
    const CLEARANCE: f64 = 0.1;
    let next = levels.partition_point(|&level| level <= value);
    let Some(&below) = next.checked_sub(1).map(|at| &levels[at]) else {
        return value;
    };
    let gap = match (levels.get(next), next.checked_sub(2)) {
        (Some(above), _) => above - below,
        (None, Some(earlier)) => below - levels[earlier],
        (None, None) => 1.0 + below.abs(),
    };
    let highest = levels
        .get(next)
        .map_or(f64::INFINITY, |above| above - CLEARANCE * gap);
    value.max(below + CLEARANCE * gap).min(highest)
}
