//! The latest fits along a path, from which the next one's error is foreseen.

use std::ops::Range;

/// A coefficient and its gradient at each of the two fits before the current one, the later first.
type Past = [[f64; 2]; 2];

const UNKNOWN: Past = [[0.0, f64::NAN]; 2];

pub(super) struct Trail {
    pasts: Vec<Past>,
    /// The λ of the current fit and of those two, if they were steps along a path.
    lams: [f64; 3],
}

impl Trail {
    pub fn new(size: usize) -> Self {
        Self { pasts: vec![UNKNOWN; size], lams: [f64::NAN; 3] }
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
        self.pasts[id] = [[beta, gradient], self.pasts[id][0]];
    }

    pub fn arrive(&mut self, lam: f64) {
        self.lams = [lam, self.lams[0], self.lams[1]];
    }

    /// How each coefficient and its gradient will change on the way to `lam`, if the path keeps its
    /// course. A gradient that was not followed gives NaN.
    pub fn foresee(&self, lam: f64, ids: &[usize], beta: &[f64], gradient: &[f64]) -> Option<(Vec<f64>, Vec<f64>)> {
        let [current, last, earlier] = self.lams;
        let (ahead, behind, further) = ((current / lam).ln(), (last / current).ln(), (earlier / last).ln());
        let stride = ahead / behind;
        // A parabola is trusted only on a fine, geometric grid.
        let is_even = (stride - 1.0).abs() < 0.01 && (further / behind - 1.0).abs() < 0.01 && ahead.abs() < 0.2;
        let change = |now: f64, last: f64, earlier: f64| {
            let turn = now - 2.0 * last + earlier;
            stride * (now - last) + if is_even && !turn.is_nan() { turn } else { 0.0 }
        };
        let both = |&id: &usize| {
            let [last, earlier] = self.pasts[id];
            (change(beta[id], last[0], earlier[0]), change(gradient[id], last[1], earlier[1]))
        };
        (stride > 0.0 && stride < 2.0).then(|| ids.iter().map(both).unzip())
    }
}
