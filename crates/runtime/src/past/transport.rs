//! What a `spatialDistribution` carries, by the method of characteristics.
//!
//! A parcel is labelled with the value of the position `x` at which it is at end 0, so the pipe holds the labels from
//! `x - 1` to `x`. The inflow and `x` are kept as histories over time, where they are smooth even if the flow stalls. A
//! lookup finds when its parcel came in, and reads the inflow then. Only end 0 is looked at; another instance, mirrored,
//! serves end 1. A jump comes out as an event, and until that has been handled lookups stay on its near side.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::history::History;

/// A change at an event below this share of the value is no jump.
const LEAST_JUMP: f64 = 1e-9;
/// What has left the pipe is kept until it is this many lengths from end 0.
const KEPT_LENGTHS: f64 = 2.0;
const MOST_ITERATIONS: usize = 30;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Node {
    time: f64,
    position: f64,
}

/// A time in which the flow kept its direction.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Run {
    is_forward: bool,
    /// Not empty. Its first is the last of the run before.
    nodes: VecDeque<Node>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Transport {
    pub inflow: History,
    position: History,
    /// The labels of the initial points, falling, with their values.
    initial: Vec<(f64, f64)>,
    /// Oldest first, and not empty. A later one has replaced the parcels of an earlier one.
    runs: Vec<Run>,
    /// The labels of the jumps that are in the pipe, rising.
    jumps: VecDeque<f64>,
    /// Whether `inflow` has come in at end 0 since the last event.
    was_forward: bool,
}

/// How far rounding may move a label.
fn slack(label: f64) -> f64 {
    1e-13 * (1.0 + label.abs())
}

impl Run {
    fn last(&self) -> Node {
        self.nodes[self.nodes.len() - 1]
    }

    /// The position at which a label passes the inlet.
    fn passing(&self, label: f64) -> f64 {
        if self.is_forward { label } else { label + 1.0 }
    }

    fn is_past(&self, position: f64, mark: f64) -> bool {
        if self.is_forward { position > mark } else { position < mark }
    }

    /// The lowest and the highest label that came in.
    fn labels(&self) -> [f64; 2] {
        let (first, last) = (self.nodes[0].position, self.last().position);
        if self.is_forward { [first, last] } else { [last - 1.0, first - 1.0] }
    }
}

impl Transport {
    pub fn is_sound(&self) -> bool {
        let has_runs = !self.runs.is_empty() && self.runs.iter().all(|run| !run.nodes.is_empty());
        has_runs && self.inflow.is_sound() && self.position.is_sound()
    }

    /// For a run of this length, from `position` at the time `start`.
    pub fn new(duration: f64, start: f64, position: f64, is_forward: bool, points: &[f64], values: &[f64]) -> Self {
        let initial = Vec::from_iter(points.iter().map(|point| position - point).zip(values.iter().copied()));
        let is_jump = |pair: &&[(f64, f64)]| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1;
        let jumps = initial.windows(2).rev().filter(is_jump).map(|pair| pair[0].0).collect();
        Self {
            inflow: History::new(duration),
            position: History::new(duration),
            initial,
            runs: vec![Run { is_forward, nodes: VecDeque::from([Node { time: start, position }]) }],
            jumps,
            was_forward: is_forward,
        }
    }

    fn current(&self) -> &Run {
        &self.runs[self.runs.len() - 1]
    }

    /// Lookups may still come for the times from `horizon` on.
    pub fn record(&mut self, time: f64, value: f64, position: f64, begins_segment: bool, horizon: f64) {
        self.forget_after(time);
        let last = self.current().last();
        if self.current().is_past(last.position, position) {
            self.turn(last);
        }
        let index = self.runs.len() - 1;
        let nodes = &mut self.runs[index].nodes;
        if time > last.time {
            nodes.push_back(Node { time, position });
        }
        let count = nodes.len();
        let earliest_read = nodes.iter().rev().find(|node| node.time <= horizon).unwrap_or(&nodes[0]).position;
        let is_gone = |node: &Node| node.time < horizon && (node.position - earliest_read).abs() > KEPT_LENGTHS;
        while nodes.get(1).is_some_and(is_gone) {
            nodes.pop_front();
        }
        if nodes.len() < count {
            self.runs.drain(..index);
        }
        let span = time - self.runs[0].nodes[0].time;
        self.inflow.record(time, value, begins_segment, span);
        self.position.record(time, position, begins_segment, span);
    }

    /// Begins a run in the other direction.
    fn turn(&mut self, at: Node) {
        // Noise in a standing flow makes many short runs, most of which a later one covers.
        if let Some(covering) = self.runs.len().checked_sub(2) {
            let [low, high] = self.runs[covering].labels();
            let is_covered = |run: &mut Run| low <= run.labels()[0] && run.labels()[1] <= high;
            self.runs.extract_if(..covering, is_covered).for_each(drop);
        }
        self.runs.push(Run { is_forward: !self.current().is_forward, nodes: VecDeque::from([at]) });
    }

    /// Adds the values after an event, whose values before it have been recorded.
    pub fn record_event(&mut self, time: f64, value: f64, position: f64, is_forward: bool) {
        let (inlet, inwards) = if is_forward { (position, -1.0) } else { (position - 1.0, 1.0) };
        let neighbour = self.content(inlet + inwards * slack(inlet), time.next_up());
        let nearest = if is_forward { self.jumps.back() } else { self.jumps.front() };
        let is_marked = nearest.is_some_and(|jump| (jump - inlet).abs() <= 4.0 * slack(inlet));
        if !is_marked && (value - neighbour).abs() > LEAST_JUMP * (value.abs() + neighbour.abs()) {
            if is_forward { self.jumps.push_back(inlet) } else { self.jumps.push_front(inlet) }
        }
        self.inflow.record_event(time, value, false);
        self.position.record_event(time, position, false);
        self.was_forward = is_forward;
    }

