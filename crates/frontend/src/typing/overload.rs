//! Overloaded operators (specification, chapter 14).

use flowjump_model::{FunctionId, Reduction, Type};
use flowjump_syntax::ast::{Operator, Restriction};
use flowjump_syntax::{Diagnostic, Result, Span};

use super::call::Arguments;
use super::operator::{broadcast, product_dims};
use super::{Site, Typed, meet};
use crate::instance::{ClassId, Flattener, Member, error};

impl Flattener<'_> {
    pub(super) fn functions_of_operator(&mut self, operator: ClassId) -> Result<Vec<ClassId>> {
        if self.form(operator)?.restriction != Restriction::Operator {
            return Ok(vec![operator]);
        }
        let node = self.package(operator)?;
        let mut functions = Vec::new();
        for name in self.element_names(self[node].scopes[0]) {
            if let Some(Member::Class(class)) = self.member(node, name)?
                && self.form(class)?.restriction.is_function()
            {
                functions.push(class);
            }
        }
        Ok(functions)
    }

    /// The functions that a record has for an operator such as `'+'`.
    pub(super) fn overloads(&mut self, record: ClassId, name: &str) -> Result<Vec<ClassId>> {
        self.local_class(record, name)?.map_or(Ok(Vec::new()), |operator| self.functions_of_operator(operator))
    }

    fn overloads_of(&mut self, ty: Type, name: &str) -> Result<Vec<ClassId>> {
        match ty {
            Type::Record(id) if self.records[id.index()].is_operator => {
                self.overloads(self.records[id.index()].class, name)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The one candidate that takes the arguments as they are.
    pub(super) fn choose_overload(
        &mut self,
        candidates: &[ClassId],
        arguments: &Arguments,
        span: Span,
    ) -> Result<Option<ClassId>> {
        let mut chosen = None;
        for &candidate in candidates {
            let signature = self.signature(candidate)?;
            let Ok(given) = arguments.clone().place_all(&signature, span) else { continue };
            let mut pairs =
                signature.inputs.iter().zip(&given).filter_map(|(input, value)| Some((input, value.as_ref()?)));
            if pairs.all(|(input, value)| {
                self.is_assignable(value.ty, input.ty) && meet(&value.dims, &input.dims).is_some()
            }) && let Some(other) = chosen.replace(candidate)
            {
                return Err(error("this use of an overloaded operator is ambiguous", span, "used here")
                    .at(self[other].span(), "this function matches")
                    .at(self[candidate].span(), "and so does this"));
            }
        }
        Ok(chosen)
    }

    pub(super) fn call_overload(
        &mut self,
        site: &mut Site,
        ty: Type,
        name: &str,
        arguments: Arguments,
        span: Span,
    ) -> Result<Option<Typed>> {
        let candidates = self.overloads_of(ty, name)?;
        let chosen = self.choose_overload(&candidates, &arguments, span)?;
        chosen.map(|function| self.call_class(site, function, arguments, span)).transpose()
    }

    /// The function of an operator record for an operator on so many such records.
    pub fn operator_function(&mut self, example: &Typed, name: &str, operands: usize) -> Result<Option<FunctionId>> {
        let (candidates, span) = (self.overloads_of(example.ty, name)?, example.span());
        let chosen = self.choose_overload(&candidates, &Arguments::of(vec![example.clone(); operands]), span)?;
        chosen.map(|function| self.function_id(function, span)).transpose()
    }

    /// A scalar as an operator record, through a constructor that takes it alone.
    pub(super) fn construct_implicitly(&mut self, value: &Typed, ty: Type) -> Result<Option<Typed>> {
        let Type::Record(id) = ty else { return Ok(None) };
        let mut site = self.site(None, self.records[id.index()].node);
        self.call_overload(&mut site, ty, "'constructor'", Arguments::of([value.clone()]), value.span())
    }

    pub(super) fn overloaded_unary(
        &mut self,
        site: &mut Site,
        name: &str,
        operand: Typed,
        span: Span,
    ) -> Result<Typed> {
        if let Some(result) = self.call_overload(site, operand.ty, name, Arguments::of([operand.clone()]), span)? {
            return Ok(result);
        }
        if operand.dims.is_empty() {
            return Err(error(
                format!("`{}` has no operator {name} for one operand", self.type_name(operand.ty)),
                span,
                "used here",
            ));
        }
        self.for_each_row(site, &[&operand], [&operand].into_iter(), span, &mut |this, site, row| {
            this.overloaded_unary(site, name, row(&operand), span)
        })
    }

    pub(super) fn overloaded_binary(
        &mut self,
        site: &mut Site,
        operator: Operator,
        a: Typed,
        b: Typed,
        span: Span,
    ) -> Result<Typed> {
        use Operator::*;
        let are_scalars = a.dims.is_empty() && b.dims.is_empty();
        if (are_scalars || !operator.symbol().starts_with('.'))
            && let Some(result) = self.direct_overload(site, operator, &a, &b, span)?
        {
            return Ok(result);
        }
        let dims = match operator {
            _ if are_scalars => return Err(self.inapplicable(operator, "types", &a, &b)),
            Multiply if !a.dims.is_empty() && !b.dims.is_empty() => return self.overloaded_product(site, a, b, span),
            Add | Subtract | And | Or => meet(&a.dims, &b.dims),
            Multiply | AddEach | SubtractEach | MultiplyEach | DivideEach | PowerEach => broadcast(&a.dims, &b.dims),
            Divide => b.dims.is_empty().then(|| a.dims.clone()),
            _ => None,
        };
        dims.ok_or_else(|| self.inapplicable(operator, "sizes", &a, &b))?;
        let arrays: Vec<_> = [&a, &b].into_iter().filter(|operand| !operand.dims.is_empty()).collect();
        self.for_each_row(site, &arrays, [&a, &b].into_iter(), span, &mut |this, site, row| {
            let [a, b] = [&a, &b].map(|operand| if operand.dims.is_empty() { operand.clone() } else { row(operand) });
            this.binary(site, operator, a, b)
        })
    }

    /// Section 14.5: a function that takes both operands, or does so once one has passed through a constructor.
    fn direct_overload(
        &mut self,
        site: &mut Site,
        operator: Operator,
        a: &Typed,
        b: &Typed,
        span: Span,
    ) -> Result<Option<Typed>> {
        let name = format!("'{}'", operator.symbol().trim_start_matches('.'));
        let mut candidates = self.overloads_of(a.ty, &name)?;
        for other in self.overloads_of(b.ty, &name)? {
            candidates.extend(Some(other).filter(|other| !candidates.contains(other)));
        }
        let mut arguments = Arguments::of([a.clone(), b.clone()]);
        let mut chosen = self.choose_overload(&candidates, &arguments, span)?;
        for (position, operand, ty) in [(1, b, a.ty), (0, a, b.ty)] {
            if chosen.is_none()
                && let Some(constructed) = self.construct_implicitly(operand, ty)?
            {
                arguments = Arguments::of([a.clone(), b.clone()]);
                arguments.positional[position] = constructed;
                chosen = self.choose_overload(&candidates, &arguments, span)?;
            }
        }
        chosen.map(|function| self.call_class(site, function, arguments, span)).transpose()
    }

    fn overloaded_product(&mut self, site: &mut Site, a: Typed, b: Typed, span: Span) -> Result<Typed> {
        product_dims(&a.dims, &b.dims).ok_or_else(|| self.inapplicable(Operator::Multiply, "sizes", &a, &b))?;
        if a.dims.len() == 2 {
            return self.for_each_row(site, &[&a], [&a, &b].into_iter(), span, &mut |this, site, row| {
                this.overloaded_product(site, row(&a), b.clone(), span)
            });
        }
        let terms = self.for_each_row(site, &[&a, &b], [&a, &b].into_iter(), span, &mut |this, site, row| {
            this.binary(site, Operator::Multiply, row(&a), row(&b))
        })?;
        self.reduce_records(site, Reduction::Sum, &terms, span)
    }

    /// Combines the rows of an array of operator records.
    pub(super) fn reduce_records(
        &mut self,
        site: &mut Site,
        reduction: Reduction,
        array: &Typed,
        span: Span,
    ) -> Result<Typed> {
        let reduced = match array.dims[0].size {
            Some(0) if reduction == Reduction::Sum => {
                self.call_overload(site, array.ty, "'0'", Arguments::default(), span)?
            }
            Some(size @ 1..) => {
                let rows = (0..size).map(|position| array.element(position, span)).collect();
                Some(self.reduce_values(site, reduction, rows, span)?)
            }
            _ => None,
        };
        reduced.ok_or_else(|| {
            Diagnostic::unsupported("a sum of records needs an array of a known size").at(span, "used here")
        })
    }
}
