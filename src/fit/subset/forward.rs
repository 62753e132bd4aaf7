//! Which columns take part in a forward selection.

use super::pool::{Constants, Marker, Pool, Route, steepest};
use crate::control::Control;
use crate::data::{Budget, Design};
use crate::error::Result;

/// Only the markers with the steepest first gradients take part, so that a step costs the same on any width.
const POOL: usize = 400;

/// How many markers take part in a search for panels of up to `most`.
pub(super) fn pool_size(most: usize) -> usize {
    POOL.max(most.saturating_mul(2))
}

/// What every set of training rows shares.
pub(in crate::fit) struct Forward<'a> {
    pub design: &'a Design<'a>,
    pub budget: &'a Budget,
    pub constants: Constants<'a>,
    control: &'a Control,
    /// The columns that every panel has, covariates among them.
    given: Vec<usize>,
    /// The markers that may join.
    markers: Vec<Marker>,
}

impl<'a> Forward<'a> {
    /// A factor of zero forces a column in, and infinity leaves it out.
    pub fn new(
        design: &'a Design<'a>,
        budget: &'a Budget,
        factors: &[f64],
        constants: Constants<'a>,
        control: &'a Control,
    ) -> Self {
        let is_usable = |&j: &usize| factors[j].is_finite() && design.inverse_scale(j) > 0.0;
        let is_given = |&j: &usize| factors[j] == 0.0 || budget.owner(j).is_none();
        let (given, free): (Vec<usize>, Vec<usize>) =
            (0..design.columns()).filter(is_usable).partition(is_given);
        // Each further level fits some noise too, so a categorical marker must gain more.
        let marker = |columns: &[usize]| Marker {
            columns: columns.to_vec(),
            cost: factors[columns[0]].powi(2) * (columns.len() as f64).sqrt(),
        };
        let markers = free
            .chunk_by(|&a, &b| budget.is_one_marker(a, b))
            .map(marker)
            .collect();
        Self {
            design,
            budget,
            constants,
            control,
            given,
            markers,
        }
    }

    /// How many markers may be chosen among.
    pub fn free(&self) -> usize {
        self.markers.len()
    }

    /// How many markers every panel has.
    pub fn forced(&self) -> usize {
        self.budget.count(self.given.iter().copied())
    }

    /// The markers that take part on one set of training rows, by their gradients along `route`.
    pub fn pool(&self, route: Route, most: usize) -> Result<Pool<'_>> {
        self.pool_of(route, pool_size(most))
    }

    pub(super) fn pool_of(&self, route: Route, size: usize) -> Result<Pool<'_>> {
        if self.markers.len() <= size {
            return Ok(self.whole_pool());
        }
        let slopes = self.copied_pool(&[])?.first_slopes(route)?;
        let markers: Vec<&Marker> = self.markers.iter().collect();
        let places = steepest(self.design, self.constants.limits, &markers, &slopes, size);
        self.copied_pool(&places)
    }

    fn whole_pool(&self) -> Pool<'_> {
        Pool {
            design: self.design.clone(),
            origins: (0..=self.design.columns()).collect(),
            limits: self.constants.limits.to_vec(),
            given: self.given.clone(),
            markers: self.markers.clone(),
            forced: self.forced(),
            constants: self.constants,
            control: self.control,
        }
    }

    /// A pool whose few columns lie side by side, so that they stay in cache.
    fn copied_pool(&self, places: &[usize]) -> Result<Pool<'_>> {
        let pooled = || places.iter().map(|&at| &self.markers[at]);
        let mut origins = self.given.clone();
        origins.extend(pooled().flat_map(|marker| &marker.columns));
        origins.sort_unstable();
        let renumbered = |columns: &[usize]| -> Vec<usize> {
            columns
                .iter()
                .map(|&j| origins.partition_point(|&other| other < j))
                .collect()
        };
        let given = renumbered(&self.given);
        let markers = pooled()
            .map(|marker| Marker {
                columns: renumbered(&marker.columns),
                cost: marker.cost,
            })
            .collect();
        let design = self.design.of_columns(&origins)?;
        let limits = origins
            .iter()
            .filter_map(|&j| self.constants.limits.get(j).copied())
            .collect();
        origins.push(self.design.columns());
        Ok(Pool {
            design,
            origins,
            limits,
            given,
            markers,
            forced: self.forced(),
            constants: self.constants,
            control: self.control,
        })
    }
}
