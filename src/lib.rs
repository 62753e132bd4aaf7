//! Small biomarker panels with honest cut-offs.
//!
//! Put markers and outcome in a [`Dataset`], set the fields of a [`Method`], and fit it. The
//! [`Fit`] holds the path, the cross-validation and a [`Model`] that predicts and saves.
//! [`validate`] gives the honest figure for how well it will work.
//!
//! ```
//! use sparsemark::ndarray::Array2;
//! use sparsemark::{Dataset, Method, Outcome, Table, Youden};
//!
//! // Cases have more of the first marker. The other two are noise.
//! let x = Array2::from_shape_fn((60, 3), |(i, j)| {
//!     ((i * (7 + 4 * j)) % 13) as f64 + if j == 0 && i % 2 == 0 { 12.0 } else { 0.0 }
//! });
//! let table = Table::new(x.view())?.with_names(["crp", "il6", "ldh"])?;
//! let data = Dataset::new(table.clone(), Outcome::binary((0..60).map(|i| i % 2 == 0)))?;
//!
//! let panel = Youden::default().fit(&data)?.panel()?;
//! println!("{panel}");
//! assert!(panel.markers().any(|(name, coefficient)| name == "crp" && coefficient > 0.0));
//! assert_eq!(panel.calls(&table)?[2], Some(true));
//! # Ok::<(), sparsemark::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod control;
mod data;
mod draft;
mod error;
mod fit;
mod loss;
pub mod measure;
mod memory;
pub mod model;
mod numeric;
mod penalty;
mod resampling;
mod scoring;
mod smoothing;
mod solver;
mod tuning;
pub mod validation;

pub use control::Control;
pub use data::{
    AtHorizon, Cell, Compressed, Dataset, FollowUp, Gaps, Label, MAX_CELLS, MAX_LEVELS,
    MOST_COPIED_CELLS, Outcome, Reading, Role, Scale, Strata, Survival, Table, Transform,
    Transforms,
};
pub use draft::Draft;
pub use error::{Error, Notice, Result, TextFault};
pub use fit::*;
pub use loss::{Family, Ties};
pub use model::{Model, Panel};
pub use ndarray;
pub use penalty::{GroupPenalty, Penalty};
pub use resampling::{Folds, Split};
pub use scoring::{Curve, CvResults, Measure};
pub use smoothing::{Bandwidth, Kernel};
pub use solver::{Apg, Evidence, Minimum, Stop};
pub use tuning::{Floors, Lambda, Tuning};
pub use validation::{evaluate, stability, validate};
