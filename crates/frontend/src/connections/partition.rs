//! Disjoint sets of keys (union–find with path halving). Members and sets keep the order in which they came.

use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub struct Partition<K> {
    keys: IndexSet<K, FxBuildHasher>,
    parents: Vec<usize>,
}

impl<K> Default for Partition<K> {
    fn default() -> Self {
        Self { keys: IndexSet::default(), parents: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash> Partition<K> {
    /// The number of the key's set, which is that of its oldest member. A new key gets a set of its own.
    pub fn find(&mut self, key: K) -> usize {
        let (index, new) = self.keys.insert_full(key);
        if new {
            self.parents.push(index);
        }
        self.root(index)
    }

    /// The oldest member of the key's set.
    pub fn leader(&mut self, key: K) -> K {
        let root = self.find(key);
        self.keys[root]
    }

    /// Returns whether the sets were different.
    pub fn union(&mut self, a: K, b: K) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b);
        a != b
    }

    pub fn sets(&mut self) -> Vec<Vec<K>> {
        let mut sets = vec![Vec::new(); self.parents.len()];
        for index in 0..sets.len() {
            sets[self.root(index)].push(self.keys[index]);
        }
        sets.retain(|set| !set.is_empty());
        sets
    }

    fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }
}
