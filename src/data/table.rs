//! A table of markers, held by columns.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use ndarray::ArrayView2;

use crate::error::{Error, Result, require_length};

/// The most cells that a table, or a matrix derived from one, may have.
pub const MAX_CELLS: usize = 2_000_000_000;
/// The most levels of a categorical column, and the most classes.
pub const MAX_LEVELS: usize = 1000;

pub(crate) fn require_cells(rows: usize, columns: usize) -> Result<()> {
    if rows.checked_mul(columns).is_some_and(|cells| cells <= MAX_CELLS) {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "{rows} rows by {columns} columns is past the limit of {MAX_CELLS} cells. Use fewer rows or columns"
    )))
}

/// Patients in rows and markers in columns. A column-major array is borrowed, not copied.
#[derive(Debug, Clone)]
pub struct Table<'a> {
    values: Cow<'a, [f64]>,
    rows: usize,
    columns: usize,
    names: Vec<String>,
    levels: BTreeMap<usize, Vec<String>>,
}

impl<'a> Table<'a> {
    /// A table whose columns are called `x0`, `x1`, …. NaN is a missing value.
    pub fn new(values: ArrayView2<'a, f64>) -> Result<Self> {
        let (rows, columns) = values.dim();
        require_cells(rows, columns)?;
        let values = match values.reversed_axes().to_slice() {
            Some(by_column) => Cow::Borrowed(by_column),
            None => Cow::Owned(by_columns(values)),
        };
        Ok(Self { values, rows, columns, names: Vec::new(), levels: BTreeMap::new() })
    }

    /// Names the columns. Names must differ.
    pub fn with_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        self.names = names.into_iter().map(Into::into).collect();
        require_length("the list of column names", self.columns, self.names.len())?;
        let mut seen = HashSet::with_capacity(self.columns);
        if let Some(name) = self.names.iter().find(|name| !seen.insert(name.as_str())) {
            return Err(Error::Unsupported(format!("two columns are called '{name}'. Rename one")));
        }
        Ok(self)
    }

    /// Declares a column categorical: its values are positions in `levels`.
    pub fn with_levels(mut self, column: usize, levels: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        self.require_column(column)?;
        let levels: Vec<String> = levels.into_iter().map(Into::into).collect();
        if levels.len() > MAX_LEVELS {
            return Err(Error::Unsupported(format!(
                "column '{}' has {} levels, past the limit of {MAX_LEVELS}. Merge levels, or leave it out",
                self.name(column),
                levels.len()
            )));
        }
        let is_code = |v: &f64| v.is_nan() || (v.fract() == 0.0 && (0.0..levels.len() as f64).contains(v));
        if let Some(row) = self.column(column).iter().position(|v| !is_code(v)) {
            let (value, remedy) = (self.column(column)[row], "Code its levels as 0, 1, 2, …");
            return Err(Error::Value { column: self.name(column), row, value, remedy });
        }
        self.levels.insert(column, levels);
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The positions of the columns with these names.
    pub fn positions<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<Vec<usize>> {
        let known: HashMap<String, usize> = (0..self.columns).map(|j| (self.name(j), j)).collect();
        names
            .into_iter()
            .map(|name| known.get(name).copied().ok_or_else(|| Error::UnknownColumn(name.to_owned())))
            .collect()
    }

    pub(crate) fn require_column(&self, column: usize) -> Result<()> {
        if column < self.columns { Ok(()) } else { Err(Error::UnknownColumn(column.to_string())) }
    }

    pub(crate) fn name(&self, column: usize) -> String {
        self.names.get(column).cloned().unwrap_or_else(|| format!("x{column}"))
    }

    pub(crate) fn levels(&self, column: usize) -> Option<&[String]> {
        self.levels.get(&column).map(Vec::as_slice)
    }

    pub(crate) fn has_levels(&self) -> bool {
        !self.levels.is_empty()
    }

    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.rows..][..self.rows]
    }
}

fn by_columns(values: ArrayView2<f64>) -> Vec<f64> {
    const TILE: usize = 64;
    let (rows, columns) = values.dim();
    let mut out = vec![0.0; rows * columns];
    for first_column in (0..columns).step_by(TILE) {
        for first in (0..rows).step_by(TILE) {
            let end = rows.min(first + TILE);
            for j in first_column..columns.min(first_column + TILE) {
                let column = values.column(j);
                out[j * rows..][first..end].iter_mut().zip(first..).for_each(|(out, i)| *out = column[i]);
            }
        }
    }
    out
}
