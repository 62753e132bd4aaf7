//! The pliable lasso of Tibshirani and Friedman (2020).

mod path;
mod settings;

pub use settings::Pliable;

use self::path::PliablePath;
use crate::control::Control;
use crate::data::{Dataset, Scaling, claim_cells};
use crate::error::Result;
use crate::fit::blueprint::{Blueprint, Layout};
use crate::fit::choice::Variant;
use crate::fit::context::{Defaults, FitContext};
use crate::fit::details::Details;
use crate::fit::method::Method;
use crate::fit::report::{Rule, terms_of};
use crate::fit::result::Fit;
use crate::fit::step::Step;
use crate::loss::{Family, Response};
use crate::scoring::{Cut, Measure, Scorer, likelihood_losses};
use crate::tuning::Grid;

const FOLDS: usize = 10;
/// At this tolerance a path's objective matches that of the R package, whose grids these are.
const TOL: f64 = 3e-4;
const GRID: Grid = Grid {
    length: 50,
    depth: 1e-3,
};
const WIDE_GRID: Grid = Grid {
    length: 50,
    depth: 1e-2,
};
/// Fits past the best one are dense with interactions and cost the most, so few are tried.
const PATIENCE: usize = 2;
/// A solver holds about this many vectors with an entry for each coefficient, or each row and modifier.
const SOLVER_VECTORS: usize = 16;

/// As the R package does, takes standard errors over rows and leaves the deviance unclipped.
struct PliableScorer {
    cut: Cut,
}

impl Scorer for PliableScorer {
    fn cut(&self) -> Cut {
        self.cut
    }

    fn row_losses(
        &self,
        measure: Measure,
        family: Family,
        y: &[f64],
        eta: &[f64],
        rows: usize,
    ) -> Vec<f64> {
        if measure != Measure::Deviance {
            return likelihood_losses(measure, family, y, eta, rows);
        }
        family
            .row_losses(y, eta, rows)
            .into_iter()
            .map(|loss| 2.0 * loss.max(0.0))
            .collect()
    }

    fn has_errors_by_row(&self) -> bool {
        true
    }
}

impl Method for Pliable {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        self.check()?;
        let coded = self.code(data, control)?;
        let response = Response::new(&data.outcome, &data.follow_up, None, self.ties)?;
        response.require_one_output()?;
        let defaults = Defaults {
            scaling: Scaling::Standard,
            folds: FOLDS,
            tol: TOL,
            has_variants: false,
        };
        let context = FitContext::new(&coded, &response, &self.tuning, defaults, control)?;
        context.refuse_offsets()?;
        let terms = self.modifier_terms(&coded)?;
        let _room = claim_cells(
            SOLVER_VECTORS * coded.columns().max(data.rows()),
            terms.len() + 1,
        )?;
        data.require_fold_predictions(context.splits.len(), terms.len())?;
        let rule = Rule::new(self.cutoff, true)?;

        let scorer = PliableScorer { cut: rule.cut };
        let scoring = context.scoring(&scorer)?;
        let grid = if data.rows() > coded.columns() - terms.len() {
            GRID
        } else {
            WIDE_GRID
        };
        let start =
            |weights: &[f64], fold| PliablePath::start(self, &context, &terms, weights, fold);
        let run = context
            .path_search(&scoring, grid, Some(PATIENCE))
            .run(&start)?;
        let choice = context.choose(vec![(Variant::default(), run)], 0.0)?;

        let mut path: Vec<Step> = choice
            .run
            .path
            .iter()
            .map(|solution| choice.run.fitter.step(solution))
            .collect();
        let layout = Layout::Modified {
            modifiers: terms.clone(),
        };
        let blueprint = context.blueprint(
            "pliable",
            rule,
            layout,
            terms_of(&path).chain(terms.iter().copied()),
        );
        for step in &mut path {
            let formula = blueprint.modified(step, &terms)?;
            step.cutoff = context.cutoff(rule, || context.formula_scores(&blueprint, &formula));
        }
        let scores = |blueprint: &Blueprint, step: &Step| {
            Ok(context.formula_scores(blueprint, &blueprint.modified(step, &terms)?))
        };
        let fit = context.report(blueprint, path, choice, scores)?;
        Ok(Fit {
            details: Details::Pliable {
                modifier_terms: terms,
            },
            ..fit
        })
    }
}
