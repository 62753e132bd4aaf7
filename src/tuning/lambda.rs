//! A search whose candidates are the strengths of one penalty.

use std::ops::Range;

use super::fitter::{Candidates, Fitter, PathFitter, Start};
use super::search::{Run, Search};
use super::settings::{Lambda, Tuning};
use crate::error::{Error, Result};
use crate::numeric::order::distinct;
use crate::solver::Solution;

/// This many halvings of one step part markers whose gradients differ by a part in ten thousand.
const BISECTIONS: usize = 10;
/// The share of the way back from the brink, where a tighter solution could let the next marker in.
const STEP_BACK: f64 = 0.1;

/// A geometric grid down from λ_max.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub length: usize,
    /// Its last value, as a share of its first.
    pub depth: f64,
}

impl Grid {
    fn lams(self, lam_max: f64) -> Vec<f64> {
        let last = (self.length - 1).max(1) as f64;
        (0..self.length)
            .map(|at| lam_max * self.depth.powf(at as f64 / last))
            .collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct PathSearch<'s> {
    pub search: Search<'s>,
    pub tuning: &'s Tuning,
    /// The method's own, for what `tuning` leaves out.
    pub grid: Grid,
    /// Whether a listed grid is the method's and not the user's, so that patience may end it.
    pub owns_listed_grid: bool,
}

/// Whether an automatic grid went far enough.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum GridEnd {
    Enough,
    /// It ran out at its best fit, with the held-out measure all but level.
    BestIsLast,
    /// It ran out with the held-out measure still improving.
    StillGaining,
}

pub(crate) struct Strengths<'s> {
    asked: &'s Lambda,
    pub lams: Vec<f64>,
}

impl<F: PathFitter> Candidates<F> for Strengths<'_> {
    fn count(&self) -> usize {
        self.lams.len()
    }

    fn fit(&self, fitter: &mut F, fits: &mut Vec<Solution>, which: Range<usize>) -> Result<()> {
        match self.asked {
            Lambda::Fixed(lam) => fits.push(fitter.single(*lam)?),
            Lambda::Grid(_) => fitter.extend(fits, &self.lams[which], false)?,
            Lambda::Auto => {
                fitter.extend(fits, &self.lams[which.clone()], true)?;
                let last = fits.len().saturating_sub(1);
                if let Some(&[within, beyond]) = self.lams[..which.end].get(last..last + 2)
                    && fitter.is_capped()
                {
                    fill_cap(fitter, fits, within, beyond)?;
                }
            }
        }
        Ok(())
    }
}

/// A cap on markers can end a path while it is still empty, if several enter between one λ that is
/// `within` it and the next. This appends the fullest fit between them that the cap allows.
fn fill_cap(
    fitter: &mut impl PathFitter,
    fits: &mut Vec<Solution>,
    mut within: f64,
    mut beyond: f64,
) -> Result<()> {
    let columns = fitter.design().columns();
    let outputs = fitter.outputs();
    let size = |fit: Option<&Solution>| fit.map(|fit| fit.support(columns, outputs).len());
    let has_grown = |fits: &[Solution]| size(fits.last()) > size(fits.first());
    if has_grown(fits) {
        return Ok(());
    }
    let length = fits.len();
    let start = within;
    for _ in 0..BISECTIONS {
        let middle = (within * beyond).sqrt();
        fitter.extend(fits, &[middle], false)?;
        if fits.len() > length {
            within = middle;
        } else {
            beyond = middle;
        }
        fits.truncate(length);
    }
    let lam = within * (start / within).powf(STEP_BACK);
    fitter.extend(fits, &[lam], false)?;
    if !has_grown(fits) {
        fits.truncate(length);
    }
    Ok(())
}

impl PathSearch<'_> {
    fn strengths(&self, lam_max: f64) -> Strengths<'_> {
        let grid = Grid {
            length: self.tuning.n_lam.unwrap_or(self.grid.length),
            depth: self.tuning.lam_min_ratio.unwrap_or(self.grid.depth),
        };
        let lams = match &self.tuning.lam {
            Lambda::Fixed(lam) => vec![*lam],
            Lambda::Grid(lams) => distinct(lams.clone()).into_iter().rev().collect(),
            Lambda::Auto if lam_max > 0.0 => grid.lams(lam_max),
            // No column can enter, so any λ gives the one fit.
            Lambda::Auto => vec![1.0],
        };
        Strengths {
            asked: &self.tuning.lam,
            lams,
        }
    }

    pub fn run<F: PathFitter>(&self, start: Start<F>) -> Result<Run<F>> {
        self.run_over(start, F::lam_max, |strengths| strengths)
    }

    /// As `run`, for candidates that are made from the strengths.
    pub fn run_over<'c, F: Fitter, C: Candidates<F>>(
        &'c self,
        start: Start<F>,
        lam_max: impl Fn(&F) -> f64,
        candidates: impl Fn(Strengths<'c>) -> C,
    ) -> Result<Run<F>> {
        let fitter = start(self.search.weights, None)?;
        let strengths = self.strengths(lam_max(&fitter));
        let first = strengths.lams[0];
        let is_automatic = self.tuning.lam == Lambda::Auto;
        let mut search = self.search;
        if !is_automatic && !self.owns_listed_grid {
            search.patience = None;
        }
        let mut run = search.run(fitter, &candidates(strengths), start)?;
        let is_listed = matches!(self.tuning.lam, Lambda::Grid(_));
        if is_listed && run.path.first().is_some_and(|fit| fit.lam != first) {
            return Err(Error::GridOverBudget);
        }
        run.is_exhausted &= is_automatic;
        Ok(run)
    }
}

impl<F> Run<F> {
    pub fn grid_end(&self) -> GridEnd {
        match self.results.curves.first() {
            Some(curve) if self.is_exhausted && curve.is_best_at_end() => {
                if curve.is_still_gaining() {
                    GridEnd::StillGaining
                } else {
                    GridEnd::BestIsLast
                }
            }
            _ => GridEnd::Enough,
        }
    }
}
