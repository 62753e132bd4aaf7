//! The crate's errors, with Python's keywords and the command's options.

use sparsemark::{Error, TextFault};

/// The crate's name for a setting, and the keyword that sets it.
const KEYWORDS: &[(&str, &str)] = &[
    ("row weights", "sample_weight"),
    ("the penalty factors", "penalty_factor"),
    ("the component weights", "component_weights"),
    ("the folds", "cv"),
    ("the repeats of the folds", "cv_repeats"),
    ("the input range", "input_range"),
    ("the bandwidth exponent", "bandwidth_exponent"),
    ("the lower limits", "lower_limits"),
    ("the upper limits", "upper_limits"),
    ("the codes for missing", "missing_values"),
    ("the coefficients", "coef"),
];

fn keyword(name: &str) -> Option<&'static str> {
    KEYWORDS
        .iter()
        .find(|(own, _)| *own == name)
        .map(|&(_, keyword)| keyword)
}

/// How to do in Python, and in the command, what the error's remedy says.
fn hint(error: &Error) -> Option<String> {
    let hint = match error {
        Error::MissingCode { code, .. } => {
            return Some(format!(
                "missing_values=[{code}] (--missing-values={code}), or missing_values=[] (--missing-values none)"
            ));
        }
        Error::OutcomeAsMarker(_) => {
            "give the outcome by its name or use --exclude, or name it in trust=… (--trust)"
        }
        Error::AssumedCase(_) => "positive=… (--positive)",
        Error::IdentifierAsMarker(_) => {
            "use --id on the command line, or name it in trust=… (--trust)"
        }
        Error::Text {
            fault: TextFault::NotANumber,
            ..
        } => "missing_values=… (--missing-values), or a cast to pl.Categorical (--categorical)",
        Error::Text {
            fault: TextFault::BelowLimit,
            ..
        } => "for instance, fit with below_limit='half' (--below-limit half)",
        Error::Text {
            fault: TextFault::AboveLimit,
            ..
        } => "for instance, fit with above_limit='limit' (--above-limit limit)",
        _ => return None,
    };
    Some(hint.to_owned())
}

pub fn message(mut error: Error) -> String {
    match &mut error {
        Error::Setting { name, .. } | Error::Length { name, .. } => {
            *name = keyword(name).unwrap_or(name)
        }
        Error::Missing { column, .. } | Error::Value { column, .. } if column == "row weights" => {
            *column = "sample_weight".to_owned();
        }
        _ => {}
    }
    match hint(&error) {
        Some(hint) => format!("{error}: {hint}"),
        None => error.to_string(),
    }
}

/// Serde's complaint about the setting at `path`, with Python's keyword and types.
pub fn in_python_words(path: &str, cause: &str) -> String {
    let is_keyword = |part: &&str| {
        part.starts_with(char::is_alphabetic) && !["fixed", "given", "value"].contains(part)
    };
    let name = match path
        .split(['.', '['])
        .rfind(is_keyword)
        .unwrap_or("a setting")
    {
        "exponent" => "bandwidth_exponent",
        "intercept" => "fit_intercept",
        "range" => "input_range",
        "weights" => "component_weights",
        name => name,
    };
    let wanted = match cause.rsplit_once(", expected ").map(|parts| parts.1) {
        Some("f64") => "a number",
        Some("usize" | "u64") => "a whole number of at least 0",
        Some("a boolean") => "True or False",
        Some("a sequence") => "a list",
        Some("a tuple of size 2") => "a pair of numbers",
        _ if cause.starts_with("unknown") => {
            return format!(
                "{name}: {}",
                cause
                    .replace("unknown variant", "there is no")
                    .replace("unknown field", "there is no")
            );
        }
        _ => "the name of one of its choices",
    };
    format!("{name} must be {wanted}")
}
