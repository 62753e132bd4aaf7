//! A table as numbers alone: each column on its scale, categories as 0/1 columns, missing values filled.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::assays::Assays;
use super::coded_matrix::{CodedMatrix, Filled, code, fill_gaps};
use super::design::CELLS_PER_TASK;
use super::matrix::{Cells, MOST_COPIED_CELLS, Matrix, require_within_limit};
use super::scales::learn_scales;
use super::sketch::Sketch;
use super::{Budget, Dataset, Design, Scale, Scaling, Transforms};
use crate::control::Control;
use crate::error::{Error, Result, require_finite};
use crate::memory::{claim, with_room};
use crate::numeric::order::quantile;
use crate::numeric::vector::gather;

/// Beside its cells, a table that is coded and standardised takes about this much for each row and column.
const DOUBLES_PER_LINE: usize = 16;

/// What a column is to a model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It is measured for the test, and counts towards the size of a panel.
    Marker,
    /// It moves the cut-off, or modifies the markers' effects.
    Covariate,
    /// It is a known term of the linear predictor.
    Offset,
    /// It picks a baseline hazard.
    Stratum,
}

/// What a method asks of the columns.
#[derive(Default)]
pub(crate) struct Coding<'s> {
    pub transforms: Option<&'s Transforms>,
    /// Whether a marker's wild values are pulled in.
    pub winsorize: bool,
    pub covariates: &'s [usize],
    /// The penalty factors, if any. A column that they force in or leave out is not checked for leaks.
    pub factors: &'s [f64],
    /// Sets of columns that count as one marker.
    pub assays: &'s [Vec<usize>],
    /// Whether the method reads whole columns, so that a compact table need not be copied as doubles.
    pub reads_columns: bool,
}

/// The columns that a linear model has coefficients for.
///
/// A categorical column gives one for each level but its reference. Scales and reference levels
/// use no outcome, so all folds share them.
pub(crate) struct Coded<'a> {
    pub data: &'a Dataset<'a>,
    values: Cells<'a>,
    /// For each coded column, its column of the table and the level that it marks.
    pub sources: Vec<(usize, Option<usize>)>,
    /// For each column of the table.
    pub roles: Arc<[Role]>,
    pub scales: Arc<[Scale]>,
    assays: Arc<Assays>,
    incomplete: Vec<usize>,
    sketch: Arc<OnceLock<Option<Sketch>>>,
}

/// How each column is to be coded, before any is. The fields are those of [`Coded`].
pub(crate) struct Plan<'a> {
    pub data: &'a Dataset<'a>,
    pub sources: Vec<(usize, Option<usize>)>,
    roles: Arc<[Role]>,
    scales: Arc<[Scale]>,
    pub assays: Arc<Assays>,
    reads_columns: bool,
}

impl<'a> Plan<'a> {
    /// Checks the table, and learns each column's scale.
    pub fn new(data: &'a Dataset<'a>, coding: &Coding, control: &Control) -> Result<Self> {
        let table = &data.table;
        table.require_no_text()?;
        let _room = claim(DOUBLES_PER_LINE * (table.rows() + table.columns()))?;
        let mut roles = vec![Role::Marker; table.columns()];
        for &column in coding.covariates {
            table.require_column(column)?;
            roles[column] = Role::Covariate;
        }
        if data.may_have_codes {
            let is_left_out = |column: usize| coding.factors.get(column) == Some(&f64::INFINITY);
            table.refuse_codes(
                (0..table.columns()).filter(|&j| !is_left_out(j) && !data.trusted[j]),
            )?;
        }
        if table.has_names() {
            let is_free_choice = |column: usize| {
                coding
                    .factors
                    .get(column)
                    .is_none_or(|&f| f > 0.0 && f.is_finite())
            };
            let is_suspect = |&j: &usize| roles[j] == Role::Marker && is_free_choice(j);
            data.refuse_leaks_among(&(0..table.columns()).filter(is_suspect).collect::<Vec<_>>())?;
        }
        let assays = Assays::new(coding.assays, table, |column| roles[column] == Role::Marker)?;
        let mut sources = sources(data)?;
        // A marker's columns must be neighbours.
        sources.sort_by_key(|&(column, _)| assays.marker_of(column));
        let is_marker = |column: usize| roles[column] == Role::Marker;
        let scales = learn_scales(
            data,
            coding.transforms,
            coding.winsorize,
            is_marker,
            control,
        )?;
        Ok(Self {
            data,
            sources,
            roles: roles.into(),
            scales: scales.into(),
            assays: assays.into(),
            reads_columns: coding.reads_columns,
        })
    }

