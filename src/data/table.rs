//! A table of markers, held by columns.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use ndarray::ArrayView2;

use super::matrix::{Cells, Matrix, require_within_limit};
use super::storage::{Cell, Compressed, dense};
use crate::error::{Error, Result, require, require_length};

/// The most levels of a categorical column, and the most classes.
pub const MAX_LEVELS: usize = 1000;

/// Patients in rows and markers in columns. A column-major array of doubles is borrowed, and so is any large array.
#[derive(Debug, Clone)]
pub struct Table<'a> {
    pub(super) cells: Cells<'a>,
    names: Option<Vec<String>>,
    levels: BTreeMap<usize, Vec<String>>,
    /// The categorical columns whose levels are in no declared order.
    unordered: BTreeSet<usize>,
    /// The cells of numeric columns that hold text, each with its row.
    text: BTreeMap<usize, Vec<(usize, String)>>,
}

/// The missing values of some columns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Gaps {
    /// Whether each row has any.
    pub in_row: Vec<bool>,
    /// How many each of the columns has.
    pub counts: Vec<usize>,
}

impl<'a> Table<'a> {
    /// A table whose columns are called `x0`, `x1`, …. NaN is a missing value.
    pub fn new(values: ArrayView2<'a, f64>) -> Result<Self> {
        let (rows, columns) = values.dim();
        match values.reversed_axes().to_slice() {
            Some(by_column) => Self::of(Cells::doubles(by_column.into(), rows, columns)),
            None => Self::of_cells(values),
        }
    }

    /// As [`Table::new`], for `f32` or small integers. A large array stays in its own width and order, and is
    /// summed in double precision.
    pub fn of_cells<T: Cell>(values: ArrayView2<'a, T>) -> Result<Self> {
        require_within_limit(values.nrows(), values.ncols())?;
        Self::of(dense(values)?)
    }

    /// As [`Table::new`], for compressed sparse columns.
    pub fn of_sparse_columns(columns: Compressed<'a>) -> Result<Self> {
        columns.check()?;
        let (rows, count) = (columns.length, columns.lines());
        Self::of(Cells::other(columns, rows, count))
    }

    /// As [`Table::new`], for compressed sparse rows, which are copied as sparse columns.
    pub fn of_sparse_rows(rows: &Compressed) -> Result<Self> {
        rows.check()?;
        require_within_limit(1, rows.length)?;
        Self::of_sparse_columns(rows.transposed()?)
    }

    fn of(cells: Cells<'a>) -> Result<Self> {
        match cells.stored() {
            Some(stored) => require_within_limit(1, stored.max(cells.rows()))?,
            None => require_within_limit(cells.rows(), cells.columns())?,
        }
        Ok(Self {
            cells,
            names: None,
            levels: BTreeMap::new(),
            unordered: BTreeSet::new(),
            text: BTreeMap::new(),
        })
    }

    /// Puts these numbers in place of some numeric columns, by position. So a large table in single
    /// precision can have a few columns of doubles, and is not copied.
    pub fn with_doubles(mut self, columns: BTreeMap<usize, Vec<f64>>) -> Result<Self> {
        for (&column, values) in &columns {
            self.require_column(column)?;
            require_length("a column", self.rows(), values.len())?;
            let is_numeric = self.levels(column).is_none();
            require(
                is_numeric,
                "a column to replace",
                "numeric",
                self.name(column),
            )?;
            self.text.remove(&column);
        }
        self.cells = self.cells.with_columns(columns)?;
        Ok(self)
    }

    /// Names the columns. Names must differ.
    pub fn with_names(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        require_length("the list of column names", self.columns(), names.len())?;
        let mut seen = HashSet::with_capacity(self.columns());
        if let Some(name) = names.iter().find(|name| !seen.insert(name.as_str())) {
            return Err(Error::RepeatedColumn(name.clone()));
        }
        self.names = Some(names);
        Ok(self)
    }

