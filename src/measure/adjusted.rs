//! The covariate-adjusted ROC curve of Janes and Pepe (2009).

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::roc::{one_class, require_scores};
use crate::error::{Result, require_finite, require_length, require_share};
use crate::numeric::order::quantile;
use crate::numeric::random::Random;
use crate::numeric::special::normal;
use crate::numeric::vector::{add_scaled, dot, gather};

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
    /// Rising.
    placements: Vec<f64>,
}

impl AdjustedRoc {
    /// Regresses the score on the covariates among controls, and places each case.
    ///
    /// `None` where the controls leave no residual spread.
    pub fn new(is_case: &[bool], scores: &[f64], covariates: &[&[f64]], placement: Placement) -> Result<Option<Self>> {
        require_scores(is_case, scores)?;
        for covariate in covariates {
            require_length("a covariate", scores.len(), covariate.len())?;
            require_finite("covariate", covariate)?;
        }
        let controls: Vec<usize> = (0..scores.len()).filter(|&row| !is_case[row]).collect();
        if controls.is_empty() || controls.len() == scores.len() {
            return Err(one_class());
        }
        // Gram-Schmidt on the controls, carried along to the cases.
        let product = |a: &[f64], b: &[f64]| dot(&gather(a, &controls), &gather(b, &controls));
        let mut basis = vec![vec![1.0; scores.len()]];
        let residual_of = |column: &[f64], basis: &[Vec<f64>]| {
            let mut rest: Vec<f64> = column.iter().map(|v| v - column[controls[0]]).collect();
            let size = product(&rest, &rest);
            for known in basis {
                let share = product(&rest, known) / product(known, known);
                add_scaled(&mut rest, -share, known);
            }
            (product(&rest, &rest) > 1e-20 * size).then_some(rest)
        };
        for covariate in covariates {
            basis.extend(residual_of(covariate, &basis));
        }
        let Some(residuals) = residual_of(scores, &basis).filter(|_| controls.len() > basis.len()) else {
            return Ok(None);
        };
        let sigma = (product(&residuals, &residuals) / (controls.len() - basis.len()) as f64).sqrt();
        let mut sorted = gather(&residuals, &controls);
        sorted.sort_unstable_by(f64::total_cmp);
        let place = |residual: f64| match placement {
            Placement::Normal => normal(-residual / sigma).0,
            Placement::Empirical => {
                (sorted.len() - sorted.partition_point(|&r| r <= residual)) as f64 / sorted.len() as f64
            }
        };
        let mut placements: Vec<f64> =
            residuals.iter().zip(is_case).filter(|row| *row.1).map(|row| place(*row.0)).collect();
        placements.sort_unstable_by(f64::total_cmp);
        Ok(Some(Self { placements }))
    }

    /// The adjusted AUC.
    pub fn auc(&self) -> f64 {
        1.0 - self.placements.iter().sum::<f64>() / self.placements.len() as f64
    }

    /// The adjusted Youden index: the curve's greatest height above the diagonal.
    pub fn youden(&self) -> f64 {
        let cases = self.placements.len() as f64;
        self.placements.iter().zip(1..).map(|(u, k)| f64::from(k) / cases - u).fold(0.0, f64::max)
    }

    /// The sensitivity at a false-positive rate that is the same whatever the covariates.
    pub fn sensitivity(&self, rate: f64) -> f64 {
        self.placements.partition_point(|&u| u <= rate) as f64 / self.placements.len() as f64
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
        let classes =
            [false, true].map(|case| (0..scores.len()).filter(|&row| is_case[row] == case).collect::<Vec<_>>());
        let mut drawn = Vec::new();
        for draw in 0..if whole.is_some() { draws } else { 0 } {
            let mut random = Random::new(seed, draw as u64);
            let rows: Vec<usize> = is_case
                .iter()
                .map(|&case| &classes[usize::from(case)])
                .map(|rows| rows[random.below(rows.len())])
                .collect();
            let covariates: Vec<Vec<f64>> = covariates.iter().map(|covariate| gather(covariate, &rows)).collect();
            let covariates: Vec<&[f64]> = covariates.iter().map(Vec::as_slice).collect();
            drawn.extend(
                Self::new(is_case, &gather(scores, &rows), &covariates, placement)?
                    .map(|roc| [roc.auc(), roc.youden()]),
            );
        }
        let estimate = |measure, at: usize, value: fn(&Self) -> f64| {
            let mut values: Vec<f64> = drawn.iter().map(|pair| pair[at]).collect();
            let mut limit = |sign: f64| (values.len() > 1).then(|| quantile(&mut values, 0.5 + sign * level / 2.0));
            Estimate { measure, estimate: whole.as_ref().map(value), lower: limit(-1.0), upper: limit(1.0) }
        };
        Ok([estimate("adjusted_auc", 0, Self::auc), estimate("adjusted_youden", 1, Self::youden)])
    }
}
