use super::interface::{Curvature, Loss, Smoothness};
use crate::numeric::columns::clamp;
use crate::numeric::special::exp;
use crate::numeric::vector::map_and_sum;
use crate::smoothing::{Bandwidth, FLOOR, Kernel, Sample};

/// Margins are held within this many bandwidths, past which tails would be slow subnormal numbers.
const FAR: [f64; 2] = [-25.0, 25.0];

/// The curvature is the normal density times the margin, and so negative on the wrong side. Its
/// stand-in holds the margin above a least value, and stays positive in the tails.
const PEAK_DENSITY: f64 = 0.4;
const LEAST_MARGIN: f64 = 0.5;
const LEAST_CURVATURE: f64 = 1e-9;

/// The bandwidths of controls and of cases.
#[derive(Clone, Copy)]
pub(crate) enum Widths {
    Fixed([f64; 2]),
    /// Silverman's rule with this exponent, taken from the margins at every evaluation.
    Following(f64),
}

impl From<Bandwidth> for Widths {
    fn from(bandwidth: Bandwidth) -> Self {
        match bandwidth {
            Bandwidth::Silverman { exponent } => Self::Following(exponent),
            Bandwidth::Fixed(h) => Self::Fixed([h; 2]),
        }
    }
}

/// `1 − J`, where `J` is the smoothed, weighted Youden index of the margins `η = score − cut-off`.
#[derive(Clone)]
pub(crate) struct YoudenLoss {
    /// +1 for a case and −1 for a control.
    signs: Vec<f64>,
    /// They sum to `2w` over cases and to `2(1 − w)` over controls.
    masses: Vec<f64>,
    classes: [Sample; 2],
    pub kernel: Kernel,
    pub widths: Widths,
    /// Rounds the uniform kernel's two corners, on which Newton steps jam.
    pub is_rounded: bool,
}

impl YoudenLoss {
    /// Both classes must have weight.
    pub fn new(
        is_case: &[bool],
        weights: &[f64],
        weight: f64,
        kernel: Kernel,
        widths: Widths,
    ) -> Self {
        let rows = |case: bool| {
            (0..weights.len())
                .filter(|&i| is_case[i] == case && weights[i] > 0.0)
                .collect::<Vec<_>>()
        };
        let rows = [rows(false), rows(true)];
        let totals = rows
            .each_ref()
            .map(|rows| rows.iter().map(|&i| weights[i]).sum::<f64>());
        let rates = [2.0 * (1.0 - weight) / totals[0], 2.0 * weight / totals[1]];
        Self {
            signs: is_case
                .iter()
                .map(|&case| if case { 1.0 } else { -1.0 })
                .collect(),
            masses: is_case
                .iter()
                .zip(weights)
                .map(|(&case, w)| w * rates[usize::from(case)])
                .collect(),
            classes: rows.map(|rows| Sample::new(rows, weights)),
            kernel,
            widths,
            is_rounded: false,
        }
    }

    /// Silverman's bandwidths for these scores.
    pub fn silverman(&self, scores: &[f64], exponent: f64, floor: f64) -> [f64; 2] {
        self.classes
            .each_ref()
            .map(|class| class.silverman(scores, exponent, floor).0)
    }

    /// The loss and its slopes with the bandwidths held still.
    pub fn at_widths(&self, eta: &[f64], widths: [f64; 2], slope: &mut [f64]) -> f64 {
        // The closure owns its rates: a choice between two borrowed ones keeps the loop scalar.
        let control_rate = -1.0 / widths[0];
        let case_rate = 1.0 / widths[1];
        let columns = [eta, &self.signs, &self.masses];
        // One loop for each kernel, so that no branch is left inside it.
        macro_rules! rows {
            ($($evaluate:tt)+) => {
                map_and_sum(columns, slope, #[inline(always)] move |eta, sign, mass| {
                    let rate = if sign > 0.0 { case_rate } else { control_rate };
                    let (missed, density) = $($evaluate)+(clamp(-rate * eta, FAR));
                    (mass * missed, -mass * density * rate)
                })
            };
        }
        macro_rules! by_kernel {
            ($($kernel:ident),*) => {
                match self.kernel {
                    Kernel::Uniform if self.is_rounded => rows!(rounded_uniform),
                    $(Kernel::$kernel => rows!(Kernel::$kernel.evaluate),)*
                }
            };
        }
        by_kernel!(
            Gaussian,
            Uniform,
            Triangular,
            Epanechnikov,
            Biweight,
            Triweight,
            Tricube,
            Parzen,
            Cosine,
            Optcosine
        )
    }

    pub fn widths_at(&self, eta: &[f64]) -> [f64; 2] {
        match self.widths {
            Widths::Fixed(widths) => widths,
            Widths::Following(exponent) => self.silverman(eta, exponent, FLOOR),
        }
    }
}

/// The uniform kernel's distribution function and density, with each corner rounded over `2 · REACH`.
#[inline(always)]
fn rounded_uniform(t: f64) -> (f64, f64) {
    const REACH: f64 = 0.1;
    let ramp = |x: f64| {
        let slope = clamp(0.5 + x / (2.0 * REACH), [0.0, 1.0]);
        (slope * (x + REACH - REACH * slope), slope)
    };
    let rise = ramp(t + 1.0);
    let fall = ramp(t - 1.0);
    (0.5 * (rise.0 - fall.0), 0.5 * (rise.1 - fall.1))
}

impl Loss for YoudenLoss {
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let exponent = match self.widths {
            Widths::Fixed(widths) => return self.at_widths(eta, widths, slope),
            Widths::Following(exponent) => exponent,
        };
        let found = self
            .classes
            .each_ref()
            .map(|class| class.silverman(eta, exponent, FLOOR));
        let value = self.at_widths(eta, [found[0].0, found[1].0], slope);
        for ((width, derivative), sign) in found
            .iter()
            .zip([-1.0, 1.0])
            .filter(|(found, _)| !found.1.is_empty())
        {
            // The class's loss depends on η / h alone, which gives its derivative in h.
            let rows = slope
                .iter()
                .zip(eta)
                .zip(&self.signs)
                .filter(|&(_, &own)| own == sign);
            let by_width = -rows.map(|((slope, eta), _)| slope * eta).sum::<f64>() / width;
            derivative
                .iter()
                .for_each(|&(row, rate)| slope[row] += by_width * rate);
        }
        value
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        let [control_rate, case_rate] = self
            .widths_at(eta)
            .map(|width| 1.0 / (width * self.kernel.sd()));
        Curvature::by_row(
            [eta, &self.signs, &self.masses],
            #[inline(always)]
            move |eta, sign, mass| {
                let rate = if sign > 0.0 { case_rate } else { control_rate };
                let margin = clamp(sign * eta * rate, FAR);
                mass * rate
                    * rate
                    * (PEAK_DENSITY * exp(-0.5 * margin * margin) * margin.max(LEAST_MARGIN)
                        + LEAST_CURVATURE)
            },
        )
    }

    fn is_curvature_rough(&self) -> bool {
        true
    }

    fn smoothness(&self) -> Smoothness {
        match (self.kernel, self.widths) {
            (Kernel::Gaussian, Widths::Fixed(_)) => Smoothness::Smooth,
            _ => Smoothness::Kinked,
        }
    }
}
