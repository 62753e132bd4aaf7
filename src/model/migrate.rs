//! Brings the models of earlier format versions up to date. They score as they did.

use std::collections::HashSet;

use serde_json::{Value, json};

/// The version that is written.
pub(super) const FORMAT_VERSION: u64 = 4;

/// Rewrites the `model` of a file of this `version`. What is malformed is left for the reader to refuse.
pub(super) fn migrate(model: &mut Value, version: u64) {
    if version < 2 {
        to_version_2(model);
    }
    if version < 3 {
        to_version_3(model);
    }
    // Version 4 added each input's `nearest_codes`, which may be absent.
}

/// Version 2 had no training ranges, and one baseline hazard within its output. Other new fields may be absent.
fn to_version_3(model: &mut Value) -> Option<()> {
    let fields = model.as_object_mut()?;
    fields.insert("ranges".to_owned(), json!({}));
    let curve = fields
        .get_mut("output")?
        .as_object_mut()?
        .remove("baseline")?;
    if curve != json!([]) {
        fields.insert("baseline".to_owned(), json!({ "curves": [curve] }));
    }
    Some(())
}

/// Version 1 had one rule for detection limits, no scales or roles, and no limit on imputation.
fn to_version_2(model: &mut Value) -> Option<()> {
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let scored: HashSet<u64> = items(&model["predictors"])
        .iter()
        .flat_map(|formula| items(&formula["terms"]))
        .flat_map(|term| items(&term["factors"]))
        .filter_map(|factor| factor["input"].as_u64())
        .collect();
    let fields = model.as_object_mut()?;
    let below_limit = fields.remove("below_limit");
    fields.insert("width".to_owned(), Value::Null);
    fields.insert("limits_imputation".to_owned(), json!(false));
    for (input, position) in fields
        .get_mut("inputs")?
        .as_array_mut()?
        .iter_mut()
        .zip(0..)
    {
        let input = input.as_object_mut()?;
        input.insert(
            "role".to_owned(),
            json!(if scored.contains(&position) {
                "marker"
            } else {
                "covariate"
            }),
        );
        input.insert("reading".to_owned(), json!({ "below_limit": below_limit }));
        input.insert("scale".to_owned(), json!({}));
    }
    let output = fields.get_mut("output")?.as_object_mut()?;
    if output.get("kind")? == "binary" {
        output.insert("low_is_positive".to_owned(), json!(false));
        output.insert("is_case_assumed".to_owned(), json!(false));
    }
    Some(())
}
