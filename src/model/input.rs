//! A model's columns, and the steps from their cells to the numbers in its formulas.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::spelling::alike;
use crate::data::{Reading, Role, Scale, Table, fill_gaps};
use crate::error::{Error, Result};

/// A column that a model reads. Its cells go through `reading`, `fill` and `scale`, in that order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Input {
    /// Its name.
    pub name: String,
    /// What it is to the model.
    pub role: Role,
    /// Its levels, if it is categorical.
    pub levels: Option<Vec<String>>,
    /// Its rules for detection limits, and its codes for missing.
    pub reading: Reading,
    /// What stands for a missing value, if the fit imputed: a number in the column's own units, or
    /// the position of a level.
    pub fill: Option<f64>,
    /// Its limits, and whether it is logged.
    pub scale: Scale,
    /// On each side of zero, the nearest classic code for a missing value that its training rows came nowhere
    /// near. That and the codes beyond it are refused in new rows. A trusted column has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nearest_codes: Vec<f64>,
}

/// What a level that the model has not seen gives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    /// An error.
    #[default]
    Error,
    /// No result for its row. It is never imputed.
    Null,
}

/// An input's cells as numbers or as positions among its levels, before any is filled.
pub(super) struct Cells<'t> {
    /// NaN where a cell is missing.
    pub values: Cow<'t, [f64]>,
    pub unseen_rows: Vec<usize>,
}

impl Input {
    /// A numeric column that is taken as it is.
    pub(crate) fn plain(name: impl Into<String>, role: Role) -> Self {
        Self {
            name: name.into(),
            role,
            levels: None,
            reading: Reading::default(),
            fill: None,
            scale: Scale::default(),
            nearest_codes: Vec::new(),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        let suits_kind = match &self.levels {
            None => self.scale.is_valid() && self.fill.is_none_or(f64::is_finite),
            Some(levels) => {
                let is_position =
                    |fill: f64| fill.fract() == 0.0 && (0.0..levels.len() as f64).contains(&fill);
                let are_distinct = levels.iter().collect::<HashSet<_>>().len() == levels.len();
                are_distinct && self.scale.is_identity() && self.fill.is_none_or(is_position)
            }
        };
        suits_kind && self.reading.check().is_ok()
    }

    /// Reads the column at `position` of `table`. Levels are matched by label, however it is spelt.
    pub(super) fn read<'t>(
        &self,
        table: &'t Table,
        position: usize,
        unseen: Unseen,
    ) -> Result<Cells<'t>> {
        match (&self.levels, table.levels(position)) {
            (None, None) => {
                let values = self.reading.numbers(table, position)?;
                if let Some(row) = values.iter().position(|value| value.is_infinite()) {
                    let remedy = "Replace infinite values";
                    return Err(Error::Value {
                        column: self.name.clone(),
                        row,
                        value: values[row],
                        remedy,
                    });
                }
                Ok(Cells {
                    values,
                    unseen_rows: Vec::new(),
                })
            }
            (Some(known), Some(found)) => {
                self.read_levels(&table.column(position), known, found, unseen)
            }
            (known, _) => {
                let kind = if known.is_some() {
                    "categorical"
                } else {
                    "numeric"
                };
                Err(Error::ColumnKind {
                    column: self.name.clone(),
                    kind,
                })
            }
        }
    }

    fn read_levels(
        &self,
        codes: &[f64],
        known: &[String],
        found: &[String],
        unseen: Unseen,
    ) -> Result<Cells<'static>> {
        let place = |level: &String| match known.iter().position(|own| own == level) {
            Some(place) => Some(place as f64),
            None if self.reading.means_missing(level) => Some(f64::NAN),
            None => alike(level, known).map(|place| place as f64),
        };
        let places: Vec<Option<f64>> = found.iter().map(place).collect();
        let mut values = codes.to_vec();
        let mut unseen_rows = Vec::new();
        for (row, code) in values
            .iter_mut()
            .enumerate()
            .filter(|(_, code)| !code.is_nan())
        {
            let level = *code as usize;
            *code = places[level].unwrap_or(0.0);
            if places[level].is_none() {
                if unseen == Unseen::Error {
                    return Err(Error::UnseenLevel {
                        column: self.name.clone(),
                        level: found[level].clone(),
                        row,
                    });
                }
                unseen_rows.push(row);
            }
        }
        Ok(Cells {
            values: values.into(),
            unseen_rows,
        })
    }

    /// Fills `values`, which have been read, and puts them on this input's scale.
    pub(crate) fn prepare<'t>(&self, mut values: Cow<'t, [f64]>) -> Cow<'t, [f64]> {
        if let Some(fill) = self.fill {
            fill_gaps(values.to_mut(), fill);
        }
        if !self.scale.is_identity() {
            self.scale.apply(values.to_mut());
        }
        values
    }
}
