//! The graph of overdetermined connectors, and its spanning trees (specification, section 9.4).
//!
//! The trees grow breadth first from their roots, so chains of dependent orientations are as short as they can be.
//! They hold every branch; a connect that would close a loop, or join two trees, is cut.

use std::collections::VecDeque;

use flowjump_model::Variable;
use flowjump_syntax::{Diagnostic, Result, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::connector::{Connector, Element};
use super::partition::Partition;

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Element,
    pub to: Element,
    pub span: Span,
}

struct Root {
    node: Element,
    /// `None` for a definite root.
    priority: Option<i64>,
    /// If no other root may be connected to it, what to say when one is.
    uniqueness: Option<String>,
    span: Span,
}

#[derive(Default)]
pub struct Graph {
    roots: Vec<Root>,
    branches: Vec<Edge>,
    /// The nodes that may get a root from outside the model, each with how many variables it has beyond its freedoms.
    pub ports: Vec<(Element, usize)>,
    /// As a partial model may.
    pub may_lack_roots: bool,
}

#[derive(Default)]
pub struct Forest {
    /// The number of edges between each node and its root.
    depths: FxHashMap<Element, u32>,
    /// The root of each node's tree.
    roots: FxHashMap<Element, Element>,
    /// The other end of the branch that starts at a node; `None` if several do.
    branch_ends: FxHashMap<Element, Option<Element>>,
    /// For each connect, whether it is part of a tree.
    kept: Vec<bool>,
    /// How many equations the roots outside the model stand for.
    pub supplied: usize,
}

/// The node that an argument of a `Connections` operator names.
pub fn node_of(argument: &Connector, span: Span) -> Result<Element> {
    let mut inner = argument;
    while let Connector::Array(elements) = inner
        && let Some(first) = elements.first()
    {
        inner = first;
    }
    argument.first().filter(|_| matches!(inner, Connector::Overdetermined(_))).ok_or_else(|| {
        Diagnostic::error("this operator needs an overdetermined member of a connector")
            .at(span, "not of a type or record with an `equalityConstraint` function")
    })
}

/// The same for each element of an array.
pub fn nodes_of(argument: &Connector, span: Span) -> Result<Vec<Element>> {
    match argument {
        Connector::Array(elements) => elements.iter().map(|element| node_of(element, span)).collect(),
        single => Ok(vec![node_of(single, span)?]),
    }
}

type Neighbours = FxHashMap<Element, Vec<(Element, usize)>>;

fn neighbours(edges: &[Edge]) -> Neighbours {
    let mut neighbours = Neighbours::default();
    for (index, edge) in edges.iter().enumerate() {
        neighbours.entry(edge.from).or_default().push((edge.to, index));
        neighbours.entry(edge.to).or_default().push((edge.from, index));
    }
    neighbours
}

impl Graph {
    pub fn add_root(&mut self, node: Element, priority: Option<i64>, span: Span) {
        self.roots.push(Root { node, priority, uniqueness: None, span });
    }

    pub fn add_unique_root(&mut self, node: Element, message: &str, span: Span) {
        self.roots.push(Root { node, priority: None, uniqueness: Some(message.to_owned()), span });
    }

    pub fn add_branch(&mut self, from: Element, to: Element, span: Span) {
        self.branches.push(Edge { from, to, span });
    }

