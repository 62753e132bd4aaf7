//! What can go wrong, and what a fit wants its user to know.

use std::fmt;

/// The result of any fallible operation of this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation was refused. Rows in messages count from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("{name} must be {allowed}, not {found}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it may be.
        allowed: &'static str,
        /// What it was.
        found: String,
    },
    /// An input has the wrong number of entries.
    #[error("the length of {name} is {found}, and must be {expected}")]
    Length {
        /// The input.
        name: &'static str,
        /// The number needed.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// A column holds NaN.
    #[error(
        "column '{column}' has {count} missing values (null or NaN; first in row {}). Drop those rows or impute them",
        row + 1
    )]
    Missing {
        /// The column's name.
        column: String,
        /// How many values are missing.
        count: usize,
        /// The first such row, from 0.
        row: usize,
    },
    /// A column holds a value that cannot be used.
    #[error("column '{column}' has the value {value:?} in row {}. {remedy}", row + 1)]
    Value {
        /// The column's name.
        column: String,
        /// The row, from 0.
        row: usize,
        /// The value.
        value: f64,
        /// What to do.
        remedy: &'static str,
    },
    /// A numeric column holds text that its rules cannot read.
    #[error("column '{column}' holds numbers, but has text in {count} of {rows} rows ('{text}' in row {}). {fault}", row + 1)]
    Text {
        /// The column's name.
        column: String,
        /// The first such row, from 0.
        row: usize,
        /// Its text.
        text: String,
        /// How many cells cannot be read.
        count: usize,
        /// How many rows the table has.
        rows: usize,
        /// What is wrong with the first.
        fault: TextFault,
    },
    /// A column holds a number that looks like a code for a missing value, and nobody has said whether it is.
    #[error(
        "column '{column}' has {code} in {count} of its rows (first in row {}), far outside its other values, so that looks like a code for a missing value. Declare it with missing_values=[{code}] (--missing-values={code}), or say that there are no codes with missing_values=[] (--missing-values none)",
        row + 1
    )]
    MissingCode {
        /// The column's name.
        column: String,
        /// The first row with it, from 0.
        row: usize,
        /// The number.
        code: f64,
        /// How many rows have it.
        count: usize,
    },
    /// A marker repeats the outcome.
    #[error(
        "column '{0}' is the outcome again, under the same or other labels, so it would predict perfectly. Leave it out (--exclude on the command line), or give the outcome by its name. If it is a true marker, name it in trust=… (--trust)"
    )]
    OutcomeAsMarker(String),
    /// A marker numbers the rows.
    #[error(
        "column '{0}' holds whole numbers that are all distinct and nearly consecutive, so it is an identifier. Leave it out (--id on the command line). If it is a true marker, name it in trust=… (--trust)"
    )]
    IdentifierAsMarker(String),
    /// A column was asked for by a name that the table lacks.
    #[error("the table has no column '{0}'. Add it, or check its spelling")]
    UnknownColumn(String),
    /// A categorical column has a level that the model was not fitted on.
    #[error("column '{column}' has the level '{level}' in row {}, which the model has not seen. Correct it, or fit again with that level", row + 1)]
    UnseenLevel {
        /// The column's name.
        column: String,
        /// The level.
        level: String,
        /// The first row with it, from 0.
        row: usize,
    },
    /// The rows cannot support what was asked, such as one class only.
    #[error("{0}")]
    Unsupported(String),
    /// A saved model is damaged or too new.
    #[error("not a usable sparsemark model: {0}")]
    Model(String),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// [`Control::cancel`](crate::Control::cancel) was called.
    #[error("the fit was cancelled")]
    Cancelled,
}

/// Why a cell of text cannot be read as a number.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TextFault {
    /// It is a word.
    #[error(
        "Correct those cells, or declare words that mean missing with missing_values=… (--missing-values). If the column holds categories, cast it to pl.Categorical (--categorical)"
    )]
    NotANumber,
    /// It is below a limit, and there is no rule for that.
    #[error("Choose a rule for results below a detection limit, such as below_limit='half' (--below-limit half)")]
    BelowLimit,
    /// It is above a limit, and there is no rule for that.
    #[error("Choose a rule for results above the range, such as above_limit='limit' (--above-limit limit)")]
    AboveLimit,
    /// Its limit is zero or negative, so that a multiple would be on the wrong side.
    #[error("A multiple of a limit that is not positive would cross it. The rule 'limit' works on any scale")]
    LimitNotPositive,
}

