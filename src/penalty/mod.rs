//! Penalties: their values, proximal operators and optimality conditions.

mod coordinate;
mod group;
mod regulariser;
mod separable;

pub(crate) use coordinate::Coordinate;
pub use group::GroupPenalty;
pub(crate) use regulariser::{Regulariser, Shape};
pub use separable::Penalty;
