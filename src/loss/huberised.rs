use super::interface::{Curvature, Loss, Smoothness};
use crate::numeric::vector::map_and_sum;

/// Off the rounded part the loss is straight, and this keeps its Hessian positive definite.
const OUTER_CURVATURE: f64 = 1e-4;

/// A loss with one kink, rounded off: `Σ w max_a [a r − h (a − u)²/2]` with `r = y − η`.
///
/// Each `a` lies in an interval of length one, which makes it the hinge (`[0, 1]` for `y = 1` and
/// `[−1, 0]` for `y = −1`) or the check loss (`[τ − 1, τ]`) as `h` falls. Moving `u` to the best
/// `a` is the method of multipliers, and reaches that limit without `h` vanishing.
#[derive(Clone)]
pub(crate) struct Huberised {
    y: Vec<f64>,
    weights: Vec<f64>,
    lowest: Vec<f64>,
    multipliers: Vec<f64>,
    /// `y + h u`, so that `a = (shifted − η) / h`, clipped.
    shifted: Vec<f64>,
    constant: f64,
    width: f64,
}

impl Huberised {
    /// The hinge, rounded over `gamma` on each side of its kink.
    pub fn hinge(is_case: &[bool], weights: Vec<f64>, gamma: f64) -> Self {
        let y = is_case
            .iter()
            .map(|&case| if case { 1.0 } else { -1.0 })
            .collect::<Vec<_>>();
        let lowest = y.iter().map(|y| (y - 1.0) / 2.0).collect();
        let multipliers = y.iter().map(|y| y / 2.0).collect();
        Self {
            constant: 0.0,
            ..Self::new(y, weights, lowest, multipliers, 2.0 * gamma)
        }
    }

    pub fn check(y: Vec<f64>, weights: Vec<f64>, quantile: f64, width: f64) -> Self {
        let rows = y.len();
        Self::new(
            y,
            weights,
            vec![quantile - 1.0; rows],
            vec![0.0; rows],
            width,
        )
    }

    fn new(
        y: Vec<f64>,
        weights: Vec<f64>,
        lowest: Vec<f64>,
        multipliers: Vec<f64>,
        width: f64,
    ) -> Self {
        let shifted = y
            .iter()
            .zip(&multipliers)
            .map(|(y, u)| y + width * u)
            .collect();
        let constant = -0.5
            * width
            * multipliers
                .iter()
                .zip(&weights)
                .map(|(u, w)| w * u * u)
                .sum::<f64>();
        Self {
            y,
            weights,
            lowest,
            multipliers,
            shifted,
            constant,
            width,
        }
    }

    pub fn width(&self) -> f64 {
        self.width
    }

    /// Moves the multipliers to their best at `eta`, and returns how far the loss was from exact.
    pub fn recentre(&mut self, eta: &[f64], width: f64) -> f64 {
        let mut gap = 0.0;
        for (i, eta) in eta.iter().enumerate() {
            let best =
                ((self.shifted[i] - eta) / self.width).clamp(self.lowest[i], self.lowest[i] + 1.0);
            gap += self.weights[i] * self.width * (best - self.multipliers[i]).abs();
            self.multipliers[i] = best;
        }
        let take = std::mem::take;
        *self = Self::new(
            take(&mut self.y),
            take(&mut self.weights),
            take(&mut self.lowest),
            take(&mut self.multipliers),
            width,
        );
        gap
    }

    /// The loss with its kink.
    pub fn exact(&self, eta: &[f64]) -> f64 {
        let rows = eta.iter().zip(&self.y).zip(&self.lowest).zip(&self.weights);
        rows.map(|(((eta, y), lowest), w)| w * (lowest * (y - eta) + (y - eta).max(0.0)))
            .sum()
    }
}

impl Loss for Huberised {
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let width = self.width;
        let rate = 1.0 / self.width;
        let gaps: Vec<f64> = self
            .shifted
            .iter()
            .zip(eta)
            .map(|(shifted, eta)| shifted - eta)
            .collect();
        self.constant
            + map_and_sum(
                [&gaps, &self.lowest, &self.weights],
                slope,
                #[inline(always)]
                |gap, lowest, w| {
                    let a = (gap * rate).max(lowest).min(lowest + 1.0);
                    (w * a * (gap - 0.5 * width * a), -w * a)
                },
            )
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        let rate = 1.0 / self.width;
        let row = |i: usize| {
            let inside =
                (0.0..=1.0).contains(&((self.shifted[i] - eta[i]) * rate - self.lowest[i]));
            self.weights[i] * if inside { rate } else { OUTER_CURVATURE }
        };
        Curvature::diagonal((0..eta.len()).map(row).collect())
    }

    fn smoothness(&self) -> Smoothness {
        Smoothness::Piecewise
    }
}
