//! Panels of at most k markers.
//!
//! Inside each fold, markers are eliminated from a dense fit along two routes. Under a heavy ridge
//! those that are good on their own remain, which is steady on small, noisy tables. Under a light
//! one, those that work together do. Held-out rows decide between the routes, and then the size.

use std::collections::BTreeSet;
use std::ops::Range;

use super::path::YoudenPath;
use super::penalised::Paths;
use super::problem::Problem;
use crate::data::Design;
use crate::error::Result;
use crate::fit::choice::{Choice, Variant};
use crate::loss::{Loss, Widths, YoudenLoss};
use crate::numeric::cholesky::Cholesky;
use crate::numeric::dense::Square;
use crate::numeric::order::ascending;
use crate::numeric::vector::{add_scaled, mean_and_sd};
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::scoring::{Cut, Scoring};
use crate::solver::Solution;
use crate::tuning::{Candidates, Fitter, descend_to};

/// The ridge on `β / h` of the steady route and of the joint one.
const RIDGES: [f64; 2] = [1.0, 0.02];
/// By how many standard errors the joint route must win.
const GATE: f64 = 0.5;
/// By how many standard errors a smaller panel must beat the largest allowed.
const SMALLER_BY: f64 = 0.25;
/// The dense fit: its least number of markers, and its elastic net's mix.
const POOL: usize = 40;
const POOL_L1_RATIO: f64 = 0.25;
/// Its path only gathers markers, so it is coarse.
const POOL_DEPTH: f64 = 0.01;
const POOL_RATIO: f64 = 0.87;

/// Panels that were found beforehand, route after route and by rising size.
pub(super) struct Proposals<'a> {
    problem: Problem<'a>,
    panels: Vec<Solution>,
}

/// Each size up to this, by each route.
struct Sizes(usize);

impl Candidates<Proposals<'_>> for Sizes {
    fn count(&self) -> usize {
        RIDGES.len() * self.0
    }

    fn fit(
        &self,
        proposals: &mut Proposals,
        fits: &mut Vec<Solution>,
        which: Range<usize>,
    ) -> Result<()> {
        fits.extend_from_slice(&proposals.panels[which]);
        Ok(())
    }
}

impl Fitter for Proposals<'_> {
    fn design(&self) -> &Design<'_> {
        &self.problem.design
    }

    /// The ridge only steered the search, so a panel's objective is its index alone.
    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let Problem {
            is_case,
            weights,
            smoothing,
            widths,
            ..
        } = &self.problem;
        let index = YoudenLoss::new(
            is_case,
            weights,
            smoothing.weight,
            smoothing.kernel,
            *widths,
        );
        let loss = index.evaluate(&self.problem.margins(rough), &mut vec![0.0; weights.len()]);
        Ok(Solution {
            loss,
            objective: loss,
            ..rough.clone()
        })
    }
}

/// For each size from 1 to `most`, the last of `fits` that is no larger.
fn by_size(problem: &Problem, fits: &[Solution], most: usize) -> Vec<Solution> {
    let sizes: Vec<usize> = fits.iter().map(|fit| problem.markers(fit)).collect();
    (1..=most)
        .map(|size| fits[sizes.iter().rposition(|&own| own <= size).unwrap_or(0)].clone())
        .collect()
}

/// The last fit with at most `most` markers on the path of an elastic net.
fn dense_fit(problem: &Problem, most: usize) -> Result<Solution> {
    let penalty = Penalty::ElasticNet {
        l1_ratio: POOL_L1_RATIO,
    };
    let mut path = YoudenPath::new(Problem {
        budget: problem.budget.with_most(Some(most)),
        penalty,
        ..problem.clone()
    })?;
    let lams = descend_to(path.null.lam, POOL_DEPTH * path.null.lam, POOL_RATIO);
    Ok(path.follow_guide(&lams, true)?.pop().unwrap_or(path.null))
}

