//! Arguments and errors across the boundary.

use std::collections::{BTreeMap, BTreeSet};

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sparsemark::{Compressed, Dataset, Error, FollowUp, Outcome, Strata, Survival, Table};

use crate::words::{in_python_words, message};

pub type Floats<'py> = PyReadonlyArray1<'py, f64>;
pub type Flags<'py> = PyReadonlyArray1<'py, bool>;
pub type Codes<'py> = PyReadonlyArray1<'py, i64>;

/// Any failure, on its way to being a Python exception.
pub struct Failure(PyErr);
pub type Checked<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::Io(error) => error.into(),
            Error::Cancelled => PyKeyboardInterrupt::new_err(error.to_string()),
            Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
            error => PyValueError::new_err(message(error)),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<numpy::AsSliceError> for Failure {
    fn from(error: numpy::AsSliceError) -> Self {
        Self(error.into())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// Settings arrive as JSON, so that each has one definition, in the crate.
pub fn parse<T: DeserializeOwned>(json: &str) -> Checked<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| {
            let path = error.path().to_string();
            let text = error.inner().to_string();
            let cause = text
                .rsplit_once(" at line ")
                .map_or(text.as_str(), |parts| parts.0);
            PyValueError::new_err(in_python_words(&path, cause)).into()
        },
    )
}

pub fn to_json(value: &impl Serialize) -> Checked<String> {
    serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()).into())
}

pub fn positions(codes: &Codes) -> Vec<usize> {
    codes.as_array().iter().map(|&code| code as usize).collect()
}

/// The kinds of `sparsemark._inputs._storage.Cells`.
#[derive(FromPyObject)]
enum Values<'py> {
    Doubles(PyReadonlyArray2<'py, f64>),
    Singles(PyReadonlyArray2<'py, f32>),
    Bytes(PyReadonlyArray2<'py, i8>),
    UnsignedBytes(PyReadonlyArray2<'py, u8>),
    Shorts(PyReadonlyArray2<'py, i16>),
    UnsignedShorts(PyReadonlyArray2<'py, u16>),
    Integers(PyReadonlyArray2<'py, i32>),
    Sparse {
        /// The starts, the positions, the values and the number of rows.
        compressed: (Codes<'py>, PyReadonlyArray1<'py, u32>, Floats<'py>, usize),
    },
}

impl Values<'_> {
    fn table(&self) -> Checked<Table<'_>> {
        Ok(match self {
            Self::Doubles(values) => Table::new(values.as_array()),
            Self::Singles(values) => Table::of_cells(values.as_array()),
            Self::Bytes(values) => Table::of_cells(values.as_array()),
            Self::UnsignedBytes(values) => Table::of_cells(values.as_array()),
            Self::Shorts(values) => Table::of_cells(values.as_array()),
            Self::UnsignedShorts(values) => Table::of_cells(values.as_array()),
            Self::Integers(values) => Table::of_cells(values.as_array()),
            Self::Sparse {
                compressed: (starts, rows, values, length),
            } => Table::of_sparse_columns(Compressed {
                starts: positions(starts).into(),
                positions: rows.as_slice()?.into(),
                values: values.as_slice()?.into(),
                length: *length,
            }),
        }?)
    }
}

/// `sparsemark._inputs._frames.Matrix`.
#[derive(FromPyObject)]
pub struct Matrix<'py> {
    values: Values<'py>,
    doubles: BTreeMap<usize, Floats<'py>>,
    rows: Option<Codes<'py>>,
    names: Option<Vec<String>>,
    levels: BTreeMap<usize, Vec<String>>,
    ordered: BTreeSet<usize>,
    text: BTreeMap<usize, Vec<(usize, String)>>,
}

impl Matrix<'_> {
    pub fn table(&mut self) -> Checked<Table<'_>> {
        let copy = |(&column, values): (&usize, &Floats)| (column, values.as_array().to_vec());
        let doubles = self.doubles.iter().map(copy).collect();
        let mut table = self.values.table()?.with_doubles(doubles)?;
        if let Some(rows) = &self.rows {
            table = table.take(&positions(rows))?;
        }
        if let Some(names) = self.names.take() {
            table = table.with_names(names)?;
        }
        for (column, levels) in std::mem::take(&mut self.levels) {
            table = if self.ordered.contains(&column) {
                table.with_levels(column, levels)?
            } else {
                table.with_unordered_levels(column, levels)?
            };
        }
        for (column, cells) in std::mem::take(&mut self.text) {
            table = table.with_text(column, cells)?;
        }
        Ok(table)
    }
}

/// `sparsemark._inputs._times.Times`.
#[derive(FromPyObject)]
pub struct Times<'py> {
    time: Floats<'py>,
    event: Flags<'py>,
    entry: Option<Floats<'py>>,
    /// The name, the levels and the codes.
    strata: Option<(String, Vec<String>, Codes<'py>)>,
    horizon: Option<f64>,
    event_status: Option<String>,
}

impl Times<'_> {
    fn follow_up(&self) -> FollowUp {
        FollowUp {
            entry: self.entry.as_ref().map(|entry| entry.as_array().to_vec()),
            strata: self.strata.as_ref().map(|(name, levels, codes)| Strata {
                name: name.clone(),
                levels: levels.clone(),
                codes: positions(codes),
            }),
            horizon: self.horizon,
        }
    }

    pub fn survival(&self) -> Checked<Survival> {
        let (time, event) = (
            self.time.as_array().to_vec(),
            self.event.as_array().to_vec(),
        );
        Ok(Survival::new(&time, &event, &self.follow_up())?)
    }

    /// Ones, unless there are `weights`.
    pub fn weights(&self, weights: Option<Floats>) -> Vec<f64> {
        weights.map_or_else(
            || vec![1.0; self.time.as_array().len()],
            |weights| weights.as_array().to_vec(),
        )
    }
}

/// The kinds of `sparsemark._inputs._outcome.Target`.
#[derive(FromPyObject)]
pub enum Target<'py> {
    Classes(Codes<'py>, String),
    Survival(Times<'py>),
    Numbers(Vec<Floats<'py>>),
}

impl Target<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Classes(codes, _) => codes.as_array().len(),
            Self::Survival(times) => times.time.as_array().len(),
            Self::Numbers(responses) => responses.first().map_or(0, |y| y.as_array().len()),
        }
    }

    pub fn follow_up(&self) -> FollowUp {
        match self {
            Self::Survival(times) => times.follow_up(),
            _ => FollowUp::default(),
        }
    }

    pub fn outcome(&self) -> Checked<Outcome> {
        Ok(match self {
            Self::Classes(codes, labels) => Outcome::Classes {
                codes: positions(codes),
                labels: parse(labels)?,
            },
            Self::Survival(times) => Outcome::Survival {
                time: times.time.as_array().to_vec(),
                event: times.event.as_array().to_vec(),
            },
            Self::Numbers(responses) => {
                Outcome::Numbers(responses.iter().map(|y| y.as_array().to_vec()).collect())
            }
        })
    }
}

