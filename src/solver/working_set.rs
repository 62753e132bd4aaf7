//! Which of the candidates' coefficients have a Hessian.

use super::state::Solver;
use super::thresholds::{
    BLOAT_ALLOWANCE, IN_USE_PER_ADMITTED, JOINING_PRESSURE, LEAST_ADMITTED, MOST_ADMITTED,
    STAYING_PRESSURE,
};
use crate::numeric::order::nth_largest;

/// A coefficient outside the working set that is near to entering.
struct Applicant {
    id: usize,
    pressure: f64,
}

impl Solver<'_> {
    /// The number of coefficients that are not zero.
    pub(super) fn support_size(&self) -> usize {
        self.model
            .ids
            .iter()
            .filter(|&&id| self.beta[id] != 0.0)
            .count()
    }

    pub(super) fn is_bloated(&self, support: usize) -> bool {
        self.model.ids.len() > (2 * support).max(self.fresh_size * 3 / 2) + BLOAT_ALLOWANCE
    }

    /// Admits the coefficients that should move, and those that soon will. A new Hessian also drops
    /// the zeros that are far from entering, or all of them if the set `is_bloated`.
    pub(super) fn choose_working_set(&mut self, lam: f64, support: usize, is_bloated: bool) {
        let is_fresh = !self.model.has_curvature;
        let staying_pressure = if is_bloated {
            f64::INFINITY
        } else {
            STAYING_PRESSURE
        };
        let applicants = self.review_candidates(lam, staying_pressure);
        self.model.ids.retain(|&id| self.is_working[id]);
        let pressing = applicants
            .iter()
            .filter(|applicant| applicant.pressure > 1.0)
            .count();
        if (pressing > 0 || is_fresh) && self.model.ids.len() < self.most_working {
            self.admit(&applicants, self.places(pressing, support));
        }
        if is_fresh {
            self.fresh_size = self.model.ids.len();
        }
    }

    /// Marks what leaves the working set, and lists what would join it.
    fn review_candidates(&mut self, lam: f64, staying_pressure: f64) -> Vec<Applicant> {
        let is_fresh = !self.model.has_curvature;
        let joining_level = JOINING_PRESSURE * lam * self.regulariser.sparse_share();
        let mut applicants = Vec::new();
        for &block in &self.screen.candidates {
            let span = self.regulariser.span(block);
            let working = self.is_working[span.clone()]
                .iter()
                .filter(|&&is_working| is_working)
                .count();
            if !is_fresh && working == span.len() {
                continue;
            }
            if working == 0
                && self
                    .regulariser
                    .is_quiet(block, &self.beta, &self.gradient, joining_level)
            {
                continue;
            }
            self.regulariser.pressures(
                block,
                &self.beta[span.clone()],
                &self.gradient[span],
                lam,
                |id, pressure| {
                    // What is dropped may come back, or one coefficient of a block could enter without another that it needs.
                    self.is_working[id] &= !is_fresh || pressure >= staying_pressure;
                    if !self.is_working[id] && pressure > JOINING_PRESSURE {
                        applicants.push(Applicant { id, pressure });
                    }
                },
            );
        }
        applicants
    }

    /// How many coefficients may join at once.
    fn places(&self, pressing: usize, support: usize) -> usize {
        let in_use = self.model.ids.len().min(2 * support + MOST_ADMITTED);
        pressing
            .min(MOST_ADMITTED + in_use / 2)
            .max(LEAST_ADMITTED + in_use / IN_USE_PER_ADMITTED)
    }

    fn admit(&mut self, applicants: &[Applicant], places: usize) {
        let mut pressures: Vec<f64> = applicants
            .iter()
            .map(|applicant| applicant.pressure)
            .collect();
        let Some(least) = nth_largest(&mut pressures, places) else {
            return;
        };
        for applicant in applicants {
            if applicant.pressure >= least {
                self.is_working[applicant.id] = true;
                self.model.ids.push(applicant.id);
            }
        }
    }
}