/// Drops from `dense` the markers whose loss costs least, refitting under `ridge` as it goes.
fn eliminate(
    problem: &Problem,
    dense: &Solution,
    ridge: f64,
    most: usize,
) -> Result<Vec<Solution>> {
    let Problem {
        design,
        is_case,
        weights,
        smoothing,
        budget,
        ..
    } = problem;
    // A marker with one level in the dense fit brings its others.
    let support = dense.support(design.columns(), 1);
    let markers: BTreeSet<usize> = support.iter().filter_map(|&j| budget.owner(j)).collect();
    let is_kept = |j: usize| {
        budget
            .owner(j)
            .map_or(support.contains(&j), |marker| markers.contains(&marker))
    };
    let columns: Vec<usize> = (0..design.columns())
        .filter(|&j| is_kept(j) && !problem.regulariser.is_excluded(j))
        .collect();
    let width = smoothing.bandwidth.least();
    let ridge = ridge / (width * smoothing.kernel.sd()).powi(2);
    let loss = YoudenLoss::new(
        is_case,
        weights,
        0.5,
        smoothing.kernel,
        Widths::Fixed([width; 2]),
    );
    let mut regulariser = Regulariser::new(
        Shape::Separable(Penalty::ElasticNet { l1_ratio: 0.0 }),
        vec![1.0; columns.len()],
        1,
    );
    regulariser.intercepts = problem.regulariser.intercepts.clone();
    let convergence = crate::solver::Convergence {
        tol: problem.convergence.tol.max(1e-3),
        ..problem.convergence
    };
    let (mut solver, _) = Problem {
        design: design.subset(&columns, &(0..design.rows()).collect::<Vec<_>>()),
        convergence,
        ..problem.clone()
    }
    .solver(loss, regulariser.clone())?;
    let column_of = |at: usize| columns.get(at).copied().unwrap_or(design.columns());
    let mut terms: Vec<(usize, f64)> = dense
        .terms
        .iter()
        .map(|&(j, b)| (columns.partition_point(|&own| own < j), b))
        .collect();
    let mut fits = Vec::new();
    loop {
        solver.set_regulariser(regulariser.clone(), &terms);
        let fit = solver.solve(ridge)?;
        terms.clone_from(&fit.terms);
        let fit = Solution {
            terms: terms.iter().map(|&(at, b)| (column_of(at), b)).collect(),
            ..fit
        };
        let size = problem.markers(&fit);
        // The positions in `terms` of each marker that may go, and its penalty factor.
        let positions: Vec<usize> = (0..terms.len()).collect();
        let mut movable: Vec<(&[usize], f64)> = positions
            .chunk_by(|&a, &b| budget.is_one_marker(fit.terms[a].0, fit.terms[b].0))
            .filter(|own| budget.owner(fit.terms[own[0]].0).is_some())
            .map(|own| (own, problem.regulariser.factors[fit.terms[own[0]].0]))
            .filter(|&(_, factor)| factor > 0.0)
            .collect();
        fits.push(fit);
        if size <= 1 || movable.is_empty() {
            fits.reverse();
            return Ok(fits);
        }
        let hessian = solver.hessian(&terms.iter().map(|term| term.0).collect::<Vec<_>>());
        let own_ridge = |i: usize, j: usize| {
            if i == j && terms[i].0 < columns.len() {
                ridge
            } else {
                0.0
            }
        };
        let mut inverse = Cholesky::invert(&Square::from_fn(terms.len(), |i, j| {
            hessian.column(j)[i] + own_ridge(i, j)
        }));
        // Far from the sizes wanted, several go on the quadratic model alone before the next refit.
        for _ in 0..size
            .saturating_sub(most)
            .div_ceil(2)
            .min(size / 3)
            .clamp(1, movable.len())
        {
            let cost = |&(own, factor): &(&[usize], f64)| {
                own.iter()
                    .map(|&i| terms[i].1.powi(2) / inverse.column(i)[i])
                    .sum::<f64>()
                    / factor.powi(2)
            };
            let cheapest = ascending(&movable.iter().map(cost).collect::<Vec<_>>())[0];
            for &gone in movable.remove(cheapest).0 {
                let (column, b) = (inverse.column(gone).to_vec(), terms[gone].1);
                for (i, share) in column.iter().map(|entry| entry / column[gone]).enumerate() {
                    terms[i].1 -= b * share;
                    add_scaled(inverse.column_mut(i), -share, &column);
                }
                let marker = column_of(terms[gone].0);
                let levels =
                    (0..columns.len()).filter(|&at| budget.is_one_marker(columns[at], marker));
                levels.for_each(|at| regulariser.factors[at] = f64::INFINITY);
            }
        }
    }
}

