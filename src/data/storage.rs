//! Dense arrays of any width and order, and sparse columns.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::ArrayView2;

use super::matrix::{Cells, Entries, Matrix, most_copied_cells};
use crate::error::{Result, require, require_length};
use crate::memory::{with_room, zeros};
use crate::numeric::vector::vectorised;

/// Tiles of this side are transposed within the first-level cache.
const TILE: usize = 64;

/// A number that a double holds exactly: `f32`, `f64`, `bool`, or an integer of up to 32 bits.
pub trait Cell: Copy + Default + Into<f64> + Send + Sync + 'static {}

impl<T: Copy + Default + Into<f64> + Send + Sync + 'static> Cell for T {}

/// A copy, column after column.
fn transposed<T: Cell, U: Cell>(values: ArrayView2<T>, widen: impl Fn(T) -> U) -> Result<Vec<U>> {
    let (rows, columns) = values.dim();
    let mut out = zeros(rows * columns)?;
    for first_column in (0..columns).step_by(TILE) {
        for first in (0..rows).step_by(TILE) {
            let end = rows.min(first + TILE);
            for j in first_column..columns.min(first_column + TILE) {
                let column = values.column(j);
                let places = out[j * rows..][first..end].iter_mut().zip(first..);
                places.for_each(|(out, i)| *out = widen(column[i]));
            }
        }
    }
    Ok(out)
}

/// A small array is copied as doubles, and a large one is read where it lies.
pub(super) fn dense<T: Cell>(values: ArrayView2<'_, T>) -> Result<Cells<'_>> {
    let (rows, columns) = values.dim();
    if rows * columns <= most_copied_cells(size_of::<T>() < size_of::<f64>()) {
        return Ok(Cells::doubles(
            transposed(values, T::into)?.into(),
            rows,
            columns,
        ));
    }
    Ok(match values.reversed_axes().to_slice() {
        Some(by_column) => Cells::other(
            Contiguous {
                values: by_column.into(),
                rows,
            },
            rows,
            columns,
        ),
        None => Cells::other(Strided(values), rows, columns),
    })
}

struct Contiguous<'a, T: Cell> {
    values: Cow<'a, [T]>,
    rows: usize,
}

impl<T: Cell> Matrix for Contiguous<'_, T> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        let values = &self.values[column * self.rows..][rows];
        vectorised(
            #[inline(always)]
            || {
                out.iter_mut()
                    .zip(values)
                    .for_each(|(out, &value)| *out = value.into())
            },
        );
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        let values = &self.values[column * self.rows..][..self.rows];
        out.iter_mut()
            .zip(rows)
            .for_each(|(out, &row)| *out = values[row].into());
    }

    fn is_compact(&self) -> bool {
        size_of::<T>() < size_of::<f64>()
    }
}

struct Strided<'a, T>(ArrayView2<'a, T>);

impl<T: Cell> Matrix for Strided<'_, T> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        let values = self.0.column(column);
        out.iter_mut()
            .zip(rows)
            .for_each(|(out, row)| *out = values[row].into());
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        let values = self.0.column(column);
        out.iter_mut()
            .zip(rows)
            .for_each(|(out, &row)| *out = values[row].into());
    }

    fn is_compact(&self) -> bool {
        size_of::<T>() < size_of::<f64>()
    }

    fn by_columns(&self) -> Result<Option<Cells<'_>>> {
        let (rows, columns) = self.0.dim();
        let values = transposed(self.0, |value| value)?.into();
        Ok(Some(Cells::other(
            Contiguous { values, rows },
            rows,
            columns,
        )))
    }
}

/// A sparse matrix in compressed form. Line `k`, a column or a row, has `values[starts[k]..starts[k + 1]]`
/// at those `positions`, which rise. Every other cell is zero.
#[derive(Debug, Clone)]
pub struct Compressed<'a> {
    /// One more than there are lines.
    pub starts: Cow<'a, [usize]>,
    /// The place of each value in its line.
    pub positions: Cow<'a, [u32]>,
    /// The cells that are stored.
    pub values: Cow<'a, [f64]>,
    /// The length of a line.
    pub length: usize,
}

