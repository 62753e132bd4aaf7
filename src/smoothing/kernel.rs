use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

use serde::{Deserialize, Serialize};

use crate::numeric::special::normal;

/// A smoothing kernel. All but the Gaussian have support `[-1, 1]`; none is rescaled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    /// The standard normal law.
    #[default]
    #[serde(alias = "normal")]
    Gaussian,
    /// `½`.
    #[serde(alias = "rectangular")]
    Uniform,
    /// `1 − |t|`.
    Triangular,
    /// Proportional to `1 − t²`.
    Epanechnikov,
    /// Proportional to `(1 − t²)²`.
    Biweight,
    /// Proportional to `(1 − t²)³`.
    Triweight,
    /// Proportional to `(1 − |t|³)³`.
    Tricube,
    /// The cubic B-spline.
    Parzen,
    /// `(1 + cos πt) / 2`.
    Cosine,
    /// Proportional to `cos(πt/2)`.
    Optcosine,
}

impl Kernel {
    /// The distribution function and the density at `t`.
    #[inline(always)]
    pub fn evaluate(self, t: f64) -> (f64, f64) {
        let a = t.abs().min(1.0);
        let square = a * a;
        let cube = a * a * a;
        let rest = 1.0 - a;
        let (area, density) = match self {
            Self::Gaussian => return normal(t),
            Self::Uniform => (a / 2.0, 0.5),
            Self::Triangular => (a - square / 2.0, rest),
            Self::Epanechnikov => ((3.0 * a - cube) / 4.0, 0.75 * (1.0 - square)),
            Self::Biweight => (
                a * (15.0 + square * (3.0 * square - 10.0)) / 16.0,
                15.0 / 16.0 * (1.0 - square).powi(2),
            ),
            Self::Triweight => (
                a * (35.0 + square * (square * (21.0 - 5.0 * square) - 35.0)) / 32.0,
                35.0 / 32.0 * (1.0 - square).powi(3),
            ),
            Self::Tricube => (
                a * (140.0 + cube * (cube * (60.0 - 14.0 * cube) - 105.0)) / 162.0,
                70.0 / 81.0 * (1.0 - cube).powi(3),
            ),
            Self::Parzen if a <= 0.5 => (
                (4.0 * a - 8.0 * cube) / 3.0 + 2.0 * square * square,
                4.0 / 3.0 - 8.0 * square * rest,
            ),
            Self::Parzen => (0.5 - 2.0 / 3.0 * rest.powi(4), 8.0 / 3.0 * rest.powi(3)),
            Self::Cosine => (a / 2.0 + (PI * a).sin() / TAU, (1.0 + (PI * a).cos()) / 2.0),
            Self::Optcosine => (
                (FRAC_PI_2 * a).sin() / 2.0,
                FRAC_PI_4 * (FRAC_PI_2 * a).cos(),
            ),
        };
        (
            0.5 + area.copysign(t),
            if t.abs() <= 1.0 { density } else { 0.0 },
        )
    }

    /// The kernel's standard deviation, which says what Gaussian resembles it.
    pub(crate) fn sd(self) -> f64 {
        let variance: f64 = match self {
            Self::Gaussian => 1.0,
            Self::Uniform => 1.0 / 3.0,
            Self::Triangular => 1.0 / 6.0,
            Self::Epanechnikov => 0.2,
            Self::Biweight => 1.0 / 7.0,
            Self::Triweight => 1.0 / 9.0,
            Self::Tricube => 35.0 / 243.0,
            Self::Parzen => 1.0 / 12.0,
            Self::Cosine => 1.0 / 3.0 - 2.0 / (PI * PI),
            Self::Optcosine => 1.0 - 8.0 / (PI * PI),
        };
        variance.sqrt()
    }
}
