//! Coded columns: copied as doubles, or worked out from a compact table whenever they are read.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::design::CELLS_PER_TASK;
use super::matrix::{Cells, Entries, Matrix};
use super::scale::Scale;
use crate::control::Control;
use crate::error::Result;
use crate::memory::zeros;

/// Turns values of a column of the table into those of a coded column. NaN stays NaN.
pub(super) fn code(values: &mut [f64], level: Option<usize>, scale: &Scale) {
    match level {
        Some(level) => {
            let known = values.iter_mut().filter(|value| !value.is_nan());
            known.for_each(|value| *value = f64::from(*value == level as f64));
        }
        None if scale.is_identity() => {}
        None => scale.apply(values),
    }
}

/// The fields are those of `Coded`.
pub(super) struct CodedMatrix<'a> {
    pub table: Cells<'a>,
    pub sources: Vec<(usize, Option<usize>)>,
    pub scales: Arc<[Scale]>,
}

impl CodedMatrix<'_> {
    pub fn to_doubles(&self, control: &Control) -> Result<Vec<f64>> {
        let rows = self.table.rows();
        let width = CELLS_PER_TASK.div_ceil(rows);
        let mut values = zeros(rows * self.sources.len())?;
        let blocks = values.chunks_mut(rows * width).zip((0..).step_by(width));
        control.map(blocks.collect(), |(block, first)| {
            self.write_columns(first, rows, block)
        });
        Ok(values)
    }
}

impl Matrix for CodedMatrix<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        let (source, level) = self.sources[column];
        self.table.write(source, rows, out);
        code(out, level, &self.scales[source]);
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        let (source, level) = self.sources[column];
        self.table.gather(source, rows, out);
        code(out, level, &self.scales[source]);
    }

    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        let (source, level) = self.sources[column];
        let entries = self.table.entries(source)?;
        let scale = &self.scales[source];
        if level.is_none() && scale.is_identity() {
            return Some(entries);
        }
        entries.changed(|values| code(values, level, scale))
    }

    fn stored(&self) -> Option<usize> {
        self.table.stored()
    }

    fn is_compact(&self) -> bool {
        true
    }
}

/// A matrix with a value in place of NaN in some of its columns.
pub(super) struct Filled<'a> {
    pub cells: Cells<'a>,
    pub fills: BTreeMap<usize, f64>,
}

pub(crate) fn fill_gaps(values: &mut [f64], fill: f64) {
    values
        .iter_mut()
        .filter(|value| value.is_nan())
        .for_each(|value| *value = fill);
}

impl Matrix for Filled<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        self.cells.write(column, rows, out);
        if let Some(&fill) = self.fills.get(&column) {
            fill_gaps(out, fill);
        }
    }

    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        let entries = self.cells.entries(column)?;
        match self.fills.get(&column) {
            Some(&fill) => entries.changed(|values| fill_gaps(values, fill)),
            None => Some(entries),
        }
    }

    fn stored(&self) -> Option<usize> {
        self.cells.stored()
    }

    fn is_compact(&self) -> bool {
        true
    }
}
