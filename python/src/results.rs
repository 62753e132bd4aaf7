//! A fit as the fields of Python's `Result`. `_core.pyi` gives their types.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use sparsemark::{Details, Fit, Notice, Outliers, Step};

use crate::convert::{Checked, to_json};
use crate::model::{Blueprint, Model};

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Codes<'py> = Bound<'py, PyArray1<i64>>;

fn codes(py: Python<'_>, values: impl IntoIterator<Item = usize>) -> Codes<'_> {
    PyArray1::from_iter(py, values.into_iter().map(|value| value as i64))
}

#[derive(IntoPyObject)]
pub struct FitFields<'py> {
    model: Model,
    blueprint: Blueprint,
    chosen: Steps<'py>,
    path: Steps<'py>,
    term_columns: Codes<'py>,
    /// −1 for a numeric column.
    term_levels: Codes<'py>,
    cells: Vec<(&'static str, Floats<'py>)>,
    curves: Vec<Curve<'py>>,
    chosen_cell: usize,
    predictions: Floats<'py>,
    /// Whether each says that a solver stopped short, and its text.
    notices: Vec<(bool, String)>,
    l1_ratio: Option<f64>,
    details: Option<DetailFields<'py>>,
}

impl<'py> FitFields<'py> {
    pub fn new(py: Python<'py>, fit: Fit) -> Checked<Self> {
        let levels = fit
            .terms
            .iter()
            .map(|&(_, level)| level.map_or(-1, |level| level as i64));
        let notice = |notice: &Notice| {
            (
                matches!(notice, Notice::StoppedShort(_)),
                notice.to_string(),
            )
        };
        Ok(Self {
            model: Model(fit.model),
            blueprint: Blueprint(fit.blueprint),
            chosen: Steps::new(py, &[fit.chosen])?,
            path: Steps::new(py, &fit.path)?,
            term_columns: codes(py, fit.terms.iter().map(|&(column, _)| column)),
            term_levels: PyArray1::from_iter(py, levels),
            cells: fit
                .cv
                .cells
                .into_iter()
                .map(|(name, values)| (name, values.into_pyarray(py)))
                .collect(),
            curves: fit
                .cv
                .curves
                .into_iter()
                .map(|curve| Curve::new(py, curve))
                .collect(),
            chosen_cell: fit.cv.chosen,
            predictions: fit.cv.predictions.concat().into_pyarray(py),
            notices: fit.notices.iter().map(notice).collect(),
            l1_ratio: fit.l1_ratio,
            details: DetailFields::new(py, fit.details),
        })
    }
}

/// The name, whether it is a gain, whether it is on training rows, the means, the errors, and the values by fold.
#[derive(IntoPyObject)]
struct Curve<'py>(String, bool, bool, Floats<'py>, Floats<'py>, Floats<'py>);

impl<'py> Curve<'py> {
    fn new(py: Python<'py>, curve: sparsemark::Curve) -> Self {
        Self(
            curve.measure.to_string(),
            curve.measure.is_gain(),
            curve.on_training_rows,
            curve.mean.into_pyarray(py),
            curve.error.into_pyarray(py),
            curve.by_fold.concat().into_pyarray(py),
        )
    }
}

#[derive(IntoPyObject)]
struct Steps<'py> {
    lams: Floats<'py>,
    objectives: Floats<'py>,
    cutoffs: Floats<'py>,
    explained: Floats<'py>,
    iterations: Floats<'py>,
    residuals: Floats<'py>,
    stops: String,
    intercepts: Floats<'py>,
    markers: Codes<'py>,
    counts: Codes<'py>,
    terms: Codes<'py>,
    outputs: Codes<'py>,
    values: Floats<'py>,
    standardised: Floats<'py>,
}

