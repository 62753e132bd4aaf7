//! Distribution functions and quantiles for intervals and outlier flags.

use super::special::normal;

/// Further out, the normal tail underflows.
const NORMAL_REACH: f64 = 38.0;
/// A continued fraction ends once a term changes it by no more than rounding.
const FRACTION_ACCURACY: f64 = 1e-15;

/// The point in `[low, high]` at which `is_past` turns true.
pub(crate) fn bisect(mut low: f64, mut high: f64, is_past: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..64 {
        let middle = 0.5 * (low + high);
        *(if is_past(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}

pub(crate) fn normal_quantile(probability: f64) -> f64 {
    bisect(-NORMAL_REACH, NORMAL_REACH, |x| normal(x).0 >= probability)
}

/// The regularised incomplete beta function, by its continued fraction.
fn beta_cdf(x: f64, a: f64, b: f64) -> f64 {
    if x <= 0.0 {
        return 0.0;
    }
    if x > (a + 1.0) / (a + b + 2.0) {
        return 1.0 - beta_cdf(1.0 - x, b, a);
    }
    let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    let front = (a * x.ln() + b * (-x).ln_1p() - log_beta).exp() / a;
    let mut fraction = 1.0;
    let mut upper = 1.0;
    let mut lower = 0.0;
    for step in 1..100_000 {
        let m = f64::from(step / 2);
        let term = if step % 2 == 1 {
            -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0))
        } else {
            m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m))
        };
        lower = 1.0 / (1.0 + term * lower);
        upper = 1.0 + term / upper;
        fraction *= upper * lower;
        if (upper * lower - 1.0).abs() < FRACTION_ACCURACY {
            break;
        }
    }
    front / fraction
}

pub(crate) fn beta_quantile(probability: f64, a: f64, b: f64) -> f64 {
    bisect(0.0, 1.0, |x| beta_cdf(x, a, b) >= probability)
}

/// The chance of at least `count` successes in `trials`, each with this `chance`. `count` is from 1 to `trials`.
pub(crate) fn binomial_tail(count: f64, trials: f64, chance: f64) -> f64 {
    beta_cdf(chance, count, trials - count + 1.0)
}

/// The least whole number in `low..high` at which `is_past` is true, or else `high`.
pub(crate) fn first_past(mut low: u64, mut high: u64, is_past: impl Fn(f64) -> bool) -> u64 {
    while low < high {
        let middle = low + (high - low) / 2;
        if is_past(middle as f64) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    high
}

/// The chance that Student's t exceeds `t`, which is at least zero.
pub(crate) fn student_tail(t: f64, freedom: f64) -> f64 {
    0.5 * beta_cdf(freedom / (freedom + t * t), freedom / 2.0, 0.5)
}

/// For a `probability` of at least ½.
pub(crate) fn student_quantile(probability: f64, freedom: f64) -> f64 {
    let x = beta_quantile(2.0 * (1.0 - probability), freedom / 2.0, 0.5);
    (freedom * (1.0 - x) / x).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_tables() {
        assert!((normal_quantile(0.975) - 1.959_963_984_540_054).abs() < 1e-13);
        assert!((student_quantile(0.975, 24.0) - 2.063_898_561_628_02).abs() < 1e-11);
        assert!((student_tail(1.0, 1.0) - 0.25).abs() < 1e-14);
        assert!((beta_quantile(0.025, 10.0, 1.0) - 0.025f64.powf(0.1)).abs() < 1e-13);
    }
}