/// Refuses a setting unless `holds`. State the valid range, so that NaN fails too.
pub(crate) fn require(holds: bool, name: &'static str, allowed: &'static str, found: impl fmt::Debug) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Setting { name, allowed, found: format!("{found:?}") }) }
}

pub(crate) fn require_length(name: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Length { name, expected, found }) }
}

pub(crate) fn require_share(name: &'static str, value: f64) -> Result<()> {
    require(value > 0.0 && value < 1.0, name, "between 0 and 1", value)
}

pub(crate) fn require_non_negative(name: &'static str, value: f64) -> Result<()> {
    require((0.0..f64::INFINITY).contains(&value), name, "finite and at least 0", value)
}

/// Refuses NaN, infinities and numbers whose squares overflow.
pub(crate) fn require_finite(column: &str, values: &[f64]) -> Result<()> {
    let Some(row) = values.iter().position(|v| v.is_nan() || v.abs() > crate::data::LARGEST_VALUE) else {
        return Ok(());
    };
    let (column, value) = (column.to_owned(), values[row]);
    Err(if value.is_nan() {
        Error::Missing { column, count: values.iter().filter(|v| v.is_nan()).count(), row }
    } else {
        Error::Value { column, row, value, remedy: "Replace infinite or huge values, or drop those rows" }
    })
}

/// Something about the data that the fit handled, and that its user should know.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// These columns never vary, so their coefficients are zero.
    Constant(Vec<String>),
    /// Each pair is a column and the earlier one that it copies, up to units.
    Copies(Vec<(String, String)>),
    /// These columns hold distinct whole numbers in row order.
    Identifiers(Vec<String>),
    /// There were fewer units than folds.
    FewerFolds {
        /// What was counted, such as "rows of class 'a'".
        units: String,
        /// How many there are, and so how many folds were used.
        count: usize,
        /// The number of folds asked for.
        asked: usize,
    },
    /// This marker alone separates the classes of the training rows.
    Separation(String),
    /// Without a penalty the markers together separate the classes, so no coefficients are best.
    Unbounded,
    /// The folds chose the model without any marker.
    Empty,
    /// The held-out measure was still improving at the end of an automatic path.
    PathTooShort,
    /// This many fits along the paths stopped before they met the tolerance.
    StoppedShort(usize),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fn some<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
            let shown: Vec<_> = items.iter().take(10).map(show).collect();
            let more = items.len() - shown.len();
            shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
        }
        let quoted = |name: &String| format!("'{name}'");
        match self {
            Self::Constant(names) => write!(f, "constant columns get no coefficient: {}", some(names, quoted)),
            Self::Copies(pairs) => {
                write!(f, "copied columns add nothing: {}", some(pairs, |(a, b)| format!("'{a}' copies '{b}'")))
            }
            Self::Identifiers(names) => write!(
                f,
                "distinct whole numbers in row order look like an identifier, not a marker: {}. Leave such a column out of the fit",
                some(names, quoted)
            ),
            Self::FewerFolds { units, count, asked } => {
                write!(f, "there are only {count} {units}, so {count} folds are used and not {asked}")
            }
            Self::Separation(name) => write!(
                f,
                "'{name}' alone separates the classes perfectly in these rows. Only the penalty limits its coefficient, and new rows may not separate"
            ),
            Self::Unbounded => f.write_str(
                "the markers separate the classes perfectly, so at lam = 0 the coefficients have no finite best. Give a positive lam",
            ),
            Self::Empty => f.write_str("no marker was selected: on held-out rows none did better than a constant"),
            Self::PathTooShort => f.write_str(
                "the best fit is the last of the path, and a weaker penalty may do better still. Lower lam_min_ratio",
            ),
            Self::StoppedShort(count) => {
                write!(
                    f,
                    "{count} of the fits along the paths stopped short of the tolerance; the chosen fit's evidence says whether it did. Raise max_iter, tol or the smallest lam"
                )
            }
        }
    }
}