/// `sparsemark._sample.Sample`.
#[derive(FromPyObject)]
pub struct Sample<'py> {
    matrix: Matrix<'py>,
    target: Target<'py>,
    weights: Option<Floats<'py>>,
    groups: Option<Codes<'py>>,
    offsets: Vec<(String, Floats<'py>)>,
    impute: bool,
    reading: String,
    trusted: Vec<usize>,
    may_have_codes: bool,
    is_case_assumed: bool,
}

impl Sample<'_> {
    pub fn dataset(&mut self) -> Checked<Dataset<'_>> {
        let mut data = Dataset::new(self.matrix.table()?, self.target.outcome()?)?;
        data = data
            .with_follow_up(self.target.follow_up())?
            .with_reading(parse(&self.reading)?)?
            .trusting(self.trusted.iter().copied());
        if !self.may_have_codes {
            data = data.without_codes();
        }
        if self.is_case_assumed {
            data = data.with_assumed_case();
        }
        if let Target::Survival(Times {
            event_status: Some(status),
            ..
        }) = &self.target
        {
            data = data.with_event_status(parse(status)?);
        }
        if let Some(weights) = &self.weights {
            data = data.with_weights(weights.as_array().to_vec())?;
        }
        if let Some(groups) = &self.groups {
            data = data.with_groups(positions(groups))?;
        }
        for (name, offset) in &self.offsets {
            data = data.with_offset(name, offset.as_array().to_vec())?;
        }
        Ok(if self.impute {
            data.with_median_imputation()
        } else {
            data
        })
    }
}
