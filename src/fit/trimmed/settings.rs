use serde::{Deserialize, Serialize};

use crate::data::Transforms;
use crate::error::{Result, require};
use crate::fit::context::FitContext;
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::shrinkage::{Cutoff, regulariser};
use crate::loss::{Family, Response};
use crate::numeric::order::median_and_spread;
use crate::numeric::vector::gather;
use crate::penalty::{GroupPenalty, Penalty, Regulariser, Shape};
use crate::solver::Rows;
use crate::tuning::{Grid, Lambda, Tuning};

/// Below this `l1_ratio` a penalty is mostly ridge, and its grid starts that much higher; down to the
/// share at which a ridge's path starts.
const MOSTLY_RIDGE: f64 = 0.25;
const LEAST_DEEPENING: f64 = 1e-3;

/// The raw fit minimises, over the subsets `H` of the kept share of each class,
///
/// `Q = mean loss on H + λ [α‖β‖₁ + (1 − α)‖β‖² / 2s]`
///
/// on columns centred at their medians and divided by their MADs, with `s` the MAD of a numeric
/// outcome and otherwise 1. The reweighted fit solves the same problem, with its own λ, on every
/// row that the raw fit does not flag.
///
/// The raw fit and the flagged rows are in [`Details::Trimmed`](crate::Details::Trimmed).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trimmed {
    /// The share of rows kept, from ½ to 1; 0.75 by default.
    pub keep: f64,
    /// The values of α to tune.
    pub l1_ratios: Vec<f64>,
    /// The number of elemental starts; 500 by default.
    pub n_starts: usize,
    /// How many of them are run to the end; 10 by default.
    pub n_finalists: usize,
    /// Whether the model is the reweighted fit, and not the raw one.
    pub reweight: bool,
    /// The reweighted fit's λ; by default tuned, unless the raw fit's is fixed and so serves both.
    pub reweighted_lam: Lambda,
    /// The share of clean rows flagged in each tail; 0.0125 by default.
    pub flag_level: f64,
    /// For classes: keeps clusters of rows that are isolated in some column out of every fit.
    pub leverage_guard: bool,
    /// Keeps or drops a column for all classes together.
    pub grouped: bool,
    /// Whether there is an intercept. Without one, columns are scaled and not centred.
    pub intercept: bool,
    /// How the raw fit's λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Trimmed {
    fn default() -> Self {
        Self {
            keep: 0.75,
            l1_ratios: vec![1.0, 0.5, 0.25],
            n_starts: 500,
            n_finalists: 10,
            reweight: true,
            reweighted_lam: Lambda::Auto,
            flag_level: 0.0125,
            leverage_guard: true,
            grouped: false,
            intercept: true,
            tuning: Tuning::default(),
            transform: Transforms::default(),
            cutoff: None,
        }
    }
}

impl Trimmed {
    pub(super) fn check(&self, response: &Response) -> Result<()> {
        require(
            (0.5..=1.0).contains(&self.keep),
            "keep",
            "from 0.5 to 1",
            self.keep,
        )?;
        require(
            self.flag_level > 0.0 && self.flag_level < 0.5,
            "flag_level",
            "between 0 and 0.5",
            self.flag_level,
        )?;
        require(
            (1..=1_000_000).contains(&self.n_starts),
            "n_starts",
            "from 1 to a million",
            self.n_starts,
        )?;
        require(
            self.n_finalists > 0,
            "n_finalists",
            "at least 1",
            self.n_finalists,
        )?;
        require(
            !self.l1_ratios.is_empty(),
            "l1_ratio",
            "one value or more",
            &self.l1_ratios,
        )?;
        self.l1_ratios
            .iter()
            .try_for_each(|&l1_ratio| Penalty::ElasticNet { l1_ratio }.check())?;
        Tuning {
            lam: self.reweighted_lam.clone(),
            ..Tuning::default()
        }
        .check()?;
        let is_single = response.family == Family::Multinomial
            || (response.family != Family::Cox && response.outputs() == 1);
        require(
            is_single,
            "the outcome",
            "one numeric column or classes",
            response.family,
        )
    }

    pub(super) fn second_lam(&self) -> &Lambda {
        match (&self.reweighted_lam, &self.tuning.lam) {
            (Lambda::Auto, fixed @ Lambda::Fixed(_)) => fixed,
            (own, _) => own,
        }
    }

    /// The penalty of Q.
    pub(super) fn regulariser(&self, context: &FitContext, l1_ratio: f64) -> Result<Regulariser> {
        let response = context.response;
        let factors = context.factors(&[], l1_ratio == 1.0)?;
        let shape = if self.grouped && response.outputs() > 1 {
            Shape::Grouped(GroupPenalty::Norm { l1_ratio })
        } else {
            Shape::Separable(Penalty::ElasticNet { l1_ratio })
        };
        let mut regulariser =
            regulariser(&context.design, shape, &factors, response.outputs(), true);
        if !self.intercept {
            regulariser.intercepts = 0..0;
        }
        let (_, spread) = median_and_spread(&gather(&response.y, &context.data.used_rows()));
        if response.family == Family::Gaussian && spread > 0.0 {
            regulariser.ridge_rate = 1.0 / spread;
        }
        Ok(regulariser)
    }

    /// The ordinary elastic net on the rows with these weights.
    pub(super) fn untrimmed<'a>(
        &self,
        context: &FitContext<'a>,
        weights: &[f64],
        l1_ratio: f64,
    ) -> Result<PenalisedPath<'a>> {
        let rows = Box::new(Rows::new(
            context.design.clone(),
            context.response.loss(weights),
            None,
        ));
        let regulariser = self.regulariser(context, l1_ratio)?;
        PenalisedPath::start(
            context.design.clone(),
            rows,
            regulariser,
            context.convergence,
            &context.control,
        )
    }
}

/// The lasso's grid, carried on at the same spacing for a penalty that is mostly ridge.
pub(super) fn deepened(grid: Grid, l1_ratio: f64) -> Grid {
    let depth = grid.depth * (l1_ratio / MOSTLY_RIDGE).clamp(LEAST_DEEPENING, 1.0);
    let steps = (grid.length - 1) as f64 * depth.ln() / grid.depth.ln();
    Grid {
        length: 1 + steps.round() as usize,
        depth,
    }
}