    pub fn span(mut self, connects: Vec<Edge>, variables: &[Variable]) -> Result<Forest> {
        let name = |node: Element| &variables[node.variable.index()].name;
        let mut parts = Partition::default();
        if let Some(branch) = self.branches.iter().find(|branch| !parts.union(branch.from, branch.to)) {
            return Err(Diagnostic::error(format!("branches form a loop through `{}`", name(branch.from)))
                .at(branch.span, "this branch closes it")
                .note("only a `connect` can be cut"));
        }
        let mut definite = FxHashMap::default();
        for root in self.roots.iter().filter(|root| root.priority.is_none()) {
            let other: &Root = definite.entry(parts.find(root.node)).or_insert(root);
            if other.node != root.node {
                let message = format!("branches join the roots `{}` and `{}`", name(other.node), name(root.node));
                return Err(Diagnostic::error(message).at(root.span, "one root").at(other.span, "the other"));
            }
        }
        for connect in &connects {
            parts.union(connect.from, connect.to);
        }
        let mut unique = FxHashMap::default();
        for root in &self.roots {
            let Some(reason) = &root.uniqueness else { continue };
            let other: &Root = unique.entry(parts.find(root.node)).or_insert(root);
            if other.node != root.node {
                let message =
                    format!("connections join the unique roots `{}` and `{}`", name(other.node), name(root.node));
                return Err(Diagnostic::error(message).at(root.span, "one root").note(reason));
            }
        }

        // The language leaves a tie open. By name, the order of declarations does not matter, and OpenModelica agrees.
        self.roots.sort_by_key(|root| root.priority.map(|priority| (priority, name(root.node))));
        let mut rooted_parts = FxHashSet::default();
        self.roots.retain(|root| rooted_parts.insert(parts.find(root.node)) || root.priority.is_none());
        let mut supplied = 0;
        if self.may_lack_roots {
            self.ports.extend(self.branches.iter().chain(&connects).map(|edge| (edge.from, 0)));
        }
        for (node, surplus) in std::mem::take(&mut self.ports) {
            if rooted_parts.insert(parts.find(node)) {
                self.add_root(node, None, Span::NONE);
                supplied += surplus;
            }
        }
        let mut edges = self.branches.iter().chain(&connects);
        if let Some(edge) = edges.find(|edge| !rooted_parts.contains(&parts.find(edge.from))) {
            return Err(Diagnostic::error(format!("the connectors joined to `{}` have no root", name(edge.from)))
                .at(edge.span, "joined here")
                .hint("connect them to a component with `Connections.root` or `Connections.potentialRoot`"));
        }
        Ok(Forest { supplied, ..self.grow(&connects) })
    }

    fn grow(&self, connects: &[Edge]) -> Forest {
        let (by_branch, by_connect) = (neighbours(&self.branches), neighbours(connects));
        let mut forest = Forest { kept: vec![false; connects.len()], ..Forest::default() };
        let mut queue = VecDeque::new();
        for root in &self.roots {
            forest.claim(root.node, root.node, 0, &by_branch, &mut queue);
        }
        while let Some((node, depth)) = queue.pop_front() {
            for &(next, index) in by_connect.get(&node).into_iter().flatten() {
                if !forest.depths.contains_key(&next) {
                    forest.kept[index] = true;
                    forest.claim(next, forest.roots[&node], depth + 1, &by_branch, &mut queue);
                }
            }
        }
        for branch in &self.branches {
            forest.branch_ends.entry(branch.from).and_modify(|end| *end = None).or_insert(Some(branch.to));
        }
        forest
    }
}

impl Forest {
    /// Adds a node to a tree, with all that branches join to it.
    fn claim(
        &mut self,
        node: Element,
        root: Element,
        depth: u32,
        branches: &Neighbours,
        queue: &mut VecDeque<(Element, u32)>,
    ) {
        let mut pending = vec![(node, depth)];
        while let Some((node, depth)) = pending.pop() {
            if self.depths.contains_key(&node) {
                continue;
            }
            self.depths.insert(node, depth);
            self.roots.insert(node, root);
            queue.push_back((node, depth));
            pending.extend(branches.get(&node).into_iter().flatten().map(|&(next, _)| (next, depth + 1)));
        }
    }

    pub fn keeps(&self, connect: usize) -> bool {
        self.kept[connect]
    }

    pub fn is_root(&self, node: Element) -> bool {
        self.depths.get(&node) == Some(&0)
    }

    pub fn root_of(&self, node: Element) -> Option<Element> {
        self.roots.get(&node).copied()
    }

    pub fn rooted(&self, node: Element, span: Span) -> Result<bool> {
        match self.branch_ends.get(&node) {
            Some(Some(other)) => Ok(self.depths.get(&node) < self.depths.get(other)),
            _ => Err(Diagnostic::error("`rooted` needs the first argument of exactly one `Connections.branch`")
                .at(span, "asked here")),
        }
    }
}
