//! Finds the variables and array elements that users name.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use flowjump_model::{FlatModel, Type, Variable, VariableId};
use rustc_hash::FxHashMap;

pub(crate) struct Names<'a> {
    pub model: &'a FlatModel,
    ids: FxHashMap<&'a str, VariableId>,
}

/// A whole variable, or one of its elements.
pub(crate) struct Found<'a> {
    pub id: VariableId,
    pub variable: &'a Variable,
    /// In row-major order.
    pub elements: Range<u32>,
    /// Empty for an element.
    pub shape: &'a [usize],
}

impl<'a> Names<'a> {
    pub fn new(model: &'a FlatModel) -> Self {
        let ids = model.variables.iter().enumerate();
        Self { model, ids: ids.map(|(index, variable)| (variable.name.as_str(), VariableId::new(index))).collect() }
    }

    /// `name` is [`compact`].
    pub fn find(&self, name: &str) -> Option<Found<'a>> {
        if let Some((id, variable)) = self.whole(name) {
            return Some(Found { id, variable, elements: elements(variable), shape: &variable.dimensions });
        }
        let (array, subscripts) = split_subscripts(name)?;
        let (id, variable) = self.whole(array)?;
        let (mut subscripts, mut element) = (subscripts.split(','), 0);
        for &size in &variable.dimensions {
            let subscript = subscripts.next()?.parse::<usize>().ok().filter(|index| (1..=size).contains(index))?;
            element = element * size as u32 + subscript as u32 - 1;
        }
        subscripts.next().is_none().then_some(Found { id, variable, elements: element..element + 1, shape: &[] })
    }

    /// What to try in place of a name that is not found.
    pub fn hint(&self, name: &str) -> Option<String> {
        if let Some((_, array)) = split_subscripts(name).and_then(|(array, _)| self.whole(array)) {
            return Some(match array.dimensions.as_slice() {
                [] => format!("`{}` is no array", array.name),
                sizes => format!("`{}` has the size {sizes:?}, and subscripts count from 1", array.name),
            });
        }
        let names = || self.model.variables.iter().map(|variable| variable.name.as_str());
        let mut rests = names().filter_map(|known| known.strip_prefix(name));
        if rests.any(|rest| rest.starts_with(['.', '['])) {
            return Some(format!("`{name}` is a component; the pattern `{name}*` takes its variables"));
        }
        let array = split_subscripts(name).map_or(name, |(array, _)| array);
        flowjump_syntax::nearest(array, names()).map(|near| format!("did you mean `{near}`?"))
    }

    fn whole(&self, name: &str) -> Option<(VariableId, &'a Variable)> {
        self.ids.get(name).map(|&id| (id, &self.model.variables[id.index()]))
    }
}

fn split_subscripts(name: &str) -> Option<(&str, &str)> {
    name.strip_suffix(']')?.rsplit_once('[')
}

pub(crate) fn elements(variable: &Variable) -> Range<u32> {
    0..variable.dimensions.iter().product::<usize>() as u32
}

pub(crate) fn is_numeric(variable: &Variable) -> bool {
    matches!(variable.ty, Type::Real | Type::Integer | Type::Boolean | Type::Enumeration(_))
}

/// Such as `x[1,2]`.
pub(crate) fn element_name(variable: &Variable, element: u32) -> String {
    let mut name = variable.name.clone();
    let mut stride: usize = variable.dimensions.iter().product();
    for (position, size) in variable.dimensions.iter().enumerate() {
        stride /= size;
        let _ = write!(name, "{}{}", if position == 0 { '[' } else { ',' }, element as usize / stride % size + 1);
    }
    if !variable.dimensions.is_empty() {
        name.push(']');
    }
    name
}

/// Without white space, except in quoted identifiers.
pub(crate) fn compact(name: &str) -> Cow<'_, str> {
    if !name.contains(char::is_whitespace) {
        return name.into();
    }
    let (mut quoted, mut escaped) = (false, false);
    let kept = name.chars().filter(|&letter| {
        quoted ^= letter == '\'' && !escaped;
        escaped = letter == '\\' && !escaped;
        quoted || !letter.is_whitespace()
    });
    kept.collect::<String>().into()
}

/// Whether `name` fits a pattern in which `*` stands for any text.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let Some((first, pattern)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_names() {
        for (pattern, name) in [("*", ""), ("a*", "a"), ("*.v", "r[1].p.v"), ("r[*].*.v", "r[12].p.v"), ("a**a", "aa")]
        {
            assert!(fits(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("a", "ab"), ("a*a", "a"), ("*.v", "r.v2"), ("*b*a*", "ab")] {
            assert!(!fits(pattern, name), "{pattern} {name}");
        }
    }

    #[test]
    fn spaces_count_only_in_quotes() {
        assert_eq!(compact(r" 'a \' b' . x[1, 2]"), r"'a \' b'.x[1,2]");
    }
}
