//! The rows that are at risk at each event.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::data::Survival;

/// How Cox's partial likelihood treats events at the same time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ties {
    /// Tied events leave the risk set by equal shares.
    #[default]
    Efron,
    /// Tied events all see the whole risk set.
    Breslow,
}

/// A running total.
trait Sum: Copy + Default {
    fn add(&mut self, value: f64);

    fn less(self, other: Self) -> f64;
}

impl Sum for f64 {
    fn add(&mut self, value: f64) {
        *self += value;
    }

    fn less(self, other: Self) -> f64 {
        self - other
    }
}

/// A sum that keeps what rounding drops, so that a large term can be taken away again.
#[derive(Clone, Copy, Default)]
struct Exact {
    high: f64,
    low: f64,
}

impl Sum for Exact {
    fn add(&mut self, value: f64) {
        let high = self.high + value;
        let added = high - self.high;
        self.low += (self.high - (high - added)) + (value - added);
        self.high = high;
    }

    fn less(self, other: Self) -> f64 {
        (self.high - other.high) + (self.low - other.low)
    }
}

/// A time at which some rows of one stratum have the event.
#[derive(Clone)]
pub(super) struct EventTime {
    /// Whether no later event shares its stratum.
    is_latest: bool,
    /// Places in `by_exit`: the rows that are at risk here and not at the next event time, besides those of `tied`.
    joining: Range<usize>,
    pub tied: Range<usize>,
    /// Places in `by_entry`: the rows that were at risk at the next event time, and have not entered by this one.
    leaving: Range<usize>,
}

/// The risk sets of the rows of positive weight, by stratum and from the latest event to the earliest.
pub(super) struct Timeline {
    pub by_exit: Vec<usize>,
    by_entry: Vec<usize>,
    pub times: Vec<EventTime>,
    /// For each event, the share of those tied with it that has left the risk set.
    pub gone: Vec<f64>,
    /// Each stratum's places in `by_exit`.
    strata: Vec<Range<usize>>,
    /// For each event, where its tied rows start and end among sums that run along each stratum from zero.
    edges: Vec<[usize; 2]>,
    /// For each row, its places among the `levels` of the hazard at its exit and at its entry.
    spans: Vec<[usize; 2]>,
}

impl Timeline {
    pub fn new(survival: &Survival, weights: &[f64], ties: Ties) -> Self {
        let used = |order: &[usize]| -> Vec<usize> {
            order
                .iter()
                .copied()
                .filter(|&row| weights[row] > 0.0)
                .collect()
        };
        let mut timeline = Self {
            by_exit: used(&survival.by_exit),
            by_entry: used(&survival.by_entry),
            times: Vec::new(),
            gone: Vec::new(),
            strata: Vec::new(),
            edges: Vec::new(),
            spans: vec![[0; 2]; weights.len()],
        };
        let sizes: Vec<usize> = timeline
            .by_exit
            .chunk_by(|&a, &b| survival.stratum(a) == survival.stratum(b))
            .map(<[_]>::len)
            .collect();
        let mut first = 0;
        for size in sizes {
            timeline.add_stratum(survival, first..first + size, ties);
            first += size;
        }
        timeline
    }

    /// A stratum has the same `places` in both orders.
    fn add_stratum(&mut self, survival: &Survival, places: Range<usize>, ties: Ties) {
        let has_entry = !self.by_entry.is_empty();
        let mut joined = places.start;
        let mut left = if has_entry { places.start } else { 0 };
        let mut end = places.start;
        for rows in self.by_exit[places.clone()].chunk_by(|&a, &b| survival.are_tied(a, b)) {
            let start = end;
            end += rows.len();
            if !survival.event[rows[0]] {
                continue;
            }
            let is_late = |&&row: &&usize| survival.entry[row] >= survival.time[rows[0]];
            let late = if has_entry {
                self.by_entry[left..places.end]
                    .iter()
                    .take_while(is_late)
                    .count()
            } else {
                0
            };
            let time = EventTime {
                is_latest: joined == places.start,
                joining: joined..start,
                tied: start..end,
                leaving: left..left + late,
            };
            let [own, whole] = Self::levels_of(self.times.len());
            self.by_exit[time.joining.clone()]
                .iter()
                .for_each(|&row| self.spans[row][0] = whole);
            self.by_entry[time.leaving.clone()]
                .iter()
                .for_each(|&row| self.spans[row][1] = whole);
            rows.iter().for_each(|&row| self.spans[row][0] = own);
            let step = if ties == Ties::Efron {
                1.0 / rows.len() as f64
            } else {
                0.0
            };
            self.gone
                .extend((0..rows.len()).map(|earlier| earlier as f64 * step));
            let edges = [start, end].map(|place| place + self.strata.len());
            self.edges.extend(rows.iter().map(|_| edges));
            self.times.push(time);
            joined = end;
            left += late;
        }
        self.strata.push(places);
    }

