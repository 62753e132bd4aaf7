//! The range and the shape of a column, each from one pass.

use pulp::{Arch, Simd};

/// A column is read from this many places in turn. Memory delivers that faster, and no comparison waits for the last.
const STREAMS: usize = 4;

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
        extent(values)
    }
}

/// The extent so far, in each lane.
#[derive(Clone, Copy)]
struct Lanes<S: Simd> {
    least: S::f64s,
    greatest: S::f64s,
    least_positive: S::f64s,
    /// NaN once the lane has met one.
    witness: S::f64s,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self {
            least: simd.splat_f64s(f64::INFINITY),
            greatest: simd.splat_f64s(f64::NEG_INFINITY),
            least_positive: simd.splat_f64s(f64::INFINITY),
            witness: simd.splat_f64s(0.0),
        }
    }

    #[inline(always)]
    fn join(&mut self, simd: S, other: &Self) {
        self.least = simd.min_f64s(self.least, other.least);
        self.greatest = simd.max_f64s(self.greatest, other.greatest);
        self.least_positive = simd.min_f64s(self.least_positive, other.least_positive);
        self.witness = simd.add_f64s(self.witness, other.witness);
    }

    /// A comparison with NaN is false, so it moves no extreme.
    #[inline(always)]
    fn add(&mut self, simd: S, x: S::f64s) {
        let is_positive = simd.greater_than_f64s(x, simd.splat_f64s(0.0));
        let positive = simd.select_f64s(is_positive, x, simd.splat_f64s(f64::INFINITY));
        let is_least = simd.less_than_f64s(x, self.least);
        let is_greatest = simd.greater_than_f64s(x, self.greatest);
        let is_least_positive = simd.less_than_f64s(positive, self.least_positive);
        self.least = simd.select_f64s(is_least, x, self.least);
        self.greatest = simd.select_f64s(is_greatest, x, self.greatest);
        self.least_positive = simd.select_f64s(is_least_positive, positive, self.least_positive);
        self.witness = simd.select_f64s(simd.equal_f64s(x, x), self.witness, x);
    }
}

#[pulp::with_simd(extent = Arch::new())]
#[inline(always)]
fn extent_with<S: Simd>(simd: S, values: &[f64]) -> Extent {
    let (vectors, tail) = S::as_simd_f64s(values);
    let length = vectors.len() / STREAMS;
    let mut streams = [Lanes::new(simd); STREAMS];
    for at in 0..length {
        for (stream, lanes) in streams.iter_mut().enumerate() {
            lanes.add(simd, vectors[stream * length + at]);
        }
    }
    let mut lanes = streams[0];
    for other in &streams[1..] {
        lanes.join(simd, other);
    }
    for &vector in &vectors[STREAMS * length..] {
        lanes.add(simd, vector);
    }
    for &value in tail {
        lanes.add(simd, simd.splat_f64s(value));
    }
    Extent {
        least: simd.reduce_min_f64s(lanes.least),
        greatest: simd.reduce_max_f64s(lanes.greatest),
        least_positive: simd.reduce_min_f64s(lanes.least_positive),
        has_nan: simd.reduce_sum_f64s(lanes.witness).is_nan(),
    }
}

/// Weighted moments. Skewness and kurtosis are NaN for a constant.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub sd: f64,
    pub skewness: f64,
    pub kurtosis: f64,
}

/// The weighted sums of the powers from zero to four of `(value − origin) · rate`.
#[pulp::with_simd(power_sums = Arch::new())]
#[inline(always)]
fn power_sums_with<S: Simd>(
    simd: S,
    values: &[f64],
    weights: &[f64],
    origin: f64,
    rate: f64,
) -> [f64; 5] {
    let (vectors, tail) = S::as_simd_f64s(values);
    let (weight_vectors, weight_tail) = S::as_simd_f64s(weights);
    let mut sums = [simd.splat_f64s(0.0); 5];
    for (&x, &weight) in vectors.iter().zip(weight_vectors) {
        let shifted = simd.mul_f64s(
            simd.sub_f64s(x, simd.splat_f64s(origin)),
            simd.splat_f64s(rate),
        );
        let square = simd.mul_f64s(shifted, shifted);
        let weighted_square = simd.mul_f64s(weight, square);
        sums[0] = simd.add_f64s(sums[0], weight);
        sums[1] = simd.mul_add_e_f64s(weight, shifted, sums[1]);
        sums[2] = simd.add_f64s(sums[2], weighted_square);
        sums[3] = simd.mul_add_e_f64s(weighted_square, shifted, sums[3]);
        sums[4] = simd.mul_add_e_f64s(weighted_square, square, sums[4]);
    }
    let mut totals = [0.0; 5];
    for (total, sum) in totals.iter_mut().zip(sums) {
        *total = simd.reduce_sum_f64s(sum);
    }
    for (&x, &weight) in tail.iter().zip(weight_tail) {
        let mut term = weight;
        for total in &mut totals {
            *total += term;
            term *= (x - origin) * rate;
        }
    }
    totals
}

impl Shape {
    /// `unit` is of the order of the range of `values`, and keeps their fourth powers finite.
    pub fn of(values: &[f64], weights: &[f64], unit: f64) -> Self {
        let totals = power_sums(values, weights, values[0], 1.0 / unit);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extreme_or_a_gap_is_found_at_any_place() {
        for length in 4..80 {
            for place in 0..length {
                let mut values = vec![1.0; length];
                for (offset, value) in [-2.0, 5.0, 0.5].into_iter().enumerate() {
                    values[(place + offset) % length] = value;
                }
                assert!(!Extent::of(&values).has_nan);
                values[(place + 3) % length] = f64::NAN;
                let found = Extent::of(&values);
                assert_eq!(
                    [found.least, found.greatest, found.least_positive],
                    [-2.0, 5.0, 0.5]
                );
                assert!(found.has_nan);
            }
        }
    }
}
