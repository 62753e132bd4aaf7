//! The passes over the columns of a design. Centres are subtracted on the way, so the matrix is
//! never copied and a large offset costs no digits.

use pulp::{Arch, Simd};

/// `Σᵢ (xᵢ − centre) vᵢ` for four columns, which share the loads of `v`.
#[pulp::with_simd(centred_dots = Arch::new())]
#[inline(always)]
pub(crate) fn centred_dots_with<'a, S: Simd>(
    simd: S,
    columns: [&'a [f64]; 4],
    centres: [f64; 4],
    v: &'a [f64],
) -> [f64; 4] {
    let (head, tail) = S::as_simd_f64s(v);
    let done = v.len() - tail.len();
    let mut heads = [head; 4];
    let mut shifts = [simd.splat_f64s(0.0); 4];
    for c in 0..4 {
        heads[c] = &S::as_simd_f64s(columns[c]).0[..head.len()];
        shifts[c] = simd.splat_f64s(centres[c]);
    }
    let mut sums = [simd.splat_f64s(0.0); 4];
    for (i, &v) in head.iter().enumerate() {
        for c in 0..4 {
            sums[c] = simd.mul_add_e_f64s(simd.sub_f64s(heads[c][i], shifts[c]), v, sums[c]);
        }
    }
    let mut out = [0.0; 4];
    for c in 0..4 {
        out[c] = simd.reduce_sum_f64s(sums[c]);
        for (x, v) in columns[c][done..].iter().zip(tail) {
            out[c] += (x - centres[c]) * v;
        }
    }
    out
}

/// `out += Σ factor · (x − centre)` over four columns.
#[pulp::with_simd(add_centred = Arch::new())]
#[inline(always)]
pub(crate) fn add_centred_with<'a, S: Simd>(
    simd: S,
    out: &'a mut [f64],
    columns: [&'a [f64]; 4],
    centres: [f64; 4],
    factors: [f64; 4],
) {
    let rows = out.len();
    let (head, tail) = S::as_mut_simd_f64s(out);
    let mut heads: [&[S::f64s]; 4] = [&[]; 4];
    let mut shifts = [simd.splat_f64s(0.0); 4];
    let mut scales = shifts;
    for c in 0..4 {
        heads[c] = &S::as_simd_f64s(columns[c]).0[..head.len()];
        shifts[c] = simd.splat_f64s(centres[c]);
        scales[c] = simd.splat_f64s(factors[c]);
    }
    for (i, out) in head.iter_mut().enumerate() {
        for c in 0..4 {
            *out = simd.mul_add_e_f64s(simd.sub_f64s(heads[c][i], shifts[c]), scales[c], *out);
        }
    }
    let done = rows - tail.len();
    for c in 0..4 {
        for (out, x) in tail.iter_mut().zip(&columns[c][done..]) {
            *out += factors[c] * (x - centres[c]);
        }
    }
}

/// With `d = x − shift`: `Σ w d`, `Σ w d²` and `Σ probe · d`.
#[pulp::with_simd(moments = Arch::new())]
#[inline(always)]
pub(crate) fn moments_with<'a, S: Simd>(
    simd: S,
    column: &'a [f64],
    shift: f64,
    weights: &'a [f64],
    probe: &'a [f64],
) -> [f64; 3] {
    let (x, x_tail) = S::as_simd_f64s(column);
    let (w, w_tail) = S::as_simd_f64s(weights);
    let (u, u_tail) = S::as_simd_f64s(probe);
    let by = simd.splat_f64s(shift);
    let [mut first, mut second, mut probed] = [simd.splat_f64s(0.0); 3];
    for ((&x, &w), &u) in x.iter().zip(w).zip(u) {
        let d = simd.sub_f64s(x, by);
        let weighted = simd.mul_f64s(w, d);
        first = simd.add_f64s(first, weighted);
        second = simd.mul_add_e_f64s(weighted, d, second);
        probed = simd.mul_add_e_f64s(u, d, probed);
    }
    let mut sums = [simd.reduce_sum_f64s(first), simd.reduce_sum_f64s(second), simd.reduce_sum_f64s(probed)];
    for ((x, w), u) in x_tail.iter().zip(w_tail).zip(u_tail) {
        let d = x - shift;
        sums = [sums[0] + w * d, sums[1] + w * d * d, sums[2] + u * d];
    }
    sums
}

