//! Losses. A loss sees the linear predictors, never the design.
//!
//! Predictors come as one run of the rows for each output, and rows of zero weight take no part.

mod cox;
mod family;
mod gaussian;
mod huberised;
mod interface;
mod likelihood;
mod logistic;
mod modified;
mod multinomial;
mod poisson;
mod quantile;
mod response;
mod risk_means;
mod risk_sets;
mod youden;

pub(crate) use cox::Cox;
pub use family::Family;
pub(crate) use gaussian::Gaussian;
pub(crate) use huberised::Huberised;
pub(crate) use interface::{Curvature, Loss, Smoothness};
pub(crate) use likelihood::Plateau;
pub(crate) use modified::{Modified, combine};
pub(crate) use quantile::SmoothQuantile;
pub(crate) use response::Response;
pub use risk_sets::Ties;
pub(crate) use youden::{Widths, YoudenLoss};
