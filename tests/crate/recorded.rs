//! Recorded values that only the crate exposes. The rest are checked through Python.

use serde_json::Value;
use sparsemark::model::Spline;
use sparsemark::{GroupPenalty, Kernel, consistency_factor};

/// A case's input rows and its expected values.
fn case(name: &str) -> (Vec<Vec<f64>>, Value) {
    let read = |file: &str| {
        std::fs::read_to_string(format!(
            "{}/tests/reference/{name}/{file}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
    };
    let rows = read("input.csv")
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect();
    (rows, serde_json::from_str(&read("expected.json")).unwrap())
}

#[track_caller]
fn assert_near(found: f64, expected: &Value, tolerance: f64) {
    assert!(
        (found - expected.as_f64().unwrap()).abs() <= tolerance,
        "{found} is not {expected}"
    );
}

#[test]
fn all_ten_kernels_match() {
    let (rows, expected) = case("kernels/grid");
    let kernels = expected["kernels"].as_object().unwrap();
    assert_eq!(kernels.len(), 10);
    for (name, values) in kernels {
        let kernel: Kernel = serde_json::from_value(name.as_str().into()).unwrap();
        for (at, row) in rows.iter().enumerate() {
            let (cdf, density) = kernel.evaluate(row[0]);
            assert_near(cdf, &values["cdf"][at], 1e-14);
            assert_near(density, &values["density"][at], 1e-14);
        }
    }
}

#[test]
fn the_pliable_operator_and_dual_norm_match() {
    let (rows, expected) = case("pliable/prox");
    for values in expected["values"].as_array().unwrap() {
        let penalty = GroupPenalty::Pliable {
            alpha: values["alpha"].as_f64().unwrap(),
        };
        for (at, mut block) in rows.iter().cloned().enumerate() {
            assert_near(penalty.dual_norm(&block), &values["dual_norm"][at], 1e-9);
            penalty.prox(&mut block, expected["parameters"]["t"].as_f64().unwrap());
            block
                .iter()
                .enumerate()
                .for_each(|(k, &b)| assert_near(b, &values["prox"][at][k], 1e-10));
        }
    }
}

#[test]
fn the_spline_kernel_matches() {
    let (rows, expected) = case("cosso/kernels");
    rows.iter().enumerate().for_each(|(at, row)| {
        assert_near(
            Spline::kernel(row[0], row[1]),
            &expected["continuous"][at],
            1e-12,
        )
    });
}

#[test]
fn the_consistency_factor_matches() {
    for name in ["robust/gaussian", "robust/gaussian-wide-lasso"] {
        let (rows, expected) = case(name);
        assert_near(
            consistency_factor(expected["h"].as_f64().unwrap() / rows.len() as f64),
            &expected["consistency_factor"],
            1e-12,
        );
    }
}
