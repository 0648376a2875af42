//! Runs most of a simple counted loop on vectors, with a lane for each round.
//!
//! Each access must move by its own size in each round. If a store might meet another round's access, a test before the
//! loop leaves all the rounds to the original. The new loop polls only if it may be outside the heap, where nothing
//! bounds its time.

use super::ahead::{Ahead, Copier, never};
use super::counted::{ADD, Counted};
use crate::ir::{BlockId, Graph, Mutability, Op, Transfer, Value, widened};
use crate::lanes::{Lanes, identity};
use crate::order::{Loop, Order};
use abi::object::ARRAY_DATA_OFFSET;
use classfile::Kind;
use hashbrown::HashMap;
use masm::{IntegerOp, LaneOp, Operation, Relation, Shape, ShiftOp};

const MOST_NODES: usize = 48;
const MOST_TESTS: usize = 4;
/// A loop must usually fill so many vectors, of at least so many bytes.
const FEWEST_VECTORS: f32 = 3.0;
const FEWEST_BYTES: usize = 16;
/// A wider store would always straddle two lines of the cache, because arrays are not aligned to those.
const WIDEST_STORE: usize = 32;
const CONVERT: Op = Op::Compute(Operation::Convert);

/// An access in the original loop.
#[derive(Clone, Copy)]
struct Stream {
    kind: Kind,
    /// An array and an index, or a base and an offset.
    place: [Value; 2],
    is_raw: bool,
    may_be_null: bool,
    is_store: bool,
}

/// A phi that each round combines with a term, and that nothing else in the loop uses.
#[derive(Clone, Copy)]
struct Reduction {
    phi: Value,
    op: LaneOp,
    term: Value,
}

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

fn stream(graph: &Graph, node: Value) -> Option<Stream> {
    let (kind, is_raw, is_store) = match (graph[node].op, graph[node].inputs.len()) {
        (Op::Load(access), 2) if access.mutability == Mutability::Mutable => (access.kind, false, false),
        (Op::Store { access, .. }, 3) if access.mutability == Mutability::Mutable => (access.kind, false, true),
        (Op::RawLoad { kind, .. }, _) => (kind, true, false),
        (Op::RawStore { kind, .. }, _) => (kind, true, true),
        _ => return None,
    };
    let may_be_null =
        matches!(graph[node].op, Op::RawLoad { may_be_null: true, .. } | Op::RawStore { may_be_null: true, .. });
    let place = [graph[node].inputs[0], graph[node].inputs[1]];
    (!matches!(kind, Kind::Reference | Kind::Boolean)).then_some(Stream { kind, place, is_raw, may_be_null, is_store })
}

fn reduction(graph: &Graph, phi: Value) -> Option<Reduction> {
    let next = &graph[graph[phi].inputs[1]];
    let (op, pair) = match (next.op, &next.inputs[..]) {
        (Op::Compute(Operation::Integer(op)), &[left, right]) if op != IntegerOp::Subtract => {
            (LaneOp::Integer(op), [left, right])
        }
        (op, inputs) => (extreme(op, inputs)?, [inputs[0], inputs[1]]),
    };
    let term = pair[1 - pair.iter().position(|&input| input == phi)?];
    (next.kind != Kind::Reference).then_some(Reduction { phi, op, term })
}

