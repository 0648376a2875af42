//! Writes the tables that describe a frame at each of its exits.

use crate::emit::Emitter;
use crate::registers::{self, Contents};
use abi::optimized::{NO_SCOPE, ObjectId, OptimizedMethod, Place, Run, Scope, Source, Stop, VirtualObject};
use abi::{NO_SLOT, SAVED_REGISTERS, Site, WORD};
use classfile::Kind;
use optimizer::ir::{Exit, ExitId, Op, StateId, Value};

pub struct Tables {
    /// Its stops are in the order of their sites' numbers until the code is finished.
    pub method: OptimizedMethod,
    /// By state: the scope that was last written for it.
    latest: Vec<u32>,
}

impl Tables {
    pub fn new(states: usize) -> Self {
        Self { method: OptimizedMethod::default(), latest: vec![NO_SCOPE; states] }
    }

    /// Even an object that never moves gets a cell, which keeps it alive.
    pub fn cell(&mut self, object: ObjectId) -> u32 {
        index_of(&mut self.method.cells, object)
    }
}

fn index_of<T: PartialEq>(items: &mut Vec<T>, item: T) -> u32 {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    }) as u32
}

impl Emitter<'_> {
    /// A site whose `bci` is the number of a new stop for one of a node's exits.
    pub fn stop(&mut self, node: Value, exit: ExitId) -> Site {
        let (graph, allocation) = (self.graph, self.allocation);
        let (exit, contents) =
            (&graph[exit], &allocation.snapshots[allocation.assignments[node.index()].snapshot as usize]);
        let first_object = self.tables.method.objects.len();
        for object in &exit.objects {
            let places = match object.fields[..] {
                [(offset, kind, vector)] if graph[vector].width > 0 => self.lanes(offset, kind, vector, object.length),
                _ => self.places(object.fields.iter().copied(), exit, contents),
            };
            let (class, length, is_box) = (object.class, object.length, object.is_box);
            self.tables.method.objects.push(VirtualObject { class, length, is_box, places });
        }
        let scope = self.scope(exit.state, exit, contents);

        let method = &mut self.tables.method;
        let first_reference = method.references.len();
        let in_slots = self.liveness.references(node).iter().filter(|value| allocation.has_slot[value.index()]);
        method.references.extend(in_slots.map(|value| self.frame.offsets[value.index()]));
        let held = contents[..SAVED_REGISTERS].iter().enumerate();
        let held = held.filter(|&(_, &value)| value != Value::NONE && graph[value].kind == Kind::Reference);
        method.stops.push(Stop {
            offset: 0,
            scope,
            references: Run::new(first_reference, method.references.len()),
            objects: Run::new(first_object, method.objects.len()),
            landings: Run::default(),
            trap: exit.trap,
            registers: held.fold(0, |bits, (number, _)| bits | 1 << number),
            resume: exit.resume,
        });
        Site { offset: 0, bci: method.stops.len() as u16 - 1, depth: 0, slot: NO_SLOT, references: 0 }
    }

    /// Stops share a scope for as long as its values stay where they are.
    fn scope(&mut self, id: StateId, exit: &Exit, contents: &Contents) -> u32 {
        let graph = self.graph;
        let state = &graph[id];
        let parent = state.parent.map_or(NO_SCOPE, |parent| self.scope(parent, exit, contents));
        let places =
            self.places(state.words.iter().map(|&(offset, value)| (offset, graph[value].kind, value)), exit, contents);
        let Tables { method, latest } = &mut self.tables;
        let earlier = method.scopes.get(latest[id.index()] as usize);
        if earlier.is_some_and(|earlier| {
            earlier.parent == parent && earlier.places.of(&method.places) == places.of(&method.places)
        }) {
            method.places.truncate(places.start as usize);
        } else {
            latest[id.index()] = method.scopes.len() as u32;
            method.scopes.push(Scope { method: state.method, parent, places, bci: state.bci });
        }
        latest[id.index()]
    }

    /// The elements of an array that a vector stands for. A mask has one in each lane, and others go by words.
    fn lanes(&mut self, offset: u32, kind: Kind, vector: Value, length: u32) -> Run {
        let (slot, width) = (self.frame.offsets[vector.index()], u32::from(self.graph[vector].width));
        let (kind, count) = if kind == Kind::Boolean { (kind, length) } else { (Kind::Long, width / WORD as u32) };
        let places = &mut self.tables.method.places;
        places.extend((0..count).map(|index| Place {
            source: Source::Frame(slot + index * (width / count)),
            offset: offset + index * kind.size() as u32,
            kind,
        }));
        Run::new(places.len() - count as usize, places.len())
    }

    fn places(&mut self, words: impl Iterator<Item = (u32, Kind, Value)>, exit: &Exit, contents: &Contents) -> Run {
        let first = self.tables.method.places.len();
        for (offset, kind, value) in words {
            let source = match self.graph[value].op {
                Op::Number(bits) => Source::Number(index_of(&mut self.tables.method.numbers, bits as u64)),
                Op::Object(object) => Source::Cell(self.tables.cell(object.id)),
                Op::Virtual => {
                    let index = exit.objects.iter().position(|object| object.value == value);
                    Source::Object(index.expect("an exit has the objects that it needs") as u32)
                }
                _ if self.allocation.has_slot[value.index()] => Source::Frame(self.frame.offsets[value.index()]),
                _ => match usize::from(registers::find(contents, value)) {
                    number @ ..SAVED_REGISTERS => Source::Register(number as u32),
                    number @ ..registers::COUNT => Source::Float((number - SAVED_REGISTERS) as u32),
                    _ => unreachable!("a live value without a slot has a register"),
                },
            };
            self.tables.method.places.push(Place { source, offset, kind });
        }
        Run::new(first, self.tables.method.places.len())
    }
}
