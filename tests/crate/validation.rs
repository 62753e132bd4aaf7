//! `validate` against fits and measures made by hand on its splits.

use sparsemark::measure::Roc;
use sparsemark::ndarray::{Array2, Axis};
use sparsemark::validation::{Assessment, Overlap, Resampling, validate_with};
use sparsemark::{
    Control, Dataset, Glm, Method, Outcome, Shrinkage, Table, Tuning, Youden, evaluate, stability,
    validate,
};

fn noise(seed: usize) -> f64 {
    ((seed as f64 * 12.9898).sin() * 43758.5453).fract()
}

#[test]
fn each_split_is_a_fresh_fit_measured_on_its_own_rows() {
    let x = Array2::from_shape_fn((80, 6), |(i, j)| noise(1 + 6 * i + j));
    let is_case = |rows: &[usize]| {
        rows.iter()
            .map(|&i| x[[i, 0]] + noise(999 + i) > 0.0)
            .collect::<Vec<_>>()
    };
    let all: Vec<usize> = (0..80).collect();
    let data = Dataset::new(
        Table::new(x.view()).unwrap(),
        Outcome::binary(is_case(&all)),
    )
    .unwrap();
    let method = Glm {
        tuning: Tuning::fixed(0.02),
        ..Glm::default()
    };
    let check = validate(&method, &data).unwrap();

    let mut total = 0.0;
    for each in &check.plan.splits {
        let train = x.select(Axis(0), &each.split.train);
        let test = x.select(Axis(0), &each.split.test);
        let part = Dataset::new(
            Table::new(train.view()).unwrap(),
            Outcome::binary(is_case(&each.split.train)),
        )
        .unwrap();
        let found = method
            .fit(&part)
            .unwrap()
            .model
            .predict(&Table::new(test.view()).unwrap())
            .unwrap();
        total += Roc::new(&is_case(&each.split.test), &found.scores[0])
            .unwrap()
            .auc();
    }
    let auc = check.estimate("auc").unwrap();
    assert!((auc.estimate.unwrap() - total / 25.0).abs() < 1e-12);
    assert!(auc.lower < auc.estimate && auc.estimate < auc.upper);
}

#[test]
fn groups_stay_together_and_offsets_reach_the_held_out_rows() {
    let x = Array2::from_shape_fn((60, 3), |(i, j)| noise(1 + 3 * i + j));
    let offset: Vec<f64> = (0..60).map(|i| 50.0 * noise(500 + i)).collect();
    let outcome = Outcome::numeric((0..60).map(|i| offset[i] + x[[i, 1]]));
    let data = Dataset::new(Table::new(x.view()).unwrap(), outcome)
        .unwrap()
        .with_groups((0..60).map(|i| i / 3).collect())
        .unwrap()
        .with_offset("known", offset)
        .unwrap();
    let method = Glm {
        tuning: Tuning::fixed(0.0),
        ..Glm::default()
    };
    let resampling = Resampling {
        test_size: Some(0.25),
        repeats: Some(4),
        ..Resampling::default()
    };
    let check = validate_with(
        &method,
        &data,
        &resampling,
        Assessment::default(),
        &Control::default(),
    )
    .unwrap();
    assert!(check.estimate("rmse").unwrap().estimate.unwrap() < 1e-6);
    for each in &check.plan.splits {
        assert_eq!(each.split.test.len(), 15);
        assert!(
            each.split
                .test
                .chunks(3)
                .all(|rows| rows[0] / 3 == rows[2] / 3)
        );
    }
}

#[test]
fn overlapping_splits_get_nadeau_and_bengio_s_error() {
    // The variance is 1, the error √(1/3 + 1/4), and t at two degrees of freedom 4.302653.
    let found = Overlap {
        test_ratio: 0.25,
        level: 0.95,
    }
    .mean(&[1.0, 2.0, 3.0]);
    assert!((found.reach - 4.302_653 * (7.0f64 / 12.0).sqrt()).abs() < 1e-6);
}

#[test]
fn a_locked_rule_with_a_floor_is_measured_as_it_calls() {
    let study = |first: usize| {
        let x = Array2::from_shape_fn((300, 4), |(i, j)| noise(first + 4 * i + j));
        let is_case: Vec<bool> = (0..300)
            .map(|i| x[[i, 0]] + noise(first + 9999 + i) > 0.0)
            .collect();
        (x, is_case)
    };
    let (x, is_case) = study(1);
    let mut method = Youden::default();
    method.tuning.floors.min_specificity = Some(0.9);
    let data = Dataset::new(Table::new(x.view()).unwrap(), Outcome::binary(is_case)).unwrap();
    let panel = method.fit(&data).unwrap().panel().unwrap();

    let (x, is_case) = study(50_000);
    let table = Table::new(x.view()).unwrap();
    let calls = panel.calls(&table).unwrap();
    let controls: Vec<bool> = (0..300)
        .filter(|&i| !is_case[i])
        .map(|i| calls[i].unwrap())
        .collect();
    let specificity =
        controls.iter().filter(|&&called| !called).count() as f64 / controls.len() as f64;
    let cohort = Dataset::new(table, Outcome::binary(is_case)).unwrap();
    let found = evaluate(&panel, &cohort, Assessment::default()).unwrap();
    let value = |name: &str| {
        found
            .iter()
            .find(|each| each.measure == name)
            .unwrap()
            .estimate
            .unwrap()
    };
    assert!((value("specificity") - specificity).abs() < 1e-12);
    assert!((0.85..0.97).contains(&specificity));
    assert!((0.7..1.4).contains(&value("calibration_slope")));
}

#[test]
fn stability_finds_the_true_markers_and_counts_an_assay_once() -> sparsemark::Result<()> {
    let (x, outcome) = crate::fits::sample(200, 30);
    let data = Dataset::new(Table::new(x.view())?, outcome)?;
    let steady = |assays: Vec<Vec<usize>>| {
        let shrinkage = Shrinkage {
            assays,
            ..Shrinkage::default()
        };
        let panel = Youden {
            shrinkage,
            ..Youden::default()
        };
        stability(&panel, &data, Default::default(), &Control::default())
    };
    let apart = steady(Vec::new())?;
    let is_found = |&j: &usize| apart[j].q_value.is_some_and(|q| q <= 0.1);
    assert_eq!((0..30).filter(is_found).collect::<Vec<_>>(), [1, 2]);
    // Two discoveries halve the least q-value that ten shuffles allow, and one does not.
    assert_eq!(apart[1].q_value, Some(0.05));
    let together = steady(vec![vec![1, 2]])?;
    assert_eq!(together[1], together[2]);
    assert_eq!(together[1].q_value, Some(0.1));
    Ok(())
}
