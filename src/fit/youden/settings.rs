use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::aim::Aim;
use super::problem::{Initial, Optimiser};
use super::smoothing::Smoothing;
use crate::data::{Coded, Role, Transform, Transforms};
use crate::error::{Result, require, require_length, require_non_negative};
use crate::fit::shrinkage::{Cutoff, Shrinkage};
use crate::tuning::{Lambda, Tuning};

/// Maximises `J(β, c) − Σⱼ P(|βⱼ|)`, where `J` is the smoothed Youden index of calling a row a
/// case when `xᵀβ ≥ c`, on standardised columns.
///
/// By default the subset search takes the place of the penalty; see [`Shrinkage::subset`]. With a
/// penalty, five folds choose λ by the pooled held-out index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Youden {
    /// The penalty.
    pub shrinkage: Shrinkage,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// The index itself.
    pub smoothing: Smoothing,
    /// Columns that move the cut-off and are not markers.
    pub covariates: Vec<usize>,
    /// By column: 1 for a marker that may only rise with disease, −1 for one that may only fall, and 0. Empty for zeros.
    pub signs: Vec<i8>,
    /// The covariates' own λ.
    pub tau: Lambda,
    /// Tries every pair of λ and τ, and not λ first and then τ.
    pub full_grid: bool,
    /// Weights the classes alike at every value of the covariates, so that the cut-off follows the
    /// markers' drift and not the prevalence.
    pub balance: bool,
    /// The optimiser.
    pub solver: Optimiser,
    /// Where the optimiser starts.
    pub start: Initial,
    /// Which columns enter as logarithms; by default, the markers that it makes less skewed.
    pub transform: Transforms,
    /// Whether a marker with wild values gets limits, which are part of the model.
    pub winsorize: bool,
    /// By default the fitted `c`, or for a lone marker its best empirical cut-off. Zero is held during the fit.
    pub cutoff: Option<Cutoff>,
}

impl Default for Youden {
    fn default() -> Self {
        Self {
            shrinkage: Shrinkage::default(),
            tuning: Tuning::default(),
            smoothing: Smoothing::default(),
            covariates: Vec::new(),
            signs: Vec::new(),
            tau: Lambda::Auto,
            full_grid: false,
            balance: false,
            solver: Optimiser::default(),
            start: Initial::default(),
            transform: Transform::Auto.into(),
            winsorize: true,
            cutoff: None,
        }
    }
}

impl Youden {
    pub(super) fn check(&self) -> Result<()> {
        self.smoothing.check()?;
        let has_start = matches!(self.start, Initial::Correlation | Initial::Given(_));
        let is_tied = !self.signs.is_empty() || !self.shrinkage.assays.is_empty();
        require(
            !(has_start && is_tied),
            "start",
            "left out with signs or assays",
            format_args!("given"),
        )?;
        match &self.tau {
            Lambda::Auto => Ok(()),
            Lambda::Fixed(tau) => require_non_negative("tau", *tau),
            Lambda::Grid(taus) => {
                require(!taus.is_empty(), "tau", "one value or more", taus)?;
                taus.iter()
                    .try_for_each(|&tau| require_non_negative("tau", tau))
            }
        }
    }

    /// The limits that `signs` put on each coded column's coefficient; empty if there are none.
    pub(super) fn limits(&self, coded: &Coded) -> Result<Vec<(f64, f64)>> {
        if self.signs.is_empty() {
            return Ok(Vec::new());
        }
        let table = &coded.data.table;
        require_length("signs", table.columns(), self.signs.len())?;
        let mut limits = Vec::new();
        for (column, &sign) in self.signs.iter().enumerate() {
            let is_numeric_marker =
                table.levels(column).is_none() && coded.roles[column] == Role::Marker;
            require(
                sign == 0 || is_numeric_marker,
                "a column with a sign",
                "a numeric marker",
                table.name(column),
            )?;
            let is_forced = self.shrinkage.factors.get(column) == Some(&0.0);
            require(
                sign == 0 || !is_forced,
                "a column with a sign",
                "free to stay out, and not forced in",
                table.name(column),
            )?;
            limits.push(match sign.cmp(&0) {
                Ordering::Greater => (0.0, f64::INFINITY),
                Ordering::Less => (f64::NEG_INFINITY, 0.0),
                Ordering::Equal => (f64::NEG_INFINITY, f64::INFINITY),
            });
        }
        Ok(coded.spread(&limits))
    }

    /// Whether a setting was changed that only a penalty's path has.
    pub(super) fn asks_for_path(&self) -> bool {
        let has_own_tau = !self.covariates.is_empty() && self.fixed_tau().is_some();
        has_own_tau || self.solver != Optimiser::default() || self.start != Initial::default()
    }

    /// The weight of sensitivity in the subset search's cut-offs, and in its folds' scores.
    pub(super) fn sensitivity_weight(&self) -> f64 {
        Aim::of(&self.tuning.floors).map_or(self.smoothing.weight, |aim| aim.share(true))
    }

    pub(super) fn fixed_tau(&self) -> Option<f64> {
        if let Lambda::Fixed(tau) = self.tau {
            Some(tau)
        } else {
            None
        }
    }

    /// Whether the cut-off is fitted with the coefficients, and not held at zero.
    pub(super) fn has_intercept(&self) -> bool {
        self.cutoff != Some(Cutoff::Value(0.0))
    }
}
