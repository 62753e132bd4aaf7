//! Diagnostic measures. A row is called a case when its score is at or above the cut-off, and a
//! higher score always points to a case: the direction is never chosen from the data.
//!
//! ```
//! use sparsemark::measure::{Goal, Roc};
//!
//! let roc = Roc::new(&[false, false, true, true], &[0.2, 0.6, 0.7, 0.9])?;
//! assert_eq!(roc.auc(), 1.0);
//! assert_eq!(roc.best_cutoff(Goal::default())?.youden, 1.0);
//! # Ok::<(), sparsemark::Error>(())
//! ```

mod adjusted;
mod confusion;
mod cutoff;
mod interval;
mod risk;
mod roc;
mod sample_size;
mod survival;
mod weighted;

pub use adjusted::{AdjustedRoc, Placement};
pub use confusion::Confusion;
pub(crate) use confusion::trivial_weighted_youden;
pub use cutoff::{BestCutoff, Goal, OperatingPoint};
pub(crate) use interval::ratio_estimates;
pub use interval::{AucComparison, Estimate, compare_auc};
pub use risk::{NetBenefit, Risks, risks_at_prevalence};
pub use roc::Roc;
pub use sample_size::Aim;
pub use survival::{SurvivalPoint, concordance};
pub use weighted::WeightedConfusion;
