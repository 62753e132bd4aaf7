//! Choosing the candidates, and checking all the other blocks.

use super::state::Solver;
use super::thresholds::{BLOCKS_PER_SPARE, CANDIDATE_PRESSURE, PRESSURE_TREND, SPARE_CANDIDATES};
use crate::numeric::order::nth_largest;
use crate::penalty::Regulariser;

/// These keep a division finite where λ, or a block's rate, is zero.
const LEAST_LEVEL: f64 = 1e-200;
const LEAST_RATE: f64 = 1e-100;

impl Solver<'_> {
    /// How many blocks outside the working set are worth following.
    pub(super) fn spare_candidates(&self) -> usize {
        let blocks = self.regulariser.blocks();
        let is_ridge = self.regulariser.sparse_share() == 0.0;
        // Without rows there are no slopes, by which a block outside the candidates could be checked.
        if is_ridge || self.objective.rows() == 0 {
            return blocks;
        }
        let working_blocks = self.model.ids.len() / self.regulariser.outputs;
        SPARE_CANDIDATES + working_blocks / 2 + blocks / BLOCKS_PER_SPARE
    }

    /// Takes the working set, what λ does not penalise, and the `spare` others that are likeliest to enter.
    pub(super) fn choose_candidates(&mut self, spare: usize) {
        let Self {
            regulariser,
            screen,
            ..
        } = self;
        if screen.is_complete {
            return;
        }
        let blocks = regulariser.blocks();
        let is_free =
            |block: usize| regulariser.ignores_lam(block) && !regulariser.is_excluded(block);
        let mut is_candidate: Vec<bool> = (0..=blocks).map(is_free).collect();
        for &id in &self.model.ids {
            is_candidate[regulariser.block_of(id)] = true;
        }

        let may_enter = |&block: &usize| !is_candidate[block] && !regulariser.is_excluded(block);
        let others: Vec<usize> = (0..blocks).filter(may_enter).collect();
        screen.is_complete = others.len() <= spare;
        let mut least = f64::NEG_INFINITY;
        if !screen.is_complete {
            let mut pressures: Vec<f64> = others
                .iter()
                .map(|&block| screen.expected_pressure[block])
                .collect();
            least = nth_largest(&mut pressures, spare).unwrap_or(0.0);
        }
        for block in others {
            is_candidate[block] = screen.expected_pressure[block] > least;
        }

        let mut new_columns = Vec::new();
        for (block, &is_wanted) in is_candidate.iter().enumerate() {
            if is_wanted && !screen.is_candidate[block] {
                new_columns.extend(regulariser.columns(block));
                self.trail.forget(regulariser.span(block));
            }
        }
        self.objective.gradient(&new_columns, &mut self.gradient);
        screen.is_candidate = is_candidate;
        screen.list_candidates(regulariser);
    }

    /// Which of the fits with these `slopes` and `lams` a block outside the candidates would enter.
    /// Such blocks, and those near them, become candidates. A whole batch also `sets_forecast`.
    pub(super) fn check(
        &mut self,
        slopes: &[f64],
        lams: &[f64],
        sets_forecast: bool,
        tol: f64,
    ) -> Vec<bool> {
        let regulariser = &self.regulariser;
        let blocks = regulariser.blocks();
        let rate = |block: usize| {
            if regulariser.ignores_lam(block) {
                0.0
            } else {
                regulariser.entry_rate(block)
            }
        };
        let rates: Vec<f64> = (0..blocks).map(rate).collect();
        // As a number, so that the loop over blocks has no branch.
        let outside: Vec<f64> = self
            .screen
            .is_candidate
            .iter()
            .map(|&is_inside| f64::from(!is_inside))
            .collect();
        let gradients = self.objective.gradients_from(slopes);

        let mut sizes = vec![0.0; blocks];
        let mut highest = vec![0.0f64; blocks];
        let mut has_failed = Vec::new();
        for (at, gradient) in gradients
            .chunks(regulariser.penalised_columns() * regulariser.outputs)
            .enumerate()
        {
            let level = (lams[at] * regulariser.sparse_share()).max(LEAST_LEVEL);
            dual_sizes(regulariser, gradient, level, &rates, &mut sizes);
            let allowance = self.tolerance(lams[at], tol);
            let scale = 1.0 / level;
            let mut violations = 0usize;
            for (((size, rate), outside), highest) in
                sizes.iter().zip(&rates).zip(&outside).zip(&mut highest)
            {
                let pressure = (size - allowance) * rate * scale * outside;
                violations += usize::from(pressure > 1.0);
                *highest = if pressure > *highest {
                    pressure
                } else {
                    *highest
                };
            }
            has_failed.push(violations > 0);

            let pressures = sizes
                .iter()
                .zip(&rates)
                .map(|(size, rate)| size * rate * scale);
            let forecasts = self.screen.expected_pressure.iter_mut().zip(pressures);
            if sets_forecast && at == 0 {
                for (expected, first) in forecasts {
                    *expected = first;
                }
            } else if sets_forecast && at + 1 == lams.len() {
                for (expected, last) in forecasts {
                    *expected = last + (PRESSURE_TREND * (last - *expected)).max(0.0);
                }
            }
        }
        if has_failed.contains(&true) {
            self.add_candidates(&highest);
        }
        has_failed
    }

    /// Adds the blocks of highest pressure, and at most about doubles the candidates.
    fn add_candidates(&mut self, pressures: &[f64]) {
        let room = self.spare_candidates().max(self.screen.candidates.len());
        let least = nth_largest(&mut pressures.to_vec(), room)
            .unwrap_or(0.0)
            .max(CANDIDATE_PRESSURE);
        for (block, &pressure) in pressures.iter().enumerate() {
            if pressure >= least {
                self.screen.is_candidate[block] = true;
                self.trail.forget(self.regulariser.span(block));
            }
        }
        self.screen.list_candidates(&self.regulariser);
    }
}

/// Writes each block's dual size, from a run of every column's gradient for each output.
fn dual_sizes(
    regulariser: &Regulariser,
    gradient: &[f64],
    level: f64,
    rates: &[f64],
    sizes: &mut [f64],
) {
    let columns = regulariser.penalised_columns();
    if regulariser.separable().is_some() {
        sizes.fill(0.0);
        for run in gradient.chunks(columns) {
            for (size, g) in sizes.iter_mut().zip(run) {
                *size = if g.abs() > *size { g.abs() } else { *size };
            }
        }
        return;
    }
    let mut own = Vec::new();
    for (block, size) in sizes.iter_mut().enumerate() {
        own.clear();
        for j in regulariser.columns(block) {
            own.extend(gradient[j..].iter().step_by(columns));
        }
        let floor = CANDIDATE_PRESSURE * level / rates[block].max(LEAST_RATE);
        *size = regulariser.dual_size(block, &own, floor);
    }
}
