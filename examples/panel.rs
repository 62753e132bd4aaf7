//! Fits a panel of at most two markers, judges it on new rows, and saves it.
//!
//! Run it with `cargo run --release --example panel`.

use sparsemark::measure::{Confusion, Roc};
use sparsemark::ndarray::{Array2, s};
use sparsemark::{Dataset, Method, Outcome, Panel, Shrinkage, Table, Youden};

fn main() -> sparsemark::Result<()> {
    // 300 patients and 50 markers. Cases are those with much more of m3 than of m7, give or take.
    let noise = |seed: usize| ((seed as f64 * 12.9898).sin() * 43758.5453).fract();
    let x = Array2::from_shape_fn((300, 50), |(i, j)| 5.0 + noise(1 + 50 * i + j));
    let is_case: Vec<bool> = (0..300).map(|i| x[[i, 3]] - x[[i, 7]] + 0.4 * noise(20_000 + i) > 0.2).collect();
    let names = || (0..50).map(|j| format!("m{j}"));

    let train = Table::new(x.slice(s![..200, ..]))?.with_names(names())?;
    let data = Dataset::new(train, Outcome::binary(is_case[..200].iter().copied()))?;
    let method = Youden { shrinkage: Shrinkage { max_markers: Some(2), ..Shrinkage::default() }, ..Youden::default() };
    let panel = method.fit(&data)?.panel()?;
    println!("{panel}");

    let scores = panel.predict(&Table::new(x.slice(s![200.., ..]))?.with_names(names())?)?.scores.swap_remove(0);
    let table = Confusion::at(&is_case[200..], &scores, panel.cutoff().unwrap_or_default())?;
    println!(
        "on new rows: AUC {:.3}, Youden index {:.3?}",
        Roc::new(&is_case[200..], &scores)?.auc(),
        table.youden(0.5)
    );

    let path = std::env::temp_dir().join("panel.json");
    panel.save(&path)?;
    assert_eq!(Panel::load(&path)?, panel);
    Ok(())
}
