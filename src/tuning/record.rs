//! From a fold's fits to their linear predictors on the rows that score them.

use super::fitter::Fitter;
use crate::error::Result;
use crate::memory::claim;
use crate::numeric::dense::View;
use crate::numeric::vector::gather;
use crate::scoring::FoldScores;
use crate::solver::Solution;

/// Neighbours on a path use nearly the same columns, so this many share a product and waste little.
const FITS_PER_PRODUCT: usize = 16;

pub(super) fn record(
    fitter: &impl Fitter,
    fits: &[Solution],
    scores: &mut FoldScores,
) -> Result<()> {
    let design = fitter.design();
    let rows = scores.rows().to_vec();
    let mut keep =
        |fit: &Solution, eta: Vec<f64>| scores.record(&fitter.assemble(&rows, eta), fit.penalty());
    let are_most_rows = 2 * rows.len() > design.rows();
    if are_most_rows || fits.len() < 2 {
        for fit in fits {
            let all = fit.predictors(design, fitter.outputs());
            keep(
                fit,
                all.chunks(design.rows())
                    .flat_map(|run| gather(run, &rows))
                    .collect(),
            );
        }
        return Ok(());
    }
    let most_terms = fits.iter().map(|fit| fit.terms.len()).max().unwrap_or(0);
    // The gathered columns double as they grow, and the old ones are held while they move.
    let _room = claim(3 * most_terms * rows.len() + FITS_PER_PRODUCT * (most_terms + rows.len()))?;
    let mut gathered = GatheredColumns::new(fitter, &rows);
    for some in fits.chunks(FITS_PER_PRODUCT) {
        let etas = gathered.predictors(some);
        for (fit, eta) in some.iter().zip(etas.chunks(rows.len() * fitter.outputs())) {
            keep(fit, eta.to_vec());
        }
    }
    Ok(())
}

/// A few rows of the columns that fits have used, in the order in which they entered.
struct GatheredColumns<'g, F> {
    fitter: &'g F,
    rows: &'g [usize],
    /// Each column's position among those gathered.
    places: Vec<Option<usize>>,
    values: Vec<f64>,
}

impl<'g, F: Fitter> GatheredColumns<'g, F> {
    fn new(fitter: &'g F, rows: &'g [usize]) -> Self {
        Self {
            fitter,
            rows,
            places: vec![None; fitter.design().columns() + 1],
            values: Vec::new(),
        }
    }

    fn count(&self) -> usize {
        self.values.len() / self.rows.len()
    }

    fn place_of(&mut self, column: usize) -> usize {
        if let Some(place) = self.places[column] {
            return place;
        }
        let place = self.count();
        self.values
            .extend(self.fitter.design().standardised_rows(column, self.rows));
        self.places[column] = Some(place);
        place
    }

    /// A run of the rows for each output of each fit.
    fn predictors(&mut self, fits: &[Solution]) -> Vec<f64> {
        let outputs = self.fitter.outputs();
        for &(id, _) in fits.iter().flat_map(|fit| &fit.terms) {
            self.place_of(id / outputs);
        }
        let count = self.count();
        let mut coefficients = vec![0.0; count * outputs * fits.len()];
        for (at, fit) in fits.iter().enumerate() {
            for &(id, b) in &fit.terms {
                let run = at * outputs + id % outputs;
                coefficients[run * count + self.place_of(id / outputs)] = b;
            }
        }
        View::new(&self.values, self.rows.len(), count).times(View::new(
            &coefficients,
            count,
            outputs * fits.len(),
        ))
    }
}
