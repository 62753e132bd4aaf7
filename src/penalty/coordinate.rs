//! What a separable penalty asks of one coefficient.

use super::Penalty;

/// The penalty and limits of one coefficient at one λ.
#[derive(Clone, Copy)]
pub(crate) struct Coordinate {
    pub(super) penalty: Penalty,
    pub(super) level: f64,
    pub(super) unit: f64,
    pub(super) stretch: f64,
    pub ridge: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Coordinate {
    #[inline]
    pub fn value(&self, b: f64) -> f64 {
        self.penalty
            .sparse_value(self.stretch * self.unit * b.abs(), self.level)
            / self.stretch
            + self.ridge * b * b / 2.0
    }

    /// The penalty on each of `beta`, summed.
    #[inline]
    pub fn total(&self, beta: &[f64]) -> f64 {
        match *beta {
            // Before a loop, the compiler works out the constants of every kind of penalty, which is slow.
            [b] => self.value(b),
            _ => beta.iter().map(|&b| self.value(b)).sum(),
        }
    }

    /// The derivative of the sparse part in `|b|`.
    #[inline]
    pub fn slope(&self, b: f64) -> f64 {
        self.unit
            * self
                .penalty
                .sparse_slope(self.stretch * self.unit * b.abs(), self.level)
    }

    /// The convex penalty that touches this one at `b` and lies above it.
    pub fn tangent(&self, b: f64) -> Self {
        Self {
            penalty: Penalty::Lasso,
            level: self.slope(b).min(f64::MAX),
            unit: 1.0,
            stretch: 1.0,
            ..*self
        }
    }

    /// The exact proximal operator, within the limits.
    pub fn prox(&self, z: f64, step: f64) -> f64 {
        let shrink = 1.0 + step * self.ridge;
        let scale = self.stretch * self.unit;
        let size = self.penalty.sparse_prox(
            scale * z.abs() / shrink,
            self.level,
            step / shrink * scale * self.unit,
        );
        (size / scale).copysign(z).max(self.lower).min(self.upper)
    }

    /// A better value than `b` for a quadratic with this slope and curvature; the best if convex.
    #[inline]
    pub fn descend(&self, b: f64, slope: f64, curvature: f64) -> f64 {
        let target = curvature * b - slope;
        ((target.abs() - self.slope(b)).max(0.0).copysign(target) / (curvature + self.ridge))
            .max(self.lower)
            .min(self.upper)
    }

    /// The size of `gradient` if the limits let `b` move against it, and otherwise zero.
    #[inline]
    pub(super) fn allowed_pull(&self, b: f64, gradient: f64) -> f64 {
        if (gradient < 0.0 && b >= self.upper) || (gradient > 0.0 && b <= self.lower) {
            0.0
        } else {
            gradient.abs()
        }
    }

    #[inline]
    pub fn residual(&self, b: f64, gradient: f64) -> f64 {
        if b == 0.0 {
            (self.allowed_pull(b, gradient) - self.slope(b)).max(0.0)
        } else {
            self.allowed_pull(b, gradient + self.slope(b).copysign(b) + self.ridge * b)
        }
    }
}
