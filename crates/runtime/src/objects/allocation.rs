//! Allocates objects, collecting when there is no room.

use super::collection;
use crate::execution::exception::{self, Shortage};
use crate::{Class, Local, Raw, Result, Thread, errors, known, vm};
use abi::object::{ARRAY_LENGTH_OFFSET, HEADER_SIZE, reference_shift};
use classfile::Kind;
use heap::{Collection, Shape};
use std::sync::atomic::Ordering::Relaxed;

/// A thread's buffers double, from what a thread that hardly allocates can waste to what fits the cache.
const SMALLEST_BUFFER: usize = 4 << 10;
const LARGEST_BUFFER: usize = 128 << 10;
const LONGEST_ARRAY: usize = i32::MAX as usize - 2;

/// # Safety
/// The memory at this offset from the heap base was just taken for an object of `class`.
unsafe fn stamp<'t>(offset: usize, class: &Class) -> Raw<'t> {
    // SAFETY: no object lies in the null guard.
    let object = unsafe { Raw::from_bits((offset >> reference_shift()) as u32).unwrap_unchecked() };
    object.object().header().store(class.id(), Relaxed);
    object
}

/// Allocates an object that never moves, without collecting.
pub(crate) fn fixed_object(class: &Class, size: usize) -> Raw<'static> {
    // SAFETY: the memory was just taken.
    unsafe { stamp(vm().heap.take_fixed(size).expect("out of memory for class mirrors"), class) }
}

pub(crate) fn fixed_array(class: &Class, length: usize) -> Raw<'static> {
    let array = fixed_object(class, heap::array_size(class.layout.head.size, length));
    set_length(array, length)
}

fn set_length(array: Raw, length: usize) -> Raw {
    // SAFETY: every array has this word.
    unsafe { ((array.address() + ARRAY_LENGTH_OFFSET) as *mut u32).write(length as u32) };
    array
}

impl crate::thread::ThreadRecord {
    /// Takes zeroed memory from the thread's buffer, or from a new one, without collecting.
    fn take_memory(&self, size: usize) -> Option<usize> {
        let (top, end) = (self.head.allocation_top.get(), self.head.allocation_end.get());
        if size <= end - top {
            self.head.allocation_top.set(top + size);
            return Some(top);
        }
        let heap = &vm().heap;
        let buffer = (2 * self.buffer_size.get()).clamp(SMALLEST_BUFFER, LARGEST_BUFFER);
        let is_large = heap.is_large(size);
        let keeps_buffer = is_large || size > buffer / 4 || vm().options.collect_interval.is_some();
        let taken = if keeps_buffer { size } else { buffer };
        let start = if is_large { heap.take_old(size, false) } else { heap.take_young(taken) }?;
        self.allocated.fetch_add(taken as u64, Relaxed);
        if !keeps_buffer {
            self.buffer_size.set(buffer);
            self.head.allocation_top.set(start + size);
            self.head.allocation_end.set(start + buffer);
        }
        Some(start)
    }

    /// Allocates if that needs no collection. `length` is ignored for a class that is no array.
    pub(crate) fn try_allocate<'t>(&self, class: &Class, length: usize) -> Option<Raw<'t>> {
        // SAFETY: the memory was just taken, and the caller's borrow of the thread keeps collections away.
        Some(unsafe { finish(self.take_memory(size_of_new(class, length))?, class, length) })
    }
}

fn size_of_new(class: &Class, length: usize) -> usize {
    let size = class.layout.head.size;
    if class.is_array() { heap::array_size(size, length) } else { size as usize }
}

/// # Safety
/// As for [`stamp`].
unsafe fn finish<'t>(offset: usize, class: &Class, length: usize) -> Raw<'t> {
    // SAFETY: as the caller promises.
    let object = unsafe { stamp(offset, class) };
    if class.is_array() { set_length(object, length) } else { object }
}

