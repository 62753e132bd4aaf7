//! Measures of held-out fit.
//!
//! A method's `Scorer` says what its linear predictors mean. `FoldScores` takes the measures on one
//! fold, and `CvScorer` joins the folds into curves.

mod curve;
mod cv;
mod fold;
mod margins;
mod measure;
mod plan;
mod rows;
mod scorer;

pub use curve::{Curve, CvResults};
pub(crate) use cv::CvScorer;
pub(crate) use fold::FoldScores;
pub(crate) use margins::{Margins, Spread, weights_by_class};
pub use measure::Measure;
pub(crate) use measure::Sums;
pub(crate) use plan::Scoring;
pub(crate) use scorer::{
    Cut, LikelihoodScorer, MarginScorer, Pooling, RowLosses, Scorer, likelihood_losses,
};
