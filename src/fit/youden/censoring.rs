//! The censoring weights of each fold, for a panel at a horizon.

use crate::data::{Dataset, Survival};
use crate::error::Result;
use crate::fit::context::{FitContext, Reweighted};
use crate::resampling::Split;

/// The survival times behind a fit's two classes.
pub(super) struct Censoring<'c> {
    pub survival: &'c Survival,
    pub data: &'c Dataset<'c>,
}

impl Censoring<'_> {
    /// A row that was censored before the horizon is in no fold, so it tells every fold of censoring.
    pub fn by_part(&self, context: &FitContext) -> Result<Reweighted> {
        let known = &context.data.weights;
        let of_fold = |split: &Split| {
            let mut weights = split.training_weights(&self.data.weights);
            for row in (0..known.len()).filter(|&row| known[row] == 0.0) {
                weights[row] = self.data.weights[row];
            }
            Ok(self.survival.at_horizon(&weights)?.weights)
        };
        Ok(Reweighted {
            all: known.clone(),
            by_fold: context.splits.iter().map(of_fold).collect::<Result<_>>()?,
        })
    }
}
