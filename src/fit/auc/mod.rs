//! The penalised AUC of Yu and Park (2014).

mod path;
mod system;

use serde::{Deserialize, Serialize};

use self::path::AucPath;
use crate::control::Control;
use crate::data::{Coded, Dataset, Scaling, Transforms};
use crate::error::{Result, require};
use crate::fit::choice::Variant;
use crate::fit::context::{Defaults, FitContext};
use crate::fit::details::Details;
use crate::fit::method::Method;
use crate::fit::report::Rule;
use crate::fit::result::Fit;
use crate::fit::shrinkage::{Cutoff, Shrinkage};
use crate::loss::Response;
use crate::scoring::{MarginScorer, Measure};
use crate::tuning::{Grid, Tuning};

const FOLDS: usize = 5;
/// The equations are ill-conditioned, so a path is solved more tightly than a GLM's.
const TOL: f64 = 1e-4;
/// glmnet's depths, at half its length, since the AUC changes slowly along a path.
const GRID: Grid = Grid {
    length: 50,
    depth: 1e-4,
};
const WIDE_GRID: Grid = Grid {
    length: 50,
    depth: 1e-2,
};
/// Each fold holds a copy of a wide matrix, so from this size on they take turns and share the threads within.
const MOST_PARALLEL_CELLS: usize = 5_000_000;

/// For two normal classes the AUC peaks where `Sβ ∝ d`, with `S` the sum of the class covariances
/// and `d` the difference of the class means. This fits those p equations by an elastic net:
///
/// `‖m − Sβ‖² / 2p + λ Σⱼ [α sⱼ|βⱼ| + (1 − α) sⱼ²βⱼ² / 2r]`
///
/// where `m = d / max|d|`, `r` is its root mean square and `sⱼ` the spread of column `j` of `S`.
/// The coefficients are then scaled so that the largest is one. By default five folds choose the best AUC.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PenalisedAuc {
    /// The lasso or the elastic net.
    pub shrinkage: Shrinkage,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// Youden's by default.
    pub cutoff: Option<Cutoff>,
}

impl Method for PenalisedAuc {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let coded = Coded::new(data, &self.shrinkage.coding(&self.transform), control)?;
        let response = Response::binary(&data.outcome)?;
        let penalties = self.shrinkage.penalties()?;
        let rule = Rule::new(self.cutoff, false)?;
        let scaling = if self.shrinkage.standardize {
            Scaling::Standard
        } else {
            Scaling::Unscaled
        };
        let defaults = Defaults {
            scaling,
            folds: FOLDS,
            tol: TOL,
            has_variants: penalties.len() > 1,
        };
        let context = FitContext::new(&coded, &response, &self.tuning, defaults, control)?;
        context.refuse_offsets()?;
        let scorer = MarginScorer::new(Measure::Auc, rule.cut);
        let scoring = context.scoring(&scorer)?;
        let is_large = context.is_wide() && data.rows() * coded.columns() >= MOST_PARALLEL_CELLS;
        let across_folds = context.control.parallel_if(!is_large);
        let mut search = context.path_search(
            &scoring,
            if context.is_wide() { WIDE_GRID } else { GRID },
            None,
        );
        search.search.control = &across_folds;

        let mut runs = Vec::new();
        for penalty in penalties {
            require(
                penalty.is_convex(),
                "penalty",
                "lasso or elastic_net for the penalised AUC",
                format_args!("scad, mcp or half"),
            )?;
            let factors = context.factors_for(&self.shrinkage, penalty)?;
            let start = |weights: &[f64], fold| {
                let budget = context.budget.with_most(self.shrinkage.max_markers);
                AucPath::start(
                    &context,
                    context.design_for(weights, fold)?,
                    weights,
                    penalty,
                    &factors,
                    budget,
                )
            };
            runs.push((Variant::from(penalty), search.run(&start)?));
        }
        let choice = context.choose(runs, 0.0)?;
        let details = Details::Auc {
            largest_raw_coefficient: choice.run.fitter.largest_raw_coefficient(choice.at),
        };
        let fit = context.linear_fit("auc", choice, rule, |_, _, step| step.intercepts[0] = 0.0)?;
        Ok(Fit { details, ..fit })
    }
}
