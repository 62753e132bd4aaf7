//! The trimmed elastic net (Kurnaz, Hoffmann and Filzmoser, 2018).

mod concentrate;
mod correlation;
mod flags;
mod leverage;
mod miniature;
mod raw;
mod scorer;
mod settings;

pub use correlation::huber_correlations;
pub use flags::consistency_factor;
pub use settings::Trimmed;

use self::concentrate::weights_on;
use self::raw::{Raw, unseen_predictors};
use self::settings::deepened;
use crate::control::Control;
use crate::data::{Coded, Coding, Dataset, Scaling};
use crate::error::Result;
use crate::fit::choice::{Choice, Variant};
use crate::fit::context::{Defaults, FitContext};
use crate::fit::details::{Details, Outliers, Trimming};
use crate::fit::method::Method;
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::report::{Rule, centre_classes};
use crate::fit::result::Fit;
use crate::loss::{Family, Response, Ties};
use crate::numeric::order::distinct;
use crate::resampling::Split;
use crate::scoring::LikelihoodScorer;
use crate::tuning::{Grid, Lambda, Tuning};

const FOLDS: usize = 5;
/// Subsets are only ranked at this tolerance, and the best is solved tightly.
const TOL: f64 = 2e-3;
/// The most times that rows are flagged and the rest fitted again. The flags seldom change after two.
const REWEIGHTINGS: usize = 4;
/// A reweighted fit is an ordinary one, so it can afford a finer grid than the raw fit's.
const REWEIGHTED_GRID: Grid = Grid {
    length: 40,
    depth: 5e-3,
};
const REWEIGHTED_PATIENCE: usize = 5;

impl Trimmed {
    /// The rows that the leverage guard sets aside.
    fn isolated(&self, context: &FitContext) -> Vec<usize> {
        if !self.leverage_guard || context.response.family == Family::Gaussian {
            return Vec::new();
        }
        let used = context.data.used_rows();
        let room = ((1.0 - self.keep) * used.len() as f64) as usize;
        leverage::isolated_rows(&context.design, &used, room, &context.data.outcome)
    }

    fn outliers(&self, context: &FitContext, eta: &[f64], isolated: &[usize]) -> Outliers {
        let mut outliers = flags::outliers(
            context.response,
            eta,
            &context.data.used_rows(),
            self.flag_level,
        );
        for &row in isolated {
            outliers.is_outlier[row] = true;
        }
        outliers
    }

    /// The ordinary elastic net on `rows`, with its held-out predictions.
    fn refit<'a>(
        &self,
        context: &FitContext<'a>,
        rows: &[usize],
        l1_ratio: f64,
        rule: Rule,
    ) -> Result<Choice<PenalisedPath<'a>>> {
        let weights = weights_on(rows, &context.data.weights);
        let within = |part: &[usize]| {
            part.iter()
                .copied()
                .filter(|&row| weights[row] > 0.0)
                .collect()
        };
        let mut splits = Vec::new();
        for split in &context.splits {
            // A floor must hold on flagged rows too. With no weight, they take no part in the fit or the choice.
            let split = if self.tuning.floors.is_set() {
                split.clone()
            } else {
                Split {
                    train: within(&split.train),
                    test: within(&split.test),
                }
            };
            if !split.test.is_empty()
                && context
                    .data
                    .outcome
                    .check_informative(&split.training_weights(&weights))
                    .is_ok()
            {
                splits.push(split);
            }
        }
        let scorer = LikelihoodScorer { cut: rule.cut };
        let mut scoring = context.scoring_on(&scorer, &weights)?;
        scoring.keep_predictions = true;
        let tuning = Tuning {
            lam: self.second_lam().clone(),
            ..Tuning::default()
        };
        let mut search = context.path_search(
            &scoring,
            deepened(REWEIGHTED_GRID, l1_ratio),
            Some(REWEIGHTED_PATIENCE),
        );
        search.tuning = &tuning;
        search.search.splits = &splits;
        search.search.weights = &weights;
        let run = search.run(&|weights, _| self.untrimmed(context, weights, l1_ratio))?;
        context.choose(
            vec![(
                Variant {
                    l1_ratio: Some(l1_ratio),
                    tau: None,
                },
                run,
            )],
            0.0,
        )
    }

    /// Refits without the flagged rows until the flags in `trimming` settle. Further rounds correct
    /// those of the raw fit, which has fewer rows to predict from.
    fn reweighted<'a>(
        &self,
        context: &FitContext<'a>,
        trimming: &mut Trimming,
        l1_ratio: f64,
        rule: Rule,
    ) -> Result<Choice<PenalisedPath<'a>>> {
        let mut rows = unflagged(context, trimming);
        let mut rounds = 0;
        loop {
            rounds += 1;
            let choice = self.refit(context, &rows, l1_ratio, rule)?;
            let eta = unseen_predictors(context, &choice.solution, &choice.cv);
            trimming.outliers = self.outliers(context, &eta, &trimming.isolated);
            let next = unflagged(context, trimming);
            if rounds == REWEIGHTINGS || next == rows {
                return Ok(choice);
            }
            rows = next;
        }
    }
}

