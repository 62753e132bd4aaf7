//! Cells in any storage, read a column at a time in double precision.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::numeric::columns::add_cross;
use crate::numeric::vector::add_scaled;

/// The most cells that a table, or a matrix derived from one, may have.
pub const MAX_CELLS: usize = 2_000_000_000;
/// A copy of up to this many cells as doubles, 100 MB, is worth its speed.
pub const MOST_COPIED_CELLS: usize = 12_500_000;

pub(super) fn require_within_limit(rows: usize, columns: usize) -> Result<()> {
    if rows
        .checked_mul(columns)
        .is_some_and(|cells| cells <= MAX_CELLS)
    {
        return Ok(());
    }
    Err(Error::TooManyCells {
        rows,
        columns,
        limit: MAX_CELLS,
    })
}

/// An empty vector with room for `count` values.
pub(crate) fn with_room<T>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    let bytes = count.saturating_mul(size_of::<T>());
    values
        .try_reserve_exact(count)
        .map_err(|_| Error::OutOfMemory { bytes })?;
    Ok(values)
}

/// Refuses a matrix of doubles that is past the limit, or that memory could not hold now.
pub(crate) fn require_cells(rows: usize, columns: usize) -> Result<()> {
    require_within_limit(rows, columns)?;
    if rows * columns > MOST_COPIED_CELLS {
        // An allocation that is never used could be optimised away.
        std::hint::black_box(with_room::<f64>(rows * columns)?);
    }
    Ok(())
}

/// A column's cells that are stored. All others are zero.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'m> {
    pub rows: &'m [u32],
    pub values: &'m [f64],
}

impl Entries<'_> {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (usize, f64)> {
        self.rows
            .iter()
            .zip(self.values)
            .map(|(&row, &value)| (row as usize, value))
    }
}

/// What solvers need of a storage other than doubles by columns.
pub(crate) trait Matrix: Send + Sync {
    /// Writes a run of a column's rows.
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]);

    /// Writes any of a column's rows.
    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        let mut leading = vec![0.0; rows.iter().max().map_or(0, |last| last + 1)];
        self.write(column, 0..leading.len(), &mut leading);
        out.iter_mut()
            .zip(rows)
            .for_each(|(out, &row)| *out = leading[row]);
    }

    /// For a sparse matrix.
    fn entries(&self, _column: usize) -> Option<Entries<'_>> {
        None
    }

    /// Whether a copy as doubles would take more room than it does.
    fn is_compact(&self) -> bool;

    /// A copy in its own width whose columns are contiguous, unless they are already.
    fn by_columns(&self) -> Result<Option<Cells<'_>>> {
        Ok(None)
    }
}

#[derive(Clone)]
enum Storage<'a> {
    Doubles(Arc<Cow<'a, [f64]>>),
    /// With its copy as doubles, if anything has needed all of them side by side.
    Other(Arc<dyn Matrix + 'a>, Arc<OnceLock<Vec<f64>>>),
}

/// A matrix that is shared by its clones.
#[derive(Clone)]
pub(crate) struct Cells<'a> {
    storage: Storage<'a>,
    rows: usize,
    columns: usize,
}

impl fmt::Debug for Cells<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} by {} cells", self.rows, self.columns)
    }
}

impl<'a> Cells<'a> {
    /// `values` holds column after column.
    pub fn doubles(values: Cow<'a, [f64]>, rows: usize, columns: usize) -> Self {
        Self {
            storage: Storage::Doubles(Arc::new(values)),
            rows,
            columns,
        }
    }

    pub fn other(matrix: impl Matrix + 'a, rows: usize, columns: usize) -> Self {
        Self {
            storage: Storage::Other(Arc::new(matrix), Arc::default()),
            rows,
            columns,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn as_doubles(&self) -> Option<&[f64]> {
        match &self.storage {
            Storage::Doubles(values) => Some(values),
            Storage::Other(..) => None,
        }
    }

    #[inline]
    pub fn column(&self, column: usize) -> Cow<'_, [f64]> {
        self.run(column, 0..self.rows)
    }

    /// Some rows of a column.
    #[inline]
    pub fn run(&self, column: usize, rows: Range<usize>) -> Cow<'_, [f64]> {
        match &self.storage {
            Storage::Doubles(values) => Cow::Borrowed(&values[column * self.rows..][rows]),
            Storage::Other(matrix, _) => {
                let mut values = vec![0.0; rows.len()];
                matrix.write(column, rows, &mut values);
                values.into()
            }
        }
    }

