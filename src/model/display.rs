//! Models as formulas. Numbers are printed in full, so that the text reproduces every call.

use std::fmt::{self, Display, Formatter};

use super::{Baseline, Factor, Formula, Input, Link, Model, Output};
use crate::data::{Reading, Role};

/// Terms line up after the name of their formula, unless that would push them off the page.
const DEEPEST_INDENT: usize = 80;
/// Matched sets can number thousands.
const MOST_STRATA: usize = 20;

impl Model {
    fn write_formula(&self, f: &mut Formatter, name: &str, formula: &Formula) -> fmt::Result {
        write!(f, "{name} =")?;
        let mut is_first = formula.intercept == 0.0 && !formula.terms.is_empty();
        if !is_first {
            write!(f, " {:?}", formula.intercept)?;
        }
        // The products that make up one smooth interaction are shown once.
        let label = |factor: &Factor| {
            let input = &self.inputs[factor.input()];
            match (factor, &input.levels) {
                (Factor::Level { level, .. }, Some(levels)) => {
                    format!("[{} = {}]", input.name, levels[*level])
                }
                _ => input.scale.formula(&input.name),
            }
        };
        let mut last_curve = String::new();
        for term in &formula.terms {
            let labels: Vec<String> = term.factors.iter().map(label).collect();
            let text = match term.factors[0] {
                Factor::Value { .. } | Factor::Level { .. } => {
                    format!("{:?} * {}", term.coefficient.abs(), labels.join(" * "))
                }
                _ if last_curve == labels.join(", ") => continue,
                _ => {
                    last_curve = labels.join(", ");
                    format!("f({last_curve})")
                }
            };
            match (std::mem::take(&mut is_first), term.coefficient < 0.0) {
                (true, is_negative) => write!(f, " {}{text}", if is_negative { "-" } else { "" })?,
                (false, is_negative) => write!(
                    f,
                    "\n{:width$} {} {text}",
                    "",
                    if is_negative { '-' } else { '+' },
                    width = name.len().min(DEEPEST_INDENT)
                )?,
            }
        }
        writeln!(f)
    }

    /// What a binary rule makes of its score.
    fn write_rule(&self, f: &mut Formatter) -> fmt::Result {
        let Output::Binary {
            labels: [control, case],
            cutoff,
            log_odds,
            low_is_positive,
            rule_out,
            calibration,
            prevalence,
            population,
            ..
        } = &self.output
        else {
            return Ok(());
        };
        let is_moving = !cutoff.terms.is_empty();
        // A cut-off whose constant is `constant`.
        let shifted = |constant: f64| match constant - cutoff.intercept {
            _ if !is_moving => format!("{constant:?}"),
            0.0 => "cutoff".to_owned(),
            _ => format!("cutoff{}{}", signed(-cutoff.intercept), signed(constant)),
        };
        if *log_odds && calibration.is_none() {
            writeln!(f, "probability of '{case}' = 1 / (1 + exp(-score))")?;
        }
        if is_moving {
            self.write_formula(f, "cutoff", cutoff)?;
        }
        let (past, short) = if *low_is_positive {
            ("<=", ">")
        } else {
            (">=", "<")
        };
        write!(
            f,
            "call '{case}' when score {past} {}, otherwise '{control}'",
            shifted(cutoff.intercept)
        )?;
        if let Some(rule_out) = *rule_out {
            let limit = shifted(rule_out);
            write!(
                f,
                "\nzone: rule in when called '{case}', rule out when score {short} {limit}, otherwise grey"
            )?;
        }
        if let Some(line) = calibration {
            let margin = if is_moving && !log_odds {
                format!("(score - cutoff{})", signed(cutoff.intercept))
            } else {
                "score".to_owned()
            };
            let linear = format!("{:?}{} * {margin}", line.intercept, signed(line.slope));
            write!(f, "\nprobability of '{case}' = ")?;
            match line.link {
                Link::LogOdds => write!(f, "1 / (1 + exp(-({linear})))")?,
                Link::LogHazard => write!(f, "1 - exp(-exp({linear}))")?,
            }
            if let (Some(share), Link::LogOdds) = (population.or(*prevalence), line.link) {
                write!(f, ", at a prevalence of {}", percent(share))?;
            }
        }
        Ok(())
    }

