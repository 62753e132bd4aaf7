//! Tables, outcomes, and the standardised view of them that solvers read.

mod coding;
mod dataset;
mod design;
mod outcome;
mod sketch;
mod table;
mod winsor;

pub(crate) use coding::Coded;
pub use dataset::Dataset;
pub(crate) use design::{Design, Scaling};
pub use outcome::{Label, Outcome};
pub(crate) use table::require_cells;
pub use table::{MAX_CELLS, MAX_LEVELS, Table};
