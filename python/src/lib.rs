//! Python bindings: convert, detach, call, convert back.

mod convert;
mod files;
mod fit;
mod measure;
mod model;
mod optimise;
mod results;
mod validation;
mod words;

use pyo3::prelude::*;

/// Fits allocate many short vectors, and large ones whose pages this reuses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::files::{Draft, gaps, read, refuse_codes};
    #[pymodule_export]
    use super::fit::{
        coded_modifiers, correlates, fit, huber_correlations, refuse_leaks, smoothed_youden,
        untuned_counts,
    };
    #[pymodule_export]
    use super::measure::{
        adjusted, adjusted_for_cutoffs, at_horizon, at_prevalence, auc, best_cutoff, calibration,
        compare_auc, concordance, estimates, kaplan_meier, net_benefit, partial_auc, roc_points,
        sample_size, sensitivities,
    };
    #[pymodule_export]
    use super::model::{Blueprint, Model};
    #[pymodule_export]
    use super::optimise::{apg, penalty_prox, penalty_value};
    #[pymodule_export]
    use super::validation::{
        folds, halves, mean_of_splits, mean_roc, measures, plan, pooled, pooled_net_benefit,
        q_values, shuffled, summary,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_CELLS: usize = sparsemark::MAX_CELLS;
    #[pymodule_export]
    const MOST_COPIED_CELLS: usize = sparsemark::MOST_COPIED_CELLS;
    #[pymodule_export]
    const MAX_LEVELS: usize = sparsemark::MAX_LEVELS;
}
