//! Features for each component, in which the norm of its function is that of its coefficients.

use super::settings::Cosso;
use crate::data::{Coded, claim_cells, fill_gaps};
use crate::error::{Result, require, require_finite};
use crate::model::{Factor, Spline, Term};
use crate::numeric::dense::{Square, View};
use crate::numeric::order::distinct;
use crate::numeric::vector::{dot, gather, vectorised};

/// The knots of each column of a pair, whose products are the pair's: about twice a main effect's.
const PAIR_KNOTS: usize = 5;
/// Directions of a kernel below this share of its largest are too rough ever to be fitted.
const LEAST_EIGENVALUE: f64 = 1e-10;
/// Keeps a division finite for a constant column.
const LEAST_VARIANCE: f64 = 1e-100;
/// A component's kernel is decomposed, which takes the cube of its knots.
const MOST_PAIR_KNOTS: usize = 1000;

/// The kernel of one input.
#[derive(Clone)]
enum Space {
    Curves {
        low: f64,
        high: f64,
    },
    /// Effects that sum to zero over this many levels.
    Levels(usize),
}

/// An input's kernel and its values: positions on `[0, 1]`, or level codes.
struct Input {
    space: Space,
    values: Vec<f64>,
}

impl Input {
    fn kernel(&self, values: &[f64], knot: f64, out: &mut [f64]) {
        match self.space {
            Space::Levels(levels) => out
                .iter_mut()
                .zip(values)
                .for_each(|(out, &v)| *out = levels as f64 * f64::from(v == knot) - 1.0),
            Space::Curves { .. } => vectorised(
                #[inline(always)]
                || {
                    out.iter_mut()
                        .zip(values)
                        .for_each(|(out, &v)| *out = Spline::kernel(v, knot))
                },
            ),
        }
    }

    /// `Σ weight · K(x, knot)` as a factor of a model.
    fn factor(&self, input: usize, knots: &[f64], weights: &[f64]) -> Factor {
        match self.space {
            Space::Curves { low, high } => Factor::Curve {
                input,
                spline: Spline {
                    low,
                    high,
                    knots: knots.to_vec(),
                    weights: weights.to_vec(),
                },
            },
            Space::Levels(levels) => {
                let effect = |level: usize| {
                    knots
                        .iter()
                        .zip(weights)
                        .map(|(&knot, w)| {
                            w * (levels as f64 * f64::from(knot == level as f64) - 1.0)
                        })
                        .sum()
                };
                Factor::Effects {
                    input,
                    values: (0..levels).map(effect).collect(),
                }
            }
        }
    }
}

/// A main effect or a pair.
pub(super) struct Component {
    pub inputs: Vec<usize>,
    /// Each input's coordinate of each knot.
    knots: Vec<Vec<f64>>,
    /// Turns coefficients into the weights of the knots; a column for each feature.
    whitener: Vec<f64>,
    /// The root mean square length of a row of its features.
    pub scale: f64,
}

pub(super) struct Basis {
    inputs: Vec<Input>,
    pub components: Vec<Component>,
    /// Every feature on every row, and where each component's begin.
    pub features: Vec<f64>,
    pub starts: Vec<usize>,
}

/// `count` of the sorted `values`, evenly spread and with both ends.
fn spread(values: &[f64], count: usize) -> Vec<f64> {
    let count = count.min(values.len());
    (0..count)
        .map(|at| values[(at * (values.len() - 1) + (count - 1) / 2) / (count - 1).max(1)])
        .collect()
}

impl Basis {
    pub fn new(settings: &Cosso, coded: &Coded, pairs: &[[usize; 2]]) -> Result<Self> {
        let table = &coded.data.table;
        let weights = &coded.data.weights;
        let used = coded.data.used_rows();
        require(
            settings.knot_rows.iter().all(|&row| row < table.rows()),
            "a knot row",
            "a row of the table",
            &settings.knot_rows,
        )?;
        let widest = settings.n_knots.max(settings.knot_rows.len());
        let of_pairs = pairs
            .len()
            .saturating_mul(widest.max(PAIR_KNOTS * PAIR_KNOTS));
        let most_features = (table.columns() * widest).saturating_add(of_pairs);
        let _room = claim_cells(table.rows(), most_features)?;
        let input = |j: usize| -> Result<Input> {
            let mut values = table.column(j).to_vec();
            if let Some(fill) = coded
                .data
                .impute
                .then(|| coded.fill(j, weights).unwrap_or(0.0))
            {
                fill_gaps(&mut values, fill);
            }
            require_finite(&table.name(j), &values)?;
            if let Some(levels) = table.levels(j) {
                return Ok(Input {
                    space: Space::Levels(levels.len()),
                    values,
                });
            }
            let (low, high) = settings.range.unwrap_or_else(|| {
                used.iter().fold((f64::MAX, f64::MIN), |(low, high), &row| {
                    (low.min(values[row]), high.max(values[row]))
                })
            });
            let ruler = Spline {
                low,
                high: if high > low {
                    high
                } else {
                    low + low.abs() + 1.0
                },
                knots: Vec::new(),
                weights: Vec::new(),
            };
            values.iter_mut().for_each(|v| *v = ruler.position(*v));
            Ok(Input {
                space: Space::Curves {
                    low,
                    high: ruler.high,
                },
                values,
            })
        };
        let inputs = (0..table.columns()).map(input).collect::<Result<_>>()?;
        let mut basis = Self {
            inputs,
            components: Vec::new(),
            features: Vec::with_capacity(table.rows() * most_features),
            starts: vec![0],
        };
        let rows = if settings.knot_rows.is_empty() {
            &used
        } else {
            &settings.knot_rows
        };
        let at_rows = |input: &Input| gather(&input.values, rows);
        let knots = |input: &Input, count: usize| match input.space {
            Space::Curves { .. } if settings.knot_rows.is_empty() => {
                spread(&distinct(at_rows(input)), count)
            }
            _ => distinct(at_rows(input)),
        };
        for j in 0..table.columns() {
            basis.push(
                vec![j],
                vec![knots(&basis.inputs[j], settings.n_knots)],
                &used,
            );
        }
        for &[a, b] in pairs {
            let both = [&basis.inputs[a], &basis.inputs[b]];
            let places = if settings.knot_rows.is_empty() {
                let [first, second] =
                    both.map(|input| knots(input, PAIR_KNOTS.min(settings.n_knots)));
                require(
                    first.len() * second.len() <= MOST_PAIR_KNOTS,
                    "the levels of a pair, multiplied",
                    "at most 1000",
                    first.len() * second.len(),
                )?;
                vec![
                    first
                        .iter()
                        .flat_map(|&knot| vec![knot; second.len()])
                        .collect(),
                    second.repeat(first.len()),
                ]
            } else {
                both.map(at_rows).to_vec()
            };
            basis.push(vec![a, b], places, &used);
        }
        Ok(basis)
    }

