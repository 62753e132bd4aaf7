//! Fits a panel of at most two markers, validates it, and saves it.
//!
//! Run it with `cargo run --release --example panel`.

use sparsemark::ndarray::Array2;
use sparsemark::{Dataset, Outcome, Panel, Shrinkage, Table, Youden, validate};

fn main() -> sparsemark::Result<()> {
    // 300 patients and 50 markers. Cases are those with much more of m3 than of m7, give or take.
    let noise = |seed: usize| ((seed as f64 * 12.9898).sin() * 43758.5453).fract();
    let x = Array2::from_shape_fn((300, 50), |(i, j)| 5.0 + noise(1 + 50 * i + j));
    let is_case: Vec<bool> = (0..300)
        .map(|i| x[[i, 3]] - x[[i, 7]] + 0.4 * noise(20_000 + i) > 0.2)
        .collect();

    let table = Table::new(x.view())?.with_names((0..50).map(|j| format!("m{j}")))?;
    let data = Dataset::new(table, Outcome::binary(is_case))?;
    let shrinkage = Shrinkage {
        max_markers: Some(2),
        ..Shrinkage::default()
    };
    let check = validate(
        &Youden {
            shrinkage,
            ..Youden::default()
        },
        &data,
    )?;
    let panel = check.fit.panel()?;
    println!("{panel}\n\n{check}");

    let path = std::env::temp_dir().join("panel.json");
    panel.save(&path)?;
    assert_eq!(Panel::load(&path)?, panel);
    Ok(())
}
