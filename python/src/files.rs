//! Cells read by a laboratory's rules, and files that are whole or absent.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use sparsemark::Reading;

use crate::convert::{Checked, Matrix, parse};

/// Writes these columns of `matrix` to `out`, with its text and codes read and NaN for what is missing.
#[pyfunction]
pub fn read(
    mut matrix: Matrix,
    reading: &str,
    columns: Vec<usize>,
    mut out: PyReadwriteArray2<f64>,
) -> Checked<()> {
    let table = parse::<Reading>(reading)?.apply(matrix.table()?)?;
    for (column, mut out) in columns.into_iter().zip(out.as_array_mut().columns_mut()) {
        let values = table.values_of(column)?;
        out.iter_mut()
            .zip(&*values)
            .for_each(|(out, &value)| *out = value);
    }
    Ok(())
}

/// Which rows lack a value in these columns once they are read, and how many each column lacks.
#[pyfunction]
pub fn gaps<'py>(
    py: Python<'py>,
    mut matrix: Matrix,
    reading: &str,
    columns: Vec<usize>,
) -> Checked<(Bound<'py, PyArray1<bool>>, Vec<usize>)> {
    let gaps = parse::<Reading>(reading)?
        .apply(matrix.table()?)?
        .gaps(columns)?;
    Ok((gaps.in_row.into_pyarray(py), gaps.counts))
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