impl<'s> Thread<'s> {
    fn allocate(&mut self, class: &Class, length: usize) -> Result<Local<'s>> {
        collection::collect_if_stressed(self);
        let size = size_of_new(class, length);
        let taken = self.take_memory(size);
        let offset = taken.map_or_else(|| self.collect_for(size), Ok)?;
        // SAFETY: the memory was just taken.
        let object = self.local(unsafe { finish(offset, class, length) });
        if taken.is_none() {
            collection::serve_references(self);
        }
        Ok(object)
    }

    #[cold]
    fn collect_for(&mut self, size: usize) -> Result<usize> {
        let heap = &vm().heap;
        let first = if heap.is_large(size) { Collection::Full } else { Collection::Young };
        // A thread inside a JNI critical section would move its own array.
        let attempts = if self.critical_depth.load(Relaxed) == 0 { &[first, Collection::LastResort][..] } else { &[] };
        for &kind in attempts.iter().filter(|_| size < heap.max_size()) {
            // Taking the memory before the world restarts keeps other threads from using it up first.
            let taken = collection::collect_then(self, kind, |thread, is_fresh| match is_fresh {
                true if heap.is_exhausted() => None,
                true => thread.take_memory(size).or_else(|| heap.take_old(size, true)),
                false => thread.take_memory(size),
            });
            if let Some(offset) = taken {
                return Ok(offset);
            }
        }
        let last_chance = attempts.is_empty().then(|| heap.take_old(size, true)).flatten();
        last_chance.ok_or_else(|| exception::out_of_memory(self, Shortage::Heap))
    }

    /// Allocates an instance of a class that is initialized and concrete.
    pub fn new_instance(&mut self, class: &'static Class) -> Result<Local<'s>> {
        let object = self.allocate(class, 0)?;
        if class.has_finalizer {
            let finalizer = known::finalizer::CLASS.initialize(self)?;
            self.call_static(finalizer, "register", "(Ljava/lang/Object;)V", &[object.into()])?;
        }
        Ok(object)
    }

    /// What `new` does, checks included.
    pub fn instantiate(&mut self, class: &'static Class, error: &'static str) -> Result<Local<'s>> {
        if class.layout.shape == Shape::Mirror {
            return Err(self.throw(errors::ILLEGAL_ACCESS_EXCEPTION, class));
        } else if class.is_abstract() {
            return Err(self.throw(error, class));
        }
        class.initialize(self)?;
        self.new_instance(class)
    }

    pub fn new_known(&mut self, class: known::KnownClass) -> Result<Local<'s>> {
        let class = class.initialize(self)?;
        self.new_instance(class)
    }

    pub fn new_array(&mut self, array_class: &Class, length: usize) -> Result<Local<'s>> {
        if length > LONGEST_ARRAY {
            return Err(exception::out_of_memory(self, Shortage::ArraySize));
        }
        self.allocate(array_class, length)
    }

    /// Turns a length from Java code into a size.
    pub fn checked_length(&mut self, length: i32) -> Result<usize> {
        usize::try_from(length).map_err(|_| self.throw(errors::NEGATIVE_ARRAY_SIZE, length))
    }

    pub fn checked_index(&mut self, array: Local, index: i32) -> Result<usize> {
        let length = array.raw(self).length();
        let inside = usize::try_from(index).ok().filter(|&index| index < length);
        inside
            .ok_or_else(|| self.throw(errors::ARRAY_INDEX, format!("Index {index} out of bounds for length {length}")))
    }

    pub fn new_multi_array(&mut self, array_class: &'static Class, lengths: &[i32]) -> Result<Local<'s>> {
        lengths.iter().try_for_each(|&length| self.checked_length(length).map(drop))?;
        let array = self.new_array(array_class, lengths[0] as usize)?;
        if let (Some(component), [_, _, ..]) = (array_class.component(), lengths) {
            self.fill(array, 0..lengths[0], |thread, _| thread.new_multi_array(component, &lengths[1..]).map(Some))?;
        }
        Ok(array)
    }

    /// Builds an array of `element` with one value for each item.
    pub fn array_of<T>(
        &mut self,
        element: &'static Class,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        convert: impl for<'i> FnMut(&mut Thread<'i>, T) -> Result<Option<Local<'i>>>,
    ) -> Result<Local<'s>> {
        let items = items.into_iter();
        let array = self.new_array(element.array_class(), items.len())?;
        self.fill(array, items, convert).map(|()| array)
    }

    fn fill<T>(
        &mut self,
        array: Local,
        items: impl Iterator<Item = T>,
        mut convert: impl for<'i> FnMut(&mut Thread<'i>, T) -> Result<Option<Local<'i>>>,
    ) -> Result<()> {
        items.enumerate().try_for_each(|(index, item)| {
            self.scope(|thread| {
                let value = convert(thread, item)?;
                array.raw(thread).set_element(index, thread.raw(value));
                Ok(())
            })
        })
    }

    pub fn array_of_locals(&mut self, element: &'static Class, items: &[Option<Local>]) -> Result<Local<'s>> {
        self.array_of(element, items, |thread, &item| Ok(thread.keep(thread.raw(item))))
    }

    pub fn class_array(&mut self, classes: &[&'static Class]) -> Result<Local<'s>> {
        self.array_of(known::class::CLASS.loaded(), classes, |thread, class| Ok(Some(thread.mirror(class))))
    }

    pub fn byte_array(&mut self, bytes: &[u8]) -> Result<Local<'s>> {
        let array = self.new_array(Class::primitive(Kind::Byte).array_class(), bytes.len())?;
        array.raw(self).set_elements(0, bytes);
        Ok(array)
    }

    pub fn clone_object(&mut self, original: Local) -> Result<Local<'s>> {
        let class = original.class(self);
        if !known::cloneable::CLASS.includes(class) || matches!(class.layout.shape, Shape::Reference(_)) {
            return Err(self.throw(errors::CLONE_NOT_SUPPORTED, class));
        }
        let copy = match class.is_array() {
            true => self.new_array(class, original.raw(self).length())?,
            false => self.new_instance(class)?,
        };
        copy_content(original.raw(self), copy.raw(self));
        Ok(copy)
    }
}

/// Copies everything but the header to an object of the same class and size.
pub(crate) fn copy_content(original: Raw, copy: Raw) {
    let [from, to] = [original, copy].map(|object| object.address() + HEADER_SIZE);
    let size = original.object().size() - HEADER_SIZE;
    // SAFETY: both objects have that size.
    unsafe { std::ptr::copy_nonoverlapping(from as *const u64, to as *mut u64, size / 8) };
    if !vm().heap.is_young(copy.object()) && copy.class().layout.shape != Shape::PrimitiveArray {
        heap::remember(to, size);
    }
}
