//! One module a method. Each adds a loss or a penalty to the shared solver and search.

mod auc;
mod blueprint;
mod cosso;
mod glm;
mod notices;
mod plain;
mod pliable;
mod report;
mod result;
mod rotated;
mod shrinkage;
mod squares;
mod study;
mod svm;
mod trimmed;
mod youden;

pub use auc::PenalisedAuc;
pub use blueprint::Blueprint;
pub use cosso::Cosso;
pub use glm::Glm;
pub use pliable::Pliable;
pub use result::{Coefficient, Fit, Step};
pub use shrinkage::{Cutoff, Shrinkage};
pub use svm::Svm;
pub use trimmed::{Trimmed, consistency_factor, huber_correlations};
pub use youden::{AdjustedCutoff, Initial, Optimiser, Smoothed, Smoothing, Youden};

use crate::control::Control;
use crate::data::Dataset;
use crate::error::Result;

/// A way to fit a model. Its fields are its settings.
pub trait Method {
    /// Standardises, tunes and fits, with threads, progress and cancellation under `control`.
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit>;

    /// Standardises, tunes and fits, on every core.
    fn fit(&self, data: &Dataset) -> Result<Fit> {
        self.fit_with(data, &Control::default())
    }
}
