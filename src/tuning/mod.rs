//! Folds, measures of held-out fit, and the one cross-validation engine.

mod curve;
mod folds;
mod judge;
mod measure;
mod part;
mod search;
mod settings;

pub use curve::{Curve, CvResults};
pub use folds::{Folds, Split};
pub(crate) use judge::{Cut, Judge, Sheet};
pub use measure::Measure;
pub(crate) use search::{End, Run, Search, Tracer, descend_to};
pub use settings::{Lambda, Tuning};
