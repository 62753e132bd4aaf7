//! The principal axes of a wide matrix, from the products of its rows.

use crate::control::Control;
use crate::error::{Error, Result};
use crate::memory::claim;
use crate::numeric::dense::{Square, View};
use crate::numeric::vector::add_scaled;

/// Columns are multiplied this many at a time, between checks for cancellation.
pub(super) const COLUMNS_PER_BLOCK: usize = 512;
/// The work is split into this many pieces on any number of threads. Each holds a square of its own.
const PIECES: usize = 4;
/// Each piece has its sum and a product, and the eigenvectors take no more once those are done.
const SQUARES: usize = 2 * PIECES;
/// Eigenvalues below this share of the largest are rounding, as are those below `rows · ε`.
const LEAST_EIGENVALUE: f64 = 1e-13;

/// The eigenvectors of `A Aᵀ`, by rising eigenvalue. A value that is only rounding is zero.
pub(super) struct RowAxes {
    pub values: Vec<f64>,
    pub vectors: Square,
}

impl RowAxes {
    /// `write(j, out)` gives each of the `columns` of `A`.
    pub fn of(
        rows: usize,
        columns: &[usize],
        write: impl Fn(usize, &mut [f64]) + Sync,
        control: &Control,
    ) -> Result<Self> {
        let _room = claim(SQUARES * rows * rows + PIECES * rows * COLUMNS_PER_BLOCK)?;
        let sum_piece = |piece: &[usize]| {
            let mut sums = vec![0.0; rows * rows];
            for some in piece.chunks(COLUMNS_PER_BLOCK) {
                control.check()?;
                let mut block = vec![0.0; rows * some.len()];
                for (&j, out) in some.iter().zip(block.chunks_mut(rows)) {
                    write(j, out);
                }
                let block = View::new(&block, rows, some.len());
                add_scaled(&mut sums, 1.0, &block.times(block.transposed()));
            }
            Ok(sums)
        };
        let per_piece = columns.len().div_ceil(PIECES).max(COLUMNS_PER_BLOCK);
        let pieces = control.try_map(columns.chunks(per_piece).collect(), sum_piece)?;
        let products = Square::from_fn(rows, |i, j| {
            pieces.iter().map(|piece| piece[j * rows + i]).sum()
        });
        let (mut values, vectors) = products.eigen().ok_or(Error::UnequalScales)?;
        let floor = LEAST_EIGENVALUE.max(rows as f64 * f64::EPSILON) * values[rows - 1];
        for value in &mut values {
            if *value <= floor {
                *value = 0.0;
            }
        }
        Ok(Self { values, vectors })
    }
}
