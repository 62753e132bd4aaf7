use serde::{Deserialize, Serialize};

use crate::measure::Confusion;
use crate::numeric::vector::{dot, sum};

/// A measure of held-out fit.
///
/// Those that come from the 2 × 2 table pool the folds' rows, each called at its own fold's
/// cut-off. The others average the folds by their weight.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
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

/// Weighted sums of a value that each row has, or that a whole fold has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    weight: f64,
    values: f64,
    squares: f64,
    rows: f64,
}

impl Sums {
    pub fn of_rows(values: &[f64], weights: &[f64]) -> Self {
        let weighted: Vec<f64> = values
            .iter()
            .zip(weights)
            .map(|(value, w)| value * w)
            .collect();
        Self {
            weight: sum(weights),
            values: sum(&weighted),
            squares: dot(&weighted, values),
            rows: values.len() as f64,
        }
    }

    /// Of a fold with this weight, whose value times that weight is `total`.
    pub(super) fn of_fold(weight: f64, total: f64) -> Self {
        Self {
            weight,
            values: total,
            ..Self::default()
        }
    }

    fn mean(self) -> f64 {
        self.values / self.weight
    }

    fn plus(self, other: Self) -> Self {
        Self {
            weight: self.weight + other.weight,
            values: self.values + other.values,
            squares: self.squares + other.squares,
            rows: self.rows + other.rows,
        }
    }
}

/// What one fold adds to a measure: its 2 × 2 table if the measure is pooled, and otherwise sums.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    table: Confusion,
    sums: Sums,
}

impl From<Confusion> for Tally {
    fn from(table: Confusion) -> Self {
        Self {
            table,
            ..Self::default()
        }
    }
}

impl From<Sums> for Tally {
    fn from(sums: Sums) -> Self {
        Self {
            sums,
            ..Self::default()
        }
    }
}

/// A measure over all folds, and its standard error. They are NaN where undefined.
pub(super) struct Summary {
    pub mean: f64,
    pub error: f64,
}

/// What a measure is computed from, which decides the methods that can use it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// The pooled 2 × 2 table.
    Table,
    /// Each row's class, right or wrong.
    Class,
    /// The order of a fold's scores, for two classes.
    Ranking,
    /// The order of its risks, for survival times.
    Risk,
    /// Each row's likelihood.
    Likelihood,
    /// Each row's error of its mean.
    Residual,
    /// Whatever the method itself optimises.
    Own,
}

impl Measure {
    /// Whether a larger value is better.
    pub fn is_gain(self) -> bool {
        let is_loss = matches!(self.kind(), Kind::Likelihood | Kind::Residual);
        !is_loss && !matches!(self, Self::Fdr | Self::Misclassification | Self::Pinball)
    }

    pub(crate) fn kind(self) -> Kind {
        use Measure::*;
        match self {
            SmoothedYouden | Youden | Sensitivity | Specificity | GeometricMean | Fdr | Mcc => {
                Kind::Table
            }
            Accuracy | Misclassification => Kind::Class,
            Auc | AdjustedAuc | AdjustedYouden => Kind::Ranking,
            Concordance => Kind::Risk,
            Deviance => Kind::Likelihood,
            Mse | Rmse | Mae => Kind::Residual,
            Objective | Pinball => Kind::Own,
        }
    }

    /// NaN where it is undefined. `weight` is that of sensitivity.
    pub(super) fn of(self, Tally { table, sums }: Tally, weight: f64) -> f64 {
        let value = match self {
            Self::SmoothedYouden | Self::Youden => table.youden(weight),
            Self::Sensitivity => table.sensitivity(),
            Self::Specificity => table.specificity(),
            Self::GeometricMean => table.geometric_mean(),
            Self::Fdr => table.fdr(),
            Self::Mcc => table.mcc(),
            Self::Rmse => Some(sums.mean().sqrt()),
            _ => Some(sums.mean()),
        };
        value.unwrap_or(f64::NAN)
    }

    /// The error of a mean is from the spread of the rows if `by_rows`, and otherwise of the folds.
    pub(super) fn summarise(self, folds: &[Tally], weight: f64, by_rows: bool) -> Summary {
        if self == Self::Rmse {
            let Summary { mean, error } = Self::Mse.summarise(folds, weight, by_rows);
            return Summary {
                mean: mean.sqrt(),
                error: 0.5 * error / mean.sqrt(),
            };
        }
        let mut total = Tally::default();
        for fold in folds {
            total.table = total.table.plus(1.0, fold.table);
            total.sums = total.sums.plus(fold.sums);
        }
        let mean = self.of(total, weight);
        let variance = if self.kind() == Kind::Table {
            // The jackknife over folds, which needs no fold to hold both classes.
            let without = |fold: &Tally| self.of(total.table.plus(-1.0, fold.table).into(), weight);
            let squares: f64 = folds
                .iter()
                .map(|fold| (without(fold) - mean).powi(2))
                .sum();
            squares * (1.0 - 1.0 / folds.len() as f64)
        } else if by_rows {
            (total.sums.squares / total.sums.weight - mean * mean).max(0.0)
                / (total.sums.rows - 1.0)
        } else {
            let used: Vec<Sums> = folds
                .iter()
                .map(|fold| fold.sums)
                .filter(|sums| sums.weight > 0.0)
                .collect();
            let squares: f64 = used
                .iter()
                .map(|sums| sums.weight * (sums.mean() - mean).powi(2))
                .sum();
            squares / total.sums.weight / (used.len() as f64 - 1.0)
        };
        Summary {
            mean,
            error: variance.sqrt(),
        }
    }
}