    /// Whitens the kernel at the knots. The features' unequal scales are the smoothness penalty.
    fn push(&mut self, inputs: Vec<usize>, knots: Vec<Vec<f64>>, used: &[usize]) {
        let count = knots[0].len();
        let rows = self.inputs[0].values.len();
        let sections = |points: Vec<&[f64]>| {
            let mut product = vec![1.0; points[0].len() * count];
            let mut one = vec![0.0; points[0].len()];
            for (at, column) in product.chunks_mut(one.len()).enumerate() {
                for ((&j, points), knots) in inputs.iter().zip(&points).zip(&knots) {
                    self.inputs[j].kernel(points, knots[at], &mut one);
                    column
                        .iter_mut()
                        .zip(&one)
                        .for_each(|(product, one)| *product *= one);
                }
            }
            product
        };
        let among = sections(knots.iter().map(Vec::as_slice).collect());
        let (values, vectors) = Square::from_fn(count, |i, j| among[j * count + i])
            .eigen()
            .unwrap_or_else(|| (vec![0.0; count], Square::zeros(count)));
        let kept = (0..count)
            .rev()
            .filter(|&k| values[k] > LEAST_EIGENVALUE * values[count - 1] || k + 1 == count);
        let scaled = |k: usize| {
            let root = values[k].max(LEAST_VARIANCE).sqrt();
            vectors.column(k).iter().map(move |v| v / root)
        };
        let whitener: Vec<f64> = kept.flat_map(scaled).collect();
        let width = whitener.len() / count;
        let on_rows = sections(
            inputs
                .iter()
                .map(|&j| self.inputs[j].values.as_slice())
                .collect(),
        );
        let mut features =
            View::new(&on_rows, rows, count).times(View::new(&whitener, count, width));
        let is_constant = |j: &usize| {
            used.iter()
                .all(|&row| self.inputs[*j].values[row] == self.inputs[*j].values[used[0]])
        };
        if inputs.iter().any(is_constant) {
            features.fill(0.0);
        }
        let scale = (dot(&features, &features) / rows as f64).sqrt();
        self.features.extend(features);
        self.starts.push(self.features.len() / rows);
        self.components.push(Component {
            inputs,
            knots,
            whitener,
            scale,
        });
    }

    /// The component of each feature.
    pub fn owners(&self) -> impl Iterator<Item = usize> {
        let features = |component: usize| {
            std::iter::repeat_n(
                component,
                self.starts[component + 1] - self.starts[component],
            )
        };
        (0..self.components.len()).flat_map(features)
    }

    /// A component with these coefficients, as terms of a model.
    pub fn terms(&self, component: usize, coefficients: &[f64]) -> Vec<Term> {
        let Component {
            inputs,
            knots,
            whitener,
            ..
        } = &self.components[component];
        let weights = View::new(whitener, knots[0].len(), coefficients.len()).times(View::new(
            coefficients,
            coefficients.len(),
            1,
        ));
        let factor = |side: usize, knots: &[f64], weights: &[f64]| {
            self.inputs[inputs[side]].factor(inputs[side], knots, weights)
        };
        if inputs.len() == 1 {
            return vec![Term {
                coefficient: 1.0,
                factors: vec![factor(0, &knots[0], &weights)],
            }];
        }
        let term = |knot: f64| {
            let (others, weights): (Vec<f64>, Vec<f64>) = (0..weights.len())
                .filter(|&at| knots[0][at] == knot)
                .map(|at| (knots[1][at], weights[at]))
                .unzip();
            Term {
                coefficient: 1.0,
                factors: vec![factor(0, &[knot], &[1.0]), factor(1, &others, &weights)],
            }
        };
        distinct(knots[0].clone()).into_iter().map(term).collect()
    }
}
