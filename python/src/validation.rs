//! Splits, held-out measures and intervals.

use std::collections::BTreeMap;

use numpy::PyArray1;
use pyo3::prelude::*;
use sparsemark::validation::{self, Assessor, Halving, HeldOut, Overlap, Population, Resampling};
use sparsemark::{Folds, Split};

use crate::convert::{Checked, Codes, Flags, Floats, Target, parse, positions, to_json};

/// The fields of `Sample` and of `Task` that describe their rows.
#[derive(FromPyObject)]
pub struct Rows<'py> {
    target: Target<'py>,
    weights: Option<Floats<'py>>,
    groups: Option<Codes<'py>>,
}

impl Rows<'_> {
    fn with<T>(&self, work: impl FnOnce(Population) -> sparsemark::Result<T>) -> Checked<T> {
        let outcome = self.target.outcome()?;
        let weights = match &self.weights {
            Some(weights) => weights.as_array().to_vec(),
            None => vec![1.0; self.target.rows()],
        };
        let groups = self.groups.as_ref().map(positions);
        let follow_up = self.target.follow_up();
        let population = Population::new(&outcome, &weights, groups.as_deref())?;
        Ok(work(population.with_follow_up(&follow_up))?)
    }
}

/// `sparsemark.validation.tasks.Said`.
#[derive(FromPyObject)]
pub struct Said<'py> {
    rows: Codes<'py>,
    scores: Floats<'py>,
    calls: Codes<'py>,
    means: Vec<Floats<'py>>,
    is_ruled_out: Flags<'py>,
    apparent: BTreeMap<String, f64>,
}

impl Said<'_> {
    fn held_out(&self) -> HeldOut {
        HeldOut {
            rows: positions(&self.rows),
            scores: self.scores.as_array().to_vec(),
            calls: positions(&self.calls),
            means: self
                .means
                .iter()
                .map(|means| means.as_array().to_vec())
                .collect(),
            is_ruled_out: self.is_ruled_out.as_array().to_vec(),
            apparent: self.apparent.clone(),
        }
    }
}

fn held_out(splits: &[Option<Said>]) -> Vec<Option<HeldOut>> {
    splits
        .iter()
        .map(|said| said.as_ref().map(Said::held_out))
        .collect()
}

type Positions<'py> = Bound<'py, PyArray1<i64>>;

/// Its training rows and its held-out rows.
fn arrays<'py>(py: Python<'py>, split: &Split) -> (Positions<'py>, Positions<'py>) {
    (array(py, &split.train), array(py, &split.test))
}

#[derive(IntoPyObject)]
pub struct Splits<'py> {
    splits: Vec<(Positions<'py>, Positions<'py>)>,
    notice: Option<String>,
}

#[pyfunction]
pub fn folds<'py>(
    py: Python<'py>,
    folds: &str,
    rows: Rows,
    repeats: usize,
    seed: u64,
) -> Checked<Splits<'py>> {
    let folds: Folds = parse(folds)?;
    let (splits, notice) =
        rows.with(|population| folds.repeated_splits(population, repeats, seed))?;
    Ok(Splits {
        splits: splits.iter().map(|split| arrays(py, split)).collect(),
        notice: notice.map(|notice| notice.to_string()),
    })
}

#[derive(IntoPyObject)]
pub struct Plan<'py> {
    splits: Vec<(Positions<'py>, Positions<'py>)>,
    /// The repeat and the fold of each.
    numbers: Vec<(usize, usize)>,
    scheme: String,
    test_ratio: f64,
    notice: Option<String>,
}

#[pyfunction]
pub fn plan<'py>(py: Python<'py>, resampling: &str, rows: Rows) -> Checked<Plan<'py>> {
    let resampling: Resampling = parse(resampling)?;
    let plan = rows.with(|population| resampling.plan(population))?;
    Ok(Plan {
        splits: plan
            .splits
            .iter()
            .map(|each| arrays(py, &each.split))
            .collect(),
        numbers: plan
            .splits
            .iter()
            .map(|each| (each.repeat, each.fold))
            .collect(),
        test_ratio: plan.test_ratio(),
        notice: plan.notice.map(|notice| notice.to_string()),
        scheme: plan.scheme,
    })
}

