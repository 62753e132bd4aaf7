//! Diagnostic measures.

use numpy::PyArray1;
use pyo3::prelude::*;
use sparsemark::measure::{
    self, AdjustedRoc, Aim, Confusion, OperatingPoint, Placement, Risks, Roc, WeightedConfusion,
};

use crate::convert::{Checked, Flags, Floats, Times, parse, to_json};

fn roc(is_case: &Flags, scores: &Floats, weights: Option<&Floats>) -> Checked<Roc> {
    let py = scores.py();
    let is_case = is_case.as_slice()?;
    let scores = scores.as_slice()?;
    let weights = weights.map(|weights| weights.as_slice()).transpose()?;
    Ok(py.detach(|| match weights {
        Some(weights) => Roc::with_weights(is_case, scores, weights),
        None => Roc::new(is_case, scores),
    })?)
}

fn fields(point: OperatingPoint) -> [f64; 4] {
    [
        point.cutoff,
        point.least_positive,
        point.sensitivity,
        point.specificity,
    ]
}

#[pyfunction]
#[pyo3(signature = (is_case, scores, weights=None))]
pub fn auc(is_case: Flags, scores: Floats, weights: Option<Floats>) -> Checked<f64> {
    Ok(roc(&is_case, &scores, weights.as_ref())?.auc())
}

#[pyfunction]
pub fn partial_auc(
    is_case: Flags,
    scores: Floats,
    min_specificity: f64,
    weights: Option<Floats>,
) -> Checked<f64> {
    Ok(roc(&is_case, &scores, weights.as_ref())?.partial_auc(min_specificity)?)
}

fn risks(
    is_case: &Flags,
    risks: &Floats,
    weights: Option<&Floats>,
    prevalence: Option<f64>,
) -> Checked<Risks> {
    let weights = weights.map(|weights| weights.as_slice()).transpose()?;
    let found = Risks::new(is_case.as_slice()?, risks.as_slice()?, weights)?;
    Ok(match prevalence {
        Some(prevalence) => found.at_prevalence(prevalence)?,
        None => found,
    })
}

/// The three estimates, as JSON.
#[pyfunction]
pub fn calibration(
    is_case: Flags,
    values: Floats,
    weights: Option<Floats>,
    prevalence: Option<f64>,
    level: f64,
) -> Checked<String> {
    to_json(&risks(&is_case, &values, weights.as_ref(), prevalence)?.calibration(level)?)
}

/// The decision curve, as JSON.
#[pyfunction]
pub fn net_benefit(
    is_case: Flags,
    values: Floats,
    weights: Option<Floats>,
    prevalence: Option<f64>,
    thresholds: Vec<f64>,
) -> Checked<String> {
    to_json(&risks(&is_case, &values, weights.as_ref(), prevalence)?.net_benefit(&thresholds)?)
}

#[pyfunction]
pub fn at_prevalence<'py>(
    py: Python<'py>,
    risks: Floats,
    own: f64,
    wanted: f64,
) -> Checked<Bound<'py, PyArray1<f64>>> {
    let moved = measure::risks_at_prevalence(&risks.as_array().to_vec(), own, wanted)?;
    Ok(PyArray1::from_vec(py, moved))
}

#[pyfunction]
pub fn sample_size(aim: &str, expected: f64, level: f64) -> Checked<u64> {
    Ok(parse::<Aim>(aim)?.rows(expected, level)?)
}

/// The plain Youden index, the weighted one, and the weighted one of the trivial rule.
type Indices = (f64, Option<f64>, Option<f64>);

/// The chosen point, its Youden indices, and every tied point.
#[pyfunction]
#[pyo3(signature = (is_case, scores, goal, weights=None))]
pub fn best_cutoff(
    is_case: Flags,
    scores: Floats,
    goal: &str,
    weights: Option<Floats>,
) -> Checked<([f64; 4], Indices, Vec<[f64; 4]>)> {
    let best = roc(&is_case, &scores, weights.as_ref())?.best_cutoff(parse(goal)?)?;
    let indices = (
        best.youden,
        best.weighted_youden,
        best.trivial_weighted_youden,
    );
    Ok((
        fields(best.chosen),
        indices,
        best.ties.into_iter().map(fields).collect(),
    ))
}

#[pyfunction]
#[pyo3(signature = (is_case, scores, weights=None))]
pub fn roc_points<'py>(
    py: Python<'py>,
    is_case: Flags,
    scores: Floats,
    weights: Option<Floats>,
) -> Checked<Bound<'py, PyArray1<f64>>> {
    Ok(PyArray1::from_iter(
        py,
        roc(&is_case, &scores, weights.as_ref())?
            .points()
            .flat_map(fields),
    ))
}

