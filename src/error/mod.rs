//! What can go wrong, and what a fit wants its user to know.

mod checks;
mod kinds;
mod notice;

pub(crate) use checks::{
    LARGEST_VALUE, require, require_finite, require_horizon, require_length, require_non_negative,
    require_share,
};
pub use kinds::{Error, Result, TextFault};
pub use notice::Notice;
