use serde::{Deserialize, Serialize};

use crate::data::Outcome;
use crate::error::{Error, Notice, Result, require, require_length};
use crate::numeric::random::Random;

/// How rows are held out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Folds {
    /// The method's own number of folds.
    #[default]
    Auto,
    /// This many, stratified and with groups kept whole; fewer if a class is smaller.
    Count(usize),
    /// The fold of each row.
    Labels(Vec<usize>),
    /// Any splits.
    Splits(Vec<Split>),
    /// No cross-validation.
    None,
}

/// The rows that one fit learns from, and those that judge it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// The training rows.
    pub train: Vec<usize>,
    /// The held-out rows.
    pub test: Vec<usize>,
}

impl Split {
    /// `weights` with the rows outside the training part at zero.
    pub(crate) fn training_weights(&self, weights: &[f64]) -> Vec<f64> {
        let mut kept = vec![0.0; weights.len()];
        self.train.iter().for_each(|&row| kept[row] += weights[row]);
        kept
    }
}

impl Folds {
    /// The splits of the rows with positive weight, and a notice if there are fewer than were asked.
    ///
    /// `Auto` gives five folds here.
    pub fn splits(
        &self,
        outcome: &Outcome,
        weights: &[f64],
        groups: Option<&[usize]>,
        seed: u64,
    ) -> Result<(Vec<Split>, Option<Notice>)> {
        let rows = weights.len();
        outcome.check(rows)?;
        require(weights.iter().any(|&w| w > 0.0), "sample_weight", "above zero in some row", "all zero")?;
        require_length("groups", rows, groups.map_or(rows, <[_]>::len))?;
        let (mut splits, notice) = match self {
            Self::None => return Ok((Vec::new(), None)),
            Self::Auto => return Self::Count(5).splits(outcome, weights, groups, seed),
            Self::Count(asked) => {
                require(*asked >= 2, "cv", "at least 2", asked)?;
                let (labels, notice) = deal(outcome, weights, groups, *asked, seed)?;
                return Ok((from_labels(&labels, weights), notice));
            }
            Self::Labels(labels) => {
                require_length("the fold labels", rows, labels.len())?;
                (from_labels(labels, weights), None)
            }
            Self::Splits(splits) => (splits.clone(), None),
        };
        for Split { train, test } in &mut splits {
            let last = train.iter().chain(test.iter()).copied().max().unwrap_or(0);
            require(last < rows, "a row of a split", "a row of the table", last)?;
            train.retain(|&row| weights[row] > 0.0);
            test.retain(|&row| weights[row] > 0.0);
            let unit = |row: usize| groups.map_or(row, |groups| groups[row]);
            let trained: std::collections::HashSet<usize> = train.iter().map(|&row| unit(row)).collect();
            if let Some(row) = test.iter().find(|&&row| trained.contains(&unit(row))) {
                return Err(Error::Unsupported(format!(
                    "a split holds out row {} and also trains on it or on its group. Give splits that keep them apart",
                    row + 1
                )));
            }
        }
        splits.retain(|split| !split.test.is_empty());
        require(!splits.is_empty(), "cv", "splits with held-out rows", "none")?;
        Ok((splits, notice))
    }
}

fn from_labels(labels: &[usize], weights: &[f64]) -> Vec<Split> {
    let used: Vec<usize> = (0..labels.len()).filter(|&row| weights[row] > 0.0).collect();
    let folds: std::collections::BTreeSet<usize> = used.iter().map(|&row| labels[row]).collect();
    let split = |fold| {
        let (test, train) = used.iter().partition(|&&row| labels[row] == fold);
        Split { train, test }
    };
    folds.into_iter().map(split).collect()
}

/// Deals whole groups to folds, the rarest class first, each where that class is scarcest.
fn deal(
    outcome: &Outcome,
    weights: &[f64],
    groups: Option<&[usize]>,
    asked: usize,
    seed: u64,
) -> Result<(Vec<usize>, Option<Notice>)> {
    let mut rows: Vec<usize> = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
    let group = |row: usize| groups.map_or(row, |groups| groups[row]);
    rows.sort_by_key(|&row| (group(row), outcome.stratum(row)));
    let mut units: Vec<&[usize]> = rows.chunk_by(|&a, &b| group(a) == group(b)).collect();
    let mut holders = vec![0; outcome.strata()];
    for unit in &units {
        unit.chunk_by(|&a, &b| outcome.stratum(a) == outcome.stratum(b))
            .for_each(|run| holders[outcome.stratum(run[0])] += 1);
    }
    let noun = if groups.is_some() { "groups" } else { "rows" };
    let (count, what) = match outcome {
        Outcome::Numbers(_) => (units.len(), noun.to_owned()),
        Outcome::Survival { .. } => (holders[1], format!("{noun} with an event")),
        Outcome::Classes { labels, .. } => {
            let rarest = (0..labels.len()).min_by_key(|&class| holders[class]).unwrap_or(0);
            (holders[rarest], format!("{noun} of class '{}'", labels[rarest]))
        }
    };
    if count < 2 {
        return Err(Error::Unsupported(format!(
            "the number of {what} is {count}, and {asked} folds need at least 2, so that no fold trains on one class or none. Add rows, or give a single lam"
        )));
    }
    let rarest = |unit: &[usize]| {
        unit.iter().map(|&row| (holders[outcome.stratum(row)], outcome.stratum(row))).min().unwrap_or_default()
    };
    Random::new(seed, 0).shuffle(&mut units);
    units.sort_by_cached_key(|unit| (rarest(unit), std::cmp::Reverse(unit.len())));
    let folds = asked.min(count);
    let (mut labels, mut loads, mut sizes) =
        (vec![0; weights.len()], vec![vec![0; folds]; holders.len()], vec![0; folds]);
    for unit in units {
        let load = &loads[rarest(unit).1];
        let fold = (0..folds).min_by_key(|&fold| (load[fold], sizes[fold])).unwrap_or(0);
        for &row in unit {
            labels[row] = fold;
            loads[outcome.stratum(row)][fold] += 1;
            sizes[fold] += 1;
        }
    }
    Ok((labels, (folds < asked).then_some(Notice::FewerFolds { units: what, count, asked })))
}
