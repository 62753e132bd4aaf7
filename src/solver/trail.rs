//! The latest fits along a path, from which the next one is forecast.

use std::ops::Range;

/// A parabola is trusted only on a geometric grid: one whose strides in log λ agree to this share,
/// and are shorter than that.
const EVEN_STRIDES: f64 = 0.01;
const LONGEST_FINE_STRIDE: f64 = 0.2;
/// A line is trusted up to this many times the last stride.
const LONGEST_EXTRAPOLATION: f64 = 2.0;

/// A coefficient and its gradient at one fit.
#[derive(Clone, Copy)]
struct Past {
    beta: f64,
    gradient: f64,
}

const UNKNOWN: [Past; 2] = [Past {
    beta: 0.0,
    gradient: f64::NAN,
}; 2];

pub(super) struct Trail {
    /// By coefficient: the two fits before the current one, the later first.
    pasts: Vec<[Past; 2]>,
    /// The λ of the current fit and of those two, if they were steps along a path.
    lams: [f64; 3],
}

/// How each coefficient and its gradient will change. A gradient that was not followed gives NaN.
pub(super) struct Forecast {
    pub beta_changes: Vec<f64>,
    pub gradient_changes: Vec<f64>,
}

impl Trail {
    pub fn new(size: usize) -> Self {
        Self {
            pasts: vec![UNKNOWN; size],
            lams: [f64::NAN; 3],
        }
    }

    /// Notes that the current point was not reached along the path.
    pub fn cut(&mut self) {
        self.lams = [f64::NAN; 3];
    }

    /// Notes that these coefficients' gradients were not followed until now.
    pub fn forget(&mut self, ids: Range<usize>) {
        self.pasts[ids].fill(UNKNOWN);
    }

    /// Keeps a coefficient of the fit that is about to be left.
    pub fn leave(&mut self, id: usize, beta: f64, gradient: f64) {
        self.pasts[id] = [Past { beta, gradient }, self.pasts[id][0]];
    }

    pub fn arrive(&mut self, lam: f64) {
        self.lams = [lam, self.lams[0], self.lams[1]];
    }

    /// The changes of the coefficients `ids` on the way to `lam`, if the path keeps its course.
    pub fn forecast(
        &self,
        lam: f64,
        ids: &[usize],
        beta: &[f64],
        gradient: &[f64],
    ) -> Option<Forecast> {
        let [current, last, earlier] = self.lams;
        let next_stride = (current / lam).ln();
        let last_stride = (last / current).ln();
        let earlier_stride = (earlier / last).ln();
        let ratio = next_stride / last_stride;
        if !(ratio > 0.0 && ratio < LONGEST_EXTRAPOLATION) {
            return None;
        }
        let is_even = (ratio - 1.0).abs() < EVEN_STRIDES
            && (earlier_stride / last_stride - 1.0).abs() < EVEN_STRIDES;
        let is_parabola = is_even && next_stride.abs() < LONGEST_FINE_STRIDE;
        let change = |now: f64, last: f64, earlier: f64| {
            let turn = now - 2.0 * last + earlier;
            let bend = if is_parabola && !turn.is_nan() {
                turn
            } else {
                0.0
            };
            ratio * (now - last) + bend
        };
        let mut forecast = Forecast {
            beta_changes: Vec::with_capacity(ids.len()),
            gradient_changes: Vec::with_capacity(ids.len()),
        };
        for &id in ids {
            let [last, earlier] = self.pasts[id];
            forecast
                .beta_changes
                .push(change(beta[id], last.beta, earlier.beta));
            forecast
                .gradient_changes
                .push(change(gradient[id], last.gradient, earlier.gradient));
        }
        Some(forecast)
    }
}
