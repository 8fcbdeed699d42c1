//! Gives each zero crossing the value that it takes at an event, and what brings that event about.
//!
//! A relation that is linear in time is scheduled, and takes the value that it has just after the event. Any other
//! gets a crossing function, which passes zero a band beyond the threshold. At an event it changes a share of the band
//! beyond, so that it always does when its crossing was found. Exactly on the threshold, it has its literal value.

use flowjump_code::{Graph, NodeId, Slot};
use flowjump_model::{Binary, Unary};
use flowjump_program::{LENIENCE, Name, TIME, TIME_SLACK};

use super::band::{self, Bands, Sizes};
use super::lines::Lines;
use super::timing::{Timing, Timings};
use crate::incidence::Walker;
use crate::solve::schedule::{BlockKind, Schedule};
use crate::system::{CrossingKind, Role, System, Variable, ZeroCrossing};

/// The share of its band by which a signal must be past its threshold for the relation to change at an event. Signals
/// that cross together leave their bands at different times; a small share lets the first take the others along.
const SHARE_AT_EVENTS: f64 = 1.0 / 64.0;
/// The same in a loop, where each mode that is tried adds the noise of another solution to the signal.
const SHARE_IN_LOOPS: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trigger {
    pub result: Slot,
    /// The zero crossing's value before the current instant, which only a loop and the event log need.
    pub held: Slot,
    pub is_in_loop: bool,
    pub cause: Cause,
    /// The operands, and the guard under which they are evaluated.
    pub operands: [NodeId; 2],
    pub guard: NodeId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    /// Another event: the operands change only then.
    Event,
    /// This function rising above zero.
    Crossing(NodeId),
    /// Time reaching this value, which may be infinite.
    Deadline(NodeId),
}

#[derive(Clone, Copy)]
struct State {
    result: Slot,
    held: NodeId,
    /// Whether that is still the value from before the instant.
    is_unchanged: NodeId,
    lenience: NodeId,
    /// Of the band, at an event.
    share: f64,
}

struct Lowering<'a> {
    system: &'a mut System,
    schedule: &'a mut Schedule,
    timings: &'a Timings,
    walker: Walker,
    lines: Lines,
    bands: Bands,
}

pub(crate) fn lower(
    system: &mut System,
    schedule: &mut Schedule,
    timings: &Timings,
    states: &[Slot],
) -> (Vec<Trigger>, Sizes) {
    let (zero_crossings, bands) = (system.zero_crossings.clone(), Bands::new(system, schedule, timings, states));
    let mut lowering = Lowering { system, schedule, timings, walker: Walker::default(), lines: Lines::new(), bands };
    let triggers = zero_crossings.iter().filter_map(|crossing| lowering.crossing(crossing)).collect();
    (triggers, lowering.bands.sizes)
}

