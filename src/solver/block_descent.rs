//! A quadratic with any penalty, by sweeps over blocks with Anderson extrapolation and Newton steps.

use crate::control::Control;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::dense::Square;
use crate::numeric::random::Random;
use crate::numeric::vector::{add_scaled, difference, dot, gather, norm};
use crate::penalty::{Coordinate, GroupPenalty};

/// A quadratic in the step `δ`, which keeps a state that is affine in `δ`.
pub(super) trait Quadratic {
    fn slope(&mut self, i: usize) -> f64;
    /// Adds `changes` to the step at `positions`.
    fn shift(&mut self, positions: &[usize], changes: &[f64]);
    /// The Hessian among `positions`.
    fn block(&mut self, positions: &[usize]) -> Square;
    /// Whether `block` is cheap enough to take for the whole support.
    fn is_held(&self) -> bool;
    fn state(&mut self) -> &mut [f64];
    /// The value at the step `delta`, whose state is the present one.
    fn value(&self, delta: &[f64]) -> f64;
}

#[derive(Clone, Copy)]
pub(super) enum Rule {
    Single(Coordinate),
    Group(GroupPenalty, f64),
}

/// Coefficients that are updated together, with what is known of their own Hessian.
pub(super) struct Block {
    pub positions: Vec<usize>,
    pub rule: Rule,
    pub hessian: Option<OwnHessian>,
}

pub(super) struct OwnHessian {
    /// The eigenvectors under a norm penalty, and otherwise the matrix itself.
    matrix: Square,
    /// The eigenvalues under a norm penalty, and otherwise a bound on them.
    spectrum: Vec<f64>,
}

const SWEEPS_PER_EXTRAPOLATION: usize = 4;

pub(super) fn solve(
    model: &mut dyn Quadratic,
    blocks: &mut [Block],
    beta: &mut [f64],
    tolerance: f64,
    control: &Control,
) {
    let start = beta.to_vec();
    let mut history: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
    let mut scratch: [Vec<f64>; 4] = Default::default();
    let (mut order, mut random): (Vec<usize>, _) = ((0..blocks.len()).collect(), Random::new(0, 0));
    let mut sweeps = 0;
    for _ in 0..1000 {
        // Among many columns that share a factor, any fixed order crawls.
        if blocks.len() > 60 {
            random.shuffle(&mut order);
        }
        let moved =
            order.iter().fold(false, |moved, &at| blocks[at].update(model, beta, tolerance, &mut scratch) | moved);
        if !moved || control.check().is_err() {
            return;
        }
        history.push((beta.to_vec(), model.state().to_vec()));
        sweeps += 1;
        let total = |model: &dyn Quadratic, beta: &[f64]| {
            model.value(&difference(beta, &start)) + blocks.iter().map(|block| block.penalty(beta)).sum::<f64>()
        };
        // Sweeps that have cost as much as a factorisation are slow enough to be worth one.
        if model.is_held() && sweeps >= 8 + beta.iter().filter(|&&b| b != 0.0).count() / 40 {
            newton_step(model, blocks, beta, &total);
            sweeps = 0;
            history.clear();
        } else if history.len() > SWEEPS_PER_EXTRAPOLATION {
            let before = total(model, beta);
            let (guess, state) = extrapolate(&history);
            model.state().copy_from_slice(&state);
            if total(model, &guess) < before {
                beta.copy_from_slice(&guess);
            } else {
                model.state().copy_from_slice(&history[SWEEPS_PER_EXTRAPOLATION].1);
            }
            history.clear();
        }
    }
}

