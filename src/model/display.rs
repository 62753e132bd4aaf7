//! Models as formulas. Numbers are printed in full, so that the text reproduces every call.

use std::fmt::{self, Display, Formatter};

use super::{Factor, Formula, Model, Output};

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
                (Factor::Level { level, .. }, Some(levels)) => format!("[{} = {}]", input.name, levels[*level]),
                _ => input.name.clone(),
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
                    width = name.len().min(80)
                )?,
            }
        }
        writeln!(f)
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
        for input in &self.inputs {
            input.fill.map_or(Ok(()), |fill| writeln!(f, "a missing {} counts as {fill:?}", input.name))?;
        }
        self.below_limit
            .map_or(Ok(()), |share| writeln!(f, "a result below a detection limit counts as {share:?} * the limit"))?;
        match &self.output {
            Output::Binary { labels: [control, case], cutoff, log_odds } => {
                if *log_odds {
                    writeln!(f, "probability of '{case}' = 1 / (1 + exp(-score))")?;
                }
                if cutoff.terms.is_empty() {
                    return write!(f, "call '{case}' when score >= {:?}, otherwise '{control}'", cutoff.intercept);
                }
                self.write_formula(f, "cutoff", cutoff)?;
                write!(f, "call '{case}' when score >= cutoff, otherwise '{control}'")
            }
            Output::Classes { .. } => write!(f, "call the class with the largest score"),
            Output::Numbers { log } => write!(f, "prediction = {}", if *log { "exp(score)" } else { "score" }),
            Output::Risk { .. } => write!(f, "relative hazard = exp(score)"),
        }
    }
}
