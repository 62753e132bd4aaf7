//! The quadratic model of the loss on a working set, kept from one λ to the next.

use super::active_set::{ActiveSet, Problem};
use super::block::{Block, BlockPenalty};
use super::implicit::{ImplicitHessian, ImplicitQuadratic};
use super::objective::Objective;
use super::quadratic::DenseQuadratic;
use super::thresholds::{
    GROWING_SQUARES, HELD_COEFFICIENTS_PER_ROW, HELD_HESSIAN_RANGE, LEAST_KEPT_CURVATURE,
};
use super::{block_descent, conjugate};
use crate::control::Control;
use crate::numeric::dense::Square;
use crate::numeric::vector::{add_scaled, dot};
use crate::penalty::{Coordinate, GroupPenalty, Penalty, Regulariser, Shape};

/// A step with less curvature than this is too short to divide by.
const LEAST_STEP_CURVATURE: f64 = 1e-200;

#[derive(Default)]
pub(super) struct LocalModel {
    /// The working set: the coefficients that may move. Others are zero.
    pub ids: Vec<usize>,
    /// Whether the objective holds the curvature that this model is built on.
    pub has_curvature: bool,
    /// Whether single precision has proved too coarse for the Hessian.
    pub needs_precision: bool,
    pub is_of_earlier_loss: bool,
    /// Whether the Hessian has been corrected by steps, so that new columns would not fit it.
    pub is_corrected: bool,
    hessian: Square,
    active_set: ActiveSet,
    blocks: Vec<Block>,
}

/// What one minimisation of the model is asked.
pub(super) struct Request<'r> {
    pub regulariser: &'r Regulariser,
    pub lam: f64,
    pub tolerance: f64,
    /// Replaces a concave penalty by its tangent.
    pub convexify: bool,
    pub control: &'r Control,
}

impl Request<'_> {
    /// The penalty of coefficient `id`, which is at `b`.
    fn coordinate(&self, penalty: Penalty, id: usize, b: f64) -> Coordinate {
        let coordinate =
            self.regulariser
                .coordinate(penalty, self.regulariser.block_of(id), self.lam);
        if self.convexify {
            coordinate.tangent(b)
        } else {
            coordinate
        }
    }
}

impl LocalModel {
    /// Keeps the working set.
    pub fn discard_hessian(&mut self) {
        self.has_curvature = false;
        self.is_of_earlier_loss = false;
        self.is_corrected = false;
        self.hessian.resize(0);
        self.discard_factors();
    }

    pub fn free_hessian(&mut self) {
        self.discard_hessian();
        self.hessian = Square::default();
        self.active_set = ActiveSet::default();
    }

    fn discard_factors(&mut self) {
        self.active_set.clear();
        self.blocks.clear();
    }

    /// Corrects the Hessian by the `change` in the gradient that a `step` made: Powell's damped BFGS.
    pub fn correct(&mut self, step: &[f64], mut change: Vec<f64>) {
        if self.hessian.size() != step.len() {
            return;
        }
        let mut expected = vec![0.0; step.len()];
        self.hessian
            .add_product(step.iter().copied().enumerate(), &mut expected);
        let modelled = dot(step, &expected);
        let found = dot(step, &change);
        if !(modelled > LEAST_STEP_CURVATURE && found.is_finite()) {
            return;
        }
        let mut trust = 1.0;
        if found < LEAST_KEPT_CURVATURE * modelled {
            trust = (1.0 - LEAST_KEPT_CURVATURE) * modelled / (modelled - found);
        }
        for (change, expected) in change.iter_mut().zip(&expected) {
            *change = expected + trust * (*change - expected);
        }
        let damped = dot(step, &change);
        for j in 0..step.len() {
            add_scaled(self.hessian.column_mut(j), change[j] / damped, &change);
            add_scaled(
                self.hessian.column_mut(j),
                -expected[j] / modelled,
                &expected,
            );
        }
        self.is_corrected = true;
        self.discard_factors();
    }

    /// Brings the Hessian up to date, and returns it unless it is too large to be worth holding.
    pub fn prepare(&mut self, objective: &mut dyn Objective, control: &Control) -> Option<&Square> {
        let size = self.ids.len();
        if self.is_corrected && self.hessian.size() < size {
            self.discard_hessian();
        }
        if !self.has_curvature {
            objective.freeze_curvature();
            self.has_curvature = true;
        }
        if self.oversized_hessian(objective).is_some() {
            return None;
        }
        if self.hessian.size() < size {
            objective.hessian(&self.ids, self.needs_precision, &mut self.hessian, control);
        }
        Some(&self.hessian)
    }

