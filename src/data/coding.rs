//! A table as numbers alone: categories as 0/1 columns, missing values filled.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::sketch::Sketch;
use super::{Dataset, Design, Scaling, Table, require_cells};
use crate::control::Control;
use crate::error::{Error, Result, require_finite};
use crate::numeric::order::quantile;

/// The columns that a linear model has coefficients for.
///
/// A categorical column gives one for each level after its first.
pub(crate) struct Coded<'a> {
    pub data: &'a Dataset<'a>,
    values: Cow<'a, [f64]>,
    /// For each coded column, its column of the table and the level that it marks.
    pub sources: Vec<(usize, Option<usize>)>,
    incomplete: Vec<usize>,
    sketch: Arc<OnceLock<Sketch>>,
}

impl<'a> Coded<'a> {
    pub fn new(data: &'a Dataset<'a>) -> Result<Self> {
        let table = &data.table;
        let mut sources = Vec::with_capacity(table.columns());
        for j in 0..table.columns() {
            match table.levels(j) {
                Some(levels) => {
                    if let Some(row) = table.column(j).iter().position(|code| code.is_nan()) {
                        let remedy =
                            "A missing category is never imputed: give it a level of its own, or drop those rows";
                        return Err(Error::Value { column: table.name(j), row, value: f64::NAN, remedy });
                    }
                    sources.extend((usize::from(levels.len() > 1)..levels.len()).map(|level| (j, Some(level))));
                }
                None => sources.push((j, None)),
            }
        }
        require_cells(table.rows(), sources.len())?;
        let values =
            if table.has_levels() { Cow::Owned(expand(table, &sources)) } else { Cow::Borrowed(table.values()) };
        let has_gaps = |&j: &usize| table.column(sources[j].0).iter().any(|v| v.is_nan());
        let incomplete = if data.impute { (0..sources.len()).filter(has_gaps).collect() } else { Vec::new() };
        Ok(Self { data, values, sources, incomplete, sketch: Arc::default() })
    }

    pub fn columns(&self) -> usize {
        self.sources.len()
    }

    /// Whether every training part sees the same numbers.
    pub fn is_complete(&self) -> bool {
        self.incomplete.is_empty()
    }

    pub fn name(&self, column: usize) -> String {
        let (table, (source, level)) = (&self.data.table, self.sources[column]);
        match level.zip(table.levels(source)) {
            Some((level, levels)) => format!("{}={}", table.name(source), levels[level]),
            None => table.name(source),
        }
    }

    /// A value for each coded column from one for each column of the table.
    pub fn spread<T: Copy>(&self, by_source: &[T]) -> Vec<T> {
        self.sources.iter().map(|&(source, _)| by_source[source]).collect()
    }

    /// Which coded columns come from these columns of the table.
    pub fn flags(&self, columns: &[usize]) -> Result<Vec<bool>> {
        let mut flags = vec![false; self.data.table.columns()];
        for &column in columns {
            self.data.table.require_column(column)?;
            flags[column] = true;
        }
        Ok(self.spread(&flags))
    }

    /// The median of a column of the table over the weighted rows that have it.
    pub fn median(&self, source: usize, weights: &[f64]) -> Option<f64> {
        let column = self.data.table.column(source).iter().zip(weights);
        let mut known: Vec<f64> = column.filter(|&(v, &w)| w > 0.0 && !v.is_nan()).map(|(&v, _)| v).collect();
        (!known.is_empty()).then(|| quantile(&mut known, 0.5))
    }

    /// The columns, imputed and standardised from the rows of positive weight alone.
    pub fn design(&self, weights: &[f64], scaling: Scaling, control: &Control) -> Result<Design<'_>> {
        self.data.outcome.check_informative(weights)?;
        let rows = self.data.rows();
        let mut values = Cow::Borrowed(&*self.values);
        for &j in &self.incomplete {
            // A column that these rows never have is constant in them, whatever fills it.
            let fill = self.median(self.sources[j].0, weights).unwrap_or(0.0);
            values.to_mut()[j * rows..][..rows].iter_mut().filter(|v| v.is_nan()).for_each(|v| *v = fill);
        }
        let design = Design::new(values, rows, weights, scaling, control);
        match design.first_unusable() {
            None if self.is_complete() => Ok(design.sharing(&self.sketch)),
            None => Ok(design),
            Some(j) => {
                require_finite(&self.name(j), design.raw(j))?;
                Err(Error::Unsupported(format!("column '{}' is too large to standardise. Rescale it", self.name(j))))
            }
        }
    }
}

fn expand(table: &Table, sources: &[(usize, Option<usize>)]) -> Vec<f64> {
    let mut values = Vec::with_capacity(table.rows() * sources.len());
    for &(source, level) in sources {
        match level {
            Some(level) => values.extend(table.column(source).iter().map(|&code| f64::from(code == level as f64))),
            None => values.extend_from_slice(table.column(source)),
        }
    }
    values
}