/// A Newton step on the coefficients that are not zero, where the penalty is smooth.
fn newton_step(
    model: &mut dyn Quadratic,
    blocks: &[Block],
    beta: &mut [f64],
    total: &dyn Fn(&dyn Quadratic, &[f64]) -> f64,
) {
    let (mut support, mut groups, mut singles) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        let first = support.len();
        support.extend(block.positions.iter().filter(|&&i| beta[i] != 0.0));
        match block.rule {
            _ if support.len() == first => {}
            Rule::Group(penalty, level) => groups.push((penalty, level, first..support.len())),
            Rule::Single(coordinate) => singles.push((coordinate, first)),
        }
    }
    let (from, mut hessian) = (gather(beta, &support), model.block(&support));
    let mut direction: Vec<f64> = support.iter().map(|&i| model.slope(i)).collect();
    for (penalty, level, own) in &groups {
        let bend = |i: usize, j: usize, value: f64| hessian.column_mut(own.start + j)[own.start + i] += value;
        penalty.differentiate(&from[own.clone()], *level, &mut direction[own.clone()], bend);
    }
    for &(coordinate, at) in &singles {
        direction[at] += coordinate.slope(from[at]).copysign(from[at]) + coordinate.ridge * from[at];
        hessian.column_mut(at)[at] += coordinate.ridge;
    }
    Cholesky::of(&hessian).solve(&mut direction);
    let (before, state) = (total(model, beta), model.state().to_vec());
    for length in [1.0, 0.5, 0.2, 0.05] {
        let mut to: Vec<f64> = from.iter().zip(&direction).map(|(b, d)| b - length * d).collect();
        // What would pass through a kink stops on it.
        for (penalty, _, own) in groups.iter().filter(|group| group.1 > 0.0) {
            if dot(&to[own.clone()], &from[own.clone()]) < 0.0 {
                to[own.clone()].fill(0.0);
            } else if matches!(penalty, GroupPenalty::Pliable { .. }) {
                own.clone().skip(1).for_each(|i| to[i] *= f64::from(to[i] * from[i] > 0.0));
            }
        }
        for &(coordinate, at) in &singles {
            if to[at] * from[at] < 0.0 && coordinate.slope(0.0) > 0.0 {
                to[at] = 0.0;
            }
        }
        support.iter().zip(&to).for_each(|(&i, &b)| beta[i] = b);
        model.shift(&support, &difference(&to, &from));
        if total(model, beta) < before {
            return;
        }
        model.state().copy_from_slice(&state);
    }
    support.iter().zip(&from).for_each(|(&i, &b)| beta[i] = b);
}

/// The affine combination of the sweeps whose combined move is shortest.
fn extrapolate(history: &[(Vec<f64>, Vec<f64>)]) -> (Vec<f64>, Vec<f64>) {
    let moves: Vec<Vec<f64>> = history.windows(2).map(|pair| difference(&pair[1].0, &pair[0].0)).collect();
    let mut shares = vec![1.0; moves.len()];
    let products =
        Square::from_fn(moves.len(), |i, j| dot(&moves[i], &moves[j]) * if i == j { 1.0 + 1e-8 } else { 1.0 });
    Cholesky::of(&products).solve(&mut shares);
    let total: f64 = shares.iter().sum();
    let (mut beta, mut state) = (vec![0.0; history[0].0.len()], vec![0.0; history[0].1.len()]);
    for (share, past) in shares.iter().zip(&history[1..]) {
        add_scaled(&mut beta, share / total, &past.0);
        add_scaled(&mut state, share / total, &past.1);
    }
    (beta, state)
}

impl Block {
    fn penalty(&self, beta: &[f64]) -> f64 {
        match self.rule {
            Rule::Single(coordinate) => {
                let b = beta[self.positions[0]];
                if (coordinate.lower..=coordinate.upper).contains(&b) { coordinate.value(b) } else { f64::INFINITY }
            }
            Rule::Group(penalty, level) => {
                penalty.value(&self.positions.iter().map(|&i| beta[i]).collect::<Vec<_>>(), level)
            }
        }
    }

