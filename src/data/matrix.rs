//! Cells in any storage, read a column at a time in double precision.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::memory::{Claim, claim};
use crate::numeric::cross::{Source, add_cross};

/// The most cells that a table, or a matrix derived from one, may have. A sparse table's zeros do not count.
pub const MAX_CELLS: usize = 2_000_000_000;
/// A copy of up to this many cells as doubles, 32 MB, is worth its speed.
pub const MOST_COPIED_CELLS: usize = 4_000_000;

/// That limit, or for what is doubles already a higher one, since a copy then at most doubles the memory.
pub(super) fn most_copied_cells(is_compact: bool) -> usize {
    const MOST_COPIED_DOUBLES: usize = 12_500_000;
    if is_compact {
        MOST_COPIED_CELLS
    } else {
        MOST_COPIED_DOUBLES
    }
}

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

/// Room for a matrix of doubles, unless it is past the limit.
pub(crate) fn claim_cells(rows: usize, columns: usize) -> Result<Claim> {
    require_within_limit(rows, columns)?;
    claim(rows * columns)
}

/// A column of a sparse matrix: `rest` in every row, plus `values` in these `rows`.
pub(crate) struct Entries<'m> {
    pub rows: Cow<'m, [u32]>,
    pub values: Cow<'m, [f64]>,
    pub rest: f64,
}

impl Entries<'_> {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.rows
            .iter()
            .zip(self.values.iter())
            .map(|(&row, &value)| (row as usize, value))
    }

    /// Each stored cell's value, and last that of the rest.
    pub fn distinct_cells(&self) -> Vec<f64> {
        let stored = self.values.iter().map(|value| self.rest + value);
        stored.chain([self.rest]).collect()
    }

    /// The column once `change` has been made to each cell, unless most would then be missing.
    pub fn changed(self, change: impl FnOnce(&mut [f64])) -> Option<Self> {
        let mut values = self.distinct_cells();
        change(&mut values);
        let rest = values.pop().filter(|rest| rest.is_finite())?;
        values.iter_mut().for_each(|value| *value -= rest);
        Some(Self {
            values: values.into(),
            rest,
            ..self
        })
    }
}

/// What solvers need of a storage other than doubles by columns.
pub(crate) trait Matrix: Send + Sync {
    /// Writes a run of a column's rows.
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]);

    /// Fills `out` with the columns from `first` on, each of all its `rows`.
    fn write_columns(&self, first: usize, rows: usize, out: &mut [f64]) {
        for (out, column) in out.chunks_mut(rows.max(1)).zip(first..) {
            self.write(column, 0..rows, out);
        }
    }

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

    /// For a sparse matrix: about how many cells it stores.
    fn stored(&self) -> Option<usize> {
        None
    }

    /// Whether it is narrow, sparse or shared with other fits, so that a copy as doubles would waste much room.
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

    /// Every value that a column has, but that of a sparse one's empty cells only once.
    pub fn values_in(&self, column: usize) -> Cow<'_, [f64]> {
        match self.entries(column) {
            Some(entries) if entries.rows.len() < self.rows => entries.distinct_cells().into(),
            _ => self.column(column),
        }
    }

    /// So many columns are about as much work as `cells` that are stored, and no less than a pass down the rows.
    pub fn columns_with(&self, cells: usize) -> usize {
        match self.stored() {
            Some(stored) => cells
                .max(self.rows)
                .div_ceil(1 + stored / self.columns.max(1)),
            None => cells.div_ceil(self.rows),
        }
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
        self.write_columns(columns.start, self.rows, &mut values);
        values.into()
    }

    /// Every column, which for other storage takes a copy that is then kept. No fit does that.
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
        let write = |column, rows, out: &mut [f64]| self.write(column, rows, out);
        let source = self
            .as_doubles()
            .map_or(Source::Written(&write), Source::Doubles);
        add_cross(source, vectors, self.rows, out);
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

    fn stored(&self) -> Option<usize> {
        match &self.storage {
            Storage::Doubles(_) => None,
            Storage::Other(matrix, _) => matrix.stored(),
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
