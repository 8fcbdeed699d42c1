//! Goes along a step in pieces that are short enough for their samples to show all that happens.
//!
//! A sample holds every signal that is watched: the crossing functions, the monitors of operators, the values to
//! delay and the unknowns of nonlinear loops. `piece` bounds a signal from four samples, and `judge` says whether those
//! bounds leave room for anything unseen. If so, the piece is shortened. A corner is located and hopped over, and no
//! bound uses samples from both of its sides. Nothing here depends on what is recorded, or when.

mod branches;
mod budget;
mod calls;
mod course;
mod judge;
mod piece;
mod screen;

use flowjump_numerics::{End, RootFinder, any, larger, smaller};
use flowjump_program::{DelayLine, Monitors, TableInput};

use crate::machine::{Effort, Machine};
use branches::Branches;
use budget::Fund;
use course::Course;
use judge::{Judge, Verdict};
use piece::Piece;

/// The samples that are kept behind the horizon, with it.
const KEPT: usize = 4;
/// Where a piece with no samples behind it takes two more. No simple ratio, so that no period fits both.
const INNER: [f64; 2] = [0.296_1, 0.683_3];
/// Samples behind serve while both their gaps are at least this share of the piece.
const LEAST_GAP_SHARE: f64 = 1.0 / 6.0;
/// The same where they give a loop its guess. The error of a guess then grows too gradually to pass over the stretch
/// between two roots, in which it shows as a leap.
const LEAST_GUESSING_GAP_SHARE: f64 = 0.49;
/// How much longer than the last a piece may be, and how much after that has been shortened.
const GROWTH: (f64, f64) = (4.0, 1.5);
/// In a piece below this share of the step, a guess is good, so a loop that fails is given a thorough search.
const THOROUGH_SHARE: f64 = 1e-4;
/// With this many crossing functions, the first piece after an event spans this many of the usual gaps between events.
const MANY_CROSSINGS: usize = 16;
const USUAL_GAPS: f64 = 8.0;
/// A piece may be stretched by this factor to reach the end of the step.
const STRETCH: f64 = 1.3;
/// The integrator's own points follow an oscillation over this many of the gaps that its phase allows.
const MOST_TURNS_PER_STEP: f64 = 1.5;
/// A piece shorter than this share of the step is not looked into.
const LEAST_SHARE: f64 = 1e-12;
/// A corner that is known in advance is hopped over from this share of its time before it to as much behind it.
const FORESEEN_MARGIN: f64 = 16.0 * f64::EPSILON;
/// After this many hops within this share of the step, what asks for them counts as noise, until the next event or for
/// this many pieces.
const MOST_CROWDED_HOPS: u32 = 12;
const HOPPING_SHARE: f64 = 1e-8;
const ABANDONED_PIECES: u32 = 256;
/// Hops over located corners count only within this share of the time, where no model means a dozen of them.
const CROWDED_CORNERS: f64 = 1e-10;
/// A run has at least this many pieces where a function is watched that may not be looked into, and while a switch is
/// left on its wrong side.
const LEAST_BLIND_PIECES: f64 = 500.0;

/// Where the signals are in a sample: the crossing functions, the monitors, for each delay its value and the time that
/// it reads, whether an assertion fails, and the tracked unknowns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signals {
    pub crossings: usize,
    pub monitors: usize,
    pub delays: usize,
    pub tracked: usize,
}

impl Signals {
    #[inline]
    pub fn delayed(&self, line: usize) -> usize {
        self.crossings + self.monitors + 2 * line
    }

    #[inline]
    pub fn violation(&self) -> usize {
        self.delayed(self.delays)
    }

    #[inline]
    pub fn first_tracked(&self) -> usize {
        self.violation() + 1
    }
}

/// What is sampled.
pub(crate) trait Source {
    /// Fills `values`, which holds guesses for the tracked unknowns.
    fn sample(&mut self, time: f64, values: &mut [f64], effort: Effort) -> Sample;

    fn monitors(&self) -> &Monitors;

    fn machine(&self) -> &Machine;

    /// Those whose values are among the signals.
    fn delays(&self) -> &[DelayLine] {
        &[]
    }

