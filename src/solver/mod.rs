//! The path driver, proximal Newton with its two inner solvers, and accelerated proximal gradient.

mod active_set;
mod apg;
mod block_descent;
mod conjugate;
mod descent;
mod gram;
mod local;
mod newton;
mod objective;
mod path;
mod rows;
mod solution;
mod trail;

pub use apg::{Apg, Minimum};
pub(crate) use descent::descend;
pub(crate) use gram::Moments;
pub(crate) use newton::Solver;
pub(crate) use objective::Objective;
pub(crate) use rows::Rows;
pub(crate) use solution::Convergence;
pub(crate) use solution::Solution;
pub use solution::{Evidence, Stop};
