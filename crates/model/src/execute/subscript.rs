//! Reads and writes parts of arrays and records. A subscript that is not known selects among all its values.

use std::sync::Arc;

use flowjump_syntax::{Diagnostic, Result, Span};
use smallvec::SmallVec;

use super::{Domain, ELEMENT_STEPS, Val, array, evaluate, expected, scalar_of};
use crate::{Binary, Shape, Subscript, Value};

/// The value of each subscript; `None` is `:`.
pub(super) type Subscripts<S> = SmallVec<[Option<Value<S>>; 2]>;

/// One step from a variable towards the part of it that is assigned.
pub(super) enum Step<S> {
    Index(Subscripts<S>),
    Field(u32),
}

pub(super) fn evaluate_subscripts<D: Domain>(domain: &mut D, all: &[Subscript]) -> Result<Subscripts<D::Scalar>> {
    let mut values = Subscripts::new();
    for subscript in all {
        values.push(match subscript {
            Subscript::All => None,
            Subscript::Index(index) => Some(evaluate(domain, index)?),
        });
    }
    Ok(values)
}

/// Requires a whole number to be within `1:size`.
pub(super) fn check_range<D: Domain>(domain: &mut D, what: &str, at: D::Scalar, size: usize, span: Span) -> Result<()> {
    let failure = |value: String| {
        Diagnostic::error(format!("{what} {value}is outside the range 1:{size}")).at(span, "in this expression")
    };
    match domain.known(at) {
        Some(at) if at >= 1.0 && at <= size as f64 => Ok(()),
        Some(at) => Err(failure(format!("{at} "))),
        None if size == 0 => Err(failure(String::new())),
        None => {
            let (first, last) = (domain.constant(1.0), domain.constant(size as f64));
            let raised = domain.binary(Binary::Max, at, first, span)?;
            let clamped = domain.binary(Binary::Min, raised, last, span)?;
            let inside = domain.binary(Binary::Equal, clamped, at, span)?;
            domain.require(inside, failure(String::new()))
        }
    }
}

/// The position of the element, if the subscripts are known scalars that name exactly one.
fn single_position<D: Domain>(domain: &D, shape: &[usize], subscripts: &Subscripts<D::Scalar>) -> Option<usize> {
    if shape.len() != subscripts.len() {
        return None;
    }
    shape.iter().zip(subscripts).try_fold(0, |position, (&size, subscript)| {
        let at = domain.known(subscript.as_ref()?.number()?)?;
        (at >= 1.0 && at <= size as f64).then(|| position * size + at as usize - 1)
    })
}

/// The elements that subscripts pick.
struct Selection<S> {
    /// For each dimension of the array, its size and the positions picked in it, counted from one.
    picks: SmallVec<[(usize, Vec<S>); 2]>,
    shape: Shape,
}

impl<S: Copy> Selection<S> {
    fn new<D: Domain<Scalar = S>>(
        domain: &mut D,
        of: &[usize],
        subscripts: &Subscripts<S>,
        span: Span,
    ) -> Result<Self> {
        if subscripts.len() > of.len() {
            return Err(expected("no more subscripts than the array has dimensions", span));
        }
        let mut selection = Self { picks: SmallVec::new(), shape: Shape::new() };
        for (dimension, &size) in of.iter().enumerate() {
            let mut picks = Vec::new();
            if let Some(Some(subscript)) = subscripts.get(dimension) {
                for at in subscript.elements() {
                    let at = scalar_of(at, span)?;
                    check_range(domain, "the subscript", at, size, span)?;
                    picks.push(at);
                }
                selection.shape.extend_from_slice(subscript.shape());
            } else {
                picks.extend((1..=size).map(|at| domain.constant(at as f64)));
                selection.shape.push(size);
            }
            domain.spend(picks.len(), span)?;
            selection.picks.push((size, picks));
        }
        Ok(selection)
    }

    /// The positions in the array that the `nth` picked element may have, each with the condition for it.
    fn candidates<D: Domain<Scalar = S>>(&self, domain: &mut D, mut nth: usize, span: Span) -> Result<Candidates<S>> {
        let mut candidates: Candidates<S> = smallvec::smallvec![(0, None)];
        let mut stride = 1;
        for (size, picks) in self.picks.iter().rev() {
            let pick = picks[nth % picks.len()];
            nth /= picks.len();
            if let Some(at) = domain.known(pick) {
                candidates.iter_mut().for_each(|(position, _)| *position += (at as usize - 1) * stride);
            } else {
                domain.spend(candidates.len() * size * ELEMENT_STEPS, span)?;
                let inner = std::mem::take(&mut candidates);
                for at in 0..*size {
                    let value = domain.constant((at + 1) as f64);
                    let here = domain.binary(Binary::Equal, pick, value, span)?;
                    for &(position, condition) in &inner {
                        let both = condition.map_or(Ok(here), |other| domain.binary(Binary::And, here, other, span))?;
                        candidates.push((position + at * stride, Some(both)));
                    }
                }
            }
            stride *= size;
        }
        Ok(candidates)
    }
}

