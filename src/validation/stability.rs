//! Which markers are chosen more steadily than any would be without a signal.

use std::f64::consts::SQRT_2;

use crate::control::Control;
use crate::data::{Dataset, Role};
use crate::error::{Result, require, require_length};
use crate::fit::Method;
use crate::numeric::distribution::{binomial_tail, normal_quantile};
use crate::numeric::special::normal;
use crate::resampling::{Folds, Population};

/// Shuffles that choose this share as many markers as the real outcome, whose true ones take some places, stand for its noise.
const LEAST_SHUFFLED_SHARE: f64 = 0.75;

/// How often the rows are halved, and the outcome shuffled.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Halving {
    /// The pairs of complementary halves; 25 by default.
    pub pairs: usize,
    /// The shuffles that are halved in the same way; 10 by default. A lone marker's q-value is at least its inverse.
    pub shuffles: usize,
    /// Seeds both.
    pub seed: u64,
}

impl Default for Halving {
    fn default() -> Self {
        Self {
            pairs: 25,
            shuffles: 10,
            seed: 0,
        }
    }
}

impl Halving {
    /// The rows of each half. They are stratified, and keep groups whole.
    pub fn halves(&self, population: Population) -> Result<Vec<Vec<usize>>> {
        require(self.pairs > 0, "pairs", "at least 1", self.pairs)?;
        let (splits, _) = Folds::Count(2).repeated_splits(population, self.pairs, self.seed)?;
        Ok(splits.into_iter().map(|split| split.train).collect())
    }

    /// For each column, the halves on which `method` chooses it, if it can say so without whole fits.
    #[doc(hidden)]
    pub fn untuned_counts(
        &self,
        method: &dyn Method,
        data: &Dataset,
        control: &Control,
    ) -> Result<Option<Vec<usize>>> {
        let selections = method.selections(data, &self.halves(Population::of(data))?, control)?;
        Ok(selections.map(|selections| tally(&selections, data)))
    }

    fn counts(
        &self,
        method: &(impl Method + Sync),
        data: &Dataset,
        control: &Control,
    ) -> Result<Vec<usize>> {
        if let Some(counts) = self.untuned_counts(method, data, control)? {
            return Ok(counts);
        }
        let selections = control.try_map(self.halves(Population::of(data))?, |rows| {
            let fit = method.fit_with(&data.take(&rows)?, &control.parallel_if(false))?;
            let markers = fit
                .model
                .inputs()
                .iter()
                .filter(|input| input.role == Role::Marker);
            data.table
                .positions(markers.map(|input| input.name.as_str()))
        })?;
        Ok(tally(&selections, data))
    }
}

fn tally(selections: &[Vec<usize>], data: &Dataset) -> Vec<usize> {
    let mut counts = vec![0; data.table.columns()];
    selections
        .iter()
        .flatten()
        .for_each(|&column| counts[column] += 1);
    counts
}

/// How steadily one column was chosen.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Stable {
    /// The share of halves that chose it.
    pub frequency: f64,
    /// The least expected share of false markers in a list that holds it. A column that every half
    /// of every shuffle has too is forced in, and has none.
    pub q_value: Option<f64>,
}

/// For each count from zero up: the chance that a noise marker reaches it, if a half picks one at this `rate`.
///
/// On a half its z-score is `(z + ε) / √2`, where `z` is that on all rows and `ε` is standard normal.
fn noise_reaching(rate: f64, halves: usize) -> Vec<f64> {
    // The sum over z goes to 7, in steps that are fine beside the spread of ε.
    const STEP: f64 = 0.2;
    const STEPS: u32 = 35;
    const NEARLY_SURE: f64 = 1.0 - 1e-9;
    let normal_cdf = |x: f64| normal(x).0;
    let threshold = SQRT_2 * normal_quantile(1.0 - rate.min(NEARLY_SURE) / 2.0);
    let mut reaching = vec![0.0; halves + 1];
    for step in 0..STEPS {
        let low = STEP * f64::from(step);
        let mass = 2.0 * (normal_cdf(-low) - normal_cdf(-low - STEP));
        let z = low + STEP / 2.0;
        let chance = (normal_cdf(z - threshold) + normal_cdf(-z - threshold)).min(NEARLY_SURE);
        reaching[0] += mass;
        for (count, total) in reaching.iter_mut().enumerate().skip(1) {
            *total += mass * binomial_tail(count as f64, halves as f64, chance);
        }
    }
    reaching
}

