//! The raw fit: the best subset at each α and λ, and the choice among them.

use super::concentrate::{Candidate, Concentrator, Pool, finalists, weights_on};
use super::miniature::Miniature;
use super::{Trimmed, grid};
use crate::data::Design;
use crate::error::Result;
use crate::fit::plain::Plain;
use crate::fit::report::Rule;
use crate::fit::study::{Choice, Study};
use crate::loss::Family;
use crate::solver::Solution;
use crate::tuning::{Judge, Lambda, Measure, Run, Search, Tracer, Tuning};

pub(super) struct Raw<'a> {
    pub choice: Choice<Plain<'a>>,
    pub subset: Vec<usize>,
    /// Each row's predictors from a fit that did not see it, where there are folds.
    pub held_out: Vec<f64>,
}

/// How many of each class are kept, by the conventions of enetLTS.
fn kept_counts(family: Family, sizes: &[usize], share: f64) -> Vec<usize> {
    let part = |size: usize| (size as f64 * share + 1e-9) as usize;
    let counts = match family {
        Family::Binomial => vec![part(sizes[0] + 1), part(sizes[0] + sizes[1] + 1).saturating_sub(part(sizes[0] + 1))],
        Family::Multinomial => sizes.iter().map(|&size| part(size) + 1).collect(),
        _ => vec![part(sizes[0] + 1)],
    };
    counts.into_iter().zip(sizes).map(|(count, &size)| count.max(1).min(size)).collect()
}

/// The rows with weight, less the isolated ones unless that would leave a class too few.
fn pool(study: &Study, weights: &[f64], isolated: &[usize], share: f64) -> Pool {
    let mut classes = vec![Vec::new(); study.data.outcome.strata()];
    (0..weights.len())
        .filter(|&row| weights[row] > 0.0)
        .for_each(|row| classes[study.data.outcome.stratum(row)].push(row));
    let mut keep = kept_counts(study.response.family, &classes.iter().map(Vec::len).collect::<Vec<_>>(), share);
    for (class, keep) in classes.iter_mut().zip(&mut keep) {
        if class.iter().any(|row| !isolated.contains(row)) {
            class.retain(|row| !isolated.contains(row));
            *keep = class.len().min(*keep);
        }
    }
    Pool { classes, keep }
}

/// Carries a few subsets along λ, concentrating each at every value.
struct Carrier<'a> {
    concentrator: Concentrator<'a>,
    carried: Vec<Candidate>,
    /// The best subset at each λ so far.
    subsets: Vec<Vec<usize>>,
    lam_max: f64,
    tol: f64,
}

impl Tracer for Carrier<'_> {
    fn lam_max(&self) -> f64 {
        self.lam_max
    }

    fn design(&self) -> &Design<'_> {
        &self.concentrator.plain.design
    }

    fn outputs(&self) -> usize {
        self.concentrator.plain.outputs()
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], _: bool) -> Result<()> {
        lams.iter().try_for_each(|&lam| self.single(lam).map(|fit| path.push(fit)))
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        Ok(rough.clone())
    }

    /// A strong penalty sees little of the data, so the subsets found under a weak one start each λ
    /// afresh, with only the coefficients carried over.
    fn single(&mut self, lam: f64) -> Result<Solution> {
        let mut best: Option<Candidate> = None;
        for carried in &mut self.carried {
            let settled = self.concentrator.settle(carried, lam, self.tol)?;
            carried.fit = settled.fit.clone();
            best = Some(best.filter(|best| best.fit.objective <= settled.fit.objective).unwrap_or(settled));
        }
        let Candidate { rows, fit } = best.unwrap_or_default();
        self.subsets.push(rows);
        Ok(fit)
    }
}

struct Searcher<'s, 'a> {
    settings: &'s Trimmed,
    study: &'s Study<'a>,
    /// The pool of all rows, and then of each fold.
    pools: &'s [Pool],
}

impl<'s> Searcher<'s, '_> {
    fn concentrator(&self, part: usize, l1_ratio: f64) -> Result<Concentrator<'s>> {
        let Study { design, response, data, convergence, control, .. } = self.study;
        Concentrator::new(
            design,
            (response, &data.weights, &self.pools[part]),
            self.settings.regulariser(self.study, l1_ratio)?,
            *convergence,
            control,
        )
    }

    /// Settles each candidate, and returns the best that differ. Work is split the same way on any
    /// number of threads, since a solver's history shows in the last digits.
    fn settle_all(
        &self,
        part: usize,
        candidates: &[Candidate],
        l1_ratio: f64,
        lam: f64,
        tol: f64,
    ) -> Result<Vec<Candidate>> {
        let settled = self.study.control.try_map(candidates.chunks(5).collect(), |some| {
            let mut concentrator = self.concentrator(part, l1_ratio)?;
            some.iter().map(|candidate| concentrator.settle(candidate, lam, tol)).collect::<Result<Vec<_>>>()
        })?;
        Ok(finalists(settled.concat(), self.settings.n_finalists))
    }

    /// A fold searches for itself, since a subset chosen on all rows has seen those it holds out.
    fn explore(&self, part: usize, l1_ratio: f64, lam: f64) -> Result<Vec<Candidate>> {
        let Trimmed { n_starts, n_finalists, .. } = *self.settings;
        let [n_starts, n_finalists] =
            [n_starts, n_finalists].map(|count| if part == 0 { count } else { count.div_ceil(8) });
        let (starts, control) = ((0..n_starts as u64).collect::<Vec<_>>(), &self.study.control);
        control.plan(starts.len());
        let (study, pool) = (self.study, &self.pools[part]);
        let miniature = Miniature::new(study, pool, &self.settings.regulariser(study, l1_ratio)?);
        let found = control.try_map(starts.chunks(50).collect(), |some| {
            let found = miniature.search(some, study.tuning.seed, lam, control)?;
            control.advance(some.len());
            Ok(finalists(found, 2 * n_finalists))
        })?;
        let best = finalists(found.concat(), 2 * n_finalists).into_iter();
        let best: Vec<Candidate> = best.map(|found| miniature.enlarge(found.fit, study, pool)).collect();
        self.settle_all(part, &best, l1_ratio, lam, study.convergence.tol)
    }

    /// The λ that empties the model on the rows that fit a constant best.
    fn lam_max(&self, l1_ratio: f64) -> Result<f64> {
        let (study, concentrator) = (self.study, self.concentrator(0, l1_ratio)?);
        let centre = if study.response.family == Family::Gaussian {
            crate::numeric::order::median_and_spread(&study.response.y).0
        } else {
            return Ok(concentrator.plain.lam_max());
        };
        let central = Pool {
            classes: vec![self.pools[0].best_rows(study.response, &vec![centre; study.data.rows()])],
            keep: Vec::new(),
        };
        Ok(1.5 * Searcher { pools: &[central], ..*self }.concentrator(0, l1_ratio)?.plain.lam_max())
    }
}

