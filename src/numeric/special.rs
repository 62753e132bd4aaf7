//! `exp`, `ln` and the normal law without branches, so that loops over them become SIMD.
//!
//! Their fused multiply-adds are single instructions only inside `vectorised`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, SQRT_2};

const FRAC_1_SQRT_2PI: f64 = 0.398_942_280_401_432_7;
/// Adding this leaves the nearest integer in the low bits of the sum.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// Horner's rule on groups of four terms, since these loops are bound by latency. `N` is even, from 6 to 24.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let square = x * x;
    let fourth = square * square;
    let pair = |at: usize| coefficients[at + 1].mul_add(x, coefficients[at]);
    let four = |at: usize| {
        if at + 2 < N {
            pair(at + 2).mul_add(square, pair(at))
        } else {
            pair(at)
        }
    };
    let last = (N - 1) / 4 * 4;
    let mut value = four(last);
    // Written out, since a loop here keeps the caller's loop from becoming SIMD.
    macro_rules! steps {
        ($($at:literal)*) => {$(
            if $at < last {
                value = value.mul_add(fourth, four($at));
            }
        )*};
    }
    steps!(16 12 8 4 0);
    value
}

/// `eˣ`, held at its values for ±700 beyond them.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xFFFF_FFFF);
    const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
    const TAYLOR: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut k = 1;
        while k < 14 {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let x = x.clamp(-700.0, 700.0);
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let power = shifted - ROUNDER;
    let rest = power.mul_add(-LN_2_LOW, power.mul_add(-LN_2_HIGH, x));
    polynomial(&TAYLOR, rest) * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// The series of `2 atanh(r) / r` in `r²`.
const ATANH: [f64; 10] = {
    let mut terms = [0.0; 10];
    let mut k = 0;
    while k < 10 {
        terms[k] = 2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// The logarithm of a positive, normal number.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    // x = mantissa · 2^power, with the mantissa in [1/√2, √2).
    let bits = x
        .to_bits()
        .wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let power = f64::from_bits(ROUNDER.to_bits() | (bits >> 52)) - (ROUNDER + 1023.0);
    let mantissa = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    ratio.mul_add(polynomial(&ATANH, ratio * ratio), power * LN_2)
}

/// `ln(1 + eˣ)` and its derivative, the logistic function.
#[inline(always)]
pub(crate) fn softplus(x: f64) -> (f64, f64) {
    let small = exp(-x.abs());
    let (positive, top) = if x > 0.0 { (x, 1.0) } else { (0.0, small) };
    // `1 + small` is at most 2, so the logarithm needs one halving or none, and shares the division.
    let (power, pivot) = if small > SQRT_2 - 1.0 {
        (LN_2, 2.0)
    } else {
        (0.0, 1.0)
    };
    let total = 1.0 + small;
    let span = (1.0 + pivot) + small;
    let share = 1.0 / (total * span);
    let ratio = (small + (1.0 - pivot)) * total * share;
    (
        ratio.mul_add(polynomial(&ATANH, ratio * ratio), positive + power),
        top * span * share,
    )
}

#[inline(always)]
pub(crate) fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + exp(-x))
}

/// The standard normal distribution function and density.
#[inline(always)]
pub(crate) fn normal(x: f64) -> (f64, f64) {
    /// A Chebyshev fit of `Φ(−a) exp(a²/2) / t` in `2t − 1`, where `t = 4 / (4 + a)` and `a ≤ 40`.
    const TAIL: [f64; 22] = [
        0.18882128260393788,
        0.15197416049297272,
        0.09678435018555112,
        0.046630464489946725,
        0.01509914372284165,
        0.001885047240686353,
        -0.0008699230935233563,
        -0.00040770460030137236,
        3.333608972239273e-05,
        5.777362375506377e-05,
        -4.770958479727822e-07,
        -8.785655706940933e-06,
        1.7911734005859228e-07,
        1.4785383019422715e-06,
        -1.568428946878676e-07,
        -2.526648381161897e-07,
        6.622093583417735e-08,
        3.585198883079548e-08,
        -1.875955384544849e-08,
        -1.837974751003569e-09,
        2.9069864714888956e-09,
        -5.343260003204202e-10,
    ];
    let t = 4.0 / (4.0 + x.abs());
    let bell = exp(-0.5 * x * x);
    let tail = bell * t * polynomial(&TAIL, 2.0 * t - 1.0);
    (
        if x > 0.0 { 1.0 - tail } else { tail },
        bell * FRAC_1_SQRT_2PI,
    )
}

/// The log-odds of a probability.
pub(crate) fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_agree_with_libm() {
        for step in -3500..=3500 {
            let x = f64::from(step) / 100.0;
            assert!(
                (exp(19.0 * x) / libm::exp(19.0 * x) - 1.0).abs() < 1e-15,
                "exp at {x}"
            );
            assert!(
                (ln(libm::exp(x)) - x).abs() <= 1e-15 * (1.0 + x.abs()),
                "ln at {x}"
            );
            assert!(
                (softplus(x).0 / libm::log1p(libm::exp(x)) - 1.0).abs() < 2e-15,
                "softplus at {x}"
            );
            assert!(
                (softplus(x).1 * (1.0 + libm::exp(-x)) - 1.0).abs() < 2e-15,
                "logistic at {x}"
            );
            let expected = 0.5 * libm::erfc(-x * FRAC_1_SQRT_2);
            assert!(
                (normal(x).0 / expected - 1.0).abs() < 2e-15 * (1.0 + x * x),
                "normal at {x}"
            );
        }
    }
}
