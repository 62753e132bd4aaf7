//! A matrix with some of its rows or cells changed. A large one is not copied.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::matrix::{Cells, Entries, Matrix, most_copied_cells};
use super::storage::Compressed;
use crate::error::Result;
use crate::memory::zeros;
use crate::numeric::vector::gather;

/// A copy of up to this many stored cells of a sparse matrix, 36 MB, is worth its speed.
const MOST_COPIED_ENTRIES: usize = 3_000_000;

impl Cells<'_> {
    /// With these columns in place of its own, or after them.
    pub fn with_columns(self, columns: BTreeMap<usize, Vec<f64>>) -> Result<Self> {
        let Some(&last) = columns.keys().last() else {
            return Ok(self);
        };
        let rows = self.rows();
        let width = self.columns().max(last + 1);
        let patched = Patched {
            cells: self,
            columns,
        };
        Self::other(patched, rows, width).copied_if_small()
    }

    /// With NaN for each of `codes`, in these columns.
    pub fn with_gaps(self, columns: BTreeSet<usize>, codes: Vec<f64>) -> Result<Self> {
        if columns.is_empty() {
            return Ok(self);
        }
        let (rows, width) = (self.rows(), self.columns());
        let masked = Masked {
            cells: self,
            columns,
            codes,
        };
        Self::other(masked, rows, width).copied_if_small()
    }

    /// These rows: a copy if they are few, and otherwise a view.
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        let picked = Picked::new(self.clone(), rows);
        let is_small = |stored: usize| stored <= MOST_COPIED_ENTRIES;
        if picked.stored().is_some_and(is_small) {
            let copy = Compressed::of(&picked, rows.len(), self.columns())?;
            return Ok(Self::other(copy, rows.len(), self.columns()));
        }
        let view = Self::other(picked, rows.len(), self.columns());
        let is_few = rows.len() * self.columns() <= most_copied_cells(self.is_compact());
        if is_few && view.stored().is_none() {
            view.copied()
        } else {
            Ok(view)
        }
    }

    /// These columns, likewise.
    pub fn take_columns(&self, columns: &[usize]) -> Result<Self> {
        let chosen = Chosen {
            cells: self.clone(),
            columns: columns.to_vec(),
        };
        let view = Self::other(chosen, self.rows(), columns.len());
        if view.is_small() {
            view.copied()
        } else {
            Ok(view)
        }
    }

    /// A sparse matrix stays so.
    fn copied_if_small(self) -> Result<Self> {
        if self.is_small() && self.stored().is_none() {
            self.copied()
        } else {
            Ok(self)
        }
    }

    fn is_small(&self) -> bool {
        self.rows() * self.columns() <= most_copied_cells(self.is_compact())
    }

    fn copied(&self) -> Result<Self> {
        let mut values = zeros(self.rows() * self.columns())?;
        self.write_columns(0, self.rows(), &mut values);
        Ok(Self::doubles(values.into(), self.rows(), self.columns()))
    }
}

/// Some rows of a matrix.
struct Picked<'a> {
    cells: Cells<'a>,
    rows: Vec<usize>,
    /// Where each row of a sparse matrix now is, unless any was picked twice.
    places: Option<Vec<Option<u32>>>,
}

impl<'a> Picked<'a> {
    fn new(cells: Cells<'a>, rows: &[usize]) -> Self {
        let places_of = || {
            let mut places = vec![None; cells.rows()];
            let mut pairs = rows.iter().zip(0..);
            let are_distinct = pairs.all(|(&row, place)| places[row].replace(place).is_none());
            are_distinct.then_some(places)
        };
        Self {
            places: cells.stored().and_then(|_| places_of()),
            rows: rows.to_vec(),
            cells,
        }
    }
}

