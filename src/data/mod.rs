//! Tables, outcomes, and the standardised view of them that solvers read.

mod assays;
mod budget;
mod codes;
mod coding;
mod dataset;
mod design;
mod horizon;
mod leaks;
mod outcome;
mod reading;
mod scale;
mod sketch;
mod survival;
mod table;

pub(crate) use budget::Budget;
pub use coding::Role;
pub(crate) use coding::{Coded, Coding, Plan};
pub use dataset::Dataset;
pub(crate) use design::{CELLS_PER_TASK, Design, Scaling, alike};
pub use horizon::AtHorizon;
pub use outcome::{Label, Outcome};
pub use reading::Reading;
pub use scale::{Scale, Transform, Transforms};
pub use survival::{FollowUp, Strata, Survival};
pub(crate) use table::require_cells;
pub use table::{MAX_CELLS, MAX_LEVELS, Table};
