//! Penalties, and accelerated proximal gradient on a Python function.

use std::cell::Cell;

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
pub fn penalty_prox<'py>(
    json: &str,
    lam: f64,
    beta: Floats<'py>,
    step: f64,
) -> Checked<Bound<'py, PyArray1<f64>>> {
    let penalty = penalty(json)?;
    Ok(PyArray1::from_iter(
        beta.py(),
        beta.as_array().iter().map(|&b| penalty.prox(b, lam, step)),
    ))
}

/// `objective` includes the penalty, whose proximal operator is `prox(x, step)`.
#[pyfunction]
pub fn apg(
    settings: &str,
    objective: Bound<PyAny>,
    gradient: Bound<PyAny>,
    prox: Bound<PyAny>,
    start: Vec<f64>,
) -> Checked<String> {
    let array = |x: &[f64]| PyArray1::from_slice(prox.py(), x);
    // The crate's operator cannot fail, so an error waits for the call of the objective that follows it.
    let raised = Cell::new(None);
    let apply = |x: &mut [f64], step: f64| match prox
        .call1((array(x), step))
        .and_then(|new| new.extract::<Vec<f64>>())
    {
        Ok(new) => x.iter_mut().zip(new).for_each(|(x, new)| *x = new),
        Err(error) => raised.set(Some(error)),
    };
    let value = |x: &[f64]| {
        Ok::<f64, Failure>(
            raised
                .take()
                .map_or_else(|| objective.call1((array(x),))?.extract(), Err)?,
        )
    };
    let slope = |x: &[f64]| Ok::<Vec<f64>, Failure>(gradient.call1((array(x),))?.extract()?);
    to_json(&parse::<Apg>(settings)?.minimise(start, value, slope, apply)?)
}