/// The operation of a choice that picks one of the two numbers that it compares.
fn extreme(op: Op, inputs: &[Value]) -> Option<LaneOp> {
    match (op, inputs) {
        (Op::Choose(Relation::Less), &[left, right, yes, no]) if [yes, no] == [left, right] => {
            Some(LaneOp::Least { signed: true })
        }
        (Op::Choose(Relation::Less), &[left, right, yes, no]) if [no, yes] == [left, right] => {
            Some(LaneOp::Greatest { signed: true })
        }
        _ => None,
    }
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

    /// How much a value grows in each round.
    fn stride(&self, value: Value) -> Option<i64> {
        let node = &self.graph[value];
        let (of, constant) = (|index: usize| self.stride(node.inputs[index]), || self.graph.as_number(node.inputs[1]));
        match node.op {
            _ if value == self.counted.counter => Some(self.counted.step),
            _ if self.is_invariant(value) => Some(0),
            ADD => of(0)?.checked_add(of(1)?),
            Op::Compute(Operation::Integer(IntegerOp::Subtract)) => of(0)?.checked_sub(of(1)?),
            Op::Compute(Operation::Shift(ShiftOp::Left)) => {
                of(0)?.checked_mul(1 << constant().filter(|count| (0..8).contains(count))?)
            }
            // Any other `int` might wrap around between two lanes.
            CONVERT if node.inputs[0] == self.counted.counter && node.kind == Kind::Long => of(0),
            _ => None,
        }
    }

    /// A value that has a stride, in the round that the counter is at.
    fn scalar(&mut self, value: Value, counter: Value) -> Value {
        let key = (value, self.graph[counter].block);
        match self.scalars.get(&key) {
            _ if value == self.counted.counter => counter,
            _ if self.is_invariant(value) => value,
            Some(&copy) => copy,
            None => {
                let inputs: Vec<_> =
                    self.graph[value].inputs.clone().iter().map(|&input| self.scalar(input, counter)).collect();
                let copy = self.node(self.graph[value].op, self.graph[value].kind, &inputs);
                *self.scalars.entry(key).or_insert(copy)
            }
        }
    }

    /// The offset from its base at which an access starts.
    fn first_offset(&mut self, Stream { kind, place, is_raw, .. }: Stream) -> Value {
        let first = self.scalar(place[1], self.graph[self.counted.counter].inputs[0]);
        if is_raw {
            return first;
        }
        let inputs = [self.node(CONVERT, Kind::Long, &[first]), self.number(Kind::Int, kind.size().ilog2().into())];
        let scaled = self.node(Op::Compute(Operation::Shift(ShiftOp::Left)), Kind::Long, &inputs);
        let start = self.number(Kind::Long, ARRAY_DATA_OFFSET as i64);
        self.node(ADD, Kind::Long, &[scaled, start])
    }

    /// The new loop's limit, which lets it do nothing if a store is within a vector of another access.
    fn limit_if_apart(&mut self, streams: &[Stream]) -> Option<Value> {
        let may_meet = |&(one, other): &(Stream, Stream)| {
            let is_same =
                (one.place[1], one.kind.size(), one.is_raw) == (other.place[1], other.kind.size(), other.is_raw);
            (one.is_store || other.is_store) && (one.kind == other.kind || one.is_raw || other.is_raw) && !is_same
        };
        let pairs = streams
            .iter()
            .enumerate()
            .flat_map(|(index, &one)| streams[..index].iter().map(move |&other| (one, other)));
        let pairs: Vec<_> = pairs.filter(may_meet).collect();
        (pairs.len() <= MOST_TESTS).then_some(())?;
        let (mut limit, kind) = (self.ahead.limit(self.graph, self.counted), self.graph[self.counter].kind);
        for (one, other) in pairs {
            let mut within_one_base = never(self.graph, kind);
            if one.kind.size() == other.kind.size() {
                let reach = (one.kind.size() * usize::from(self.ints.count)) as i64;
                let offsets = [one, other].map(|stream| self.first_offset(stream));
                let distance = self.node(Op::Compute(Operation::Integer(IntegerOp::Subtract)), Kind::Long, &offsets);
                let [margin, span] = [reach - 1, 2 * reach - 1].map(|number| self.number(Kind::Long, number));
                let raised = self.node(ADD, Kind::Long, &[distance, margin]);
                within_one_base = self.node(Op::Choose(Relation::Below), kind, &[raised, span, within_one_base, limit]);
            }
            limit =
                self.node(Op::Choose(Relation::Equal), kind, &[one.place[0], other.place[0], within_one_base, limit]);
        }
        Some(limit)
    }

    fn shape(&self, kind: Kind) -> Option<Shape> {
        let shape = if widened(kind) == Kind::Int { self.ints } else { self.ints.with(kind) };
        (kind != Kind::Reference && shape.bytes() <= masm::vector_size()).then_some(shape)
    }

    fn access(&mut self, node: Value, Stream { kind, place, is_raw, may_be_null, is_store }: Stream) -> Option<Value> {
        let (op, in_register) = (self.graph[node].op, self.shape(kind)?);
        let shape = self.ints.with(if kind == Kind::Char { Kind::Short } else { kind });
        let (transfer, index) = (Transfer { shape, is_raw, may_be_null }, self.scalar(place[1], self.counter));
        let base = if self.polls || self.graph[place[0]].op.is_constant() { place[0] } else { self.address(place[0]) };
        if is_store {
            let target = if let Op::RawStore { target, .. } = op { target } else { Some(kind) };
            let stored = self.vector(self.graph[node].inputs[2])?;
            let stored = self.resize_integers(in_register, shape, stored, true);
            return Some(self.graph.append(
                self.block,
                Op::StoreLanes(transfer, target),
                Kind::Void,
                &[base, index, stored],
            ));
        }
        let loaded = self.graph.append(self.block, Op::LoadLanes(transfer), Kind::Double, &[base, index]);
        let vector = self.resize_integers(shape, in_register, loaded, kind != Kind::Char);
        self.vectors.insert(node, vector);
        Some(loaded)
    }

    /// The address of an array, which stays where it is from before the loop to its end.
    fn address(&mut self, array: Value) -> Value {
        let mut earlier = self.addresses.iter().copied();
        earlier.find(|&address| self.graph[address].inputs[0] == array).unwrap_or_else(|| {
            let address = self.node(Op::Address, Kind::Long, &[array]);
            self.addresses.push(address);
            address
        })
    }

    fn broadcast(&mut self, shape: Shape, mut value: Value) -> Value {
        if shape.is_real() {
            value = self.node(Op::Compute(Operation::Reinterpret), shape.integral().lane, &[value]);
        }
        self.lanes_node(LaneOp::Broadcast, shape.integral(), &[value])
    }

    /// What a value is in each of the rounds.
    fn vector(&mut self, value: Value) -> Option<Value> {
        if let Some(&known) = self.vectors.get(&value) {
            return Some(known);
        }
        let shape = self.shape(self.graph[value].kind)?;
        let vector = if self.is_invariant(value) {
            self.broadcast(shape, value)
        } else if value == self.counted.counter {
            let inputs = [self.lanes_node(LaneOp::Indices, shape, &[]), self.splat(shape, self.counted.step)];
            let steps = if self.counted.step == 1 {
                inputs[0]
            } else {
                self.lanes(LaneOp::Integer(IntegerOp::Multiply), shape, &inputs)?
            };
            let first = self.broadcast(shape, self.counter);
            self.bitwise(IntegerOp::Add, shape, first, steps)
        } else {
            self.translate(value, shape)?
        };
        self.vectors.insert(value, vector);
        Some(vector)
    }

    fn translate(&mut self, value: Value, shape: Shape) -> Option<Value> {
        let (op, scalars) = (self.graph[value].op, self.graph[value].inputs.clone());
        matches!(op, Op::Compute(_) | Op::Choose(_)).then_some(())?;
        let (from, first) = (self.shape(self.graph[scalars[0]].kind)?, self.vector(scalars[0])?);
        if let Op::Compute(Operation::Shift(op)) = op {
            let inputs = [
                Some(scalars[1]).filter(|&count| self.is_invariant(count))?,
                self.number(Kind::Int, 8 * shape.lane.size() as i64 - 1),
            ];
            let count = self.node(Op::Compute(Operation::Integer(IntegerOp::And)), Kind::Int, &inputs);
            return self.lanes(LaneOp::ShiftAll(op), shape, &[first, count]);
        }
        let inputs: Vec<_> = scalars.iter().map(|&input| self.vector(input)).collect::<Option<_>>()?;
        match op {
            Op::Compute(Operation::Integer(op)) => self.lanes(LaneOp::Integer(op), shape, &inputs),
            Op::Compute(Operation::Float(op)) => self.lanes(LaneOp::Float(op), shape, &inputs),
            Op::Compute(Operation::SquareRoot) => self.lanes(LaneOp::SquareRoot, shape, &inputs),
            Op::Compute(Operation::FloatMagnitude) => self.lanes(LaneOp::Magnitude, shape, &inputs),
            Op::Compute(Operation::FusedMultiplyAdd) => self.lanes(LaneOp::FusedMultiplyAdd, shape, &inputs),
            Op::Compute(Operation::Negate) => Some(self.negate_lanes(shape, first)),
            Op::Compute(Operation::Reinterpret) => Some(first),
            Op::Compute(Operation::BitCount) => {
                let counts = self.lanes(LaneOp::BitCount, from, &inputs)?;
                self.convert_lanes(from, shape, counts, true)
            }
            CONVERT => self.convert_lanes(from, shape, first, true),
            Op::Compute(Operation::Narrow(kind)) if kind.size() >= shape.lane.size() && kind != Kind::Boolean => {
                Some(first)
            }
            Op::Compute(Operation::Narrow(Kind::Char)) => Some(self.with_bits(IntegerOp::And, shape, first, 0xFFFF)),
            Op::Compute(Operation::Narrow(kind @ (Kind::Byte | Kind::Short))) => {
                let raised = self.shift_by(ShiftOp::Left, shape, first, 32 - 8 * kind.size())?;
                self.shift_by(ShiftOp::Right, shape, raised, 32 - 8 * kind.size())
            }
            _ if let Some(extreme) = extreme(op, &scalars) => self.lanes(extreme, shape, &inputs[..2]),
            Op::Choose(relation) => {
                let holds = match relation {
                    Relation::Equal => self.lanes(LaneOp::Equal, from, &inputs[..2])?,
                    Relation::Less | Relation::Below => {
                        self.exceeds(from, inputs[1], first, relation == Relation::Less)?
                    }
                    Relation::Disjoint => return None,
                };
                let holds = self.resize_integers(from, shape, holds, true);
                Some(self.lanes_node(LaneOp::Select, shape, &[inputs[3], inputs[2], holds]))
            }
            _ => None,
        }
    }

    /// The phi in which each lane gathers its own rounds.
    fn accumulate(&mut self, Reduction { phi, op, term }: Reduction) -> Option<Value> {
        let shape = self.shape(self.graph[phi].kind)?;
        let (neutral, term) = (self.splat(shape, identity(op, shape)?), self.vector(term)?);
        let partial = self.graph.append(self.ahead.top, Op::Phi, Kind::Double, &[neutral]);
        let next = self.lanes(op, shape, &[partial, term])?;
        self.graph[partial].width = shape.bytes() as u8;
        self.graph[partial].inputs.push(next);
        Some(partial)
    }

    /// What the original's phi starts with: its own step, with all the lanes as the term.
    fn total(&mut self, Reduction { phi, op, term }: Reduction, partial: Value) -> Option<Value> {
        let (kind, [first, next]) = (self.graph[phi].kind, [0, 1].map(|edge| self.graph[phi].inputs[edge]));
        let all = self.reduce(op, self.shape(kind)?, partial)?;
        let all = if kind == Kind::Int { self.node(CONVERT, kind, &[all]) } else { all };
        let inputs: Vec<_> =
            self.graph[next].inputs.iter().map(|&input| if input == term { all } else { first }).collect();
        Some(self.node(self.graph[next].op, kind, &inputs))
    }
}
