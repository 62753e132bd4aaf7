//! A penalty laid over the coefficients of one problem.
//!
//! Coefficient `j · outputs + k` belongs to column `j` and linear predictor `k`. A block is a run
//! of columns that are screened together; the last block is the intercepts.

use std::ops::Range;

use super::group::excess;
use super::{Coordinate, GroupPenalty, Penalty};
use crate::numeric::vector::{largest_magnitude, norm};

/// Below this pressure no block joins a working set, so an estimate of it will do.
const EXACT_PRESSURE: f64 = 0.8;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Separable(Penalty),
    Grouped(GroupPenalty),
}

#[derive(Clone)]
pub(crate) struct Regulariser {
    pub shape: Shape,
    pub outputs: usize,
    /// The linear predictors that have an intercept.
    pub intercepts: Range<usize>,
    /// Multiplies λ for each block. Zero frees the block and infinity excludes it.
    pub factors: Vec<f64>,
    /// The first column of each block and the end of the last. Empty for a column a block.
    pub starts: Vec<usize>,
    /// What turns a block's coefficients into those that are penalised. Empty for ones.
    pub units: Vec<f64>,
    /// Limits on each block's coefficients. Empty for none.
    pub limits: Vec<(f64, f64)>,
    /// A level in place of λ for each block that has one. Empty for none.
    pub own_levels: Vec<Option<f64>>,
    /// Each block's `h` in `P(h|b|)/h`, which a `Rescaling` keeps up to date. Empty for ones.
    pub stretches: Vec<f64>,
    /// Multiplies the ridge part of the penalty.
    pub ridge_rate: f64,
    /// `ridge · b²/2` is added for each penalised coefficient, whatever λ.
    pub ridge: f64,
    /// The same for each coefficient that is not penalised, besides the intercepts.
    pub free_ridge: f64,
}

impl Regulariser {
    pub fn new(shape: Shape, factors: Vec<f64>, outputs: usize) -> Self {
        Self {
            shape,
            outputs,
            intercepts: 0..outputs,
            factors,
            starts: Vec::new(),
            units: Vec::new(),
            limits: Vec::new(),
            own_levels: Vec::new(),
            stretches: Vec::new(),
            ridge_rate: 1.0,
            ridge: 0.0,
            free_ridge: 0.0,
        }
    }

    /// The same penalty, with each run of columns that `are_together` as one block, under a group norm
    /// of the run's usual length. Columns that are free or have limits stay apart.
    pub fn grouped(self, are_together: impl Fn(usize, usize) -> bool) -> Self {
        let is_limited = |j: usize| {
            self.limits
                .get(j)
                .is_some_and(|limit| limit.0.is_finite() || limit.1.is_finite())
        };
        let may_join = |j: usize| self.factors[j] > 0.0 && !is_limited(j);
        let columns: Vec<usize> = (0..self.blocks()).collect();
        let runs: Vec<&[usize]> = columns
            .chunk_by(|&a, &b| are_together(a, b) && may_join(a) && may_join(b))
            .collect();
        if runs.len() == columns.len() {
            return self;
        }
        // A level that a fold lacks is excluded, and the others speak for its block.
        let leaders: Vec<usize> = runs
            .iter()
            .map(|run| {
                run.iter()
                    .copied()
                    .find(|&j| !self.is_excluded(j))
                    .unwrap_or(run[0])
            })
            .collect();
        fn pick<T: Copy>(values: &[T], leaders: &[usize]) -> Vec<T> {
            leaders
                .iter()
                .filter_map(|&j| values.get(j).copied())
                .collect()
        }
        let factor =
            |(run, &leader): (&&[usize], &usize)| self.factors[leader] * (run.len() as f64).sqrt();
        let unit =
            |run: &&[usize]| run.iter().map(|&j| self.unit(j)).sum::<f64>() / run.len() as f64;
        Self {
            factors: runs.iter().zip(&leaders).map(factor).collect(),
            starts: runs
                .iter()
                .map(|run| run[0])
                .chain([columns.len()])
                .collect(),
            units: if self.units.is_empty() {
                Vec::new()
            } else {
                runs.iter().map(unit).collect()
            },
            limits: pick(&self.limits, &leaders),
            own_levels: pick(&self.own_levels, &leaders),
            stretches: pick(&self.stretches, &leaders),
            ..self
        }
    }