    /// Declares a column categorical: its values are positions in `levels`, and the first is the reference.
    pub fn with_levels(
        mut self,
        column: usize,
        levels: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        self.require_column(column)?;
        let levels: Vec<String> = levels.into_iter().map(Into::into).collect();
        if levels.len() > MAX_LEVELS {
            return Err(Error::TooManyLevels {
                column: self.name(column),
                levels: levels.len(),
                limit: MAX_LEVELS,
            });
        }
        let is_code =
            |v: &f64| v.is_nan() || (v.fract() == 0.0 && (0.0..levels.len() as f64).contains(v));
        if let Some(row) = self.column(column).iter().position(|v| !is_code(v)) {
            let value = self.column(column)[row];
            let remedy = "Code its levels as 0, 1, 2, …";
            return Err(Error::Value {
                column: self.name(column),
                row,
                value,
                remedy,
            });
        }
        let distinct: HashSet<&String> = levels.iter().collect();
        require(
            distinct.len() == levels.len(),
            "the levels of a column",
            "distinct",
            &levels,
        )?;
        self.levels.insert(column, levels);
        Ok(self)
    }

    /// As [`Table::with_levels`], for levels whose order means nothing. Of three or more, the
    /// commonest is the reference, so that no fit depends on how they are spelt.
    pub fn with_unordered_levels(
        mut self,
        column: usize,
        levels: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        self.unordered.insert(column);
        self.with_levels(column, levels)
    }

    /// Gives a numeric column cells of text, such as `<0.05`, each with its row. They take the place
    /// of the numbers there, and are read by the [`Reading`](crate::Reading) of the dataset or the model.
    pub fn with_text(
        mut self,
        column: usize,
        cells: impl IntoIterator<Item = (usize, impl Into<String>)>,
    ) -> Result<Self> {
        self.require_column(column)?;
        require(
            self.levels(column).is_none(),
            "a column with text",
            "numeric",
            self.name(column),
        )?;
        let cells: Vec<(usize, String)> = cells
            .into_iter()
            .map(|(row, text)| (row, text.into()))
            .collect();
        for (row, _) in &cells {
            require(
                *row < self.rows(),
                "the row of a cell",
                "a row of the table",
                row,
            )?;
        }
        self.text.insert(column, cells);
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.cells.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.cells.columns()
    }

    /// The positions of the columns with these names.
    pub fn positions<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<Vec<usize>> {
        let known: HashMap<String, usize> =
            (0..self.columns()).map(|j| (self.name(j), j)).collect();
        names
            .into_iter()
            .map(|name| {
                known
                    .get(name)
                    .copied()
                    .ok_or_else(|| Error::UnknownColumn(name.to_owned()))
            })
            .collect()
    }

    pub(crate) fn require_column(&self, column: usize) -> Result<()> {
        if column < self.columns() {
            Ok(())
        } else {
            Err(Error::UnknownColumn(column.to_string()))
        }
    }

    pub(crate) fn name(&self, column: usize) -> String {
        self.names
            .as_ref()
            .map_or_else(|| format!("x{column}"), |names| names[column].clone())
    }

    pub(crate) fn levels(&self, column: usize) -> Option<&[String]> {
        self.levels.get(&column).map(Vec::as_slice)
    }

    /// The level with the most weight; of several, the one that comes first in the rows.
    pub(crate) fn commonest_level(&self, column: usize, weights: &[f64]) -> Option<usize> {
        let mut totals = vec![0.0; self.levels(column)?.len()];
        let codes = self.column(column);
        let rows = || {
            codes
                .iter()
                .zip(weights)
                .filter(|&(code, &weight)| !code.is_nan() && weight > 0.0)
        };
        rows().for_each(|(&code, weight)| totals[code as usize] += weight);
        let most = totals.iter().copied().fold(0.0, f64::max);
        rows()
            .map(|(&code, _)| code as usize)
            .find(|&level| totals[level] == most)
    }

