//! Swaps panels with Python: `exchange OURS.json THEIRS.json`.
//!
//! It tunes a panel and saves it, loads the other, and prints the scores of both, a row to a line.

use sparsemark::ndarray::Array2;
use sparsemark::{Dataset, Method, Outcome, Panel, Table, Youden};

fn main() -> sparsemark::Result<()> {
    let [ours, theirs] = <[String; 2]>::try_from(std::env::args().skip(1).collect::<Vec<_>>())
        .map_err(|_| std::io::Error::other("give the file to save and the file to load"))?;
    let x = Array2::from_shape_fn((90, 6), |(i, j)| {
        ((i + 1) * (j + 3) * (i + j + 7) % 23) as f64
    });
    let table = Table::new(x.view())?;
    let data = Dataset::new(
        table.clone(),
        Outcome::binary((0..90).map(|i| x[[i, 1]] > x[[i, 4]])),
    )?;

    let own = Youden::default().fit(&data)?.panel()?;
    own.save(ours)?;
    let (own, other) = (own.predict(&table)?, Panel::load(theirs)?.predict(&table)?);
    for (own, other) in own.scores[0].iter().zip(&other.scores[0]) {
        println!("{own:?} {other:?}");
    }
    Ok(())
}
