//! Keeps the objects of the Vector API in registers.
//!
//! They have no identity. So a *box* is only a name for a class and a vector: each exit describes it, and each node
//! that needs the object gets a new one. A variable that holds one class of them has a phi of vectors. For a loop that
//! is a guess, and if it turns out wrong the method is read again.

use super::facts::Type;
use super::paths::Path;
use super::{Bailout, Builder};
use crate::ir::{BlockId, ENTRY, Inputs, Op, StateId, Transfer, Value, VirtualObject};
use crate::lanes::Lanes;
use crate::vm::VectorClass;
use abi::object::ARRAY_DATA_OFFSET;
use abi::optimized::{MethodId, Reason};
use classfile::Kind;
use hashbrown::HashMap;
use masm::{IntegerOp, LaneOp, OnNull};

/// From this attempt on, no loop carries a vector.
const LAST_ATTEMPT: u32 = 4;

/// A method, the bci of a loop, and a word of the frame.
type Variable = (MethodId, usize, usize);

#[derive(Default)]
pub struct VectorBoxes {
    contents: HashMap<Value, (VectorClass, Value)>,
    /// The class of each phi of vectors.
    phis: HashMap<Value, VectorClass>,
    /// What earlier attempts have seen come round a loop: one class, or something else too.
    lessons: HashMap<Variable, Option<VectorClass>>,
    has_learned: bool,
    is_tangled: bool,
    attempt: u32,
}

impl VectorBoxes {
    pub fn is_box(&self, value: Value) -> bool {
        !self.contents.is_empty() && self.contents.contains_key(&value)
    }

    /// `None` if the graph is good.
    pub fn for_next_attempt(&self) -> Result<Option<Self>, Bailout> {
        let next = || Self { lessons: self.lessons.clone(), attempt: self.attempt + 1, ..Self::default() };
        if self.is_tangled { Err(Bailout::TangledLoop) } else { Ok(self.has_learned.then(next)) }
    }

    fn learn(&mut self, variable: Variable, class: Option<VectorClass>) {
        self.lessons.insert(variable, class);
        self.has_learned = true;
    }
}

/// The kind of the payload's elements.
fn element(class: VectorClass) -> Kind {
    if class.is_mask { Kind::Boolean } else { class.shape.lane }
}

