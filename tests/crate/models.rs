//! The saved models in `tests/models` must open in every later release. Never write them again.

use proptest::prelude::*;
use sparsemark::{Error, Model};

fn saved() -> Vec<String> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models/v1")).unwrap();
    let mut paths: Vec<_> =
        folder.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "json").collect();
    paths.sort();
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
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
    let newer = saved()[0].replace("\"format_version\": 1", "\"format_version\": 2");
    assert!(Model::from_json(newer).unwrap_err().to_string().contains("Upgrade"));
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
