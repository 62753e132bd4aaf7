//! Learning the scale of every column of a table, from its rows of positive weight.

use std::borrow::Cow;

use super::Dataset;
use super::design::CELLS_PER_TASK;
use super::matrix::Matrix;
use super::scale::{Scale, TAIL_SHARE, Transform, Transforms};
use crate::control::Control;
use crate::error::{Error, LARGEST_VALUE, Result, require};
use crate::numeric::shape::Extent;
use crate::numeric::vector::sum;

/// The rows that scales are learnt from.
struct Rows<'r> {
    data: &'r Dataset<'r>,
    /// How many have weight, and how much in all.
    used: usize,
    total: f64,
}

/// The values of a column, and their weights.
struct Sample<'s> {
    values: Cow<'s, [f64]>,
    weights: Cow<'s, [f64]>,
}

impl Rows<'_> {
    /// A sparse column whose stored cells would not fill one tail, with its empty ones as a single row.
    /// It has no body, and so no wild values either.
    fn nearly_empty(&self, column: usize) -> Option<Sample<'_>> {
        let entries = self.data.table.cells.entries(column)?;
        let stored = entries.rows.len();
        if stored as f64 >= TAIL_SHARE * self.used.saturating_sub(stored) as f64 {
            return None;
        }
        let mut weights: Vec<f64> = entries
            .iter()
            .map(|(row, _)| self.data.weights[row])
            .collect();
        weights.push(self.total - sum(&weights));
        Some(Sample {
            values: entries.distinct_cells().into(),
            weights: weights.into(),
        })
    }

    fn learn(
        &self,
        column: usize,
        transform: Transform,
        winsorize: bool,
        scratch: &mut Vec<f64>,
    ) -> Result<Scale> {
        let table = &self.data.table;
        let nearly_empty = self.nearly_empty(column);
        let winsorize = winsorize && nearly_empty.is_none();
        let Sample {
            mut values,
            mut weights,
        } = nearly_empty.unwrap_or_else(|| Sample {
            values: table.column(column),
            weights: self.data.weights.as_slice().into(),
        });
        let mut extent = Extent::of(&values);
        // Such a column is refused when it is standardised, which a limit or a logarithm would hide.
        if extent.least < -LARGEST_VALUE || extent.greatest > LARGEST_VALUE {
            return Ok(Scale::default());
        }
        if extent.has_nan || self.used < table.rows() {
            let known = values
                .iter()
                .zip(weights.iter())
                .filter(|&(value, &weight)| weight > 0.0 && !value.is_nan());
            let (known_values, known_weights): (Vec<f64>, Vec<f64>) = known.unzip();
            (values, weights) = (known_values.into(), known_weights.into());
            extent = Extent::of(&values);
        }
        if values.is_empty() {
            return Ok(Scale::default());
        }
        if transform == Transform::Log && extent.least < 0.0 {
            let row = table
                .column(column)
                .iter()
                .position(|&value| value == extent.least)
                .unwrap_or_default();
            let remedy = "A negative value has no logarithm. Use the transform 'auto', or 'none' for this column";
            return Err(Error::Value {
                column: table.name(column),
                row,
                value: extent.least,
                remedy,
            });
        }
        Ok(Scale::learn(
            &values, &weights, extent, transform, winsorize, scratch,
        ))
    }
}

/// Only markers take the usual transform, and have their wild values pulled in.
pub(super) fn learn_scales(
    data: &Dataset,
    transforms: Option<&Transforms>,
    winsorize: bool,
    is_marker: impl Fn(usize) -> bool + Sync,
    control: &Control,
) -> Result<Vec<Scale>> {
    let table = &data.table;
    let none = Transforms::default();
    let Transforms { markers, by_column } = transforms.unwrap_or(&none);
    for (&column, &transform) in by_column {
        table.require_column(column)?;
        let suits = transform != Transform::Log || table.levels(column).is_none();
        require(suits, "a column to log", "numeric", table.name(column))?;
    }
    let rows = Rows {
        data,
        used: data.weights.iter().filter(|&&weight| weight > 0.0).count(),
        total: sum(&data.weights),
    };
    let learn = |column: usize, scratch: &mut Vec<f64>| {
        let usual = if is_marker(column) {
            *markers
        } else {
            Transform::None
        };
        let transform = by_column.get(&column).copied().unwrap_or(usual);
        let winsorize = winsorize && is_marker(column);
        if table.levels(column).is_some() || (transform == Transform::None && !winsorize) {
            return Ok(Scale::default());
        }
        rows.learn(column, transform, winsorize, scratch)
    };
    let columns: Vec<usize> = (0..table.columns()).collect();
    let blocks = columns.chunks(table.cells.columns_with(CELLS_PER_TASK));
    let parts = control.try_map(blocks.collect(), |some| {
        let mut scratch = Vec::new();
        some.iter()
            .map(|&column| learn(column, &mut scratch))
            .collect::<Result<Vec<_>>>()
    })?;
    Ok(parts.concat())
}
