//! The fit to all rows and the folds' fits, side by side through one list of candidates.

use std::ops::Range;

use super::fitter::{Candidates, Fitter, Start};
use super::record::record;
use crate::control::Control;
use crate::error::Result;
use crate::memory::claim;
use crate::resampling::Split;
use crate::scoring::{Curve, CvResults, CvScorer, FoldScores, Scoring};
use crate::solver::Solution;

/// Past this, the folds held together would be too few of them to end a search.
const MOST_PATIENT_FOLDS: usize = 32;
/// The folds that wait between rounds may take the memory of the matrix, and this much more.
const SPARE_BYTES: usize = 40_000_000;
/// A fitter takes about this much for each row and column, and that much more for each output.
const FITTER_BYTES: usize = 100;
const FITTER_BYTES_PER_OUTPUT: usize = 60;
/// Beside its solvers, a fold takes about this many vectors of the rows for its weights, losses and scores.
const FOLD_VECTORS: usize = 12;
/// Fewer folds give no standard error worth stopping by.
const LEAST_LEADING_FOLDS: usize = 3;
/// Folds share most of their training rows, so a paired difference must be this many standard errors.
const CLEAR_PAIRED_ERRORS: f64 = 3.0;

#[derive(Clone, Copy)]
pub(crate) struct Search<'s> {
    pub scoring: &'s Scoring<'s>,
    pub splits: &'s [Split],
    pub weights: &'s [f64],
    /// What each fold is fitted with, in place of its training rows' `weights`.
    pub fold_weights: Option<&'s [Vec<f64>]>,
    /// Ends the search once the curve has been clearly worse than its best for this many candidates.
    pub patience: Option<usize>,
    /// Whether being worse fold by fold is clear enough. That suits a smooth measure on a smooth path.
    pub pairs_folds: bool,
    pub keeps_fold_fits: bool,
    pub control: &'s Control,
}

/// The fits to all rows, and how each did on the folds.
pub(crate) struct Run<F> {
    pub fitter: F,
    pub path: Vec<Solution>,
    pub results: CvResults,
    /// How many fits stopped short.
    pub short: usize,
    /// Whether it tried every candidate, and the user gave none of them.
    pub is_exhausted: bool,
    /// Each fold's fits; without coefficients, unless the search keeps them.
    pub fold_paths: Vec<Vec<Solution>>,
}

/// A fold on its way through the candidates.
struct Fold<'s, F> {
    index: usize,
    /// Present from its first round to its last.
    fitter: Option<F>,
    scores: Option<FoldScores<'s>>,
    fits: Vec<Solution>,
}

/// One thread's work in a round.
enum Task<'t, 's, F> {
    AllRows {
        fitter: &'t mut F,
        fits: &'t mut Vec<Solution>,
    },
    Fold(&'t mut Fold<'s, F>),
}

/// The candidates that one round fits.
struct Round<'r, F> {
    candidates: &'r dyn Candidates<F>,
    start: Start<'r, F>,
    which: Range<usize>,
    /// Whether a fold will be fitted no further, and so frees its memory.
    is_last: bool,
}

impl<'s> Search<'s> {
    /// `fitter` is that of all rows, and `start` gives each fold's.
    ///
    /// With patience, as many folds as fit in memory lead, round by round. The others follow once
    /// it is known how far to go.
    pub fn run<F: Fitter>(
        &self,
        mut fitter: F,
        candidates: &dyn Candidates<F>,
        start: Start<F>,
    ) -> Result<Run<F>> {
        let count = candidates.count();
        let may_end_early = (1..=MOST_PATIENT_FOLDS).contains(&self.splits.len());
        let patience = if may_end_early { self.patience } else { None };
        let variants = candidates.variants();
        let new_fold = |index| Fold {
            index,
            fitter: None,
            scores: None,
            fits: Vec::new(),
        };
        let mut folds: Vec<Fold<F>> = (0..self.splits.len()).map(new_fold).collect();
        let leading = if patience.is_some() {
            folds.len().min(folds_in_memory(&fitter))
        } else {
            folds.len()
        };
        let (leaders, followers) = folds.split_at_mut(leading);
        let tasks_per_candidate = 1 + self.splits.len();
        self.control.plan(tasks_per_candidate * count);

        let mut path = Vec::new();
        let mut reached = 0;
        while reached < count && path.len() == reached {
            let end = count.min(reached + patience.map_or(count, |patience| patience * variants));
            let mut tasks = vec![Task::AllRows {
                fitter: &mut fitter,
                fits: &mut path,
            }];
            tasks.extend(leaders.iter_mut().map(Task::Fold));
            self.play(
                &Round {
                    candidates,
                    start,
                    which: reached..end,
                    is_last: end == count,
                },
                tasks,
            )?;
            reached = end;
            let has_turned = |patience| {
                let curve = self.results(leaders, path.len()).curves[0].best_of_each(variants);
                has_turned(&curve, patience, self.pairs_folds)
            };
            if patience.is_some_and(has_turned) {
                break;
            }
        }
        for fold in leaders {
            fold.fitter = None;
        }
        let tasks = followers.iter_mut().map(Task::Fold).collect();
        self.play(
            &Round {
                candidates,
                start,
                which: 0..reached,
                is_last: true,
            },
            tasks,
        )?;
        self.control
            .advance(tasks_per_candidate * (count - reached));

        let results = self.results(&folds, path.len());
        let fold_paths: Vec<Vec<Solution>> = folds.into_iter().map(|fold| fold.fits).collect();
        let fits = path.iter().chain(fold_paths.iter().flatten());
        let short = fits.filter(|fit| fit.evidence.stop.is_short()).count();
        Ok(Run {
            fitter,
            is_exhausted: path.len() == count,
            path,
            results,
            short,
            fold_paths,
        })
    }

