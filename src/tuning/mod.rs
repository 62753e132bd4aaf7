//! The one cross-validation engine: `search` takes any list of candidates, of which `lambda` makes a path.

mod fitter;
mod floors;
mod lambda;
mod record;
mod search;
mod settings;

pub(crate) use fitter::{Candidates, Fitter, PathFitter, descend_to};
pub use floors::Floors;
pub(crate) use lambda::{Grid, GridEnd, PathSearch, Strengths};
pub(crate) use search::{Run, Search};
pub use settings::{Lambda, Tuning};