    /// The penalty of one block. Several columns in a block are always a group.
    #[inline]
    pub fn shape_of(&self, block: usize) -> Shape {
        match self.shape {
            Shape::Separable(penalty) if self.columns(block).len() > 1 => {
                Shape::Grouped(GroupPenalty::Norm {
                    l1_ratio: penalty.l1_ratio(),
                })
            }
            shape => shape,
        }
    }

    /// The penalty of every coefficient, if none is in a group.
    pub fn separable(&self) -> Option<Penalty> {
        match self.shape {
            Shape::Separable(penalty) if self.starts.is_empty() => Some(penalty),
            _ => None,
        }
    }

    /// The number of blocks, which is also the index of the intercepts' block.
    pub fn blocks(&self) -> usize {
        self.factors.len()
    }

    /// The number of columns before the intercepts' one.
    pub fn penalised_columns(&self) -> usize {
        self.columns(self.blocks()).start
    }

    #[inline]
    pub fn columns(&self, block: usize) -> Range<usize> {
        match self.starts.get(block) {
            Some(&start) => start..self.starts.get(block + 1).map_or(start + 1, |&end| end),
            None => block..block + 1,
        }
    }

    /// The coefficients of a block.
    #[inline]
    pub fn span(&self, block: usize) -> Range<usize> {
        let Range { start, end } = self.columns(block);
        let start = start * self.outputs;
        if block == self.blocks() {
            start + self.intercepts.start..start + self.intercepts.end
        } else {
            start..end * self.outputs
        }
    }

    #[inline]
    pub fn block_of(&self, id: usize) -> usize {
        let column = if self.outputs == 1 {
            id
        } else {
            id / self.outputs
        };
        if self.starts.is_empty() {
            column
        } else {
            self.starts.partition_point(|&start| start <= column) - 1
        }
    }

    pub fn is_excluded(&self, block: usize) -> bool {
        self.factors.get(block) == Some(&f64::INFINITY)
    }

    /// Whether λ has no bearing on the block.
    pub fn ignores_lam(&self, block: usize) -> bool {
        self.factors.get(block).is_none_or(|&f| f == 0.0)
            || matches!(self.own_levels.get(block), Some(Some(_)))
    }

    /// Whether any block besides the intercepts goes unpenalised.
    pub fn has_free_blocks(&self) -> bool {
        (0..self.blocks()).any(|block| !self.is_excluded(block) && self.level(block, 1.0) == 0.0)
    }

    #[inline]
    fn level(&self, block: usize, lam: f64) -> f64 {
        let lam = self.own_levels.get(block).copied().flatten().unwrap_or(lam);
        self.factors.get(block).map_or(0.0, |factor| factor * lam)
    }

    #[inline]
    fn unit(&self, block: usize) -> f64 {
        self.units.get(block).copied().unwrap_or(1.0)
    }

    pub fn is_convex(&self) -> bool {
        !matches!(self.shape, Shape::Separable(penalty) if !penalty.is_convex())
    }

    /// Each column's multiple of λ, if the penalty is nothing but a ridge on all of them.
    pub fn plain_ridges(&self) -> Option<Vec<f64>> {
        let is_plain = self.is_convex()
            && self.sparse_share() == 0.0
            && self.ridge == 0.0
            && !self.has_free_blocks();
        let is_bare =
            self.starts.is_empty() && self.limits.is_empty() && self.own_levels.is_empty();
        let ridge = |block: usize| {
            if self.is_excluded(block) {
                f64::INFINITY
            } else {
                self.factors[block] * self.unit(block).powi(2)
            }
        };
        (is_plain && is_bare).then(|| (0..self.blocks()).map(ridge).collect())
    }

    /// The share of λ that holds coefficients at zero.
    pub fn sparse_share(&self) -> f64 {
        match self.shape {
            Shape::Separable(penalty) => penalty.l1_ratio(),
            Shape::Grouped(penalty) => penalty.sparse_share(),
        }
    }

    /// The terms of one coefficient of a block, under a separable penalty.
    #[inline]
    pub fn coordinate(&self, penalty: Penalty, block: usize, lam: f64) -> Coordinate {
        self.stretched(
            penalty,
            block,
            lam,
            self.stretches.get(block).copied().unwrap_or(1.0),
        )
    }

