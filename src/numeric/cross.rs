//! The products of every column of a matrix with a few vectors, in one pass over it.

use std::ops::Range;

use pulp::{Arch, Simd};

/// The vectors are repacked in blocks of this many values, which stay in the second-level cache.
const PACKED_VALUES: usize = 49_152;
/// Columns that are not doubles are written out this many rows at a time, which stay in the first.
const WRITTEN_ROWS: usize = 384;

/// Writes some rows of the numbered column.
pub(crate) type Write<'a> = &'a dyn Fn(usize, Range<usize>, &mut [f64]);

/// Where the columns come from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// Column after column.
    Doubles(&'a [f64]),
    Written(Write<'a>),
}

/// Adds `Xᵀ V` to `out`, which holds one run of `X`'s columns for each column of `V`.
///
/// Both matrices have `rows` rows. `V` is column-major and has few columns, so it is the one that is
/// repacked, and `X` is read once.
#[pulp::with_simd(add_cross = Arch::new())]
#[inline(always)]
pub(crate) fn add_cross_with<'a, S: Simd>(
    simd: S,
    x: Source<'a>,
    v: &'a [f64],
    rows: usize,
    out: &'a mut [f64],
) {
    let columns = out.len() / (v.len() / rows).max(1);
    let width = 3 * S::F64_LANES;
    for (v, out) in v.chunks(width * rows).zip(out.chunks_mut(width * columns)) {
        match (v.len() / rows).div_ceil(S::F64_LANES) {
            1 => add_panel::<S, 1, 8>(simd, x, v, rows, out),
            2 => add_panel::<S, 2, 5>(simd, x, v, rows, out),
            _ => add_panel::<S, 3, 3>(simd, x, v, rows, out),
        }
    }
}

/// A tile of `VECTORS` by `COLUMNS` sums must leave registers for its operands.
#[inline(always)]
fn add_panel<S: Simd, const VECTORS: usize, const COLUMNS: usize>(
    simd: S,
    x: Source,
    v: &[f64],
    rows: usize,
    out: &mut [f64],
) {
    let used = v.len() / rows;
    let columns = out.len() / used;
    let width = VECTORS * S::F64_LANES;
    let block = PACKED_VALUES / width;
    let mut packed = vec![0.0; rows.min(block) * width];
    let mut tile = vec![0.0; COLUMNS * width];
    let mut written = Vec::new();
    for start in (0..rows).step_by(block) {
        let len = block.min(rows - start);
        for (k, v) in v.chunks(rows).enumerate() {
            for (row, &value) in packed.chunks_exact_mut(width).zip(&v[start..start + len]) {
                row[k] = value;
            }
        }
        let panel = &S::as_simd_f64s(&packed).0.as_chunks::<VECTORS>().0[..len];
        for first in (0..columns).step_by(COLUMNS) {
            let count = COLUMNS.min(columns - first);
            let mut sums = [[simd.splat_f64s(0.0); VECTORS]; COLUMNS];
            match x {
                Source::Doubles(x) => add_tile(
                    simd,
                    &x[first * rows + start..],
                    rows,
                    count,
                    panel,
                    &mut sums,
                ),
                Source::Written(write) => {
                    written.resize(COLUMNS * WRITTEN_ROWS, 0.0);
                    for (piece, from) in panel
                        .chunks(WRITTEN_ROWS)
                        .zip((start..).step_by(WRITTEN_ROWS))
                    {
                        for (c, out) in written.chunks_mut(WRITTEN_ROWS).enumerate().take(count) {
                            write(first + c, from..from + piece.len(), &mut out[..piece.len()]);
                        }
                        add_tile(simd, &written, WRITTEN_ROWS, count, piece, &mut sums);
                    }
                }
            }
            S::as_mut_simd_f64s(&mut tile)
                .0
                .copy_from_slice(sums.as_flattened());
            for c in 0..count {
                for k in 0..used {
                    out[k * columns + first + c] += tile[c * width + k];
                }
            }
        }
    }
}

/// Adds the products of `panel` with `count` columns of `x`, which start `stride` apart.
#[inline(always)]
fn add_tile<S: Simd, const VECTORS: usize, const COLUMNS: usize>(
    simd: S,
    x: &[f64],
    stride: usize,
    count: usize,
    panel: &[[S::f64s; VECTORS]],
    totals: &mut [[S::f64s; VECTORS]; COLUMNS],
) {
    let mut parts: [&[f64]; COLUMNS] = [&[]; COLUMNS];
    for (c, part) in parts.iter_mut().enumerate() {
        *part = &x[c.min(count - 1) * stride..][..panel.len()];
    }
    let mut sums = *totals;
    for (i, row) in panel.iter().enumerate() {
        for c in 0..COLUMNS {
            let value = simd.splat_f64s(parts[c][i]);
            for k in 0..VECTORS {
                sums[c][k] = simd.mul_add_e_f64s(value, row[k], sums[c][k]);
            }
        }
    }
    *totals = sums;
}
