//! The candidates: the blocks whose gradient is followed, and the check of all the others.

use super::newton::Solver;
use crate::numeric::order::nth_largest;

/// Which blocks are worth a gradient at every step.
pub(super) struct Screen {
    /// In rising order, so the intercepts come last.
    pub candidates: Vec<usize>,
    pub columns: Vec<usize>,
    pub is_candidate: Vec<bool>,
    /// How near each block is expected to come to entering; 1 is entering.
    pub promise: Vec<f64>,
    pub is_complete: bool,
    pub lam_max: f64,
    /// The sizes of the gradient and the loss at the null fit, by which tolerances are set.
    pub gradient_scale: f64,
    pub loss_scale: f64,
}

impl Screen {
    pub fn new(blocks: usize) -> Self {
        let (candidates, columns) = Default::default();
        let (is_candidate, promise) = (vec![false; blocks + 1], vec![0.0; blocks]);
        Self {
            candidates,
            columns,
            is_candidate,
            promise,
            is_complete: false,
            lam_max: 0.0,
            gradient_scale: 0.0,
            loss_scale: 0.0,
        }
    }
}

impl Solver<'_> {
    fn spare_candidates(&mut self) -> usize {
        let (blocks, cells) = (self.regulariser.blocks(), self.beta.len());
        let is_cheap = self.objective.rows().is_none_or(|rows| rows.design.rows() * cells <= 30_000);
        let spare = 16 + self.model.ids.len() / self.regulariser.outputs / 2 + blocks / 60;
        if is_cheap || self.regulariser.sparse_share() == 0.0 { blocks } else { spare }
    }

    /// Takes the working set, what λ does not penalise, and perhaps the most promising others.
    pub(super) fn choose_candidates(&mut self, with_spares: bool) {
        if self.screen.is_complete {
            return;
        }
        let spare = if with_spares { self.spare_candidates() } else { 0 };
        let Self { regulariser, screen, .. } = self;
        let blocks = regulariser.blocks();
        let was_candidate = std::mem::replace(
            &mut screen.is_candidate,
            (0..=blocks).map(|block| regulariser.ignores_lam(block) && !regulariser.is_excluded(block)).collect(),
        );
        self.model.ids.iter().for_each(|&id| screen.is_candidate[regulariser.block_of(id)] = true);
        let others: Vec<usize> =
            (0..blocks).filter(|&block| !screen.is_candidate[block] && !regulariser.is_excluded(block)).collect();
        let mut promise: Vec<f64> = others.iter().map(|&block| screen.promise[block]).collect();
        screen.is_complete = others.is_empty() || (spare > 0 && others.len() <= spare + blocks / 8);
        let least =
            if screen.is_complete { f64::NEG_INFINITY } else { nth_largest(&mut promise, spare).unwrap_or(0.0) };
        others.into_iter().for_each(|block| screen.is_candidate[block] = screen.promise[block] > least);
        let mut fresh = Vec::new();
        for block in (0..=blocks).filter(|&block| screen.is_candidate[block] && !was_candidate[block]) {
            fresh.extend(regulariser.columns(block));
            self.trail.forget(regulariser.span(block));
        }
        self.objective.gradient(&fresh, &mut self.gradient);
        self.list_candidates();
    }

    pub(super) fn list_candidates(&mut self) {
        let Self { regulariser, screen, .. } = self;
        screen.candidates = (0..=regulariser.blocks()).filter(|&block| screen.is_candidate[block]).collect();
        screen.columns = screen.candidates.iter().flat_map(|&block| regulariser.columns(block)).collect();
    }

    /// Which of the remembered fits a block outside the candidates would enter. Such blocks, and
    /// those near them, become candidates. With `foresee`, the trend sets each block's promise.
    pub(super) fn check(&mut self, slopes: &[f64], lams: &[f64], foresee: bool, tol: f64) -> Vec<bool> {
        let allowances: Vec<f64> = lams.iter().map(|&lam| self.tolerance(lam, tol)).collect();
        let spare = self.spare_candidates();
        let Self { regulariser, screen, objective, .. } = self;
        let Some(rows) = objective.rows() else {
            return vec![false; lams.len()];
        };
        let products = rows.design.correlate_all(slopes);
        let (columns, outputs, blocks) = (rows.design.columns(), regulariser.outputs, regulariser.blocks());
        let rates: Vec<f64> = (0..blocks)
            .map(|block| if regulariser.ignores_lam(block) { 0.0 } else { regulariser.entry_rate(block) })
            .collect();
        let outside: Vec<f64> = screen.is_candidate.iter().map(|&is_candidate| f64::from(!is_candidate)).collect();
        let (mut sizes, mut nearest, mut gradient) = (vec![0.0; blocks], vec![0.0f64; blocks], Vec::new());
        let mut failed = Vec::new();
        for (point, products) in products.chunks(columns * outputs).enumerate() {
            let level = (lams[point] * regulariser.sparse_share()).max(1e-200);
            if regulariser.separable().is_some() {
                sizes.fill(0.0);
                for run in products.chunks(columns) {
                    sizes
                        .iter_mut()
                        .zip(run)
                        .for_each(|(size, g)| *size = if g.abs() > *size { g.abs() } else { *size });
                }
            } else {
                for (block, size) in sizes.iter_mut().enumerate() {
                    gradient.clear();
                    regulariser.columns(block).for_each(|j| gradient.extend(products[j..].iter().step_by(columns)));
                    *size = regulariser.dual_size(block, &gradient, 0.85 * level / rates[block].max(1e-100));
                }
            }
            let (mut violations, scale, allowance) = (0usize, 1.0 / level, allowances[point]);
            for (((size, rate), outside), nearest) in sizes.iter().zip(&rates).zip(&outside).zip(&mut nearest) {
                let pressure = (size - allowance) * rate * scale * outside;
                violations += usize::from(pressure > 1.0);
                *nearest = if pressure > *nearest { pressure } else { *nearest };
            }
            failed.push(violations > 0);
            let pressures = sizes.iter().zip(&rates).map(|(size, rate)| size * rate * scale);
            if foresee && point == 0 {
                screen.promise.iter_mut().zip(pressures).for_each(|(promise, first)| *promise = first);
            } else if foresee && point + 1 == lams.len() {
                screen
                    .promise
                    .iter_mut()
                    .zip(pressures)
                    .for_each(|(promise, last)| *promise = last + (0.5 * (last - *promise)).max(0.0));
            }
        }
        if failed.contains(&true) {
            let room = spare.max(screen.candidates.len());
            let least = nth_largest(&mut nearest.clone(), room).unwrap_or(0.0).max(0.85);
            let fresh: Vec<usize> = (0..blocks).filter(|&block| nearest[block] >= least).collect();
            for block in fresh {
                screen.is_candidate[block] = true;
                self.trail.forget(regulariser.span(block));
            }
            self.list_candidates();
        }
        failed
    }
}
