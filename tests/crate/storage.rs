//! A table in any storage gives the fit of its copy as doubles.

use sparsemark::ndarray::{Array2, ArrayView2};
use sparsemark::*;

use crate::fits::noise;

/// Mostly zeros, and wide enough to be read in place.
fn counts() -> (Array2<u8>, Outcome) {
    let rows = 120;
    let columns = MOST_COPIED_CELLS / 100;
    let x = Array2::from_shape_fn((rows, columns), |(i, j)| {
        let reach = if j < 2 { 9.0 } else { 1.04 };
        (reach * noise(1 + columns * i + j).abs()) as u8
    });
    let outcome = Outcome::binary((0..rows).map(|i| x[[i, 0]] > x[[i, 1]]));
    (x, outcome)
}

/// Its lines are the rows of `x`.
fn compressed(x: ArrayView2<u8>) -> Compressed<'static> {
    let mut starts = vec![0];
    let mut positions = Vec::new();
    let mut values = Vec::new();
    for line in x.rows() {
        for (position, &value) in (0..).zip(line).filter(|(_, value)| **value > 0) {
            positions.push(position);
            values.push(f64::from(value));
        }
        starts.push(values.len());
    }
    Compressed {
        starts: starts.into(),
        positions: positions.into(),
        values: values.into(),
        length: x.ncols(),
    }
}

#[test]
fn narrow_and_sparse_tables_and_their_rows_give_the_same_scores() -> Result<()> {
    let (x, outcome) = counts();
    let doubles = x.mapv(f64::from);
    let mut blanked = x.clone();
    blanked.column_mut(0).fill(0);
    let tables = [
        Table::of_cells(x.view())?,
        Table::of_cells(blanked.view())?.with_doubles([(0, doubles.column(0).to_vec())].into())?,
        Table::of_sparse_rows(&compressed(x.view()))?,
        Table::of_sparse_columns(compressed(x.t()))?,
    ];
    let panel = Youden {
        shrinkage: Shrinkage {
            max_markers: Some(3),
            ..Shrinkage::default()
        },
        ..Youden::default()
    };
    let whole = Table::new(doubles.view())?;
    let Outcome::Classes { codes, .. } = &outcome else {
        unreachable!("the outcome is binary");
    };
    let backwards: Vec<usize> = (10..120).rev().collect();
    let repeated: Vec<usize> = (0..120).map(|row| row % 110).collect();
    for rows in [(0..120).collect(), backwards, repeated] {
        let scores = |table: &Table| {
            let outcome = Outcome::binary(rows.iter().map(|&row| codes[row] == 1));
            let model = panel
                .fit(&Dataset::new(table.take(&rows)?, outcome)?)?
                .model;
            Ok::<_, Error>(model.predict(table)?.scores.remove(0))
        };
        let expected = scores(&whole)?;
        assert!(expected.iter().any(|&score| score != expected[0]));
        for table in &tables {
            let found = scores(table)?;
            assert!(
                found
                    .iter()
                    .zip(&expected)
                    .all(|(a, b)| (a - b).abs() < 1e-6)
            );
        }
    }
    Ok(())
}

#[test]
fn a_sparse_table_out_of_order_is_refused() {
    let mut columns = compressed(Array2::from_elem((2, 3), 1).view());
    columns.positions.to_mut().swap(0, 1);
    assert!(Table::of_sparse_columns(columns).is_err());
}
