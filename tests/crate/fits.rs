use proptest::prelude::*;
use sparsemark::ndarray::Array2;
use sparsemark::*;

pub fn noise(seed: usize) -> f64 {
    ((seed as f64 * 12.9898).sin() * 43758.5453).fract()
}

pub fn sample(rows: usize, columns: usize) -> (Array2<f64>, Outcome) {
    let x = Array2::from_shape_fn((rows, columns), |(i, j)| noise(1 + columns * i + j));
    let outcome =
        Outcome::binary((0..rows).map(|i| x[[i, 1]] - x[[i, 2]] + 0.5 * noise(900_000 + i) > 0.0));
    (x, outcome)
}

/// Every method that takes two classes, with this tuning.
fn methods(tuning: &Tuning) -> Vec<Box<dyn Method>> {
    let tuning = || tuning.clone();
    let small = Shrinkage {
        max_markers: Some(2),
        ..Shrinkage::default()
    };
    vec![
        Box::new(Youden {
            tuning: tuning(),
            ..Youden::default()
        }),
        Box::new(Youden {
            tuning: tuning(),
            shrinkage: small,
            covariates: vec![0],
            ..Youden::default()
        }),
        Box::new(Youden {
            tuning: tuning(),
            shrinkage: Penalty::HALF.into(),
            ..Youden::default()
        }),
        Box::new(Glm {
            tuning: tuning(),
            ..Glm::default()
        }),
        Box::new(Glm {
            tuning: tuning(),
            shrinkage: Penalty::MCP.into(),
            ..Glm::default()
        }),
        Box::new(Svm {
            tuning: tuning(),
            ..Svm::default()
        }),
        Box::new(Svm {
            tuning: tuning(),
            shrinkage: Penalty::SCAD.into(),
            ..Svm::default()
        }),
        Box::new(PenalisedAuc {
            tuning: tuning(),
            ..PenalisedAuc::default()
        }),
        Box::new(Pliable {
            tuning: tuning(),
            modifiers: vec![0],
            ..Pliable::default()
        }),
        Box::new(Cosso {
            tuning: tuning(),
            n_knots: 4,
            ..Cosso::default()
        }),
        Box::new(Trimmed {
            tuning: tuning(),
            n_starts: 10,
            ..Trimmed::default()
        }),
        Box::new(AdjustedCutoff {
            tuning: tuning(),
            marker: 1,
            ..AdjustedCutoff::default()
        }),
    ]
}

fn quick() -> Tuning {
    Tuning {
        n_lam: Some(12),
        folds: Folds::Count(3),
        ..Tuning::default()
    }
}

#[test]
fn every_method_finds_the_signal_with_the_same_bits_on_any_threads() {
    let (x, outcome) = sample(100, 16);
    let data = Dataset::new(Table::new(x.view()).unwrap(), outcome).unwrap();
    for method in methods(&quick()) {
        let [one, two, four] = [1, 2, 4].map(|threads| {
            method
                .fit_with(&data, &Control::with_threads(threads))
                .unwrap()
        });
        let names: Vec<&str> = one
            .model
            .inputs()
            .iter()
            .map(|input| input.name.as_str())
            .collect();
        assert!(
            names.contains(&"x1") && names.contains(&"x2"),
            "{}",
            one.model
        );
        for other in [two, four] {
            assert_eq!(other.model, one.model);
            assert_eq!(other.cv.curves[0].mean, one.cv.curves[0].mean);
        }
    }
}

#[test]
fn a_cancelled_fit_ends_and_a_finished_one_is_complete() {
    let (x, outcome) = sample(60, 8);
    let (data, control) = (
        Dataset::new(Table::new(x.view()).unwrap(), outcome).unwrap(),
        Control::default(),
    );
    Youden::default().fit_with(&data, &control).unwrap();
    assert!(matches!(control.progress(), (done, planned) if done == planned && done > 0));
    control.cancel();
    methods(&quick()).iter().for_each(|method| {
        assert!(matches!(
            method.fit_with(&data, &control),
            Err(Error::Cancelled)
        ))
    });
}

