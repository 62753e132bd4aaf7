//! Penalised generalised linear models, with glmnet's conventions.

mod path;
mod relaxed;
mod rescaling;
mod settings;
mod sizes;

pub use settings::Glm;

use self::path::Paths;
use crate::control::Control;
use crate::data::{Coded, Coding, Dataset, Scaling};
use crate::error::{Result, require_length};
use crate::fit::context::{Defaults, FitContext};
use crate::fit::method::Method;
use crate::fit::report::Rule;
use crate::fit::result::Fit;
use crate::fit::subset;
use crate::loss::Response;
use crate::scoring::LikelihoodScorer;
use crate::tuning::Tuning;

const FOLDS: usize = 10;
/// The tolerances at which a path's objective matches glmnet's, by the table's shape. Near
/// separation, which wide tables reach, a small residual still costs much of the objective.
const WIDE_TOL: f64 = 4e-4;
const SQUARE_TOL: f64 = 1.5e-3;
const TALL_TOL: f64 = 2.5e-4;
const TALL_ROWS_PER_COLUMN: usize = 10;

impl Glm {
    fn uses_subsets(&self) -> Result<bool> {
        let is_preferred =
            self.shrinkage.max_markers.is_some() && !self.has_limits() && !self.relax;
        subset::is_wanted(&self.shrinkage, &self.tuning, is_preferred)
    }

    /// Does `work` on the standardised table, its folds and any offsets.
    fn in_context<T>(
        &self,
        data: &Dataset,
        tuning: &Tuning,
        control: &Control,
        work: impl FnOnce(&FitContext, Option<&[f64]>) -> Result<T>,
    ) -> Result<T> {
        let coding = Coding {
            reads_columns: true,
            ..self.shrinkage.coding(&self.transform)
        };
        let coded = Coded::new(data, &coding, control)?;
        let response = Response::new(&data.outcome, &data.follow_up, self.family, self.ties)?;
        let penalties = self.shrinkage.penalties()?;
        let is_centred = self.intercept || response.family.ignores_constants();
        let defaults = Defaults {
            scaling: if is_centred {
                Scaling::Standard
            } else {
                Scaling::Uncentred
            },
            folds: FOLDS,
            tol: match data.rows() / coded.columns() {
                0 => WIDE_TOL,
                1..TALL_ROWS_PER_COLUMN => SQUARE_TOL,
                _ => TALL_TOL,
            },
            has_variants: penalties.len() > 1 || (self.relax && self.gammas()?.len() > 1),
        };
        let context = FitContext::new(&coded, &response, tuning, defaults, control)?;
        let offsets: Vec<f64> = data
            .offsets
            .iter()
            .flat_map(|(_, values)| values)
            .copied()
            .collect();
        let offset = (!offsets.is_empty()).then_some(offsets.as_slice());
        if offset.is_some() {
            require_length("offset", response.y.len(), offsets.len())?;
        }
        work(&context, offset)
    }
}

impl Method for Glm {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        self.in_context(data, &self.tuning, control, |context, offset| {
            let rule = Rule::new(self.cutoff, true)?;
            let scorer = LikelihoodScorer { cut: rule.cut };
            let scoring = context.scoring(&scorer)?;
            if self.uses_subsets()? {
                return sizes::fit(self, context, offset, &scoring, rule);
            }
            let penalties = self.shrinkage.penalties()?;
            let paths = Paths::new(self, context, offset)?;
            if self.relax {
                return paths.fit_relaxed(&penalties, &scoring, rule);
            }
            paths.fit(&penalties, &scoring, rule)
        })
        .map(Fit::in_table_order)
    }

    fn assays(&self) -> &[Vec<usize>] {
        &self.shrinkage.assays
    }

    fn selections(
        &self,
        data: &Dataset,
        parts: &[Vec<usize>],
        control: &Control,
    ) -> Result<Option<Vec<Vec<usize>>>> {
        if !self.uses_subsets()? {
            return Ok(None);
        }
        self.in_context(data, &Tuning::path(), control, |context, offset| {
            sizes::selections(self, context, offset, parts).map(Some)
        })
    }
}
