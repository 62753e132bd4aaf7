//! Which rows each fit learns from, and which judge it.

mod deal;
mod folds;
mod plan;
mod shuffle;
mod split;

pub use folds::Folds;
pub use plan::{NumberedSplit, Plan, Resampling};
pub use split::{Population, Split};
