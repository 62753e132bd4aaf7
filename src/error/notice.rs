//! What a fit wants its user to know.

use std::fmt;

/// A message names no more columns than this.
const MOST_NAMED: usize = 10;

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
    /// The only cut-off that holds a floor gives every training row the same call.
    TrivialRule,
    /// The held-out measure was still improving at the end of an automatic path.
    PathTooShort,
    /// This many fits along the paths stopped before they met the tolerance.
    StoppedShort(usize),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fn some<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
            let shown: Vec<_> = items.iter().take(MOST_NAMED).map(show).collect();
            let more = items.len() - shown.len();
            shown.join(", ")
                + &if more > 0 {
                    format!(" and {more} more")
                } else {
                    String::new()
                }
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
            Self::TrivialRule => f.write_str(
                "to hold its floor, the rule gives every training row the same call. Ask for less, or add markers with more values",
            ),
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
