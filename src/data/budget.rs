//! The one place where markers are counted.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::{Error, Result};

/// Which marker each column of a design belongs to, and how many markers a fit may have.
///
/// A marker is a column of the user's table, however many levels it has, or the columns of one assay.
#[derive(Clone, Default)]
pub(crate) struct Budget {
    /// A marker's columns are neighbours. One that belongs to no marker, as a covariate's, is `None`.
    owners: Arc<[Option<usize>]>,
    pub most: Option<usize>,
    /// The markers that the user made, by listing the columns of an assay.
    assays: Arc<BTreeSet<usize>>,
}

impl Budget {
    pub fn unlimited(owners: impl IntoIterator<Item = Option<usize>>) -> Self {
        Self {
            owners: owners.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn with_assays(self, assays: impl IntoIterator<Item = usize>) -> Self {
        Self {
            assays: Arc::new(assays.into_iter().collect()),
            ..self
        }
    }

    /// Whether a penalty keeps or drops two columns together: those of an assay, and under a cap those of any marker.
    pub fn are_grouped(&self, column: usize, other: usize) -> bool {
        let is_assay = || {
            self.owner(column)
                .is_some_and(|owner| self.assays.contains(&owner))
        };
        self.is_one_marker(column, other) && (self.most.is_some() || is_assay())
    }

    pub fn has_groups(&self) -> bool {
        self.most.is_some() || !self.assays.is_empty()
    }

    pub fn with_most(&self, most: Option<usize>) -> Self {
        Self {
            most,
            ..self.clone()
        }
    }

    pub fn owner(&self, column: usize) -> Option<usize> {
        self.owners.get(column).copied().flatten()
    }

    /// The markers among these rising columns.
    pub fn count(&self, columns: impl IntoIterator<Item = usize>) -> usize {
        let mut markers: Vec<usize> = columns
            .into_iter()
            .filter_map(|column| self.owner(column))
            .collect();
        markers.dedup();
        markers.len()
    }

    pub fn allows(&self, columns: impl IntoIterator<Item = usize>) -> bool {
        self.most.is_none_or(|most| self.count(columns) <= most)
    }

    /// Refuses columns that are forced in, if they alone are over the budget.
    pub fn require_room(&self, forced: impl IntoIterator<Item = usize>) -> Result<()> {
        let forced = self.count(forced);
        match self.most {
            Some(most) if forced > most => Err(Error::ForcedOverBudget { forced, most }),
            _ => Ok(()),
        }
    }

    /// Whether two columns belong to one marker.
    pub fn is_one_marker(&self, column: usize, other: usize) -> bool {
        self.owner(column).is_some() && self.owner(column) == self.owner(other)
    }
}
