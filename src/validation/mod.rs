//! An honest figure for a whole recipe: it is fitted afresh on each split, and judged on the rows held out.
//!
//! [`validate`] does that for any [`Method`](crate::Method). For fits that run elsewhere, take the
//! splits from [`Resampling`] and give what each fit said to an [`Assessor`]. [`evaluate`] judges a locked model.

mod assessor;
mod binary;
mod correlates;
mod counts;
mod intervals;
mod pooled;
mod run;
mod stability;
mod summary;

pub use crate::resampling::{NumberedSplit, Plan, Population, Resampling};
pub use assessor::{Assessment, Assessor, HeldOut};
pub use correlates::{Correlate, correlates};
pub use intervals::{MeanOfSplits, Overlap};
pub use run::{Validation, evaluate, validate, validate_with};
pub use stability::{Halving, Stable, q_values, stability};
pub use summary::Summary;
