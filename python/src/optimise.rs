//! Penalties, and accelerated proximal gradient on a Python function.

use numpy::PyArray1;
use pyo3::prelude::*;
use sparsemark::{Apg, Penalty};

use crate::convert::{Checked, Failure, Floats, parse, to_json};

fn penalty(json: &str) -> Checked<Penalty> {
    let penalty: Penalty = parse(json)?;
    Ok(penalty.check().map(|()| penalty)?)
}

#[pyfunction]
pub fn penalty_value(json: &str, lam: f64, beta: Floats) -> Checked<f64> {
    let penalty = penalty(json)?;
    Ok(beta.as_array().iter().map(|&b| penalty.value(b, lam)).sum())
}

#[pyfunction]
pub fn penalty_prox<'py>(json: &str, lam: f64, beta: Floats<'py>, step: f64) -> Checked<Bound<'py, PyArray1<f64>>> {
    let penalty = penalty(json)?;
    Ok(PyArray1::from_iter(beta.py(), beta.as_array().iter().map(|&b| penalty.prox(b, lam, step))))
}

/// `levels` has the penalty's strength for each coordinate.
#[pyfunction]
pub fn apg(
    settings: &str,
    value: Bound<PyAny>,
    gradient: Bound<PyAny>,
    json: &str,
    levels: Vec<f64>,
    start: Vec<f64>,
) -> Checked<String> {
    let (py, penalty) = (value.py(), penalty(json)?);
    let objective = |x: &[f64]| -> Checked<f64> {
        let smooth: f64 = value.call1((PyArray1::from_slice(py, x),))?.extract()?;
        Ok(smooth + x.iter().zip(&levels).map(|(&x, &lam)| penalty.value(x, lam)).sum::<f64>())
    };
    let slope = |x: &[f64]| Ok::<Vec<f64>, Failure>(gradient.call1((PyArray1::from_slice(py, x),))?.extract()?);
    let prox =
        |x: &mut [f64], step: f64| x.iter_mut().zip(&levels).for_each(|(x, &lam)| *x = penalty.prox(*x, lam, step));
    to_json(&parse::<Apg>(settings)?.minimise(start, objective, slope, prox)?)
}
