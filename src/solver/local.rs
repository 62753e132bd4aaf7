//! The quadratic model of the loss on a working set, kept from one λ to the next.

use super::active_set::{ActiveSet, Problem};
use super::block_descent::{self, Block, Quadratic, Rule};
use super::objective::Objective;
use super::rows::Rows;
use crate::control::Control;
use crate::numeric::dense::Square;
use crate::numeric::vector::{add_scaled, dot};
use crate::penalty::{GroupPenalty, Penalty, Regulariser, Shape};

#[derive(Default)]
pub(super) struct LocalModel {
    /// The coefficients that may move. Others are zero.
    pub ids: Vec<usize>,
    /// Whether the objective holds the curvature that this model is built on.
    pub is_frozen: bool,
    /// Whether single precision has proved too coarse for the Hessian.
    pub needs_precision: bool,
    /// Whether the Hessian is that of an earlier loss.
    pub is_borrowed: bool,
    /// Whether the Hessian has been corrected by steps, so that new columns would not fit it.
    pub is_learnt: bool,
    hessian: Square,
    active_set: ActiveSet,
    blocks: Vec<Block>,
}

/// What one minimisation of the model is asked.
pub(super) struct Request<'r> {
    pub regulariser: &'r Regulariser,
    pub lam: f64,
    pub tolerance: f64,
    /// Replaces a concave penalty by its tangent, which makes the step one of descent.
    pub convexify: bool,
    pub control: &'r Control,
}

impl LocalModel {
    /// Drops the Hessian, keeping the working set.
    pub fn thaw(&mut self) {
        (self.is_frozen, self.is_borrowed, self.is_learnt) = (false, false, false);
        self.hessian.resize(0);
        self.active_set.clear();
        self.blocks.clear();
    }

    /// Corrects the Hessian by the `change` in the gradient that a `step` made: Powell's damped BFGS.
    pub fn learn(&mut self, step: &[f64], mut change: Vec<f64>) {
        let mut expected = vec![0.0; step.len()];
        if self.hessian.size() == step.len() {
            self.hessian.add_product(step.iter().copied().enumerate(), &mut expected);
        }
        let (modelled, found) = (dot(step, &expected), dot(step, &change));
        if !(modelled > 1e-200 && found.is_finite()) {
            return;
        }
        let trust = if found >= 0.2 * modelled { 1.0 } else { 0.8 * modelled / (modelled - found) };
        change
            .iter_mut()
            .zip(&expected)
            .for_each(|(change, expected)| *change = expected + trust * (*change - expected));
        let found = dot(step, &change);
        for j in 0..step.len() {
            add_scaled(self.hessian.column_mut(j), change[j] / found, &change);
            add_scaled(self.hessian.column_mut(j), -expected[j] / modelled, &expected);
        }
        self.is_learnt = true;
        self.active_set.clear();
        self.blocks.clear();
    }

    /// Brings the Hessian up to date, and returns it unless it is too large to be worth holding.
    pub fn prepare(&mut self, objective: &mut dyn Objective, control: &Control) -> Option<&Square> {
        if self.is_learnt && self.hessian.size() < self.ids.len() {
            self.thaw();
        }
        if !std::mem::replace(&mut self.is_frozen, true) {
            objective.freeze_curvature();
        }
        let size = self.ids.len();
        let rows = objective.rows().map(|rows| rows.eta.len());
        if rows.is_some_and(|rows| size > (4 * rows).clamp(800, 3000)) {
            return None;
        }
        if self.hessian.size() < size {
            let is_small = rows.unwrap_or(0) * size * size < 200_000;
            objective.hessian(&self.ids, self.needs_precision || is_small, &mut self.hessian, control);
        }
        Some(&self.hessian)
    }