#[pyfunction]
#[pyo3(signature = (is_case, scores, rates, weights=None))]
pub fn sensitivities(
    is_case: Flags,
    scores: Floats,
    rates: Vec<f64>,
    weights: Option<Floats>,
) -> Checked<Vec<f64>> {
    Ok(roc(&is_case, &scores, weights.as_ref())?.sensitivities(&rates))
}

/// The 2 × 2 table at a margin of zero, and every measure as JSON. One class alone has no AUC.
#[pyfunction]
#[pyo3(signature = (is_case, scores, margins, weight, prevalence, level, weights=None))]
pub fn estimates(
    is_case: Flags,
    scores: Floats,
    margins: Floats,
    weight: f64,
    prevalence: Option<f64>,
    level: f64,
    weights: Option<Floats>,
) -> Checked<([f64; 4], String)> {
    let (table, mut estimates) = match &weights {
        Some(weights) => {
            let weighted = WeightedConfusion::at(
                is_case.as_slice()?,
                margins.as_slice()?,
                0.0,
                weights.as_slice()?,
            )?;
            (
                weighted.table(),
                weighted.estimates(weight, prevalence, level)?,
            )
        }
        None => {
            let table = Confusion::at(is_case.as_slice()?, margins.as_slice()?, 0.0)?;
            (table, table.estimates(weight, prevalence, level)?)
        }
    };
    let auc = match table.youden(0.5) {
        Some(_) => roc(&is_case, &scores, weights.as_ref())?.auc_estimate(level)?,
        None => measure::Estimate {
            measure: "auc",
            estimate: None,
            lower: None,
            upper: None,
        },
    };
    estimates.insert(1, auc);
    Ok((
        [
            table.true_positives,
            table.false_positives,
            table.true_negatives,
            table.false_negatives,
        ],
        to_json(&estimates)?,
    ))
}

#[pyfunction]
pub fn compare_auc(is_case: Flags, scores: Floats, others: Floats, level: f64) -> Checked<String> {
    let py = scores.py();
    let is_case = is_case.as_slice()?;
    let scores = scores.as_slice()?;
    let others = others.as_slice()?;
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
    let py = scores.py();
    let is_case = is_case.as_slice()?;
    let scores = scores.as_slice()?;
    let placement = parse(placement)?;
    let (level, draws, seed) = bootstrap;
    let covariates = covariates
        .iter()
        .map(|covariate| covariate.as_slice())
        .collect::<Result<Vec<_>, _>>()?;
    let estimates = py.detach(|| {
        AdjustedRoc::estimates(is_case, scores, &covariates, placement, level, draws, seed)
    })?;
    let curve = AdjustedRoc::new(is_case, scores, &covariates, placement)?;
    Ok((
        to_json(&estimates)?,
        rates
            .iter()
            .map(|&rate| curve.as_ref().map(|curve| curve.sensitivity(rate)))
            .collect(),
    ))
}

/// The AUC and Youden index of weighted rows, adjusted for each row's own cut-off.
#[pyfunction]
pub fn adjusted_for_cutoffs(
    is_case: Flags,
    scores: Floats,
    cutoffs: Floats,
    weights: Floats,
) -> Checked<(Option<f64>, Option<f64>)> {
    let covariates = [cutoffs.as_slice()?];
    let curve = AdjustedRoc::with_weights(
        is_case.as_slice()?,
        scores.as_slice()?,
        &covariates,
        Placement::Normal,
        weights.as_slice()?,
    )?;
    Ok(curve.map(|curve| (curve.auc(), curve.youden())).unzip())
}

#[pyfunction]
pub fn concordance(times: Times, risks: Floats, weights: Option<Floats>) -> Checked<Option<f64>> {
    Ok(times
        .survival()?
        .concordance(risks.as_slice()?, &times.weights(weights))?)
}

type Classes<'py> = (Bound<'py, PyArray1<bool>>, Bound<'py, PyArray1<f64>>);

/// Which rows are cases at the horizon, and their censoring weights.
#[pyfunction]
pub fn at_horizon<'py>(
    py: Python<'py>,
    times: Times,
    weights: Option<Floats>,
) -> Checked<Classes<'py>> {
    let found = times.survival()?.at_horizon(&times.weights(weights))?;
    Ok((
        PyArray1::from_vec(py, found.is_case),
        PyArray1::from_vec(py, found.weights),
    ))
}

/// The curve at `grid`, as JSON.
#[pyfunction]
pub fn kaplan_meier(times: Times, weights: Floats, grid: Vec<f64>) -> Checked<String> {
    to_json(&times.survival()?.kaplan_meier(weights.as_slice()?, &grid)?)
}