#[test]
fn a_watcher_is_called_on_the_calling_thread_and_can_cancel() {
    let (x, outcome) = sample(60, 30);
    let data = Dataset::new(Table::new(x.view()).unwrap(), outcome).unwrap();
    for threads in [1, 2] {
        let caller = std::thread::current().id();
        let control = Control::watched(threads, move |_, _| std::thread::current().id() != caller);
        let endless = Trimmed {
            n_starts: 1_000_000,
            ..Trimmed::default()
        };
        assert!(matches!(
            endless.fit_with(&data, &control),
            Err(Error::Cancelled)
        ));
    }
}

#[test]
fn errors_are_typed_and_name_their_cause() {
    let (mut x, outcome) = sample(20, 3);
    x[[4, 2]] = f64::NAN;
    let table = Table::new(x.view())
        .unwrap()
        .with_names(["a", "b", "c"])
        .unwrap();
    let data = Dataset::new(table, outcome).unwrap();
    assert!(
        matches!(Youden::default().fit(&data), Err(Error::Missing { column, count: 1, row: 4 }) if column == "c")
    );
    let refused = Youden {
        tuning: Tuning::fixed(f64::NAN),
        ..Youden::default()
    }
    .fit(&data);
    assert!(matches!(refused, Err(Error::Setting { name: "lam", .. })));
    assert!(
        Youden::default()
            .fit(&data.with_median_imputation())
            .is_ok()
    );
}

#[test]
fn folds_are_stratified_and_never_change_between_releases() {
    let outcome = Outcome::binary((0..12).map(|row| row < 3));
    let (splits, notice) = Folds::Count(5)
        .splits(&outcome, &[1.0; 12], None, 7)
        .unwrap();
    assert!(matches!(
        notice,
        Some(Notice::FewerFolds {
            count: 3,
            asked: 5,
            ..
        })
    ));
    assert_eq!(
        splits
            .into_iter()
            .map(|split| split.test)
            .collect::<Vec<_>>(),
        [[2, 5, 9, 10], [1, 3, 4, 11], [0, 6, 7, 8]]
    );
}

fn awkward() -> impl Strategy<Value = f64> {
    prop_oneof![8 => (0..3).prop_map(f64::from), 8 => -2.0..2.0, 1 => Just(1e12), 1 => Just(1e-200)]
}

proptest! {
    #![proptest_config(super::seeded(60))]

    #[test]
    fn tiny_awkward_tables_give_finite_scores_or_an_error(
        rows in prop::collection::vec((prop::array::uniform3(awkward()), any::<bool>(), 0..4), 2..14),
        lam in prop_oneof![Just(Lambda::Auto), Just(Lambda::Fixed(0.0)), Just(Lambda::Grid(vec![1e9, 0.01]))],
    ) {
        let x = Array2::from_shape_fn((rows.len(), 3), |(i, j)| rows[i].0[j]);
        let table = Table::new(x.view()).unwrap();
        let data = Dataset::new(table.clone(), Outcome::binary(rows.iter().map(|row| row.1))).unwrap();
        let Ok(data) = data.with_weights(rows.iter().map(|row| f64::from(row.2)).collect()) else {
            return Ok(());
        };
        for method in methods(&Tuning { lam, max_iter: Some(50), ..quick() }) {
            match method.fit(&data) {
                Ok(fit) => prop_assert!(fit.model.predict(&table).unwrap().scores[0].iter().all(|score| score.is_finite())),
                Err(error) => prop_assert!(matches!(error, Error::TooFewForFolds { .. } | Error::LoneRow | Error::AbsentClass(_) | Error::UndefinedMeasure(_)), "{error}"),
            }
        }
    }
}