    /// Moves `beta` to the minimum of the model with this `slope`, plus the penalty.
    pub fn minimise(
        &mut self,
        objective: &mut dyn Objective,
        request: &Request,
        beta: &mut [f64],
        mut slope: Vec<f64>,
    ) {
        let &Request { regulariser, lam, tolerance, control, .. } = request;
        let is_held = self.prepare(objective, control).is_some();
        let coordinate = |penalty: Penalty, id: usize, b: f64| {
            let coordinate = regulariser.coordinate(penalty, regulariser.block_of(id), lam);
            if request.convexify { coordinate.tangent(b) } else { coordinate }
        };
        if let Some(penalty) = regulariser.separable() {
            let coordinates: Vec<_> =
                self.ids.iter().zip(beta.iter()).map(|(&id, &b)| coordinate(penalty, id, b)).collect();
            let is_ridge = regulariser.sparse_share() == 0.0 && regulariser.limits.is_empty();
            if is_held {
                let problem =
                    Problem { hessian: &self.hessian, coordinates: &coordinates, beta, slope: &mut slope, tolerance };
                return self.active_set.solve(problem, control);
            } else if let Some(rows) = objective.rows().filter(|_| is_ridge) {
                let ridges: Vec<f64> = coordinates.iter().map(|coordinate| coordinate.ridge).collect();
                return super::conjugate::solve(rows, &self.ids, &ridges, beta, &slope, tolerance, control);
            }
        }
        self.arrange_blocks(regulariser);
        for block in &mut self.blocks {
            let (at, id) = (block.positions[0], self.ids[block.positions[0]]);
            block.rule = match regulariser.shape_of(regulariser.block_of(id)) {
                Shape::Separable(penalty) => Rule::Single(coordinate(penalty, id, beta[at])),
                Shape::Grouped(penalty) => {
                    let (penalty, level) = regulariser.group(penalty, regulariser.block_of(id), lam);
                    // A free block is solved exactly, as a norm of level zero, from other facts about its Hessian.
                    let was_free = matches!(block.rule, Rule::Group(_, 0.0));
                    block.hessian.take_if(|_| was_free != (level == 0.0));
                    Rule::Group(if level == 0.0 { GroupPenalty::Norm { l1_ratio: 1.0 } } else { penalty }, level)
                }
            };
        }
        match objective.rows().filter(|_| !is_held) {
            Some(rows) => block_descent::solve(
                &mut Streamed::new(rows, &self.ids, slope),
                &mut self.blocks,
                beta,
                tolerance,
                control,
            ),
            None => {
                let mut model = Held { hessian: &self.hessian, first: slope.clone(), slope };
                block_descent::solve(&mut model, &mut self.blocks, beta, tolerance, control);
            }
        }
    }

    /// Sorts the working set into blocks, and keeps the Hessians of those that have not grown.
    fn arrange_blocks(&mut self, regulariser: &Regulariser) {
        if self.blocks.iter().map(|block| block.positions.len()).sum::<usize>() == self.ids.len() {
            return;
        }
        let mut known: Vec<Option<Block>> = (0..self.ids.len()).map(|_| None).collect();
        for block in self.blocks.drain(..) {
            let first = block.positions[0];
            known[first] = Some(block);
        }
        let mut order: Vec<usize> = (0..self.ids.len()).collect();
        order.sort_unstable_by_key(|&at| self.ids[at]);
        let together = |&a: &usize, &b: &usize| {
            let block = regulariser.block_of(self.ids[a]);
            block == regulariser.block_of(self.ids[b]) && matches!(regulariser.shape_of(block), Shape::Grouped(_))
        };
        let rule = Rule::Single(regulariser.coordinate(Penalty::Lasso, regulariser.blocks(), 0.0));
        self.blocks.extend(order.chunk_by(together).map(|positions| {
            let kept = known[positions[0]].take().filter(|block| block.positions == positions);
            kept.unwrap_or_else(|| Block { positions: positions.to_vec(), rule, hessian: None })
        }));
    }
}

