//! The choice among the fits of one search or several.

use super::context::FitContext;
use crate::error::{Error, Result};
use crate::penalty::Penalty;
use crate::scoring::{Curve, CvResults};
use crate::solver::Solution;
use crate::tuning::{Fitter, GridEnd, Run};

/// The settings besides λ that one run of a search was made with.
#[derive(Clone, Copy, Default)]
pub(super) struct Variant {
    pub l1_ratio: Option<f64>,
    /// A λ that some columns have to themselves.
    pub tau: Option<f64>,
}

impl From<Penalty> for Variant {
    fn from(penalty: Penalty) -> Self {
        Self {
            l1_ratio: Some(penalty.l1_ratio()),
            tau: None,
        }
    }
}

/// The outcome of tuning.
pub(super) struct Choice<F> {
    pub run: Run<F>,
    pub variant: Variant,
    pub end: GridEnd,
    /// The chosen fit's place on the run's path.
    pub at: usize,
    pub solution: Solution,
    /// Of all the runs.
    pub cv: CvResults,
    /// How many of their fits stopped short.
    pub short: usize,
}

impl FitContext<'_> {
    /// Picks a fit among runs listed from the sparsest: the first within so many standard `errors` of
    /// the best, unless the user set a rule.
    pub fn choose<F: Fitter>(
        &self,
        runs: Vec<(Variant, Run<F>)>,
        errors: f64,
    ) -> Result<Choice<F>> {
        self.choose_by(runs, |curve| {
            curve.select(self.tuning.select.unwrap_or(errors))
        })
    }

    pub fn choose_by<F: Fitter>(
        &self,
        runs: Vec<(Variant, Run<F>)>,
        rule: impl Fn(&Curve) -> Option<usize>,
    ) -> Result<Choice<F>> {
        self.finish(self.pick(runs, rule)?)
    }

    /// Solves the chosen fit tightly.
    pub fn finish<F: Fitter>(&self, mut choice: Choice<F>) -> Result<Choice<F>> {
        if !self.is_path_only() {
            choice.solution = choice.run.fitter.finish(&choice.solution)?;
            choice.run.path[choice.at] = choice.solution.clone();
        }
        Ok(choice)
    }

    pub fn pick<F: Fitter>(
        &self,
        mut runs: Vec<(Variant, Run<F>)>,
        rule: impl Fn(&Curve) -> Option<usize>,
    ) -> Result<Choice<F>> {
        let short = runs.iter().map(|(_, run)| run.short).sum();
        let ends: Vec<GridEnd> = runs.iter().map(|(_, run)| run.grid_end()).collect();
        let mut cv = CvResults::default();
        let mut places = Vec::new();
        for (index, (variant, run)) in runs.iter_mut().enumerate() {
            let mut results = std::mem::take(&mut run.results);
            results.cells = self.cells(*variant, run);
            cv.append(results);
            places.extend((0..run.path.len()).map(|at| (index, at)));
        }
        cv.chosen = match cv.curves.first() {
            None => runs[0].1.path.len() - 1,
            Some(curve) => {
                rule(curve).ok_or_else(|| Error::UndefinedMeasure(curve.measure.to_string()))?
            }
        };
        let (index, at) = places[cv.chosen];
        let (variant, run) = runs.swap_remove(index);
        Ok(Choice {
            solution: run.path[at].clone(),
            run,
            variant,
            end: ends[index],
            at,
            cv,
            short,
        })
    }

    /// See [`CvResults::cells`].
    fn cells<F: Fitter>(&self, variant: Variant, run: &Run<F>) -> Vec<(&'static str, Vec<f64>)> {
        let mut cells = Vec::new();
        for (name, value) in [("l1_ratio", variant.l1_ratio), ("tau", variant.tau)] {
            cells.extend(value.map(|value| (name, vec![value; run.path.len()])));
        }
        cells.push(("lam", run.path.iter().map(|fit| fit.lam).collect()));
        cells.push((
            "n_markers",
            run.path
                .iter()
                .map(|fit| self.markers(&run.fitter, fit) as f64)
                .collect(),
        ));
        cells
    }
}
