//! Cells read by a laboratory's rules, and files that are whole or absent.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use sparsemark::Reading;

use crate::convert::{Checked, Matrix, parse};

/// The cells of `matrix`, column after column, with its text and codes read and NaN for what is missing.
#[pyfunction]
pub fn read<'py>(
    py: Python<'py>,
    mut matrix: Matrix<'py>,
    reading: &str,
) -> Checked<Bound<'py, PyArray1<f64>>> {
    let table = parse::<Reading>(reading)?.apply(matrix.table()?)?;
    Ok(PyArray1::from_slice(py, table.values()))
}

/// Refuses, in these columns, what looks like a code for a missing value and is not one of `reading`'s.
#[pyfunction]
pub fn refuse_codes(mut matrix: Matrix, reading: &str, columns: Vec<usize>) -> Checked<()> {
    let table = parse::<Reading>(reading)?.apply(matrix.table()?)?;
    Ok(table.refuse_codes(columns)?)
}

#[pyclass(module = "sparsemark._core")]
pub struct Draft(Option<sparsemark::Draft>);

#[pymethods]
impl Draft {
    #[new]
    fn new(path: PathBuf) -> Checked<Self> {
        Ok(Self(Some(sparsemark::Draft::new(path)?)))
    }

    fn path(&self) -> PathBuf {
        self.0
            .as_ref()
            .map(|draft| draft.path().to_owned())
            .unwrap_or_default()
    }

    fn finish(&mut self) -> Checked<()> {
        Ok(self.0.take().map_or(Ok(()), sparsemark::Draft::finish)?)
    }

    fn discard(&mut self) {
        self.0 = None;
    }
}