    fn play<F: Fitter>(&self, round: &Round<F>, tasks: Vec<Task<'_, 's, F>>) -> Result<()> {
        self.control.try_map(tasks, |task| {
            match task {
                Task::AllRows { fitter, fits } => {
                    round.candidates.fit(fitter, fits, round.which.clone())?
                }
                Task::Fold(fold) => self.advance(fold, round)?,
            }
            self.control.advance(round.which.len());
            Ok(())
        })?;
        Ok(())
    }

    fn advance<F: Fitter>(&self, fold: &mut Fold<'s, F>, round: &Round<F>) -> Result<()> {
        let split = &self.splits[fold.index];
        let _room = claim(FOLD_VECTORS * self.weights.len())?;
        let mut fitter = match fold.fitter.take() {
            Some(fitter) => fitter,
            None => match self.fold_weights {
                Some(by_fold) => (round.start)(&by_fold[fold.index], Some(fold.index))?,
                None => (round.start)(&split.training_weights(self.weights), Some(fold.index))?,
            },
        };
        let has_ended = fold.fits.len() < round.which.start;
        let first_new = fold.fits.len();
        if !has_ended {
            round
                .candidates
                .fit(&mut fitter, &mut fold.fits, round.which.clone())?;
        }
        let scores = fold
            .scores
            .get_or_insert_with(|| FoldScores::new(self.scoring, split));
        record(
            &fitter,
            fold.fits.get(first_new..).unwrap_or_default(),
            scores,
        )?;
        scores.repeat_to(round.which.end);
        if !round.is_last {
            fitter.rest();
            fold.fitter = Some(fitter);
            return Ok(());
        }
        scores.close();
        if !self.keeps_fold_fits {
            for fit in &mut fold.fits {
                fit.terms = Vec::new();
            }
        }
        Ok(())
    }

    fn results<F>(&self, folds: &[Fold<F>], count: usize) -> CvResults {
        let folds = folds
            .iter()
            .filter_map(|fold| fold.scores.as_ref())
            .collect();
        CvScorer {
            scoring: self.scoring,
            folds,
        }
        .results(count)
    }
}

/// How many folds may wait between rounds.
fn folds_in_memory(fitter: &impl Fitter) -> usize {
    let rows = fitter.design().rows();
    let columns = fitter.design().columns();
    let each = (rows + columns) * (FITTER_BYTES + FITTER_BYTES_PER_OUTPUT * fitter.outputs());
    let allowed = size_of::<f64>() * rows * columns + SPARE_BYTES;
    (allowed / each).max(LEAST_LEADING_FOLDS)
}

/// Whether the best candidate lies well behind, and the latest is clearly worse.
fn has_turned(curve: &Curve, patience: usize, pairs_folds: bool) -> bool {
    let Some(best) = curve.select(0.0) else {
        return false;
    };
    let last = curve.mean.len() - 1;
    let is_behind = best + patience / 2 <= last;
    let is_falling = curve.merit(last) < curve.merit(last.saturating_sub(1));
    let is_worse = curve.merit(last) < curve.merit(best) - curve.error[best].max(curve.error[last]);
    let loses_by_fold =
        || pairs_folds && curve.wins(best..best + 1, last..last + 1, CLEAR_PAIRED_ERRORS);
    is_behind && is_falling && (is_worse || loses_by_fold())
}