impl Builder<'_> {
    pub fn box_vector(&mut self, class: VectorClass, vector: Value) -> Value {
        let value = self.graph.create(Op::Virtual, Kind::Reference, &[]);
        self.vectors.contents.insert(value, (class, vector));
        self.refine(ENTRY, value, Type::exactly(class.class));
        value
    }

    pub fn box_phi(&mut self, class: VectorClass, phi: Value) -> Value {
        if self.graph[phi].op == Op::Phi {
            self.graph[phi].width = class.shape.bytes() as u8;
            self.vectors.phis.insert(phi, class);
        }
        self.box_vector(class, phi)
    }

    /// The class of a value that is certain to be such an object in a block.
    pub fn vector_class_in(&mut self, block: BlockId, value: Value) -> Option<VectorClass> {
        let known = (value != Value::NONE).then(|| self.type_in(block, value))?;
        self.vm.vector_class(known.class.filter(|_| known.is_exact && known.is_present)?)
    }

    /// The object is of that class.
    pub fn unbox(&mut self, class: VectorClass, object: Value) -> Value {
        if let Some(&(_, vector)) = self.vectors.contents.get(&object) {
            return vector;
        }
        let array = self.load(&[object], class.payload, None);
        let stored = self.function(Op::Payload(class.shape.with(element(class))), Kind::Double, &[array]);
        if class.is_mask { self.mask_of_booleans(class.shape, stored) } else { stored }
    }

    /// The values, with a new object for each box. The current instruction has had no effect yet.
    pub fn allocated(&mut self, values: &[Value]) -> Inputs {
        let allocate = |&value: &Value| match self.vectors.is_box(value) {
            true => self.allocate_vector(value),
            false => value,
        };
        values.iter().map(allocate).collect()
    }

    fn allocate_vector(&mut self, value: Value) -> Value {
        let ((class, mut vector), checkpoint) = (self.vectors.contents[&value], self.checkpoint());
        let shape = class.shape.with(element(class));
        if class.is_mask {
            vector = self.booleans_of_mask(class.shape, vector);
        }
        let [zero, length] = [0, shape.count.into()].map(|number| self.int(number));
        let array = self.allocate(class.array, &[length]);
        let store = Op::StoreLanes(Transfer { shape, is_raw: false, may_be_null: false }, Some(Kind::Void));
        self.add(store, Kind::Void, &[array, zero, vector]);
        let object = self.allocate(class.class, &[]);
        self.store(&[object], class.payload, array);
        self.path.checkpoint = Some(checkpoint);
        object
    }

    pub fn mask_of_booleans(&mut self, shape: masm::Shape, booleans: Value) -> Value {
        let mask = self.resize_integers(shape.with(Kind::Byte), shape.integral(), booleans, true);
        let zero = self.splat(shape, 0);
        self.lanes_node(LaneOp::Integer(IntegerOp::Subtract), shape.integral(), &[zero, mask])
    }

    pub fn booleans_of_mask(&mut self, shape: masm::Shape, mask: Value) -> Value {
        let bytes = shape.with(Kind::Byte);
        let narrow = self.resize_integers(shape.integral(), bytes, mask, true);
        self.lanes_node(LaneOp::Magnitude, bytes, &[narrow])
    }

    /// The objects that an exit to a state needs for its boxes.
    pub fn vectors_in(&mut self, state: StateId) -> Vec<VirtualObject> {
        let (mut objects, mut boxes) = (Vec::new(), Vec::new());
        let first = Some(state).filter(|_| !self.vectors.contents.is_empty());
        for state in std::iter::successors(first, |&state| self.graph[state].parent) {
            boxes.extend(self.graph[state].words.iter().map(|word| word.1).filter(|&word| self.vectors.is_box(word)));
        }
        boxes.sort_unstable();
        boxes.dedup();
        for value in boxes {
            let ((class, vector), array) =
                (self.vectors.contents[&value], self.graph.create(Op::Virtual, Kind::Reference, &[]));
            let object = |value, class, length, field| VirtualObject {
                value,
                class,
                length,
                is_box: false,
                fields: vec![field],
            };
            let elements = (ARRAY_DATA_OFFSET as u32, element(class), vector);
            objects.push(object(array, class.array, class.shape.count.into(), elements));
            objects.push(object(value, class.class, 0, (class.payload.offset, Kind::Reference, array)));
        }
        objects
    }

    /// Runs `work` at the end of a path, as if the instruction at a bci were the current one.
    fn before<R>(&mut self, path: &mut Path, bci: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let place = (self.scope().bci, self.scope().next, self.scope().height);
        std::mem::swap(&mut self.path, path);
        self.move_to(bci);
        let result = work(self);
        std::mem::swap(&mut self.path, path);
        let scope = self.scope_mut();
        (scope.bci, scope.next, scope.height) = place;
        result
    }

    fn allocate_word(&mut self, word: usize) {
        if self.vectors.is_box(self.path.words[word]) {
            self.path.words[word] = self.allocate_vector(self.path.words[word]);
        }
    }

    /// Leaves no box in the words that need a phi. Returns those that have become vectors.
    pub fn prepare_merge(
        &mut self,
        paths: &mut [Path],
        bci: usize,
        is_dead: impl Fn(usize) -> bool,
    ) -> Vec<(usize, VectorClass)> {
        let mut unboxed = Vec::new();
        for word in (0..if self.vectors.contents.is_empty() { 0 } else { paths[0].top }).filter(|&word| !is_dead(word))
        {
            let values = || paths.iter().map(|path| path.words[word]);
            if values().all(|value| value == paths[0].words[word]) || !values().any(|value| self.vectors.is_box(value))
            {
                continue;
            }
            let mut classes = paths.iter().map(|path| self.vector_class_in(path.block, path.words[word]));
            match classes.next().flatten().filter(|&first| classes.all(|class| class == Some(first))) {
                Some(class) => unboxed.push((word, class)),
                None => paths.iter_mut().for_each(|path| self.before(path, bci, |builder| builder.allocate_word(word))),
            }
        }
        for path in paths {
            for &(word, class) in &unboxed {
                path.words[word] = self.before(path, bci, |builder| builder.unbox(class, builder.path.words[word]));
            }
        }
        unboxed
    }

    /// Returns the words that enter the loop at the current instruction as vectors. No other that varies has a box.
    pub fn prepare_loop(&mut self, bci: usize, varies: impl Fn(usize) -> bool) -> Vec<(usize, VectorClass, Value)> {
        let mut entering = Vec::new();
        for word in (0..self.path.top).filter(|&word| varies(word)) {
            let object = self.path.words[word];
            if object == Value::NONE || self.graph[object].kind != Kind::Reference {
                continue;
            }
            let (variable, known) = ((self.scope().method, bci, word), self.vector_class_in(self.path.block, object));
            let class = match self.vectors.lessons.get(&variable) {
                _ if self.vectors.attempt >= LAST_ATTEMPT => None,
                Some(&Some(class)) if known.is_none() => Some(class).filter(|&class| self.guess_vector(object, class)),
                Some(None) => None,
                _ => known,
            };
            match class {
                Some(class) => entering.push((word, class, self.unbox(class, object))),
                None => self.allocate_word(word),
            }
        }
        entering
    }

    fn guess_vector(&mut self, object: Value, class: VectorClass) -> bool {
        let condition = self.is_exactly(object, class.class, OnNull::Fails);
        self.may_guess(Reason::Class)
            && self.examine(condition).is_err()
            && self.guard(condition, Reason::Class).is_some()
    }

    /// Allocates the boxes that would come back to a phi of references.
    pub fn prepare_jump_back(&mut self, bci: usize) {
        if self.vectors.contents.is_empty() {
            return;
        }
        let scope = self.scope();
        let (method, header) = (scope.method, scope.headers[scope.flow.target(scope.step, bci)].clone());
        let mut path = self.take_path();
        for (word, phi) in header.into_iter().flat_map(|header| header.phis) {
            if let (0, Some(&(class, _))) = (self.graph[phi].width, self.vectors.contents.get(&path.words[word])) {
                if !self.vectors.lessons.contains_key(&(method, bci, word)) && self.vectors.attempt + 1 < LAST_ATTEMPT {
                    self.vectors.learn((method, bci, word), Some(class));
                }
                self.before(&mut path, bci, |builder| builder.allocate_word(word));
            }
        }
        self.path = path;
    }

    /// The input that a loop's phi gets from a value, in a latch that is still open.
    pub fn carried(&mut self, variable: Variable, phi: Value, value: Value, latch: BlockId) -> Value {
        if self.graph[phi].width == 0 {
            // Only an exception comes back without a jump.
            self.vectors.is_tangled |= self.vectors.is_box(value);
            return value;
        }
        let class = self.vectors.phis[&phi];
        if self.vector_class_in(latch, value) != Some(class) {
            self.vectors.learn(variable, None);
            return phi;
        }
        let current = std::mem::replace(&mut self.path, Path::new(latch));
        let vector = self.unbox(class, value);
        self.path = current;
        vector
    }
}
