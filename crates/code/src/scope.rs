//! The tree of conditions under which operations are needed.

use rustc_hash::FxHashMap;

use crate::Register;

pub(crate) type Scope = u32;

/// Always holds.
pub(crate) const ROOT: Scope = 0;

#[derive(Clone, Copy, Debug)]
struct Entry {
    parent: Scope,
    /// A skew-binary jump pointer (Myers, 1983), which finds ancestors in logarithmic time.
    jump: Scope,
    depth: u32,
    /// The other side of the same condition; the scope itself if there is none.
    opposite: Scope,
}

#[derive(Debug, Default)]
pub(crate) struct Scopes {
    entries: Vec<Entry>,
    by_condition: FxHashMap<(Scope, Register), Scope>,
}

impl Scopes {
    pub fn reset(&mut self) {
        self.entries.clear();
        self.entries.push(Entry { parent: ROOT, jump: ROOT, depth: 0, opposite: ROOT });
        // Clearing takes time in proportion to the capacity, which one large routine would pass on to all others.
        self.by_condition.shrink_to(64);
        self.by_condition.clear();
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    fn entry(&self, scope: Scope) -> Entry {
        self.entries[scope as usize]
    }

    pub fn child(&mut self, parent: Scope) -> Scope {
        let above = self.entry(parent);
        let far = self.entry(above.jump);
        let jump = if above.depth - far.depth == far.depth - self.entry(far.jump).depth { far.jump } else { parent };
        let scope = self.entries.len() as Scope;
        self.entries.push(Entry { parent, jump, depth: above.depth + 1, opposite: scope });
        scope
    }

    /// The scope within `parent` where `condition` holds. The next scope is the one where it does not.
    pub fn sides(&mut self, parent: Scope, condition: Register) -> Scope {
        if let Some(&then) = self.by_condition.get(&(parent, condition)) {
            return then;
        }
        let (then, otherwise) = (self.child(parent), self.child(parent));
        self.entries[then as usize].opposite = otherwise;
        self.entries[otherwise as usize].opposite = then;
        self.by_condition.insert((parent, condition), then);
        then
    }

    pub fn are_opposite(&self, a: Scope, b: Scope) -> bool {
        a != b && self.entry(a).opposite == b
    }

    pub fn common_ancestor(&self, mut a: Scope, mut b: Scope) -> Scope {
        if self.entry(a).depth < self.entry(b).depth {
            (a, b) = (b, a);
        }
        let depth = self.entry(b).depth;
        while self.entry(a).depth > depth {
            let Entry { parent, jump, .. } = self.entry(a);
            a = if self.entry(jump).depth >= depth { jump } else { parent };
        }
        while a != b {
            let (x, y) = (self.entry(a), self.entry(b));
            (a, b) = if x.jump == y.jump { (x.parent, y.parent) } else { (x.jump, y.jump) };
        }
        a
    }
}
