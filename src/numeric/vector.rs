//! Operations on one or two vectors.

use pulp::{Arch, Simd};

/// Runs `work` compiled for the best instruction set of this processor.
///
/// Mark the closure `#[inline(always)]`, or it is compiled for the baseline alone.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

#[pulp::with_simd(dot = Arch::new())]
#[inline(always)]
pub(crate) fn dot_with<'a, S: Simd>(simd: S, a: &'a [f64], b: &'a [f64]) -> f64 {
    let (a, a_tail) = S::as_simd_f64s(a);
    let (b, b_tail) = S::as_simd_f64s(b);
    let (a, a_rest) = a.as_chunks::<4>();
    let (b, b_rest) = b.as_chunks::<4>();
    let mut sums = [simd.splat_f64s(0.0); 4];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..4 {
            sums[lane] = simd.mul_add_e_f64s(a[lane], b[lane], sums[lane]);
        }
    }
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        sums[0] = simd.mul_add_e_f64s(a, b, sums[0]);
    }
    let sum = simd.add_f64s(
        simd.add_f64s(sums[0], sums[1]),
        simd.add_f64s(sums[2], sums[3]),
    );
    simd.reduce_sum_f64s(sum) + a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum::<f64>()
}

/// `out += factor * x`.
#[inline]
pub(crate) fn add_scaled(out: &mut [f64], factor: f64, x: &[f64]) {
    vectorised(
        #[inline(always)]
        || {
            out.iter_mut()
                .zip(x)
                .for_each(|(out, x)| *out += factor * x)
        },
    );
}

pub(crate) fn sum(values: &[f64]) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            let (chunks, tail) = values.as_chunks::<16>();
            let mut sums = [0.0; 16];
            for chunk in chunks {
                sums.iter_mut()
                    .zip(chunk)
                    .for_each(|(sum, value)| *sum += value);
            }
            sums.iter().chain(tail).sum()
        },
    )
}

/// Fills `out[i]` with the second part of `row(a[i], b[i], c[i])`, and sums the first parts.
///
/// The terms go through a buffer because a running sum would keep the loop scalar.
#[inline(always)]
pub(crate) fn map_and_sum(
    [a, b, c]: [&[f64]; 3],
    out: &mut [f64],
    row: impl Fn(f64, f64, f64) -> (f64, f64) + Copy,
) -> f64 {
    const CHUNK: usize = 256;
    let mut terms = [0.0; CHUNK];
    let mut total = 0.0;
    for (index, out) in out.chunks_mut(CHUNK).enumerate() {
        let rows = index * CHUNK..index * CHUNK + out.len();
        let a = &a[rows.clone()];
        let b = &b[rows.clone()];
        let c = &c[rows];
        let terms = &mut terms[..out.len()];
        vectorised(
            #[inline(always)]
            || {
                #[expect(
                    clippy::redundant_locals,
                    reason = "on a copy, the compiler sees that no store changes what `row` captured, and uses SIMD"
                )]
                let row = row;
                for ((((term, out), &a), &b), &c) in terms.iter_mut().zip(out).zip(a).zip(b).zip(c)
                {
                    (*term, *out) = row(a, b, c);
                }
            },
        );
        total += sum(terms);
    }
    total
}

pub(crate) fn norm(values: &[f64]) -> f64 {
    values.iter().map(|v| v * v).sum::<f64>().sqrt()
}

pub(crate) fn largest_magnitude(values: &[f64]) -> f64 {
    values.iter().fold(
        0.0,
        |largest, v| if v.abs() > largest { v.abs() } else { largest },
    )
}

/// The weighted mean and standard deviation (divisor: the total weight).
pub(crate) fn mean_and_sd(values: &[f64], weights: &[f64]) -> (f64, f64) {
    let total = sum(weights);
    let mean = dot(values, weights) / total;
    let squares: f64 = values
        .iter()
        .zip(weights)
        .map(|(v, w)| w * (v - mean).powi(2))
        .sum();
    (mean, (squares / total).sqrt())
}

/// `weights` rescaled to sum to one.
pub(crate) fn normalised(weights: &[f64]) -> Vec<f64> {
    let share = 1.0 / sum(weights);
    weights.iter().map(|w| w * share).collect()
}

pub(crate) fn gather<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
