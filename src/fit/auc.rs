//! The penalised AUC of Yu and Park (2014).

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::plain::Plain;
use super::report::Rule;
use super::study::{Study, within_budget};
use super::{Cutoff, Fit, Method, Shrinkage, Step};
use crate::control::Control;
use crate::data::{Coded, Dataset, Design, Scaling, Transforms};
use crate::error::{Error, Result, require};
use crate::loss::{Family, Gaussian, Response, Ties};
use crate::numeric::dense::{Square, View, gram};
use crate::numeric::vector::{dot, largest_magnitude, normalised};
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::solver::{Rows, Solution};
use crate::tuning::{Judge, Measure, Search, Tracer, Tuning};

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

/// The equations as a regression with no more rows than the table has.
struct System {
    /// `A`, with `AᵀA = S²`, and `t`, with `Aᵀt = Sm`.
    columns: Vec<f64>,
    target: Vec<f64>,
    spreads: Vec<f64>,
    /// `m`.
    means: Vec<f64>,
    /// A column that differs between the classes and is constant within each.
    perfect: Option<usize>,
    /// What the columns were divided by, so that `S` is the true one over its square.
    unit: f64,
}

impl System {
    fn new(design: &Design, is_case: &[bool], weights: &[f64], used: &[f64], control: &Control) -> Result<Self> {
        let rows: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] > 0.0).collect();
        let (count, width) = (rows.len(), design.columns());
        let shares = [false, true].map(|case| {
            normalised(&rows.iter().map(|&i| weights[i] * f64::from(is_case[i] == case)).collect::<Vec<_>>())
        });
        let unbiased = shares.each_ref().map(|shares| 1.0 - dot(shares, shares));
        if unbiased.iter().any(|&share| share < 1e-12) {
            return Err(Error::Unsupported(
                "the penalised AUC needs two training rows of each class in every fold, and here one class has 1 sample. Add rows, or give a single lam".to_owned(),
            ));
        }
        let classes: Vec<usize> = rows.iter().map(|&i| usize::from(is_case[i])).collect();
        let roots: Vec<f64> =
            classes.iter().enumerate().map(|(at, &class)| (shares[class][at] / unbiased[class]).sqrt()).collect();
        // S = UᵀU, where U holds each row less its class's mean.
        let (mut within, mut means, mut perfect) = (vec![0.0; count * width], vec![0.0; width], None);
        for (j, column) in within.chunks_mut(count).enumerate().filter(|column| used[column.0].is_finite()) {
            let (x, centre, factor) = (design.raw(j), design.centre(j), design.factor(j));
            column.iter_mut().zip(&rows).for_each(|(u, &i)| *u = (x[i] - centre) * factor);
            let centres = shares.each_ref().map(|shares| dot(shares, column));
            column
                .iter_mut()
                .zip(&classes)
                .zip(&roots)
                .for_each(|((u, &class), root)| *u = (*u - centres[class]) * root);
            means[j] = centres[1] - centres[0];
            perfect = perfect.or((dot(column, column) < 1e-24 * means[j] * means[j]).then_some(j));
        }
        let largest = largest_magnitude(&means).max(f64::MIN_POSITIVE);
        means.iter_mut().for_each(|mean| *mean /= largest);
        // S is squared again below, so unstandardised columns are brought near 1 by a common factor.
        let unit = largest_magnitude(&within).max(f64::MIN_POSITIVE);
        within.iter_mut().for_each(|u| *u /= unit);
        let u = View::new(&within, count, width);
        let totals = u.transposed().times(View::new(&u.times(View::new(&vec![1.0; width], width, 1)), count, 1));
        let (columns, target) = if width <= count {
            let upper =
                gram::<f64>(count, width, 0, control, |j, rows, out| out.copy_from_slice(&within[j * count..][rows]));
            ((0..width * width).map(|at| upper[at.max(at % width * width + at / width)]).collect(), means.clone())
        } else {
            let outer = control.map(within.chunks(count * width.div_ceil(4)).collect(), |block| {
                let block = View::new(block, count, block.len() / count);
                block.times(block.transposed())
            });
            let outer = Square::from_fn(count, |i, j| outer.iter().map(|part| part[j * count + i]).sum());
            let (values, vectors) = outer.eigen().ok_or_else(|| {
                Error::Unsupported(
                    "the columns differ too much in size for the penalised AUC. Standardise them".to_owned(),
                )
            })?;
            let floor = count as f64 * f64::EPSILON * values[count - 1];
            let roots: Vec<f64> = values.iter().map(|&value| if value > floor { value.sqrt() } else { 0.0 }).collect();
            let projected = u.times(View::new(&means, width, 1));
            let along = |k: usize| if roots[k] > 0.0 { dot(vectors.column(k), &projected) / roots[k] } else { 0.0 };
            let rotation: Vec<f64> =
                (0..count * count).map(|at| vectors.column(at % count)[at / count] * roots[at % count]).collect();
            // A is the size of U, and takes its place a block at a time.
            control.map(within.chunks_mut(512 * count).collect(), |block| {
                let product = View::new(&rotation, count, count).times(View::new(block, count, block.len() / count));
                block.copy_from_slice(&product);
            });
            (within, (0..count).map(along).collect())
        };
        let equations = used.iter().filter(|factor| factor.is_finite()).count().max(1) as f64;
        let spread = |(column, total): (&[f64], f64)| {
            let squares = dot(column, column) / equations;
            let variance = squares - (total / equations).powi(2);
            // One marker alone has no spread among its equations, and is scaled by their size.
            f64::sqrt(if variance > 1e-12 * squares { variance } else { squares })
        };
        let spreads = columns.chunks(Vec::len(&target)).zip(totals).map(spread).collect();
        Ok(Self { columns, target, spreads, means, perfect, unit })
    }
}