    /// What the next step may allocate for a Hessian that lacks some of the working set.
    pub fn doubles_to_grow(&self, objective: &dyn Objective) -> usize {
        let size = self.ids.len();
        let is_held = self.oversized_hessian(objective).is_none();
        if is_held && self.hessian.size() < size {
            GROWING_SQUARES * size * size
        } else {
            0
        }
    }

    /// The Hessian as it is read from the rows, if that is cheaper than holding it.
    fn oversized_hessian<'o>(&self, objective: &'o dyn Objective) -> Option<ImplicitHessian<'o>> {
        let [least, most] = HELD_HESSIAN_RANGE;
        let largest = (HELD_COEFFICIENTS_PER_ROW * objective.predictors().len()).clamp(least, most);
        if self.ids.len() > largest {
            objective.implicit_hessian()
        } else {
            None
        }
    }

    /// Moves `beta` to the minimum of the model with this `slope`, plus the penalty.
    pub fn minimise(
        &mut self,
        objective: &mut dyn Objective,
        request: &Request,
        beta: &mut [f64],
        mut slope: Vec<f64>,
    ) {
        let &Request {
            regulariser,
            tolerance,
            control,
            ..
        } = request;
        self.prepare(objective, control);
        let implicit = self.oversized_hessian(objective);
        if let Some(penalty) = regulariser.separable() {
            let pairs = self.ids.iter().zip(beta.iter());
            let coordinates: Vec<Coordinate> = pairs
                .map(|(&id, &b)| request.coordinate(penalty, id, b))
                .collect();
            let Some(hessian) = implicit else {
                let problem = Problem {
                    hessian: &self.hessian,
                    coordinates: &coordinates,
                    beta,
                    slope: &mut slope,
                    tolerance,
                };
                return self.active_set.solve(problem, control);
            };
            if regulariser.sparse_share() == 0.0 && regulariser.limits.is_empty() {
                let ridges: Vec<f64> = coordinates
                    .iter()
                    .map(|coordinate| coordinate.ridge)
                    .collect();
                return conjugate::solve(
                    hessian, &self.ids, &ridges, beta, &slope, tolerance, control,
                );
            }
        }
        self.arrange_blocks(regulariser);
        self.penalise_blocks(request, beta);
        match implicit {
            Some(hessian) => {
                let mut model = ImplicitQuadratic::new(hessian, &self.ids, slope);
                block_descent::solve(&mut model, &mut self.blocks, beta, tolerance, control);
            }
            None => {
                let mut model = DenseQuadratic::new(&self.hessian, slope);
                block_descent::solve(&mut model, &mut self.blocks, beta, tolerance, control);
            }
        }
    }

    /// Sorts the working set into blocks, and keeps the Hessians of those that have not grown.
    fn arrange_blocks(&mut self, regulariser: &Regulariser) {
        let arranged: usize = self.blocks.iter().map(|block| block.positions.len()).sum();
        if arranged == self.ids.len() {
            return;
        }
        let mut by_first_position: Vec<Option<Block>> = self.ids.iter().map(|_| None).collect();
        for block in self.blocks.drain(..) {
            let first = block.positions[0];
            by_first_position[first] = Some(block);
        }
        let mut order: Vec<usize> = (0..self.ids.len()).collect();
        order.sort_unstable_by_key(|&at| self.ids[at]);
        let are_together = |&a: &usize, &b: &usize| {
            let block = regulariser.block_of(self.ids[a]);
            block == regulariser.block_of(self.ids[b])
                && matches!(regulariser.shape_of(block), Shape::Grouped(_))
        };
        let unpenalised =
            BlockPenalty::Single(regulariser.coordinate(Penalty::Lasso, regulariser.blocks(), 0.0));
        for positions in order.chunk_by(are_together) {
            self.blocks
                .push(match by_first_position[positions[0]].take() {
                    Some(block) if block.positions == positions => block,
                    _ => Block::new(positions.to_vec(), unpenalised),
                });
        }
    }

    /// Gives each block its penalty at this λ and these coefficients.
    fn penalise_blocks(&mut self, request: &Request, beta: &[f64]) {
        let regulariser = request.regulariser;
        for block in &mut self.blocks {
            let first = block.positions[0];
            let id = self.ids[first];
            let index = regulariser.block_of(id);
            block.set_penalty(match regulariser.shape_of(index) {
                Shape::Separable(penalty) => {
                    BlockPenalty::Single(request.coordinate(penalty, id, beta[first]))
                }
                Shape::Grouped(penalty) => match regulariser.group(penalty, index, request.lam) {
                    // A free block is solved exactly, as a norm of level zero.
                    (_, 0.0) => BlockPenalty::Group {
                        penalty: GroupPenalty::Norm { l1_ratio: 1.0 },
                        level: 0.0,
                    },
                    (penalty, level) => BlockPenalty::Group { penalty, level },
                },
            });
        }
    }
}
