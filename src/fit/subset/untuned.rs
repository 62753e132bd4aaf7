//! The markers that the search picks on each of many sets of rows, with no folds and no cut-off.

use super::forward::Forward;
use super::pool::Route;
use super::{Request, Ridge, counts_copies};
use crate::error::Result;
use crate::fit::context::FitContext;
use crate::solver::Solution;

/// The most markers that join when there is no cap. More would be mostly noise on half of a study.
pub(in crate::fit) const MOST: usize = 15;
/// So many candidates take part for each place. A wider pool lets in markers that only cancel another's noise.
const CANDIDATES_PER_PLACE: usize = 3;
/// A marker joins if its likelihood ratio passes the 5% point of χ². Otherwise a narrow table would give all it has.
const LEAST_LIKELIHOOD_RATIO: f64 = 3.84;

/// What a method needs to pick markers on one set of rows.
pub(in crate::fit) struct Picker<'p> {
    forward: &'p Forward<'p>,
    pub request: Request<'p>,
}

impl Picker<'_> {
    /// `worth` turns a fall in the objective, at the fit that it led to, into a likelihood ratio.
    pub fn pick(&self, route: Route, worth: impl Fn(&Solution) -> f64) -> Result<Vec<usize>> {
        let most = self.request.most;
        let pool = self
            .forward
            .pool_of(route, most.max(MOST).saturating_mul(CANDIDATES_PER_PLACE))?;
        pool.select_while(route, most, |before, after| {
            (before.objective - after.objective) * worth(after) > LEAST_LIKELIHOOD_RATIO
        })
    }
}

/// The weights of `rows` alone.
pub(in crate::fit) fn weights_of(rows: &[usize], weights: &[f64]) -> Vec<f64> {
    let mut own = vec![0.0; weights.len()];
    rows.iter().for_each(|&row| own[row] = weights[row]);
    own
}

/// For each of `parts`, the markers that `pick` gives, as columns of the table.
pub(in crate::fit) fn selections(
    context: &FitContext,
    forward: &Forward,
    parts: &[Vec<usize>],
    passed_over: usize,
    pick: impl Fn(&Picker) -> Result<Vec<usize>> + Sync,
) -> Result<Vec<Vec<usize>>> {
    let counts_copies = counts_copies(context.fitting_weights());
    context.control.try_map(parts.iter().collect(), |rows| {
        let weights = weights_of(rows, context.fitting_weights());
        context.data.outcome.check_informative(&weights)?;
        let request = Request {
            weights: &weights,
            fold: None,
            most: forward.budget.most.unwrap_or(forward.forced() + MOST),
            ridges: &[Ridge::Heavy],
            chosen: None,
            log_markers: ((forward.free() + passed_over).max(2) as f64).ln(),
            counts_copies,
        };
        let mut coded = pick(&Picker { forward, request })?;
        coded.retain(|&j| forward.budget.owner(j).is_some());
        let mut columns: Vec<usize> = coded.iter().map(|&j| context.coded.sources[j].0).collect();
        columns.sort_unstable();
        columns.dedup();
        Ok(columns)
    })
}
