//! A table of markers, held by columns.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use ndarray::ArrayView2;

use crate::error::{Error, Result, require, require_length};

/// The most cells that a table, or a matrix derived from one, may have.
pub const MAX_CELLS: usize = 2_000_000_000;
/// The most levels of a categorical column, and the most classes.
pub const MAX_LEVELS: usize = 1000;

pub(crate) fn require_cells(rows: usize, columns: usize) -> Result<()> {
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

/// Patients in rows and markers in columns. A column-major array is borrowed, not copied.
#[derive(Debug, Clone)]
pub struct Table<'a> {
    values: Cow<'a, [f64]>,
    rows: usize,
    columns: usize,
    names: Option<Vec<String>>,
    levels: BTreeMap<usize, Vec<String>>,
    /// The categorical columns whose levels are in no declared order.
    unordered: BTreeSet<usize>,
    /// The cells of numeric columns that hold text, each with its row.
    text: BTreeMap<usize, Vec<(usize, String)>>,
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
        Ok(Self {
            values,
            rows,
            columns,
            names: None,
            levels: BTreeMap::new(),
            unordered: BTreeSet::new(),
            text: BTreeMap::new(),
        })
    }

    /// Names the columns. Names must differ.
    pub fn with_names(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        require_length("the list of column names", self.columns, names.len())?;
        let mut seen = HashSet::with_capacity(self.columns);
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
                *row < self.rows,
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
            .map(|name| {
                known
                    .get(name)
                    .copied()
                    .ok_or_else(|| Error::UnknownColumn(name.to_owned()))
            })
            .collect()
    }

    pub(crate) fn require_column(&self, column: usize) -> Result<()> {
        if column < self.columns {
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
        let rows = || {
            self.column(column)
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

    /// Makes the cells of these levels missing.
    pub(crate) fn remove_levels(&mut self, column: usize, is_removed: impl Fn(&str) -> bool) {
        let Some(levels) = self
            .levels
            .get_mut(&column)
            .filter(|levels| levels.iter().any(|level| is_removed(level)))
        else {
            return;
        };
        let mut new_codes = Vec::new();
        for level in std::mem::take(levels) {
            if is_removed(&level) {
                new_codes.push(f64::NAN);
            } else {
                new_codes.push(levels.len() as f64);
                levels.push(level);
            }
        }
        let codes = self.values.to_mut()[column * self.rows..][..self.rows].iter_mut();
        codes
            .filter(|code| !code.is_nan())
            .for_each(|code| *code = new_codes[*code as usize]);
    }

    pub(crate) fn text(&self, column: usize) -> &[(usize, String)] {
        self.text.get(&column).map_or(&[], Vec::as_slice)
    }

    pub(super) fn columns_with_text(&self) -> impl Iterator<Item = usize> {
        self.text.keys().copied()
    }

    /// A copy of these rows, of a table whose text has been read.
    pub(crate) fn take(&self, rows: &[usize]) -> Table<'static> {
        let cells =
            (0..self.columns).flat_map(|j| rows.iter().map(move |&row| self.column(j)[row]));
        Table {
            values: cells.collect(),
            rows: rows.len(),
            columns: self.columns,
            names: self.names.clone(),
            levels: self.levels.clone(),
            unordered: self.unordered.clone(),
            text: BTreeMap::new(),
        }
    }

    /// The same table, without a copy of its cells.
    pub(crate) fn borrowed(&self) -> Table<'_> {
        Table {
            values: Cow::Borrowed(&self.values),
            rows: self.rows,
            columns: self.columns,
            names: self.names.clone(),
            levels: self.levels.clone(),
            unordered: self.unordered.clone(),
            text: self.text.clone(),
        }
    }

    /// The same table with one more numeric column. Every column then has a name.
    pub(crate) fn with_column(mut self, name: &str, values: &[f64]) -> Self {
        self.names = Some(
            (0..self.columns)
                .map(|j| self.name(j))
                .chain([name.to_owned()])
                .collect(),
        );
        self.values.to_mut().extend_from_slice(values);
        self.columns += 1;
        self
    }

    pub(crate) fn replace_column(&mut self, column: usize, numbers: &[f64]) {
        self.values.to_mut()[column * self.rows..][..self.rows].copy_from_slice(numbers);
        self.text.remove(&column);
    }

    pub(crate) fn has_names(&self) -> bool {
        self.names.is_some()
    }

    pub(crate) fn has_levels(&self) -> bool {
        !self.levels.is_empty()
    }

    /// The cells, column after column.
    pub fn values(&self) -> &[f64] {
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
                out[j * rows..][first..end]
                    .iter_mut()
                    .zip(first..)
                    .for_each(|(out, i)| *out = column[i]);
            }
        }
    }
    out
}
