use serde::{Deserialize, Serialize};

use crate::control::Control;
use crate::data::{Coded, Coding, Dataset, Scaling, Transforms};
use crate::error::{Result, require};
use crate::fit::shrinkage::{Cutoff, null_as_infinity};
use crate::loss::Ties;
use crate::tuning::Tuning;

/// Fits `η = β₀ + zᵀγ + Σⱼ xⱼ(βⱼ + zᵀθⱼ)`, minimising the family's mean loss plus
/// `λ Σⱼ vⱼ [(1 − α)(‖(βⱼ, θⱼ)‖ + ‖θⱼ‖) + α‖θⱼ‖₁]` on centred columns.
///
/// In a [`Step`](crate::Step), output 0 holds each `βⱼ`, and output `k + 1` its interaction with modifier `k`.
/// The intercepts are `β₀` and then `γ`. By default ten folds choose the least deviance among 50 λ.
///
/// Where the modifiers will not be observed, held-out rows are scored with those of
/// [`Dataset::with_fold_predictions`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pliable {
    /// The columns `z`.
    pub modifiers: Vec<usize>,
    /// Whether the modifiers are among the columns `x` too.
    pub modifiers_as_markers: bool,
    /// At least 0 and below 1; ½ by default.
    pub alpha: f64,
    /// Whether there is an unpenalised `γ`.
    pub linear_modifiers: bool,
    /// `v`, for each column; rescaled to average one over the markers.
    #[serde(deserialize_with = "null_as_infinity")]
    pub factors: Vec<f64>,
    /// Whether markers and modifiers are scaled, as well as centred.
    pub standardize: bool,
    /// The path ends once it has this many interactions; 500 by default.
    pub max_interactions: usize,
    /// Keeps only the markers whose marginal t statistic reaches this quantile of all of them.
    pub screen: Option<f64>,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// For Cox's model.
    pub ties: Ties,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Pliable {
    fn default() -> Self {
        Self {
            modifiers: Vec::new(),
            modifiers_as_markers: false,
            alpha: 0.5,
            linear_modifiers: true,
            factors: Vec::new(),
            standardize: true,
            max_interactions: 500,
            screen: None,
            tuning: Tuning::default(),
            transform: Transforms::default(),
            ties: Ties::Efron,
            cutoff: None,
        }
    }
}

impl Pliable {
    pub(super) fn check(&self) -> Result<()> {
        require(
            (0.0..1.0).contains(&self.alpha),
            "alpha",
            "at least 0 and below 1",
            self.alpha,
        )?;
        let is_share = self.screen.is_none_or(|share| (0.0..1.0).contains(&share));
        require(is_share, "screen", "at least 0 and below 1", self.screen)
    }

    pub(super) fn code<'a>(&self, data: &'a Dataset<'a>, control: &Control) -> Result<Coded<'a>> {
        let covariates = if self.modifiers_as_markers {
            &[]
        } else {
            self.modifiers.as_slice()
        };
        let coding = Coding {
            transforms: Some(&self.transform),
            covariates,
            factors: &self.factors,
            ..Coding::default()
        };
        Coded::new(data, &coding, control)
    }

    pub(super) fn modifier_terms(&self, coded: &Coded) -> Result<Vec<usize>> {
        let is_modifier = coded.flags(&self.modifiers)?;
        Ok((0..is_modifier.len())
            .filter(|&term| is_modifier[term])
            .collect())
    }

    /// Each coded modifier on the rows of `data`: what a predictor of the modifiers must learn.
    pub fn coded_modifiers(&self, data: &Dataset) -> Result<Vec<Vec<f64>>> {
        let control = Control::with_threads(1);
        let coded = self.code(data, &control)?;
        let design = coded.design(&data.weights, Scaling::Standard, &control)?;
        Ok(self
            .modifier_terms(&coded)?
            .into_iter()
            .map(|term| design.raw(term).to_vec())
            .collect())
    }
}
