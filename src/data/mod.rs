//! Tables, outcomes, and the standardised view of them that solvers read.

mod assays;
mod budget;
mod coded_matrix;
mod codes;
mod coding;
mod dataset;
mod design;
mod horizon;
mod leaks;
mod matrix;
mod outcome;
mod reading;
mod scale;
mod scales;
mod sketch;
mod storage;
mod survey;
mod survival;
mod table;
mod views;

pub(crate) use budget::Budget;
pub(crate) use codes::refuse_codes_from;
pub use coding::Role;
pub(crate) use coding::{Coded, Coding, Plan};
pub use dataset::Dataset;
pub(crate) use design::{Design, alike};
pub use horizon::AtHorizon;
pub(crate) use matrix::claim_cells;
pub use matrix::{MAX_CELLS, MOST_COPIED_CELLS};
pub use outcome::{Label, Outcome};
pub use reading::Reading;
pub use scale::{Scale, Transform, Transforms};
pub use storage::{Cell, Compressed};
pub(crate) use survey::Scaling;
pub use survival::{FollowUp, Strata, Survival};
pub use table::{Gaps, MAX_LEVELS, Table};