    /// The corners of a table on either side of `at`.
    fn table_cell(&self, input: TableInput, at: f64) -> [f64; 2];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sample {
    Usable,
    /// A loop may have gone to another branch.
    Leapt,
    Unusable,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub time: f64,
    pub values: Vec<f64>,
}

/// What the samples of [`Scan::ahead`] show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outlook {
    Quiet,
    /// A crossing function is above zero in the last, and crosses once after the one before.
    Crossed,
    /// Nothing can be evaluated at this time, which is right after the horizon.
    Unusable(f64),
}

/// The stretch of time in which the states are one polynomial.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub start: f64,
    pub end: f64,
}

#[derive(Clone)]
pub(crate) struct Scan {
    pub signals: Signals,
    /// How many of the tracked unknowns get a guess.
    pub guessed: usize,
    /// The first `kept` end at the horizon, and the others up to `count` lie ahead of it.
    nodes: [Node; KEPT + 3],
    kept: usize,
    count: usize,
    /// How many of them the last piece has to show.
    shown: usize,
    /// The longest piece to try next, and the longest of all.
    stride: f64,
    longest: f64,
    blind_stride: f64,
    /// The time of the last event, and the running mean of the times between events.
    last_restart: f64,
    usual_gap: f64,
    /// The two sides of a corner that lies ahead.
    corner: Option<[f64; 2]>,
    is_hop: bool,
    /// Whether anything has asked for pieces shorter than a step, since one last covered a whole step.
    is_rough: bool,
    /// Whether an oscillation turns too far in this step for the integrator's error estimate to mean anything.
    is_aliased: bool,
    /// How many hops have followed each other closely, and since when.
    crowded_hops: (u32, f64),
    /// The pieces until what was given up on gets another chance.
    patience: u32,
    branches: Branches,
    /// Since when a switch has been left on its wrong side.
    wrong_since: Option<f64>,
    judge: Judge,
}

impl Scan {
    /// `weight` is the number of operations of a sample.
    pub fn new(signals: Signals, monitors: &Monitors, tolerance: f64, duration: f64, weight: usize) -> Self {
        let node = Node { time: f64::NAN, values: vec![0.0; signals.first_tracked() + signals.tracked] };
        let blind_stride = duration / LEAST_BLIND_PIECES;
        let is_blind = monitors.has_opaque_call || !monitors.calls.is_empty();
        Self {
            signals,
            guessed: 0,
            nodes: std::array::from_fn(|_| node.clone()),
            kept: 0,
            count: 0,
            shown: 0,
            stride: f64::INFINITY,
            longest: if is_blind { blind_stride } else { f64::INFINITY },
            blind_stride,
            last_restart: f64::NAN,
            usual_gap: f64::NAN,
            corner: None,
            is_hop: false,
            is_rough: false,
            is_aliased: false,
            crowded_hops: (0, f64::NEG_INFINITY),
            patience: 0,
            branches: Branches::new(signals.tracked),
            wrong_since: None,
            judge: Judge::new(&signals, monitors, tolerance, weight),
        }
    }

    /// Begins anew at `time`. The caller fills in the sample there.
    #[inline]
    pub fn restart(&mut self, time: f64) -> &mut [f64] {
        self.kept = 1;
        self.count = 1;
        self.shown = 1;
        self.stride = f64::INFINITY;
        self.corner = None;
        self.is_rough = false;
        if self.signals.crossings >= MANY_CROSSINGS {
            // Only the first crossing counts, so a piece need not reach much further than events usually lie apart.
            let gap = time - std::mem::replace(&mut self.last_restart, time);
            self.usual_gap = if self.usual_gap.is_finite() { 0.9 * self.usual_gap + 0.1 * gap } else { gap };
            self.stride = if self.usual_gap > 0.0 { USUAL_GAPS * self.usual_gap } else { f64::INFINITY };
        }
        self.nodes[0].time = time;
        self.judge.budget.refill_for_carriers();
        self.judge.relent();
        self.judge.screen.forget_tables();
        self.branches.acquit();
        &mut self.nodes[0].values
    }

    /// Forgets what lies ahead, because the step is taken again from the horizon. A located corner is kept: the new
    /// step may end right on it, where the samples would not show it again.
    pub fn withdraw(&mut self) {
        self.count = self.kept;
        self.shown = self.kept;
        self.judge.budget.refill();
    }

    /// Takes note of a corner that lies at `time` but for rounding, unless another is known before it. Gives the time
    /// at which a step should end, just behind the corner.
    pub fn expect_corner(&mut self, time: f64) -> f64 {
        let margin = FORESEEN_MARGIN * time.abs();
        if self.corner.is_none_or(|[left, _]| left > time) {
            self.corner = Some([time - margin, time + margin]);
        }
        time + margin
    }