    /// The same columns, for the same table with another outcome.
    pub fn on<'d>(self, data: &'d Dataset<'d>) -> Plan<'d> {
        Plan {
            data,
            sources: self.sources,
            roles: self.roles,
            scales: self.scales,
            assays: self.assays,
            reads_columns: self.reads_columns,
        }
    }

    /// How many columns are worth a task of their own.
    pub fn columns_per_task(&self) -> usize {
        self.data.table.cells.columns_with(CELLS_PER_TASK)
    }

    pub fn code_all(&self, control: &Control) -> Result<Coded<'a>> {
        self.code(&(0..self.sources.len()).collect::<Vec<_>>(), control)
    }

    fn cells(&self, columns: &[usize], control: &Control) -> Result<Cells<'a>> {
        let table = &self.data.table;
        let rows = table.rows();
        let is_plain = !table.has_levels()
            && self.assays.is_empty()
            && columns.iter().all(|&j| self.scales[j].is_identity());
        if let (Some(&first), Some(&last), Some(values)) =
            (columns.first(), columns.last(), table.cells.as_doubles())
            && is_plain
            && last - first < columns.len()
        {
            return Ok(Cells::doubles(
                values[first * rows..(last + 1) * rows].into(),
                rows,
                columns.len(),
            ));
        }
        let mut coded = CodedMatrix {
            table: table.cells.clone(),
            sources: gather(&self.sources, columns),
            scales: self.scales.clone(),
        };
        let is_large = rows * columns.len() > MOST_COPIED_CELLS;
        let is_whole = columns.len() == self.sources.len();
        let is_sparse = is_plain && is_whole && table.cells.stored().is_some();
        if self.reads_columns && (is_sparse || (is_large && table.cells.is_compact())) {
            if is_whole && let Some(cells) = table.cells.by_columns()? {
                coded.table = cells;
            }
            return Ok(Cells::other(coded, rows, columns.len()));
        }
        require_within_limit(rows, columns.len())?;
        Ok(Cells::doubles(
            coded.to_doubles(control)?.into(),
            rows,
            columns.len(),
        ))
    }

    /// These rising columns alone.
    pub fn code(&self, columns: &[usize], control: &Control) -> Result<Coded<'a>> {
        let data = self.data;
        let table = &data.table;
        let sources = gather(&self.sources, columns);
        let values = self.cells(columns, control)?;
        let has_gaps = |&j: &usize| {
            table
                .cells
                .values_in(sources[j].0)
                .iter()
                .any(|v| v.is_nan())
        };
        let incomplete = if data.impute {
            (0..sources.len()).filter(has_gaps).collect()
        } else {
            Vec::new()
        };
        Ok(Coded {
            data,
            values,
            sources,
            roles: self.roles.clone(),
            scales: self.scales.clone(),
            assays: self.assays.clone(),
            incomplete,
            sketch: Arc::default(),
        })
    }
}

impl<'a> Coded<'a> {
    pub fn new(data: &'a Dataset<'a>, coding: &Coding, control: &Control) -> Result<Self> {
        Plan::new(data, coding, control)?.code_all(control)
    }

    pub fn columns(&self) -> usize {
        self.sources.len()
    }

    /// Whether every training part sees the same numbers.
    pub fn is_complete(&self) -> bool {
        self.incomplete.is_empty()
    }

    pub fn name(&self, column: usize) -> String {
        let table = &self.data.table;
        let (source, level) = self.sources[column];
        match level.zip(table.levels(source)) {
            Some((level, levels)) => format!("{}={}", table.name(source), levels[level]),
            None => table.name(source),
        }
    }

    /// Counts the markers among the coded columns, with no limit yet.
    pub fn budget(&self) -> Budget {
        let owner = |&(source, _): &(usize, _)| {
            (self.roles[source] == Role::Marker).then(|| self.assays.marker_of(source))
        };
        Budget::unlimited(self.sources.iter().map(owner)).with_assays(self.assays.markers())
    }