    #[inline]
    fn stretched(&self, penalty: Penalty, block: usize, lam: f64, stretch: f64) -> Coordinate {
        let level = self.level(block, lam);
        let unit = self.unit(block);
        let (lower, upper) = self
            .limits
            .get(block)
            .copied()
            .unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
        let fixed_ridge = if level > 0.0 {
            self.ridge
        } else if block < self.blocks() {
            self.free_ridge
        } else {
            0.0
        };
        let ridge = level * (1.0 - penalty.l1_ratio()) * self.ridge_rate * stretch + fixed_ridge;
        Coordinate {
            penalty,
            level: level * penalty.l1_ratio(),
            unit,
            stretch,
            ridge: ridge * unit * unit,
            lower,
            upper,
        }
    }

    /// A block's group penalty and its level, on the solver's own coefficients.
    pub fn group(&self, penalty: GroupPenalty, block: usize, lam: f64) -> (GroupPenalty, f64) {
        let level = self.level(block, lam) * self.unit(block);
        let unit = self.unit(block);
        match penalty {
            GroupPenalty::Norm { l1_ratio } => {
                let fixed_ridge = if level > 0.0 {
                    self.ridge * unit / level
                } else {
                    0.0
                };
                let total = l1_ratio + ((1.0 - l1_ratio) * self.ridge_rate + fixed_ridge) * unit;
                (
                    GroupPenalty::Norm {
                        l1_ratio: l1_ratio / total,
                    },
                    level * total,
                )
            }
            GroupPenalty::Pliable { .. } => (penalty, level),
        }
    }

    /// The blocks that hold any of the coefficients `ids`.
    pub fn blocks_of(&self, ids: &[usize]) -> Vec<usize> {
        let mut blocks: Vec<usize> = ids.iter().map(|&id| self.block_of(id)).collect();
        if self.outputs > 1 || !self.starts.is_empty() {
            blocks.dedup();
            blocks.sort_unstable();
            blocks.dedup();
        }
        blocks
    }

    /// The penalty on `beta`, a block's coefficients.
    pub fn value(&self, block: usize, beta: &[f64], lam: f64) -> f64 {
        if beta.iter().all(|&b| b == 0.0) {
            return 0.0;
        }
        match self.shape_of(block) {
            Shape::Separable(penalty) => {
                let coordinate = self.coordinate(penalty, block, lam);
                coordinate.total(beta)
            }
            Shape::Grouped(penalty) => {
                let (penalty, level) = self.group(penalty, block, lam);
                penalty.value(beta, level)
            }
        }
    }

    /// The penalty on these coefficients, which are in rising order, without any stretch.
    pub fn plain_value(&self, terms: &[(usize, f64)], lam: f64) -> f64 {
        let value = |own: &[(usize, f64)]| {
            let block = self.block_of(own[0].0);
            let Shape::Separable(penalty) = self.shape_of(block) else {
                return self.value(
                    block,
                    &own.iter().map(|term| term.1).collect::<Vec<_>>(),
                    lam,
                );
            };
            let coordinate = self.stretched(penalty, block, lam, 1.0);
            own.iter()
                .filter(|term| term.1 != 0.0)
                .map(|term| coordinate.value(term.1))
                .sum()
        };
        terms
            .chunk_by(|a, b| self.block_of(a.0) == self.block_of(b.0))
            .map(value)
            .sum()
    }

    /// Applies the exact proximal operator for a `step` of this length to a block's coefficients.
    pub fn prox(&self, block: usize, beta: &mut [f64], step: f64, lam: f64) {
        match self.shape_of(block) {
            _ if self.is_excluded(block) || self.span(block).is_empty() => beta.fill(0.0),
            Shape::Separable(penalty) => {
                let coordinate = self.coordinate(penalty, block, lam);
                beta.iter_mut().for_each(|b| *b = coordinate.prox(*b, step));
            }
            Shape::Grouped(penalty) => {
                let (penalty, level) = self.group(penalty, block, lam);
                penalty.prox(beta, step * level);
            }
        }
    }