    /// The last sample that has been accepted.
    #[inline]
    pub fn horizon(&self) -> &Node {
        &self.nodes[self.kept.max(1) - 1]
    }

    /// The samples of the last piece.
    #[inline]
    pub fn ahead(&self) -> &[Node] {
        &self.nodes[self.kept..self.shown]
    }

    /// Whether the last piece was too short to look into, so that the signals may jump in it.
    #[inline]
    pub fn is_hop(&self) -> bool {
        self.is_hop
    }

    /// Whether a sample at `time` is on one side of a corner, with nothing but rounding between.
    pub fn is_at_corner(&self, time: f64) -> bool {
        self.is_hop || self.corner.is_some_and(|[left, _]| time >= left)
    }

    /// Whether the integrator's own points may have missed something in this step.
    #[inline]
    pub fn is_rough(&self) -> bool {
        self.is_rough
    }

    /// About when the last piece passed a corner that needed no locating.
    #[inline]
    pub fn passed_corner(&self) -> Option<f64> {
        self.judge.passed_corner.filter(|_| !self.is_hop)
    }

    pub fn is_aliased(&self) -> bool {
        self.is_aliased
    }

    pub fn set_accuracy(&mut self, line: usize, accuracy: f64) {
        self.judge.accuracies[line] = accuracy;
    }

    /// Moves the horizon over the first `count` samples of [`Self::ahead`].
    #[inline]
    pub fn accept(&mut self, count: usize) {
        self.kept += count;
        if self.is_hop && count > 0 {
            self.nodes.swap(0, self.kept - 1);
            self.kept = 1;
            self.count = 1;
            self.shown = 1;
        }
    }

    /// Samples the next piece of the step, which must end after the horizon.
    #[inline]
    pub fn look(&mut self, source: &mut impl Source, step: Step) -> Outlook {
        if self.kept > KEPT {
            self.nodes[..self.kept].rotate_left(self.kept - KEPT);
            self.kept = KEPT;
        }
        let (from, length) = (self.horizon().time, step.end - step.start);
        if from <= step.start {
            self.judge.budget.earn_step();
        }
        let least = larger(64.0 * f64::EPSILON * larger(from.abs(), step.end.abs()), LEAST_SHARE * length);
        let mut stride = smaller(self.stride, self.longest);
        if is_crossed(self.horizon(), self.signals.crossings) {
            // It is looked at again soon, and then ever more seldom.
            let waited = from - *self.wrong_since.get_or_insert(from);
            stride = smaller(stride, (8.0 * waited).clamp(1e-5 * self.blind_stride, 0.1 * self.blind_stride));
        } else {
            self.wrong_since = None;
        }
        let rest = step.end - from;
        if self.branches.is_wary() && rest > stride && rest <= 2.0 * stride {
            // A stretch would make the guesses worse than the growth allows.
            stride = 0.5 * rest;
        }
        let mut to = if rest <= STRETCH * stride { step.end } else { from + larger(stride, 2.0 * least) };
        to = smaller(to, step.end);
        self.is_rough |= to < step.end && stride == self.longest;
        self.judge.passed_corner = None;
        self.judge.locations = 0;
        self.judge.follows_hop = self.is_hop;
        let mut growth = GROWTH.0;
        loop {
            if let Some([left, right]) = self.corner {
                if left - from <= least {
                    self.corner = None;
                    // Rounding noise of the signal's own size, as near a pole, has corners without end.
                    self.note_hop(from, CROWDED_CORNERS * from.abs());
                    return self.hop(source, right.clamp(from.next_up(), step.end));
                }
                self.is_rough |= left + 2.0 * least < step.end;
                to = smaller(left, to);
            }
            if to - from <= least {
                if to < step.end {
                    self.note_hop(from, larger(HOPPING_SHARE * length, 1e4 * f64::EPSILON * from.abs()));
                    self.stride = f64::INFINITY;
                }
                return self.hop(source, smaller(from + least, step.end));
            }
            match self.try_piece(source, to, length, least) {
                Verdict::Accept => break,
                Verdict::Shorten(end) => {
                    to = smaller(end, from + 0.9 * (to - from));
                    growth = GROWTH.1;
                }
                Verdict::Locate => self.locate_corner(source, least),
            }
            self.is_rough = true;
        }
        let is_whole = from <= step.start && to + 2.0 * least >= step.end;
        self.is_aliased = self.judge.turns_per_time * length > MOST_TURNS_PER_STEP;
        self.is_rough = self.is_aliased
            || self.judge.reads_detail
            || (!is_whole && (self.is_rough || self.judge.passed_corner.is_some()));
        let is_cut = growth == GROWTH.0 && (to == step.end || self.corner.is_some_and(|[left, _]| to == left));
        if self.signals.tracked > 0 {
            self.try_suspect(source, to);
            growth = self.branches.note_piece(to - from).unwrap_or(growth);
        }
        self.stride = if is_cut { larger(growth * (to - from), self.stride) } else { growth * (to - from) };
        if self.judge.turns_per_time > 0.0 {
            self.stride = smaller(self.judge.longest_for_oscillations(), self.stride);
            if self.is_aliased && self.judge.budget.has(Fund::Carrier) {
                self.judge.budget.spend(Fund::Carrier, 2.0);
            }
        }
        if self.patience > 0 {
            self.judge.is_stuck = false;
            self.patience -= 1;
            if self.patience == 0 {
                self.judge.relent();
            }
        }
        self.outlook()
    }

