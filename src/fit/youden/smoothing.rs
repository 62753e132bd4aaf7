use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::error::{Result, require, require_finite, require_length};
use crate::loss::{Loss, YoudenLoss};
use crate::numeric::vector::{add_scaled, dot, sum};
use crate::smoothing::{Bandwidth, Kernel};

/// Folds smooth at this share of the fit's own width, so that they follow the plain index more closely.
const SCORING_SHARE: f64 = 0.5;

/// The smoothed, weighted Youden index: `Σᵢ aᵢ K(±(scoreᵢ − cutoff) / h) − 1`, where the `aᵢ` sum
/// to `2·weight` over cases and to `2(1 − weight)` over controls.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Smoothing {
    /// The weight of sensitivity, between 0 and 1; ½ by default.
    pub weight: f64,
    /// `K`.
    pub kernel: Kernel,
    /// `h`.
    pub bandwidth: Bandwidth,
}

impl Default for Smoothing {
    fn default() -> Self {
        Self {
            weight: 0.5,
            kernel: Kernel::Gaussian,
            bandwidth: Bandwidth::default(),
        }
    }
}

/// The smoothed index of one rule.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Smoothed {
    /// The index.
    pub value: f64,
    /// Its derivative in each coefficient, and last in the cut-off.
    pub gradient: Vec<f64>,
    /// The same with the bandwidths held still.
    pub gradient_at_frozen_bandwidth: Vec<f64>,
    /// The bandwidths of controls and of cases.
    pub bandwidths: [f64; 2],
}

impl Smoothing {
    /// The kernel's standard deviation at the least bandwidth.
    pub(super) fn least_sd(&self) -> f64 {
        self.bandwidth.least() * self.kernel.sd()
    }

    pub(super) fn check(&self) -> Result<()> {
        require(
            (0.0..=1.0).contains(&self.weight),
            "weight",
            "from 0 to 1",
            self.weight,
        )?;
        self.bandwidth.check()
    }

    /// The width at which folds smooth the calls of a fit with this bandwidth.
    pub(super) fn scoring_width(&self, bandwidth: f64) -> f64 {
        bandwidth * self.kernel.sd() * SCORING_SHARE
    }

    /// The index of the score `Σⱼ coefficientⱼ · columnⱼ`, on the columns as they are.
    pub fn evaluate(&self, data: &Dataset, coefficients: &[f64], cutoff: f64) -> Result<Smoothed> {
        self.check()?;
        let table = &data.table;
        require_length("the coefficients", table.columns(), coefficients.len())?;
        require_finite("the coefficients", coefficients)?;
        require(cutoff.is_finite(), "cutoff", "finite", cutoff)?;
        data.outcome.check_informative(&data.weights)?;
        let mut margins = vec![-cutoff; table.rows()];
        coefficients
            .iter()
            .enumerate()
            .for_each(|(j, &b)| add_scaled(&mut margins, b, &table.column(j)));
        if !sum(&margins).is_finite() {
            (0..table.columns())
                .try_for_each(|j| require_finite(&table.name(j), &table.column(j)))?;
        }
        let loss = YoudenLoss::new(
            &data.outcome.cases()?,
            &data.weights,
            self.weight,
            self.kernel,
            self.bandwidth.into(),
        );
        let gradient = |slope: &[f64]| {
            (0..table.columns())
                .map(|j| -dot(&table.column(j), slope))
                .chain([sum(slope)])
                .collect()
        };
        let (mut exact, mut frozen, bandwidths) =
            (margins.clone(), margins.clone(), loss.widths_at(&margins));
        let value = 1.0 - loss.evaluate(&margins, &mut exact);
        loss.at_widths(&margins, bandwidths, &mut frozen);
        Ok(Smoothed {
            value,
            gradient: gradient(&exact),
            gradient_at_frozen_bandwidth: gradient(&frozen),
            bandwidths,
        })
    }
}
