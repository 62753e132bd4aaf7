//! The raw fit: the best subset at each α and λ, and the choice among them.

use super::concentrate::{Candidate, Concentrator, Pool, finalists, weights_on};
use super::miniature::Miniature;
use super::scorer::TrimmedScorer;
use super::settings::{Trimmed, deepened};
use crate::data::Design;
use crate::error::Result;
use crate::fit::choice::{Choice, Variant};
use crate::fit::context::{FitContext, part_of};
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::report::Rule;
use crate::loss::Family;
use crate::numeric::order::median_and_spread;
use crate::scoring::CvResults;
use crate::solver::Solution;
use crate::tuning::{Fitter, Grid, Lambda, PathFitter, Run};

/// Each λ costs concentration steps, and the reweighted fit tunes again, so this grid is coarse.
const GRID: Grid = Grid {
    length: 12,
    depth: 0.02,
};
const PATIENCE: usize = 3;
/// Subsets are sought at this share of λ_max: weak enough to see the signal, and strong enough not to
/// fit outliers. A penalty that is mostly ridge takes the λ_max of that mix.
const EXPLORING_SHARE: f64 = 0.12;
const LEAST_EXPLORING_L1_RATIO: f64 = 0.5;
/// The rows that fit a constant best have little spread, so a clean subset's λ_max is up to this much higher.
const CENTRAL_HEADROOM: f64 = 1.5;
/// A fold's subset only steers the choice, so it gets one in this many of the starts.
const FOLD_ECONOMY: usize = 8;
/// The subsets that are carried along λ, on all rows and in a fold.
const CARRIED: usize = 2;
const CARRIED_IN_FOLD: usize = 1;
/// Work is split the same way on any number of threads, since a solver's history shows in the last digits.
const STARTS_PER_TASK: usize = 50;
const CANDIDATES_PER_TASK: usize = 5;
/// Trimming more of a class's held-out losses would hide the errors of an overconfident fit.
const LEAST_SCORED_CLASS_SHARE: f64 = 0.9;
const FINAL_TOL: f64 = 1e-9;
/// Keeps a count that is whole from rounding down.
const ROUNDING: f64 = 1e-9;

pub(super) struct Raw<'a> {
    pub choice: Choice<PenalisedPath<'a>>,
    pub l1_ratio: f64,
    pub subset: Vec<usize>,
    pub held_out: Vec<f64>,
}

/// Each row's predictors from a fit that did not see it, where there is one, and else from `solution`.
pub(super) fn unseen_predictors(
    context: &FitContext,
    solution: &Solution,
    cv: &CvResults,
) -> Vec<f64> {
    let mut eta = solution.predictors(&context.design, context.response.outputs());
    for (eta, &unseen) in eta
        .iter_mut()
        .zip(cv.predictions.get(cv.chosen).into_iter().flatten())
    {
        if !unseen.is_nan() {
            *eta = unseen;
        }
    }
    eta
}

/// How many of each class are kept, by the conventions of enetLTS.
fn kept_counts(family: Family, sizes: &[usize], share: f64) -> Vec<usize> {
    let part = |size: usize| (size as f64 * share + ROUNDING) as usize;
    let counts = match family {
        Family::Binomial => vec![
            part(sizes[0] + 1),
            part(sizes[0] + sizes[1] + 1).saturating_sub(part(sizes[0] + 1)),
        ],
        Family::Multinomial => sizes.iter().map(|&size| part(size) + 1).collect(),
        _ => vec![part(sizes[0] + 1)],
    };
    counts
        .into_iter()
        .zip(sizes)
        .map(|(count, &size)| count.max(1).min(size))
        .collect()
}

/// The rows with weight, less the isolated ones unless that would leave a class with none.
fn pool(context: &FitContext, weights: &[f64], isolated: &[usize], share: f64) -> Result<Pool> {
    let outcome = &context.data.outcome;
    outcome.check_informative(weights)?;
    let mut classes = vec![Vec::new(); outcome.strata()];
    for row in (0..weights.len()).filter(|&row| weights[row] > 0.0) {
        classes[outcome.stratum(row)].push(row);
    }
    let sizes: Vec<usize> = classes.iter().map(Vec::len).collect();
    let mut keep = kept_counts(context.response.family, &sizes, share);
    for (class, keep) in classes.iter_mut().zip(&mut keep) {
        if class.iter().any(|row| !isolated.contains(row)) {
            class.retain(|row| !isolated.contains(row));
            *keep = class.len().min(*keep);
        }
    }
    Ok(Pool { classes, keep })
}

