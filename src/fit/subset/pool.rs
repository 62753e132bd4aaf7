//! Forward selection under a ridge, for any loss. One run gives every size, nested.

use super::curvature::curvatures_given;
use crate::control::Control;
use crate::data::Design;
use crate::error::Result;
use crate::loss::Loss;
use crate::numeric::order::largest_first;
use crate::numeric::vector::gather;
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::solver::{Convergence, Rows, Solution, Solver};

/// At each step, this many with the steepest gradients have their curvature worked out.
const SHORTLIST: usize = 48;

/// What a method fits besides its columns.
#[derive(Clone, Copy)]
pub(in crate::fit) struct Constants<'a> {
    pub offset: Option<&'a [f64]>,
    pub has_intercept: bool,
    /// For each column: a limit of zero on one side of its coefficient, or on neither. Empty for none.
    pub limits: &'a [(f64, f64)],
}

/// A marker's coded columns, and the divisor of its gain.
#[derive(Clone)]
pub(super) struct Marker {
    pub columns: Vec<usize>,
    pub cost: f64,
}

/// A loss on one set of training rows, and the ridge that goes with it.
#[derive(Clone, Copy)]
pub(in crate::fit) struct Route<'l> {
    pub new_loss: &'l dyn Fn() -> Box<dyn Loss + 'l>,
    pub ridge: f64,
    pub convergence: Convergence,
    /// The size whose fit is the result, and so is solved tightly.
    pub chosen: Option<usize>,
}

/// The markers that take part on one set of training rows.
pub(in crate::fit) struct Pool<'a> {
    pub(super) design: Design<'a>,
    /// Where each of its columns, and last the column of ones, is in the whole design.
    pub(super) origins: Vec<usize>,
    /// Those of `constants`, for its own columns.
    pub(super) limits: Vec<(f64, f64)>,
    pub(super) given: Vec<usize>,
    pub(super) markers: Vec<Marker>,
    /// How many markers are among the given columns.
    pub(super) forced: usize,
    pub(super) constants: Constants<'a>,
    pub(super) control: &'a Control,
}

/// The panels of at most one marker, two, and so on.
pub(in crate::fit) struct Growth {
    pub panels: Vec<Solution>,
    /// The place in the pool of the marker that joined at each size, if any did.
    joined: Vec<Option<usize>>,
}