    /// The size of a zero block's gradient, in the norm that decides whether it enters.
    /// Below `floor` it may be an estimate.
    #[inline]
    pub fn dual_size(&self, block: usize, gradient: &[f64], floor: f64) -> f64 {
        match self.shape_of(block) {
            Shape::Separable(_) => largest_magnitude(gradient),
            Shape::Grouped(GroupPenalty::Norm { .. }) => norm(gradient),
            Shape::Grouped(penalty) => {
                penalty.dual_norm_above(gradient, floor / penalty.sparse_share())
                    * penalty.sparse_share()
            }
        }
    }

    /// Turns `dual_size` into the least λ, times the sparse share, at which the block stays zero.
    #[inline]
    pub fn entry_rate(&self, block: usize) -> f64 {
        1.0 / (self.factors[block] * self.unit(block))
    }

    /// A quick test that a block is zero and under `level`, which is a share of λ's sparse part.
    #[inline]
    pub fn is_quiet(&self, block: usize, beta: &[f64], gradient: &[f64], level: f64) -> bool {
        let span = self.span(block);
        let limit = self
            .factors
            .get(block)
            .map_or(0.0, |factor| factor * level * self.unit(block));
        beta[span.clone()].iter().all(|&b| b == 0.0)
            && gradient[span].iter().map(|g| g * g).sum::<f64>() < limit * limit
            && !matches!(self.own_levels.get(block), Some(Some(_)))
    }

    /// How far a block is from optimal, in units of the gradient.
    pub fn residual(
        &self,
        block: usize,
        beta: &[f64],
        gradient: &[f64],
        lam: f64,
        scratch: &mut Vec<f64>,
    ) -> f64 {
        match self.shape_of(block) {
            Shape::Separable(penalty) => {
                let coordinate = self.coordinate(penalty, block, lam);
                beta.iter()
                    .zip(gradient)
                    .map(|(&b, &g)| coordinate.residual(b, g))
                    .fold(0.0, f64::max)
            }
            Shape::Grouped(penalty) => {
                let (penalty, level) = self.group(penalty, block, lam);
                penalty.residual(beta, gradient, level, scratch)
            }
        }
    }

    /// Tells `visit` how hard each coefficient of a block presses to be non-zero; above 1 it should.
    pub fn pressures(
        &self,
        block: usize,
        beta: &[f64],
        gradient: &[f64],
        lam: f64,
        mut visit: impl FnMut(usize, f64),
    ) {
        let ids = self.span(block);
        let ratio = |size: f64, limit: f64| {
            if limit > 0.0 {
                size / limit
            } else {
                f64::INFINITY
            }
        };
        match self.shape_of(block) {
            Shape::Separable(penalty) => {
                let coordinate = self.coordinate(penalty, block, lam);
                for ((id, &b), &g) in ids.zip(beta).zip(gradient) {
                    visit(
                        id,
                        if b == 0.0 {
                            ratio(coordinate.allowed_pull(0.0, g), coordinate.slope(0.0))
                        } else {
                            f64::INFINITY
                        },
                    );
                }
            }
            Shape::Grouped(penalty) => {
                let (penalty, level) = self.group(penalty, block, lam);
                let is_zero = |part: &[f64]| part.iter().all(|&b| b == 0.0);
                let whole = if is_zero(beta) {
                    ratio(
                        penalty.dual_norm_above(gradient, EXACT_PRESSURE * level),
                        level,
                    )
                } else {
                    f64::INFINITY
                };
                let (GroupPenalty::Pliable { alpha }, [_, theta @ ..], true) =
                    (penalty, gradient, level > 0.0)
                else {
                    return ids.for_each(|id| visit(id, whole));
                };
                // Most active main effects have no interaction, and need no room for one.
                let gate = ratio(excess(theta, alpha * level).0, (1.0 - alpha) * level);
                let gate = if is_zero(&beta[1..]) {
                    whole.min(0.5 + 0.5 * gate)
                } else {
                    whole
                };
                visit(ids.start, whole);
                for ((id, &b), g) in ids.zip(beta).zip(gradient).skip(1) {
                    visit(
                        id,
                        if b == 0.0 {
                            gate.min(ratio(g.abs(), alpha * level))
                        } else {
                            f64::INFINITY
                        },
                    );
                }
            }
        }
    }
}
