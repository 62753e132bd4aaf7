//! Elemental starts, on a bounded number of rows and columns.
//!
//! The starts only propose subsets. Those that do best are then settled on the whole table.

use super::concentrate::{Candidate, Pool, weights_on};
use crate::control::Control;
use crate::data::{Design, FollowUp, Outcome};
use crate::error::Result;
use crate::fit::context::FitContext;
use crate::loss::{Response, Ties};
use crate::numeric::columns::clamp;
use crate::numeric::order::{ascending, median_and_spread};
use crate::numeric::random::Random;
use crate::numeric::vector::{dot, gather};
use crate::penalty::Regulariser;
use crate::solver::{Solution, descend};

/// Enough rows and columns to tell a clean subset from a contaminated one, as in FAST-LTS.
const MOST_ROWS: usize = 1000;
const MOST_COLUMNS: usize = 300;
/// A rare class keeps this many rows, whatever its share.
const LEAST_CLASS_ROWS: usize = 20;
/// Gradient steps: for the null fit, for the few rows of a start, and for each concentration step. A
/// step need only improve the fit, and these only rank the starts.
const NULL_STEPS: usize = 20;
const ELEMENTAL_STEPS: usize = 3;
const CONCENTRATION_STEPS: [usize; 2] = [6, 5];
/// A λ that lets no column in.
const EMPTYING_LAM: f64 = 1e100;
/// In robust spreads: where values are held while columns are ranked.
const REACH: [f64; 2] = [-2.0, 2.0];

pub(super) struct Miniature {
    design: Design<'static>,
    /// The table's column behind each of the design's, and last its column of ones.
    columns: Vec<usize>,
    outcome: Outcome,
    weights: Vec<f64>,
    pool: Pool,
    regulariser: Regulariser,
}

/// The columns that go best with the outcome on `rows`, once both are held near their centres.
fn strongest_columns(
    context: &FitContext,
    regulariser: &Regulariser,
    rows: &[usize],
) -> Vec<usize> {
    let design = &context.design;
    let response = context.response;
    let mut columns: Vec<usize> = (0..design.columns())
        .filter(|&j| !regulariser.is_excluded(j))
        .collect();
    if columns.len() > MOST_COLUMNS {
        let centred = |run: &[f64]| {
            let mut y = gather(run, rows);
            if matches!(response.outcome, Outcome::Numbers(_)) {
                let (median, spread) = median_and_spread(&y);
                y.iter_mut()
                    .for_each(|y| *y = clamp((*y - median) / spread.max(f64::MIN_POSITIVE), REACH));
            }
            let mean = y.iter().sum::<f64>() / y.len() as f64;
            y.into_iter().map(|y| y - mean).collect()
        };
        let targets: Vec<Vec<f64>> = response.y.chunks(response.rows).map(centred).collect();
        let weakness = |&j: &usize| {
            let held = design.standardised_rows(j, rows).map(|z| clamp(z, REACH));
            let z: Vec<f64> = held.collect();
            -targets.iter().map(|y| dot(y, &z).abs()).fold(0.0, f64::max)
        };
        columns = gather(
            &columns,
            &ascending(&columns.iter().map(weakness).collect::<Vec<_>>())[..MOST_COLUMNS],
        );
        columns.sort_unstable();
    }
    columns
}

impl Miniature {
    pub fn new(context: &FitContext, whole: &Pool, regulariser: &Regulariser) -> Self {
        let all = whole.classes.concat();
        let mut random = Random::new(context.tuning.seed, 0);
        let mut rows = Vec::new();
        let mut pool = Pool {
            classes: Vec::new(),
            keep: Vec::new(),
        };
        for (class, keep) in whole.classes.iter().zip(&whole.keep) {
            let share = *keep as f64 / class.len() as f64;
            let mut class = class.clone();
            if all.len() > MOST_ROWS {
                random.shuffle(&mut class);
                class.truncate((class.len() * MOST_ROWS / all.len()).max(LEAST_CLASS_ROWS));
            }
            pool.classes
                .push((rows.len()..).take(class.len()).collect());
            pool.keep
                .push((share * class.len() as f64).round().max(1.0) as usize);
            rows.extend(class);
        }
        let mut columns = strongest_columns(context, regulariser, &all);
        let regulariser = Regulariser {
            factors: gather(&regulariser.factors, &columns),
            ..regulariser.clone()
        };
        let design = context.design.subset(&columns, &rows);
        columns.push(context.design.columns());
        let outcome = context.data.outcome.take(&rows);
        let weights = gather(&context.data.weights, &rows);
        Self {
            design,
            columns,
            outcome,
            weights,
            pool,
            regulariser,
        }
    }

    /// For each of `starts`: a few random rows, and two concentration steps from the fit on them.
    pub fn search(
        &self,
        starts: &[u64],
        seed: u64,
        lam: f64,
        control: &Control,
    ) -> Result<Vec<Candidate>> {
        let response = Response::new(&self.outcome, FollowUp::NONE, None, Ties::Efron)?;
        let improve = |rows: &[usize], from: &Solution, lam: f64, steps: usize| {
            let loss = response.loss(&weights_on(rows, &self.weights));
            descend(
                &self.design,
                loss.as_ref(),
                &self.regulariser,
                from,
                lam,
                steps,
            )
        };
        let null = improve(
            &self.pool.classes.concat(),
            &Solution::default(),
            EMPTYING_LAM,
            NULL_STEPS,
        );
        let start = |&start: &u64| {
            control.check()?;
            let mut rows = self.pool.few_rows(&mut Random::new(seed, 1 + start));
            let mut fit = improve(&rows, &Solution::default(), lam, ELEMENTAL_STEPS);
            for (round, steps) in CONCENTRATION_STEPS.into_iter().enumerate() {
                rows = self
                    .pool
                    .best_rows(&response, &fit.predictors(&self.design, response.outputs()));
                fit = improve(&rows, if round == 0 { &null } else { &fit }, lam, steps);
            }
            Ok(Candidate { rows, fit })
        };
        starts.iter().map(start).collect()
    }

    /// A candidate of the miniature as one of the whole pool.
    pub fn enlarge(&self, mut fit: Solution, context: &FitContext, whole: &Pool) -> Candidate {
        let outputs = context.response.outputs();
        fit.terms
            .iter_mut()
            .for_each(|(id, _)| *id = self.columns[*id / outputs] * outputs + *id % outputs);
        Candidate {
            rows: whole.best_rows(context.response, &fit.predictors(&context.design, outputs)),
            fit,
        }
    }
}