    pub fn forget_after(&mut self, time: f64) {
        while self.runs.len() > 1 && self.current().nodes[0].time > time {
            self.runs.pop();
        }
        let index = self.runs.len() - 1;
        let nodes = &mut self.runs[index].nodes;
        while nodes.len() > 1 && nodes.back().is_some_and(|node| node.time > time) {
            nodes.pop_back();
        }
        self.inflow.forget_after(time);
        self.position.forget_after(time);
    }

    /// A crossing function, which turns positive once the next jump has come out.
    pub fn beyond_jump(&self, position: f64) -> f64 {
        self.jumps.back().map_or(-1.0, |&jump| jump - 2.0 * slack(jump) - position)
    }

    /// Drops the jumps that have left the pipe.
    pub fn release_jumps(&mut self, position: f64) {
        self.jumps.retain(|&jump| (position - 1.0 - slack(jump)..position + slack(jump)).contains(&jump));
    }

    /// How long a parcel takes through the pipe at the latest speed.
    pub fn transit_time(&self) -> f64 {
        1.0 / self.position.at(self.current().last().time, 1).abs()
    }

    /// What is at end 0.
    pub fn at(&self, time: f64, position: f64, is_forward: bool) -> f64 {
        if is_forward && self.was_forward {
            // As the specification has it, the inlet's value comes from the past too, so that it closes no loop.
            let within_reach = time.min(self.current().last().time + self.inflow.reach());
            let course = self.inflow.polynomial_at(within_reach);
            // Further ahead, the tangent is a safer guide than the polynomial.
            return course.derivative(within_reach, 0) + (time - within_reach) * course.derivative(within_reach, 1);
        }
        let label = self.jumps.back().map_or(position, |&jump| position.max(jump + slack(jump)));
        self.content(if is_forward { position - slack(position) } else { label }, time)
    }

    fn content(&self, label: f64, now: f64) -> f64 {
        match self.entry_time(label, now) {
            Some(time) => self.inflow.at(time, 0),
            None => self.initial_content(label),
        }
    }

    /// Linear between the points, and constant outside them.
    fn initial_content(&self, label: f64) -> f64 {
        let next = self.initial.partition_point(|&(point, _)| point > label);
        match (next.checked_sub(1).map(|before| self.initial[before]), self.initial.get(next)) {
            (Some((high, first)), Some(&(low, second))) => first + (second - first) * (high - label) / (high - low),
            (Some((_, value)), None) | (None, Some(&(_, value))) => value,
            (None, None) => 0.0,
        }
    }

    /// When the parcel that has this label at the time `now` came in, unless it was there from the start.
    pub fn entry_time(&self, label: f64, now: f64) -> Option<f64> {
        let mut runs = self.runs.iter().rev().skip_while(|run| run.nodes[0].time > now).peekable();
        // In a step that is longer than the transit, the parcel has come in since the last sample.
        if let Some(run) = runs.peek().filter(|run| !run.is_forward && run.is_past(label + 1.0, run.last().position)) {
            let last = run.last();
            let guess = last.time + (last.position - (label + 1.0)) * self.transit_time();
            let end = Node { time: now.min(2.0 * guess - last.time), position: f64::NAN };
            if end.time.is_finite() && end.time > last.time {
                let end = Node { position: self.position.at(end.time, 0), ..end };
                return Some(if end.position < label + 1.0 { self.passage(last, end, label + 1.0) } else { end.time });
            }
            return Some(now.max(last.time));
        }
        runs.find_map(|run| {
            let mark = run.passing(label);
            let after = run.nodes.partition_point(|node| !run.is_past(node.position, mark));
            Some(self.passage(run.nodes[after.checked_sub(1)?], *run.nodes.get(after)?, mark))
        })
    }

    /// The time between two nodes at which the position was `mark`, by the Illinois variant of regula falsi.
    fn passage(&self, before: Node, after: Node, mark: f64) -> f64 {
        let mut ends = [before, after].map(|node| Node { position: node.position - mark, ..node });
        let mut time = before.time;
        let course = self.position.polynomial_at(before.time.midpoint(after.time));
        for _ in 0..MOST_ITERATIONS {
            let [kept, latest] = ends;
            time = kept.time + (latest.time - kept.time) * kept.position / (kept.position - latest.position);
            let position = course.derivative(time, 0) - mark;
            if position.abs() <= 0.01 * slack(mark) || time == latest.time {
                break;
            }
            let has_crossed = (position < 0.0) != (latest.position < 0.0);
            ends = [
                if has_crossed { latest } else { Node { position: 0.5 * kept.position, ..kept } },
                Node { time, position },
            ];
        }
        // At the time of `after`, an event may have changed the inflow.
        time.min(after.time.next_down()).max(before.time)
    }

    /// Whether end 0 shows the inflow itself, by extrapolating its history.
    pub fn is_inlet(&self) -> bool {
        self.was_forward
    }

    /// Whether parcels leave at end 0.
    pub fn is_outlet(&self) -> bool {
        !self.current().is_forward
    }
}