struct Reduced<'a> {
    design: Design<'a>,
    regression: Plain<'a>,
    /// What turns the regression's coefficients into `β`.
    scales: Vec<f64>,
    /// The objective is `gain` times the regression's, plus `floor`.
    gain: f64,
    floor: f64,
    perfect: Option<(usize, f64)>,
    /// The regression's own fits, for each λ so far.
    raw: Vec<Solution>,
}

impl Reduced<'_> {
    /// The fit on the design's columns. Its `loss` holds the largest `|β|`, by which it was divided.
    fn restore(&self, raw: &Solution) -> Solution {
        let mut terms: Vec<(usize, f64)> = raw.terms.iter().map(|&(j, b)| (j, b * self.scales[j])).collect();
        if let Some(perfect) = self.perfect {
            terms = vec![perfect];
        }
        let largest = terms.iter().map(|term| term.1.abs()).fold(0.0, f64::max);
        terms.iter_mut().for_each(|term| term.1 /= largest);
        // The score has no intercept in the data's units.
        let shift = terms.iter().map(|&(j, b)| b * self.design.factor(j) * self.design.centre(j)).sum();
        terms.push((self.design.columns(), shift));
        Solution { terms, loss: largest, objective: self.gain * raw.objective + self.floor, ..raw.clone() }
    }
}

impl Tracer for Reduced<'_> {
    fn lam_max(&self) -> f64 {
        self.regression.lam_max()
    }

    fn design(&self) -> &Design<'_> {
        &self.design
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        self.regression.extend(&mut self.raw, lams, automatic)?;
        path.extend(self.raw[path.len()..].iter().map(|raw| self.restore(raw)));
        Ok(())
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let raw = self.raw.iter().find(|raw| raw.lam == rough.lam).cloned().unwrap_or_default();
        let tight = self.regression.finish(&raw)?;
        Ok(self.restore(&tight))
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        self.raw = vec![self.regression.single(lam)?];
        Ok(self.restore(&self.raw[0]))
    }
}

