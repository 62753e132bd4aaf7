//! Each inner solver, held to the optimality conditions of one small problem.

use std::borrow::Cow;

use super::active_set::{ActiveSet, Problem};
use super::block::{Block, BlockPenalty};
use super::implicit::ImplicitQuadratic;
use super::objective::Objective;
use super::quadratic::{DenseQuadratic, Quadratic};
use super::rows::Rows;
use super::{block_descent, conjugate};
use crate::control::Control;
use crate::data::{Design, Scaling};
use crate::loss::Gaussian;
use crate::numeric::dense::Square;
use crate::numeric::random::Random;
use crate::numeric::vector::{gather, norm};
use crate::penalty::{Coordinate, GroupPenalty, Penalty, Regulariser, Shape};

const ROWS: usize = 30;
const COLUMNS: usize = 12;
const LAM: f64 = 0.05;
const TOLERANCE: f64 = 1e-10;

/// Least squares on correlated columns, at zero.
struct Squares {
    objective: Rows<'static>,
    ids: Vec<usize>,
    hessian: Square,
    slope: Vec<f64>,
}

impl Squares {
    fn new() -> Self {
        let mut random = Random::new(1, 0);
        let shared: Vec<f64> = (0..ROWS).map(|_| random.uniform()).collect();
        let values: Vec<f64> = (0..ROWS * COLUMNS)
            .map(|at| shared[at % ROWS] + random.uniform())
            .collect();
        let y = (0..ROWS)
            .map(|i| 3.0 * values[i] - 2.0 * values[ROWS + i])
            .collect();
        let weights = vec![1.0 / ROWS as f64; ROWS];
        let control = Control::with_threads(1);
        let design = Design::new(
            Cow::Owned(values),
            ROWS,
            &weights,
            Scaling::Standard,
            &control,
        );
        let objective = Rows::new(design, Box::new(Gaussian { y, weights }), None);
        let mut squares = Self {
            objective,
            ids: (0..COLUMNS).collect(),
            hessian: Square::default(),
            slope: Vec::new(),
        };
        squares.slope = squares.gradient_at(&[0.0; COLUMNS]);
        squares.objective.freeze_curvature();
        squares
            .objective
            .hessian(&squares.ids, true, &mut squares.hessian, &control);
        squares
    }

    /// From the rows, and not from the model that the solvers keep.
    fn gradient_at(&mut self, beta: &[f64]) -> Vec<f64> {
        self.objective.try_point(&self.ids, beta);
        self.objective.accept();
        let mut gradient = vec![0.0; COLUMNS];
        self.objective.gradient(&self.ids, &mut gradient);
        gradient
    }

    /// Checks the conditions of the group lasso with groups of this size, and that it is neither empty nor full.
    fn assert_sparse_optimum(&mut self, beta: &[f64], size: usize) {
        let gradient = self.gradient_at(beta);
        for (beta, gradient) in beta.chunks(size).zip(gradient.chunks(size)) {
            if norm(beta) == 0.0 {
                assert!(norm(gradient) <= LAM + 1e-8);
            } else {
                assert!(
                    beta.iter()
                        .zip(gradient)
                        .all(|(b, g)| (g + LAM * b / norm(beta)).abs() < 1e-8)
                );
            }
        }
        assert!(beta.contains(&0.0) && norm(beta) > 0.0);
    }
}

fn coordinate(penalty: Penalty) -> Coordinate {
    Regulariser::new(Shape::Separable(penalty), vec![1.0], 1).coordinate(penalty, 0, LAM)
}

fn by_blocks(model: &mut dyn Quadratic, size: usize) -> Vec<f64> {
    let penalty = if size == 1 {
        BlockPenalty::Single(coordinate(Penalty::Lasso))
    } else {
        BlockPenalty::Group {
            penalty: GroupPenalty::Norm { l1_ratio: 1.0 },
            level: LAM,
        }
    };
    let positions: Vec<usize> = (0..COLUMNS).collect();
    let mut blocks: Vec<Block> = positions
        .chunks(size)
        .map(|own| Block::new(own.to_vec(), penalty))
        .collect();
    let mut beta = vec![0.0; COLUMNS];
    block_descent::solve(
        model,
        &mut blocks,
        &mut beta,
        TOLERANCE,
        &Control::default(),
    );
    beta
}

#[test]
fn the_active_set_solves_a_lasso() {
    let mut squares = Squares::new();
    let mut beta = vec![0.0; COLUMNS];
    let problem = Problem {
        hessian: &squares.hessian,
        coordinates: &[coordinate(Penalty::Lasso); COLUMNS],
        beta: &mut beta,
        slope: &mut squares.slope,
        tolerance: TOLERANCE,
    };
    ActiveSet::default().solve(problem, &Control::default());
    squares.assert_sparse_optimum(&beta, 1);
}

#[test]
fn block_descent_solves_a_lasso_and_a_group_lasso_from_either_hessian() {
    for size in [1, 3] {
        let mut squares = Squares::new();
        let dense = by_blocks(
            &mut DenseQuadratic::new(&squares.hessian, squares.slope.clone()),
            size,
        );
        let hessian = squares.objective.implicit_hessian().unwrap();
        let implicit = by_blocks(
            &mut ImplicitQuadratic::new(hessian, &squares.ids, squares.slope.clone()),
            size,
        );
        squares.assert_sparse_optimum(&dense, size);
        squares.assert_sparse_optimum(&implicit, size);
    }
}

#[test]
fn conjugate_gradients_solve_a_ridge() {
    let mut squares = Squares::new();
    let mut beta = vec![0.0; COLUMNS];
    let hessian = squares.objective.implicit_hessian().unwrap();
    let slope = gather(&squares.slope, &squares.ids);
    conjugate::solve(
        hessian,
        &squares.ids,
        &[LAM; COLUMNS],
        &mut beta,
        &slope,
        TOLERANCE,
        &Control::default(),
    );
    let gradient = squares.gradient_at(&beta);
    assert!(
        gradient
            .iter()
            .zip(&beta)
            .all(|(g, b)| (g + LAM * b).abs() < 1e-8)
    );
}