/// For each column of the table, from how many of the `halves` chose it: with the real outcome, and with each shuffle.
///
/// Each of `assays` is one discovery, for which its steadiest column speaks.
pub fn q_values(
    real: &[usize],
    shuffled: &[Vec<usize>],
    halves: usize,
    assays: &[Vec<usize>],
) -> Result<Vec<Stable>> {
    require(halves > 0, "pairs", "at least 1", 0)?;
    require(!shuffled.is_empty(), "shuffles", "at least 1", 0)?;
    for counts in shuffled {
        require_length("a shuffle's counts", real.len(), counts.len())?;
    }
    let mut speakers: Vec<usize> = (0..real.len()).collect();
    for columns in assays {
        let outside = columns.iter().find(|&&j| j >= real.len());
        require(
            outside.is_none(),
            "a column of an assay",
            "one of the table's",
            outside,
        )?;
        let steadiest = columns.iter().copied().rev().max_by_key(|&j| real[j]);
        columns
            .iter()
            .for_each(|&j| speakers[j] = steadiest.unwrap_or(j));
    }
    let is_forced =
        |j: usize| real[j] >= halves && shuffled.iter().all(|counts| counts[j] >= halves);
    // For each count from zero up, the columns that reach it.
    let reaching = |lists: &[&[usize]]| {
        let mut reaching = vec![0.0; halves + 1];
        for counts in lists {
            for j in (0..real.len()).filter(|&j| speakers[j] == j && !is_forced(j)) {
                reaching[counts[j].min(halves)] += 1.0;
            }
        }
        (0..halves)
            .rev()
            .for_each(|count| reaching[count] += reaching[count + 1]);
        reaching
    };
    let found = reaching(&[real]);
    let by_chance = reaching(&shuffled.iter().map(Vec::as_slice).collect::<Vec<_>>());
    // A tuned method keeps next to nothing of a shuffle, and much noise beside a real signal.
    let chosen: f64 = found[1..].iter().sum();
    let is_looser =
        by_chance[1..].iter().sum::<f64>() < LEAST_SHUFFLED_SHARE * chosen * shuffled.len() as f64;
    let mut expected = vec![0.0; halves + 1];
    if is_looser {
        expected = noise_reaching(chosen / (found[0] * halves as f64), halves);
    }
    let columns = found[0];
    let mut least = 1.0_f64;
    let mut by_count = Vec::new();
    for ((found, by_chance), share) in found.iter().zip(by_chance).zip(expected) {
        let false_ones = ((1.0 + by_chance) / shuffled.len() as f64).max(share * columns);
        least = least.min(false_ones / found);
        by_count.push(least);
    }
    let stable = |j: usize| Stable {
        frequency: real[j] as f64 / halves as f64,
        q_value: (!is_forced(j)).then(|| by_count[real[j].min(halves)]),
    };
    Ok(speakers.iter().copied().map(stable).collect())
}

/// For each column of the table: how often `method` chooses it on halves of the rows, and a q-value
/// from doing the same with shuffled outcomes.
pub fn stability(
    method: &(impl Method + Sync),
    data: &Dataset,
    halving: Halving,
    control: &Control,
) -> Result<Vec<Stable>> {
    // A fit to all rows refuses bad input at once, with the user's own row numbers.
    method.fit_with(data, control)?;
    let real = halving.counts(method, data, control)?;
    let mut shuffled = Vec::new();
    for number in 0..halving.shuffles as u64 {
        let order = Population::of(data).shuffled(halving.seed, number);
        shuffled.push(halving.counts(method, &data.with_outcomes_of(&order), control)?);
    }
    q_values(&real, &shuffled, 2 * halving.pairs, method.assays())
}