    #[cold]
    fn note_hop(&mut self, time: f64, near: f64) {
        let (count, since) = self.crowded_hops;
        self.crowded_hops = if time - since <= near { (count + 1, since) } else { (1, time) };
        if self.crowded_hops.0 > MOST_CROWDED_HOPS {
            self.judge.is_stuck = true;
            self.patience = ABANDONED_PIECES;
        }
    }

    #[inline]
    fn outlook(&self) -> Outlook {
        if is_crossed(&self.nodes[self.shown - 1], self.signals.crossings) { Outlook::Crossed } else { Outlook::Quiet }
    }

    #[inline]
    fn try_piece(&mut self, source: &mut impl Source, to: f64, step: f64, least: f64) -> Verdict {
        let (kept, from) = (self.kept, self.horizon().time);
        let narrowest = (kept.saturating_sub(2).max(1)..kept).map(|at| self.nodes[at].time - self.nodes[at - 1].time);
        let share = narrowest.fold(f64::INFINITY, smaller) / (to - from);
        // Equal gaps could lock onto an oscillation that is not followed.
        let is_unfollowed = self.is_aliased && !self.judge.budget.has(Fund::Carrier);
        let slides = !is_unfollowed && kept >= 3 && share >= LEAST_GAP_SHARE;
        // One sample halfway makes the gaps wide enough for the guesses of the next piece.
        let halves = slides && self.guessed > 0 && share < LEAST_GUESSING_GAP_SHARE;
        let slides = slides && !(halves && share < 0.5 * LEAST_GUESSING_GAP_SHARE);
        let times = [from + INNER[0] * (to - from), from + if slides { 0.5 } else { INNER[1] } * (to - from), to];
        self.count = kept;
        self.is_hop = false;
        self.shown = usize::MAX;
        for &time in &times[if slides { 2 - usize::from(halves) } else { 0 }..] {
            let effort = if time - from < THOROUGH_SHARE * step { Effort::Thorough } else { Effort::Nearby };
            let mut sample = self.take(source, time, effort);
            // A loop that cannot be solved from nearby has leapt too. A shorter piece is the cheaper remedy for both.
            let has_leapt = sample != Sample::Usable && self.signals.tracked > 0;
            if has_leapt && sample == Sample::Leapt {
                self.suspect(self.count);
            }
            let is_minded = has_leapt && self.minds_leap(time - from <= 16.0 * least);
            if has_leapt && !is_minded && effort == Effort::Nearby {
                sample = self.take(source, time, Effort::Thorough);
            }
            if sample == Sample::Unusable || is_minded {
                // Before trouble that comes after a crossing, the crossing is all that counts.
                let is_crossed = self.shown < usize::MAX;
                return Verdict::Shorten(if is_crossed {
                    self.nodes[self.shown - 1].time
                } else {
                    0.5 * (from + time)
                });
            }
            self.count += 1;
            if self.shown == usize::MAX
                && (time == to || is_crossed(&self.nodes[self.count - 1], self.signals.crossings))
            {
                self.shown = self.count;
            }
        }
        let is_doubtful = slides
            && self.guessed > 0
            && (self.has_record_correction()
                | self.has_record_reach()
                | (!halves && self.branches.is_risky(to - from)));
        if is_doubtful && self.breaks_between(source, from, to) {
            return Verdict::Shorten(0.5 * (from + to));
        }
        let first = self.count - 4;
        let Some(nodes) = self.nodes[first..].first_chunk() else { return Verdict::Accept };
        let older = first.checked_sub(1).filter(|_| slides).map(|older| &self.nodes[older]);
        let piece = Piece::new(nodes, older, kept - 1 - first, self.shown - 1 - first);
        self.judge.judge(&piece, step, &self.signals, source)
    }

