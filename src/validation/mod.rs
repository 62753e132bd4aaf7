//! An honest figure for a whole recipe: it is fitted afresh on each split, and judged on the rows held out.
//!
//! [`validate`] does that for any [`Method`](crate::Method). For fits that run elsewhere, take the
//! splits from [`Resampling`] and give what each fit said to an [`Assessor`].

mod assessor;
mod intervals;
mod run;
mod summary;

pub use crate::resampling::{NumberedSplit, Plan, Population, Resampling};
pub use assessor::{Assessment, Assessor, HeldOut};
pub use intervals::{MeanOfSplits, Overlap};
pub use run::{Validation, validate, validate_with};
pub use summary::Summary;
