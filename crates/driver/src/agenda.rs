//! The events that are still to fire, in the order time, instant, arrival.
//!
//! No instant is stored. An event with a delay belongs to the first instant of its time, and is queued before that
//! time comes; one without belongs to the instant after the present one. So arrival order within `future` and then
//! within `immediate` is the whole order.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::event::Key;
use crate::queue::Queue;
use crate::slab::Slab;

/// Cancelled events stay queued until they are this many, and more than half of the queue.
const SWEEP_THRESHOLD: usize = 1024;

/// A pending event: its channel, and its payload's slot there.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub channel: u32,
    pub slot: u32,
}

/// In place of a channel, says that the slot is one of `Agenda::keyed`. Events without a key pay only this test.
const KEYED: u32 = u32::MAX;

struct Keyed {
    ticket: Ticket,
    key: Key,
    /// Its place in the key's list, until it is cancelled.
    place: Option<usize>,
}

pub(crate) enum Due {
    Live(Ticket),
    Cancelled(Ticket),
}

pub(crate) struct Agenda {
    pub future: Queue<Ticket>,
    pub immediate: VecDeque<Ticket>,
    keyed: Slab<Keyed>,
    by_key: FxHashMap<Key, SmallVec<[u32; 4]>>,
    keys: u64,
    cancelled: usize,
}

impl Agenda {
    pub fn new() -> Self {
        Self {
            future: Queue::new(),
            immediate: VecDeque::new(),
            keyed: Slab::default(),
            by_key: FxHashMap::default(),
            keys: 0,
            cancelled: 0,
        }
    }

    pub fn new_key(&mut self) -> Key {
        self.keys += 1;
        Key(self.keys)
    }

    /// The ticket to queue in place of `ticket`, so that `key` can cancel it.
    pub fn with_key(&mut self, ticket: Ticket, key: Key) -> Ticket {
        let slots = self.by_key.entry(key).or_default();
        let slot = self.keyed.insert(Keyed { ticket, key, place: Some(slots.len()) });
        slots.push(slot);
        Ticket { channel: KEYED, slot }
    }

    pub fn cancel(&mut self, key: Key) -> usize {
        let slots = self.by_key.remove(&key).unwrap_or_default();
        for &slot in &slots {
            if let Some(keyed) = self.keyed.get_mut(slot) {
                keyed.place = None;
            }
        }
        self.cancelled += slots.len();
        slots.len()
    }

    /// The event behind a ticket that is still queued.
    pub fn unkeyed(&mut self, ticket: Ticket) -> Ticket {
        self.keyed.get_mut(ticket.slot).filter(|_| ticket.channel == KEYED).map_or(ticket, |keyed| keyed.ticket)
    }

    pub fn has_live_events(&self) -> bool {
        self.future.len() + self.immediate.len() > self.cancelled
    }

    /// Resolves a ticket that has left the queue.
    #[inline]
    pub fn redeem(&mut self, ticket: Ticket) -> Due {
        if ticket.channel == KEYED { self.redeem_keyed(ticket.slot) } else { Due::Live(ticket) }
    }

    fn redeem_keyed(&mut self, slot: u32) -> Due {
        let Keyed { ticket, key, place } = self.keyed.remove(slot);
        let (Some(place), Some(slots)) = (place, self.by_key.get_mut(&key)) else {
            self.cancelled -= 1;
            return Due::Cancelled(ticket);
        };
        slots.swap_remove(place);
        if let Some(moved) = slots.get(place).and_then(|&slot| self.keyed.get_mut(slot)) {
            moved.place = Some(place);
        } else if slots.is_empty() {
            self.by_key.remove(&key);
        }
        Due::Live(ticket)
    }

    #[inline]
    pub fn needs_sweep(&self) -> bool {
        self.cancelled > SWEEP_THRESHOLD && self.cancelled > self.future.len() / 2
    }

    /// Removes the cancelled events from `future`, so that timeouts which never come take no lasting memory.
    #[cold]
    pub fn sweep(&mut self, mut discard: impl FnMut(Ticket)) {
        self.future.retain(|Ticket { channel, slot }| {
            let cancelled = channel == KEYED && self.keyed.get_mut(slot).is_some_and(|keyed| keyed.place.is_none());
            if cancelled {
                self.cancelled -= 1;
                discard(self.keyed.remove(slot).ticket);
            }
            !cancelled
        });
    }
}
