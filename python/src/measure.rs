//! Diagnostic measures.

use numpy::PyArray1;
use pyo3::prelude::*;
use sparsemark::measure::{self, AdjustedRoc, Confusion, OperatingPoint, Roc};

use crate::convert::{Checked, Flags, Floats, parse, to_json};

fn roc(is_case: &Flags, scores: &Floats) -> Checked<Roc> {
    let (py, is_case, scores) = (scores.py(), is_case.as_slice()?, scores.as_slice()?);
    Ok(py.detach(|| Roc::new(is_case, scores))?)
}

fn fields(point: OperatingPoint) -> [f64; 4] {
    [point.cutoff, point.least_positive, point.sensitivity, point.specificity]
}

#[pyfunction]
pub fn auc(is_case: Flags, scores: Floats) -> Checked<f64> {
    Ok(roc(&is_case, &scores)?.auc())
}

/// The chosen point, its Youden index, and every tied point.
#[pyfunction]
pub fn best_cutoff(is_case: Flags, scores: Floats, goal: &str) -> Checked<([f64; 4], f64, Vec<[f64; 4]>)> {
    let best = roc(&is_case, &scores)?.best_cutoff(parse(goal)?)?;
    Ok((fields(best.chosen), best.youden, best.ties.into_iter().map(fields).collect()))
}

#[pyfunction]
pub fn roc_points<'py>(py: Python<'py>, is_case: Flags, scores: Floats) -> Checked<Bound<'py, PyArray1<f64>>> {
    Ok(PyArray1::from_iter(py, roc(&is_case, &scores)?.points().flat_map(fields)))
}

#[pyfunction]
pub fn sensitivities(is_case: Flags, scores: Floats, rates: Vec<f64>) -> Checked<Vec<f64>> {
    Ok(roc(&is_case, &scores)?.sensitivities(&rates))
}

/// The 2 × 2 table at a margin of zero, and every measure as JSON. One class alone has no AUC.
#[pyfunction]
pub fn estimates(
    is_case: Flags,
    scores: Floats,
    margins: Floats,
    weight: f64,
    prevalence: Option<f64>,
    level: f64,
) -> Checked<([f64; 4], String)> {
    let table = Confusion::at(is_case.as_slice()?, margins.as_slice()?, 0.0)?;
    let mut estimates = table.estimates(weight, prevalence, level)?;
    let undefined = measure::Estimate { measure: "auc", estimate: None, lower: None, upper: None };
    estimates
        .insert(1, if table.youden(0.5).is_some() { roc(&is_case, &scores)?.auc_estimate(level)? } else { undefined });
    Ok((
        [table.true_positives, table.false_positives, table.true_negatives, table.false_negatives],
        to_json(&estimates)?,
    ))
}

#[pyfunction]
pub fn compare_auc(is_case: Flags, scores: Floats, others: Floats, level: f64) -> Checked<String> {
    let (py, is_case, scores, others) = (scores.py(), is_case.as_slice()?, scores.as_slice()?, others.as_slice()?);
    to_json(&py.detach(|| measure::compare_auc(is_case, scores, others, level))?)
}

/// The adjusted AUC and Youden index as JSON, and the curve at `rates`.
#[pyfunction]
pub fn adjusted(
    is_case: Flags,
    scores: Floats,
    covariates: Vec<Floats>,
    placement: &str,
    bootstrap: (f64, usize, u64),
    rates: Vec<f64>,
) -> Checked<(String, Vec<Option<f64>>)> {
    let (py, is_case, scores, placement) = (scores.py(), is_case.as_slice()?, scores.as_slice()?, parse(placement)?);
    let (level, draws, seed) = bootstrap;
    let covariates = covariates.iter().map(|covariate| covariate.as_slice()).collect::<Result<Vec<_>, _>>()?;
    let estimates =
        py.detach(|| AdjustedRoc::estimates(is_case, scores, &covariates, placement, level, draws, seed))?;
    let curve = AdjustedRoc::new(is_case, scores, &covariates, placement)?;
    Ok((to_json(&estimates)?, rates.iter().map(|&rate| curve.as_ref().map(|curve| curve.sensitivity(rate))).collect()))
}

#[pyfunction]
pub fn concordance(time: Floats, event: Flags, risks: Floats) -> Checked<Option<f64>> {
    let time = time.as_slice()?;
    Ok(measure::concordance(time, event.as_slice()?, risks.as_slice()?, &vec![1.0; time.len()])?)
}
