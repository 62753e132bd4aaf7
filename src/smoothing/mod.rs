//! Kernels and bandwidths for the smoothed Youden index.

mod bandwidth;
mod kernel;

pub use bandwidth::Bandwidth;
pub(crate) use bandwidth::{FLOOR, Sample};
pub use kernel::Kernel;
