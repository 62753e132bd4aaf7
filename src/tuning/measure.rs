use serde::{Deserialize, Serialize};

use crate::measure::Confusion;

/// A measure of held-out fit.
///
/// Those that come from the 2 × 2 table pool the folds' rows, each called at its own fold's
/// cut-off. The others average the folds by their weight.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The Youden index with each call smoothed, which is fine enough to choose λ by.
    SmoothedYouden,
    /// A Youden fit's own objective: each fold's smoothed index less its penalty.
    Objective,
    /// The weighted Youden index.
    Youden,
    /// The share of cases called.
    Sensitivity,
    /// The share of controls not called.
    Specificity,
    /// `√(sensitivity · specificity)`.
    GeometricMean,
    /// The share of called rows that are controls; lower is better.
    Fdr,
    /// Matthews' correlation.
    Mcc,
    /// The share of rows put in their own class.
    Accuracy,
    /// One less the accuracy.
    #[serde(alias = "class")]
    Misclassification,
    /// The area under the ROC curve.
    #[serde(alias = "roc_auc")]
    Auc,
    /// The AUC adjusted for the fitted cut-off.
    AdjustedAuc,
    /// The Youden index adjusted for the fitted cut-off.
    AdjustedYouden,
    /// The mean deviance; the squared error for the gaussian family.
    Deviance,
    /// The squared error of the mean, summed over responses or classes.
    Mse,
    /// Its square root.
    Rmse,
    /// The absolute error of the mean, summed over responses or classes.
    Mae,
    /// Harrell's concordance.
    Concordance,
    /// The check loss of a quantile.
    Pinball,
}

impl std::fmt::Display for Measure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What one fold adds to a measure: the 2 × 2 table, or `Σw`, `Σw·v`, `Σw·v²` and a count.
pub(crate) type Tally = [f64; 4];

impl Measure {
    /// Whether a larger value is better.
    pub fn is_gain(self) -> bool {
        !matches!(
            self,
            Self::Fdr | Self::Misclassification | Self::Deviance | Self::Mse | Self::Rmse | Self::Mae | Self::Pinball
        )
    }

    pub(super) fn is_pooled(self) -> bool {
        use Measure::*;
        matches!(self, SmoothedYouden | Youden | Sensitivity | Specificity | GeometricMean | Fdr | Mcc)
    }

    pub(super) fn of(self, tally: Tally, weight: f64) -> f64 {
        let table = Confusion::from(tally);
        let value = match self {
            Self::SmoothedYouden | Self::Youden => table.youden(weight),
            Self::Sensitivity => table.sensitivity(),
            Self::Specificity => table.specificity(),
            Self::GeometricMean => table.geometric_mean(),
            Self::Fdr => table.fdr(),
            Self::Mcc => table.mcc(),
            Self::Rmse => Some((tally[1] / tally[0]).sqrt()),
            _ => Some(tally[1] / tally[0]),
        };
        value.unwrap_or(f64::NAN)
    }

    /// The measure over all folds and its standard error; NaN where undefined.
    pub(super) fn summarise(self, folds: &[Tally], weight: f64, by_rows: bool) -> (f64, f64) {
        if self == Self::Rmse {
            let (mean, error) = Self::Mse.summarise(folds, weight, by_rows);
            return (mean.sqrt(), 0.5 * error / mean.sqrt());
        }
        let total = folds.iter().fold([0.0; 4], |sum, tally| std::array::from_fn(|at| sum[at] + tally[at]));
        let value = self.of(total, weight);
        let variance = if self.is_pooled() {
            // The jackknife over folds, which needs no fold to hold both classes.
            let without = |tally: &Tally| self.of(std::array::from_fn(|at| total[at] - tally[at]), weight);
            let squares: f64 = folds.iter().map(|tally| (without(tally) - value).powi(2)).sum();
            squares * (1.0 - 1.0 / folds.len() as f64)
        } else if by_rows {
            (total[2] / total[0] - value * value).max(0.0) / (total[3] - 1.0)
        } else {
            let used = || folds.iter().filter(|tally| tally[0] > 0.0);
            used().map(|tally| tally[0] * (tally[1] / tally[0] - value).powi(2)).sum::<f64>()
                / total[0]
                / (used().count() as f64 - 1.0)
        };
        (value, variance.sqrt())
    }
}
