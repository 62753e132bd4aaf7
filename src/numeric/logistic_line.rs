//! Logistic regression on one column.

use super::special::softplus;
use super::vector::{dot, map_and_sum, mean_and_sd, sum};

/// Newton's method needs about six steps. One that has not settled by this many is heading for infinity.
const MOST_STEPS: usize = 60;
const MOST_HALVINGS: usize = 60;
/// It has settled once a step moves the log-odds by less than this, since the next would be rounding.
const SETTLED: f64 = 1e-7;
/// A smaller spread, as a share of the mean, is rounding.
const LEAST_RELATIVE_SPREAD: f64 = 1e-12;

/// The rows. Each `y` is from 0 to 1.
pub(crate) struct LogisticLine<'r> {
    pub x: &'r [f64],
    pub y: &'r [f64],
    pub weights: &'r [f64],
}

/// One coefficient.
pub(crate) struct Fitted {
    pub value: f64,
    pub error: f64,
    /// About how far each row moves it.
    pub influences: Vec<f64>,
}

/// The loss at some line, and each row's probability there.
struct Point {
    intercept: f64,
    slope: f64,
    loss: f64,
    chances: Vec<f64>,
}

impl LogisticLine<'_> {
    /// The slope of greatest likelihood, unless `x` is constant or separates the classes.
    pub fn fit(&self) -> Option<Fitted> {
        let (mean, sd) = mean_and_sd(self.x, self.weights);
        if sd <= LEAST_RELATIVE_SPREAD * mean.abs() || self.is_separated() {
            return None;
        }
        let x: Vec<f64> = self.x.iter().map(|x| (x - mean) / sd).collect();
        let standardised = LogisticLine { x: &x, ..*self };
        let found = standardised.descend(0.0, true)?;
        Some(Fitted {
            value: found.value / sd,
            error: found.error / sd,
            influences: found
                .influences
                .iter()
                .map(|influence| influence / sd)
                .collect(),
        })
    }

    /// The best intercept for a slope that is given.
    pub fn intercept_at(&self, slope: f64) -> Option<Fitted> {
        self.descend(slope, false)
    }

    fn is_separated(&self) -> bool {
        let extent = |is_counted: fn(f64) -> bool| {
            let rows =
                (0..self.x.len()).filter(|&row| self.weights[row] > 0.0 && is_counted(self.y[row]));
            rows.fold(
                [f64::INFINITY, f64::NEG_INFINITY],
                |[least, greatest], row| [least.min(self.x[row]), greatest.max(self.x[row])],
            )
        };
        let cases = extent(|y| y > 0.0);
        let controls = extent(|y| y < 1.0);
        controls[1] <= cases[0] || cases[1] <= controls[0]
    }

    fn at(&self, intercept: f64, slope: f64) -> Point {
        let mut chances = vec![0.0; self.x.len()];
        let loss = map_and_sum(
            [self.x, self.y, self.weights],
            &mut chances,
            #[inline(always)]
            move |x, y, weight| {
                let eta = intercept + slope * x;
                let (value, chance) = softplus(eta);
                (weight * (value - y * eta), chance)
            },
        );
        Point {
            intercept,
            slope,
            loss,
            chances,
        }
    }

    /// The best slope if that is free, or else the best intercept.
    fn descend(&self, slope: f64, is_slope_free: bool) -> Option<Fitted> {
        let mut point = self.at(0.0, slope);
        for _ in 0..MOST_STEPS {
            let rows = || point.chances.iter().zip(self.weights);
            let variances: Vec<f64> = rows().map(|(p, weight)| weight * p * (1.0 - p)).collect();
            let residuals: Vec<f64> = rows()
                .zip(self.y)
                .map(|((p, weight), y)| weight * (y - p))
                .collect();
            let mut information = sum(&variances);
            let mut step = [sum(&residuals) / information, 0.0];
            let mut centre = 0.0;
            if is_slope_free {
                // About their weighted mean, the two coefficients are independent.
                let spread;
                (centre, spread) = mean_and_sd(self.x, &variances);
                information *= spread * spread;
                step[1] = (dot(&residuals, self.x) - centre * sum(&residuals)) / information;
                step[0] -= centre * step[1];
            }
            let moved = |share: f64| {
                self.at(
                    point.intercept + share * step[0],
                    point.slope + share * step[1],
                )
            };
            if step[0].abs() + step[1].abs() < SETTLED {
                let lever = |x: f64| if is_slope_free { x - centre } else { 1.0 };
                let rows = residuals.iter().zip(self.x);
                return Some(Fitted {
                    value: if is_slope_free {
                        point.slope + step[1]
                    } else {
                        point.intercept + step[0]
                    },
                    error: information.sqrt().recip(),
                    influences: rows
                        .map(|(residual, &x)| residual * lever(x) / information)
                        .collect(),
                });
            }
            let enough = point.loss * (1.0 + f64::EPSILON.sqrt());
            let mut tried = (0..MOST_HALVINGS as i32).map(|halvings| moved(0.5f64.powi(halvings)));
            point = tried.find(|next| next.loss <= enough)?;
        }
        None
    }
}
