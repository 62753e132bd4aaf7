//! The covariate-adjusted ROC curve of Janes and Pepe (2009).

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::roc::require_scores;
use super::weighted::relative_weights;
use crate::error::{Error, Result, require_finite, require_length, require_share};
use crate::numeric::order::quantile;
use crate::numeric::random::Random;
use crate::numeric::special::normal;
use crate::numeric::vector::{add_scaled, dot, gather, vectorised};

/// A covariate with no more than this share of its square left over repeats the others.
const ALIASED: f64 = 1e-20;

/// How a case is placed among controls with its covariates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// Controls' residuals are taken to be normal.
    #[default]
    Normal,
    /// By the share of controls' residuals above the case's.
    Empirical,
}

/// For each case, the false-positive rate at which it is first called, given its covariates.
#[derive(Debug, Clone)]
pub struct AdjustedRoc {
    /// Each with its case's weight, by rising rate.
    placements: Vec<(f64, f64)>,
    /// The weight of all cases.
    total: f64,
}

/// The controls, and then the cases, that have some weight.
fn rows_by_class(is_case: &[bool], weights: &[f64]) -> [Vec<usize>; 2] {
    [false, true].map(|case| {
        (0..is_case.len())
            .filter(|&row| is_case[row] == case && weights[row] > 0.0)
            .collect()
    })
}

/// The share of a normal law about zero that lies above each of `values`.
fn normal_tails(mut values: Vec<f64>, sigma: f64) -> Vec<f64> {
    vectorised(
        #[inline(always)]
        || {
            for value in &mut values {
                *value = normal(-*value / sigma).0;
            }
        },
    );
    values
}

/// The share of the weight of `rows` whose residuals lie above each of `values`.
fn shares_above(
    values: Vec<f64>,
    mut rows: Vec<usize>,
    residuals: &[f64],
    weights: &[f64],
) -> Vec<f64> {
    rows.sort_unstable_by(|&a, &b| residuals[b].total_cmp(&residuals[a]));
    let mut weight_above = vec![0.0];
    for (at, &row) in rows.iter().enumerate() {
        weight_above.push(weight_above[at] + weights[row]);
    }
    let share = |value: f64| {
        let above = rows.partition_point(|&row| residuals[row] > value);
        weight_above[above] / weight_above[rows.len()]
    };
    values.into_iter().map(share).collect()
}

impl AdjustedRoc {
    /// Regresses the score on the covariates among controls, and places each case.
    ///
    /// `None` where the controls leave no residual spread.
    pub fn new(
        is_case: &[bool],
        scores: &[f64],
        covariates: &[&[f64]],
        placement: Placement,
    ) -> Result<Option<Self>> {
        Self::with_weights(
            is_case,
            scores,
            covariates,
            placement,
            &vec![1.0; scores.len()],
        )
    }

    /// As [`new`](Self::new), for weighted rows. Only the ratios of the weights matter.
    pub fn with_weights(
        is_case: &[bool],
        scores: &[f64],
        covariates: &[&[f64]],
        placement: Placement,
        weights: &[f64],
    ) -> Result<Option<Self>> {
        require_scores(is_case, scores)?;
        let weights = relative_weights(weights, scores.len())?;
        for covariate in covariates {
            require_length("a covariate", scores.len(), covariate.len())?;
            require_finite("covariate", covariate)?;
        }
        let [controls, cases] = rows_by_class(is_case, &weights);
        if controls.is_empty() || cases.is_empty() {
            return Err(Error::OneClass);
        }
        // Gram-Schmidt on the controls, carried along to the cases.
        let product = |a: &[f64], b: &[f64]| {
            let weighted: Vec<f64> = controls.iter().map(|&row| weights[row] * a[row]).collect();
            dot(&weighted, &gather(b, &controls))
        };
        let mut basis = vec![vec![1.0; scores.len()]];
        let residual_of = |column: &[f64], basis: &[Vec<f64>]| {
            let mut rest: Vec<f64> = column.iter().map(|v| v - column[controls[0]]).collect();
            let size = product(&rest, &rest);
            for known in basis {
                let share = product(&rest, known) / product(known, known);
                add_scaled(&mut rest, -share, known);
            }
            (product(&rest, &rest) > ALIASED * size).then_some(rest)
        };
        for covariate in covariates {
            basis.extend(residual_of(covariate, &basis));
        }
        let control_weights = gather(&weights, &controls);
        let control_total: f64 = control_weights.iter().sum();
        // Each coefficient uses up one of Kish's effective rows.
        let freedom = control_total
            - basis.len() as f64 * dot(&control_weights, &control_weights) / control_total;
        let Some(residuals) = residual_of(scores, &basis) else {
            return Ok(None);
        };
        if controls.len() <= basis.len() || freedom <= 0.0 {
            return Ok(None);
        }
        let sigma = (product(&residuals, &residuals) / freedom).sqrt();
        let own = gather(&residuals, &cases);
        let rates = match placement {
            Placement::Normal => normal_tails(own, sigma),
            Placement::Empirical => shares_above(own, controls, &residuals, &weights),
        };
        let mut placements: Vec<(f64, f64)> =
            rates.into_iter().zip(gather(&weights, &cases)).collect();
        placements.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let total = placements.iter().map(|(_, weight)| weight).sum();
        Ok(Some(Self { placements, total }))
    }

