//! Forward selection under a ridge, for any loss. One run gives every size, nested.

use crate::control::Control;
use crate::data::{Budget, Design};
use crate::error::Result;
use crate::loss::Loss;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::dense::{Square, View};
use crate::numeric::order::ascending;
use crate::numeric::vector::{add_scaled, gather, norm};
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::solver::{Convergence, Rows, Solution, Solver};

/// Only the markers with the steepest first gradients take part, so that a step costs the same on any width.
const POOL: usize = 400;
/// At each step, this many with the steepest gradients have their curvature worked out.
const SHORTLIST: usize = 48;

/// A marker's coded columns, and the divisor of its gain.
#[derive(Clone)]
struct Marker {
    columns: Vec<usize>,
    cost: f64,
}

/// What every set of training rows shares.
pub(in crate::fit) struct Forward<'a> {
    pub design: &'a Design<'a>,
    pub budget: &'a Budget,
    /// Zero forces a column in, and infinity leaves it out.
    pub factors: &'a [f64],
    pub offset: Option<&'a [f64]>,
    pub has_intercept: bool,
    pub control: &'a Control,
}

/// A loss on one set of training rows, and the ridge that goes with it.
#[derive(Clone, Copy)]
pub(in crate::fit) struct Route<'l> {
    /// Each refit takes a copy of its own.
    pub new_loss: &'l dyn Fn() -> Box<dyn Loss + 'l>,
    pub ridge: f64,
}