/// Gives a panel a set spread within classes, so that all routes are smoothed alike when judged.
fn calibrate(problem: &Problem, mut fit: Solution) -> Solution {
    let Problem {
        is_case,
        weights,
        smoothing,
        ..
    } = problem;
    let margins = problem.margins(&fit);
    let spread = |case: bool| {
        mean_and_sd(
            &margins,
            &weights
                .iter()
                .zip(is_case)
                .map(|(w, &own)| w * f64::from(own == case))
                .collect::<Vec<_>>(),
        )
        .1
    };
    let within = spread(false)
        .hypot(spread(true))
        .max(0.1 * mean_and_sd(&margins, weights).1);
    if fit.support(problem.design.columns(), 1).is_empty() || within == 0.0 {
        return fit;
    }
    if smoothing.weight != 0.5 && !problem.regulariser.intercepts.is_empty() {
        let cutoff = Cut::Youden.find(is_case, &margins, weights, smoothing.weight);
        let constant = fit
            .terms
            .pop_if(|term| term.0 == problem.design.columns())
            .map_or(0.0, |term| term.1);
        fit.terms.push((
            problem.design.columns(),
            constant - cutoff.clamp(-1e3 * within, 1e3 * within),
        ));
    }
    let scale = 2.0 * smoothing.bandwidth.least() * smoothing.kernel.sd() / within;
    fit.terms.iter_mut().for_each(|term| term.1 *= scale);
    fit
}

fn propose(problem: Problem<'_>, most: usize) -> Result<Proposals<'_>> {
    let (dense, mut panels) = (dense_fit(&problem, POOL.max(2 * most))?, Vec::new());
    for ridge in RIDGES {
        let fits = by_size(&problem, &eliminate(&problem, &dense, ridge, most)?, most);
        panels.extend(fits.into_iter().map(|fit| calibrate(&problem, fit)));
    }
    Ok(Proposals { problem, panels })
}

pub(super) fn tune<'a>(
    paths: &Paths<'_, 'a>,
    scoring: &Scoring,
    most: usize,
) -> Result<Choice<Proposals<'a>>> {
    let start = |weights: &[f64], fold| {
        propose(
            paths.problem(Penalty::Lasso, paths.settings.fixed_tau(), weights, fold)?,
            most,
        )
    };
    let search = paths.context.search(scoring);
    let mut run = search.run(start(search.weights, None)?, &Sizes(most), &start)?;
    let curve = &run.results.curves[0];
    let route = |steady: usize| {
        let (joint, error) = (
            most + steady,
            Some(curve.error[most + steady]).filter(|error| error.is_finite()),
        );
        if curve.merit(joint) - GATE * error.unwrap_or(0.0) > curve.merit(steady) {
            joint
        } else {
            steady
        }
    };
    let picked: Vec<usize> = (0..most).map(route).collect();
    run.path = picked.iter().map(|&cell| run.path[cell].clone()).collect();
    run.results.keep(&picked);
    run.is_exhausted = false;
    // Among sizes that the folds cannot tell apart, the larger does better on new rows.
    let curve = &run.results.curves[0];
    let enough = curve.merit(most - 1)
        + if curve.error[most - 1].is_finite() {
            SMALLER_BY * curve.error[most - 1]
        } else {
            0.0
        };
    let is_clear =
        paths.context.tuning.select.is_some() || (0..most).any(|cell| curve.merit(cell) > enough);
    let mut choice = paths
        .context
        .choose_by(vec![(Variant::default(), run)], |curve| {
            if is_clear {
                curve.select(paths.context.tuning.select.unwrap_or(0.0))
            } else {
                Some(most - 1)
            }
        })?;
    choice.cv.cells.insert(
        0,
        ("max_markers", (1..=most).map(|size| size as f64).collect()),
    );
    Ok(choice)
}
