//! How the raw fit is scored: by the least of its held-out losses.

use crate::scoring::{Cut, Pooling, RowLosses, Scorer, Sums};

pub(super) struct TrimmedScorer {
    pub cut: Cut,
    /// The share of each class whose losses count.
    pub kept_share: f64,
}

impl Scorer for TrimmedScorer {
    fn cut(&self) -> Cut {
        self.cut
    }

    fn pooling(&self) -> Option<&dyn Pooling> {
        if self.kept_share < 1.0 {
            Some(self)
        } else {
            None
        }
    }
}

struct HeldOutRow {
    fold: usize,
    class: usize,
    loss: f64,
    weight: f64,
}

impl Pooling for TrimmedScorer {
    /// Trims over all folds together, since chance can put most of the outliers in one.
    fn pool(&self, folds: &[RowLosses]) -> Vec<Sums> {
        let mut rows = Vec::new();
        for (fold, own) in folds.iter().enumerate() {
            let row = |at: usize| HeldOutRow {
                fold,
                class: own.classes[at],
                loss: own.losses[at],
                weight: own.weights[at],
            };
            rows.extend((0..own.losses.len()).map(row));
        }
        rows.sort_by(|a, b| a.class.cmp(&b.class).then(a.loss.total_cmp(&b.loss)));
        let mut losses = vec![Vec::new(); folds.len()];
        let mut weights = vec![Vec::new(); folds.len()];
        for class in rows.chunk_by(|a, b| a.class == b.class) {
            let kept = (self.kept_share * class.len() as f64).ceil() as usize;
            for row in &class[..kept] {
                losses[row.fold].push(row.loss);
                weights[row.fold].push(row.weight);
            }
        }
        losses
            .iter()
            .zip(&weights)
            .map(|(losses, weights)| Sums::of_rows(losses, weights))
            .collect()
    }
}