    /// How cells are read and filled, before the formulas take them.
    fn write_steps(&self, f: &mut Formatter) -> fmt::Result {
        for Input {
            name, levels, fill, ..
        } in &self.inputs
        {
            match (fill, levels) {
                (Some(fill), Some(levels)) => {
                    writeln!(f, "a missing {name} counts as '{}'", levels[*fill as usize])?
                }
                (Some(fill), None) => writeln!(f, "a missing {name} counts as {fill:?}")?,
                (None, _) => {}
            }
        }
        if self.limits_imputation && !self.inputs.is_empty() {
            writeln!(
                f,
                "a row with over half of the markers missing has no result"
            )?;
        }
        let read: Vec<&Input> = self
            .inputs
            .iter()
            .filter(|input| !matches!(input.role, Role::Offset | Role::Stratum))
            .collect();
        match read.first() {
            Some(first) if read.iter().all(|input| input.reading == first.reading) => {
                write_reading(f, "", &first.reading)
            }
            _ => read.iter().try_for_each(|input| {
                write_reading(f, &format!("in {}, ", input.name), &input.reading)
            }),
        }
    }
}

/// A number that is added to what precedes it.
fn signed(value: f64) -> String {
    format!(" {} {:?}", if value < 0.0 { '-' } else { '+' }, value.abs())
}

/// In three significant digits.
fn percent(share: f64) -> String {
    let rounded: f64 = format!("{:.2e}", 100.0 * share).parse().unwrap_or_default();
    format!("{rounded}%")
}

/// At a few round times. `survival` gives it in full, at any.
fn write_baseline(f: &mut Formatter, baseline: &Baseline) -> fmt::Result {
    write!(
        f,
        "\nsurvival past t = S(t) ^ exp(score), with the baseline survival"
    )?;
    let times = baseline.round_times();
    for stratum in 0..baseline.curves.len().min(MOST_STRATA) {
        let point = |&time: &f64| {
            format!(
                "S({time}) = {:.4}",
                (-baseline.log_hazard(stratum, time).exp()).exp()
            )
        };
        let points: Vec<String> = times.iter().map(point).collect();
        write!(f, "\n  {}", points.join(", "))?;
        if let Some(Input {
            name,
            levels: Some(levels),
            ..
        }) = &baseline.strata
        {
            write!(f, " where {name} is {}", levels[stratum])?;
        }
    }
    match baseline.curves.len().saturating_sub(MOST_STRATA) {
        0 => Ok(()),
        more => write!(f, "\n  and {more} more strata"),
    }
}

fn write_reading(f: &mut Formatter, place: &str, reading: &Reading) -> fmt::Result {
    if let Some(share) = reading.below_limit {
        writeln!(
            f,
            "{place}a result below a detection limit counts as {share:?} * the limit"
        )?;
    }
    if let Some(multiple) = reading.above_limit {
        writeln!(
            f,
            "{place}a result above the range counts as {multiple:?} * the limit"
        )?;
    }
    let numbers = reading.missing_numbers.iter().map(f64::to_string);
    let codes: Vec<String> = numbers
        .chain(reading.missing_words.iter().map(|word| format!("'{word}'")))
        .collect();
    if codes.is_empty() {
        Ok(())
    } else {
        writeln!(f, "{place}{} means missing", codes.join(" or "))
    }
}

impl Display for Model {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (at, formula) in self.predictors.iter().enumerate() {
            let name = match &self.output {
                Output::Classes { labels } => format!("score_{}", labels[at]),
                _ if self.predictors.len() > 1 => format!("score_{at}"),
                _ => "score".to_owned(),
            };
            self.write_formula(f, &name, formula)?;
        }
        self.write_steps(f)?;
        match &self.output {
            Output::Binary { .. } => self.write_rule(f),
            Output::Classes { .. } => write!(f, "call the class with the largest score"),
            Output::Numbers { log } => write!(
                f,
                "prediction = {}",
                if *log { "exp(score)" } else { "score" }
            ),
            Output::Risk {} => write!(f, "relative hazard = exp(score)"),
        }?;
        if let (Some(horizon), Output::Binary { labels, .. }) = (self.horizon, &self.output) {
            write!(f, "\n'{}' is an event by time {horizon}", labels[1])?;
        }
        self.baseline
            .as_ref()
            .map_or(Ok(()), |baseline| write_baseline(f, baseline))
    }
}
