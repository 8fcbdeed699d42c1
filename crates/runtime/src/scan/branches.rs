//! Keeps the pieces short enough for each nonlinear loop to stay on its branch.
//!
//! After a leap the scan is *wary*: it lets the guesses get only a little worse from one piece to the next. A bend in an
//! equation looks like a leap too, so that passes unless the loop proves to have had a second root there.

use flowjump_numerics::larger;

use super::budget::Fund;
use super::course::Course;
use super::{INNER, Sample, Scan, Source};
use crate::backoff::Backoff;
use crate::machine::Effort;

/// This growth doubles the error of a guess from a parabola.
const WARY_GROWTH: f64 = 1.26;
/// Below this share of the widest recent piece, guesses are far better than they need to be.
const SAFE_SHARE: f64 = 1.0 / 32.0;
/// Beyond the widest recent piece it is less. Guesses are good for a while around each inflection, and that must not
/// lead to a piece whose guess lies beside another root.
const RECORD_GROWTH: f64 = 1.06;
const WIDEST_DECAY: f64 = 0.98;
/// A distance from a guess is a record from this many times the last one, and from this share of the value.
const RECORD_CORRECTION: f64 = 2.0;
const LEAST_CORRECTION: f64 = 1e-5;
/// For how many pieces the scan is wary after a leap that has shown no second root.
const WARY_PIECES: u32 = 100;
/// A result is the suspect's root if it is nearer to that than this share of the leap.
const SAME_ROOT_SHARE: f64 = 0.1;

#[derive(Clone)]
pub(super) struct Branches {
    leaps: Backoff,
    wary_pieces: u32,
    has_second_root: bool,
    suspect: Option<Suspect>,
    /// The widest recent piece.
    widest: f64,
    /// The furthest that a guess has lately reached beyond the samples.
    longest_reach: f64,
    /// By tracked unknown, the last distance from a guess that has been looked into.
    corrections: Vec<f64>,
}

/// The unknown that went furthest from its guess in a sample that may have leapt.
#[derive(Clone, Copy)]
struct Suspect {
    time: f64,
    signal: usize,
    value: f64,
    leap: f64,
}

impl Branches {
    pub fn new(unknowns: usize) -> Self {
        Self {
            leaps: Backoff::default(),
            wary_pieces: 0,
            has_second_root: false,
            suspect: None,
            widest: 0.0,
            longest_reach: 0.0,
            corrections: vec![0.0; unknowns],
        }
    }

    #[inline]
    pub fn is_wary(&self) -> bool {
        self.has_second_root || self.wary_pieces > 0
    }

    /// Whether the guess for a piece of this length has to be doubted.
    #[inline]
    pub fn is_risky(&self, length: f64) -> bool {
        self.is_wary() && length > SAFE_SHARE * self.widest
    }

    /// Gives how much longer the next piece may be, if the guesses limit that.
    #[inline]
    pub fn note_piece(&mut self, length: f64) -> Option<f64> {
        self.widest = larger(length, WIDEST_DECAY * self.widest);
        self.wary_pieces = self.wary_pieces.saturating_sub(1);
        self.is_risky(length).then(|| (RECORD_GROWTH * self.widest / length).min(WARY_GROWTH))
    }

    /// An event has come before the time of the suspect, which no longer says anything.
    #[inline]
    pub fn acquit(&mut self) {
        self.suspect = None;
    }
}

impl Scan {
    /// Whether the last sample lies much further from its guess than any before. Newton's method may have overshot to
    /// another root then. Records are rare, so looking into each costs little.
    pub(super) fn has_record_correction(&mut self) -> bool {
        let (first, (known, last)) = (self.signals.first_tracked(), self.nodes[..self.count].split_at(self.count - 1));
        let (course, mut is_record) = (Course::new(known, first, last[0].time), false);
        for (position, (record, value)) in
            self.branches.corrections.iter_mut().zip(&last[0].values[first..][..self.guessed]).enumerate()
        {
            let correction = (value - course.of(position)).abs();
            if correction > RECORD_CORRECTION * *record && correction > LEAST_CORRECTION * value.abs() {
                (*record, is_record) = (correction, true);
            }
        }
        is_record
    }

