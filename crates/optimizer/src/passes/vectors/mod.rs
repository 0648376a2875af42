//! Runs most of a simple counted loop on vectors, with a lane for each round.
//!
//! Each access must move by its own size in each round. If a store might meet another round's access, a test before the
//! loop leaves all the rounds to the original. The new loop polls only if it may be outside the heap, where nothing
//! bounds its time.

mod accesses;
mod values;

use super::ahead::{Ahead, Copier};
use super::counted::{ADD, Counted};
use crate::ir::{BlockId, Graph, Op, Value};
use crate::lanes::Lanes;
use crate::order::{Loop, Order};
use accesses::{Stream, stream};
use classfile::Kind;
use hashbrown::HashMap;
use masm::{Operation, Shape};
use values::{Reduction, reduction};

const MOST_NODES: usize = 48;
/// A loop must usually fill so many vectors, of at least so many bytes.
const FEWEST_VECTORS: f32 = 3.0;
const FEWEST_BYTES: usize = 16;
/// A wider store would always straddle two lines of the cache, because arrays are not aligned to those.
const WIDEST_STORE: usize = 32;
const CONVERT: Op = Op::Compute(Operation::Convert);

struct Pass<'a> {
    graph: &'a mut Graph,
    counted: &'a Counted,
    ahead: &'a Ahead,
    /// The number of lanes, and the kind of those that stand for `int`s.
    ints: Shape,
    /// The new loop's counter, and the copies of the nodes that make addresses from it.
    counter: Value,
    scalars: HashMap<(Value, BlockId), Value>,
    vectors: HashMap<Value, Value>,
    addresses: Vec<Value>,
    polls: bool,
    /// Where the nodes go that are not invariant.
    block: BlockId,
}

/// The lanes for `int`s, if vectors are worth trying.
fn choose_lanes(graph: &Graph, counted: &Counted, streams: &[Stream]) -> Option<Shape> {
    let first = streams.first()?.kind;
    // These need only the low bits of their inputs for the low bits of their results.
    let keeps_low_bits = |&node: &Value| match graph[node].op {
        Op::Compute(Operation::Narrow(kind)) => kind.size() >= first.size(),
        Op::Compute(Operation::Integer(_)) => true,
        _ => stream(graph, node).is_some_and(|stream| stream.kind.size() == first.size()),
    };
    let is_narrow =
        first.size() < 4 && graph[counted.header].phis.len() == 1 && counted.body.iter().all(keeps_low_bits);
    let lane = if is_narrow { Shape { lane: first, count: 1 }.integral().lane } else { Kind::Int };
    let values = graph[counted.header].phis.iter().filter(|&&phi| phi != counted.counter).map(|&phi| graph[phi].kind);
    let has_doubles = counted.body.iter().any(|&node| graph[node].kind == Kind::Double);
    let kinds =
        values.chain(streams.iter().map(|stream| stream.kind)).chain([if has_doubles { Kind::Double } else { lane }]);
    let widest = kinds.map(Kind::size).max()?;
    let rounds = graph[counted.header].frequency / graph[counted.entry].frequency;
    let stored = streams.iter().filter(|stream| stream.is_store).map(|stream| stream.kind.size()).max().unwrap_or(0);
    let count = (masm::vector_size() / widest)
        .min(WIDEST_STORE.checked_div(stored).unwrap_or(usize::MAX))
        .min(1 << ((rounds / FEWEST_VECTORS) as usize).checked_ilog2()?);
    (count * widest >= FEWEST_BYTES && count > 2).then_some(Shape { lane, count: count as u8 })
}

