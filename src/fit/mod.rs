//! One module a method. The others hold what methods share around the solver and the search.

mod auc;
mod blueprint;
mod choice;
mod context;
mod cosso;
mod details;
mod glm;
mod held_out;
mod method;
mod notices;
mod penalised_path;
mod pliable;
mod report;
mod result;
mod rotated;
mod row_products;
mod shrinkage;
mod squares;
mod step;
mod subset;
mod svm;
mod trimmed;
mod youden;

pub use auc::PenalisedAuc;
pub use blueprint::Blueprint;
pub use cosso::Cosso;
pub use details::{Details, Outliers, Trimming};
pub use glm::Glm;
pub use method::Method;
pub use pliable::Pliable;
pub use result::Fit;
pub use shrinkage::{Cutoff, Shrinkage};
pub use step::{Coefficient, Step};
pub use svm::Svm;
pub use trimmed::{Trimmed, consistency_factor, huber_correlations};
pub use youden::{AdjustedCutoff, Initial, Optimiser, Smoothed, Smoothing, Youden};
