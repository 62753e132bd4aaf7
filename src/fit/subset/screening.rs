//! One pass over a wide table finds the columns that any fold's search could use. Only those are kept
//! on their scales, so the table is never copied.

use super::forward::pool_size;
use crate::control::Control;
use crate::data::{Coded, Design, Plan, Scaling, alike};
use crate::error::Result;
use crate::fit::notices::is_identifier;
use crate::numeric::order::largest_first;

/// The folds' pools together hold two or three pools' worth, so a narrower table gains nothing.
const LEAST_POOLS: usize = 4;

/// The coded columns to keep, rising, and how many usable markers were passed over.
pub(in crate::fit) struct Screened {
    pub kept: Vec<usize>,
    pub passed_over: usize,
}

/// What the pass learns of one column.
struct Summary {
    fingerprint: f64,
    /// Whether it is kept whatever its gradients: a level, part of an assay, or a column that earns a notice.
    is_special: bool,
}

/// Whether a search for up to `most` markers would leave most columns untouched.
pub(in crate::fit) fn is_worthwhile(plan: &Plan, most: usize) -> bool {
    plan.sources.len() / LEAST_POOLS > pool_size(most)
}

/// The columns that were kept, or all if there was no pass.
pub(in crate::fit) fn coded<'a>(
    plan: &Plan<'a>,
    screened: Option<&Screened>,
    control: &Control,
) -> Result<Coded<'a>> {
    match screened {
        Some(screened) => plan.code(&screened.kept, control),
        None => plan.code_all(control),
    }
}

/// `slopes` has the loss's derivatives at its null fit, as a run of the rows for each set of training
/// rows. No factor may be zero, since a forced column would change them.
pub(in crate::fit) fn screen(
    plan: &Plan,
    factors: &[f64],
    slopes: &[f64],
    most: usize,
    control: &Control,
) -> Result<Screened> {
    let rows = plan.data.rows();
    let runs = slopes.len() / rows;
    let columns: Vec<usize> = (0..plan.sources.len()).collect();
    let serial = control.parallel_if(false);
    let summarise = |block: &[usize]| {
        let coded = plan.code(block, &serial)?;
        let design: Design = coded.design(&plan.data.weights, Scaling::Standard, &serial)?;
        let summary = |j: usize| Summary {
            fingerprint: design.fingerprint(j),
            is_special: coded.sources[j].1.is_some()
                || plan.assays.contains(coded.sources[j].0)
                || design.inverse_scale(j) == 0.0
                || is_identifier(&design, j),
        };
        let summaries: Vec<Summary> = (0..block.len()).map(summary).collect();
        Ok((summaries, design.correlate_exactly(slopes)))
    };
    let blocks = control.try_map(columns.chunks(plan.columns_per_task()).collect(), summarise)?;

    let summaries = || blocks.iter().flat_map(|(summaries, _)| summaries);
    let mut is_kept: Vec<bool> = summaries().map(|summary| summary.is_special).collect();
    let fingerprints: Vec<f64> = summaries().map(|summary| summary.fingerprint).collect();
    for j in alike(&fingerprints).into_iter().flatten() {
        is_kept[j] = true;
    }
    // Those may be left out later, so they take no place in a pool here.
    let factor = |j: usize| {
        if is_kept[j] {
            f64::INFINITY
        } else {
            factors[plan.sources[j].0]
        }
    };
    let rates: Vec<f64> = columns.iter().map(|&j| factor(j).recip()).collect();
    for run in 0..runs {
        let gradients = blocks.iter().flat_map(|(summaries, gradients)| {
            &gradients[run * summaries.len()..][..summaries.len()]
        });
        let gains: Vec<f64> = gradients
            .zip(&rates)
            .map(|(g, rate)| g.abs() * rate)
            .collect();
        for j in largest_first(&gains, pool_size(most)) {
            is_kept[j] = true;
        }
    }
    let (kept, dropped): (Vec<usize>, Vec<usize>) = columns.iter().partition(|&&j| is_kept[j]);
    Ok(Screened {
        kept,
        passed_over: dropped.into_iter().filter(|&j| rates[j] > 0.0).count(),
    })
}