impl Matrix for Picked<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        let Some((places, entries)) = self.places.as_ref().zip(self.cells.entries(column)) else {
            return self.cells.gather(column, &self.rows[rows], out);
        };
        out.fill(entries.rest);
        for (row, value) in entries.iter() {
            if let Some(place) = places[row].map(|place| place as usize)
                && rows.contains(&place)
            {
                out[place - rows.start] += value;
            }
        }
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        self.cells.gather(column, &gather(&self.rows, rows), out);
    }

    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        let places = self.places.as_ref()?;
        let all = self.cells.entries(column)?;
        let mut rows = Vec::with_capacity(all.rows.len());
        let mut values = Vec::with_capacity(all.rows.len());
        for (row, value) in all.iter() {
            if let Some(place) = places[row] {
                rows.push(place);
                values.push(value);
            }
        }
        Some(Entries {
            rows: rows.into(),
            values: values.into(),
            rest: all.rest,
        })
    }

    fn stored(&self) -> Option<usize> {
        self.places.as_ref().and(self.cells.stored())
    }

    fn is_compact(&self) -> bool {
        true
    }

    fn by_columns(&self) -> Result<Option<Cells<'_>>> {
        let copy = self.cells.by_columns()?;
        copy.map(|cells| cells.take(&self.rows)).transpose()
    }
}

/// Some columns of a matrix.
struct Chosen<'a> {
    cells: Cells<'a>,
    columns: Vec<usize>,
}

impl Matrix for Chosen<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        self.cells.write(self.columns[column], rows, out);
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        self.cells.gather(self.columns[column], rows, out);
    }

    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        self.cells.entries(self.columns[column])
    }

    fn stored(&self) -> Option<usize> {
        self.cells.stored()
    }

    fn is_compact(&self) -> bool {
        true
    }
}

/// A matrix with doubles in place of some of its columns, or after them.
struct Patched<'a> {
    cells: Cells<'a>,
    columns: BTreeMap<usize, Vec<f64>>,
}

impl Matrix for Patched<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        match self.columns.get(&column) {
            Some(values) => out.copy_from_slice(&values[rows]),
            None => self.cells.write(column, rows, out),
        }
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        match self.columns.get(&column) {
            Some(values) => out.copy_from_slice(&gather(values, rows)),
            None => self.cells.gather(column, rows, out),
        }
    }

    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        (!self.columns.contains_key(&column)).then(|| self.cells.entries(column))?
    }

    fn stored(&self) -> Option<usize> {
        Some(self.cells.stored()? + self.columns.len() * self.cells.rows())
    }

    fn is_compact(&self) -> bool {
        self.cells.is_compact()
    }

    fn by_columns(&self) -> Result<Option<Cells<'_>>> {
        let copy = self.cells.by_columns()?;
        copy.map(|cells| cells.with_columns(self.columns.clone()))
            .transpose()
    }
}

/// A matrix with NaN for some numbers, in some of its columns.
struct Masked<'a> {
    cells: Cells<'a>,
    columns: BTreeSet<usize>,
    codes: Vec<f64>,
}

/// Makes each of `codes` NaN.
pub(super) fn mask(values: &mut [f64], codes: &[f64]) {
    for &code in codes {
        for value in values.iter_mut() {
            *value = if *value == code { f64::NAN } else { *value };
        }
    }
}

impl Matrix for Masked<'_> {
    fn write(&self, column: usize, rows: Range<usize>, out: &mut [f64]) {
        self.cells.write(column, rows, out);
        if self.columns.contains(&column) {
            mask(out, &self.codes);
        }
    }

    fn gather(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        self.cells.gather(column, rows, out);
        if self.columns.contains(&column) {
            mask(out, &self.codes);
        }
    }

    fn entries(&self, column: usize) -> Option<Entries<'_>> {
        let entries = self.cells.entries(column)?;
        if !self.columns.contains(&column) {
            return Some(entries);
        }
        entries.changed(|values| mask(values, &self.codes))
    }

    fn stored(&self) -> Option<usize> {
        self.cells.stored()
    }

    fn is_compact(&self) -> bool {
        self.cells.is_compact()
    }

    fn by_columns(&self) -> Result<Option<Cells<'_>>> {
        let copy = self.cells.by_columns()?;
        copy.map(|cells| cells.with_gaps(self.columns.clone(), self.codes.clone()))
            .transpose()
    }
}
