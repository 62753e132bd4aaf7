//! Products of a few vectors with a narrow panel of columns, in single precision.

use pulp::{Arch, Simd};

/// The vectors that share each load of a panel.
pub(crate) const RUNS: usize = 6;
/// The SIMD registers that hold a row of a panel. With `RUNS`, they fill the register file.
const REGISTERS: usize = 2;

/// The number of columns in a panel, on this processor.
#[pulp::with_simd(panel_width = Arch::new())]
#[inline(always)]
pub(crate) fn panel_width_with<S: Simd>(_simd: S) -> usize {
    REGISTERS * S::F32_LANES
}

/// Writes the product of each of `RUNS` vectors with each column of `panel`. Both are held row by row.
#[pulp::with_simd(panel_products = Arch::new())]
#[inline(always)]
pub(crate) fn panel_products_with<'a, S: Simd>(
    simd: S,
    panel: &'a [f32],
    vectors: &'a [[f32; RUNS]],
    out: &'a mut [f32],
) {
    let mut sums = [[simd.splat_f32s(0.0); REGISTERS]; RUNS];
    for (row, values) in S::as_simd_f32s(panel)
        .0
        .as_chunks::<REGISTERS>()
        .0
        .iter()
        .zip(vectors)
    {
        for (sums, &value) in sums.iter_mut().zip(values) {
            let value = simd.splat_f32s(value);
            for (sum, &x) in sums.iter_mut().zip(row) {
                *sum = simd.mul_add_e_f32s(x, value, *sum);
            }
        }
    }
    S::as_mut_simd_f32s(out).0[..REGISTERS * RUNS].copy_from_slice(sums.as_flattened());
}
