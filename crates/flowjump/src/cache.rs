//! Keeps the latest few results of costly work, which threads that ask at once do only once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

const CAPACITY: usize = 32;

pub(crate) struct Cache<K, V> {
    /// The most recently used comes first.
    entries: Mutex<VecDeque<(K, Arc<OnceLock<V>>)>>,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<K: PartialEq + Clone, V: Clone> Cache<K, V> {
    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries.iter().position(|(known, _)| known == key).and_then(|position| entries.remove(position));
        let (key, cell) = known.unwrap_or_else(|| (key.clone(), Arc::default()));
        entries.push_front((key, cell.clone()));
        entries.truncate(CAPACITY);
        drop(entries);
        cell.get_or_init(make).clone()
    }
}
