//! Turns a loop's loads and stores into those of vectors, and tests that their rounds cannot meet.

use super::{CONVERT, Pass};
use crate::ir::{Graph, Mutability, Op, Transfer, Value};
use crate::lanes::Lanes;
use crate::passes::ahead::never;
use crate::passes::counted::ADD;
use abi::object::ARRAY_DATA_OFFSET;
use classfile::Kind;
use masm::{IntegerOp, Operation, Relation, ShiftOp};

const MOST_TESTS: usize = 4;

/// An access in the original loop.
#[derive(Clone, Copy)]
pub struct Stream {
    pub kind: Kind,
    /// An array and an index, or a base and an offset.
    pub place: [Value; 2],
    pub is_raw: bool,
    pub may_be_null: bool,
    pub is_store: bool,
}

pub fn stream(graph: &Graph, node: Value) -> Option<Stream> {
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

impl Pass<'_> {
    /// How much a value grows in each round.
    pub fn stride(&self, value: Value) -> Option<i64> {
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
    pub fn limit_if_apart(&mut self, streams: &[Stream]) -> Option<Value> {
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

    pub fn access(
        &mut self,
        node: Value,
        Stream { kind, place, is_raw, may_be_null, is_store }: Stream,
    ) -> Option<Value> {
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
}