impl PenalisedAuc {
    fn start<'a>(
        &self,
        study: &Study<'a>,
        design: Design<'a>,
        weights: &[f64],
        penalty: Penalty,
        factors: &[f64],
    ) -> Result<Reduced<'a>> {
        let mut factors = super::study::regulariser(&design, Shape::Separable(penalty), factors, 1, true).factors;
        let system = System::new(&design, &study.data.outcome.cases()?, weights, &factors, &study.control)?;
        let System { mut columns, target, spreads, means, perfect, unit } = system;
        let (rows, equations) =
            (target.len(), factors.iter().filter(|factor| factor.is_finite()).count().max(1) as f64);
        let size = (dot(&means, &means) / equations).sqrt().max(1e-150);
        let shrink = (rows as f64 / equations).sqrt();
        for ((column, &spread), factor) in columns.chunks_mut(rows).zip(&spreads).zip(&mut factors) {
            column.iter_mut().for_each(|a| *a *= if spread > 0.0 { shrink / spread } else { 0.0 });
            *factor = if spread > 0.0 { *factor / size } else { f64::INFINITY };
        }
        let weights = vec![1.0 / rows as f64; rows];
        let reduced =
            Design::new(Cow::Owned(columns), rows, &weights, Scaling::AsGiven, &study.control.parallel_if(false));
        let loss = Gaussian { y: target.iter().map(|t| t * shrink / size).collect(), weights };
        let regulariser = Regulariser { intercepts: 0..0, ..Regulariser::new(Shape::Separable(penalty), factors, 1) };
        let objective = Box::new(Rows::new(reduced.clone(), Box::new(loss), None));
        let budget = study.budget.with_most(self.shrinkage.max_markers);
        let regulariser = within_budget(regulariser, &budget);
        let mut regression = Plain::start(reduced, objective, regulariser, study.convergence, &study.control)?;
        regression.limit_markers(budget)?;
        Ok(Reduced {
            scales: spreads
                .iter()
                .map(|&spread| if spread > 0.0 { size / spread / unit / unit } else { 0.0 })
                .collect(),
            gain: size * size,
            floor: (dot(&means, &means) - dot(&target, &target)) / (2.0 * equations),
            perfect: perfect.map(|j| (j, means[j])),
            raw: Vec::new(),
            design,
            regression,
        })
    }
}

impl Method for PenalisedAuc {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let coded = Coded::new(data, &self.shrinkage.coding(&self.transform), control)?;
        let response = Response::new(&data.outcome, Some(Family::Binomial), Ties::Efron)?;
        let (penalties, rule) = (self.shrinkage.penalties()?, Rule::new(self.cutoff, false)?);
        let scaling = if self.shrinkage.standardize { Scaling::Standard } else { Scaling::Unscaled };
        let study = Study::new(&coded, &response, &self.tuning, scaling, (5, penalties.len() > 1), control)?;
        study.refuse_offsets()?;
        let mut judge = Judge::new(&response, &data.weights, &self.tuning, Measure::Auc, false)?;
        judge.cut = rule.cut;
        // Each fold holds a copy of the matrix, so large ones take turns and share the threads within.
        let control = study.control.parallel_if(!study.is_wide() || data.rows() * coded.columns() < 5_000_000);
        let search =
            Search { control: &control, ..study.search(&judge, (50, if study.is_wide() { 1e-2 } else { 1e-4 }), None) };
        let mut runs = Vec::new();
        for penalty in penalties {
            require(penalty.is_convex(), "penalty", "lasso or elastic_net for the penalised AUC", "concave")?;
            let factors = study.factors_for(&self.shrinkage, penalty)?;
            let start = |weights: &[f64], fold| {
                self.start(&study, study.design_for(weights, fold)?, weights, penalty, &factors)
            };
            runs.push((vec![("l1_ratio", penalty.l1_ratio())], search.run(&start)?));
        }
        let choice = study.choose(runs, 0.0)?;
        let largest = choice.solution.loss;
        let mut fit = study.linear_fit("auc", choice, rule, |_, _, step: &mut Step| step.intercepts[0] = 0.0)?;
        fit.details.insert("largest_raw_coefficient", vec![largest]);
        Ok(fit)
    }
}
