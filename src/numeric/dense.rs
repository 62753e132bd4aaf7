//! Dense matrix algebra: the one module that touches faer.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::BlockStructure;
use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, MatMut, MatRef, Par, Side};

use super::columns::{Strip, add_strips};
use crate::control::Control;

/// A column-major square matrix that can grow.
#[derive(Clone, Default)]
pub(crate) struct Square {
    values: Vec<f64>,
    size: usize,
    stride: usize,
}

impl Square {
    pub fn zeros(size: usize) -> Self {
        Self {
            values: vec![0.0; size * size],
            size,
            stride: size,
        }
    }

    pub fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(size * size);
        (0..size).for_each(|j| values.extend((0..size).map(|i| entry(i, j))));
        Self {
            values,
            size,
            stride: size,
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Keeps the leading entries. New ones hold any finite number until they are written.
    pub fn resize(&mut self, size: usize) {
        if size > self.stride {
            // An odd multiple of the cache line keeps a row from mapping to a few cache sets.
            let stride = (size + self.stride.min(size) / 3).next_multiple_of(16) + 8;
            let mut values = vec![0.0; stride * stride];
            for j in 0..self.size {
                values[j * stride..][..self.size].copy_from_slice(self.column(j));
            }
            (self.values, self.stride) = (values, stride);
        }
        self.size = size;
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.stride..][..self.size]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.stride..][..self.size]
    }

    /// Columns `j` and `j + 1`.
    #[inline(always)]
    pub fn neighbours_mut(&mut self, j: usize) -> (&mut [f64], &mut [f64]) {
        let (left, right) = self.values[j * self.stride..].split_at_mut(self.stride);
        (&mut left[..self.size], &mut right[..self.size])
    }

    /// Adds each listed column, times its factor, to `out`.
    pub fn add_product(&self, terms: impl Iterator<Item = (usize, f64)>, out: &mut [f64]) {
        let terms: Vec<(usize, f64)> = terms.filter(|term| term.1 != 0.0).collect();
        let strip = |at: usize| Strip {
            values: self.column(terms[at].0),
            centre: 0.0,
        };
        add_strips(out, terms.len(), strip, |at| terms[at].1);
    }

    /// Copies the upper triangle of the columns from `first` on into the lower one.
    pub fn mirror(&mut self, first: usize) {
        const TILE: usize = 16;
        for start in (first..self.size).step_by(TILE) {
            let end = self.size.min(start + TILE);
            for i in 0..end {
                for j in start.max(i + 1)..end {
                    self.values[i * self.stride + j] = self.values[j * self.stride + i];
                }
            }
        }
    }

    /// Replaces the lower triangle by its Cholesky factor, if the matrix is positive definite.
    pub fn factorise(&mut self) -> bool {
        let needed = cholesky_in_place_scratch::<f64>(self.size, Par::Seq, Default::default());
        let mut scratch = MemBuffer::new(needed);
        let matrix =
            MatMut::from_column_major_slice_mut(&mut self.values, self.stride, self.stride)
                .submatrix_mut(0, 0, self.size, self.size);
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(
            matrix,
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .is_ok()
    }

    /// Rising eigenvalues, and their vectors as columns. `None` if an entry is not finite.
    pub fn eigen(&self) -> Option<(Vec<f64>, Square)> {
        let matrix = MatRef::from_column_major_slice(&self.values, self.stride, self.stride)
            .submatrix(0, 0, self.size, self.size);
        let parts = matrix.self_adjoint_eigen(Side::Lower).ok()?;
        let values = parts.S().column_vector().iter().copied().collect();
        Some((values, Square::from_fn(self.size, |i, j| parts.U()[(i, j)])))
    }
}

/// A float in which a Gram matrix can be summed.
pub(crate) trait Precision: faer::traits::RealField + Copy + Default + Into<f64> {
    fn narrow(value: f64) -> Self;
}