    /// A value for each coded column from one for each column of the table.
    pub fn spread<T: Copy>(&self, by_source: &[T]) -> Vec<T> {
        self.sources
            .iter()
            .map(|&(source, _)| by_source[source])
            .collect()
    }

    /// Which coded columns come from these columns of the table.
    pub fn flags(&self, columns: &[usize]) -> Result<Vec<bool>> {
        let mut flags = vec![false; self.data.table.columns()];
        for &column in columns {
            self.data.table.require_column(column)?;
            flags[column] = true;
        }
        Ok(self.spread(&flags))
    }

    /// What stands for a missing value in a column of the table, learnt from the weighted rows that
    /// have one: its median in its own units, or the position of its commonest level.
    pub fn fill(&self, source: usize, weights: &[f64]) -> Option<f64> {
        let table = &self.data.table;
        if table.levels(source).is_some() {
            return table
                .commonest_level(source, weights)
                .map(|level| level as f64);
        }
        let column = table.column(source);
        let mut known: Vec<f64> = column
            .iter()
            .zip(weights)
            .filter(|&(v, &w)| w > 0.0 && !v.is_nan())
            .map(|(&v, _)| v)
            .collect();
        (!known.is_empty()).then(|| quantile(&mut known, 0.5))
    }

    fn filled(&self, weights: &[f64]) -> Result<Cells<'_>> {
        let cells = self.values.clone();
        if self.is_complete() {
            return Ok(cells);
        }
        let fills = self.incomplete.iter().map(|&j| {
            let (source, level) = self.sources[j];
            // A column that these rows never have is constant in them, whatever fills it.
            let mut fill = [self.fill(source, weights).unwrap_or(0.0)];
            code(&mut fill, level, &self.scales[source]);
            (j, fill[0])
        });
        let rows = self.data.rows();
        let Some(doubles) = self
            .values
            .as_doubles()
            .filter(|all| all.len() <= MOST_COPIED_CELLS)
        else {
            let filled = Filled {
                cells,
                fills: fills.collect(),
            };
            return Ok(Cells::other(filled, rows, self.columns()));
        };
        let mut copy = with_room(doubles.len())?;
        copy.extend_from_slice(doubles);
        fills.for_each(|(j, fill)| fill_gaps(&mut copy[j * rows..][..rows], fill));
        Ok(Cells::doubles(copy.into(), rows, self.columns()))
    }

    /// The columns, imputed and standardised from the rows of positive weight alone.
    pub fn design(
        &self,
        weights: &[f64],
        scaling: Scaling,
        control: &Control,
    ) -> Result<Design<'_>> {
        self.data.outcome.check_informative(weights)?;
        let design = Design::of(self.filled(weights)?, weights, scaling, control);
        match design.first_unusable() {
            None if self.is_complete() => Ok(design.sharing(&self.sketch)),
            None => Ok(design),
            Some(j) => {
                require_finite(&self.name(j), &design.raw(j))?;
                Err(Error::ColumnTooLarge(self.name(j)))
            }
        }
    }

    /// Refuses a column that varies, but by too little for `design` to square.
    pub fn require_resolved(&self, design: &Design) -> Result<()> {
        let used = self.data.used_rows();
        let varies = |&j: &usize| {
            if let [_] = *self.values.values_in(j) {
                return false;
            }
            let values = design.raw(j);
            used.iter().any(|&row| values[row] != values[used[0]])
        };
        match (0..self.columns())
            .filter(|&j| design.inverse_scale(j) == 0.0)
            .find(varies)
        {
            Some(j) => Err(Error::ColumnTooSmall(self.name(j))),
            None => Ok(()),
        }
    }
}

fn sources(data: &Dataset) -> Result<Vec<(usize, Option<usize>)>> {
    let table = &data.table;
    let mut sources = Vec::with_capacity(table.columns());
    for column in 0..table.columns() {
        let Some(levels) = table.levels(column) else {
            sources.push((column, None));
            continue;
        };
        if !data.impute {
            require_finite(&table.name(column), &table.column(column))?;
        }
        let reference = table.reference_level(column, &data.weights);
        let coded = (0..levels.len()).filter(|&level| level != reference || levels.len() == 1);
        sources.extend(coded.map(|level| (column, Some(level))));
    }
    Ok(sources)
}
