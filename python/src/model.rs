//! Fitted models, and the blueprints that give the model at each step of a path.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use sparsemark::model::{Output, Unseen};
use sparsemark::{Coefficient, Step};

use crate::convert::{Checked, Codes, Floats, Matrix, parse, positions, to_json};

type Runs<'py> = Vec<Bound<'py, PyArray1<f64>>>;

fn runs(py: Python<'_>, values: Vec<Vec<f64>>) -> Runs<'_> {
    values.into_iter().map(|run| run.into_pyarray(py)).collect()
}

/// The fields of `sparsemark._model.Predictions`.
#[derive(IntoPyObject)]
pub struct Predictions<'py> {
    scores: Runs<'py>,
    means: Runs<'py>,
    cutoffs: Bound<'py, PyArray1<f64>>,
    /// −1 where there is no class.
    classes: Bound<'py, PyArray1<i64>>,
    /// For a rule with two cut-offs: 0 to rule out, 1 for grey, 2 to rule in, and −1 where there is no zone.
    zones: Bound<'py, PyArray1<i64>>,
    imputed: Option<Bound<'py, PyArray1<i64>>>,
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

    fn save(&self, py: Python, path: PathBuf) -> Checked<()> {
        Ok(py.detach(|| self.0.save(path))?)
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

    /// Each input's name and levels.
    fn inputs(&self) -> Vec<(&str, Option<Vec<String>>)> {
        self.0
            .inputs()
            .iter()
            .map(|input| (input.name.as_str(), input.levels.clone()))
            .collect()
    }

    /// The column of a stratified Cox model's strata.
    fn strata(&self) -> Option<&str> {
        Some(&self.0.baseline()?.strata.as_ref()?.name)
    }

    fn at_horizon(&self, horizon: f64) -> Checked<Self> {
        Ok(Self(self.0.clone().at_horizon(horizon)?))
    }

    fn horizon(&self) -> Option<f64> {
        self.0.horizon()
    }

    /// The name and the formula of each input that is not taken as it is.
    fn scales(&self) -> Vec<(&str, String)> {
        let scaled = self
            .0
            .inputs()
            .iter()
            .filter(|input| !input.scale.is_identity());
        scaled
            .map(|input| (input.name.as_str(), input.scale.formula(&input.name)))
            .collect()
    }

    fn low_is_positive(&self) -> bool {
        matches!(
            self.0.output(),
            Output::Binary {
                low_is_positive: true,
                ..
            }
        )
    }

    fn below_limit(&self) -> Option<f64> {
        self.0.below_limit()
    }

    fn with_width(&self, width: usize) -> Self {
        Self(self.0.clone().with_width(width))
    }

    fn require_width(&self, columns: usize) -> Checked<()> {
        Ok(self.0.require_width(columns)?)
    }

    fn with_cutoff(&self, value: f64) -> Checked<Self> {
        Ok(Self(self.0.clone().with_cutoff(value)?))
    }

    fn with_cutoff_of(&self, other: &Self) -> Checked<Self> {
        Ok(Self(self.0.clone().with_cutoff_of(&other.0)?))
    }

    fn has_cutoff(&self) -> bool {
        matches!(self.0.output(), Output::Binary { .. })
    }

    fn with_prevalence(&self, share: f64) -> Checked<Self> {
        Ok(Self(self.0.clone().with_prevalence(share)?))
    }

    fn rounded(&self, py: Python, mut matrix: Matrix) -> Checked<Self> {
        let table = matrix.table()?;
        Ok(Self(py.detach(|| self.0.rounded(&table))?))
    }

    /// As JSON.
    fn shifts(&self, mut matrix: Matrix) -> Checked<String> {
        to_json(&self.0.shifts(&matrix.table()?)?)
    }

    fn refuse_codes(&self, mut matrix: Matrix) -> Checked<()> {
        Ok(self.0.refuse_codes(&matrix.table()?)?)
    }

    fn blended(&self, other: &Self, share: f64) -> Checked<Self> {
        Ok(Self(self.0.blended(&other.0, share)?))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        mut matrix: Matrix<'py>,
        allows_unseen: bool,
    ) -> Checked<Predictions<'py>> {
        let table = matrix.table()?;
        let unseen = if allows_unseen {
            Unseen::Null
        } else {
            Unseen::Error
        };
        let found = py.detach(|| self.0.predict_with(&table, unseen))?;
        Ok(Predictions {
            scores: runs(py, found.scores),
            means: runs(py, found.means),
            cutoffs: found.cutoffs.into_pyarray(py),
            classes: PyArray1::from_iter(
                py,
                found
                    .classes
                    .iter()
                    .map(|class| class.map_or(-1, |class| class as i64)),
            ),
            zones: PyArray1::from_iter(
                py,
                found
                    .zones
                    .iter()
                    .map(|zone| zone.map_or(-1, |zone| zone as i64)),
            ),
            imputed: found
                .imputed
                .map(|counts| PyArray1::from_iter(py, counts.iter().map(|&count| count as i64))),
        })
    }

    fn transform<'py>(&self, py: Python<'py>, mut matrix: Matrix<'py>) -> Checked<Runs<'py>> {
        let table = matrix.table()?;
        Ok(runs(py, py.detach(|| self.0.transform(&table))?))
    }

    fn contributions<'py>(&self, py: Python<'py>, mut matrix: Matrix<'py>) -> Checked<Runs<'py>> {
        let table = matrix.table()?;
        Ok(runs(py, py.detach(|| self.0.contributions(&table))?))
    }

    fn survival<'py>(
        &self,
        py: Python<'py>,
        mut matrix: Matrix<'py>,
        times: Vec<f64>,
    ) -> Checked<Runs<'py>> {
        let table = matrix.table()?;
        Ok(runs(py, py.detach(|| self.0.survival(&table, &times))?))
    }
}

/// `sparsemark._bridge._steps.Step`.
#[derive(FromPyObject)]
pub struct StepParts<'py> {
    at: usize,
    intercepts: Vec<f64>,
    cutoff: Option<f64>,
    terms: Codes<'py>,
    outputs: Codes<'py>,
    values: Floats<'py>,
}

impl StepParts<'_> {
    fn step(&self) -> Step {
        let places = positions(&self.terms)
            .into_iter()
            .zip(positions(&self.outputs));
        let coefficient = |((term, output), &value)| Coefficient {
            term,
            output,
            value,
            standardised: 0.0,
        };
        let coefficients = places
            .zip(self.values.as_array())
            .map(coefficient)
            .collect();
        Step {
            intercepts: self.intercepts.clone(),
            cutoff: self.cutoff,
            coefficients,
            ..Step::default()
        }
    }
}

#[pyclass(frozen, module = "sparsemark._core")]
pub struct Blueprint(pub sparsemark::Blueprint);

#[pymethods]
impl Blueprint {
    #[new]
    fn from_json(json: &str) -> Checked<Self> {
        Ok(Self(parse(json)?))
    }

    fn __getnewargs__(&self) -> Checked<(String,)> {
        Ok((to_json(&self.0)?,))
    }

    fn model(&self, step: StepParts) -> Checked<Model> {
        Ok(Model(self.0.model(step.at, &step.step())?))
    }

    fn slopes(&self, step: StepParts) -> Checked<Model> {
        Ok(Model(self.0.slopes(&step.step())?))
    }

    fn with_coded_modifiers(&self, names: Vec<String>) -> Self {
        Self(self.0.with_coded_modifiers(&names))
    }
}
