//! Limits for the mean of overlapping splits.

use crate::measure::Estimate;
use crate::numeric::distribution::{bisect, normal_quantile, student_quantile, student_tail};
use crate::numeric::vector::sum;

/// A lower and an upper limit.
pub(super) type Limits = [f64; 2];

/// Nadeau and Bengio's correction: more splits do not take the error below that of the one sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Overlap {
    /// The held-out rows over the training rows.
    pub test_ratio: f64,
    /// The level of the intervals.
    pub level: f64,
}

/// The mean of a value that each split gave. What cannot be known is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MeanOfSplits {
    /// The mean.
    pub mean: f64,
    /// Half the width of its interval.
    pub reach: f64,
    /// Two-sided, for a mean of zero.
    pub p_value: f64,
}

impl Overlap {
    /// The mean of `values`, such as the differences between two methods on the same splits.
    pub fn mean(&self, values: &[f64]) -> MeanOfSplits {
        let count = values.len() as f64;
        let mean = sum(values) / count;
        let variance = values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / (count - 1.0);
        let error = ((1.0 / count + self.test_ratio) * variance).sqrt();
        if values.len() < 2 || error.is_nan() {
            return MeanOfSplits {
                mean,
                reach: f64::NAN,
                p_value: f64::NAN,
            };
        }
        let reach = student_quantile(0.5 + self.level / 2.0, count - 1.0) * error;
        let p_value = if error > 0.0 {
            2.0 * student_tail(mean.abs() / error, count - 1.0)
        } else {
            f64::NAN
        };
        MeanOfSplits {
            mean,
            reach,
            p_value,
        }
    }

    /// How much better the fit to all rows may do than those of the splits, given what they gain on their own rows.
    ///
    /// With `n` rows a fit falls short of the best by about `c / n`, and flatters itself by as much again.
    pub(super) fn learning_gain(&self, optimism: f64) -> f64 {
        optimism / 2.0 * self.test_ratio / (1.0 + self.test_ratio)
    }

    /// The test rows that would give a fixed rule the error that `mean` expects for these `units`.
    pub(super) fn effective(&self, units: f64, splits: usize) -> f64 {
        let held_out = units * self.test_ratio / (1.0 + self.test_ratio);
        held_out / (1.0 / splits as f64 + self.test_ratio)
    }
}

/// The values that a measure can take.
pub(super) fn possible(measure: &str) -> Limits {
    match measure {
        "youden" | "weighted_youden" | "mcc" => [-1.0, 1.0],
        "r2" => [f64::NEG_INFINITY, 1.0],
        "rmse" | "mae" | "log_loss" | "poisson_deviance" | "pinball_loss" => [0.0, f64::INFINITY],
        "positive_likelihood_ratio" | "negative_likelihood_ratio" => [0.0, f64::INFINITY],
        "calibration_slope" | "calibration_intercept" => [f64::NEG_INFINITY, f64::INFINITY],
        _ => [0.0, 1.0],
    }
}

/// Values whose plain mean is the mean of `values` weighted by `masses`, and whose spread gives its error.
///
/// A split that happens to hold heavy rows must count for more, or small splits would all but ignore the weights.
/// One on which the measure is undefined counts for nothing.
pub(super) fn linearised(values: &[f64], masses: &[f64]) -> Vec<f64> {
    let known: Vec<usize> = (0..values.len())
        .filter(|&at| !values[at].is_nan())
        .collect();
    if known.len() == values.len() && masses.iter().all(|&mass| mass == masses[0]) {
        return values.to_vec();
    }
    let total: f64 = known.iter().map(|&at| masses[at]).sum();
    let mean = known.iter().map(|&at| masses[at] * values[at]).sum::<f64>() / total;
    let mean_mass = total / values.len() as f64;
    let linear = |(value, mass): (&f64, &f64)| {
        if value.is_nan() {
            mean
        } else {
            mean + mass / mean_mass * (value - mean)
        }
    };
    values.iter().zip(masses).map(linear).collect()
}

/// An estimate whose limits are the widest of several, within what the measure can be. NaN is unknown.
pub(super) fn widest_estimate(
    measure: &'static str,
    value: f64,
    limits: impl IntoIterator<Item = Limits>,
) -> Estimate {
    let mut lower = value;
    let mut upper = value;
    for [low, high] in limits {
        lower = lower.min(low);
        upper = upper.max(high);
    }
    let [least, most] = possible(measure);
    let [lower, upper] = [lower, upper].map(|limit| limit.clamp(least, most));
    let known =
        |limit: f64| (!value.is_nan() && lower < upper && limit.is_finite()).then_some(limit);
    Estimate {
        measure,
        estimate: (!value.is_nan()).then_some(value),
        lower: known(lower),
        upper: known(upper),
    }
}

/// The true values that are within `z` standard errors of `estimate`, by their own `variance`.
fn score_limits(estimate: f64, level: f64, variance: impl Fn(f64) -> f64) -> Limits {
    let z = normal_quantile(0.5 + level / 2.0);
    let is_within = |truth: f64| (estimate - truth).powi(2) <= z * z * variance(truth);
    [
        bisect(0.0, estimate, is_within),
        bisect(estimate, 1.0, |truth| !is_within(truth)),
    ]
}

/// The score interval from Hanley and McNeil's variance, which stays open at an AUC of 1.
pub(super) fn auc_limits(auc: f64, cases: f64, controls: f64, level: f64) -> Limits {
    let others = ((cases + controls) / 2.0 - 1.0).max(0.0);
    score_limits(auc, level, |truth| {
        let shared = (1.0 - truth) / (2.0 - truth) + truth / (1.0 + truth);
        truth * (1.0 - truth) * (1.0 + others * shared) / (cases * controls)
    })
}

/// Wilson's interval.
pub(super) fn share_limits(share: f64, units: f64, level: f64) -> Limits {
    score_limits(share, level, |truth| truth * (1.0 - truth) / units)
}
