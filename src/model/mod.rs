//! Fitted models as plain, versioned data.
//!
//! Every method's result is the same kind of thing: named inputs, a formula for each linear
//! predictor, and a rule that turns the predictors into a prediction.

mod baseline;
mod check;
mod display;
mod file;
mod fitted;
mod formula;
mod horizon;
mod input;
mod migrate;
mod panel;
mod predict;
mod range;
mod risk;
mod rounding;
mod shift;
pub(crate) mod spelling;
mod spline;

pub use baseline::Baseline;
pub use file::MAX_MODEL_BYTES;
pub use fitted::{Model, Output};
pub use formula::{Factor, Formula, Term};
pub use input::{Input, Unseen};
pub use panel::Panel;
pub use predict::Predictions;
pub use range::Range;
pub use risk::{Calibration, Link, Zone};
pub use shift::Shift;
pub use spline::Spline;
