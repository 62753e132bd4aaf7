//! What a column would add to the columns of a panel.

use crate::data::Design;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::dense::{Square, View};
use crate::numeric::vector::{add_scaled, dot};

/// Rows are multiplied in blocks of this many, which stay in cache.
const ROW_BLOCK: usize = 512;

/// The curvature of each of `columns` once the intercept and `chosen` have adapted: its Schur complement.
pub(super) fn curvatures_given(
    design: &Design,
    chosen: &[usize],
    columns: &[usize],
    weights: &[f64],
    ridge: f64,
) -> Vec<f64> {
    let roots: Vec<f64> = weights
        .iter()
        .map(|weight| weight.max(0.0).sqrt())
        .collect();
    let all = [&[design.columns()], chosen, columns].concat();
    let size = 1 + chosen.len();
    // A run of all the columns for each of the first `size`.
    let mut products = vec![0.0; all.len() * size];
    let mut squares = vec![0.0; columns.len()];
    let mut scaled = vec![0.0; all.len() * ROW_BLOCK.min(roots.len())];
    for start in (0..roots.len()).step_by(ROW_BLOCK) {
        let rows = ROW_BLOCK.min(roots.len() - start);
        let scaled = &mut scaled[..rows * all.len()];
        for (&j, out) in all.iter().zip(scaled.chunks_mut(rows)) {
            design.write(j, start..start + rows, &roots, out);
        }
        let (inside, outside) = scaled.split_at(rows * size);
        let whole = View::new(scaled, rows, all.len()).transposed();
        add_scaled(
            &mut products,
            1.0,
            &whole.times(View::new(inside, rows, size)),
        );
        for (square, column) in squares.iter_mut().zip(outside.chunks(rows)) {
            *square += dot(column, column);
        }
    }
    let entry = |i: usize, j: usize| {
        products[j * all.len() + i] + if i == j && i > 0 { ridge } else { 0.0 }
    };
    let factor = Cholesky::of(&Square::from_fn(size, entry));
    let crosses = products
        .chunks(all.len())
        .flat_map(|run| &run[size..])
        .copied()
        .collect();
    let explained = factor.quadratic_forms(crosses);
    let left_over = |(square, explained): (&f64, f64)| ridge + (square - explained).max(0.0);
    squares.iter().zip(explained).map(left_over).collect()
}
