//! Fits, with Ctrl-C and progress.

use std::sync::mpsc::channel;

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sparsemark::{
    AdjustedCutoff, Control, Cosso, Fit, Folds, Glm, Method, Notice, PenalisedAuc, Pliable, Smoothing, Step, Svm,
    Trimmed, Youden,
};

use crate::convert::{Checked, Floats, Matrix, Sample, parse, positions, to_json};
use crate::model::{Blueprint, Model};

fn method(name: &str, settings: &str, by_fold: Vec<Vec<f64>>) -> Checked<Box<dyn Method + Sync>> {
    Ok(match name {
        "youden" => Box::new(parse::<Youden>(settings)?),
        "adjusted_cutoff" => Box::new(AdjustedCutoff { fold_scores: by_fold, ..parse(settings)? }),
        "glm" => Box::new(parse::<Glm>(settings)?),
        "svm" => Box::new(parse::<Svm>(settings)?),
        "auc" => Box::new(parse::<PenalisedAuc>(settings)?),
        "pliable" => Box::new(Pliable { fold_modifiers: by_fold, ..parse(settings)? }),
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
            progress.as_ref().map_or(Ok(()), |progress| progress.call1(py, (done, planned)).map(drop))
        };
        Python::attach(watch).map_err(|error| sender.send(error)).is_ok()
    });
    let result = py.detach(|| work(&control));
    raised.try_recv().map_or_else(|_| Ok(result?), |error: PyErr| Err(error.into()))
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
) -> Checked<Bound<'py, PyDict>> {
    let method = method(name, settings, by_fold.iter().map(|scores| scores.as_array().to_vec()).collect())?;
    let data = sample.dataset()?;
    describe(py, watched(py, threads, progress, |control| method.fit_with(&data, control))?)
}

fn describe(py: Python<'_>, fit: Fit) -> Checked<Bound<'_, PyDict>> {
    let out = PyDict::new(py);
    out.set_item("chosen", steps(py, &[fit.chosen])?)?;
    out.set_item("path", steps(py, &fit.path)?)?;
    out.set_item("model", Model(fit.model))?;
    out.set_item("blueprint", Blueprint(fit.blueprint))?;
    out.set_item("other_models", fit.other_models.into_iter().map(Model).collect::<Vec<_>>())?;
    let sources = fit.terms.iter().map(|term| term.0 as i64);
    let levels = fit.terms.iter().map(|term| term.1.map_or(-1, |level| level as i64));
    out.set_item("terms", (PyArray1::from_iter(py, sources), PyArray1::from_iter(py, levels)))?;
    let arrays = |(name, values): (&'static str, Vec<f64>)| (name, values.into_pyarray(py));
    out.set_item("details", fit.details.into_iter().map(arrays).collect::<Vec<_>>())?;
    out.set_item("cells", fit.cv.cells.into_iter().map(arrays).collect::<Vec<_>>())?;
    let mut curves = Vec::new();
    for curve in fit.cv.curves {
        let name = curve.measure.to_string();
        curves.push((
            name,
            curve.measure.is_gain(),
            curve.on_training_rows,
            curve.mean.into_pyarray(py),
            curve.error.into_pyarray(py),
            curve.by_fold.concat().into_pyarray(py),
        ));
    }
    out.set_item("curves", curves)?;
    out.set_item("chosen_cell", fit.cv.chosen)?;
    out.set_item("predictions", fit.cv.predictions.concat().into_pyarray(py))?;
    let notices = fit.notices.iter().map(|notice| (matches!(notice, Notice::StoppedShort(_)), notice.to_string()));
    out.set_item("notices", notices.collect::<Vec<_>>())?;
    Ok(out)
}

/// The fields of `sparsemark._steps.Steps`.
fn steps<'py>(py: Python<'py>, steps: &[Step]) -> Checked<Bound<'py, PyDict>> {
    let out = PyDict::new(py);
    let by_step =
        |name, value: &dyn Fn(&Step) -> f64| out.set_item(name, PyArray1::from_iter(py, steps.iter().map(value)));
    by_step("lams", &|step| step.lam)?;
    by_step("objectives", &|step| step.objective)?;
    by_step("cutoffs", &|step| step.cutoff.unwrap_or(f64::NAN))?;
    by_step("explained", &|step| step.deviance_explained.unwrap_or(f64::NAN))?;
    by_step("iterations", &|step| step.evidence.iterations as f64)?;
    by_step("residuals", &|step| step.evidence.residual)?;
    out.set_item("stops", to_json(&steps.iter().map(|step| step.evidence.stop).collect::<Vec<_>>())?)?;
    out.set_item("intercepts", PyArray1::from_iter(py, steps.iter().flat_map(|step| step.intercepts.iter().copied())))?;
    out.set_item("markers", PyArray1::from_iter(py, steps.iter().map(|step| step.markers as i64)))?;
    out.set_item("counts", PyArray1::from_iter(py, steps.iter().map(|step| step.coefficients.len() as i64)))?;
    let coefficients = || steps.iter().flat_map(|step| &step.coefficients);
    out.set_item("terms", PyArray1::from_iter(py, coefficients().map(|c| c.term as i64)))?;
    out.set_item("outputs", PyArray1::from_iter(py, coefficients().map(|c| c.output as i64)))?;
    out.set_item("values", PyArray1::from_iter(py, coefficients().map(|c| c.value)))?;
    out.set_item("standardised", PyArray1::from_iter(py, coefficients().map(|c| c.standardised)))?;
    Ok(out)
}

type Split = (Vec<usize>, Vec<usize>);

/// The training and held-out rows of each fold, and any notice about their number.
#[pyfunction]
pub fn folds(folds: &str, sample: Sample, seed: u64) -> Checked<(Vec<Split>, Option<String>)> {
    let weights = sample.weights.as_ref().map_or(vec![1.0; sample.rows()], |weights| weights.as_array().to_vec());
    let groups = sample.groups.as_ref().map(positions);
    let (splits, notice) =
        parse::<Folds>(folds)?.splits(&sample.target.outcome()?, &weights, groups.as_deref(), seed)?;
    Ok((splits.into_iter().map(|split| (split.train, split.test)).collect(), notice.map(|notice| notice.to_string())))
}

#[pyfunction]
pub fn coded_modifiers<'py>(
    py: Python<'py>,
    settings: &str,
    mut sample: Sample,
) -> Checked<Vec<Bound<'py, PyArray1<f64>>>> {
    let modifiers = parse::<Pliable>(settings)?.coded_modifiers(&sample.dataset()?)?;
    Ok(modifiers.into_iter().map(|values| values.into_pyarray(py)).collect())
}

#[pyfunction]
pub fn refuse_leaks(mut sample: Sample) -> Checked<()> {
    Ok(sample.dataset()?.refuse_leaks()?)
}

#[pyfunction]
pub fn smoothed_youden(py: Python, smoothing: &str, mut sample: Sample, coef: Floats, cutoff: f64) -> Checked<String> {
    let (smoothing, data, coef) = (parse::<Smoothing>(smoothing)?, sample.dataset()?, coef.as_slice()?);
    to_json(&py.detach(|| smoothing.evaluate(&data, coef, cutoff))?)
}

#[pyfunction]
pub fn huber_correlations<'py>(
    py: Python<'py>,
    mut matrix: Matrix,
    y: Floats,
    threads: usize,
) -> Checked<Bound<'py, PyArray1<f64>>> {
    let (table, y) = (matrix.table()?, y.as_slice()?);
    Ok(watched(py, threads, None, |control| sparsemark::huber_correlations(&table, y, control))?.into_pyarray(py))
}
