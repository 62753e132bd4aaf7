//! Which blocks are worth a gradient at every step.

use crate::penalty::Regulariser;

pub(super) struct Screen {
    /// In rising order, so the intercepts come last.
    pub candidates: Vec<usize>,
    /// The columns of those blocks.
    pub columns: Vec<usize>,
    pub is_candidate: Vec<bool>,
    /// Each block's forecast pressure: its gradient over the one at which it would enter.
    pub expected_pressure: Vec<f64>,
    /// Whether every block that could enter is a candidate, so that nothing is left to check.
    pub is_complete: bool,
}

impl Screen {
    pub fn new(blocks: usize) -> Self {
        Self {
            candidates: Vec::new(),
            columns: Vec::new(),
            is_candidate: vec![false; blocks + 1],
            expected_pressure: vec![0.0; blocks],
            is_complete: false,
        }
    }

    /// Brings the lists up to date with `is_candidate`.
    pub fn list_candidates(&mut self, regulariser: &Regulariser) {
        self.candidates = (0..=regulariser.blocks())
            .filter(|&block| self.is_candidate[block])
            .collect();
        self.columns = self
            .candidates
            .iter()
            .flat_map(|&block| regulariser.columns(block))
            .collect();
    }
}