pub(super) fn search<'a>(
    settings: &Trimmed,
    study: &Study<'a>,
    ratios: &[f64],
    isolated: &[usize],
    rule: Rule,
) -> Result<Raw<'a>> {
    let (weights, outcome) = (&study.data.weights, &study.data.outcome);
    let parts = [weights.clone()].into_iter().chain(study.splits.iter().map(|split| split.training_weights(weights)));
    let pools = parts
        .map(|weights| outcome.check_informative(&weights).map(|()| pool(study, &weights, isolated, settings.keep)))
        .collect::<Result<Vec<_>>>()?;
    let searcher = Searcher { settings, study, pools: &pools };

    let first_lam =
        if let Lambda::Fixed(lam) = settings.tuning.lam { lam } else { 0.12 * searcher.lam_max(ratios[0].max(0.5))? };
    let mut explored =
        study.control.try_map((0..pools.len()).collect(), |part| searcher.explore(part, ratios[0], first_lam))?;
    let judged = weights_on(&pools[0].classes.concat(), weights);
    let tuning = Tuning { keep_predictions: true, ..settings.tuning.clone() };
    let mut judge = Judge::new(study.response, &judged, &tuning, Measure::Deviance, true)?;
    (judge.cut, judge.kept_share) =
        (rule.cut, if study.response.family == Family::Gaussian { settings.keep } else { settings.keep.max(0.9) });
    let mut runs = Vec::new();
    for &l1_ratio in ratios {
        let search = Search { tuning: &tuning, ..study.search(&judge, grid((12, 0.02), l1_ratio), Some(3)) };
        let lam_max = searcher.lam_max(l1_ratio)?;
        let start = |_: &[f64], fold: Option<usize>| {
            let part = fold.map_or(0, |fold| fold + 1);
            let afresh = |candidate: &Candidate| Candidate { rows: candidate.rows.clone(), fit: Solution::default() };
            let carried = explored[part].iter().map(afresh).take(if part == 0 { 2 } else { 1 }).collect();
            let concentrator = searcher.concentrator(part, l1_ratio)?;
            Ok(Carrier { concentrator, carried, subsets: Vec::new(), lam_max, tol: study.convergence.tol })
        };
        runs.push((vec![("l1_ratio", l1_ratio)], search.run(&start)?));
    }
    let Choice { run, variant, at, solution, mut cv, short } = study.choose(runs, 0.0)?;

    // Every finalist competes at the chosen cell, and the winner is solved tightly.
    let (l1_ratio, lam) = (variant[0].1, solution.lam);
    let rivals =
        [vec![Candidate { rows: run.tracer.subsets[at].clone(), fit: solution }], explored.swap_remove(0)].concat();
    let best = searcher.settle_all(0, &rivals, l1_ratio, lam, study.convergence.tol)?.swap_remove(0);
    let Candidate { rows: subset, fit: solution } = searcher.concentrator(0, l1_ratio)?.settle(&best, lam, 1e-9)?;
    let mut held_out = solution.predictors(&study.design, study.response.outputs());
    let unseen = cv.predictions.get(cv.chosen).into_iter().flatten();
    held_out.iter_mut().zip(unseen).filter(|pair| !pair.1.is_nan()).for_each(|(eta, unseen)| *eta = *unseen);
    cv.predictions.retain(|_| settings.tuning.keep_predictions);
    let Run { mut path, results, end, fold_paths, .. } = run;
    path[at] = solution.clone();
    let rows = Box::new(crate::solver::Rows::new(study.design.clone(), study.response.loss(weights), None));
    let tracer = Plain::start(
        study.design.clone(),
        rows,
        settings.regulariser(study, l1_ratio)?,
        study.convergence,
        &study.control,
    )?;
    let run = Run { tracer, path, results, short, end, fold_paths };
    Ok(Raw { choice: Choice { run, variant, at, solution, cv, short }, subset, held_out })
}