/// The unflagged rows, and the raw subset's rows of any class that would otherwise have fewer.
fn unflagged(context: &FitContext, trimming: &Trimming) -> Vec<usize> {
    let outcome = &context.data.outcome;
    let is_outlier = &trimming.outliers.is_outlier;
    let mut rows = context.data.used_rows();
    let mut surplus = vec![0isize; outcome.strata()];
    for &row in &rows {
        surplus[outcome.stratum(row)] += isize::from(!is_outlier[row]);
    }
    for &row in &trimming.subset {
        surplus[outcome.stratum(row)] -= 1;
    }
    let is_rescued = |row: usize| {
        surplus[outcome.stratum(row)] < 0 && trimming.subset.binary_search(&row).is_ok()
    };
    rows.retain(|&row| !is_outlier[row] || is_rescued(row));
    rows
}

fn report(context: &FitContext, choice: Choice<PenalisedPath>, rule: Rule) -> Result<Fit> {
    context.linear_fit("trimmed", choice, rule, |_, _, step| {
        if context.response.family == Family::Multinomial {
            centre_classes(step, |_| false);
        }
    })
}

impl Method for Trimmed {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let coded = Coded::new(
            data,
            &Coding {
                transforms: Some(&self.transform),
                ..Coding::default()
            },
            control,
        )?;
        let response = Response::new(&data.outcome, &data.follow_up, None, Ties::default())?;
        self.check(&response)?;
        let ratios: Vec<f64> = distinct(self.l1_ratios.clone()).into_iter().rev().collect();
        let tunes_second_lam = self.reweight && !matches!(self.second_lam(), Lambda::Fixed(_));
        let has_variants = ratios.len() > 1 || tunes_second_lam;
        let defaults = Defaults {
            scaling: Scaling::Robust,
            folds: FOLDS,
            tol: TOL,
            has_variants,
        };
        let mut context = FitContext::new(&coded, &response, &self.tuning, defaults, control)?;
        context.refuse_offsets()?;
        let rule = Rule::new(self.cutoff, true)?;
        let isolated = self.isolated(&context);
        if !self.intercept {
            context.design = context.design.uncentred();
        }

        let Raw {
            choice,
            l1_ratio,
            subset,
            held_out,
        } = raw::search(self, &context, &ratios, &isolated, rule)?;
        let mut fit = report(&context, choice, rule)?;
        let outliers = self.outliers(&context, &held_out, &isolated);
        let mut trimming = Trimming {
            raw_model: fit.model.clone(),
            raw_lam: fit.chosen.lam,
            raw_objective: fit.chosen.objective,
            subset,
            isolated,
            raw_outliers: outliers.clone(),
            outliers,
        };
        if self.reweight && !context.is_path_only() {
            let choice = self.reweighted(&context, &mut trimming, l1_ratio, rule)?;
            fit = Fit {
                cv: fit.cv,
                ..report(&context, choice, rule)?
            };
        }
        Ok(Fit {
            details: Details::Trimmed(Box::new(trimming)),
            ..fit
        })
    }
}