impl Compressed<'static> {
    /// A copy of a sparse matrix, by columns.
    pub(super) fn of(matrix: &impl Matrix, rows: usize, columns: usize) -> Result<Self> {
        let most = matrix.stored().unwrap_or_default();
        let mut starts = vec![0];
        let mut positions = with_room(most)?;
        let mut values = with_room(most)?;
        let mut whole = vec![0.0; rows];
        for column in 0..columns {
            let mut cells: Vec<(usize, f64)> =
                match matrix.entries(column).filter(|own| own.rest == 0.0) {
                    Some(entries) => entries.iter().collect(),
                    None => {
                        matrix.write(column, 0..rows, &mut whole);
                        let cells = whole.iter().copied().enumerate();
                        cells.filter(|&(_, value)| value != 0.0).collect()
                    }
                };
            cells.sort_unstable_by_key(|&(row, _)| row);
            positions.extend(cells.iter().map(|&(row, _)| row as u32));
            values.extend(cells.iter().map(|&(_, value)| value));
            starts.push(values.len());
        }
        Ok(Self {
            starts: starts.into(),
            positions: positions.into(),
            values: values.into(),
            length: rows,
        })
    }
}

impl Compressed<'_> {
    pub(super) fn lines(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    #[inline]
    fn line(&self, line: usize) -> Entries<'_> {
        let span = self.starts[line]..self.starts[line + 1];
        Entries {
            rows: self.positions[span.clone()].into(),
            values: self.values[span].into(),
            rest: 0.0,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        require_length(
            "a sparse matrix's positions",
            self.values.len(),
            self.positions.len(),
        )?;
        let is_valid = |line: usize| {
            let positions = self.line(line).rows;
            positions.is_sorted_by(|a, b| a < b)
                && positions
                    .last()
                    .is_none_or(|&last| (last as usize) < self.length)
        };
        let are_starts_valid = self.starts.first() == Some(&0)
            && self.starts.is_sorted()
            && self.starts.last() == Some(&self.values.len());
        require(
            are_starts_valid && (0..self.lines()).all(is_valid),
            "a sparse matrix",
            "in order, without a repeated cell or one outside it",
            format_args!("otherwise"),
        )
    }

    /// The same cells, by the other kind of line.
    pub(super) fn transposed(&self) -> Result<Compressed<'static>> {
        let mut starts = vec![0; self.length + 1];
        self.positions
            .iter()
            .for_each(|&position| starts[position as usize + 1] += 1);
        (0..self.length).for_each(|line| starts[line + 1] += starts[line]);
        let mut positions = zeros(self.values.len())?;
        let mut values = zeros(self.values.len())?;
        let mut next = starts.clone();
        for line in 0..self.lines() {
            for (position, value) in self.line(line).iter() {
                positions[next[position]] = line as u32;
                values[next[position]] = value;
                next[position] += 1;
            }
        }
        Ok(Compressed {
            starts: starts.into(),
            positions: positions.into(),
            values: values.into(),
            length: self.lines(),
        })
    }
}

/// Its lines are columns.
impl Matrix for Compressed<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        out.fill(0.0);
        let entries = self.line(column);
        let first = entries
            .rows
            .partition_point(|&row| (row as usize) < rows.start);
        for (row, value) in entries
            .iter()
            .skip(first)
            .take_while(|&(row, _)| row < rows.end)
        {
            out[row - rows.start] = value;
        }
    }

    #[inline]
    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        Some(self.line(column))
    }

    fn stored(&self) -> Option<usize> {
        Some(self.values.len())
    }

    fn is_compact(&self) -> bool {
        true
    }
}