    /// The adjusted AUC.
    pub fn auc(&self) -> f64 {
        1.0 - self
            .placements
            .iter()
            .map(|(rate, weight)| rate * weight)
            .sum::<f64>()
            / self.total
    }

    /// The adjusted Youden index: the curve's greatest height above the diagonal.
    pub fn youden(&self) -> f64 {
        let mut called = 0.0;
        let mut height: f64 = 0.0;
        for (rate, weight) in &self.placements {
            called += weight;
            height = height.max(called / self.total - rate);
        }
        height
    }

    /// The sensitivity at a false-positive rate that is the same whatever the covariates.
    pub fn sensitivity(&self, rate: f64) -> f64 {
        let called = self.placements.iter().take_while(|case| case.0 <= rate);
        called.fold(0.0, |sum, (_, weight)| sum + weight) / self.total
    }

    /// The adjusted AUC and Youden index, with percentile intervals from a bootstrap within classes.
    pub fn estimates(
        is_case: &[bool],
        scores: &[f64],
        covariates: &[&[f64]],
        placement: Placement,
        level: f64,
        draws: usize,
        seed: u64,
    ) -> Result<[Estimate; 2]> {
        require_share("level", level)?;
        let whole = Self::new(is_case, scores, covariates, placement)?;
        let classes = [false, true].map(|case| {
            (0..scores.len())
                .filter(|&row| is_case[row] == case)
                .collect::<Vec<_>>()
        });
        let draws = if whole.is_some() { draws } else { 0 };
        let mut drawn = Vec::new();
        for draw in 0..draws {
            let mut random = Random::new(seed, draw as u64);
            let rows: Vec<usize> = is_case
                .iter()
                .map(|&case| &classes[usize::from(case)])
                .map(|rows| rows[random.below(rows.len())])
                .collect();
            let covariates: Vec<Vec<f64>> = covariates
                .iter()
                .map(|covariate| gather(covariate, &rows))
                .collect();
            let covariates: Vec<&[f64]> = covariates.iter().map(Vec::as_slice).collect();
            drawn.extend(
                Self::new(is_case, &gather(scores, &rows), &covariates, placement)?
                    .map(|roc| [roc.auc(), roc.youden()]),
            );
        }
        let estimate = |measure, at: usize, value: fn(&Self) -> f64| {
            let mut values: Vec<f64> = drawn.iter().map(|pair| pair[at]).collect();
            let mut limit = |sign: f64| {
                (values.len() > 1).then(|| quantile(&mut values, 0.5 + sign * level / 2.0))
            };
            Estimate {
                measure,
                estimate: whole.as_ref().map(value),
                lower: limit(-1.0),
                upper: limit(1.0),
            }
        };
        Ok([
            estimate("adjusted_auc", 0, Self::auc),
            estimate("adjusted_youden", 1, Self::youden),
        ])
    }
}