pub fn run(graph: &mut Graph, order: &Order, inside: &Loop, counted: &Counted) -> Option<()> {
    let Counted { header, counter, ref body, .. } = *counted;
    let is_plain =
        |&node: &Value| matches!(graph[node].op, Op::Compute(_) | Op::Choose(_)) || stream(graph, node).is_some();
    (body.len() <= MOST_NODES && body.iter().all(is_plain)).then_some(())?;
    let streams: Vec<_> = body.iter().filter_map(|&node| stream(graph, node)).collect();
    let others = graph[header].phis.iter().filter(|&&phi| phi != counter);
    let reductions: Vec<_> = others.map(|&phi| reduction(graph, phi)).collect::<Option<_>>()?;
    // After a raw access or a poll has left the code, baseline code repeats either one vector's rounds, or a loop that changes nothing.
    let first_store = streams.iter().position(|stream| stream.is_store);
    let can_repeat = first_store.is_none_or(|first| first + 1 == streams.len() && reductions.is_empty());
    (can_repeat || streams.iter().all(|stream| !stream.is_raw)).then_some(())?;

    let ints = choose_lanes(graph, counted, &streams)?;
    let ahead = Ahead::new(graph, counted, ints.count.into());
    let own = graph.append(ahead.top, Op::Phi, graph[counter].kind, &[graph[counter].inputs[0]]);
    let (scalars, vectors, entry_size) = (HashMap::new(), HashMap::new(), graph[counted.entry].nodes.len());
    let mut pass = Pass {
        graph,
        counted,
        ahead: &ahead,
        ints,
        counter: own,
        scalars,
        vectors,
        addresses: Vec::new(),
        polls: streams.iter().any(|stream| stream.may_be_null),
        block: ahead.body,
    };
    let Some(limit) = pass.build(&streams, &reductions, first_store.is_some()) else {
        let nodes = &mut graph[counted.entry].nodes;
        nodes.drain(entry_size - 1..nodes.len() - 1);
        return None;
    };
    ahead.link(graph, order, inside, counted, [own, limit]);
    Some(())
}

impl Lanes for Pass<'_> {
    fn number(&mut self, kind: Kind, bits: i64) -> Value {
        self.graph.number(kind, bits)
    }

    fn node(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let Ahead { top, body, after, .. } = *self.ahead;
        if self.block == after || inputs.iter().any(|&input| [top, body].contains(&self.graph[input].block)) {
            return self.graph.append(self.block, op, kind, inputs);
        }
        let value = self.graph.create(op, kind, inputs);
        self.graph.insert_before_end(self.counted.entry, value);
        value
    }
}

impl Pass<'_> {
    /// Returns the new loop's limit. It changes the original only if it succeeds.
    fn build(&mut self, streams: &[Stream], reductions: &[Reduction], has_store: bool) -> Option<Value> {
        let Counted { header, counter, step, .. } = *self.counted;
        let is_steady = |stream: &Stream| {
            let stride = if stream.is_raw { stream.kind.size() as i64 } else { 1 };
            self.is_invariant(stream.place[0]) && self.stride(stream.place[1]) == Some(stride)
        };
        streams.iter().all(is_steady).then_some(())?;
        let limit = self.limit_if_apart(streams)?;

        let (phis, mut copier) = (self.graph[header].phis.clone(), Copier::default());
        let repeated: Vec<_> =
            phis.iter().map(|&phi| if has_store { self.counter } else { self.graph[phi].inputs[0] }).collect();
        copier.begin_round(&phis, &repeated);
        if self.polls {
            copier.node(self.graph, self.ahead.top, self.graph[header].nodes[0]);
        }
        for &node in &self.counted.body {
            if let Some(stream) = stream(self.graph, node) {
                let access = self.access(node, stream)?;
                let poll = self.graph[self.graph[header].nodes[0]].exit.filter(|_| stream.is_raw);
                self.graph[access].exit = poll.map(|exit| copier.exit(self.graph, exit));
            }
        }
        let partials: Vec<_> = reductions.iter().map(|&reduction| self.accumulate(reduction)).collect::<Option<_>>()?;
        let kind = self.graph[counter].kind;
        let inputs = [self.counter, self.number(kind, step * i64::from(self.ints.count))];
        let next = self.node(ADD, kind, &inputs);
        self.graph[self.counter].inputs.push(next);

        self.block = self.ahead.after;
        let totals = reductions.iter().zip(partials).map(|(&reduction, partial)| self.total(reduction, partial));
        for (reduction, total) in reductions.iter().zip(totals.collect::<Option<Vec<_>>>()?) {
            self.graph[reduction.phi].inputs[0] = total;
        }
        self.graph[counter].inputs[0] = self.counter;
        self.graph.append(self.ahead.after, Op::EndVectors, Kind::Void, &[]);
        Some(limit)
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.graph[value].block != self.counted.header && !self.counted.body.contains(&value)
    }

    fn shape(&self, kind: Kind) -> Option<Shape> {
        let shape = if kind.widened() == Kind::Int { self.ints } else { self.ints.with(kind) };
        (kind != Kind::Reference && shape.bytes() <= masm::vector_size()).then_some(shape)
    }
}