impl Forward<'_> {
    /// The columns that every panel has, covariates among them, and the markers that may join.
    fn entrants(&self) -> (Vec<usize>, Vec<Marker>) {
        let is_usable =
            |&j: &usize| self.factors[j].is_finite() && self.design.inverse_scale(j) > 0.0;
        let is_given = |&j: &usize| self.factors[j] == 0.0 || self.budget.owner(j).is_none();
        let (given, free): (Vec<usize>, Vec<usize>) = (0..self.design.columns())
            .filter(is_usable)
            .partition(is_given);
        // Each further level fits some noise too, so a categorical marker must gain more.
        let marker = |columns: &[usize]| Marker {
            columns: columns.to_vec(),
            cost: self.factors[columns[0]].powi(2) * (columns.len() as f64).sqrt(),
        };
        let markers = free
            .chunk_by(|&a, &b| self.budget.is_one_marker(a, b))
            .map(marker)
            .collect();
        (given, markers)
    }

    /// How many markers may be chosen among, and how many every panel has.
    pub fn counts(&self) -> (usize, usize) {
        let (given, markers) = self.entrants();
        (markers.len(), self.budget.count(given))
    }

    /// For each route in turn, the panels of at most 1 to `most` markers. The first picks the pool.
    pub fn panels(
        &self,
        routes: [Route; 2],
        most: usize,
        convergence: Convergence,
    ) -> Result<Vec<Solution>> {
        let (given, markers) = self.entrants();
        let forced = self.budget.count(given.iter().copied());
        let nothing = Solution::default();
        let base = self.refit(routes[0], &given, &nothing, convergence)?;
        let slope = self.derivatives(&*(routes[0].new_loss)(), &base).0;
        let steepest = self.steepest(&markers, &slope, POOL.max(2 * most));
        let pool: Vec<Marker> = steepest.into_iter().map(|at| markers[at].clone()).collect();

        let mut panels = Vec::new();
        for route in routes {
            let loss = (route.new_loss)();
            let mut waiting = pool.clone();
            let mut columns = given.clone();
            let mut fit = self.refit(route, &columns, &nothing, convergence)?;
            for size in 1..=most {
                self.control.check()?;
                if size > forced
                    && let Some(best) = self.best(&*loss, &fit, &columns, &waiting)
                {
                    columns.extend(waiting.remove(best).columns);
                    columns.sort_unstable();
                    fit = self.refit(route, &columns, &fit, convergence)?;
                }
                panels.push(fit.clone());
            }
        }
        Ok(panels)
    }

    /// The ridge fit on these sorted columns, starting from a fit on some of them.
    pub fn refit(
        &self,
        route: Route,
        columns: &[usize],
        from: &Solution,
        convergence: Convergence,
    ) -> Result<Solution> {
        let Route { new_loss, ridge } = route;
        let loss = new_loss();
        let outputs = loss.outputs();
        let shape = Shape::Separable(Penalty::ElasticNet { l1_ratio: 0.0 });
        let mut regulariser = Regulariser::new(shape, vec![1.0; columns.len()], outputs);
        if !self.has_intercept {
            regulariser.intercepts = 0..0;
        }
        let all_rows: Vec<usize> = (0..self.design.rows()).collect();
        let rows = Rows::new(
            self.design.subset(columns, &all_rows),
            loss,
            self.offset.map(<[f64]>::to_vec),
        );
        let (mut solver, null) = Solver::start(
            Box::new(rows),
            regulariser.clone(),
            None,
            convergence,
            self.control,
        )?;
        let place =
            |id: usize| columns.partition_point(|&j| j < id / outputs) * outputs + id % outputs;
        let start: Vec<(usize, f64)> = from.terms.iter().map(|&(id, b)| (place(id), b)).collect();
        if !start.is_empty() {
            solver.set_regulariser(regulariser, &start);
        }
        let mut fit = if columns.is_empty() {
            null
        } else {
            solver.solve(ridge)?
        };
        for (id, _) in &mut fit.terms {
            let column = columns
                .get(*id / outputs)
                .copied()
                .unwrap_or(self.design.columns());
            *id = column * outputs + *id % outputs;
        }
        fit.lam = ridge;
        Ok(fit)
    }

    /// The slope and the diagonal of the curvature, as a run of the rows for each output.
    fn derivatives(&self, loss: &dyn Loss, fit: &Solution) -> (Vec<f64>, Vec<f64>) {
        let mut eta = fit.predictors(self.design, loss.outputs());
        if let Some(offset) = self.offset {
            add_scaled(&mut eta, 1.0, offset);
        }
        let mut slope = vec![0.0; eta.len()];
        loss.evaluate(&eta, &mut slope);
        let mut diagonal = vec![0.0; eta.len()];
        for term in loss.curvature(&eta).terms {
            for (sum, root) in diagonal.iter_mut().zip(term.roots.iter().cycle()) {
                *sum += term.sign * root * root;
            }
        }
        (slope, diagonal)
    }

    fn gradient(&self, columns: &[usize], slope: &[f64]) -> Vec<f64> {
        let mut by_column = vec![0.0; self.design.columns()];
        self.design.correlate(columns, slope, &mut by_column);
        gather(&by_column, columns)
    }

    /// The places of the `count` markers whose gradients are largest.
    fn steepest(&self, markers: &[Marker], slope: &[f64], count: usize) -> Vec<usize> {
        if markers.len() <= count {
            return (0..markers.len()).collect();
        }
        let columns = columns_of(markers.iter());
        let mut squares = vec![0.0; columns.len()];
        for run in slope.chunks(self.design.rows()) {
            let gradient = self.gradient(&columns, run);
            squares
                .iter_mut()
                .zip(&gradient)
                .for_each(|(sum, g)| *sum += g * g);
        }
        let mut order = by_falling_gain(markers.iter(), &squares);
        order.truncate(count);
        order
    }

    /// The place of the marker whose Newton step would lower the objective most, if any would.
    fn best(
        &self,
        loss: &dyn Loss,
        fit: &Solution,
        chosen: &[usize],
        waiting: &[Marker],
    ) -> Option<usize> {
        let rows = self.design.rows();
        let (slope, diagonal) = self.derivatives(loss, fit);
        let shortlist = self.steepest(waiting, &slope, SHORTLIST);
        let listed = || shortlist.iter().map(|&at| &waiting[at]);
        let columns = columns_of(listed());
        if columns.is_empty() {
            return None;
        }
        let mut gains = vec![0.0; columns.len()];
        for (run, weights) in slope.chunks(rows).zip(diagonal.chunks(rows)) {
            let gradient = self.gradient(&columns, run);
            let curvatures = self.curvatures_given(chosen, &columns, weights, fit.lam);
            for ((gain, g), curvature) in gains.iter_mut().zip(&gradient).zip(curvatures) {
                *gain += g * g / curvature;
            }
        }
        let best = by_falling_gain(listed(), &gains)[0];
        gains
            .iter()
            .any(|&gain| gain > 0.0)
            .then_some(shortlist[best])
    }

    /// Each column's curvature once the intercept and `chosen` have adapted: its Schur complement.
    fn curvatures_given(
        &self,
        chosen: &[usize],
        columns: &[usize],
        weights: &[f64],
        ridge: f64,
    ) -> Vec<f64> {
        let rows = weights.len();
        let roots: Vec<f64> = weights
            .iter()
            .map(|weight| weight.max(0.0).sqrt())
            .collect();
        let mut scaled = Vec::with_capacity(rows * (1 + chosen.len() + columns.len()));
        scaled.extend(&roots);
        for &j in chosen.iter().chain(columns) {
            scaled.extend(
                self.design
                    .standardised(j)
                    .zip(&roots)
                    .map(|(x, root)| x * root),
            );
        }
        let size = 1 + chosen.len();
        let (inside, outside) = scaled.split_at(rows * size);
        let products = View::new(inside, rows, size).transposed().times(View::new(
            &scaled,
            rows,
            size + columns.len(),
        ));
        let entry =
            |i: usize, j: usize| products[j * size + i] + if i == j && i > 0 { ridge } else { 0.0 };
        let factor = Cholesky::of(&Square::from_fn(size, entry));
        let left_over = |(cross, own): (&[f64], &[f64])| {
            let mut solved = cross.to_vec();
            factor.solve(&mut solved);
            let explained: f64 = cross.iter().zip(&solved).map(|(a, b)| a * b).sum();
            let whole = norm(own).powi(2);
            ridge + (whole - explained).max(0.0)
        };
        products[size * size..]
            .chunks(size)
            .zip(outside.chunks(rows))
            .map(left_over)
            .collect()
    }
}

fn columns_of<'m>(markers: impl Iterator<Item = &'m Marker>) -> Vec<usize> {
    markers
        .flat_map(|marker| &marker.columns)
        .copied()
        .collect()
}

/// The markers' places, from the one whose columns' `gains` sum highest for its cost.
fn by_falling_gain<'m>(markers: impl Iterator<Item = &'m Marker>, gains: &[f64]) -> Vec<usize> {
    let mut gains = gains.iter();
    let negated =
        |marker: &Marker| -gains.by_ref().take(marker.columns.len()).sum::<f64>() / marker.cost;
    ascending(&markers.map(negated).collect::<Vec<_>>())
}
