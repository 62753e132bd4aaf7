//! The search for the subset of rows with the least penalised loss.

use std::collections::HashMap;

use crate::control::Control;
use crate::data::Design;
use crate::error::Result;
use crate::fit::plain::Plain;
use crate::loss::Response;
use crate::numeric::random::Random;
use crate::penalty::Regulariser;
use crate::solver::{Convergence, Rows, Solution};

/// A subset of the rows, rising, and the fit on it.
#[derive(Clone, Default)]
pub(super) struct Candidate {
    pub rows: Vec<usize>,
    pub fit: Solution,
}

/// The rows to choose from, and how many of each class to keep.
pub(super) struct Pool {
    pub classes: Vec<Vec<usize>>,
    pub keep: Vec<usize>,
}

impl Pool {
    /// The rows of least loss under linear predictors `eta`, class by class; ties go to the earlier row.
    pub fn best_rows(&self, response: &Response, eta: &[f64]) -> Vec<usize> {
        let losses = response.family.row_losses(&response.y, eta, response.rows);
        let mut is_kept = vec![false; response.rows];
        for (class, &keep) in self.classes.iter().zip(&self.keep) {
            let mut class = class.clone();
            class.select_nth_unstable_by(keep - 1, |&a, &b| losses[a].total_cmp(&losses[b]).then(a.cmp(&b)));
            class[..keep].iter().for_each(|&row| is_kept[row] = true);
        }
        (0..response.rows).filter(|&row| is_kept[row]).collect()
    }

    /// Three random rows, or two of each class.
    pub fn few_rows(&self, random: &mut Random) -> Vec<usize> {
        let mut rows = Vec::new();
        for class in &self.classes {
            let (wanted, first) = (class.len().min(if self.classes.len() == 1 { 3 } else { 2 }), rows.len());
            while rows.len() < first + wanted {
                rows.extend(Some(class[random.below(class.len())]).filter(|row| !rows.contains(row)));
            }
        }
        rows
    }
}

/// A solver that moves between subsets.
pub(super) struct Concentrator<'a> {
    pub plain: Plain<'a>,
    response: &'a Response<'a>,
    weights: &'a [f64],
    pool: &'a Pool,
    /// The subset that the solver's loss is on.
    current: Vec<usize>,
    /// Where chains through each subset ended, at the present λ.
    ends: HashMap<Vec<usize>, Candidate>,
    lam: f64,
}

pub(super) fn weights_on(rows: &[usize], weights: &[f64]) -> Vec<f64> {
    let mut kept = vec![0.0; weights.len()];
    rows.iter().for_each(|&row| kept[row] = weights[row]);
    kept
}

impl<'a> Concentrator<'a> {
    pub fn new(
        design: &Design<'a>,
        (response, weights, pool): (&'a Response<'a>, &'a [f64], &'a Pool),
        regulariser: Regulariser,
        convergence: Convergence,
        control: &Control,
    ) -> Result<Self> {
        let current = pool.classes.concat();
        let rows = Box::new(Rows::new(design.clone(), response.loss(&weights_on(&current, weights)), None));
        let plain = Plain::start(design.clone(), rows, regulariser, convergence, control)?;
        Ok(Self { plain, response, weights, pool, current, ends: HashMap::new(), lam: f64::NAN })
    }

    /// The fit on `rows`, from `start` or else from where the solver is.
    pub fn fit(&mut self, rows: &[usize], start: Option<&Solution>, lam: f64, tol: f64) -> Result<Solution> {
        let weights = weights_on(rows, self.weights);
        let loss = (rows != self.current).then(|| self.response.loss(&weights));
        let overlap = self.current.iter().filter(|&&row| weights[row] > 0.0).count();
        self.plain.solver.resume(
            loss,
            start.map(|fit| fit.terms.as_slice()),
            10 * overlap < 9 * self.current.len().max(rows.len()),
        );
        self.current = rows.to_vec();
        self.plain.solver.solve_to(lam, tol)
    }

    /// Concentration steps from `start` until the subset repeats. The objective cannot rise.
    pub fn settle(&mut self, start: &Candidate, lam: f64, tol: f64) -> Result<Candidate> {
        if self.lam != lam {
            self.ends.clear();
            self.lam = lam;
        }
        let (mut rows, mut visited) = (start.rows.clone(), Vec::new());
        let mut last = f64::INFINITY;
        let end = loop {
            if let Some(end) = self.ends.get(&rows) {
                break end.clone();
            }
            let fit = self.fit(&rows, visited.is_empty().then_some(&start.fit), lam, tol)?;
            let eta = self.plain.solver.predictors().to_vec();
            visited.push(std::mem::replace(&mut rows, self.pool.best_rows(self.response, &eta)));
            // Among many rows, a few go on changing places long after it has ceased to matter.
            let is_level = std::mem::replace(&mut last, fit.objective) - fit.objective < 0.1 * tol * fit.objective;
            if is_level || visited.contains(&rows) || visited.len() == 30 {
                break Candidate { rows: self.current.clone(), fit };
            }
        };
        self.ends.extend(visited.into_iter().map(|rows| (rows, end.clone())));
        Ok(end)
    }
}

/// The best `count` with different subsets, the best first.
pub(super) fn finalists(mut candidates: Vec<Candidate>, count: usize) -> Vec<Candidate> {
    candidates.sort_by(|a, b| a.fit.objective.total_cmp(&b.fit.objective));
    let mut seen = std::collections::HashSet::new();
    candidates.retain(|candidate| seen.len() < count && seen.insert(candidate.rows.clone()));
    candidates
}
