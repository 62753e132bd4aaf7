//! Fitted models.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::convert::{Checked, Matrix, to_json};

type Runs<'py> = Vec<Bound<'py, PyArray1<f64>>>;
type Predicted<'py> = (Runs<'py>, Runs<'py>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<i64>>);

fn runs(py: Python<'_>, values: Vec<Vec<f64>>) -> Runs<'_> {
    values.into_iter().map(|run| run.into_pyarray(py)).collect()
}

#[pyclass(frozen, module = "sparsemark._core")]
pub struct Model(pub sparsemark::Model);

#[pymethods]
impl Model {
    #[new]
    fn from_json(json: &str) -> Checked<Self> {
        Ok(Self(sparsemark::Model::from_json(json)?))
    }

    fn __getnewargs__(&self) -> Checked<(String,)> {
        Ok((self.0.to_json()?,))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Checked<Self> {
        Ok(Self(sparsemark::Model::load(path)?))
    }

    fn save(&self, path: PathBuf) -> Checked<()> {
        Ok(self.0.save(path)?)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    /// Every field, as JSON.
    fn content(&self) -> Checked<String> {
        to_json(&self.0)
    }

    fn is_panel(&self) -> bool {
        self.0.is_panel()
    }

    /// Each input's name, its levels, and whether it is imputed.
    fn inputs(&self) -> Vec<(&str, Option<Vec<String>>, bool)> {
        self.0.inputs().iter().map(|input| (input.name.as_str(), input.levels.clone(), input.fill.is_some())).collect()
    }

    fn below_limit(&self) -> Option<f64> {
        self.0.below_limit()
    }

    fn with_below_limit(&self, share: f64) -> Checked<Self> {
        Ok(Self(self.0.clone().with_below_limit(share)?))
    }

    fn on_score(&self) -> Checked<Self> {
        Ok(Self(self.0.on_score()?))
    }

    fn with_cutoff(&self, value: f64) -> Checked<Self> {
        Ok(Self(self.0.clone().with_cutoff(value)?))
    }

    fn with_cutoff_of(&self, other: &Self) -> Checked<Self> {
        Ok(Self(self.0.clone().with_cutoff_of(&other.0)?))
    }

    /// Scores, means, cut-offs and classes; −1 where there is no class.
    fn predict<'py>(&self, py: Python<'py>, mut matrix: Matrix<'py>) -> Checked<Predicted<'py>> {
        let table = matrix.table()?;
        let out = py.detach(|| self.0.predict(&table))?;
        let classes = PyArray1::from_iter(py, out.classes.iter().map(|class| class.map_or(-1, |class| class as i64)));
        Ok((runs(py, out.scores), runs(py, out.means), out.cutoffs.into_pyarray(py), classes))
    }

    fn contributions<'py>(&self, py: Python<'py>, mut matrix: Matrix<'py>) -> Checked<Runs<'py>> {
        let table = matrix.table()?;
        Ok(runs(py, py.detach(|| self.0.contributions(&table))?))
    }

    fn survival<'py>(&self, py: Python<'py>, mut matrix: Matrix<'py>, times: Vec<f64>) -> Checked<Runs<'py>> {
        let table = matrix.table()?;
        Ok(runs(py, py.detach(|| self.0.survival(&table, &times))?))
    }
}
