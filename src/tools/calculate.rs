//! Arithmetic with percentages and units. fend knows the numbers and the units, and the grammar is ours.
//!
//! fend is never given the expression itself, only one operation at a time. Its own language has functions that call
//! themselves, its parser cannot be interrupted and doubles its work with each bracket, and it reads `200 + 10%`,
//! `1,5` and `10 km / 2 h` otherwise than people do.

mod fend;
mod grammar;
mod rounding;
mod steps;
#[cfg(test)]
mod tests;
mod tokens;

use std::time::{Duration, Instant};

use crate::domain::limits::clip;
use crate::domain::{Language, say};

const EXPRESSION_CHARS: usize = 1000;
const MOST_EXPRESSIONS: usize = 30;
const MOST_NESTING: usize = 40;
const RESULT_CHARS: usize = 1000;
/// It bounds memory too, since a number grows only as fast as its digits are worked out.
const TIME_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Fault {
    TooLong,
    TooDeep,
    Unexpected(String),
    Unfinished,
    Comma,
    Date,
    Log,
    AmbiguousPercent,
    AmbiguousDivision,
    Currencies,
    NotANumber,
    NotReal,
    TooPrecise,
    TooSlow,
    ResultTooLong,
    /// In fend's words, which are English.
    Refused(String),
}

/// The value, or what is wrong and the fix. An inexact value starts with `≈`. Several expressions, with semicolons
/// between them, give a line each.
pub async fn calculate(expressions: &str, language: Language) -> Result<String, String> {
    let expressions = expressions.split([';', '；']).map(str::trim).filter(|expression| !expression.is_empty());
    let expressions: Vec<_> = expressions.map(String::from).collect();
    if expressions.len() > MOST_EXPRESSIONS {
        return Err(say!(language, calculate::too_many, limit = MOST_EXPRESSIONS));
    }
    let deadline = Instant::now() + TIME_LIMIT;
    let working = tokio::task::spawn_blocking(move || {
        let value = |expression: &str| evaluate(expression, deadline).map_err(|fault| fault.explain(language));
        if expressions.len() < 2 {
            return value(&expressions.concat());
        }
        let values: Vec<_> = expressions.iter().map(|expression| value(expression)).collect();
        let lines = expressions.iter().zip(&values).map(|(expression, value)| match value {
            Ok(value) => format!("{expression} = {value}"),
            Err(fault) => format!("{expression}: {fault}"),
        });
        let text = lines.collect::<Vec<_>>().join("\n");
        if values.iter().any(Result::is_ok) { Ok(text) } else { Err(text) }
    });
    match tokio::time::timeout(2 * TIME_LIMIT, working).await {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err(say!(language, calculate::failed)),
        Err(_) => Err(Fault::TooSlow.explain(language)),
    }
}

fn evaluate(expression: &str, deadline: Instant) -> Result<String, Fault> {
    if expression.chars().count() > EXPRESSION_CHARS {
        return Err(Fault::TooLong);
    }
    let (steps, precision) = grammar::read(&tokens::split(expression)?)?;
    let value = steps::run(&steps, precision, deadline)?;
    if value.chars().count() > RESULT_CHARS { Err(Fault::ResultTooLong) } else { Ok(value) }
}

impl Fault {
    fn explain(&self, language: Language) -> String {
        match self {
            Self::TooLong => say!(language, calculate::too_long, limit = EXPRESSION_CHARS),
            Self::TooDeep => say!(language, calculate::too_deep, limit = MOST_NESTING),
            Self::Unexpected(text) => say!(language, calculate::unexpected, text = clip(text, 40)),
            Self::Unfinished => say!(language, calculate::unfinished),
            Self::Comma => say!(language, calculate::comma),
            Self::Date => say!(language, calculate::date),
            Self::Log => say!(language, calculate::log),
            Self::AmbiguousPercent => say!(language, calculate::ambiguous_percent),
            Self::AmbiguousDivision => say!(language, calculate::ambiguous_division),
            Self::Currencies => say!(language, calculate::currencies),
            Self::NotANumber => say!(language, calculate::not_a_number),
            Self::NotReal => say!(language, calculate::not_real),
            Self::TooPrecise => say!(language, calculate::too_precise, limit = rounding::TRUSTED_FIGURES),
            Self::TooSlow => say!(language, calculate::too_slow, seconds = TIME_LIMIT.as_secs()),
            Self::ResultTooLong => say!(language, calculate::result_too_long, limit = RESULT_CHARS),
            Self::Refused(reason) => say!(language, calculate::refused, reason = clip(reason, 200)),
        }
    }
}
