use crate::error::{Error, Result, require, require_length};

/// Keeps a rate such as 0.15, which no float holds, on its own point of the curve.
const RATE_MARGIN: f64 = 1e-9;

/// The empirical ROC curve: how much of each class sits at each distinct score.
#[derive(Debug, Clone)]
pub struct Roc {
    /// Rising.
    pub(super) scores: Vec<f64>,
    /// Controls, then cases, at each score.
    pub(super) masses: Vec<[f64; 2]>,
    pub(super) totals: [f64; 2],
}

pub(super) fn require_scores(is_case: &[bool], scores: &[f64]) -> Result<()> {
    require_length("the scores", is_case.len(), scores.len())?;
    if !scores.iter().all(|score| score.is_finite()) {
        crate::error::require_finite("score", scores)?;
    }
    Ok(())
}

/// An integer that sorts as the float does, and faster.
fn sort_key(score: f64) -> i64 {
    let bits = (score + 0.0).to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

fn score_of(key: i64) -> f64 {
    f64::from_bits((key ^ ((key >> 63) as u64 >> 1) as i64) as u64)
}

impl Roc {
    /// The curve of finite scores. Both classes must occur.
    pub fn new(is_case: &[bool], scores: &[f64]) -> Result<Self> {
        require_scores(is_case, scores)?;
        let mut classes = [
            Vec::with_capacity(scores.len()),
            Vec::with_capacity(scores.len()),
        ];
        is_case
            .iter()
            .zip(scores)
            .for_each(|(&case, &score)| classes[usize::from(case)].push(sort_key(score)));
        classes.iter_mut().for_each(|keys| keys.sort_unstable());
        let mut next = [0, 0];
        let merged = (0..scores.len()).map(|_| {
            let [control, case] =
                [0, 1].map(|class| classes[class].get(next[class]).copied().unwrap_or(i64::MAX));
            next[usize::from(case < control)] += 1;
            (case.min(control), case < control, 1.0)
        });
        Self::from_sorted(merged).ok_or(Error::OneClass)
    }

    /// The curve of the rows with positive weight, if both classes have some.
    pub(crate) fn weighted(is_case: &[bool], scores: &[f64], weights: &[f64]) -> Option<Self> {
        let rows = scores
            .iter()
            .zip(is_case)
            .zip(weights)
            .filter(|row| *row.1 > 0.0);
        let mut rows: Vec<_> = rows
            .map(|((&score, &case), &w)| (sort_key(score), case, w))
            .collect();
        rows.sort_unstable_by_key(|row| row.0);
        Self::from_sorted(rows.into_iter())
    }

    fn from_sorted(rows: impl ExactSizeIterator<Item = (i64, bool, f64)>) -> Option<Self> {
        let mut scores = Vec::with_capacity(rows.len());
        let mut masses = Vec::<[f64; 2]>::with_capacity(rows.len());
        let mut totals = [0.0; 2];
        for (key, case, weight) in rows {
            let mass = [f64::from(!case) * weight, f64::from(case) * weight];
            totals = [totals[0] + mass[0], totals[1] + mass[1]];
            match masses
                .last_mut()
                .filter(|_| scores.last() == Some(&score_of(key)))
            {
                Some([controls, cases]) => {
                    (*controls, *cases) = (*controls + mass[0], *cases + mass[1])
                }
                None => {
                    scores.push(score_of(key));
                    masses.push(mass);
                }
            }
        }
        (totals[0] > 0.0 && totals[1] > 0.0).then_some(Self {
            scores,
            masses,
            totals,
        })
    }

    /// For each distinct score, the controls and the cases below it; then the totals.
    pub(super) fn below(&self) -> impl Iterator<Item = [f64; 2]> {
        let running = self.masses.iter().scan([0.0; 2], |sum, mass| {
            Some(std::mem::replace(sum, [sum[0] + mass[0], sum[1] + mass[1]]))
        });
        running.chain([self.totals])
    }

    /// For each distinct score, the share of pairs that a control there, and a case there, gets right.
    pub(super) fn placements(&self) -> impl Iterator<Item = [f64; 2]> {
        let [controls, cases] = self.totals;
        let place = move |(below, mass): ([f64; 2], &[f64; 2])| {
            [
                1.0 - (below[1] + mass[1] / 2.0) / cases,
                (below[0] + mass[0] / 2.0) / controls,
            ]
        };
        self.below().zip(&self.masses).map(place)
    }

    /// The area under the curve; a tied pair counts one half.
    pub fn auc(&self) -> f64 {
        let pairs: f64 = self
            .below()
            .zip(&self.masses)
            .map(|(below, mass)| mass[1] * (below[0] + mass[0] / 2.0))
            .sum();
        pairs / (self.totals[0] * self.totals[1])
    }

    /// The area under the part of the curve whose specificity is at least this. It is not standardised.
    pub fn partial_auc(&self, min_specificity: f64) -> Result<f64> {
        require(
            (0.0..=1.0).contains(&min_specificity),
            "min_specificity",
            "from 0 to 1",
            min_specificity,
        )?;
        let [controls, cases] = self.totals;
        let skipped = min_specificity * controls;
        let pairs = |(below, mass): ([f64; 2], &[f64; 2])| {
            let counted = (below[0] + mass[0] - skipped).min(mass[0]);
            if counted <= 0.0 {
                return 0.0;
            }
            // Along a tie the curve is a straight line, of which this is the mean height.
            let above = cases - below[1] - mass[1];
            counted * (above + mass[1] * counted / (2.0 * mass[0]))
        };
        Ok(self.below().zip(&self.masses).map(pairs).sum::<f64>() / (controls * cases))
    }

    /// DeLong's variance of the AUC. It needs two rows of each class.
    pub fn variance(&self) -> Option<f64> {
        let auc = self.auc();
        let part = |class: usize| {
            let squares: f64 = self
                .placements()
                .zip(&self.masses)
                .map(|(at, mass)| mass[class] * (at[class] - auc).powi(2))
                .sum();
            squares / (self.totals[class] * (self.totals[class] - 1.0))
        };
        (self.totals[0] > 1.0 && self.totals[1] > 1.0).then(|| part(0) + part(1))
    }

    /// The sensitivity at each false-positive rate, on the straight lines that join the points.
    /// A vertical stretch gives its top.
    pub fn sensitivities(&self, rates: &[f64]) -> Vec<f64> {
        let [controls, cases] = self.totals;
        let below: Vec<[f64; 2]> = self.below().collect();
        let at = |rate: &f64| {
            let negatives = (1.0 - rate) * controls;
            let reached = below
                .partition_point(|point| point[0] < negatives - RATE_MARGIN)
                .min(below.len() - 1);
            let to = below[reached];
            let from = below[reached.saturating_sub(1)];
            let back = if to[0] > negatives + RATE_MARGIN && reached > 0 {
                (to[0] - negatives) / (to[0] - from[0])
            } else {
                0.0
            };
            1.0 - (to[1] - back * (to[1] - from[1])) / cases
        };
        rates.iter().map(at).collect()
    }
}