/// Carries a few subsets along λ, concentrating each at every value.
struct TrimmedPath<'a> {
    concentrator: Concentrator<'a>,
    carried: Vec<Candidate>,
    /// The best subset at each λ so far.
    subsets: Vec<Vec<usize>>,
    lam_max: f64,
    tol: f64,
}

impl Fitter for TrimmedPath<'_> {
    fn design(&self) -> &Design<'_> {
        &self.concentrator.path.design
    }

    fn outputs(&self) -> usize {
        self.concentrator.path.outputs()
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        Ok(rough.clone())
    }
}

impl PathFitter for TrimmedPath<'_> {
    fn lam_max(&self) -> f64 {
        self.lam_max
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], _automatic: bool) -> Result<()> {
        for &lam in lams {
            path.push(self.single(lam)?);
        }
        Ok(())
    }

    /// A strong penalty sees little of the data, so the subsets found under a weak one start each λ
    /// afresh, with only the coefficients carried over.
    fn single(&mut self, lam: f64) -> Result<Solution> {
        let mut settled = Vec::new();
        for carried in &mut self.carried {
            let candidate = self.concentrator.settle(carried, lam, self.tol)?;
            carried.fit = candidate.fit.clone();
            settled.push(candidate);
        }
        let best = settled
            .into_iter()
            .min_by(|a, b| a.fit.objective.total_cmp(&b.fit.objective));
        let Candidate { rows, fit } = best.unwrap_or_default();
        self.subsets.push(rows);
        Ok(fit)
    }
}

/// The search for subsets of one pool, under one α.
#[derive(Clone, Copy)]
struct SubsetSearch<'s> {
    settings: &'s Trimmed,
    context: &'s FitContext<'s>,
    pool: &'s Pool,
    l1_ratio: f64,
}

impl<'s> SubsetSearch<'s> {
    fn path_on(&self, rows: &[usize]) -> Result<PenalisedPath<'s>> {
        self.settings.untrimmed(
            self.context,
            &weights_on(rows, &self.context.data.weights),
            self.l1_ratio,
        )
    }

    fn concentrator(&self) -> Result<Concentrator<'s>> {
        let path = self.path_on(&self.pool.classes.concat())?;
        Ok(Concentrator::new(
            path,
            self.context.response,
            &self.context.data.weights,
            self.pool,
        ))
    }

    /// Settles each candidate, and returns the best that differ.
    fn settle_all(&self, candidates: &[Candidate], lam: f64) -> Result<Vec<Candidate>> {
        let tol = self.context.convergence.tol;
        let settled = self.context.control.try_map(
            candidates.chunks(CANDIDATES_PER_TASK).collect(),
            |some| {
                let mut concentrator = self.concentrator()?;
                some.iter()
                    .map(|candidate| concentrator.settle(candidate, lam, tol))
                    .collect::<Result<Vec<_>>>()
            },
        )?;
        Ok(finalists(settled.concat(), self.settings.n_finalists))
    }

    /// The best subsets from one in `economy` of the starts.
    fn explore(&self, lam: f64, economy: usize) -> Result<Vec<Candidate>> {
        let Self {
            settings,
            context,
            pool,
            l1_ratio,
        } = *self;
        let starts: Vec<u64> = (0..settings.n_starts.div_ceil(economy) as u64).collect();
        // The miniature ranks roughly, so it keeps twice as many as will be wanted.
        let shortlist = 2 * settings.n_finalists.div_ceil(economy);
        let control = &context.control;
        control.plan(starts.len());
        let miniature = Miniature::new(context, pool, &settings.regulariser(context, l1_ratio)?);
        let found = control.try_map(starts.chunks(STARTS_PER_TASK).collect(), |some| {
            let found = miniature.search(some, context.tuning.seed, lam, control)?;
            control.advance(some.len());
            Ok(finalists(found, shortlist))
        })?;
        let best = finalists(found.concat(), shortlist).into_iter();
        let enlarged: Vec<Candidate> = best
            .map(|found| miniature.enlarge(found.fit, context, pool))
            .collect();
        self.settle_all(&enlarged, lam)
    }

    /// The λ that empties the model. For a numeric outcome it comes from the rows that fit a constant best.
    fn lam_max(&self) -> Result<f64> {
        let response = self.context.response;
        if response.family != Family::Gaussian {
            return Ok(self.path_on(&self.pool.classes.concat())?.lam_max());
        }
        let (median, _) = median_and_spread(&response.y);
        let central = self.pool.best_rows(response, &vec![median; response.rows]);
        Ok(CENTRAL_HEADROOM * self.path_on(&central)?.lam_max())
    }
}

