//! Calls of functions: folded, inlined, or made through a specialization.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use flowjump_code::{Graph, Node, NodeId, Target};
use flowjump_model::execute::{self, Domain};
use flowjump_model::{
    Body, Call, Callee, Evaluator, External, ExternalKind, Function, FunctionId, Inline, MAX_STEPS, StatementKind,
    Value, resolve_external,
};
use flowjump_syntax::{Diagnostic, Result, Severity, Span};
use rustc_hash::FxHashMap;

use super::effect::EffectKind;
use super::{HostFunction, Phase, Scalarizer, Scope, Val, template};
use crate::differentiate::By;
use crate::system::{ActionKind, INSTANT};

fn external_kind(function: &Function) -> Result<Option<ExternalKind>> {
    if let Body::External(external) = &function.body { resolve_external(external).map(Some) } else { Ok(None) }
}

impl Scalarizer<'_> {
    pub(super) fn call_function(&mut self, id: FunctionId, given: Vec<Option<Val>>, span: Span) -> Result<Vec<Val>> {
        let function = self.function(id)?;
        let external = external_kind(&function)?;
        let is_impure = match external {
            Some(ExternalKind::Provided(provided)) => !provided.pure,
            Some(_) => false,
            None => function.impure || (self.scope.phase == Phase::Initial && self.sets_hidden_state(&function)),
        };
        let is_certain = self.scope.guard == Graph::ONE;
        let runs_now = !is_impure || (self.scope.phase == Phase::Parameter && is_certain && !self.scope.compiled);
        if runs_now && given.iter().flatten().all(|value| self.is_known(value)) {
            match self.fold_call(id, &given, is_impure, span) {
                // What fails in a branch must fail only if that is taken.
                Err(error)
                    if error.severity == Severity::Unsupported || (!is_certain && self.evaluated <= MAX_STEPS) => {}
                result => return result,
            }
        }
        let inputs = if given.len() == function.inputs.len() && given.iter().all(Option::is_some) {
            given.into_iter().flatten().collect()
        } else {
            self.in_frame(Some(function.clone()), |inner| execute::enter_inputs(inner, &function, given, span))?
        };
        if is_impure {
            return self.call_impure(id, &inputs, span);
        }
        let is_operator = matches!(external, Some(ExternalKind::Unary(_) | ExternalKind::Binary(_)));
        let asks_for_it = function.inline == Inline::Always && function.derivatives.is_empty();
        let inlines = is_operator || asks_for_it || function.generates_events || function.outputs.is_empty();
        if inlines && !self.active.contains(&id) {
            let effects = self.effects.len();
            match self.inline(id, inputs.clone(), span) {
                Err(error) if error.severity == Severity::Unsupported => self.effects.truncate(effects),
                result => return result,
            }
        }
        self.call_specialized(id, inputs, span)
    }

    /// Whether a function always makes an impure call for its effect, as one that seeds a generator does. Its outputs
    /// must wait for that call, since they are how a model orders other calls after it.
    fn sets_hidden_state(&self, function: &Function) -> bool {
        let Body::Algorithm(statements) = &function.body else { return false };
        !function.outputs.is_empty()
            && statements.iter().any(|statement| match &statement.kind {
                StatementKind::Call { targets, call: Call { callee: Callee::Function(id), .. } } => {
                    targets.is_empty() && self.functions.table.model.functions[id.index()].impure
                }
                _ => false,
            })
    }

    fn fold_call(&mut self, id: FunctionId, given: &[Option<Val>], is_impure: bool, span: Span) -> Result<Vec<Val>> {
        let key = (id, given.to_vec());
        if let Some(outputs) = self.functions.folded_calls.get(&key) {
            return Ok(outputs.clone());
        }
        let numbers = given.iter().map(|value| value.as_ref().map(|value| self.numbers_of(value))).collect();
        let before = self.evaluated;
        let mut evaluator = Evaluator::new(self).after(before);
        let outputs = evaluator.call(id, numbers, span);
        self.evaluated = evaluator.steps();
        let outputs = outputs?;
        let outputs: Vec<_> = outputs.iter().map(|value| value.map(|number| self.constant(number))).collect();
        if !is_impure {
            self.functions.folded_calls.insert(key, outputs.clone());
        }
        Ok(outputs)
    }

    /// Each place that calls an impure function has a host function of its own, so no two calls merge.
    fn call_impure(&mut self, id: FunctionId, inputs: &[Val], span: Span) -> Result<Vec<Val>> {
        let mut passed = Vec::new();
        let templates = inputs.iter().map(|input| template::split(&self.system.graph, input, true, &mut passed));
        let templates = templates.collect();
        let once = !self.scope.compiled;
        let (target, outputs) = self.evaluator_target(id, inputs.to_vec(), templates, once, span)?;
        // Reading the call before it keeps the two in order.
        let earlier = self.effects.iter().rev().find_map(|effect| match effect.kind {
            EffectKind::Action(ActionKind::Evaluate(node)) => Some((effect.guard, node)),
            _ => None,
        });
        passed.extend(earlier.map(|(guard, node)| self.graph().select(guard, node, Graph::ZERO)));
        if once && self.scope.phase == Phase::Running {
            passed.push(self.graph().load(INSTANT));
        }
        let call = self.graph().call(target, &passed);
        let made = self.graph().output(call, 0);
        self.keep(made, span);
        let outputs = outputs.iter().map(|output| template::receive(self.graph(), output, call)).collect();
        Ok(self.relay(passed.len(), outputs, span))
    }

    /// Executes the body of a function in place.
    pub(super) fn inline(&mut self, id: FunctionId, inputs: Vec<Val>, span: Span) -> Result<Vec<Val>> {
        let function = self.function(id)?;
        let scope = Scope { events: self.scope.events && function.generates_events, ..self.scope };
        self.active.push(id);
        let outputs = self
            .within(scope, |inner| inner.in_frame(Some(function.clone()), |inner| inner.run(&function, inputs, span)));
        self.active.pop();
        outputs
    }

    fn run(&mut self, function: &Arc<Function>, inputs: Vec<Val>, span: Span) -> Result<Vec<Val>> {
        if let Body::PartialDerivative(of, by) = &function.body {
            return self.purely(|scalarizer| scalarizer.partial_derivative(*of, by, inputs, span));
        }
        execute::enter(self, function, inputs.into_iter().map(Some).collect(), span)?;
        match &function.body {
            Body::Algorithm(statements) => self.block(statements)?,
            Body::External(external) => self.call_external(function, external)?,
            Body::PartialDerivative(..) => {}
        }
        Ok(execute::outputs(self, function))
    }

    fn call_external(&mut self, function: &Function, external: &External) -> Result<()> {
        let span = external.span;
        let not_scalar = || Diagnostic::unsupported("this external function needs the evaluator").at(span, "here");
        let mut arguments = Vec::new();
        for argument in &external.arguments {
            arguments.push(execute::evaluate(self, argument)?.number().ok_or_else(not_scalar)?);
        }
        let result = match (resolve_external(external)?, &arguments[..]) {
            (ExternalKind::Unary(operator), &[x]) => self.unary(operator, x, span)?,
            (ExternalKind::Binary(operator), &[a, b]) => self.binary(operator, a, b, span)?,
            (ExternalKind::Provided(provided), _) => {
                let scalar = provided.scalar.ok_or_else(not_scalar)?;
                let id = self.functions.share_host(HostFunction::Scalar(scalar), span);
                let call = self.graph().call(Target::Host(id, 1), &arguments);
                self.graph().output(call, 0)
            }
            _ => return Err(execute::expected("the arguments of the mathematical function", span)),
        };
        let assign = |target| execute::assign(self, &function.locals, target, Value::Number(result));
        external.result.as_ref().map_or(Ok(()), assign)
    }

    fn partial_derivative(&mut self, of: FunctionId, by: &[u32], mut inputs: Vec<Val>, span: Span) -> Result<Vec<Val>> {
        let mut variables: FxHashMap<u32, NodeId> = FxHashMap::default();
        let mut actual = FxHashMap::default();
        for &position in by {
            if let Entry::Vacant(entry) = variables.entry(position) {
                let variable = self.placeholder();
                let input = std::mem::replace(&mut inputs[position as usize], Value::Number(variable));
                actual.insert(variable, input.number().ok_or_else(|| execute::expected("a scalar", span))?);
                entry.insert(variable);
            }
        }
        let mut outputs = Value::record(self.call(of, inputs.into_iter().map(Some).collect(), span)?);
        for position in by {
            let variable = self.system.graph.node(variables[position]);
            let seed = |node: Node| if node == variable { Graph::ONE } else { Graph::ZERO };
            outputs = self.differentiate_value(&outputs, By::Variable, &mut |_, node| seed(node))?;
        }
        Ok(outputs.map(|node| self.graph().substitute(node, &mut actual, |_, _| None)).fields().to_vec())
    }
}
