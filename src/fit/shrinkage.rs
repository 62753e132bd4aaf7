//! Settings that the linear methods share.

use serde::{Deserialize, Serialize};

use crate::data::{Budget, Coding, Design, Transforms};
use crate::error::{Result, require, require_length};
use crate::numeric::order::distinct;
use crate::numeric::special::logit;
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::scoring::Cut;

/// The penalty, and what it applies to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shrinkage {
    /// The penalty.
    pub penalty: Penalty,
    /// Values to tune in place of the penalty's own `l1_ratio`.
    pub l1_ratios: Vec<f64>,
    /// A multiplier of λ for each column: zero forces it in and infinity leaves it out.
    /// They are rescaled to average one, as in glmnet.
    #[serde(deserialize_with = "null_as_infinity")]
    pub factors: Vec<f64>,
    /// Whether the penalty is on coefficients per standard deviation, and not per unit.
    pub standardize: bool,
    /// The most markers that a fit may have, counting those forced in. A categorical column is
    /// one marker, whose levels are then penalised as a group.
    pub max_markers: Option<usize>,
    /// Sets of columns that are bought together. Each counts as one marker, and is penalised as a group.
    pub assays: Vec<Vec<usize>>,
    /// Whether a Youden panel or a GLM comes from the subset search, in place of the penalty's path.
    /// If unset, a lasso with a tuned λ does: for a GLM only under `max_markers`.
    pub subset: Option<bool>,
}

impl Default for Shrinkage {
    fn default() -> Self {
        Self {
            penalty: Penalty::Lasso,
            l1_ratios: Vec::new(),
            factors: Vec::new(),
            standardize: true,
            max_markers: None,
            assays: Vec::new(),
            subset: None,
        }
    }
}

impl From<Penalty> for Shrinkage {
    fn from(penalty: Penalty) -> Self {
        Self {
            penalty,
            subset: Some(false),
            ..Self::default()
        }
    }
}

/// JSON has no infinity.
pub(super) fn null_as_infinity<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<f64>, D::Error> {
    Ok(Vec::<Option<f64>>::deserialize(deserializer)?
        .into_iter()
        .map(|value| value.unwrap_or(f64::INFINITY))
        .collect())
}

/// One factor for each of `columns`, rescaled to average one; an infinite one counts as one.
pub(super) fn rescaled_factors(factors: &[f64], columns: usize) -> Result<Vec<f64>> {
    if factors.is_empty() {
        return Ok(vec![1.0; columns]);
    }
    require_length("the penalty factors", columns, factors.len())?;
    factors.iter().try_for_each(|&factor| {
        require(factor >= 0.0, "the penalty factors", "at least 0", factor)
    })?;
    let total: f64 = factors
        .iter()
        .map(|&factor| if factor.is_finite() { factor } else { 1.0 })
        .sum();
    Ok(factors
        .iter()
        .map(|factor| {
            if total > 0.0 {
                factor * columns as f64 / total
            } else {
                0.0
            }
        })
        .collect())
}

impl Shrinkage {
    /// The coding of a linear method that has no other wish for its columns.
    pub(super) fn coding<'s>(&'s self, transforms: &'s Transforms) -> Coding<'s> {
        Coding {
            transforms: Some(transforms),
            factors: &self.factors,
            assays: &self.assays,
            ..Coding::default()
        }
    }

    /// The penalties to try, from the sparsest.
    pub(super) fn penalties(&self) -> Result<Vec<Penalty>> {
        require(self.max_markers != Some(0), "max_markers", "at least 1", 0)?;
        let ratios = distinct(self.l1_ratios.clone());
        let mut penalties: Vec<Penalty> = ratios
            .into_iter()
            .rev()
            .map(|ratio| self.penalty.with_l1_ratio(ratio))
            .collect();
        if penalties.is_empty() {
            penalties.push(self.penalty);
        }
        penalties.iter().try_for_each(|penalty| penalty.check())?;
        let is_sparse = penalties.iter().all(|penalty| penalty.l1_ratio() > 0.0);
        require(
            is_sparse || self.max_markers.is_none(),
            "max_markers",
            "left out with a ridge, which keeps every marker",
            self.max_markers.unwrap_or(0),
        )?;
        Ok(penalties)
    }
}

/// Where a binary rule cuts its score.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cutoff {
    /// At the best empirical Youden index of the training rows.
    Youden,
    /// At this probability if the method gives one, and otherwise at this score.
    Value(f64),
}

impl Cutoff {
    /// `chosen` on the scale of the score; by default a probability of ½, or else Youden's.
    pub(super) fn on_score(chosen: Option<Self>, log_odds: bool) -> Result<Cut> {
        Ok(match (chosen, log_odds) {
            (None, true) => Cut::At(0.0),
            (None | Some(Self::Youden), _) => Cut::Youden,
            (Some(Self::Value(probability)), true) => {
                require(
                    (0.0..=1.0).contains(&probability),
                    "cutoff",
                    "a probability",
                    probability,
                )?;
                Cut::At(logit(probability))
            }
            (Some(Self::Value(score)), false) => {
                require(score.is_finite(), "cutoff", "finite", score)?;
                Cut::At(score)
            }
        })
    }
}

/// An assay's columns enter and leave together, and under a cap so do a categorical marker's levels.
pub(super) fn within_budget(regulariser: Regulariser, budget: &Budget) -> Regulariser {
    if !budget.has_groups() {
        return regulariser;
    }
    regulariser.grouped(|column, other| budget.are_grouped(column, other))
}

/// `shape` on each column of `design` that varies: per standard deviation, or else per unit.
pub(super) fn regulariser(
    design: &Design,
    shape: Shape,
    factors: &[f64],
    outputs: usize,
    standardize: bool,
) -> Regulariser {
    let factors = factors.iter().enumerate().map(|(j, &factor)| {
        if design.inverse_scale(j) > 0.0 {
            factor
        } else {
            f64::INFINITY
        }
    });
    let mut regulariser = Regulariser::new(shape, factors.collect(), outputs);
    if !standardize {
        regulariser.units = (0..design.columns())
            .map(|j| design.inverse_scale(j).max(f64::MIN_POSITIVE))
            .collect();
    }
    regulariser
}