pub(super) fn search<'a>(
    settings: &Trimmed,
    context: &FitContext<'a>,
    ratios: &[f64],
    isolated: &[usize],
    rule: Rule,
) -> Result<Raw<'a>> {
    let pool_of = |weights: &Vec<f64>| pool(context, weights, isolated, settings.keep);
    let pools: Vec<Pool> = context
        .weights_by_part()
        .iter()
        .map(pool_of)
        .collect::<Result<_>>()?;
    let search_of = |part: usize, l1_ratio: f64| SubsetSearch {
        settings,
        context,
        pool: &pools[part],
        l1_ratio,
    };

    let first_lam = match settings.tuning.lam {
        Lambda::Fixed(lam) => lam,
        _ => EXPLORING_SHARE * search_of(0, ratios[0].max(LEAST_EXPLORING_L1_RATIO)).lam_max()?,
    };
    // A fold searches for itself, since a subset chosen on all rows has seen those it holds out.
    let explore = |part: usize| {
        search_of(part, ratios[0]).explore(first_lam, if part == 0 { 1 } else { FOLD_ECONOMY })
    };
    let mut explored = context
        .control
        .try_map((0..pools.len()).collect(), explore)?;

    let is_numeric = context.response.family == Family::Gaussian;
    let kept_share = if is_numeric {
        settings.keep
    } else {
        settings.keep.max(LEAST_SCORED_CLASS_SHARE)
    };
    let scorer = TrimmedScorer {
        cut: rule.cut,
        kept_share,
    };
    let scored_weights = weights_on(&pools[0].classes.concat(), &context.data.weights);
    let mut scoring = context.scoring_on(&scorer, &scored_weights)?;
    scoring.keep_predictions = true;
    let mut runs = Vec::new();
    for &l1_ratio in ratios {
        let lam_max = search_of(0, l1_ratio).lam_max()?;
        let start = |_: &[f64], fold: Option<usize>| {
            let part = part_of(fold);
            let count = if fold.is_none() {
                CARRIED
            } else {
                CARRIED_IN_FOLD
            };
            let afresh = |candidate: &Candidate| Candidate {
                rows: candidate.rows.clone(),
                fit: Solution::default(),
            };
            Ok(TrimmedPath {
                concentrator: search_of(part, l1_ratio).concentrator()?,
                carried: explored[part].iter().take(count).map(afresh).collect(),
                subsets: Vec::new(),
                lam_max,
                tol: context.convergence.tol,
            })
        };
        let run = context
            .path_search(&scoring, deepened(GRID, l1_ratio), Some(PATIENCE))
            .run(&start)?;
        runs.push((
            Variant {
                l1_ratio: Some(l1_ratio),
                tau: None,
            },
            run,
        ));
    }
    let Choice {
        run,
        variant,
        end,
        at,
        solution,
        mut cv,
        short,
    } = context.choose(runs, 0.0)?;

    // Every finalist competes at the chosen setting, and the winner is solved tightly.
    let l1_ratio = variant.l1_ratio.unwrap_or(ratios[0]);
    let lam = solution.lam;
    let mut rivals = vec![Candidate {
        rows: run.fitter.subsets[at].clone(),
        fit: solution,
    }];
    rivals.append(&mut explored[0]);
    let search = search_of(0, l1_ratio);
    let best = search.settle_all(&rivals, lam)?.swap_remove(0);
    let Candidate {
        rows: subset,
        fit: solution,
    } = search.concentrator()?.settle(&best, lam, FINAL_TOL)?;
    let held_out = unseen_predictors(context, &solution, &cv);
    if !settings.tuning.keep_predictions {
        cv.predictions.clear();
    }
    let Run {
        mut path,
        results,
        is_exhausted,
        fold_paths,
        ..
    } = run;
    path[at] = solution.clone();
    let fitter = settings.untrimmed(context, &context.data.weights, l1_ratio)?;
    let run = Run {
        fitter,
        path,
        results,
        short,
        is_exhausted,
        fold_paths,
    };
    Ok(Raw {
        choice: Choice {
            run,
            variant,
            end,
            at,
            solution,
            cv,
            short,
        },
        l1_ratio,
        subset,
        held_out,
    })
}