#[pyfunction]
pub fn measures(
    rows: Rows,
    assessment: &str,
    said: Said,
) -> Checked<Vec<(&'static str, Option<f64>)>> {
    let assessment = parse(assessment)?;
    rows.with(|population| Assessor::new(population, assessment)?.measures(&said.held_out()))
}

/// The estimates as JSON, and each one's value on each split.
#[pyfunction]
pub fn summary(
    rows: Rows,
    assessment: &str,
    splits: Vec<Option<Said>>,
    test_ratio: f64,
) -> Checked<(String, Vec<Vec<f64>>)> {
    let assessment = parse(assessment)?;
    let summary = rows.with(|population| {
        Assessor::new(population, assessment)?.summary(&held_out(&splits), test_ratio)
    })?;
    Ok((to_json(&summary.estimates)?, summary.by_split))
}

/// For each set of rows: the estimates of all that the splits said of them, as JSON.
#[pyfunction]
pub fn pooled(
    rows: Rows,
    assessment: &str,
    splits: Vec<Said>,
    subgroups: Vec<Codes>,
) -> Checked<String> {
    let assessment = parse(assessment)?;
    let splits: Vec<HeldOut> = splits.iter().map(Said::held_out).collect();
    to_json(&rows.with(|population| {
        let assessor = Assessor::new(population, assessment)?;
        let estimates = |own: &Codes| assessor.pooled(&splits, &positions(own));
        subgroups
            .iter()
            .map(estimates)
            .collect::<sparsemark::Result<Vec<_>>>()
    })?)
}

/// The decision curve, as JSON.
#[pyfunction]
pub fn pooled_net_benefit(
    rows: Rows,
    assessment: &str,
    splits: Vec<Said>,
    thresholds: Vec<f64>,
) -> Checked<String> {
    let assessment = parse(assessment)?;
    let splits: Vec<HeldOut> = splits.iter().map(Said::held_out).collect();
    to_json(&rows.with(|population| {
        Assessor::new(population, assessment)?.net_benefit(&splits, &thresholds)
    })?)
}

/// The sensitivity at each rate, as JSON.
#[pyfunction]
pub fn mean_roc(
    rows: Rows,
    assessment: &str,
    splits: Vec<Option<Said>>,
    test_ratio: f64,
    rates: Vec<f64>,
) -> Checked<String> {
    let assessment = parse(assessment)?;
    to_json(&rows.with(|population| {
        Assessor::new(population, assessment)?.mean_roc(&held_out(&splits), test_ratio, &rates)
    })?)
}

/// The mean, the reach of its interval, and the p-value of a mean of zero.
#[pyfunction]
pub fn mean_of_splits(values: Vec<f64>, test_ratio: f64, level: f64) -> (f64, f64, f64) {
    let found = Overlap { test_ratio, level }.mean(&values);
    (found.mean, found.reach, found.p_value)
}

fn array<'py>(py: Python<'py>, rows: &[usize]) -> Positions<'py> {
    PyArray1::from_iter(py, rows.iter().map(|&row| row as i64))
}

#[pyfunction]
pub fn shuffled<'py>(
    py: Python<'py>,
    rows: Rows,
    seed: u64,
    number: u64,
) -> Checked<Positions<'py>> {
    Ok(array(
        py,
        &rows.with(|population| Ok(population.shuffled(seed, number)))?,
    ))
}

#[pyfunction]
pub fn halves<'py>(
    py: Python<'py>,
    rows: Rows,
    pairs: usize,
    seed: u64,
) -> Checked<Vec<Positions<'py>>> {
    let halving = Halving {
        pairs,
        seed,
        ..Halving::default()
    };
    let halves = rows.with(|population| halving.halves(population))?;
    Ok(halves.iter().map(|rows| array(py, rows)).collect())
}

#[pyfunction]
pub fn q_values(
    real: Vec<usize>,
    shuffled: Vec<Vec<usize>>,
    halves: usize,
    assays: Vec<Vec<usize>>,
) -> Checked<(Vec<f64>, Vec<Option<f64>>)> {
    let found = validation::q_values(&real, &shuffled, halves, &assays)?;
    Ok(found
        .iter()
        .map(|each| (each.frequency, each.q_value))
        .unzip())
}
