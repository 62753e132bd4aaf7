use serde::{Deserialize, Serialize};

use super::floors::Floors;
use crate::error::{Result, require, require_non_negative, require_share};
use crate::resampling::Folds;
use crate::scoring::Measure;

/// The strength of the penalty, on standardised columns.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Lambda {
    /// A geometric grid down from the λ that empties the model. It ends early once the fit saturates.
    #[default]
    Auto,
    /// That fit. Only a binary rule is then cross-validated, and only if it has a floor or its folds are given.
    Fixed(f64),
    /// These values, in any order.
    Grid(Vec<f64>),
}

/// How λ is chosen. A setting left out takes the method's own default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    /// The values to try.
    pub lam: Lambda,
    /// The length of an automatic grid.
    pub n_lam: Option<usize>,
    /// Where an automatic grid ends, as a share of where it starts.
    pub lam_min_ratio: Option<f64>,
    /// The folds.
    pub folds: Folds,
    /// How many times random folds are drawn; once by default.
    pub repeats: Option<usize>,
    /// The first measure chooses, and any others are reported.
    pub scoring: Vec<Measure>,
    /// The sparsest fit within this many standard errors of the best is chosen.
    pub select: Option<f64>,
    /// For two classes: what the cut-off must reach on held-out rows.
    pub floors: Floors,
    /// Also measures each fold's training rows.
    pub train_scores: bool,
    /// Keeps the held-out linear predictors of every fit.
    pub keep_predictions: bool,
    /// Seeds the folds and any random search.
    pub seed: u64,
    /// The optimality residual allowed along a path, as a share of the null fit's gradient times
    /// `√(λ / λ_max)`. The chosen fit is then solved to 10⁻⁹, or to this if it is smaller.
    pub tol: Option<f64>,
    /// The most Newton steps at one λ; 1000 by default.
    pub max_iter: Option<usize>,
}

impl Tuning {
    /// One fit at `lam`.
    pub fn fixed(lam: f64) -> Self {
        Self {
            lam: Lambda::Fixed(lam),
            ..Self::default()
        }
    }

    /// The whole path, without cross-validation. The fit that it gives is the path's last.
    pub fn path() -> Self {
        Self {
            folds: Folds::None,
            ..Self::default()
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        const LONGEST: usize = 10_000;
        self.floors.check()?;
        self.tol.map_or(Ok(()), |tol| require_share("tol", tol))?;
        require(self.max_iter != Some(0), "max_iter", "at least 1", 0)?;
        self.lam_min_ratio
            .map_or(Ok(()), |ratio| require_share("lam_min_ratio", ratio))?;
        self.select
            .map_or(Ok(()), |errors| require_non_negative("select", errors))?;
        require(
            (1..=1000).contains(&self.repeats.unwrap_or(1)),
            "the repeats of the folds",
            "from 1 to 1000",
            self.repeats,
        )?;
        let count = self.n_lam.unwrap_or(1);
        require(
            (1..=LONGEST).contains(&count),
            "n_lam",
            "from 1 to 10000",
            count,
        )?;
        match &self.lam {
            Lambda::Auto => Ok(()),
            Lambda::Fixed(lam) => require_non_negative("lam", *lam),
            Lambda::Grid(lams) => {
                require(
                    (1..=LONGEST).contains(&lams.len()),
                    "the length of lam",
                    "from 1 to 10000",
                    lams.len(),
                )?;
                lams.iter()
                    .try_for_each(|&lam| require_non_negative("lam", lam))
            }
        }
    }
}
