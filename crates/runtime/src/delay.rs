//! The past values behind `delay`, interpolated by cubic Lagrange polynomials.
//!
//! A jump is two samples at one time, and no polynomial spans it. With a fixed delay it becomes an event, and until
//! that has been handled lookups stay on its left.

use std::collections::VecDeque;

use crate::ticks::slack;

#[derive(Debug, Default)]
pub(crate) struct History {
    samples: VecDeque<(f64, f64)>,
    /// The times of the jumps that have yet to come out.
    pending: VecDeque<f64>,
    /// The time of the last jump that came out.
    released: Option<f64>,
}

impl History {
    /// Adds a sample, and forgets those that are more than `span` older than the one before it.
    pub fn record(&mut self, time: f64, value: f64, span: f64) {
        self.forget_after(time);
        let last = self.samples.back().map_or(f64::NEG_INFINITY, |sample| sample.0);
        if time > last {
            while self.samples.get(4).is_some_and(|sample| sample.0 < last - span) {
                self.samples.pop_front();
            }
            self.samples.push_back((time, value));
        }
    }

    /// Adds the value after an event, whose value before it has been recorded.
    pub fn record_event(&mut self, time: f64, value: f64, is_scheduled: bool) {
        let Some(&(_, before)) = self.samples.back() else { return self.samples.push_back((time, value)) };
        self.samples.push_back((time, value));
        if is_scheduled && (value - before).abs() > 1e-9 * (value.abs() + before.abs()) {
            self.pending.push_back(time);
        }
    }

    fn forget_after(&mut self, time: f64) {
        while self.samples.back().is_some_and(|sample| sample.0 > time) {
            self.samples.pop_back();
        }
    }

    /// When the next jump comes out.
    pub fn next_jump(&self, delay: f64) -> f64 {
        self.pending.front().map_or(f64::INFINITY, |time| time + delay)
    }

    pub fn release_jumps(&mut self, now: f64, delay: f64) {
        while self.next_jump(delay) <= now + slack(now) {
            self.released = self.pending.pop_front();
        }
    }

    pub fn at(&self, time: f64) -> f64 {
        let samples = &self.samples;
        let time = self.released.map_or(time, |released| time.max(released));
        let end = self.pending.front().map_or(samples.len(), |&jump| samples.partition_point(|s| s.0 < jump) + 1);
        let after = samples.partition_point(|sample| sample.0 <= time).min(end);
        if after == 0 {
            return samples.front().map_or(f64::NAN, |sample| sample.1);
        }
        // The nodes grow from the sample on the left, as long as no gap is tiny beside the one that holds `time`.
        let (mut low, mut high) = (after - 1, after);
        let gap = |index: usize| samples[index].0 - samples[index - 1].0;
        let width = if after < end.min(samples.len()) { gap(after) } else { time - samples[low].0 };
        let most = if after < end.min(samples.len()) { 4 } else { 2 };
        while high - low < most {
            let can_rise = high < end.min(samples.len()) && gap(high) > 0.02 * width;
            let can_fall = low > 0 && gap(low) > 0.02 * width;
            match (can_fall, can_rise) {
                (true, true) if high - after > after - 1 - low => low -= 1,
                (_, true) => high += 1,
                (true, false) => low -= 1,
                (false, false) => break,
            }
        }
        let base = samples[after - 1].1;
        let weight = |i: usize| -> f64 {
            (low..high).filter(|&j| j != i).map(|j| (time - samples[j].0) / (samples[i].0 - samples[j].0)).product()
        };
        base + (low..high).map(|i| weight(i) * (samples[i].1 - base)).sum::<f64>()
    }
}
