//! The path driver, proximal Newton with its two inner solvers, and accelerated proximal gradient.

mod active_set;
mod apg;
mod block_descent;
mod conjugate;
mod descent;
mod gram;
mod local;
mod multipliers;
mod newton;
mod objective;
mod path;
mod rows;
mod screen;
mod solution;
mod step;
mod trail;

pub use apg::{Apg, Minimum};
pub(crate) use descent::descend;
pub(crate) use gram::Moments;
pub(crate) use multipliers::sharpen;
pub(crate) use newton::Solver;
pub(crate) use objective::Objective;
pub(crate) use rows::Rows;
pub(crate) use solution::{Convergence, Solution};
pub use solution::{Evidence, Stop};
