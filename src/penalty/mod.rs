//! Penalties: their values, proximal operators and optimality conditions.

mod group;
mod regulariser;
mod separable;

pub use group::GroupPenalty;
pub(crate) use regulariser::{Coordinate, Regulariser, Shape};
pub use separable::Penalty;