impl Lowering<'_> {
    fn crossing(&mut self, crossing: &ZeroCrossing) -> Option<Trigger> {
        let index = self.schedule.producer(crossing.result)?;
        let ty = self.system.variable(crossing.result).ty;
        let slot = self.system.add_variable(Variable::new(Name::Auxiliary, crossing.origin, ty, Role::Given));
        // In a loop this is the value being tried. Measured from the value before the instant, a switch that rescales
        // its own signal into the band would be sent back.
        let held = self.system.graph.load(crossing.result);
        let before = self.system.graph.load(slot);
        let is_in_loop = self.schedule.blocks[index].group.is_some();
        let is_unchanged = if is_in_loop { self.system.graph.binary(Binary::Equal, held, before) } else { Graph::ONE };
        let lenience = if is_in_loop { self.system.graph.load(LENIENCE) } else { Graph::ZERO };
        let share = if is_in_loop { SHARE_IN_LOOPS } else { SHARE_AT_EVENTS };
        let state = State { result: crossing.result, held, is_unchanged, lenience, share };
        let (value, cause) = match crossing.kind {
            CrossingKind::Relation(operator, a, b) => self.relation(operator, [a, b], crossing.guard, state),
            CrossingKind::Rounding(operator, a) => self.rounding(operator, a, crossing.guard, state),
        };
        let graph = &mut self.system.graph;
        let [quiet, never] = [-1.0, f64::INFINITY].map(|value| graph.constant(value));
        let cause = match cause {
            Cause::Event => Cause::Event,
            Cause::Crossing(function) => Cause::Crossing(graph.select(crossing.guard, function, quiet)),
            Cause::Deadline(time) => Cause::Deadline(graph.select(crossing.guard, time, never)),
        };
        let block = &mut self.schedule.blocks[index];
        if let BlockKind::Assign(assignment) | BlockKind::Switch(assignment) = &mut block.kind {
            assignment.value = graph.select(crossing.guard, value, held);
            block.reads = self.walker.reads(graph, [assignment.value]);
            block.reads.retain(|read| *read != crossing.result);
        }
        let (CrossingKind::Relation(_, a, b) | CrossingKind::Rounding(_, a @ b)) = crossing.kind;
        Some(Trigger {
            result: crossing.result,
            held: slot,
            is_in_loop,
            cause,
            operands: [a, b],
            guard: crossing.guard,
        })
    }

    fn timing(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> Timing {
        self.timings.of_all(&self.walker.reads(&self.system.graph, nodes))
    }

    fn relation(&mut self, operator: Binary, [a, b]: [NodeId; 2], guard: NodeId, state: State) -> (NodeId, Cause) {
        let held = state.held;
        let timings = [self.timing([a]), self.timing([b])];
        let is_guarded_between_events = self.timing([guard]) == Timing::Continuous;
        let graph = &mut self.system.graph;
        let literal = graph.binary(operator, a, b);
        if !timings.contains(&Timing::Continuous) && !is_guarded_between_events {
            return (literal, Cause::Event);
        }
        let is_greater = matches!(operator, Binary::Greater | Binary::GreaterEqual);
        let excess = if is_greater { graph.subtract(a, b) } else { graph.subtract(b, a) };
        if !is_guarded_between_events && let Some(line) = self.line_in_time(excess) {
            return scheduled_relation(&mut self.system.graph, line, literal);
        }
        let (signal, threshold) = if timings[0] < timings[1] { (b, a) } else { (a, b) };
        let band = self.bands.of_relation(self.system, state.result, signal, threshold);
        let graph = &mut self.system.graph;
        let lack = graph.negate(excess);
        let beyond = graph.select(held, lack, excess);
        let is_on_threshold = graph.binary(Binary::Equal, excess, Graph::ZERO);
        let is_strict = matches!(operator, Binary::Greater | Binary::Less);
        let is_outdated = if is_strict { held } else { graph.not(held) };
        let is_outdated = graph.and(is_on_threshold, is_outdated);
        // A signal that is exactly zero carries no noise, and may be guarded by a threshold within the band.
        let is_zero = graph.binary(Binary::Equal, signal, Graph::ZERO);
        let is_exact = graph.or(is_on_threshold, is_zero);
        with_hysteresis(graph, Hysteresis { beyond, band, is_exact, is_outdated }, literal, state)
    }

    fn rounding(&mut self, operator: Unary, a: NodeId, guard: NodeId, state: State) -> (NodeId, Cause) {
        let held = state.held;
        let literal = self.system.graph.unary(operator, a);
        if self.timing([a, guard]) != Timing::Continuous {
            return (literal, Cause::Event);
        }
        if self.timing([guard]) != Timing::Continuous
            && let Some(line) = self.line_in_time(a)
        {
            return scheduled_rounding(&mut self.system.graph, line, operator);
        }
        let graph = &mut self.system.graph;
        let band = band::band(graph, Graph::ONE, held);
        let [low, high] = bounds(graph, operator, held);
        let (above, below) = (graph.subtract(a, high), graph.subtract(low, a));
        let beyond = graph.binary(Binary::Max, above, below);
        let is_exact = graph.binary(Binary::Equal, beyond, Graph::ZERO);
        let differs = graph.binary(Binary::NotEqual, literal, held);
        let is_outdated = graph.and(is_exact, differs);
        with_hysteresis(graph, Hysteresis { beyond, band, is_exact, is_outdated }, literal, state)
    }

    fn line_in_time(&mut self, node: NodeId) -> Option<[NodeId; 2]> {
        self.lines.of(self.system, self.schedule, self.timings, node)
    }
}

