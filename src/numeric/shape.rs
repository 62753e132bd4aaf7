//! The range and the shape of a column, each from one pass.

use pulp::{Arch, Simd};

use super::vector::vectorised;

/// Sums are kept in this many lanes, so that the loops become SIMD.
const LANES: usize = 8;
/// A long column is read from this many places in turn, which memory delivers faster than one run.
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
    let mut lanes = Lanes::new(simd);
    for at in 0..length {
        for stream in 0..STREAMS {
            lanes.add(simd, vectors[stream * length + at]);
        }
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