    pub fn strata(&self) -> usize {
        self.strata.len()
    }

    /// Where the cumulative hazard at an event time is kept: as its own events meet it, and whole. Place 0 holds zero.
    fn levels_of(time: usize) -> [usize; 2] {
        [2 * time + 1, 2 * time + 2]
    }

    /// For each event, the sum of `values` over its risk set.
    pub fn sums_at_risk(&self, values: &[f64]) -> Vec<f64> {
        if !self.by_entry.is_empty() {
            return self.sums_with_entry(values);
        }
        let mut running = Vec::with_capacity(self.by_exit.len() + self.strata.len());
        for places in &self.strata {
            let mut total = 0.0;
            running.push(total);
            running.extend(self.by_exit[places.clone()].iter().map(move |&row| {
                total += values[row];
                total
            }));
        }
        let at_event = |(&[start, end], gone): (&[usize; 2], &f64)| {
            gone * running[start] + (1.0 - gone) * running[end]
        };
        self.edges.iter().zip(&self.gone).map(at_event).collect()
    }

    fn sums_with_entry(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = Vec::with_capacity(self.gone.len());
        let mut others = Exact::default();
        for time in &self.times {
            if time.is_latest {
                others = Exact::default();
            }
            self.by_exit[time.joining.clone()]
                .iter()
                .for_each(|&row| others.add(values[row]));
            self.by_entry[time.leaving.clone()]
                .iter()
                .for_each(|&row| others.add(-values[row]));
            let before = others.less(Exact::default());
            let mut tied = 0.0;
            for &row in &self.by_exit[time.tied.clone()] {
                tied += values[row];
                others.add(values[row]);
            }
            let gone = &self.gone[sums.len()..][..time.tied.len()];
            sums.extend(gone.iter().map(|gone| before + (1.0 - gone) * tied));
        }
        sums
    }

    /// Writes each row's expected number of events, given each event's rise in the hazard.
    pub fn expected(&self, risks: &[f64], rises: &[f64], out: &mut [f64]) {
        // Only a late entry takes one level of the hazard from another.
        if self.by_entry.is_empty() {
            self.expected_by::<f64>(risks, rises, out);
        } else {
            self.expected_by::<Exact>(risks, rises, out);
        }
    }

    fn expected_by<S: Sum>(&self, risks: &[f64], rises: &[f64], out: &mut [f64]) {
        let mut levels = vec![S::default(); 2 * self.times.len() + 1];
        let mut hazard = S::default();
        let mut end = rises.len();
        for (at, time) in self.times.iter().enumerate().rev() {
            let events = end - time.tied.len()..end;
            end = events.start;
            let [own, whole] = Self::levels_of(at);
            levels[own] = hazard;
            levels[own].add(
                events
                    .clone()
                    .map(|event| (1.0 - self.gone[event]) * rises[event])
                    .sum(),
            );
            hazard.add(rises[events].iter().sum());
            levels[whole] = hazard;
            if time.is_latest {
                hazard = S::default();
            }
        }
        for ((out, risk), &[exit, entry]) in out.iter_mut().zip(risks).zip(&self.spans) {
            *out = risk * levels[exit].less(levels[entry]).max(0.0);
        }
    }
}