    /// Samples into the first free node.
    #[inline]
    fn take(&mut self, source: &mut impl Source, time: f64, effort: Effort) -> Sample {
        let (known, free) = self.nodes.split_at_mut(self.count);
        let (node, first) = (&mut free[0], self.signals.first_tracked());
        node.time = time;
        if self.guessed > 0 {
            let course = Course::new(known, first, time);
            for (position, guess) in node.values[first..][..self.guessed].iter_mut().enumerate() {
                *guess = course.of(position);
            }
        }
        let sample = source.sample(time, &mut node.values, effort);
        let functions = &node.values[..self.signals.crossings];
        let has_nan = any(functions, f64::is_nan);
        if has_nan && !is_crossed(node, functions.len()) { Sample::Unusable } else { sample }
    }

    /// Takes one sample with no look at what lies before it. If that fails, bisects for the last one that does not.
    #[cold]
    fn hop(&mut self, source: &mut impl Source, mut to: f64) -> Outlook {
        let from = self.horizon().time;
        self.count = self.kept;
        self.shown = self.kept;
        self.is_hop = true;
        // A guess from the course so far means nothing beyond a corner.
        self.nodes.swap(0, self.kept - 1);
        self.kept = 1;
        self.count = 1;
        self.shown = 1;
        for _ in 0..64 {
            if self.take(source, to, Effort::Thorough) != Sample::Unusable {
                self.count = 2;
                self.shown = 2;
                return self.outlook();
            }
            let middle = 0.5 * (from + to);
            if middle <= from || middle >= to {
                break;
            }
            self.stride = to - from;
            to = middle;
        }
        Outlook::Unusable(to)
    }

    /// Brackets the first of the judge's passages.
    #[cold]
    fn locate_corner(&mut self, source: &mut impl Source, least: f64) {
        let passages = std::mem::take(&mut self.judge.passages);
        self.judge.budget.refill_for_carriers();
        let beyond = |value: f64, passage: &judge::Passage| (value - passage.level) * passage.direction;
        let left = Vec::from_iter(passages.iter().map(|passage| beyond(passage.arc.start, passage).min(0.0)));
        let right = Vec::from_iter(passages.iter().map(|passage| beyond(passage.arc.end, passage)));
        let (from, to) = (passages[0].arc.from, passages[0].arc.to);
        let mut values = self.horizon().values.clone();
        // Beyond the corner a loop may be on another branch, so only the samples before it give guesses.
        self.count = self.nodes[..self.count].iter().take_while(|node| node.time <= from).count();
        let mut roots = RootFinder::new(passages.len());
        let located = roots.locate(
            End { time: from, values: &left },
            End { time: to, values: &right },
            0.125 * least,
            |time, which, excesses| {
                let is_usable = self.sample_on_course(source, time, &mut values) != Sample::Unusable;
                for &at in which {
                    let excess = beyond(values[passages[at].signal], &passages[at]);
                    excesses[at] = if is_usable && !excess.is_nan() { excess } else { 1.0 };
                }
            },
        );
        // The margin keeps a sample off the corner itself, where either side may be meant.
        let [left, right] = located.map_or([from, to], |right| [roots.left(), right]);
        self.corner = Some([smaller(left, to - 0.125 * least) - 0.125 * least, right + 0.125 * least]);
        self.judge.passages = passages;
    }

    /// The tracked unknowns at a time in or after the last piece, from the samples around it.
    #[inline]
    pub fn course(&self, time: f64) -> Course<'_> {
        Course::new(&self.nodes[..self.count], self.signals.first_tracked(), time)
    }

    /// Whether there is any sample.
    #[inline]
    pub fn has_begun(&self) -> bool {
        self.count > 0
    }
}

#[inline]
fn is_crossed(node: &Node, crossings: usize) -> bool {
    any(&node.values[..crossings], |value| value > 0.0)
}
