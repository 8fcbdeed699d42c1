//! Reads the parameter sets of a sweep from `--vary` and `--table`.

use std::path::Path;

use flowjump_driver::table::{Row, Table};
use flowjump_model::Type;

use crate::assign::target;
use crate::error::{Error, Result};
use crate::names::{Names, compact};
use crate::sweep::{MAX_RUNS, too_many_runs};
use crate::{ParameterSet, Value};

/// The names that are varied, in the order given, and at least one set.
pub type Sets = (Vec<String>, Vec<ParameterSet>);

pub fn read(vary: &[(String, String)], table: Option<&Path>, names: &Names<'_>) -> Result<Sets> {
    let axes = vary.iter().map(|(name, text)| Ok((compact(name).into_owned(), axis(name, text)?)));
    let axes = axes.collect::<Result<Vec<_>>>()?;
    let (mut varied, rows) = table.map_or(Ok((Vec::new(), vec![Vec::new()])), |path| rows(path, names))?;
    for (name, _) in &axes {
        if varied.contains(name) {
            return Err(Error::usage(format!("`{name}` is varied twice; give all its values in one place")));
        }
        varied.push(name.clone());
    }
    let grid = crate::grid(&axes)?;
    if grid.len() * rows.len() > MAX_RUNS {
        return Err(too_many_runs());
    }
    Ok((varied, rows.iter().flat_map(|row| grid.iter().map(move |point| [&row[..], point].concat())).collect()))
}

fn axis(name: &str, text: &str) -> Result<Vec<Value>> {
    let (mut depth, mut quoted) = (0, false);
    let items = text.split(|letter| {
        quoted ^= letter == '"';
        depth += i64::from(!quoted && "([{".contains(letter)) - i64::from(!quoted && ")]}".contains(letter));
        letter == ',' && depth == 0 && !quoted
    });
    let mut values = Vec::new();
    for item in items.map(str::trim) {
        let numbers: Option<Vec<f64>> = item.split(':').map(|part| part.trim().parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[first, last]) => values.extend(range(item, first, 1.0, last)?),
            Some(&[first, step, last]) => values.extend(range(item, first, step, last)?),
            _ if item.is_empty() => return Err(Error::usage(format!("a value is missing in `{name}={text}`"))),
            _ => values.push(Value::parse(item)),
        }
        if values.len() > MAX_RUNS {
            return Err(too_many_runs());
        }
    }
    Ok(values)
}

/// The values are those that the decimal text means: `0.1:0.1:0.3` ends at 0.3.
fn range(text: &str, first: f64, step: f64, last: f64) -> Result<impl Iterator<Item = Value>> {
    let steps = ((last - first) / step * (1.0 + 1e-12)).floor();
    if !(steps >= 0.0 && steps.is_finite() && step.is_finite()) {
        return Err(Error::usage(format!("the range `{text}` holds no value")).hint("write it as FIRST:STEP:LAST"));
    }
    if steps >= MAX_RUNS as f64 {
        return Err(too_many_runs());
    }
    let decimals = (14.0 - first.abs().max(last.abs()).log10().floor()).clamp(0.0, 330.0) as usize;
    Ok((0..=steps as usize).map(move |index| Value::parse(&format!("{:.decimals$}", first + index as f64 * step))))
}

fn rows(path: &Path, names: &Names<'_>) -> Result<Sets> {
    let table = Table::read(path, "a parameter of the model", |cell| column(names, cell).is_some())?;
    let mut columns: Vec<(String, Option<Type>)> = Vec::new();
    for heading in table.columns() {
        let Some((name, ty)) = column(names, heading) else {
            let error = Error::from(table.header_error(format!("the column `{heading}` is no parameter of the model")));
            return Err(names.hint(&compact(heading)).into_iter().fold(error, Error::hint));
        };
        if columns.iter().any(|(other, _)| *other == name) {
            return Err(table.header_error(format!("there are two columns for `{name}`")).into());
        }
        columns.push((name, ty));
    }
    let set = |row: Row<'_>| {
        let filled = columns.iter().enumerate().filter(|&(place, _)| !row.text(place).is_empty());
        filled.map(|(place, (name, ty))| Ok((name.clone(), value(row, place, *ty)?))).collect()
    };
    let sets = table.rows().map(set).collect::<Result<_>>()?;
    Ok((columns.into_iter().map(|(name, _)| name).collect(), sets))
}

/// The name that a heading stands for, and its type if it is a scalar. Letter case counts only where it tells two
/// variables apart.
fn column(names: &Names<'_>, heading: &str) -> Option<(String, Option<Type>)> {
    let typed = |name: String| {
        let (found, _) = target(names, &name)?;
        Some((name, found.shape.is_empty().then_some(found.variable.ty)))
    };
    let heading = compact(heading);
    typed(heading.to_string()).or_else(|| {
        let lowercase = heading.to_ascii_lowercase();
        let (stem, suffix) = lowercase.strip_suffix(".start").map_or((&*lowercase, ""), |stem| (stem, ".start"));
        let mut alike = names.model.variables.iter().filter(|variable| variable.name.eq_ignore_ascii_case(stem));
        typed(alike.next().filter(|_| alike.next().is_none())?.name.clone() + suffix)
    })
}

fn value(row: Row<'_>, place: usize, ty: Option<Type>) -> Result<Value> {
    let text = row.text(place);
    Ok(match (ty, row.boolean(place)) {
        (Some(Type::Boolean), Some(boolean)) => boolean.into(),
        (Some(Type::Boolean), None) if text == "0" || text == "1" => (text == "1").into(),
        (Some(Type::Real | Type::Integer | Type::Boolean), _) => row.number(place)?.into(),
        (Some(Type::String), _) => Value::Expression(format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))),
        _ => Value::parse(text),
    })
}

#[cfg(test)]
mod tests {
    use super::axis;

    fn shown(text: &str) -> String {
        axis("p", text).map_or_else(|error| error.message().into(), |values| crate::Value::Array(values).to_string())
    }

    #[test]
    fn lists_and_ranges() {
        assert_eq!(shown("0.1:0.1:0.3, 7, 2:3"), "{0.1, 0.2, 0.3, 7, 2, 3}");
        assert_eq!(shown("0.3:-0.1:0"), "{0.3, 0.2, 0.1, 0}");
        assert_eq!(axis("p", r#"{1,2},max(1,2),"a,(""#).unwrap().len(), 3);
        assert_eq!(shown("1:0:2"), "the range `1:0:2` holds no value");
        assert_eq!(shown("1,,2"), "a value is missing in `p=1,,2`");
        assert!(shown("0:1e-300:1").contains("limit"));
    }
}
