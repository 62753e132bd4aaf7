//! A variant for each cause.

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
        "column '{column}' has {code} in {count} of its rows (first in row {}), far outside its other values, so that looks like a code for a missing value. Declare it, or say that there are no codes",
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
        "column '{0}' is the outcome again, under the same or other labels, so it would predict perfectly. Leave it out, or trust it if it is a true marker"
    )]
    OutcomeAsMarker(String),
    /// A marker numbers the rows.
    #[error(
        "column '{0}' holds whole numbers that are all distinct and nearly consecutive, so it is an identifier. Leave it out, or trust it if it is a true marker"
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
    /// Two columns have this name.
    #[error("two columns are called '{0}'. Rename one")]
    RepeatedColumn(String),
    /// A table is too small for any fit.
    #[error(
        "a fit needs at least 2 samples and 1 marker, and the table has {rows} sample(s) and {columns} column(s)"
    )]
    TooFewCells {
        /// Its rows.
        rows: usize,
        /// Its columns.
        columns: usize,
    },
    /// A table, or a matrix derived from it, is too large.
    #[error(
        "{rows} rows by {columns} columns is past the limit of {limit} cells. Use fewer rows or columns"
    )]
    TooManyCells {
        /// Its rows.
        rows: usize,
        /// Its columns.
        columns: usize,
        /// The most cells.
        limit: usize,
    },
    /// The memory that the work needs could not be had.
    #[error(
        "{:.2} GB of memory could not be had. Use fewer rows, columns or threads, or a table in single precision",
        *bytes as f64 / 1e9
    )]
    OutOfMemory {
        /// What was asked for.
        bytes: usize,
    },
    /// A categorical column has too many levels.
    #[error(
        "column '{column}' has {levels} levels, past the limit of {limit}. Merge levels, or leave it out"
    )]
    TooManyLevels {
        /// The column's name.
        column: String,
        /// How many it has.
        levels: usize,
        /// The most.
        limit: usize,
    },
    /// The squares of this column overflow.
    #[error("column '{0}' is too large to standardise. Rescale it")]
    ColumnTooLarge(String),
    /// The squares of this column underflow.
    #[error("column '{0}' is too small to standardise. Rescale it")]
    ColumnTooSmall(String),
    /// Unstandardised columns are too unequal for the products of their rows.
    #[error("the columns differ too much in size for this method. Standardise them")]
    UnequalScales,
    /// The method needs another kind of outcome, which this describes.
    #[error("this method needs {0}")]
    OutcomeKind(&'static str),
    /// No training row has weight.
    #[error("every sample weight is zero in the training rows. Give some rows a positive weight")]
    NoWeight,
    /// No training row has this class.
    #[error(
        "the training rows have no row of class '{0}', and one class alone cannot be learnt. Add such rows, or use other folds or weights"
    )]
    AbsentClass(String),
    /// No training row has an event.
    #[error("the training rows have no event. Check the status column")]
    NoEvents,
    /// No row is known to be free of the event at the horizon.
    #[error(
        "the horizon {horizon} is past the follow-up, which ends at {longest}, so nobody is known to be free of the event by then. Give an earlier horizon, in the units of the times"
    )]
    HorizonPastFollowUp {
        /// The horizon.
        horizon: f64,
        /// The longest time.
        longest: f64,
    },
    /// A stratum whose rows are all censored or past their event before the horizon.
    #[error(
        "the horizon {horizon} is past the follow-up of the stratum '{stratum}', which ends at {longest}, so its risks are unknown. Give an earlier horizon, or merge that stratum with another"
    )]
    HorizonPastStratum {
        /// The horizon.
        horizon: f64,
        /// The stratum's name.
        stratum: String,
        /// Its longest time.
        longest: f64,
    },
    /// A model without a baseline hazard was asked for another horizon than its own.
    #[error(
        "only a Cox model can be taken to another horizon than it was fitted for. Leave the horizon out"
    )]
    OtherHorizon,
    /// No row has the event by this horizon.
    #[error("no row has the event by the horizon {0}. Give a later one, in the units of the times")]
    NoEventByHorizon(f64),
    /// A measure was asked of rows that are all cases, or all controls.
    #[error("the rows hold one class only. Both cases and controls are needed")]
    OneClass,
    /// A method that needs the spread within each class has a class of one row.
    #[error(
        "this method needs two training rows of each class in every fold, and here one class has 1 sample. Add rows, or give a single lam"
    )]
    LoneRow,
    /// There are too few units for any folds.
    #[error(
        "the number of {units} is {count}, and {asked} folds need at least 2, so that no fold trains on one class or none. Add rows, or give a single lam"
    )]
    TooFewForFolds {
        /// What was counted, such as "rows of class 'a'".
        units: String,
        /// How many there are.
        count: usize,
        /// The number of folds asked for.
        asked: usize,
    },
    /// A class has too few units for a random split.
    #[error(
        "a class has one row or group only, so it cannot be on both sides of a split. Add more"
    )]
    TooFewForSplit,
    /// A class has too few held-out units for any cut-off to hold its floor.
    #[error(
        "{name}={floor}{} takes at least {needed} {class}, and these rows count as {found}. Add {class}, or ask for less",
        confidence.map_or(String::new(), |confidence| format!(" with confidence={confidence}"))
    )]
    TooFewForFloor {
        /// The setting.
        name: &'static str,
        /// Its value.
        floor: f64,
        /// The confidence that was asked.
        confidence: Option<f64>,
        /// "cases" or "controls".
        class: &'static str,
        /// How many it takes.
        needed: usize,
        /// How many there are: groups count once, and weighted rows by their effective number.
        found: usize,
    },
    /// A floor was asked of a fit that makes no call between two classes.
    #[error(
        "min_specificity and min_sensitivity need a rule for two classes. Leave them out, or merge classes"
    )]
    FloorWithoutCutoff,
    /// A floor was asked of a fit whose settings run no folds.
    #[error(
        "min_specificity and min_sensitivity need held-out scores, and these settings run no folds. Tune by cross-validation"
    )]
    FloorWithoutFolds,
    /// A split trains on a row that it holds out, or on its group.
    #[error("a split holds out row {} and also trains on it or on its group. Give splits that keep them apart", row + 1)]
    LeakingSplit {
        /// The row, from 0.
        row: usize,
    },
    /// This measure has no value for any candidate.
    #[error("{0} is undefined on these folds at every lam. Use another scoring, or fewer folds")]
    UndefinedMeasure(String),
    /// The markers that are forced in are too many by themselves.
    #[error("{forced} markers are forced in, and max_markers is {most}. Raise it, or force fewer")]
    ForcedOverBudget {
        /// How many are forced in.
        forced: usize,
        /// The limit.
        most: usize,
    },
    /// Every listed λ gives too many markers.
    #[error(
        "every lam given has more markers than max_markers. Give larger values, or leave lam out"
    )]
    GridOverBudget,
    /// A column is numeric where the model has levels for it, or the reverse.
    #[error("column '{column}' was {kind} in the fit, and must be so here")]
    ColumnKind {
        /// The column's name.
        column: String,
        /// What it was in the fit.
        kind: &'static str,
    },
    /// A table without names is not as wide as that of the fit.
    #[error(
        "the model was fitted to an array of {expected} columns, and this one has {found}. Give the same columns in the same order"
    )]
    Width {
        /// The columns of the fit.
        expected: usize,
        /// The columns given.
        found: usize,
    },
    /// Two models cannot be joined, since they prepare this column differently.
    #[error(
        "two parts of the rule read column '{0}' in different ways. Give both the same rules for it, and no transform"
    )]
    ConflictingInputs(String),
    /// A cut-off was asked of a model that has none.
    #[error("only a model of two classes has a cut-off")]
    NoCutoff,
    /// A risk was asked of a rule that has none.
    #[error(
        "this rule gives no risk, since no folds were run to calibrate one. Fit it again with folds, such as cv=5"
    )]
    NoRisk,
    /// A prevalence was given for a rule whose case nobody named.
    #[error(
        "a prevalence is that of the cases, and this fit only assumed that they are '{0}'. Fit again, and say which class is the case"
    )]
    AssumedCase(String),
    /// A Cox model was asked for risks at a prevalence.
    #[error(
        "a Cox model's risks come from its baseline hazard, and cannot be moved to a prevalence. Leave it out"
    )]
    AbsoluteRisk,
    /// A model of an earlier format was asked for risks at another prevalence.
    #[error("this model does not record the prevalence that its risks are for. Fit it again")]
    NoPrevalence,
    /// Survival curves were asked of another kind of model.
    #[error("only a Cox model has survival curves")]
    NoSurvivalCurves,
    /// Survival curves were asked of a step of a path.
    #[error("a step of a path has no baseline hazard. Fit at its λ")]
    NoBaseline,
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
    #[error("Correct those cells, declare words that mean missing, or make the column categorical")]
    NotANumber,
    /// It is below a limit, and there is no rule for that.
    #[error("Choose a rule for results below a detection limit")]
    BelowLimit,
    /// It is above a limit, and there is no rule for that.
    #[error("Choose a rule for results above the range")]
    AboveLimit,
    /// Its limit is zero or negative, so that a multiple would be on the wrong side.
    #[error(
        "A multiple of a limit that is not positive would cross it. The rule 'limit' works on any scale"
    )]
    LimitNotPositive,
}
