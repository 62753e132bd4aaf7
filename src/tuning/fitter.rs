//! What a method gives the search.

use std::ops::Range;

use crate::data::Design;
use crate::error::Result;
use crate::solver::Solution;

/// Warm starts stop this far below λ_max, where the usual grid ends.
const DEEPEST_WARM_START: f64 = 1e-4;

/// A method on one set of training rows.
pub(crate) trait Fitter: Send {
    fn design(&self) -> &Design<'_>;

    /// The number of coefficients that a column has.
    fn outputs(&self) -> usize {
        1
    }

    /// One of its fits, solved tightly.
    fn finish(&mut self, rough: &Solution) -> Result<Solution>;

    /// Frees what is large and can be had again, before it waits for other folds.
    fn rest(&mut self) {}

    /// Turns the design's predictors on `rows` into those that are scored.
    fn assemble(&self, _rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        eta
    }
}

/// A fitter whose penalty has a strength λ.
pub(crate) trait PathFitter: Fitter {
    /// The least λ at which the model is empty.
    fn lam_max(&self) -> f64;

    /// Whether a cap on markers may end its path.
    fn is_capped(&self) -> bool {
        false
    }

    /// Appends the fits at `lams` to `path`, which holds its earlier fits or the first of them. It may stop
    /// short; on an `automatic` grid, also once it saturates.
    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()>;

    /// The fit at one λ that stands alone.
    fn single(&mut self, lam: f64) -> Result<Solution>;
}

/// The settings that a search chooses among, listed from the sparsest.
pub(crate) trait Candidates<F>: Sync {
    fn count(&self) -> usize;

    /// How many neighbours are variants of one fit. They are asked for together, and the best speaks for all.
    fn variants(&self) -> usize {
        1
    }

    /// Appends the fits of the candidates `which` to those of all before them. It may stop short,
    /// and the last fit then stands for the rest.
    fn fit(&self, fitter: &mut F, fits: &mut Vec<Solution>, which: Range<usize>) -> Result<()>;
}

/// Starts a fitter on the rows with these weights: those of the numbered fold, or all.
pub(crate) type Start<'s, F> = &'s (dyn Fn(&[f64], Option<usize>) -> Result<F> + Sync);

/// Geometric steps from `lam_max` down to `lam`, since warm starts are cheaper than a cold one.
pub(crate) fn descend_to(lam_max: f64, lam: f64, ratio: f64) -> Vec<f64> {
    let least = (lam / ratio.sqrt()).max(DEEPEST_WARM_START * lam_max);
    let mut lams = Vec::new();
    let mut step = ratio * lam_max;
    while step > least {
        lams.push(step);
        step *= ratio;
    }
    lams.push(lam);
    lams
}
