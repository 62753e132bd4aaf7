//! Which of a model's levels a label means. `sparsemark._spelling` mirrors this for Polars expressions.

use unicode_normalization::UnicodeNormalization;

/// The one level that differs from `label` only in how its accents are composed or its number is spelt.
///
/// Leading zeros are overlooked last, since `01` and `1` may be two levels.
pub(super) fn alike(label: &str, levels: &[String]) -> Option<usize> {
    [plain, unpadded].into_iter().find_map(|spell| {
        let wanted = spell(label);
        let mut places = (0..levels.len()).filter(|&place| spell(&levels[place]) == wanted);
        let first = places.next();
        if places.next().is_none() { first } else { None }
    })
}

/// With accents composed, and without the zeros that end a fraction.
fn plain(label: &str) -> String {
    if is_decimal(label) && label.contains('.') {
        return label.trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    label.nfc().collect()
}

/// As `plain`, and without the plus sign and the zeros that start a number.
fn unpadded(label: &str) -> String {
    let label = plain(label);
    if !is_decimal(&label) {
        return label;
    }
    let sign = if label.starts_with('-') { "-" } else { "" };
    let digits = label.trim_start_matches(['+', '-', '0']);
    let units = if digits.is_empty() || digits.starts_with('.') {
        "0"
    } else {
        ""
    };
    format!("{sign}{units}{digits}")
}

/// Exponents do not count: `1E3` is as likely a well of a plate.
fn is_decimal(label: &str) -> bool {
    let unsigned = label.strip_prefix(['+', '-']).unwrap_or(label);
    unsigned
        .splitn(2, '.')
        .all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
