use serde::{Deserialize, Serialize};

use crate::data::{Coded, Transforms};
use crate::error::{Result, require, require_length};
use crate::fit::shrinkage::{Cutoff, Shrinkage, null_as_infinity};
use crate::loss::{Family, Response, Ties};
use crate::numeric::order::distinct;
use crate::penalty::{GroupPenalty, Penalty, Shape};
use crate::tuning::Tuning;

/// Minimises `L(η) + λ Σⱼ vⱼ P(|bⱼ|)`, where `L` is the family's weighted mean negative
/// log-likelihood and `b` the coefficients of standardised columns (divisor n). For one gaussian
/// response the ridge part of `P` is divided by its standard deviation, so that its units do not matter.
///
/// By default λ has 100 values down to 10⁻⁴ λ_max (10⁻² when p > n), and ten folds choose the
/// least deviance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Glm {
    /// Without it, the family that the outcome suggests.
    pub family: Option<Family>,
    /// The penalty; any but L½.
    pub shrinkage: Shrinkage,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// Keeps or drops a column for all classes together. Several responses always are.
    pub grouped: bool,
    /// For Cox's model.
    pub ties: Ties,
    /// Whether there is an intercept. Cox's model has none.
    pub intercept: bool,
    /// Gives logistic SCAD and MCP ncvreg's rescaled form, and not the plain objective.
    pub rescale: bool,
    /// Blends each fit with the unpenalised one of its columns: `γ · penalised + (1 − γ) · unpenalised`.
    pub relax: bool,
    /// The values of that γ to tune over. If empty, glmnet's five from 0 to 1.
    pub gammas: Vec<f64>,
    /// How far below zero each column's coefficient may go, in its own units. Empty for no limit.
    #[serde(deserialize_with = "null_as_infinity")]
    pub room_below: Vec<f64>,
    /// How far above zero it may go.
    #[serde(deserialize_with = "null_as_infinity")]
    pub room_above: Vec<f64>,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Glm {
    fn default() -> Self {
        Self {
            family: None,
            shrinkage: Shrinkage::default(),
            tuning: Tuning::default(),
            transform: Transforms::default(),
            grouped: false,
            ties: Ties::default(),
            intercept: true,
            rescale: true,
            relax: false,
            gammas: Vec::new(),
            room_below: Vec::new(),
            room_above: Vec::new(),
            cutoff: None,
        }
    }
}

impl Glm {
    /// From the most shrunk.
    pub(super) fn gammas(&self) -> Result<Vec<f64>> {
        const USUAL: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
        let gammas = if self.gammas.is_empty() {
            &USUAL[..]
        } else {
            &self.gammas
        };
        gammas.iter().try_for_each(|gamma| {
            require((0.0..=1.0).contains(gamma), "gamma", "from 0 to 1", gamma)
        })?;
        Ok(distinct(gammas.to_vec()).into_iter().rev().collect())
    }

    pub(super) fn has_limits(&self) -> bool {
        !self.room_below.is_empty() || !self.room_above.is_empty()
    }

    /// Each coded column's lower and upper limit, in its own units; empty if there are none.
    pub(super) fn limits(&self, coded: &Coded) -> Result<Vec<(f64, f64)>> {
        if !self.has_limits() {
            return Ok(Vec::new());
        }
        let columns = coded.data.table.columns();
        let side = |name, room: &[f64]| -> Result<Vec<f64>> {
            let room = if room.is_empty() {
                vec![f64::INFINITY; columns]
            } else {
                room.to_vec()
            };
            require_length(name, columns, room.len())?;
            require(
                room.iter().all(|&room| room >= 0.0),
                name,
                "on its own side of 0",
                "past it",
            )?;
            Ok(coded.spread(&room))
        };
        let below = side("the lower limits", &self.room_below)?;
        let above = side("the upper limits", &self.room_above)?;
        Ok(below.into_iter().map(|room| -room).zip(above).collect())
    }

    pub(super) fn shape(&self, response: &Response, penalty: Penalty) -> Result<Shape> {
        let is_half = matches!(penalty, Penalty::Half { .. });
        require(
            !is_half,
            "penalty",
            "lasso, ridge, elastic_net, scad or mcp for a GLM",
            "half",
        )?;
        if response.outputs() == 1 || (response.family == Family::Multinomial && !self.grouped) {
            return Ok(Shape::Separable(penalty));
        }
        require(
            penalty.is_convex(),
            "penalty",
            "lasso or elastic_net for a grouped fit",
            format_args!("scad, mcp or half"),
        )?;
        require(
            !self.has_limits(),
            "the limits",
            "left out of a grouped fit",
            format_args!("given"),
        )?;
        Ok(Shape::Grouped(GroupPenalty::Norm {
            l1_ratio: penalty.l1_ratio(),
        }))
    }
}
