//! The columns that say most nearly what a marker says.

use crate::control::Control;
use crate::data::{Coding, Dataset, Plan, Scaling, Transform};
use crate::error::Result;
use crate::numeric::order::largest_first;
use crate::numeric::vector::{norm, normalised};

/// Among unrelated columns, one passes for a marker's correlate about this often.
const FALSE_ALARMS: f64 = 0.05;
/// Two markers of one disease reach nearly this through the outcome alone.
const LEAST_CORRELATION: f64 = 0.4;

/// A column that moves with a marker.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Correlate {
    /// The marker's column.
    pub marker: usize,
    /// The other column.
    pub column: usize,
    /// Pearson's, with skewed columns as logarithms and wild values pulled in. For categories, that of the closest levels.
    pub correlation: f64,
}

/// For each of `markers`, up to `most` of the other columns whose correlation with it is 0.4 or more and beyond chance,
/// the closest first. No outcome is used, so held-out rows can judge them. `barred` columns are passed over.
pub fn correlates(
    data: &Dataset,
    markers: &[usize],
    barred: &[usize],
    most: usize,
    control: &Control,
) -> Result<Vec<Correlate>> {
    let table = &data.table;
    let mut factors = vec![1.0; table.columns()];
    for &column in markers.iter().chain(barred) {
        table.require_column(column)?;
        factors[column] = f64::INFINITY;
    }
    let coding = Coding {
        transforms: Some(&Transform::Auto.into()),
        winsorize: true,
        factors: &factors,
        reads_columns: true,
        ..Coding::default()
    };
    let plan = Plan::new(data, &coding, control)?;
    let columns = 0..plan.sources.len();
    let own: Vec<usize> = columns
        .clone()
        .filter(|&j| markers.contains(&plan.sources[j].0))
        .collect();
    let others: Vec<usize> = columns
        .filter(|&j| factors[plan.sources[j].0].is_finite())
        .collect();
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let weights = normalised(&data.weights);
    let serial = control.parallel_if(false);
    let coded = plan.code(&own, &serial)?;
    let design = coded.design(&weights, Scaling::Standard, &serial)?;
    let weighted = |j: usize| {
        design
            .standardised(j)
            .zip(&weights)
            .map(|(x, weight)| x * weight)
    };
    let runs: Vec<f64> = (0..own.len()).flat_map(weighted).collect();
    let blocks: Vec<&[usize]> = others.chunks(plan.columns_per_task()).collect();
    let by_block = control.try_map(blocks.clone(), |block| {
        let coded = plan.code(block, &serial)?;
        Ok(coded
            .design(&weights, Scaling::Standard, &serial)?
            .correlate_exactly(&runs))
    })?;

    // Fisher's z has the standard deviation 1/√n, and the largest of p has a Gaussian tail.
    let least = (norm(&weights) * (2.0 * (others.len() as f64 / FALSE_ALARMS).ln()).sqrt()).tanh();
    let mut found = Vec::new();
    for &marker in markers {
        let mut closest = vec![0.0_f64; table.columns()];
        for run in (0..own.len()).filter(|&run| plan.sources[own[run]].0 == marker) {
            let correlations = blocks
                .iter()
                .zip(&by_block)
                .flat_map(|(block, values)| &values[run * block.len()..][..block.len()]);
            for (&j, &correlation) in others.iter().zip(correlations) {
                let known = &mut closest[plan.sources[j].0];
                if correlation.abs() > known.abs() {
                    *known = correlation.clamp(-1.0, 1.0);
                }
            }
        }
        let sizes: Vec<f64> = closest
            .iter()
            .map(|correlation| correlation.abs())
            .collect();
        let columns = largest_first(&sizes, most.min(sizes.len()))
            .into_iter()
            .filter(|&column| sizes[column] > least.max(LEAST_CORRELATION));
        found.extend(columns.map(|column| Correlate {
            marker,
            column,
            correlation: closest[column],
        }));
    }
    Ok(found)
}
