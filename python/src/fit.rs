//! Fits, with Ctrl-C and progress.

use std::sync::mpsc::channel;

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sparsemark::validation::{self, Halving};
use sparsemark::{
    AdjustedCutoff, Control, Cosso, Glm, Method, PenalisedAuc, Pliable, Smoothing, Svm, Trimmed,
    Youden,
};

use crate::convert::{Checked, Floats, Matrix, Sample, parse, to_json};
use crate::results::FitFields;

fn method(name: &str, settings: &str) -> Checked<Box<dyn Method + Sync>> {
    Ok(match name {
        "youden" => Box::new(parse::<Youden>(settings)?),
        "adjusted_cutoff" => Box::new(parse::<AdjustedCutoff>(settings)?),
        "glm" => Box::new(parse::<Glm>(settings)?),
        "svm" => Box::new(parse::<Svm>(settings)?),
        "auc" => Box::new(parse::<PenalisedAuc>(settings)?),
        "pliable" => Box::new(parse::<Pliable>(settings)?),
        "cosso" => Box::new(parse::<Cosso>(settings)?),
        "trimmed" => Box::new(parse::<Trimmed>(settings)?),
        _ => return Err(PyValueError::new_err(format!("there is no method '{name}'")).into()),
    })
}

/// Runs `work` without the GIL. Ctrl-C, or an error of `progress`, ends it and is raised.
fn watched<T: Send>(
    py: Python,
    threads: usize,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Control) -> sparsemark::Result<T> + Send,
) -> Checked<T> {
    let (sender, raised) = channel();
    let control = Control::watched(threads, move |done, planned| {
        let watch = |py: Python| {
            py.check_signals()?;
            progress.as_ref().map_or(Ok(()), |progress| {
                progress.call1(py, (done, planned)).map(drop)
            })
        };
        Python::attach(watch)
            .map_err(|error| sender.send(error))
            .is_ok()
    });
    let result = py.detach(|| work(&control));
    raised
        .try_recv()
        .map_or_else(|_| Ok(result?), |error: PyErr| Err(error.into()))
}

#[pyfunction]
pub fn fit<'py>(
    py: Python<'py>,
    name: &str,
    settings: &str,
    mut sample: Sample<'py>,
    by_fold: Vec<Floats<'py>>,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> Checked<FitFields<'py>> {
    let method = method(name, settings)?;
    let by_fold = by_fold
        .iter()
        .map(|scores| scores.as_array().to_vec())
        .collect();
    let data = sample.dataset()?.with_fold_predictions(by_fold)?;
    FitFields::new(
        py,
        watched(py, threads, progress, |control| {
            method.fit_with(&data, control)
        })?,
    )
}

#[pyfunction]
pub fn untuned_counts(
    py: Python,
    name: &str,
    settings: &str,
    mut sample: Sample,
    pairs: usize,
    seed: u64,
) -> Checked<Option<Vec<usize>>> {
    let method = method(name, settings)?;
    let data = sample.dataset()?;
    let halving = Halving {
        pairs,
        seed,
        ..Halving::default()
    };
    watched(py, 1, None, |control| {
        halving.untuned_counts(&*method, &data, control)
    })
}

#[pyfunction]
pub fn correlates(
    py: Python,
    mut sample: Sample,
    markers: Vec<usize>,
    barred: Vec<usize>,
    most: usize,
    threads: usize,
) -> Checked<Vec<(usize, usize, f64)>> {
    let data = sample.dataset()?;
    let found = watched(py, threads, None, |control| {
        validation::correlates(&data, &markers, &barred, most, control)
    })?;
    Ok(found
        .iter()
        .map(|each| (each.marker, each.column, each.correlation))
        .collect())
}

#[pyfunction]
pub fn coded_modifiers<'py>(
    py: Python<'py>,
    settings: &str,
    mut sample: Sample,
) -> Checked<Vec<Bound<'py, PyArray1<f64>>>> {
    let modifiers = parse::<Pliable>(settings)?.coded_modifiers(&sample.dataset()?)?;
    Ok(modifiers
        .into_iter()
        .map(|values| values.into_pyarray(py))
        .collect())
}

#[pyfunction]
pub fn refuse_leaks(mut sample: Sample) -> Checked<()> {
    Ok(sample.dataset()?.refuse_leaks()?)
}

#[pyfunction]
pub fn smoothed_youden(
    py: Python,
    smoothing: &str,
    mut sample: Sample,
    coef: Floats,
    cutoff: f64,
) -> Checked<String> {
    let smoothing = parse::<Smoothing>(smoothing)?;
    let data = sample.dataset()?;
    let coef = coef.as_slice()?;
    to_json(&py.detach(|| smoothing.evaluate(&data, coef, cutoff))?)
}

#[pyfunction]
pub fn huber_correlations<'py>(
    py: Python<'py>,
    mut matrix: Matrix,
    y: Floats,
    threads: usize,
) -> Checked<Bound<'py, PyArray1<f64>>> {
    let table = matrix.table()?;
    let y = y.as_slice()?;
    Ok(watched(py, threads, None, |control| {
        sparsemark::huber_correlations(&table, y, control)
    })?
    .into_pyarray(py))
}
