use crate::numeric::vector::{dot, norm};

/// Newton's method finds a dual norm to rounding in a handful of steps, so their limit is only a guard.
const LEVEL_ACCURACY: f64 = 1e-14;
const MOST_LEVEL_STEPS: usize = 100;

/// A penalty on a block of coefficients that are kept or dropped together.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum GroupPenalty {
    /// `α‖b‖ + (1 − α)‖b‖²/2`.
    Norm {
        /// α, from 0 to 1.
        l1_ratio: f64,
    },
    /// `(1 − α)(‖b‖ + ‖θ‖) + α‖θ‖₁`, where `b` is a main effect followed by its interactions `θ`.
    Pliable {
        /// α, at least 0 and below 1.
        alpha: f64,
    },
}

impl GroupPenalty {
    /// The penalty on `block` at level `lam`.
    pub fn value(self, block: &[f64], lam: f64) -> f64 {
        let size = norm(block);
        lam * match self {
            Self::Norm { l1_ratio } => size * (l1_ratio + (1.0 - l1_ratio) * size / 2.0),
            Self::Pliable { alpha } => {
                let theta = block.get(1..).unwrap_or_default();
                (1.0 - alpha) * (size + norm(theta))
                    + alpha * theta.iter().map(|t| t.abs()).sum::<f64>()
            }
        }
    }

    /// Replaces `block` by the minimiser of `‖b − block‖²/2 + value(b, lam)`.
    pub fn prox(self, block: &mut [f64], lam: f64) {
        match self {
            Self::Norm { l1_ratio } => {
                shrink(block, lam * l1_ratio);
                block
                    .iter_mut()
                    .for_each(|b| *b /= 1.0 + lam * (1.0 - l1_ratio));
            }
            // The groups form a tree, so their operators compose from the leaves to the root.
            Self::Pliable { alpha } => {
                let theta = block.get_mut(1..).unwrap_or_default();
                theta
                    .iter_mut()
                    .for_each(|t| *t = (t.abs() - lam * alpha).max(0.0).copysign(*t));
                shrink(theta, lam * (1.0 - alpha));
                shrink(block, lam * (1.0 - alpha));
            }
        }
    }

    /// How far `block` is from optimal under this `gradient` of the loss, in the gradient's units.
    pub(crate) fn residual(
        self,
        block: &[f64],
        gradient: &[f64],
        lam: f64,
        scratch: &mut Vec<f64>,
    ) -> f64 {
        // A ridge joins the gradient, since inside the operator it would shrink the residual too.
        let (sparse, level, ridge) = match self {
            Self::Norm { l1_ratio } => (
                Self::Norm { l1_ratio: 1.0 },
                lam * l1_ratio,
                lam * (1.0 - l1_ratio),
            ),
            Self::Pliable { .. } => (self, lam, 0.0),
        };
        scratch.clear();
        scratch.extend(block.iter().zip(gradient).map(|(b, g)| b - (g + ridge * b)));
        sparse.prox(scratch, level);
        block
            .iter()
            .zip(scratch.iter())
            .map(|(b, moved)| (b - moved).abs())
            .fold(0.0, f64::max)
    }

    /// At a `block` with no zero in it: adds the gradient, and tells `bend` each entry of the Hessian.
    pub(crate) fn differentiate(
        self,
        block: &[f64],
        lam: f64,
        gradient: &mut [f64],
        mut bend: impl FnMut(usize, usize, f64),
    ) {
        let (Self::Norm { l1_ratio: share } | Self::Pliable { alpha: share }) = self;
        let firsts = if matches!(self, Self::Norm { .. }) {
            0..1
        } else {
            0..block.len().min(2)
        };
        for first in firsts {
            let size = norm(&block[first..]);
            let level = lam * self.sparse_share();
            for i in first..block.len() {
                gradient[i] += level * block[i] / size;
                (first..block.len()).for_each(|j| {
                    bend(
                        i,
                        j,
                        level / size * (f64::from(i == j) - block[i] * block[j] / (size * size)),
                    )
                });
            }
        }
        for (i, (gradient, b)) in gradient.iter_mut().zip(block).enumerate() {
            if matches!(self, Self::Norm { .. }) {
                *gradient += lam * (1.0 - share) * b;
                bend(i, i, lam * (1.0 - share));
            } else if i > 0 {
                *gradient += (lam * share).copysign(*b);
            }
        }
    }

    /// Shortens a step so that whatever would pass through zero, where the penalty has a kink, stops there.
    pub(crate) fn stop_at_kinks(self, from: &[f64], to: &mut [f64]) {
        if dot(to, from) < 0.0 {
            to.fill(0.0);
        } else if let Self::Pliable { .. } = self {
            for (to, from) in to.iter_mut().zip(from).skip(1) {
                if *to * from <= 0.0 {
                    *to = 0.0;
                }
            }
        }
    }

    /// The least level at which a zero block with this gradient is optimal.
    pub fn dual_norm(self, gradient: &[f64]) -> f64 {
        self.dual_norm_above(gradient, 0.0)
    }

    /// The dual norm if it is above `floor`, and otherwise an estimate that is not.
    pub(super) fn dual_norm_above(self, gradient: &[f64], floor: f64) -> f64 {
        match (self, gradient) {
            (Self::Pliable { alpha }, [main, theta @ ..]) => {
                pliable_level(main.abs(), theta, alpha, floor)
            }
            _ => norm(gradient) / self.sparse_share(),
        }
    }

    /// The share of the level that holds a main effect at zero.
    pub(super) fn sparse_share(self) -> f64 {
        match self {
            Self::Norm { l1_ratio } => l1_ratio,
            Self::Pliable { alpha } => 1.0 - alpha,
        }
    }
}

fn shrink(block: &mut [f64], by: f64) {
    let size = norm(block);
    let kept = if size > by { 1.0 - by / size } else { 0.0 };
    block.iter_mut().for_each(|b| *b *= kept);
}

/// The length of the soft-thresholded `theta`, and its derivative in the threshold.
pub(super) fn excess(theta: &[f64], threshold: f64) -> (f64, f64) {
    let (squares, total) = theta.iter().fold((0.0, 0.0), |(squares, total), t| {
        let over = (t.abs() - threshold).max(0.0);
        (squares + over * over, total + over)
    });
    let length = f64::sqrt(squares);
    (length, if length > 0.0 { -total / length } else { 0.0 })
}

/// The zero test is convex and falling in the level, so Newton's method climbs to its root.
fn pliable_level(main: f64, theta: &[f64], alpha: f64, floor: f64) -> f64 {
    let share = 1.0 - alpha;
    let mut level = floor.max(main / share);
    for _ in 0..MOST_LEVEL_STEPS {
        let (length, slope) = excess(theta, alpha * level);
        let over = length - share * level;
        let size = (main * main + over.max(0.0).powi(2)).sqrt();
        if level == floor && size <= share * level {
            return floor.min((main / share).max(level - over / (alpha * slope - share)));
        } else if over <= 0.0 {
            break;
        }
        let rise = (size - share * level) / (share - over / size * (alpha * slope - share));
        level += rise;
        if rise <= LEVEL_ACCURACY * level {
            break;
        }
    }
    level
}
