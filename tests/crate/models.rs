//! The saved models in `tests/models` must open in every later release. Never write them again.

use proptest::prelude::*;
use sparsemark::ndarray::Array2;
use sparsemark::{Dataset, Error, Method, Model, Outcome, Reading, Table, Youden};

fn saved() -> Vec<String> {
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models/v1")).unwrap();
    let mut paths: Vec<_> = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "json")
        .collect();
    paths.sort();
    paths
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
fn saved_models_open_and_round_trip_bit_for_bit() {
    let path = tempfile::tempdir().unwrap();
    assert!(saved().len() >= 10);
    for json in saved() {
        let model = Model::from_json(&json).unwrap();
        model.save(path.path().join("model.json")).unwrap();
        assert_eq!(Model::load(path.path().join("model.json")).unwrap(), model);
    }
    assert_eq!(std::fs::read_dir(path.path()).unwrap().count(), 1);
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let newer = saved()[0].replace("\"format_version\": 1", "\"format_version\": 99");
    assert!(
        Model::from_json(newer)
            .unwrap_err()
            .to_string()
            .contains("Upgrade")
    );
}

proptest! {
    #![proptest_config(super::seeded(400))]

    #[test]
    fn damage_is_refused_unless_it_changes_nothing(file: prop::sample::Index, at: prop::sample::Index, byte in b' '..=b'z', cut: bool) {
        let json = file.get(&saved()).clone();
        let mut damaged = json.trim_end().as_bytes().to_vec();
        let at = at.index(damaged.len());
        if cut { damaged.truncate(at) } else { damaged[at] = byte }
        match Model::from_json(damaged) {
            Ok(model) => prop_assert!(!cut && model == Model::from_json(&json).unwrap()),
            Err(error) => prop_assert!(matches!(error, Error::Model(_))),
        }
    }

    #[test]
    fn any_cutoff_survives_a_file(cutoff in prop::num::f64::ANY.prop_filter("a number", |cutoff| !cutoff.is_nan())) {
        let panel = saved().iter().find_map(|json| Model::from_json(json).unwrap().with_cutoff(cutoff).ok()).unwrap();
        let read = Model::from_json(panel.to_json().unwrap()).unwrap();
        prop_assert_eq!(read.constant_cutoff().map(f64::to_bits), Some(cutoff.to_bits()));
    }
}

#[test]
fn serde_alone_makes_the_checks_of_a_file() {
    let model = Model::from_json(&saved()[0]).unwrap();
    let mut fields = serde_json::to_value(&model).unwrap();
    assert_eq!(
        serde_json::from_value::<Model>(fields.clone()).unwrap(),
        model
    );
    fields["predictors"] = serde_json::json!([]);
    assert!(
        serde_json::from_value::<Model>(fields)
            .unwrap_err()
            .to_string()
            .contains("number of formulas")
    );
}

#[test]
fn a_model_reads_limits_and_codes_and_takes_logs_as_its_fit_did() {
    let x = Array2::from_shape_fn((60, 1), |(row, _)| {
        if row == 30 {
            -999.0
        } else {
            (row as f64 / 10.0).exp()
        }
    });
    let table = Table::new(x.view())
        .unwrap()
        .with_text(0, [(0, "<1"), (59, "> 300")])
        .unwrap();
    let reading = Reading {
        below_limit: Some(0.5),
        above_limit: Some(2.0),
        missing_numbers: vec![-999.0],
        ..Reading::default()
    };
    let data = Dataset::new(table, Outcome::binary((0..60).map(|row| row >= 40))).unwrap();
    assert!(matches!(
        Youden::default().fit(&data),
        Err(Error::Text {
            row: 0,
            count: 2,
            ..
        })
    ));
    let fit = Youden::default()
        .fit(&data.with_reading(reading).unwrap().with_median_imputation())
        .unwrap();

    let new = Array2::from_shape_vec((5, 1), vec![0.0, -3.0, -999.0, 0.0, 0.0]).unwrap();
    let new = Table::new(new.view())
        .unwrap()
        .with_text(0, [(3, "<4"), (4, ">1000")])
        .unwrap();
    let median = 2.9f64.exp();
    for (found, expected) in fit.model.transform(&new).unwrap()[0]
        .iter()
        .zip([0.25, 0.25, median, 2.0, 2000.0])
    {
        assert!((found - f64::ln(expected)).abs() < 1e-14);
    }
    assert_eq!(
        fit.panel().unwrap().calls(&new).unwrap(),
        [Some(false), Some(false), None, Some(false), Some(true)]
    );
    assert_eq!(fit.model_at(fit.cv.chosen).unwrap(), fit.model);
}
