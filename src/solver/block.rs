//! Coefficients that block descent updates together.

use super::quadratic::Quadratic;
use crate::numeric::dense::Square;
use crate::numeric::vector::{gather, norm};
use crate::penalty::{Coordinate, GroupPenalty};

/// Eigenvalues below this share of the largest are rounding.
const LEAST_EIGENVALUE: f64 = 1e-14;
/// The norm of a block's answer is found to this share of itself, which takes a handful of steps.
const NORM_ACCURACY: f64 = 1e-7;
const MOST_NORM_STEPS: usize = 60;
/// More steps on one block are wasted, since its neighbours will move it again.
const MOST_GRADIENT_STEPS: usize = 3;

#[derive(Clone, Copy)]
pub(super) enum BlockPenalty {
    Single(Coordinate),
    Group { penalty: GroupPenalty, level: f64 },
}

impl BlockPenalty {
    fn is_free_group(self) -> bool {
        matches!(self, Self::Group { level: 0.0, .. })
    }
}

pub(super) struct Block {
    /// In the working set.
    pub positions: Vec<usize>,
    pub penalty: BlockPenalty,
    hessian: Option<BlockHessian>,
}

/// Vectors that one update after another reuses.
#[derive(Default)]
pub(super) struct Scratch {
    old: Vec<f64>,
    slope: Vec<f64>,
    new: Vec<f64>,
    spare: Vec<f64>,
}

impl Block {
    pub fn new(positions: Vec<usize>, penalty: BlockPenalty) -> Self {
        Self {
            positions,
            penalty,
            hessian: None,
        }
    }

    pub fn set_penalty(&mut self, penalty: BlockPenalty) {
        // A free group may need other facts about its Hessian than a penalised one.
        if penalty.is_free_group() != self.penalty.is_free_group() {
            self.hessian = None;
        }
        self.penalty = penalty;
    }

    /// Its penalty, among the coefficients `beta` of the working set.
    pub fn value(&self, beta: &[f64]) -> f64 {
        match self.penalty {
            BlockPenalty::Single(coordinate) => {
                let b = beta[self.positions[0]];
                if (coordinate.lower..=coordinate.upper).contains(&b) {
                    coordinate.value(b)
                } else {
                    f64::INFINITY
                }
            }
            BlockPenalty::Group { penalty, level } => {
                penalty.value(&gather(beta, &self.positions), level)
            }
        }
    }

    /// Improves the block unless it is optimal already. Returns whether it moved.
    pub fn update(
        &mut self,
        model: &mut dyn Quadratic,
        beta: &mut [f64],
        tolerance: f64,
        scratch: &mut Scratch,
    ) -> bool {
        scratch.old.clear();
        scratch.old.extend(self.positions.iter().map(|&i| beta[i]));
        scratch.slope.clear();
        scratch
            .slope
            .extend(self.positions.iter().map(|&i| model.slope(i)));
        scratch.spare.clear();
        let residual = match self.penalty {
            BlockPenalty::Single(coordinate) => {
                coordinate.residual(scratch.old[0], scratch.slope[0])
            }
            BlockPenalty::Group { penalty, level } => {
                penalty.residual(&scratch.old, &scratch.slope, level, &mut scratch.spare)
            }
        };
        if residual <= tolerance {
            return false;
        }
        scratch.new.clone_from(&scratch.old);
        let hessian = self
            .hessian
            .get_or_insert_with(|| BlockHessian::new(model.block(&self.positions), self.penalty));
        match self.penalty {
            BlockPenalty::Single(coordinate) => {
                scratch.new[0] =
                    coordinate.descend(scratch.old[0], scratch.slope[0], hessian.spectrum[0]);
            }
            BlockPenalty::Group {
                penalty: GroupPenalty::Norm { l1_ratio },
                level,
            } => {
                hessian.minimise_norm(level * l1_ratio, level * (1.0 - l1_ratio), scratch);
            }
            BlockPenalty::Group { penalty, level } => hessian.descend(penalty, level, scratch),
        }
        for ((&i, new), old) in self
            .positions
            .iter()
            .zip(&mut scratch.new)
            .zip(&scratch.old)
        {
            beta[i] = *new;
            *new -= old;
        }
        model.shift(&self.positions, &scratch.new);
        true
    }
}

