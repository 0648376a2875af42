//! The graph: blocks of nodes in SSA form, and the states from which baseline frames are rebuilt.
//!
//! Nodes run in the order of their block, and the last one leaves it. A node may rely on the guards before it without
//! naming them. No block with several successors leads to one with several predecessors.

pub use crate::operations::*;
use crate::vm::Object;
use abi::optimized::{Assumption, ClassId, MethodId, Resume, Trap};
use classfile::Kind;
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

macro_rules! tables {
    ($($id:ident => $table:ident: $item:ty,)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl $id {
            pub const NONE: Self = Self(u32::MAX);

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Graph {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl IndexMut<$id> for Graph {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.index()]
            }
        }
    )*};
}

tables! {
    Value => nodes: Node,
    BlockId => blocks: Block,
    StateId => states: State,
    ExitId => exits: Exit,
}

pub const ENTRY: BlockId = BlockId(0);

pub type Inputs = SmallVec<[Value; 4]>;

pub struct Node {
    pub op: Op,
    /// `Int` stands for the smaller kinds too.
    pub kind: Kind,
    /// The bytes of a vector, whose kind is `Double`, and else 0.
    pub width: u8,
    /// The bytes that an access through an [`Op::Address`] adds to it.
    pub displacement: i32,
    pub block: BlockId,
    pub inputs: Inputs,
    pub exit: Option<ExitId>,
    /// The exit of the null check that this node makes by trapping.
    pub null_exit: Option<ExitId>,
}

pub struct Block {
    /// Each has an input for each predecessor.
    pub phis: Vec<Value>,
    pub nodes: Vec<Value>,
    /// A loop header's first predecessor is the only one outside the loop.
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub successors: SmallVec<[BlockId; 2]>,
    /// How often it runs for each time that the code is entered.
    pub frequency: f32,
    pub is_loop_header: bool,
    pub dominator: BlockId,
    depth: u32,
    /// A farther dominator, chosen so that any is reached in a logarithmic number of steps.
    leap: BlockId,
}

/// The live words of a baseline frame, by offset. Those that are 0 are left out.
pub struct State {
    pub method: MethodId,
    pub bci: u16,
    pub parent: Option<StateId>,
    pub words: Vec<(u32, Value)>,
}

#[derive(Clone)]
pub struct Exit {
    pub state: StateId,
    pub resume: Resume,
    pub trap: Option<Trap>,
    /// Whether this check has failed before, so that it has to stay as and where it is.
    pub has_failed: bool,
    pub objects: Vec<VirtualObject>,
}

#[derive(Clone)]
pub struct VirtualObject {
    pub value: Value,
    pub class: ClassId,
    pub length: u32,
    pub is_box: bool,
    /// A vector stands for all the elements of an array.
    pub fields: Vec<(u32, Kind, Value)>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub states: Vec<State>,
    pub exits: Vec<Exit>,
    /// The cases of each switch, sorted, with the index of each one's successor.
    pub switches: Vec<Vec<(i32, u32)>>,
    /// Whether there are vectors that no [`Op::EndVectors`] follows, so that each call and return must end them.
    pub has_unended_vectors: bool,
    pub assumptions: Vec<Assumption>,
    /// Whether the code is entered from a baseline frame, at a loop.
    pub is_loop_entry: bool,
    constants: HashMap<(Op, Kind), Value>,
    /// For each node that has been replaced, its replacement. Uses are changed in one sweep.
    replacements: Vec<Value>,
}

