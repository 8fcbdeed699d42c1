//! The extensions that every launch file can name.

mod random;
mod schedule;
mod stop_when;

pub use random::Random;
pub use schedule::Schedule;
pub use stop_when::StopWhen;