impl Pool<'_> {
    /// Adds the best marker, refits, and repeats.
    pub fn select(&self, route: Route, most: usize) -> Result<Growth> {
        let loss = (route.new_loss)();
        let mut waiting: Vec<usize> = (0..self.markers.len()).collect();
        self.grow(route, most, |size, solver, columns| {
            if size <= self.forced {
                return None;
            }
            let best = self.best(&*loss, solver, route.ridge, columns, &waiting)?;
            Some(waiting.remove(best))
        })
    }

    /// As `select`, until the gain from one fit to the next is not enough. It gives the columns of
    /// the last fit that was, in the whole design.
    pub fn select_while(
        &self,
        route: Route,
        most: usize,
        is_enough: impl Fn(&Solution, &Solution) -> bool,
    ) -> Result<Vec<usize>> {
        let loss = (route.new_loss)();
        let (mut solver, mut fit) = self.start(route)?;
        let mut waiting: Vec<usize> = (0..self.markers.len()).collect();
        let mut columns = self.given.clone();
        for _ in self.forced..most {
            self.control.check()?;
            let Some(best) = self.best(&*loss, &solver, route.ridge, &columns, &waiting) else {
                break;
            };
            let joining = &self.markers[waiting.remove(best)].columns;
            solver.include(joining);
            let next = solver.solve(route.ridge)?;
            if !is_enough(&fit, &next) {
                break;
            }
            columns.extend(joining);
            fit = next;
        }
        Ok(gather(&self.origins, &columns))
    }

    /// The same panels, fitted along another route.
    pub fn refit(&self, route: Route, growth: &Growth) -> Result<Growth> {
        self.grow(route, growth.joined.len(), |size, _, _| {
            growth.joined[size - 1]
        })
    }

    /// The loss's derivatives at the fit of the given columns alone.
    pub(super) fn first_slopes(&self, route: Route) -> Result<Vec<f64>> {
        Ok(self.start(route)?.0.slopes().to_vec())
    }

    /// A solver at the fit of the given columns, and that fit.
    fn start<'s, 'l: 's>(&'s self, route: Route<'l>) -> Result<(Solver<'s>, Solution)> {
        let loss: Box<dyn Loss + 's> = (route.new_loss)();
        let shape = Shape::Separable(Penalty::ElasticNet { l1_ratio: 0.0 });
        let factors = vec![1.0; self.design.columns()];
        let mut regulariser = Regulariser::new(shape, factors, loss.outputs());
        regulariser.limits.clone_from(&self.limits);
        if !self.constants.has_intercept {
            regulariser.intercepts = 0..0;
        }
        let offset = self.constants.offset.map(<[f64]>::to_vec);
        let rows = Box::new(Rows::new(self.design.clone(), loss, offset));
        // It starts with every column, so that their gradients set the scale of its tolerance.
        let (mut solver, null) =
            Solver::start(rows, regulariser, None, route.convergence, self.control)?;
        solver.regulariser.factors.fill(f64::INFINITY);
        if self.given.is_empty() {
            return Ok((solver, null));
        }
        solver.include(&self.given);
        let fit = solver.solve(route.ridge)?;
        Ok((solver, fit))
    }

    /// One solver takes each marker that `next` names, and so keeps its Hessian from size to size.
    fn grow(
        &self,
        route: Route,
        most: usize,
        mut next: impl FnMut(usize, &Solver, &[usize]) -> Option<usize>,
    ) -> Result<Growth> {
        let ridge = route.ridge;
        let (mut solver, mut fit) = self.start(route)?;
        let mut columns = self.given.clone();
        let mut growth = Growth {
            panels: Vec::new(),
            joined: Vec::new(),
        };
        for size in 1..=most {
            self.control.check()?;
            let joined = next(size, &solver, &columns);
            if let Some(at) = joined {
                columns.extend(&self.markers[at].columns);
                solver.include(&self.markers[at].columns);
                fit = solver.solve(ridge)?;
            }
            fit.lam = ridge;
            if route.chosen == Some(size) && !columns.is_empty() {
                fit = solver.polish(&fit)?;
            }
            growth
                .panels
                .push(self.in_whole_design(&fit, solver.regulariser.outputs));
            growth.joined.push(joined);
        }
        Ok(growth)
    }

    fn in_whole_design(&self, fit: &Solution, outputs: usize) -> Solution {
        let mut fit = fit.clone();
        for (id, _) in &mut fit.terms {
            *id = self.origins[*id / outputs] * outputs + *id % outputs;
        }
        fit
    }

    /// The place among `waiting` of the marker whose Newton step would lower the objective most, if any would.
    fn best(
        &self,
        loss: &dyn Loss,
        solver: &Solver,
        ridge: f64,
        chosen: &[usize],
        waiting: &[usize],
    ) -> Option<usize> {
        let rows = self.design.rows();
        let waiting: Vec<&Marker> = waiting.iter().map(|&at| &self.markers[at]).collect();
        let shortlist = steepest(
            &self.design,
            &self.limits,
            &waiting,
            solver.slopes(),
            SHORTLIST,
        );
        let listed = gather(&waiting, &shortlist);
        let columns = columns_of(&listed);
        if columns.is_empty() {
            return None;
        }
        let diagonal = loss
            .curvature(solver.predictors())
            .diagonal_entries(solver.slopes().len());
        let mut gains = vec![0.0; columns.len()];
        for (slopes, weights) in solver.slopes().chunks(rows).zip(diagonal.chunks(rows)) {
            let gradient = gradient(&self.design, &self.limits, &columns, slopes);
            let curvatures = curvatures_given(&self.design, chosen, &columns, weights, ridge);
            for ((gain, g), curvature) in gains.iter_mut().zip(&gradient).zip(curvatures) {
                *gain += g * g / curvature;
            }
        }
        let best = largest_first(&by_marker(&listed, &gains), 1)[0];
        gains
            .iter()
            .any(|&gain| gain > 0.0)
            .then_some(shortlist[best])
    }
}

/// The places of the `count` markers whose gradients are largest.
pub(super) fn steepest(
    design: &Design,
    limits: &[(f64, f64)],
    markers: &[&Marker],
    slopes: &[f64],
    count: usize,
) -> Vec<usize> {
    if markers.len() <= count {
        return (0..markers.len()).collect();
    }
    let columns = columns_of(markers);
    let mut squares = vec![0.0; columns.len()];
    for run in slopes.chunks(design.rows()) {
        for (sum, g) in squares
            .iter_mut()
            .zip(gradient(design, limits, &columns, run))
        {
            *sum += g * g;
        }
    }
    largest_first(&by_marker(markers, &squares), count)
}

/// It is zero where a limit bars the way down.
fn gradient(design: &Design, limits: &[(f64, f64)], columns: &[usize], slopes: &[f64]) -> Vec<f64> {
    let mut by_column = vec![0.0; design.columns()];
    design.correlate(columns, slopes, &mut by_column);
    for (gradient, &(lower, upper)) in by_column.iter_mut().zip(limits) {
        *gradient = gradient.clamp(-upper, -lower);
    }
    gather(&by_column, columns)
}

fn columns_of(markers: &[&Marker]) -> Vec<usize> {
    let mut columns = Vec::with_capacity(markers.len());
    for marker in markers {
        marker.columns.iter().for_each(|&j| columns.push(j));
    }
    columns
}

/// The sum of each marker's columns' `gains`, over its cost.
fn by_marker(markers: &[&Marker], gains: &[f64]) -> Vec<f64> {
    let mut gains = gains.iter();
    let total =
        |marker: &&Marker| gains.by_ref().take(marker.columns.len()).sum::<f64>() / marker.cost;
    markers.iter().map(total).collect()
}
