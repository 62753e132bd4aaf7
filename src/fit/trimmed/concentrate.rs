//! The search for the subset of rows with the least penalised loss.

use std::collections::HashMap;

use crate::error::Result;
use crate::fit::penalised_path::PenalisedPath;
use crate::loss::Response;
use crate::numeric::random::Random;
use crate::solver::Solution;

/// A Hessian still steers on a subset that shares this much of the rows that it was formed on.
const LEAST_OVERLAP: f64 = 0.9;
/// Among many rows, a few go on changing places long after it has ceased to matter. So steps end once
/// they gain under this share of the tolerance, or after so many.
const LEAST_GAIN: f64 = 0.1;
const MOST_STEPS: usize = 30;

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
            class.select_nth_unstable_by(keep - 1, |&a, &b| {
                losses[a].total_cmp(&losses[b]).then(a.cmp(&b))
            });
            class[..keep].iter().for_each(|&row| is_kept[row] = true);
        }
        (0..response.rows).filter(|&row| is_kept[row]).collect()
    }

    /// Three random rows, or two of each class.
    pub fn few_rows(&self, random: &mut Random) -> Vec<usize> {
        let per_class = if self.classes.len() == 1 { 3 } else { 2 };
        let mut rows = Vec::new();
        for class in &self.classes {
            let wanted = rows.len() + class.len().min(per_class);
            while rows.len() < wanted {
                let row = class[random.below(class.len())];
                if !rows.contains(&row) {
                    rows.push(row);
                }
            }
        }
        rows
    }
}

/// A solver that moves between subsets.
pub(super) struct Concentrator<'a> {
    pub path: PenalisedPath<'a>,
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
    /// `path` is on all the rows of `pool`.
    pub fn new(
        path: PenalisedPath<'a>,
        response: &'a Response<'a>,
        weights: &'a [f64],
        pool: &'a Pool,
    ) -> Self {
        Self {
            path,
            response,
            weights,
            pool,
            current: pool.classes.concat(),
            ends: HashMap::new(),
            lam: f64::NAN,
        }
    }

    /// The fit on `rows`, from `start` or else from where the solver is.
    fn fit(
        &mut self,
        rows: &[usize],
        start: Option<&Solution>,
        lam: f64,
        tol: f64,
    ) -> Result<Solution> {
        let solver = &mut self.path.solver;
        let weights = weights_on(rows, self.weights);
        if rows != self.current {
            solver.replace_loss(self.response.loss(&weights));
        }
        let overlap = self
            .current
            .iter()
            .filter(|&&row| weights[row] > 0.0)
            .count();
        if (overlap as f64 / self.current.len().max(rows.len()) as f64) < LEAST_OVERLAP {
            solver.discard_hessian();
        }
        match start {
            Some(start) => solver.move_to(&start.terms),
            None => solver.evaluate(),
        }
        self.current = rows.to_vec();
        solver.solve_to(lam, tol)
    }

    /// Concentration steps from `start` until the subset repeats. The objective cannot rise.
    pub fn settle(&mut self, start: &Candidate, lam: f64, tol: f64) -> Result<Candidate> {
        if self.lam != lam {
            self.ends.clear();
            self.lam = lam;
        }
        let mut rows = start.rows.clone();
        let mut visited = Vec::new();
        let mut last_objective = f64::INFINITY;
        let end = loop {
            if let Some(end) = self.ends.get(&rows) {
                break end.clone();
            }
            let fit = self.fit(&rows, visited.is_empty().then_some(&start.fit), lam, tol)?;
            visited.push(rows);
            rows = self
                .pool
                .best_rows(self.response, self.path.solver.predictors());
            let is_level = last_objective - fit.objective < LEAST_GAIN * tol * fit.objective;
            last_objective = fit.objective;
            if is_level || visited.contains(&rows) || visited.len() == MOST_STEPS {
                break Candidate {
                    rows: self.current.clone(),
                    fit,
                };
            }
        };
        self.ends
            .extend(visited.into_iter().map(|rows| (rows, end.clone())));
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
