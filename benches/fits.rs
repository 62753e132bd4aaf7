//! The crate alone, on one thread: `cargo bench`. `width.py` and `features.py` time the other interfaces on the same tables.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use sparsemark::ndarray::{Array2, ShapeBuilder};
use sparsemark::{
    Control, Cosso, Dataset, Glm, Method, Outcome, PenalisedAuc, Pliable, Shrinkage, Svm, Table,
    Trimmed, Youden,
};

fn fits(criterion: &mut Criterion) {
    let noise = |seed: usize| ((seed as f64 * 12.9898).sin() * 43758.5453).fract();
    let five = Shrinkage {
        max_markers: Some(5),
        ..Shrinkage::default()
    };
    let panel = Youden {
        shrinkage: five.clone(),
        ..Youden::default()
    };
    let mut floor = panel.clone();
    floor.tuning.floors.min_specificity = Some(0.9);
    let balance = Youden {
        covariates: vec![0],
        balance: true,
        ..panel.clone()
    };
    let capped = Glm {
        shrinkage: five,
        ..Glm::default()
    };
    let relaxed = Glm {
        relax: true,
        ..Glm::default()
    };
    let methods: [(&str, &dyn Method); 12] = [
        ("panel", &panel),
        ("floor", &floor),
        ("balance", &balance),
        ("capped logistic", &capped),
        ("relaxed", &relaxed),
        ("youden", &Youden::default()),
        ("logistic", &Glm::default()),
        ("svm", &Svm::default()),
        ("auc", &PenalisedAuc::default()),
        (
            "pliable",
            &Pliable {
                modifiers: vec![0],
                ..Pliable::default()
            },
        ),
        ("cosso", &Cosso::default()),
        ("trimmed", &Trimmed::default()),
    ];
    // The last two take seconds on the larger tables, too long for ten samples.
    for (rows, columns, count) in [
        (150, 20, 12),
        (120, 5000, 10),
        (400, 400, 10),
        (20_000, 30, 10),
    ] {
        let x = Array2::from_shape_fn((rows, columns).f(), |(i, j)| {
            noise(1 + columns * i + j) + 2.0 * noise(7_000_000 + i)
        });
        let outcome = Outcome::binary((0..rows).map(|i| {
            2.0 * x[[i, 1]] - x[[i, 2]] - x[[i, 3]] / 2.0 + 2.0 * noise(9_000_000 + i) > 0.0
        }));
        let data = Table::new(x.view())
            .and_then(|table| Dataset::new(table, outcome))
            .expect("a valid table");
        let mut group = criterion.benchmark_group(format!("{rows}x{columns}"));
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group
            .warm_up_time(Duration::from_millis(100))
            .measurement_time(Duration::from_millis(500));
        for (name, method) in &methods[..count] {
            group.bench_function(*name, |bencher| {
                bencher.iter(|| method.fit_with(&data, &Control::with_threads(1)))
            });
        }
    }
}

criterion_group!(benches, fits);
criterion_main!(benches);