    /// The level that the others are compared with. Of two, either gives the same fit.
    pub(crate) fn reference_level(&self, column: usize, weights: &[f64]) -> usize {
        let has_choice = self.unordered.contains(&column)
            && self.levels(column).is_some_and(|levels| levels.len() > 2);
        if has_choice {
            self.commonest_level(column, weights).unwrap_or(0)
        } else {
            0
        }
    }

    /// Removes these levels, if the column has any, and gives its codes with NaN for them.
    pub(crate) fn remove_levels(
        &mut self,
        column: usize,
        is_removed: impl Fn(&str) -> bool,
    ) -> Option<Vec<f64>> {
        let levels = self
            .levels
            .get_mut(&column)
            .filter(|levels| levels.iter().any(|level| is_removed(level)))?;
        let mut new_codes = Vec::new();
        for level in std::mem::take(levels) {
            if is_removed(&level) {
                new_codes.push(f64::NAN);
            } else {
                new_codes.push(levels.len() as f64);
                levels.push(level);
            }
        }
        let mut codes = self.column(column).into_owned();
        let known = codes.iter_mut().filter(|code| !code.is_nan());
        known.for_each(|code| *code = new_codes[*code as usize]);
        Some(codes)
    }

    pub(crate) fn text(&self, column: usize) -> &[(usize, String)] {
        self.text.get(&column).map_or(&[], Vec::as_slice)
    }

    pub(super) fn columns_with_text(&self) -> impl Iterator<Item = usize> {
        self.text.keys().copied()
    }

    /// These rows of a table without text. Many rows are not copied.
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        let outside = rows.iter().find(|&&row| row >= self.rows());
        require(
            outside.is_none(),
            "a row to take",
            "a row of the table",
            outside,
        )?;
        require(
            self.text.is_empty(),
            "a table to take rows of",
            "without text",
            format_args!("with some"),
        )?;
        self.rows_at(rows)
    }

    /// As `take`, where the rows are known to be there and the text has been read.
    pub(crate) fn rows_at(&self, rows: &[usize]) -> Result<Self> {
        Ok(Self {
            cells: self.cells.take(rows)?,
            text: BTreeMap::new(),
            ..self.clone()
        })
    }

    /// The same table with one more numeric column. Every column then has a name.
    pub(crate) fn with_column(mut self, name: &str, values: Vec<f64>) -> Result<Self> {
        self.names = Some(
            (0..self.columns())
                .map(|j| self.name(j))
                .chain([name.to_owned()])
                .collect(),
        );
        let last = self.columns();
        self.cells = self.cells.with_columns([(last, values)].into())?;
        Ok(self)
    }

    pub(crate) fn has_names(&self) -> bool {
        self.names.is_some()
    }

    pub(crate) fn has_levels(&self) -> bool {
        !self.levels.is_empty()
    }

    /// The cells, column after column. Of a large table in other storage, this takes a copy.
    pub fn values(&self) -> &[f64] {
        self.cells.whole()
    }

    /// One column's cells.
    pub fn values_of(&self, column: usize) -> Result<Cow<'_, [f64]>> {
        self.require_column(column)?;
        Ok(self.column(column))
    }

    pub(crate) fn column(&self, column: usize) -> Cow<'_, [f64]> {
        self.cells.column(column)
    }

    /// Where these columns lack a value.
    pub fn gaps(&self, columns: impl IntoIterator<Item = usize>) -> Result<Gaps> {
        let mut gaps = Gaps {
            in_row: vec![false; self.rows()],
            counts: Vec::new(),
        };
        for column in columns {
            self.require_column(column)?;
            let stored = self.cells.values_in(column);
            let count = stored.iter().filter(|value| value.is_nan()).count();
            if count > 0 {
                for (has_gap, value) in gaps.in_row.iter_mut().zip(&*self.column(column)) {
                    *has_gap |= value.is_nan();
                }
            }
            gaps.counts.push(count);
        }
        Ok(gaps)
    }
}
