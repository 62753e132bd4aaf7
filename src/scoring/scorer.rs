//! What a method says about its own linear predictors, so that they can be measured.

use super::measure::{Kind, Measure, Sums};
use crate::loss::Family;
use crate::measure::{Goal, Roc};

/// As in glmnet, a held-out probability is kept this far from 0 and 1, so that no one row decides.
const LEAST_PROBABILITY: f64 = 1e-5;

/// Where a binary rule cuts its linear predictor.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    At(f64),
    /// At the best empirical Youden index of the training rows.
    Youden,
}

impl Cut {
    /// `weight` is that of sensitivity.
    pub fn find(self, is_case: &[bool], eta: &[f64], weights: &[f64], weight: f64) -> f64 {
        let best = || {
            Roc::weighted(is_case, eta, weights)?
                .best_cutoff(Goal::Youden(weight))
                .ok()
        };
        match self {
            Self::At(cutoff) => cutoff,
            Self::Youden => best().map_or(0.0, |best| best.chosen.cutoff),
        }
    }
}

/// One fold's loss on each of its rows, with each row's class and weight.
pub(crate) struct RowLosses<'r> {
    pub losses: &'r [f64],
    pub classes: &'r [usize],
    pub weights: &'r [f64],
}

/// Joins the row losses of all folds into sums for each.
pub(crate) trait Pooling {
    fn pool(&self, folds: &[RowLosses]) -> Vec<Sums>;
}

/// The defaults suit a method whose predictors are those of its family's likelihood.
pub(crate) trait Scorer: Sync {
    /// The measure that chooses, unless the user names others.
    fn default_measure(&self) -> Measure {
        Measure::Deviance
    }

    /// Whether the method gives `measure` a meaning. Those of calls and rankings always have one.
    fn defines(&self, measure: Measure) -> bool {
        matches!(measure.kind(), Kind::Likelihood | Kind::Residual)
    }

    fn cut(&self) -> Cut;

    fn sensitivity_weight(&self) -> f64 {
        0.5
    }

    /// The width at which calls are smoothed about zero. Without one they are smoothed about the
    /// cut-off, at a share of the spread of the scores.
    fn smoothing_width(&self) -> Option<f64> {
        None
    }

    /// Each row's loss under a `measure` that the method defines.
    fn row_losses(
        &self,
        measure: Measure,
        family: Family,
        y: &[f64],
        eta: &[f64],
        rows: usize,
    ) -> Vec<f64> {
        likelihood_losses(measure, family, y, eta, rows)
    }

    /// Whether standard errors come from the spread of the rows, and not from that of the folds.
    fn has_errors_by_row(&self) -> bool {
        false
    }

    /// For a method that does not simply average each fold's losses.
    fn pooling(&self) -> Option<&dyn Pooling> {
        None
    }
}

/// Each row's deviance, or the size of its error.
pub(crate) fn likelihood_losses(
    measure: Measure,
    family: Family,
    y: &[f64],
    eta: &[f64],
    rows: usize,
) -> Vec<f64> {
    match measure {
        Measure::Mse | Measure::Rmse => errors(family, y, eta, rows, |error| error * error),
        Measure::Mae => errors(family, y, eta, rows, f64::abs),
        _ => {
            let mut least = 0.0;
            let mut most = f64::INFINITY;
            if matches!(family, Family::Binomial | Family::Multinomial) {
                least = -(-LEAST_PROBABILITY).ln_1p();
                most = -LEAST_PROBABILITY.ln();
            }
            family
                .row_losses(y, eta, rows)
                .into_iter()
                .map(|loss| 2.0 * loss.clamp(least, most))
                .collect()
        }
    }
}

/// The `size` of each row's error, summed over its responses or classes.
fn errors(family: Family, y: &[f64], eta: &[f64], rows: usize, size: fn(f64) -> f64) -> Vec<f64> {
    // One predictor stands for both of two classes.
    let classes_per_output = if family == Family::Binomial { 2.0 } else { 1.0 };
    let mut errors = vec![0.0; rows];
    for (means, y) in family.means(eta, rows).chunks(rows).zip(y.chunks(rows)) {
        for ((error, mean), y) in errors.iter_mut().zip(means).zip(y) {
            *error += classes_per_output * size(y - mean);
        }
    }
    errors
}

/// For the predictors of a likelihood.
pub(crate) struct LikelihoodScorer {
    pub cut: Cut,
}

impl Scorer for LikelihoodScorer {
    fn cut(&self) -> Cut {
        self.cut
    }
}

/// For a score that only ranks and calls two classes.
pub(crate) struct MarginScorer {
    pub default_measure: Measure,
    pub cut: Cut,
    pub sensitivity_weight: f64,
    pub smoothing_width: Option<f64>,
}

impl MarginScorer {
    /// With equal weights, and no width of its own.
    pub fn new(default_measure: Measure, cut: Cut) -> Self {
        Self {
            default_measure,
            cut,
            sensitivity_weight: 0.5,
            smoothing_width: None,
        }
    }
}

impl Scorer for MarginScorer {
    fn default_measure(&self) -> Measure {
        self.default_measure
    }

    fn defines(&self, measure: Measure) -> bool {
        measure == Measure::Objective && self.default_measure == Measure::SmoothedYouden
    }

    fn cut(&self) -> Cut {
        self.cut
    }

    fn sensitivity_weight(&self) -> f64 {
        self.sensitivity_weight
    }

    fn smoothing_width(&self) -> Option<f64> {
        self.smoothing_width
    }
}