impl Graph {
    /// A node that is in no block yet.
    pub fn create(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let inputs = Inputs::from_slice(inputs);
        self.nodes.push(Node {
            op,
            kind,
            width: op.width(),
            displacement: 0,
            block: BlockId::NONE,
            inputs,
            exit: None,
            null_exit: None,
        });
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn append(&mut self, block: BlockId, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let value = self.create(op, kind, inputs);
        self[value].block = block;
        let block = &mut self[block];
        if op == Op::Phi { &mut block.phis } else { &mut block.nodes }.push(value);
        value
    }

    /// Puts a node in a block, before the one that leaves it.
    pub fn insert_before_end(&mut self, block: BlockId, value: Value) {
        self[value].block = block;
        let nodes = &mut self[block].nodes;
        nodes.insert(nodes.len() - 1, value);
    }

    pub fn add_exit(&mut self, exit: Exit) -> ExitId {
        self.exits.push(exit);
        ExitId(self.exits.len() as u32 - 1)
    }

    pub fn constant(&mut self, op: Op, kind: Kind) -> Value {
        if let Some(&known) = self.constants.get(&(op, kind)) {
            return known;
        }
        let value = self.create(op, kind, &[]);
        self.constants.insert((op, kind), value);
        value
    }

    /// Only as many bits count as the kind has.
    pub fn number(&mut self, kind: Kind, bits: i64) -> Value {
        let bits = if kind.size() == 8 { bits } else { (bits as i32).into() };
        self.constant(Op::Number(bits), kind.widened())
    }

    #[inline]
    pub fn as_number(&self, value: Value) -> Option<i64> {
        if let Op::Number(bits) = self[value].op { Some(bits) } else { None }
    }

    pub fn as_object(&self, value: Value) -> Option<Object> {
        if let Op::Object(object) = self[value].op { Some(object) } else { None }
    }

    pub fn new_block(&mut self, dominator: Option<BlockId>, frequency: f32) -> BlockId {
        let block = BlockId(self.blocks.len() as u32);
        self.blocks.push(Block {
            phis: Vec::new(),
            nodes: Vec::new(),
            predecessors: SmallVec::new(),
            successors: SmallVec::new(),
            frequency,
            is_loop_header: false,
            dominator: block,
            depth: 0,
            leap: block,
        });
        dominator.inspect(|&dominator| self.set_dominator(block, dominator));
        block
    }

    pub fn connect(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.push(to);
        self[to].predecessors.push(from);
    }

    /// Removes a predecessor of a block, with its inputs.
    pub fn remove_predecessor(&mut self, block: BlockId, index: usize) {
        self[block].predecessors.remove(index);
        for phi in 0..self[block].phis.len() {
            let phi = self[block].phis[phi];
            self[phi].inputs.remove(index);
        }
    }

    pub fn last(&self, block: BlockId) -> Value {
        *self[block].nodes.last().expect("a node leaves each block")
    }

    pub fn set_dominator(&mut self, block: BlockId, dominator: BlockId) {
        let (near, far) = (&self[dominator], &self[self[dominator].leap]);
        let leap = if near.depth - far.depth == far.depth - self[far.leap].depth { far.leap } else { dominator };
        let depth = near.depth + 1;
        let block = &mut self[block];
        (block.dominator, block.leap, block.depth) = (dominator, leap, depth);
    }

    fn dominator_at(&self, mut block: BlockId, depth: u32) -> BlockId {
        while self[block].depth > depth {
            let Block { leap, dominator, .. } = self[block];
            block = if self[leap].depth >= depth { leap } else { dominator };
        }
        block
    }

    pub fn dominates(&self, upper: BlockId, lower: BlockId) -> bool {
        self.dominator_at(lower, self[upper].depth) == upper
    }

    pub fn common_dominator(&self, one: BlockId, other: BlockId) -> BlockId {
        let depth = self[one].depth.min(self[other].depth);
        let (mut one, mut other) = (self.dominator_at(one, depth), self.dominator_at(other, depth));
        while one != other {
            (one, other) = (self[one].dominator, self[other].dominator);
        }
        one
    }

    /// Visits the values that an exit needs, constants and virtual objects included.
    #[inline]
    pub fn for_each_exit_value(&self, exit: ExitId, mut visit: impl FnMut(Value)) {
        let exit = &self[exit];
        exit.objects.iter().flat_map(|object| &object.fields).for_each(|field| visit(field.2));
        for state in std::iter::successors(Some(exit.state), |&state| self[state].parent) {
            self[state].words.iter().for_each(|word| visit(word.1));
        }
    }

    /// The same for a node's inputs and exits.
    #[inline]
    pub fn for_each_use(&self, value: Value, mut visit: impl FnMut(Value)) {
        let node = &self[value];
        node.inputs.iter().for_each(|&input| visit(input));
        node.exit.into_iter().chain(node.null_exit).for_each(|exit| self.for_each_exit_value(exit, &mut visit));
    }

    /// The caller takes the node out of its block.
    pub fn replace(&mut self, value: Value, replacement: Value) {
        if self.replacements.len() <= value.index() {
            self.replacements.resize(self.nodes.len(), Value::NONE);
        }
        self.replacements[value.index()] = replacement;
    }

    #[inline]
    pub fn current(&self, value: Value) -> Value {
        follow(&self.replacements, value)
    }

    pub fn update_inputs(&mut self, value: Value) {
        self.nodes[value.index()].inputs.iter_mut().for_each(|input| *input = follow(&self.replacements, *input));
    }

    pub fn apply_replacements(&mut self) {
        let replacements = std::mem::take(&mut self.replacements);
        if replacements.is_empty() {
            return;
        }
        let inputs = self.nodes.iter_mut().flat_map(|node| &mut node.inputs);
        let words = self.states.iter_mut().flat_map(|state| &mut state.words).map(|word| &mut word.1);
        let objects = self.exits.iter_mut().flat_map(|exit| &mut exit.objects);
        let fields = objects.flat_map(|object| &mut object.fields).map(|field| &mut field.2);
        inputs.chain(words).chain(fields).for_each(|value| *value = follow(&replacements, *value));
    }
}

#[inline]
fn follow(replacements: &[Value], mut value: Value) -> Value {
    while let Some(&next) = replacements.get(value.index()).filter(|&&next| next != Value::NONE) {
        value = next;
    }
    value
}
