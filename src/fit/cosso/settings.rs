use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::error::{Result, require, require_non_negative, require_share};
use crate::fit::shrinkage::{Cutoff, null_as_infinity};
use crate::loss::{Family, Response, Ties};
use crate::resampling::Folds;
use crate::tuning::{Lambda, Tuning};

/// Fits `η = b + Σⱼ fⱼ(xⱼ)`, minimising the family's mean loss plus `λ Σⱼ wⱼ ‖fⱼ‖`, where each `fⱼ`
/// is a cubic spline, a set of level effects, or a product of two of those.
///
/// By default a ridge pilot gives `wⱼ = sd(fⱼ)⁻²`, the fit under those gives new weights, and the
/// fit under these is returned. Five folds tune each stage, and each fold finds its own weights.
///
/// In a [`Step`](crate::Step), a coefficient's `term` is a component: the columns in order, and then the pairs.
/// Its `value` is `‖fⱼ‖` and its `standardised` is `sd(fⱼ)`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cosso {
    /// Fits this quantile of a numeric outcome, and not its mean.
    pub quantile: Option<f64>,
    /// Refits a tuned quantile with the exact check loss. A fixed λ always has it.
    pub exact_quantile: bool,
    /// How many times the weights are learnt; 0 is the published estimator.
    pub adaptive: usize,
    /// The power in the adaptive weights; 2 by default.
    pub power: f64,
    /// Multiplies each component's weight: the columns', and then the pairs'.
    #[serde(deserialize_with = "null_as_infinity")]
    pub weights: Vec<f64>,
    /// The knots of a continuous column, at quantiles of its distinct values; 12 by default.
    pub n_knots: usize,
    /// Rows whose values are the knots instead.
    pub knot_rows: Vec<usize>,
    /// What maps every continuous column to `[0, 1]`, in place of its own training range.
    pub range: Option<(f64, f64)>,
    /// Pairs of columns whose interactions are further components.
    pub interactions: Vec<[usize; 2]>,
    /// Asks for the fit whose `M = Σ θⱼ` is this, where `θⱼ = 2κ wⱼ‖fⱼ‖ / λ`.
    pub budget: Option<f64>,
    /// The κ of the budget form; by default, the ridge pilot's.
    pub kappa: Option<f64>,
    /// Chooses the last λ by BIC, and not by the folds.
    pub bic: bool,
    /// How λ is chosen. A given λ is that of the last stage.
    pub tuning: Tuning,
    /// For Cox's model.
    pub ties: Ties,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Cosso {
    fn default() -> Self {
        Self {
            quantile: None,
            exact_quantile: false,
            adaptive: 2,
            power: 2.0,
            weights: Vec::new(),
            n_knots: 12,
            knot_rows: Vec::new(),
            range: None,
            interactions: Vec::new(),
            budget: None,
            kappa: None,
            bic: false,
            tuning: Tuning::default(),
            ties: Ties::Efron,
            cutoff: None,
        }
    }
}

impl Cosso {
    pub(super) fn check(&self, data: &Dataset, response: &Response) -> Result<()> {
        response.require_one_output()?;
        self.tuning.check()?;
        require(
            (2..=500).contains(&self.n_knots),
            "n_knots",
            "from 2 to 500",
            self.n_knots,
        )?;
        require(
            self.knot_rows.len() <= 2000,
            "the number of knot rows",
            "at most 2000",
            self.knot_rows.len(),
        )?;
        require(self.adaptive <= 10, "adaptive", "at most 10", self.adaptive)?;
        require(
            (0.0..=8.0).contains(&self.power),
            "power",
            "from 0 to 8",
            self.power,
        )?;
        require(
            self.range
                .is_none_or(|(low, high)| low < high && (high - low).is_finite()),
            "the input range",
            "a low and a higher end",
            self.range,
        )?;
        require(
            self.kappa
                .is_none_or(|kappa| kappa > 0.0 && kappa.is_finite()),
            "kappa",
            "positive",
            self.kappa,
        )?;
        self.budget
            .map_or(Ok(()), |budget| require_non_negative("budget", budget))?;
        require(
            self.budget.is_none() || self.tuning.lam == Lambda::Auto,
            "lam",
            "left out when a budget is given",
            &self.tuning.lam,
        )?;
        if let Some(quantile) = self.quantile {
            require_share("quantile", quantile)?;
            require(
                response.family == Family::Gaussian,
                "quantile",
                "left out unless the outcome is numeric",
                quantile,
            )?;
        }
        for &[a, b] in &self.interactions {
            data.table.require_column(a.max(b))?;
            require(
                a != b,
                "an interaction",
                "a pair of different columns",
                [a, b],
            )?;
        }
        self.weights.iter().try_for_each(|&weight| {
            require(weight > 0.0, "the component weights", "positive", weight)
        })
    }

    pub(super) fn has_fixed_lam(&self) -> bool {
        matches!(self.tuning.lam, Lambda::Fixed(_))
    }

    /// Whether the last stage's λ is chosen from its path, by folds or otherwise.
    pub(super) fn is_tuned(&self) -> bool {
        !self.has_fixed_lam() && self.tuning.folds != Folds::None
    }

    /// Whether the ridge pilot is needed, for the weights or for κ.
    pub(super) fn needs_pilot(&self) -> bool {
        let needs_kappa = self.kappa.is_none() && (self.budget.is_some() || self.is_tuned());
        self.adaptive > 0 || needs_kappa
    }
}
