//! Interned identifiers.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// An identifier, compared and hashed by address. Each distinct one is kept until the process ends.
#[derive(Clone, Copy)]
pub struct Name(&'static Arc<str>);

static NAMES: Mutex<FxHashMap<&'static str, Name>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

impl Name {
    pub fn new(text: &str) -> Self {
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&name) = names.get(text) {
            return name;
        }
        let name = Self(Box::leak(Box::new(text.into())));
        names.insert(name.as_str(), name);
        name
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }

    pub fn shared(self) -> Arc<str> {
        self.0.clone()
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0)
    }
}