    /// Improves the block unless it is optimal already. Returns whether it moved.
    fn update(
        &mut self,
        model: &mut dyn Quadratic,
        beta: &mut [f64],
        tolerance: f64,
        scratch: &mut [Vec<f64>; 4],
    ) -> bool {
        scratch.iter_mut().for_each(Vec::clear);
        let [old, slope, new, spare] = scratch;
        old.extend(self.positions.iter().map(|&i| beta[i]));
        slope.extend(self.positions.iter().map(|&i| model.slope(i)));
        new.extend_from_slice(old);
        let is_optimal = match self.rule {
            Rule::Single(coordinate) => coordinate.residual(old[0], slope[0]) <= tolerance,
            Rule::Group(penalty, level) => penalty.residual(old, slope, level, spare) <= tolerance,
        };
        spare.clear();
        if is_optimal {
            return false;
        }
        let own = self.hessian.get_or_insert_with(|| OwnHessian::new(model.block(&self.positions), self.rule));
        match self.rule {
            Rule::Single(coordinate) => new[0] = coordinate.descend(old[0], slope[0], own.spectrum[0]),
            Rule::Group(GroupPenalty::Norm { l1_ratio }, level) => {
                own.minimise_norm(old, slope, level, l1_ratio, new, spare)
            }
            Rule::Group(penalty, level) => own.descend(old, slope, penalty, level, new, spare),
        }
        self.positions.iter().zip(new.iter()).for_each(|(&i, &new)| beta[i] = new);
        new.iter_mut().zip(old.iter()).for_each(|(new, old)| *new -= old);
        model.shift(&self.positions, new);
        true
    }
}

impl OwnHessian {
    fn new(matrix: Square, rule: Rule) -> Self {
        if let (Rule::Group(GroupPenalty::Norm { .. }, _), size) = (rule, matrix.size()) {
            let (values, vectors) = matrix.eigen().unwrap_or_else(|| (vec![1.0; size], Square::zeros(size)));
            let floor = 1e-14 * values[size - 1];
            return Self { matrix: vectors, spectrum: values.into_iter().map(|value| value.max(floor)).collect() };
        }
        let column_size = |j| matrix.column(j).iter().map(|h| h.abs()).sum::<f64>();
        Self { spectrum: vec![(0..matrix.size()).map(column_size).fold(0.0, f64::max)], matrix }
    }

    /// The exact minimiser, since a spline's spectrum spans too many decades for gradient steps.
    fn minimise_norm(
        &self,
        old: &[f64],
        slope: &[f64],
        level: f64,
        l1_ratio: f64,
        new: &mut [f64],
        target: &mut Vec<f64>,
    ) {
        let (sparse, ridge) = (level * l1_ratio, level * (1.0 - l1_ratio));
        let along = |j: usize| {
            self.matrix
                .column(j)
                .iter()
                .zip(old)
                .zip(slope)
                .map(|((v, b), g)| v * (self.spectrum[j] * b - g))
                .sum::<f64>()
        };
        target.extend((0..old.len()).map(along));
        new.fill(0.0);
        if norm(target) <= sparse {
            return;
        }
        // Newton's method for the norm of the answer, on an equation that is nearly linear.
        let mut size = if sparse > 0.0 { norm(old) } else { 1.0 };
        for _ in 0..if sparse > 0.0 { 60 } else { 0 } {
            let (total, rate) = target.iter().zip(&self.spectrum).fold((0.0, 0.0), |(total, rate), (u, e)| {
                let share = 1.0 / ((e + ridge) * size + sparse);
                let term = (u * share) * (u * share);
                (total + term, rate + term * share * (e + ridge))
            });
            let rise = total * (f64::sqrt(total) - 1.0) / rate;
            size = (size + rise).max(0.0);
            if rise.abs() <= 1e-7 * size {
                break;
            }
        }
        for (j, (u, e)) in target.iter().zip(&self.spectrum).enumerate() {
            let value = u * size / ((e + ridge) * size + sparse);
            new.iter_mut().zip(self.matrix.column(j)).for_each(|(new, v)| *new += value * v);
        }
    }

    /// A few proximal gradient steps.
    fn descend(
        &self,
        old: &[f64],
        slope: &mut [f64],
        penalty: GroupPenalty,
        level: f64,
        new: &mut [f64],
        last: &mut Vec<f64>,
    ) {
        let step = 1.0 / self.spectrum[0];
        new.copy_from_slice(old);
        for _ in 0..old.len().min(3) {
            last.clear();
            last.extend_from_slice(new);
            new.iter_mut().zip(slope.iter()).for_each(|(b, g)| *b -= step * g);
            penalty.prox(new, step * level);
            for (j, (new, last)) in new.iter().zip(last.iter()).enumerate() {
                slope.iter_mut().zip(self.matrix.column(j)).for_each(|(g, h)| *g += (new - last) * h);
            }
        }
    }
}
