//! What a connector demands of the connection sets that it is in (specification, sections 9.3 and 18.8).

use std::sync::Arc;

use flowjump_model::{Variable, VariableId};
use flowjump_syntax::{Diagnostic, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::connector::{Connector, Role, Scalar, Side};
use super::sets::Port;
use crate::diagnostics::Diagnostics;
use crate::units::number;

/// The annotation `mustBeConnected` or `mayOnlyConnectOnce` of a connector.
pub struct Demand {
    pub connector: Connector,
    pub at_most_once: bool,
    pub name: String,
    pub reason: Arc<str>,
    /// Of the component that has the connector, then of the connector.
    pub spans: [Span; 2],
}

#[derive(Default)]
pub struct Demands {
    pub annotated: Vec<Demand>,
    /// Those `quantity` attributes that are neither empty nor computed.
    pub quantities: FxHashMap<VariableId, Arc<str>>,
}

impl Demands {
    /// `span_of` finds a connect that names a port.
    pub(super) fn check_quantities(
        &self,
        sets: &[Vec<Port>],
        variables: &[Variable],
        span_of: &dyn Fn(Port) -> Span,
    ) -> Vec<Diagnostic> {
        let mut breaches = Vec::new();
        // Finding a connect takes a search, which each instance of one mistake is not to repeat.
        let mut seen = FxHashSet::default();
        for set in sets {
            let mut known = set.iter().filter_map(|&port| Some((port, self.quantities.get(&port.0.variable)?)));
            if let Some((first, wanted)) = known.next()
                && let Some((other, found)) = known.find(|(_, found)| *found != wanted)
                && seen.insert([first, other].map(|port| variables[port.0.variable.index()].origin.span))
            {
                let [a, b] = [first, other].map(|port| port.0.name(variables));
                let message =
                    format!("`{a}` has the quantity \"{wanted}\", but is connected to `{b}` with \"{found}\"");
                breaches.push(*Diagnostic::error(message).at(span_of(other), "connected here"));
            }
        }
        breaches
    }

    pub(super) fn check_annotated(&self, sets: &[Vec<Port>], variables: &[Variable], diagnostics: &mut Diagnostics) {
        if self.annotated.is_empty() {
            return;
        }
        let by_port = sets.iter().flat_map(|set| set.iter().map(move |&port| (port, &set[..]))).collect();
        for demand in &self.annotated {
            if let Err(error) = demand.check(&demand.connector, &by_port, variables) {
                diagnostics.report(error);
            }
        }
    }
}

impl Demand {
    fn check(&self, connector: &Connector, sets: &FxHashMap<Port, &[Port]>, variables: &[Variable]) -> Result<()> {
        if let Connector::Array(elements) = connector {
            return elements.iter().try_for_each(|element| self.check(element, sets, variables));
        }
        let mut scalars: Vec<Scalar> = Vec::new();
        connector.for_each_scalar(&mut |scalar| scalars.push(scalar));
        let has_streams = scalars.iter().any(|scalar| scalar.role == Role::Stream);
        let counts = |(element, side): &&Port| {
            let attributes = &variables[element.variable.index()].attributes;
            let never_gives = match side {
                Side::Inside => attributes.min.as_ref().and_then(number).is_some_and(|min| min >= 0.0),
                Side::Outside => attributes.max.as_ref().and_then(number).is_some_and(|max| max <= 0.0),
            };
            !(has_streams && never_gives)
        };
        let scalars = scalars.iter().filter(|scalar| !has_streams || scalar.role == Role::Flow);
        let mut joined = scalars.map(|scalar| sets.get(&(scalar.element, Side::Inside)));
        let fault = match self.at_most_once {
            true if joined.clone().flatten().any(|set| set.iter().filter(counts).count() > 2) => {
                "may be connected only once"
            }
            false if connector.first().is_some() && joined.all(|set| set.is_none()) => "must be connected",
            _ => return Ok(()),
        };
        Err(Diagnostic::error(format!("`{}` {fault}: {}", self.name, self.reason))
            .at(self.spans[0], "in this component")
            .at(self.spans[1], "the connector"))
    }
}