impl<'py> Steps<'py> {
    fn new(py: Python<'py>, steps: &[Step]) -> Checked<Self> {
        let by_step = |value: fn(&Step) -> f64| PyArray1::from_iter(py, steps.iter().map(value));
        let coefficients = || steps.iter().flat_map(|step| &step.coefficients);
        Ok(Self {
            lams: by_step(|step| step.lam),
            objectives: by_step(|step| step.objective),
            cutoffs: by_step(|step| step.cutoff.unwrap_or(f64::NAN)),
            explained: by_step(|step| step.deviance_explained.unwrap_or(f64::NAN)),
            iterations: by_step(|step| step.evidence.iterations as f64),
            residuals: by_step(|step| step.evidence.residual),
            stops: to_json(
                &steps
                    .iter()
                    .map(|step| step.evidence.stop)
                    .collect::<Vec<_>>(),
            )?,
            intercepts: PyArray1::from_iter(
                py,
                steps
                    .iter()
                    .flat_map(|step| step.intercepts.iter().copied()),
            ),
            markers: codes(py, steps.iter().map(|step| step.markers)),
            counts: codes(py, steps.iter().map(|step| step.coefficients.len())),
            terms: codes(py, coefficients().map(|c| c.term)),
            outputs: codes(py, coefficients().map(|c| c.output)),
            values: PyArray1::from_iter(py, coefficients().map(|c| c.value)),
            standardised: PyArray1::from_iter(py, coefficients().map(|c| c.standardised)),
        })
    }
}

#[derive(IntoPyObject)]
#[expect(
    clippy::large_enum_variant,
    reason = "one is made for each fit, and at once converted"
)]
enum DetailFields<'py> {
    Youden {
        smoothed_cutoff: f64,
        tau: Option<f64>,
    },
    Relaxed {
        gamma: f64,
    },
    Auc {
        largest_raw_coefficient: f64,
    },
    Pliable {
        modifier_terms: Codes<'py>,
    },
    Cosso {
        weights: Floats<'py>,
        kappa: f64,
    },
    Trimmed {
        raw_model: Model,
        raw_lam: f64,
        raw_objective: f64,
        subset: Codes<'py>,
        isolated: Codes<'py>,
        limit: f64,
        raw: RowFlags<'py>,
        reweighted: RowFlags<'py>,
    },
}

impl<'py> DetailFields<'py> {
    fn new(py: Python<'py>, details: Details) -> Option<Self> {
        Some(match details {
            Details::Youden {
                smoothed_cutoff,
                tau,
                ..
            } => Self::Youden {
                smoothed_cutoff,
                tau,
            },
            Details::Relaxed { gamma, .. } => Self::Relaxed { gamma },
            Details::Auc {
                largest_raw_coefficient,
                ..
            } => Self::Auc {
                largest_raw_coefficient,
            },
            Details::Pliable { modifier_terms, .. } => Self::Pliable {
                modifier_terms: codes(py, modifier_terms),
            },
            Details::Cosso { weights, kappa, .. } => Self::Cosso {
                weights: weights.into_pyarray(py),
                kappa: kappa.unwrap_or(f64::NAN),
            },
            Details::Trimmed(trimming) => Self::Trimmed {
                raw_model: Model(trimming.raw_model),
                raw_lam: trimming.raw_lam,
                raw_objective: trimming.raw_objective,
                subset: codes(py, trimming.subset),
                isolated: codes(py, trimming.isolated),
                limit: trimming.outliers.limit,
                raw: RowFlags::new(py, trimming.raw_outliers),
                reweighted: RowFlags::new(py, trimming.outliers),
            },
            _ => return None,
        })
    }
}

#[derive(IntoPyObject)]
struct RowFlags<'py> {
    residual: Floats<'py>,
    outlyingness: Floats<'py>,
    is_outlier: Bound<'py, PyArray1<bool>>,
}

impl<'py> RowFlags<'py> {
    fn new(py: Python<'py>, outliers: Outliers) -> Self {
        Self {
            residual: outliers.residuals.into_pyarray(py),
            outlyingness: outliers.outlyingness.into_pyarray(py),
            is_outlier: outliers.is_outlier.into_pyarray(py),
        }
    }
}
