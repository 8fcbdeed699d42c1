//! Values under small numbers that are used again, so that a steady run allocates nothing.

enum Slot<T> {
    Full(T),
    Free { next: u32 },
}

pub(crate) struct Slab<T> {
    slots: Vec<Slot<T>>,
    /// Equals the number of slots when none is free.
    first_free: u32,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), first_free: 0 }
    }
}

impl<T> Slab<T> {
    #[inline]
    pub fn insert(&mut self, value: T) -> u32 {
        let index = self.first_free;
        match self.slots.get_mut(index as usize) {
            Some(slot) => {
                if let Slot::Free { next } = std::mem::replace(slot, Slot::Full(value)) {
                    self.first_free = next;
                }
            }
            None => {
                self.slots.push(Slot::Full(value));
                self.first_free += 1;
            }
        }
        index
    }

    #[inline]
    pub fn remove(&mut self, index: u32) -> T {
        let next = std::mem::replace(&mut self.first_free, index);
        match std::mem::replace(&mut self.slots[index as usize], Slot::Free { next }) {
            Slot::Full(value) => value,
            Slot::Free { .. } => unreachable!("each slot is removed once"),
        }
    }

    pub fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        match self.slots.get_mut(index as usize)? {
            Slot::Full(value) => Some(value),
            Slot::Free { .. } => None,
        }
    }
}