impl Precision for f32 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Precision for f64 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}

/// The rows of a Gram matrix's columns that are multiplied while they are in cache.
const GRAM_ROWS: usize = 384;

/// Adds `oldᵀ new` and, below it, the upper triangle of `newᵀ new`.
fn add_products<T: Precision>(sums: MatMut<T>, old: MatRef<T>, new: MatRef<T>) {
    let (across, within) = sums.split_at_row_mut(old.ncols());
    let one = T::narrow(1.0);
    let full = BlockStructure::Rectangular;
    let upper = BlockStructure::TriangularUpper;
    matmul(across, Accum::Add, old.transpose(), new, one, Par::Seq);
    triangular::matmul(
        within,
        upper,
        Accum::Add,
        new.transpose(),
        full,
        new,
        full,
        one,
        Par::Seq,
    );
}

/// The upper triangle of `AᵀA` over some rows, where `A` is `left` and `right` side by side, read in place.
pub(crate) fn gram_in_place(
    left: View,
    right: View,
    rows: Range<usize>,
    control: &Control,
) -> Vec<f64> {
    const BLOCK: usize = 1024;
    let first = left.0.ncols();
    let size = left.0.ncols() + right.0.ncols();
    let mut sums = vec![0.0; size * size];
    for start in rows
        .clone()
        .step_by(BLOCK)
        .take_while(|_| control.check().is_ok())
    {
        let [left, right] =
            [left, right].map(|part| part.0.subrows(start, BLOCK.min(rows.end - start)));
        let (early, late) =
            MatMut::from_column_major_slice_mut(&mut sums, size, size).split_at_col_mut(first);
        add_products(early.subrows_mut(0, first), left.subcols(0, 0), left);
        add_products(late, left, right);
    }
    sums
}

/// The upper triangle of columns `first..` of `AᵀA`, as a `size × (size − first)` matrix.
///
/// `fill(j, rows, out)` writes those rows of column `j` of `A`; blocks of rows come in order.
/// A cancelled sum is left unfinished.
pub(crate) fn gram<T: Precision>(
    rows: usize,
    size: usize,
    first: usize,
    control: &Control,
    mut fill: impl FnMut(usize, Range<usize>, &mut [T]),
) -> Vec<T> {
    let block = rows.div_ceil(rows.div_ceil(GRAM_ROWS).max(1)).max(1);
    let stride = block.next_multiple_of(16) + 16;
    let added = size - first;
    let mut packed = vec![T::default(); stride * size];
    let mut sums = vec![T::default(); size * added];
    for start in (0..rows)
        .step_by(block)
        .take_while(|_| control.check().is_ok())
    {
        let len = block.min(rows - start);
        for (j, column) in packed.chunks_exact_mut(stride).enumerate() {
            fill(j, start..start + len, &mut column[..len]);
        }
        let all = MatRef::from_column_major_slice(&packed, stride, size).subrows(0, len);
        let (old, new) = all.split_at_col(first);
        add_products(
            MatMut::from_column_major_slice_mut(&mut sums, size, added),
            old,
            new,
        );
    }
    sums
}

/// A column-major matrix, perhaps read transposed.
#[derive(Clone, Copy)]
pub(crate) struct View<'a>(MatRef<'a, f64>);

impl<'a> View<'a> {
    pub fn new(values: &'a [f64], rows: usize, columns: usize) -> Self {
        Self(MatRef::from_column_major_slice(values, rows, columns))
    }

    pub fn transposed(self) -> Self {
        Self(self.0.transpose())
    }

    /// The product, column-major.
    pub fn times(self, right: View) -> Vec<f64> {
        let rows = self.0.nrows();
        let columns = right.0.ncols();
        let mut out = vec![0.0; rows * columns];
        let target = MatMut::from_column_major_slice_mut(&mut out, rows, columns);
        matmul(target, Accum::Add, self.0, right.0, 1.0, Par::Seq);
        out
    }
}