struct BlockHessian {
    /// The eigenvectors under a norm penalty, and otherwise the matrix itself.
    matrix: Square,
    /// The eigenvalues under a norm penalty, and otherwise a bound on them.
    spectrum: Vec<f64>,
}

impl BlockHessian {
    fn new(matrix: Square, penalty: BlockPenalty) -> Self {
        let size = matrix.size();
        if let BlockPenalty::Group {
            penalty: GroupPenalty::Norm { .. },
            ..
        } = penalty
        {
            let (values, vectors) = matrix
                .eigen()
                .unwrap_or_else(|| (vec![1.0; size], Square::zeros(size)));
            let floor = LEAST_EIGENVALUE * values[size - 1];
            return Self {
                matrix: vectors,
                spectrum: values.into_iter().map(|value| value.max(floor)).collect(),
            };
        }
        let column_size = |j| matrix.column(j).iter().map(|h| h.abs()).sum::<f64>();
        let bound = (0..size).map(column_size).fold(0.0, f64::max);
        Self {
            matrix,
            spectrum: vec![bound],
        }
    }

    /// Writes the exact minimiser under `sparse · ‖b‖ + ridge · ‖b‖² / 2`, since a block's spectrum can
    /// span too many decades for gradient steps.
    fn minimise_norm(&self, sparse: f64, ridge: f64, scratch: &mut Scratch) {
        let Scratch {
            old,
            slope,
            new,
            spare: target,
        } = scratch;
        target.clear();
        for (j, eigenvalue) in self.spectrum.iter().enumerate() {
            let entries = self
                .matrix
                .column(j)
                .iter()
                .zip(old.iter())
                .zip(slope.iter());
            target.push(entries.map(|((v, b), g)| v * (eigenvalue * b - g)).sum());
        }
        new.fill(0.0);
        if norm(target) <= sparse {
            return;
        }
        let size = if sparse > 0.0 {
            self.norm_of_minimiser(target, sparse, ridge, norm(old))
        } else {
            1.0
        };
        for (j, (u, eigenvalue)) in target.iter().zip(&self.spectrum).enumerate() {
            let value = u * size / ((eigenvalue + ridge) * size + sparse);
            for (new, v) in new.iter_mut().zip(self.matrix.column(j)) {
                *new += value * v;
            }
        }
    }

    /// By Newton's method from `size`, on an equation that is nearly linear.
    fn norm_of_minimiser(&self, target: &[f64], sparse: f64, ridge: f64, mut size: f64) -> f64 {
        for _ in 0..MOST_NORM_STEPS {
            let mut total = 0.0;
            let mut rate = 0.0;
            for (u, eigenvalue) in target.iter().zip(&self.spectrum) {
                let share = 1.0 / ((eigenvalue + ridge) * size + sparse);
                let term = (u * share) * (u * share);
                total += term;
                rate += term * share * (eigenvalue + ridge);
            }
            let rise = total * (f64::sqrt(total) - 1.0) / rate;
            size = (size + rise).max(0.0);
            if rise.abs() <= NORM_ACCURACY * size {
                break;
            }
        }
        size
    }

    /// A few proximal gradient steps.
    fn descend(&self, penalty: GroupPenalty, level: f64, scratch: &mut Scratch) {
        let Scratch {
            slope,
            new,
            spare: last,
            ..
        } = scratch;
        let step = 1.0 / self.spectrum[0];
        for _ in 0..new.len().min(MOST_GRADIENT_STEPS) {
            last.clone_from(new);
            for (b, g) in new.iter_mut().zip(slope.iter()) {
                *b -= step * g;
            }
            penalty.prox(new, step * level);
            for (j, (new, last)) in new.iter().zip(last.iter()).enumerate() {
                for (g, h) in slope.iter_mut().zip(self.matrix.column(j)) {
                    *g += (new - last) * h;
                }
            }
        }
    }
}
