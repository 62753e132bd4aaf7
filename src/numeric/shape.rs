//! The range and the shape of a column, each from one pass.

use super::vector::vectorised;

/// Sums are kept in this many lanes, so that the loops become SIMD.
const LANES: usize = 8;

/// The range of the values that are not NaN.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub least: f64,
    pub greatest: f64,
    /// Infinite if no value is positive.
    pub least_positive: f64,
    pub has_nan: bool,
}

impl Extent {
    pub fn of(values: &[f64]) -> Self {
        let mut least = [f64::INFINITY; LANES];
        let mut greatest = [f64::NEG_INFINITY; LANES];
        let mut least_positive = [f64::INFINITY; LANES];
        let mut nans = [0.0; LANES];
        let (chunks, tail) = values.as_chunks::<LANES>();
        // Repeating a value changes no extreme.
        let mut last = [values.first().copied().unwrap_or(f64::NAN); LANES];
        last[..tail.len()].copy_from_slice(tail);
        vectorised(
            #[inline(always)]
            || {
                for chunk in chunks.iter().chain([&last]) {
                    for (lane, &x) in chunk.iter().enumerate() {
                        let positive = if x > 0.0 { x } else { f64::INFINITY };
                        least[lane] = if x < least[lane] { x } else { least[lane] };
                        greatest[lane] = if x > greatest[lane] {
                            x
                        } else {
                            greatest[lane]
                        };
                        least_positive[lane] = if positive < least_positive[lane] {
                            positive
                        } else {
                            least_positive[lane]
                        };
                        nans[lane] += if x.is_nan() { 1.0 } else { 0.0 };
                    }
                }
            },
        );
        Self {
            least: least.into_iter().fold(f64::INFINITY, f64::min),
            greatest: greatest.into_iter().fold(f64::NEG_INFINITY, f64::max),
            least_positive: least_positive.into_iter().fold(f64::INFINITY, f64::min),
            has_nan: nans.iter().any(|&count| count > 0.0),
        }
    }
}

/// Weighted moments. Skewness and kurtosis are NaN for a constant.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub sd: f64,
    pub skewness: f64,
    pub kurtosis: f64,
}

impl Shape {
    /// `unit` is of the order of the range of `values`, and keeps their fourth powers finite.
    pub fn of(values: &[f64], weights: &[f64], unit: f64) -> Self {
        let origin = values[0];
        let rate = 1.0 / unit;
        let mut sums = [[0.0; LANES]; 5];
        let (chunks, tail) = values.as_chunks::<LANES>();
        let (weight_chunks, weight_tail) = weights.as_chunks::<LANES>();
        let mut last = [origin; LANES];
        let mut last_weights = [0.0; LANES];
        last[..tail.len()].copy_from_slice(tail);
        last_weights[..tail.len()].copy_from_slice(weight_tail);
        vectorised(
            #[inline(always)]
            || {
                for (chunk, weights) in chunks
                    .iter()
                    .zip(weight_chunks)
                    .chain([(&last, &last_weights)])
                {
                    let shifted = chunk.map(|x| (x - origin) * rate);
                    let mut terms = *weights;
                    for power in &mut sums {
                        for lane in 0..LANES {
                            power[lane] += terms[lane];
                            terms[lane] *= shifted[lane];
                        }
                    }
                }
            },
        );
        let totals = sums.map(|lanes| lanes.iter().sum::<f64>());
        let [_, mean, second, third, fourth] = totals.map(|total| total / totals[0]);
        let variance = (second - mean * mean).max(0.0);
        let central_third = third - 3.0 * mean * second + 2.0 * mean.powi(3);
        let central_fourth =
            fourth - 4.0 * mean * third + 6.0 * mean * mean * second - 3.0 * mean.powi(4);
        Self {
            sd: unit * variance.sqrt(),
            skewness: central_third / (variance * variance.sqrt()),
            kurtosis: central_fourth / (variance * variance),
        }
    }
}