    /// Whether the guess for the last sample has reached much further than any lately. It may then have fallen right
    /// beside another root, so that not even its correction tells.
    pub(super) fn has_record_reach(&mut self) -> bool {
        let reach = self.nodes[self.count - 1].time - self.nodes[self.count - 2].time;
        let record = WIDEST_DECAY * self.branches.longest_reach;
        let is_record = reach > WARY_GROWTH * record;
        self.branches.longest_reach = if is_record { reach } else { record };
        is_record
    }

    /// Whether the last two samples lie on different branches. A poor guess may fall right beside another root, with no
    /// sign of a leap, but then a guess within the piece lies between the two roots. One such guess may meet a third root.
    #[cold]
    pub(super) fn breaks_between(&mut self, source: &mut impl Source, from: f64, to: f64) -> bool {
        let mut values = self.horizon().values.clone();
        let times = [0.5, INNER[1]].map(|share| from + share * (to - from));
        let has_leapt = times.into_iter().any(|time| self.sample_on_course(source, time, &mut values) == Sample::Leapt);
        if has_leapt {
            // That distance was to another root, so it shows nothing to be safe.
            self.branches.corrections.fill(0.0);
            self.branches.longest_reach = 0.0;
            self.suspect(self.count - 1);
        }
        has_leapt && self.minds_leap(false)
    }

    /// Whether a leap is a reason for a shorter piece.
    #[cold]
    pub(super) fn minds_leap(&mut self, is_last_try: bool) -> bool {
        let Self { branches, judge, .. } = self;
        if is_last_try && judge.is_stuck {
            branches.leaps.note(false);
        }
        if !branches.is_wary() {
            // Lately nothing has held the pieces back.
            branches.widest *= 0.5;
        }
        branches.wary_pieces = WARY_PIECES;
        let minds = judge.budget.has(Fund::Large) && branches.leaps.is_due();
        judge.budget.spend(Fund::Large, if minds { 16.0 } else { 0.0 });
        minds
    }

    /// Remembers the result in a node that may have leapt, until the scan has followed the branch to its time.
    #[cold]
    pub(super) fn suspect(&mut self, node: usize) {
        let (first, sample) = (self.signals.first_tracked(), &self.nodes[node]);
        let course = Course::new(&self.nodes[..node], first, sample.time);
        let suspects = (0..self.guessed).map(|position| {
            let (signal, value) = (first + position, sample.values[first + position]);
            Suspect { time: sample.time, signal, value, leap: (value - course.of(position)).abs() }
        });
        let share = |one: &Suspect| one.leap / (one.value.abs() + one.leap + f64::MIN_POSITIVE);
        let furthest = suspects.max_by(|a, b| share(a).total_cmp(&share(b)));
        self.branches.suspect = self.branches.suspect.or(furthest).filter(|_| !self.branches.has_second_root);
    }

    /// Once a piece that ends at `to` has reached the suspect, solves there again from the branch.
    #[inline]
    pub(super) fn try_suspect(&mut self, source: &mut impl Source, to: f64) {
        let Some(suspect) = self.branches.suspect.take_if(|suspect| suspect.time <= to) else { return };
        if suspect.time > self.horizon().time {
            let mut values = self.horizon().values.clone();
            let sample = self.sample_on_course(source, suspect.time, &mut values);
            let is_same = (values[suspect.signal] - suspect.value).abs() <= SAME_ROOT_SHARE * suspect.leap;
            self.branches.has_second_root |= sample == Sample::Usable && !is_same;
        }
    }

    /// Samples apart from the nodes, which give the guesses.
    pub(super) fn sample_on_course(&self, source: &mut impl Source, time: f64, values: &mut [f64]) -> Sample {
        let course = self.course(time);
        for (position, guess) in values[self.signals.first_tracked()..][..self.guessed].iter_mut().enumerate() {
            *guess = course.of(position);
        }
        source.sample(time, values, Effort::Nearby)
    }
}
