//! Proximal Newton along a path, and accelerated proximal gradient.
//!
//! From the outside in: `path` screens and checks, `newton` iterates at one λ, `step` searches along
//! one direction, and `local` finds that direction with one of the three inner solvers: `active_set`,
//! `block_descent` and `conjugate`. They all work on the one `state`, with the numbers in `thresholds`.

mod active_set;
mod apg;
mod block;
mod block_descent;
mod candidates;
mod conjugate;
mod descent;
mod gram;
mod implicit;
mod local;
mod multipliers;
mod newton;
mod objective;
mod path;
mod progress;
mod quadratic;
mod rescaling;
mod rows;
mod screen;
mod solution;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod thresholds;
mod trail;
mod working_set;

pub use apg::{Apg, Minimum};
pub(crate) use descent::descend;
pub(crate) use gram::Moments;
pub(crate) use multipliers::sharpen;
pub(crate) use objective::Objective;
pub(crate) use rescaling::Rescaling;
pub(crate) use rows::Rows;
pub(crate) use solution::{Convergence, Solution};
pub use solution::{Evidence, Stop};
pub(crate) use state::Solver;
