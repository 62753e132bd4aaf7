//! Columns that are bought together.

use std::collections::BTreeMap;

use super::table::Table;
use crate::error::{Result, require};

/// For each column of an assay, that assay's first column, which stands for it.
pub(crate) struct Assays(BTreeMap<usize, usize>);

impl Assays {
    pub fn new(
        assays: &[Vec<usize>],
        table: &Table,
        is_marker: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let mut firsts = BTreeMap::new();
        for columns in assays {
            let first = columns.iter().copied().min().unwrap_or_default();
            for &column in columns {
                table.require_column(column)?;
                require(
                    is_marker(column),
                    "a column of an assay",
                    "a marker, and no covariate",
                    table.name(column),
                )?;
                let is_new = firsts.insert(column, first).is_none();
                require(
                    is_new,
                    "a column of an assay",
                    "one that no other assay has",
                    table.name(column),
                )?;
            }
        }
        Ok(Self(firsts))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, column: usize) -> bool {
        self.0.contains_key(&column)
    }

    /// The column that stands for this one's marker.
    pub fn marker_of(&self, column: usize) -> usize {
        self.0.get(&column).copied().unwrap_or(column)
    }

    pub fn markers(&self) -> impl Iterator<Item = usize> {
        self.0.values().copied()
    }
}
