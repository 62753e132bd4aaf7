use std::fmt;
use std::ops::Deref;

use super::{Factor, Model, Output};
use crate::data::Table;
use crate::error::{Error, Result};

/// A model that is a weighted sum of markers and a cut-off.
#[derive(Debug, Clone, PartialEq)]
pub struct Panel(Model);

impl Model {
    /// Whether this is a linear rule for two classes.
    pub fn is_panel(&self) -> bool {
        let is_linear = |term: &super::Term| {
            matches!(
                term.factors[..],
                [Factor::Value { .. } | Factor::Level { .. }]
            )
        };
        matches!(self.output, Output::Binary { .. })
            && self.predictors[0].terms.iter().all(is_linear)
    }
}

impl TryFrom<Model> for Panel {
    type Error = Error;

    fn try_from(model: Model) -> Result<Self> {
        if model.is_panel() {
            Ok(Self(model))
        } else {
            Err(Error::Model(
                "it is not a linear rule for two classes".to_owned(),
            ))
        }
    }
}

impl Panel {
    /// Reads a saved panel.
    pub fn load(path: impl AsRef<std::path::Path>) -> Result<Self> {
        Model::load(path)?.try_into()
    }

    /// Each term's marker and its coefficient, per unit of the marker on its [`Scale`](crate::Scale).
    pub fn markers(&self) -> impl Iterator<Item = (&str, f64)> {
        self.predictors[0].terms.iter().map(|term| {
            (
                self.inputs[term.factors[0].input()].name.as_str(),
                term.coefficient,
            )
        })
    }

    /// The cut-off, unless it depends on covariates.
    pub fn cutoff(&self) -> Option<f64> {
        self.constant_cutoff()
    }

    /// Whether each row is called a case; `None` where a marker is missing.
    pub fn calls(&self, table: &Table) -> Result<Vec<Option<bool>>> {
        Ok(self
            .predict(table)?
            .classes
            .into_iter()
            .map(|class| class.map(|class| class == 1))
            .collect())
    }
}

impl Deref for Panel {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.0
    }
}

impl fmt::Display for Panel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
