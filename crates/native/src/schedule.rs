//! Reorders statements so that those of one shape follow each other.
//!
//! This is list scheduling with an agenda (Neubig, Goldberg and Dyer, 2017): of the shapes with statements that are
//! ready, the one that lies least deep on average goes first. Statements of rare shapes keep their order as far as
//! they can. Every read still sees the same write, and calls keep their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::roll::MIN_TURNS;
use crate::statement::{Address, Statement, Statements};

/// Which statements wait for which.
struct Dependences {
    /// `followers[starts[i]..starts[i + 1]]` wait for statement `i`.
    starts: Vec<usize>,
    followers: Vec<usize>,
    /// By statement: how many it still waits for.
    waiting: Vec<u32>,
    /// By statement: the length of the longest chain that leads to it.
    depths: Vec<usize>,
}

impl Dependences {
    fn new(statements: &Statements) -> Self {
        let count = statements.list.len();
        let mut edges = Vec::new();
        // Forwards each access waits for the write before it, and backwards for the write after it.
        Self::link(statements, 0..count, |writer, other| edges.push((writer, other)));
        Self::link(statements, (0..count).rev(), |writer, other| edges.push((other, writer)));
        let calls = || (0..count).filter(|&index| statements.shape(&statements.list[index]).calls);
        edges.extend(calls().zip(calls().skip(1)));

        let (mut starts, mut waiting) = (vec![0; count + 1], vec![0; count]);
        for &(first, second) in &edges {
            starts[first] += 1;
            waiting[second] += 1;
        }
        (0..count).for_each(|index| starts[index + 1] += starts[index]);
        let mut followers = vec![0; edges.len()];
        for &(first, second) in &edges {
            starts[first] -= 1;
            followers[starts[first]] = second;
        }
        let mut depths = vec![0; count];
        for index in 0..count {
            for &follower in &followers[starts[index]..starts[index + 1]] {
                depths[follower] = depths[follower].max(depths[index] + 1);
            }
        }
        Self { starts, followers, waiting, depths }
    }

    /// Pairs each access with the last write of its address in `order`.
    fn link(statements: &Statements, order: impl Iterator<Item = usize>, mut pair: impl FnMut(usize, usize)) {
        let mut writers = FxHashMap::with_capacity_and_hasher(statements.list.len(), Default::default());
        for index in order {
            let statement = &statements.list[index];
            let variables = statements.addresses(statement).iter().filter(|a| !matches!(a, Address::Constant(_)));
            variables.filter_map(|address| writers.get(address)).for_each(|&writer| pair(writer, index));
            writers.extend(statements.destinations(statement).map(|address| (address, index)));
        }
    }
}

/// The statements that wait for nothing.
struct Agenda<'a> {
    list: &'a [Statement],
    /// By shape: its average depth, or `None` if it is too rare for a loop.
    ranks: Vec<Option<usize>>,
    rare: BinaryHeap<Reverse<usize>>,
    by_shape: Vec<Vec<usize>>,
    shapes: BinaryHeap<Reverse<(usize, usize)>>,
}

impl Agenda<'_> {
    fn add(&mut self, index: usize) {
        let shape = self.list[index].shape;
        let Some(rank) = self.ranks[shape] else { return self.rare.push(Reverse(index)) };
        if self.by_shape[shape].is_empty() {
            self.shapes.push(Reverse((rank, shape)));
        }
        self.by_shape[shape].push(index);
    }
}

/// The statements in a new order; `None` if no loop could come of that.
pub fn group_by_shape(statements: &Statements) -> Option<Vec<Statement>> {
    let list = &statements.list;
    let mut counts = vec![0; statements.shapes.len()];
    list.iter().for_each(|statement| counts[statement.shape] += 1);
    // What a deferred statement reads and writes happens at a time that is not known here.
    if !statements.deferred.is_empty() || counts.iter().all(|&count| count < MIN_TURNS) {
        return None;
    }
    let Dependences { starts, followers, mut waiting, depths } = Dependences::new(statements);
    let mut sums = vec![0; counts.len()];
    list.iter().zip(depths).for_each(|(statement, depth)| sums[statement.shape] += depth);
    let ranks = counts.iter().zip(sums).map(|(&count, sum)| (count >= MIN_TURNS).then(|| 256 * sum / count)).collect();
    let by_shape = vec![Vec::new(); counts.len()];
    let mut agenda = Agenda { list, ranks, rare: BinaryHeap::new(), by_shape, shapes: BinaryHeap::new() };
    (0..list.len()).filter(|&index| waiting[index] == 0).for_each(|index| agenda.add(index));

    let mut order = Vec::with_capacity(list.len());
    let mut take = |agenda: &mut Agenda, index: usize| {
        order.push(list[index].clone());
        for &follower in &followers[starts[index]..starts[index + 1]] {
            waiting[follower] -= 1;
            if waiting[follower] == 0 {
                agenda.add(follower);
            }
        }
    };
    let mut wave = Vec::new();
    loop {
        while let Some(Reverse(index)) = agenda.rare.pop() {
            take(&mut agenda, index);
        }
        let Some(Reverse((_, shape))) = agenda.shapes.pop() else { break };
        while !agenda.by_shape[shape].is_empty() {
            std::mem::swap(&mut wave, &mut agenda.by_shape[shape]);
            wave.sort_by_cached_key(|&index| match statements.destinations(&list[index]).last() {
                Some(Address::Memory(place)) => place as usize,
                _ => index,
            });
            wave.drain(..).for_each(|index| take(&mut agenda, index));
        }
    }
    Some(order)
}
