use serde::{Deserialize, Serialize};

use crate::error::{Result, require, require_share};

/// Newton's steps to the root of the bridge penalty end at rounding.
const ROOT_ACCURACY: f64 = 1e-15;
/// Past this, its product with a level could overflow.
const LARGEST_CONCAVITY: f64 = 1e100;

/// A penalty that is a sum of one term `P(|β|)` for each coefficient.
///
/// `l1_ratio` is α: the sparse part has level `λα`, and `λ(1 − α)β²/2` is added to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Penalty {
    /// `λ|β|`.
    #[default]
    Lasso,
    /// The lasso and ridge mixed; ridge alone at `l1_ratio` 0.
    ElasticNet {
        /// From 0 to 1.
        l1_ratio: f64,
    },
    /// The smoothly clipped absolute deviation.
    Scad {
        /// Above 2; usually 3.7.
        concavity: f64,
        /// Usually 1.
        l1_ratio: f64,
    },
    /// The minimax concave penalty.
    Mcp {
        /// Above 1; usually 3.
        concavity: f64,
        /// Usually 1.
        l1_ratio: f64,
    },
    /// `λ|β|^exponent`.
    Half {
        /// Between 0 and 1; usually ½.
        exponent: f64,
    },
}

impl Penalty {
    /// SCAD with its usual settings.
    pub const SCAD: Self = Self::Scad {
        concavity: 3.7,
        l1_ratio: 1.0,
    };
    /// MCP with its usual settings.
    pub const MCP: Self = Self::Mcp {
        concavity: 3.0,
        l1_ratio: 1.0,
    };
    /// The L½ penalty.
    pub const HALF: Self = Self::Half { exponent: 0.5 };

    /// Refuses settings outside their ranges.
    pub fn check(self) -> Result<()> {
        require(
            (0.0..=1.0).contains(&self.l1_ratio()),
            "l1_ratio",
            "from 0 to 1",
            self.l1_ratio(),
        )?;
        match self {
            Self::Scad { concavity, .. } => require(
                concavity > 2.0 && concavity < LARGEST_CONCAVITY,
                "concavity",
                "above 2 for SCAD",
                concavity,
            ),
            Self::Mcp { concavity, .. } => require(
                concavity > 1.0 && concavity < LARGEST_CONCAVITY,
                "concavity",
                "above 1 for MCP",
                concavity,
            ),
            Self::Half { exponent } => require_share("exponent", exponent),
            _ => Ok(()),
        }
    }

    /// The share of λ that goes to the sparse part.
    #[inline]
    pub fn l1_ratio(self) -> f64 {
        match self {
            Self::ElasticNet { l1_ratio }
            | Self::Scad { l1_ratio, .. }
            | Self::Mcp { l1_ratio, .. } => l1_ratio,
            Self::Lasso | Self::Half { .. } => 1.0,
        }
    }

    pub(crate) fn with_l1_ratio(self, l1_ratio: f64) -> Self {
        match self {
            Self::Lasso | Self::ElasticNet { .. } => Self::ElasticNet { l1_ratio },
            Self::Scad { concavity, .. } => Self::Scad {
                concavity,
                l1_ratio,
            },
            Self::Mcp { concavity, .. } => Self::Mcp {
                concavity,
                l1_ratio,
            },
            Self::Half { .. } => self,
        }
    }

    pub(crate) fn is_convex(self) -> bool {
        matches!(self, Self::Lasso | Self::ElasticNet { .. })
    }

    /// The term that `beta` adds to the objective.
    pub fn value(self, beta: f64, lam: f64) -> f64 {
        self.sparse_value(beta.abs(), lam * self.l1_ratio())
            + lam * (1.0 - self.l1_ratio()) * beta * beta / 2.0
    }

    /// The global minimiser over `b` of `(b − z)² / (2 step) + value(b)`, for any `step > 0`.
    ///
    /// A non-convex penalty can have two. The one nearer zero wins, so ties never grow a panel.
    pub fn prox(self, z: f64, lam: f64, step: f64) -> f64 {
        let shrink = 1.0 + step * lam * (1.0 - self.l1_ratio());
        self.sparse_prox(z.abs() / shrink, lam * self.l1_ratio(), step / shrink)
            .copysign(z)
            + 0.0
    }

    #[inline]
    pub(super) fn sparse_value(self, size: f64, level: f64) -> f64 {
        match self {
            Self::Lasso | Self::ElasticNet { .. } => level * size,
            Self::Scad { .. } if size <= level => level * size,
            Self::Scad { concavity, .. } => {
                let size = size.min(concavity * level);
                (2.0 * concavity * level * size - size * size - level * level)
                    / (2.0 * (concavity - 1.0))
            }
            Self::Mcp { concavity, .. } => {
                let size = size.min(concavity * level);
                level * size - size * size / (2.0 * concavity)
            }
            Self::Half { exponent } => level * size.powf(exponent),
        }
    }

    /// The derivative of the sparse part; from the right at zero.
    #[inline]
    pub(super) fn sparse_slope(self, size: f64, level: f64) -> f64 {
        match self {
            Self::Lasso | Self::ElasticNet { .. } => level,
            Self::Scad { concavity, .. } => ((concavity * level - size) / (concavity - 1.0))
                .max(0.0)
                .min(level),
            Self::Mcp { concavity, .. } => (level - size / concavity).max(0.0),
            Self::Half { .. } if level == 0.0 => 0.0,
            Self::Half { exponent } => level * exponent * size.powf(exponent - 1.0),
        }
    }

    pub(super) fn sparse_prox(self, size: f64, level: f64, step: f64) -> f64 {
        let soft = (size - step * level).max(0.0);
        // The stationary point of each piece, held to its piece, in rising order.
        let candidates = match self {
            Self::Lasso | Self::ElasticNet { .. } => return soft,
            Self::Scad { concavity, .. } => {
                let bend = step / (concavity - 1.0);
                let flat = concavity * level;
                let middle = if bend < 1.0 {
                    (size - bend * flat) / (1.0 - bend)
                } else {
                    level
                };
                [soft.min(level), middle.max(level).min(flat), size.max(flat)]
            }
            Self::Mcp { concavity, .. } => {
                let bend = step / concavity;
                let flat = concavity * level;
                [
                    0.0,
                    if bend < 1.0 {
                        (soft / (1.0 - bend)).min(flat)
                    } else {
                        0.0
                    },
                    size.max(flat),
                ]
            }
            Self::Half { exponent } => [0.0, 0.0, bridge_root(size, step * level, exponent)],
        };
        let cost = |b: f64| (b - size).powi(2) / (2.0 * step) + self.sparse_value(b, level);
        candidates
            .into_iter()
            .fold(0.0, |best, b| if cost(b) < cost(best) { b } else { best })
    }
}

/// The larger root of `b + level·q·b^(q−1) = size`, or zero if that cannot be the minimiser.
fn bridge_root(size: f64, level: f64, q: f64) -> f64 {
    let smallest = (2.0 * level * (1.0 - q)).powf(1.0 / (2.0 - q));
    if size <= smallest * (2.0 - q) / (2.0 - 2.0 * q) {
        return 0.0;
    }
    // The left side is convex, so Newton's method falls to the root from above.
    let mut root = size;
    for _ in 0..100 {
        let pull = level * q * root.powf(q - 1.0);
        let fall = (root + pull - size) / (1.0 - (1.0 - q) * pull / root);
        root -= fall;
        if fall <= ROOT_ACCURACY * root {
            break;
        }
    }
    root
}