type Candidates<S> = SmallVec<[(usize, Option<S>); 1]>;

pub fn index<D: Domain>(domain: &mut D, array: &Val<D>, subscripts: &[Subscript], span: Span) -> Result<Val<D>> {
    let subscripts = evaluate_subscripts(domain, subscripts)?;
    pick(domain, array, &subscripts, span)
}

pub(super) fn pick<D: Domain>(
    domain: &mut D,
    array: &Val<D>,
    subscripts: &Subscripts<D::Scalar>,
    span: Span,
) -> Result<Val<D>> {
    if let Some(position) = single_position(domain, array.shape(), subscripts) {
        return Ok(array.elements()[position].clone());
    }
    let selection = Selection::new(domain, array.shape(), subscripts, span)?;
    array::generate(domain, &selection.shape, span, |domain, nth| {
        let mut value = None;
        for (position, condition) in selection.candidates(domain, nth, span)?.into_iter().rev() {
            let element = &array.elements()[position];
            value = Some(match (condition, &value) {
                (Some(condition), Some(other)) => domain.select(condition, element, other, span)?,
                _ => element.clone(),
            });
        }
        value.ok_or_else(|| expected("an array with elements", span))
    })
}

/// A field of a record, or of each record of an array.
pub fn field<D: Domain>(domain: &mut D, record: &Val<D>, position: u32, span: Span) -> Result<Val<D>> {
    match record {
        Value::Record(fields) if (position as usize) < fields.len() => Ok(fields[position as usize].clone()),
        Value::Array(records) => {
            let fields = records.elements.iter().map(|record| field(domain, record, position, span));
            let fields = fields.collect::<Result<_>>()?;
            array::stack(domain, &records.shape, fields, span)
        }
        _ => Err(expected("a record", span)),
    }
}

/// The `nth` part of a value that has `outer` as its leading dimensions.
pub(super) fn part<S: Copy>(value: &Value<S>, outer: &[usize], nth: usize, span: Span) -> Result<Value<S>> {
    let inner = value.shape().strip_prefix(outer).ok_or_else(|| array::size_mismatch(outer, value.shape(), span))?;
    if inner.is_empty() {
        return Ok(value.elements()[nth].clone());
    }
    let length: usize = inner.iter().product();
    Ok(Value::array(inner, value.elements()[nth * length..][..length].to_vec()))
}

/// Writes the part of `place` that the steps lead to. Contents that nothing else shares are changed in place.
pub(super) fn store<D: Domain>(
    domain: &mut D,
    place: &mut Val<D>,
    steps: &[Step<D::Scalar>],
    value: Val<D>,
    span: Span,
) -> Result<()> {
    let Some((step, rest)) = steps.split_first() else {
        *place = value;
        return Ok(());
    };
    let array = match (step, place) {
        (Step::Field(position), Value::Record(fields)) if (*position as usize) < fields.len() => {
            return store(domain, &mut Arc::make_mut(fields)[*position as usize], rest, value, span);
        }
        (_, Value::Array(array)) => array,
        _ => return Err(expected("an array or a record", span)),
    };
    if Arc::strong_count(array) > 1 {
        domain.spend(array.elements.len() * ELEMENT_STEPS, span)?;
    }
    let array = Arc::make_mut(array);
    let (subscripts, rest) = match step {
        Step::Index(subscripts) => (subscripts, rest),
        Step::Field(_) => (&Subscripts::new(), steps),
    };
    if let Some(position) = single_position(domain, &array.shape, subscripts) {
        return store(domain, &mut array.elements[position], rest, value, span);
    }
    let selection = Selection::new(domain, &array.shape, subscripts, span)?;
    if rest.is_empty() && !array::same_shape(&selection.shape, value.shape()) {
        return Err(array::size_mismatch(&selection.shape, value.shape(), span));
    }
    for nth in 0..selection.shape.iter().product() {
        let value = part(&value, &selection.shape, nth, span)?;
        for (position, condition) in selection.candidates(domain, nth, span)? {
            let element = &mut array.elements[position];
            let before = condition.map(|condition| (condition, element.clone()));
            store(domain, element, rest, value.clone(), span)?;
            if let Some((condition, before)) = before {
                *element = domain.select(condition, element, &before, span)?;
            }
        }
    }
    Ok(())
}
