//! Regular times: the k-th is `start + k*interval`, so none drifts.

use flowjump_backend::TIME_SLACK;

/// How far apart two times near `time` may be and still count as one.
#[inline]
pub(crate) fn slack(time: f64) -> f64 {
    TIME_SLACK * time.abs()
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticks {
    start: f64,
    interval: f64,
    count: f64,
    pub next: f64,
}

impl Ticks {
    /// Begins with the first tick that is not before `from`.
    pub fn new(start: f64, interval: f64, from: f64) -> Self {
        let count = (((from - start) / interval).floor() - 1.0).max(0.0);
        let mut ticks = Self { start, interval, count, next: start + count * interval };
        while ticks.next < from - ticks.slack() && ticks.advance() {}
        ticks
    }

    #[inline]
    pub fn is_due(&self, time: f64) -> bool {
        self.next <= time + self.slack()
    }

    /// False if the interval is too short for time to resolve.
    #[inline]
    pub fn advance(&mut self) -> bool {
        let last = self.next;
        self.count += 1.0;
        self.next = self.start + self.count * self.interval;
        self.next > last
    }

    /// Moves on to the first tick after `time`.
    #[inline]
    pub fn pass(&mut self, time: f64) {
        while self.is_due(time) {
            if !self.advance() {
                self.next = f64::INFINITY;
                return;
            }
        }
    }

    #[inline]
    fn slack(&self) -> f64 {
        slack(self.next.abs().max(self.start.abs())).min(0.25 * self.interval)
    }
}
