//! The results that belong to one method.

use crate::model::Model;

/// What a method found besides its model.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Details {
    /// Nothing more.
    #[default]
    None,
    /// Of a [`Youden`](crate::Youden) panel.
    #[non_exhaustive]
    Youden {
        /// The covariates' own λ, if they had one.
        tau: Option<f64>,
        /// The cut-off that maximises the smoothed index.
        smoothed_cutoff: f64,
    },
    /// Of a relaxed [`Glm`](crate::Glm).
    #[non_exhaustive]
    Relaxed {
        /// The chosen share of the penalised fit.
        gamma: f64,
    },
    /// Of a [`PenalisedAuc`](crate::PenalisedAuc).
    #[non_exhaustive]
    Auc {
        /// What the coefficients were divided by.
        largest_raw_coefficient: f64,
    },
    /// Of a [`Pliable`](crate::Pliable) lasso.
    #[non_exhaustive]
    Pliable {
        /// The term that each output after the first is an interaction with.
        modifier_terms: Vec<usize>,
    },
    /// Of a [`Cosso`](crate::Cosso).
    #[non_exhaustive]
    Cosso {
        /// Each component's weight in the last stage.
        weights: Vec<f64>,
        /// The κ of the budget form, if it was given or a pilot was fitted.
        kappa: Option<f64>,
    },
    /// Of a [`Trimmed`](crate::Trimmed) elastic net.
    Trimmed(Box<Trimming>),
}

/// The raw fit of a trimmed elastic net, and the rows that it and the final fit flag.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trimming {
    /// The fit to the best subset, before any reweighting.
    pub raw_model: Model,
    /// Its λ.
    pub raw_lam: f64,
    /// Its objective, Q.
    pub raw_objective: f64,
    /// The rows of that subset.
    pub subset: Vec<usize>,
    /// The rows that the leverage guard set aside.
    pub isolated: Vec<usize>,
    /// By the raw fit.
    pub raw_outliers: Outliers,
    /// By the final fit.
    pub outliers: Outliers,
}

/// How far each row lies from a fit that did not see it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outliers {
    /// The residual, or for classes the loss.
    pub residuals: Vec<f64>,
    /// The standardised residual: Pearson's, of the row's own class, for classes.
    pub outlyingness: Vec<f64>,
    /// The size of outlyingness past which a row is flagged.
    pub limit: f64,
    /// Whether each row is flagged, or is isolated.
    pub is_outlier: Vec<bool>,
}