/// The model with its Hessian in memory. Its state is its slope.
struct Held<'h> {
    hessian: &'h Square,
    first: Vec<f64>,
    slope: Vec<f64>,
}

impl Quadratic for Held<'_> {
    fn slope(&mut self, i: usize) -> f64 {
        self.slope[i]
    }

    fn shift(&mut self, positions: &[usize], changes: &[f64]) {
        self.hessian.add_product(positions.iter().copied().zip(changes.iter().copied()), &mut self.slope);
    }

    fn block(&mut self, positions: &[usize]) -> Square {
        Square::from_fn(positions.len(), |i, j| self.hessian.column(positions[j])[positions[i]])
    }

    fn is_held(&self) -> bool {
        true
    }

    fn state(&mut self) -> &mut [f64] {
        &mut self.slope
    }

    fn value(&self, delta: &[f64]) -> f64 {
        0.5 * (dot(delta, &self.first) + dot(delta, &self.slope))
    }
}

/// The model read from the rows. Its state is the step's effect on them, term by term.
///
/// Cox's coupling of rows is left out, which leaves an upper bound.
struct Streamed<'s, 'a> {
    rows: &'s Rows<'a>,
    ids: &'s [usize],
    first: Vec<f64>,
    effects: Vec<f64>,
    column: Vec<f64>,
}

impl<'s, 'a> Streamed<'s, 'a> {
    fn new(rows: &'s Rows<'a>, ids: &'s [usize], first: Vec<f64>) -> Self {
        let effects = vec![0.0; rows.curvature.terms.len() * rows.eta.len()];
        Self { rows, ids, first, effects, column: vec![0.0; rows.design.rows()] }
    }

    /// Shows `visit` each term's sign, its column for coefficient `i`, and the effects that it meets.
    fn each_term(&mut self, i: usize, mut visit: impl FnMut(f64, &[f64], &mut [f64])) {
        let (count, id) = (self.column.len(), self.ids[i]);
        for (term, effects) in self.rows.curvature.terms.iter().zip(self.effects.chunks_mut(self.rows.eta.len())) {
            self.rows.write(id, 0..count, &term.roots, &mut self.column);
            let run = if term.coupled { 0 } else { id % self.rows.outputs() };
            visit(term.sign, &self.column, &mut effects[run * count..][..count]);
        }
    }
}

impl Quadratic for Streamed<'_, '_> {
    fn slope(&mut self, i: usize) -> f64 {
        let mut slope = self.first[i];
        self.each_term(i, |sign, column, effects| slope += sign * dot(column, effects));
        slope
    }

    fn shift(&mut self, positions: &[usize], changes: &[f64]) {
        for (&i, &change) in positions.iter().zip(changes).filter(|pair| *pair.1 != 0.0) {
            self.each_term(i, |_, column, effects| add_scaled(effects, change, column));
        }
    }

    fn block(&mut self, positions: &[usize]) -> Square {
        let ids: Vec<usize> = positions.iter().map(|&i| self.ids[i]).collect();
        let mut block = Square::zeros(ids.len());
        let mut alone = Streamed::new(self.rows, &ids, vec![0.0; ids.len()]);
        for j in 0..ids.len() {
            alone.effects.fill(0.0);
            alone.shift(&[j], &[1.0]);
            (0..ids.len()).for_each(|i| block.column_mut(j)[i] = alone.slope(i) + if i == j { 1e-30 } else { 0.0 });
        }
        block
    }

    fn is_held(&self) -> bool {
        false
    }

    fn state(&mut self) -> &mut [f64] {
        &mut self.effects
    }

    fn value(&self, delta: &[f64]) -> f64 {
        let terms = self.rows.curvature.terms.iter().zip(self.effects.chunks(self.rows.eta.len()));
        dot(delta, &self.first) + 0.5 * terms.map(|(term, effects)| term.sign * dot(effects, effects)).sum::<f64>()
    }
}
