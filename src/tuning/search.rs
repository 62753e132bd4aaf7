//! The cross-validation engine: the fit to all rows and the folds' fits, side by side along one grid.

use super::{CvResults, Judge, Lambda, Sheet, Split, Tuning};
use crate::control::Control;
use crate::data::Design;
use crate::error::{Error, Result};
use crate::numeric::dense::View;
use crate::numeric::vector::gather;
use crate::solver::Solution;

/// A method's path of fits on one set of training rows.
pub(crate) trait Tracer: Send {
    /// The least λ at which the model is empty.
    fn lam_max(&self) -> f64;

    fn design(&self) -> &Design<'_>;

    fn outputs(&self) -> usize {
        1
    }

    /// Appends the fits at `lams`. It may stop short; on an `automatic` grid, also once it saturates.
    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()>;

    /// A fit of the path, solved tightly.
    fn finish(&mut self, rough: &Solution) -> Result<Solution>;

    /// The fit at one λ that stands alone.
    fn single(&mut self, lam: f64) -> Result<Solution>;

    /// Turns the design's predictors on `rows` into those that are judged.
    fn assemble(&self, _rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        eta
    }
}

/// Geometric steps from `lam_max` down to `lam`, since warm starts are cheaper than a cold one.
pub(crate) fn descend_to(lam_max: f64, lam: f64, ratio: f64) -> Vec<f64> {
    let steps = std::iter::successors(Some(ratio * lam_max), |step| Some(ratio * step));
    steps.take_while(|&step| step > (lam / ratio.sqrt()).max(1e-4 * lam_max)).chain([lam]).collect()
}

/// Starts a tracer on the rows with these weights: those of the numbered fold, or all.
pub(crate) type Start<'s, T> = &'s (dyn Fn(&[f64], Option<usize>) -> Result<T> + Sync);

pub(crate) struct Search<'s> {
    pub tuning: &'s Tuning,
    pub judge: &'s Judge<'s>,
    pub splits: &'s [Split],
    pub weights: &'s [f64],
    /// The method's own length and depth of grid.
    pub grid: (usize, f64),
    /// Ends an automatic grid once the curve has been clearly worse than its best for this many λ.
    pub patience: Option<usize>,
    /// Lets patience end a listed grid too, for one that the method made and not the user.
    pub ends_grids: bool,
    pub keeps_fold_paths: bool,
    pub control: &'s Control,
}

/// Whether an automatic grid went far enough.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Enough,
    /// It ran out at its best fit, with the held-out measure all but level.
    BestIsLast,
    /// It ran out with the held-out measure still improving.
    StillGaining,
}

/// The path on all rows, and how each of its fits did on the folds.
pub(crate) struct Run<T> {
    pub tracer: T,
    pub path: Vec<Solution>,
    pub results: CvResults,
    /// How many fits stopped short.
    pub short: usize,
    pub end: End,
    /// Each fold's path; without coefficients, unless the search keeps them.
    pub fold_paths: Vec<Vec<Solution>>,
}

struct Lane<'s, T> {
    fold: Option<usize>,
    sheet: Option<Sheet<'s, 's>>,
    tracer: Option<T>,
    path: Vec<Solution>,
}

impl<'s> Search<'s> {
    fn lams(&self, lam_max: f64) -> Vec<f64> {
        match &self.tuning.lam {
            Lambda::Fixed(lam) => vec![*lam],
            Lambda::Grid(lams) => crate::numeric::order::distinct(lams.clone()).into_iter().rev().collect(),
            Lambda::Auto if lam_max > 0.0 => {
                let (count, depth) =
                    (self.tuning.n_lam.unwrap_or(self.grid.0), self.tuning.lam_min_ratio.unwrap_or(self.grid.1));
                (0..count).map(|at| lam_max * depth.powf(at as f64 / (count - 1).max(1) as f64)).collect()
            }
            Lambda::Auto => vec![1.0],
        }
    }

    /// Takes a lane through `lams`, which are the grid's from `reached` on. A fold that `is_done` frees its memory.
    fn advance<T: Tracer>(
        &self,
        lane: &mut Lane<'s, T>,
        start: Start<T>,
        reached: usize,
        lams: &[f64],
        is_done: bool,
    ) -> Result<()> {
        let mut tracer = match (lane.tracer.take(), lane.fold) {
            (Some(tracer), _) => tracer,
            (None, fold) => start(&self.splits[fold.unwrap_or(0)].training_weights(self.weights), fold)?,
        };
        match self.tuning.lam {
            Lambda::Fixed(lam) => lane.path.push(tracer.single(lam)?),
            _ if lane.path.len() == reached => tracer.extend(&mut lane.path, lams, self.tuning.lam == Lambda::Auto)?,
            _ => {}
        }
        if let Some(fold) = lane.fold {
            let sheet = lane.sheet.get_or_insert_with(|| self.judge.sheet(&self.splits[fold]));
            record(&tracer, lane.path.get(reached..).unwrap_or_default(), sheet);
            sheet.repeat_to(reached + lams.len());
            if is_done {
                sheet.close();
                lane.path.iter_mut().filter(|_| !self.keeps_fold_paths).for_each(|fit| fit.terms = Vec::new());
            }
        }
        lane.tracer = (lane.fold.is_none() || !is_done).then_some(tracer);
        self.control.advance(lams.len());
        Ok(())
    }

