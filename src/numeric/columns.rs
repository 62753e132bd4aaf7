//! The passes over the columns of a design. Centres are subtracted on the way, so the matrix is
//! never copied and a large offset costs no digits.

use pulp::{Arch, Simd};

/// Some rows of a column, and the centre to take from them.
#[derive(Clone, Copy)]
pub(crate) struct Strip<'a> {
    pub values: &'a [f64],
    pub centre: f64,
}

/// `x` within `[low, high]`, in the form that compiles to two instructions.
#[inline(always)]
pub(crate) fn clamp(x: f64, [low, high]: [f64; 2]) -> f64 {
    let x = if x > low { x } else { low };
    if x < high { x } else { high }
}

/// Four strips as vectors.
struct Four<'a, S: Simd> {
    simd: S,
    heads: [&'a [S::f64s]; 4],
    centres: [S::f64s; 4],
}

impl<'a, S: Simd> Four<'a, S> {
    #[inline(always)]
    fn new(simd: S, strips: &[Strip<'a>; 4], vectors: usize) -> Self {
        let mut four = Self {
            simd,
            heads: [&[]; 4],
            centres: [simd.splat_f64s(0.0); 4],
        };
        for (c, strip) in strips.iter().enumerate() {
            four.heads[c] = &S::as_simd_f64s(strip.values).0[..vectors];
            four.centres[c] = simd.splat_f64s(strip.centre);
        }
        four
    }

    #[inline(always)]
    fn get(&self, c: usize, i: usize) -> S::f64s {
        self.simd.sub_f64s(self.heads[c][i], self.centres[c])
    }

    /// The `values` of a strip that fill no whole vector.
    #[inline(always)]
    fn rest(&self, c: usize, values: &[f64]) -> S::f64s {
        self.simd
            .sub_f64s(self.simd.partial_load_f64s(values), self.centres[c])
    }

    #[inline(always)]
    fn dots(&self, v: &[S::f64s]) -> [S::f64s; 4] {
        let mut sums = [self.simd.splat_f64s(0.0); 4];
        for (i, &v) in v.iter().enumerate() {
            for (c, sum) in sums.iter_mut().enumerate() {
                *sum = self.simd.mul_add_e_f64s(self.get(c, i), v, *sum);
            }
        }
        sums
    }

    #[inline(always)]
    fn moments(&self, w: &[S::f64s], u: &[S::f64s]) -> [[S::f64s; 3]; 4] {
        let simd = self.simd;
        let mut sums = [[simd.splat_f64s(0.0); 3]; 4];
        for (i, (&w, &u)) in w.iter().zip(u).enumerate() {
            for (c, [first, second, probed]) in sums.iter_mut().enumerate() {
                let d = self.get(c, i);
                let weighted = simd.mul_f64s(w, d);
                *first = simd.add_f64s(*first, weighted);
                *second = simd.mul_add_e_f64s(weighted, d, *second);
                *probed = simd.mul_add_e_f64s(u, d, *probed);
            }
        }
        sums
    }

    #[inline(always)]
    fn add_to(&self, out: &mut [S::f64s], [a, b, c, d]: [f64; 4]) {
        let simd = self.simd;
        let factors = [
            simd.splat_f64s(a),
            simd.splat_f64s(b),
            simd.splat_f64s(c),
            simd.splat_f64s(d),
        ];
        for (i, out) in out.iter_mut().enumerate() {
            for (c, &factor) in factors.iter().enumerate() {
                *out = simd.mul_add_e_f64s(self.get(c, i), factor, *out);
            }
        }
    }
}

/// The four strips from `first` on, of `count`. The last stands in for any that are lacking.
#[inline(always)]
fn four_from<'a>(first: usize, count: usize, strip: impl Fn(usize) -> Strip<'a>) -> [Strip<'a>; 4] {
    let at = |c: usize| strip((first + c).min(count - 1));
    [at(0), at(1), at(2), at(3)]
}

/// Gives `keep` the product of each of `count` strips with `v`. Four at a time share its loads.
#[pulp::with_simd(strip_dots = Arch::new())]
#[inline(always)]
pub(crate) fn strip_dots_with<'a, S: Simd, F: Fn(usize) -> Strip<'a>, K: FnMut(usize, f64)>(
    simd: S,
    count: usize,
    strip: F,
    v: &'a [f64],
    keep: K,
) {
    let mut keep = keep;
    let (head, tail) = S::as_simd_f64s(v);
    let done = v.len() - tail.len();
    // Its zeros cancel the centres in the lanes past the end.
    let tail = simd.partial_load_f64s(tail);
    for first in (0..count).step_by(4) {
        let strips = four_from(first, count, &strip);
        let four = Four::new(simd, &strips, head.len());
        let sums = four.dots(head);
        for c in 0..4.min(count - first) {
            let sum = simd.mul_add_e_f64s(four.rest(c, &strips[c].values[done..]), tail, sums[c]);
            keep(first + c, simd.reduce_sum_f64s(sum));
        }
    }
}

/// Adds each of `count` strips, times its factor, to `out`. Four at a time share its loads and stores.
#[pulp::with_simd(add_strips = Arch::new())]
#[inline(always)]
pub(crate) fn add_strips_with<'a, S: Simd, F: Fn(usize) -> Strip<'a>, G: Fn(usize) -> f64>(
    simd: S,
    out: &'a mut [f64],
    count: usize,
    strip: F,
    factor: G,
) {
    let rows = out.len();
    let (head, tail) = S::as_mut_simd_f64s(out);
    let done = rows - tail.len();
    let mut rest = simd.partial_load_f64s(tail);
    for first in (0..count).step_by(4) {
        let strips = four_from(first, count, &strip);
        let mut factors = [0.0; 4];
        for (c, own) in factors.iter_mut().enumerate().take(count - first) {
            *own = factor(first + c);
        }
        let four = Four::new(simd, &strips, head.len());
        four.add_to(head, factors);
        for (c, strip) in strips.iter().enumerate() {
            let values = four.rest(c, &strip.values[done..]);
            rest = simd.mul_add_e_f64s(values, simd.splat_f64s(factors[c]), rest);
        }
    }
    simd.partial_store_f64s(tail, rest);
}

/// For each of four strips, with `d` its values as they are read: `Σ w d`, `Σ w d²` and `Σ probe · d`.
#[pulp::with_simd(moments = Arch::new())]
#[inline(always)]
pub(crate) fn moments_with<'a, S: Simd>(
    simd: S,
    strips: &'a [Strip<'a>; 4],
    weights: &'a [f64],
    probe: &'a [f64],
) -> [[f64; 3]; 4] {
    let (w, tail) = S::as_simd_f64s(weights);
    let u = S::as_simd_f64s(probe).0;
    let sums = Four::new(simd, strips, w.len()).moments(w, u);
    let mut out = [[0.0; 3]; 4];
    let done = weights.len() - tail.len();
    for ((out, [first, second, probed]), strip) in out.iter_mut().zip(sums).zip(strips) {
        *out = [
            simd.reduce_sum_f64s(first),
            simd.reduce_sum_f64s(second),
            simd.reduce_sum_f64s(probed),
        ];
        for ((&x, w), u) in strip.values[done..].iter().zip(tail).zip(&probe[done..]) {
            let d = x - strip.centre;
            *out = [out[0] + w * d, out[1] + w * d * d, out[2] + u * d];
        }
    }
    out
}