    /// Some columns, one after another.
    pub fn block(&self, columns: Range<usize>) -> Cow<'_, [f64]> {
        if let Some(values) = self.as_doubles() {
            return values[columns.start * self.rows..columns.end * self.rows].into();
        }
        let mut values = vec![0.0; self.rows * columns.len()];
        for (column, out) in columns.zip(values.chunks_mut(self.rows.max(1))) {
            self.write(column, 0..self.rows, out);
        }
        values.into()
    }

    /// Every column, which for other storage takes a copy that is then kept.
    pub fn whole(&self) -> &[f64] {
        match &self.storage {
            Storage::Doubles(values) => values,
            Storage::Other(_, copy) => {
                copy.get_or_init(|| self.block(0..self.columns).into_owned())
            }
        }
    }

    /// Adds `Xᵀ V` to `out`, which holds a run of the columns for each run of `vectors`.
    pub fn add_cross(&self, vectors: &[f64], out: &mut [f64]) {
        /// A tile of this size, as doubles, stays in the second-level cache.
        const ROWS: usize = 512;
        const COLUMNS: usize = 120;
        if let Some(values) = self.as_doubles() {
            return add_cross(values, vectors, self.rows, out);
        }
        let runs = vectors.len() / self.rows;
        let mut tile = vec![0.0; ROWS * COLUMNS];
        for start in (0..self.rows).step_by(ROWS) {
            let rows = start..self.rows.min(start + ROWS);
            let parts: Vec<&[f64]> = vectors
                .chunks(self.rows)
                .map(|run| &run[rows.clone()])
                .collect();
            let parts = parts.concat();
            for first in (0..self.columns).step_by(COLUMNS) {
                let width = COLUMNS.min(self.columns - first);
                let tile = &mut tile[..rows.len() * width];
                for (values, column) in tile.chunks_mut(rows.len()).zip(first..) {
                    self.write(column, rows.clone(), values);
                }
                let mut products = vec![0.0; runs * width];
                add_cross(tile, &parts, rows.len(), &mut products);
                for (out, products) in out.chunks_mut(self.columns).zip(products.chunks(width)) {
                    add_scaled(&mut out[first..first + width], 1.0, products);
                }
            }
        }
    }

    /// Takes a copy as doubles, unless it owns one.
    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        let rows = self.rows;
        &mut self.owned()[column * rows..][..rows]
    }

    pub fn push_column(&mut self, values: &[f64]) {
        self.owned().extend_from_slice(values);
        self.columns += 1;
    }

    fn owned(&mut self) -> &mut Vec<f64> {
        match self.storage {
            Storage::Doubles(ref mut values) => Arc::make_mut(values).to_mut(),
            Storage::Other(..) => {
                let values = self.block(0..self.columns).into_owned();
                self.storage = Storage::Doubles(Arc::new(values.into()));
                self.owned()
            }
        }
    }

    /// Whether a change to it would take a copy.
    pub fn is_shared(&self) -> bool {
        !matches!(&self.storage, Storage::Doubles(values) if matches!(**values, Cow::Owned(_)))
    }

    /// These rows: a copy if they are few, and otherwise a view.
    pub fn take(&self, rows: &[usize]) -> Self {
        if rows.len() * self.columns > MOST_COPIED_CELLS {
            let picked = Picked {
                cells: self.clone(),
                rows: rows.to_vec(),
            };
            return Self::other(picked, rows.len(), self.columns);
        }
        let mut values = vec![0.0; rows.len() * self.columns];
        for (column, out) in values.chunks_mut(rows.len().max(1)).enumerate() {
            self.gather(column, rows, out);
        }
        Self::doubles(values.into(), rows.len(), self.columns)
    }
}

impl Matrix for Cells<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        match &self.storage {
            Storage::Doubles(values) => out.copy_from_slice(&values[column * self.rows..][rows]),
            Storage::Other(matrix, _) => matrix.write(column, rows, out),
        }
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        match &self.storage {
            Storage::Doubles(values) => {
                let values = &values[column * self.rows..][..self.rows];
                out.iter_mut()
                    .zip(rows)
                    .for_each(|(out, &row)| *out = values[row]);
            }
            Storage::Other(matrix, _) => matrix.gather(column, rows, out),
        }
    }

    #[inline]
    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        match &self.storage {
            Storage::Doubles(_) => None,
            Storage::Other(matrix, _) => matrix.entries(column),
        }
    }

    fn is_compact(&self) -> bool {
        matches!(&self.storage, Storage::Other(matrix, _) if matrix.is_compact())
    }

    fn by_columns(&self) -> Result<Option<Cells<'_>>> {
        match &self.storage {
            Storage::Doubles(_) => Ok(None),
            Storage::Other(matrix, _) => matrix.by_columns(),
        }
    }
}

/// Some rows of a matrix.
struct Picked<'a> {
    cells: Cells<'a>,
    rows: Vec<usize>,
}

impl Matrix for Picked<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        self.cells.gather(column, &self.rows[rows], out);
    }

    fn is_compact(&self) -> bool {
        self.cells.is_compact()
    }

    fn by_columns(&self) -> Result<Option<Cells<'_>>> {
        Ok(self.cells.by_columns()?.map(|cells| cells.take(&self.rows)))
    }
}