    pub fn run<T: Tracer>(&self, start: Start<T>) -> Result<Run<T>> {
        /// Past this, the folds held together would be too few of them to end the grid.
        const MOST_PATIENT_FOLDS: usize = 32;
        let whole = start(self.weights, None)?;
        let lams = self.lams(whole.lam_max());
        let may_end = self.tuning.lam == Lambda::Auto || self.ends_grids;
        let patience = self.patience.filter(|_| may_end && (1..=MOST_PATIENT_FOLDS).contains(&self.splits.len()));
        let leading = 1 + self.splits.len().min(patience.map_or(usize::MAX, |_| folds_in_memory(&whole)));
        let lane = |fold, tracer| Lane { fold, sheet: None, tracer, path: Vec::new() };
        let mut lanes = vec![lane(None, Some(whole))];
        lanes.extend((0..self.splits.len()).map(|fold| lane(Some(fold), None)));
        self.control.plan(lanes.len() * lams.len());
        let (mut reached, (leaders, followers)) = (0, lanes.split_at_mut(leading));
        while reached < lams.len() && leaders[0].path.len() == reached {
            let end = patience.map_or(lams.len(), |patience| lams.len().min(reached + patience));
            let advance =
                |lane: &mut Lane<'s, T>| self.advance(lane, start, reached, &lams[reached..end], end == lams.len());
            self.control.try_map(leaders.iter_mut().collect(), advance)?;
            reached = end;
            if patience.is_some_and(|patience| has_turned(&self.results(leaders), patience)) {
                break;
            }
        }
        leaders[1..].iter_mut().for_each(|lane| lane.tracer = None);
        let follow = |lane: &mut Lane<'s, T>| self.advance(lane, start, 0, &lams[..reached], true);
        self.control.try_map(followers.iter_mut().collect(), follow)?;
        self.control.advance(lanes.len() * (lams.len() - reached));
        if matches!(self.tuning.lam, Lambda::Grid(_)) && lanes[0].path.first().is_some_and(|fit| fit.lam != lams[0]) {
            return Err(Error::Unsupported(
                "every lam given has more markers than max_markers. Give larger values, or leave lam out".to_owned(),
            ));
        }
        let results = self.results(&lanes);
        let is_whole_grid = self.tuning.lam == Lambda::Auto && lanes[0].path.len() == lams.len();
        let end = match results.curves.first().filter(|curve| is_whole_grid && curve.is_best_at_end()) {
            None => End::Enough,
            Some(curve) if curve.is_still_gaining() => End::StillGaining,
            Some(_) => End::BestIsLast,
        };
        let short = lanes.iter().flat_map(|lane| &lane.path).filter(|fit| fit.evidence.stop.is_short()).count();
        let Lane { tracer, path, .. } = lanes.remove(0);
        let fold_paths = lanes.into_iter().map(|lane| lane.path).collect();
        Ok(Run { tracer: tracer.ok_or(Error::Cancelled)?, path, results, short, end, fold_paths })
    }

    fn results<T>(&self, lanes: &[Lane<T>]) -> CvResults {
        let sheets: Vec<&Sheet> = lanes.iter().filter_map(|lane| lane.sheet.as_ref()).collect();
        if sheets.is_empty() { CvResults::default() } else { self.judge.results(&sheets, lanes[0].path.len()) }
    }
}

/// How many folds may wait between rounds, in about the memory of the matrix and 40 MB.
fn folds_in_memory(tracer: &impl Tracer) -> usize {
    let (rows, columns) = (tracer.design().rows(), tracer.design().columns());
    let each = (rows + columns) * (100 + 60 * tracer.outputs());
    ((8 * rows * columns + 40_000_000) / each).max(3)
}

/// Whether the best cell lies well behind, and the latest is clearly worse.
fn has_turned(results: &CvResults, patience: usize) -> bool {
    let (curve, last) = (&results.curves[0], results.curves[0].mean.len() - 1);
    curve.select(0.0).is_some_and(|best| {
        let is_falling = curve.merit(last) < curve.merit(last.saturating_sub(1));
        best + patience / 2 <= last
            && is_falling
            && curve.merit(last) < curve.merit(best) - curve.error[best].max(curve.error[last])
    })
}

/// Records each solution's linear predictors on the sheet's rows.
fn record(tracer: &impl Tracer, solutions: &[Solution], sheet: &mut Sheet) {
    let (design, outputs, rows) = (tracer.design(), tracer.outputs(), sheet.rows().to_vec());
    if 2 * rows.len() > design.rows() || solutions.len() < 2 {
        for solution in solutions {
            let eta =
                solution.predictors(design, outputs).chunks(design.rows()).flat_map(|run| gather(run, &rows)).collect();
            sheet.record(&tracer.assemble(&rows, eta), solution.objective - solution.loss);
        }
        return;
    }
    // A few rows are gathered once, in the order in which columns enter, and multiplied out.
    let (mut places, mut gathered, mut used) = (vec![usize::MAX; design.columns() + 1], Vec::new(), 0);
    for some in solutions.chunks(16) {
        for &(id, _) in some.iter().flat_map(|solution| &solution.terms) {
            let j = id / outputs;
            if places[j] == usize::MAX {
                let (x, centre, factor) = (design.raw(j), design.centre(j), design.factor(j));
                gathered.extend(rows.iter().map(|&row| (x[row] - centre) * factor));
                (places[j], used) = (used, used + 1);
            }
        }
        let mut coefficients = vec![0.0; used * outputs * some.len()];
        for (at, solution) in some.iter().enumerate() {
            solution
                .terms
                .iter()
                .for_each(|&(id, b)| coefficients[(at * outputs + id % outputs) * used + places[id / outputs]] = b);
        }
        let etas = View::new(&gathered, rows.len(), used).times(View::new(&coefficients, used, outputs * some.len()));
        for (eta, solution) in etas.chunks(rows.len() * outputs).zip(some) {
            sheet.record(&tracer.assemble(&rows, eta.to_vec()), solution.objective - solution.loss);
        }
    }
}