struct Hysteresis {
    /// How far the signal is past the range in which the held value is right.
    beyond: NodeId,
    band: NodeId,
    is_exact: NodeId,
    /// The signal rests on the threshold, where the held value is wrong.
    is_outdated: NodeId,
}

fn with_hysteresis(graph: &mut Graph, hysteresis: Hysteresis, literal: NodeId, state: State) -> (NodeId, Cause) {
    let Hysteresis { beyond, band, is_exact, is_outdated } = hysteresis;
    let gain = graph.constant(1.0 / state.share);
    let magnified = graph.multiply(gain, beyond);
    let widening = graph.add(Graph::ONE, state.lenience);
    let (wide, is_strict) = (graph.multiply(widening, band), graph.binary(Binary::Equal, state.lenience, Graph::ZERO));
    let (is_clear, is_exact) = (graph.binary(Binary::Greater, magnified, wide), graph.and(is_exact, is_strict));
    // A switch may put its own signal on the threshold, which must not undo it.
    let is_exact = graph.and(is_exact, state.is_unchanged);
    let is_clear = graph.or(is_clear, is_exact);
    let function = graph.subtract(beyond, band);
    (graph.select(is_clear, literal, state.held), Cause::Crossing(graph.select(is_outdated, band, function)))
}

/// The range of operands that round to `value`.
fn bounds(graph: &mut Graph, operator: Unary, value: NodeId) -> [NodeId; 2] {
    let (less, more) = (graph.subtract(value, Graph::ONE), graph.add(value, Graph::ONE));
    match operator {
        Unary::Floor => [value, more],
        Unary::Ceil => [less, value],
        _ => [(Binary::Greater, less), (Binary::Less, more)].map(|(comparison, other)| {
            let is_own_bound = graph.binary(comparison, value, Graph::ZERO);
            graph.select(is_own_bound, value, other)
        }),
    }
}

/// For the relation that holds where a line is above zero.
fn scheduled_relation(graph: &mut Graph, [slope, intercept]: [NodeId; 2], literal: NodeId) -> (NodeId, Cause) {
    let [slack, never] = [TIME_SLACK, f64::INFINITY].map(|value| graph.constant(value));
    let (time, ratio) = (graph.load(TIME), graph.divide(intercept, slope));
    let (root, magnitude) = (graph.negate(ratio), graph.unary(Unary::Abs, time));
    let slack = graph.multiply(slack, magnitude);
    let soon = graph.add(time, slack);
    let is_ahead = graph.binary(Binary::Less, soon, root);
    let (rises, has_passed) = (graph.binary(Binary::Greater, slope, Graph::ZERO), graph.not(is_ahead));
    let (value, deadline) = (graph.select(rises, has_passed, is_ahead), graph.select(is_ahead, root, never));
    let is_level = graph.binary(Binary::Equal, slope, Graph::ZERO);
    (graph.select(is_level, literal, value), Cause::Deadline(graph.select(is_level, never, deadline)))
}

fn scheduled_rounding(graph: &mut Graph, [slope, intercept]: [NodeId; 2], operator: Unary) -> (NodeId, Cause) {
    let [slack, least, never] = [TIME_SLACK, f64::MIN_POSITIVE, f64::INFINITY].map(|value| graph.constant(value));
    let time = graph.load(TIME);
    let product = graph.multiply(slope, time);
    let [first, second] = [product, intercept].map(|term| graph.unary(Unary::Abs, term));
    let magnitude = graph.add(first, second);
    let slack = graph.multiply(slack, magnitude);
    let (slack, sign) = (graph.add(slack, least), graph.unary(Unary::Sign, slope));
    let (now, nudge) = (graph.add(product, intercept), graph.multiply(sign, slack));
    let soon = graph.add(now, nudge);
    let value = graph.unary(operator, soon);
    let [low, high] = bounds(graph, operator, value);
    let rises = graph.binary(Binary::Greater, slope, Graph::ZERO);
    let edge = graph.select(rises, high, low);
    let distance = graph.subtract(edge, intercept);
    let (deadline, is_level) = (graph.divide(distance, slope), graph.binary(Binary::Equal, slope, Graph::ZERO));
    (value, Cause::Deadline(graph.select(is_level, never, deadline)))
}