/// Over the rows within `reach` of `centre`, with `d = x − centre`: `Σ w`, `Σ w d`, `Σ w |d|`.
#[pulp::with_simd(moments_within = Arch::new())]
#[inline(always)]
pub(crate) fn moments_within_with<'a, S: Simd>(
    simd: S,
    column: &'a [f64],
    weights: &'a [f64],
    centre: f64,
    reach: f64,
) -> [f64; 3] {
    let (x, x_tail) = S::as_simd_f64s(column);
    let (w, w_tail) = S::as_simd_f64s(weights);
    let (by, limit, zero) = (simd.splat_f64s(centre), simd.splat_f64s(reach), simd.splat_f64s(0.0));
    let [mut mass, mut first, mut spread] = [zero; 3];
    for (&x, &w) in x.iter().zip(w) {
        let d = simd.sub_f64s(x, by);
        let size = simd.abs_f64s(d);
        let w = simd.select_f64s(simd.less_than_or_equal_f64s(size, limit), w, zero);
        mass = simd.add_f64s(mass, w);
        first = simd.mul_add_e_f64s(w, d, first);
        spread = simd.mul_add_e_f64s(w, size, spread);
    }
    let mut sums = [simd.reduce_sum_f64s(mass), simd.reduce_sum_f64s(first), simd.reduce_sum_f64s(spread)];
    for (x, w) in x_tail.iter().zip(w_tail) {
        let d = x - centre;
        if d.abs() <= reach {
            sums = [sums[0] + w, sums[1] + w * d, sums[2] + w * d.abs()];
        }
    }
    sums
}

/// Adds `Xᵀ V` to `out`, which holds one run of `X`'s columns for each column of `V`.
///
/// Both matrices are column-major with `rows` rows. `V` has few columns, so it is the one that is
/// repacked, and `X` is read once, in place.
#[pulp::with_simd(add_cross = Arch::new())]
#[inline(always)]
pub(crate) fn add_cross_with<'a, S: Simd>(simd: S, x: &'a [f64], v: &'a [f64], rows: usize, out: &'a mut [f64]) {
    let columns = x.len() / rows;
    let width = 3 * S::F64_LANES;
    for (v, out) in v.chunks(width * rows).zip(out.chunks_mut(width * columns)) {
        match (v.len() / rows).div_ceil(S::F64_LANES) {
            1 => add_panel::<S, 1>(simd, x, v, rows, out),
            2 => add_panel::<S, 2>(simd, x, v, rows, out),
            _ => add_panel::<S, 3>(simd, x, v, rows, out),
        }
    }
}

#[inline(always)]
fn add_panel<S: Simd, const VECTORS: usize>(simd: S, x: &[f64], v: &[f64], rows: usize, out: &mut [f64]) {
    /// Keeps the packed rows in the second-level cache.
    const ROW_BLOCK: usize = 2048;
    let (columns, used, width) = (x.len() / rows, v.len() / rows, VECTORS * S::F64_LANES);
    let mut packed = vec![0.0; rows.min(ROW_BLOCK) * width];
    let mut tile = vec![0.0; 4 * width];
    for start in (0..rows).step_by(ROW_BLOCK) {
        let len = ROW_BLOCK.min(rows - start);
        for (k, v) in v.chunks(rows).enumerate() {
            for (row, &value) in packed.chunks_exact_mut(width).zip(&v[start..start + len]) {
                row[k] = value;
            }
        }
        let panel = &S::as_simd_f64s(&packed).0.as_chunks::<VECTORS>().0[..len];
        for first in (0..columns).step_by(4) {
            let mut parts: [&[f64]; 4] = [&[]; 4];
            for (c, part) in parts.iter_mut().enumerate() {
                *part = &x[(first + c).min(columns - 1) * rows + start..][..len];
            }
            let mut sums = [[simd.splat_f64s(0.0); VECTORS]; 4];
            for (i, row) in panel.iter().enumerate() {
                for c in 0..4 {
                    let value = simd.splat_f64s(parts[c][i]);
                    for k in 0..VECTORS {
                        sums[c][k] = simd.mul_add_e_f64s(value, row[k], sums[c][k]);
                    }
                }
            }
            S::as_mut_simd_f64s(&mut tile).0.copy_from_slice(sums.as_flattened());
            for c in 0..4.min(columns - first) {
                for k in 0..used {
                    out[k * columns + first + c] += tile[c * width + k];
                }
            }
        }
    }
}
