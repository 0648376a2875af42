//! The two ways in which Rust holds an object: directly until the next safepoint, or through a handle.

use crate::known::{KnownField, Reference};
use crate::{Class, Thread, known};
use abi::object::{ARRAY_DATA_OFFSET, HASH_OFFSET, MIRROR_CLASS_OFFSET, REFERENCE_SIZE};
use classfile::Kind;
use heap::{Object, Shape, Slot};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

/// A type for which any bits are a value.
pub trait Primitive: Copy + Default + 'static {}

macro_rules! primitives {
    ($($type:ty),*) => { $(impl Primitive for $type {})* };
}
primitives!(u8, i8, u16, i16, u32, i32, u64, i64, usize, f32, f64);

/// An object that cannot move while `'t`, a shared borrow of the running thread, lasts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Raw<'t>(Object, PhantomData<&'t ()>);

/// A handle that follows its object until the scope `'s` ends. It is never null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Local<'s>(&'s Slot);

impl<'s> Local<'s> {
    /// # Safety
    /// The collector updates the slot throughout `'s`, and it is not null.
    pub unsafe fn from_slot(slot: &'s Slot) -> Self {
        Self(slot)
    }

    #[inline]
    pub fn raw<'t>(self, _: &'t Thread) -> Raw<'t> {
        // SAFETY: the slot holds an object, and no collection runs while the thread is borrowed.
        unsafe { Raw::from_bits(self.0.get()).unwrap_unchecked() }
    }

    pub fn class(self, thread: &Thread) -> &'static Class {
        self.raw(thread).class()
    }
}

/// The bits of a reference that may be null.
#[inline]
pub fn bits(object: Option<Raw>) -> u32 {
    object.map_or(0, Raw::bits)
}

/// Stores a reference at an address inside the heap. Every store of one by the VM goes through here or marks a range.
#[inline]
pub fn store(cell: &AtomicU32, value: Option<Raw>) {
    cell.store(bits(value), Ordering::Release);
    heap::remember(cell.as_ptr() as usize, REFERENCE_SIZE);
}

impl<'t> Raw<'t> {
    /// # Safety
    /// `bits` is 0 or a current reference, whose object does not move during `'t`.
    #[inline]
    pub unsafe fn from_bits(bits: u32) -> Option<Self> {
        // SAFETY: as the caller promises.
        unsafe { Object::from_bits(bits) }.map(|object| Self(object, PhantomData))
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.bits()
    }

    #[inline]
    pub fn object(self) -> Object {
        self.0
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.address()
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        // SAFETY: a layout is the start of a class record.
        unsafe { &*std::ptr::from_ref(self.0.layout()).cast() }
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The class that this `java.lang.Class` object stands for.
    #[inline]
    pub fn mirrored(self) -> &'static Class {
        assert!(self.class().layout.shape == Shape::Mirror, "a {} is used as a class", self.class());
        // SAFETY: a mirror holds its class's address, and keeps the class loaded.
        unsafe { &*(self.read::<usize>(MIRROR_CLASS_OFFSET) as *const Class) }
    }

    #[inline]
    fn place<T>(self, offset: usize) -> *mut T {
        debug_assert!(offset >= HASH_OFFSET && offset + size_of::<T>() <= self.0.size());
        (self.address() + offset) as *mut T
    }

    /// The offset is that of a field of this object's class, as for the methods below.
    #[inline]
    pub fn read<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the field is inside the object. Volatile, because Java threads may race with the VM.
        unsafe { self.place::<T>(offset).read_volatile() }
    }

    #[inline]
    pub fn write<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: as for `read`.
        unsafe { self.place::<T>(offset).write_volatile(value) }
    }

    #[inline]
    pub fn cell(self, offset: usize) -> &'t AtomicU32 {
        // SAFETY: as for `read`.
        unsafe { AtomicU32::from_ptr(self.place(offset)) }
    }

    #[inline]
    pub fn read_reference(self, offset: usize) -> Option<Self> {
        // SAFETY: the field holds a reference that is as current as this one.
        unsafe { Self::from_bits(self.cell(offset).load(Ordering::Acquire)) }
    }

    #[inline]
    pub fn write_reference(self, offset: usize, value: Option<Raw>) {
        store(self.cell(offset), value);
    }

    /// Reads a primitive as the word that calls pass it in.
    pub fn read_bits(self, offset: usize, kind: Kind) -> u64 {
        match kind {
            Kind::Boolean => self.read::<u8>(offset).into(),
            Kind::Byte => (i32::from(self.read::<i8>(offset)) as u32).into(),
            Kind::Char => self.read::<u16>(offset).into(),
            Kind::Short => (i32::from(self.read::<i16>(offset)) as u32).into(),
            Kind::Long | Kind::Double => self.read(offset),
            _ => self.read::<u32>(offset).into(),
        }
    }

    pub fn write_bits(self, offset: usize, kind: Kind, bits: u64) {
        match kind.size() {
            1 => self.write(offset, bits as u8 & if kind == Kind::Boolean { 1 } else { 0xFF }),
            2 => self.write(offset, bits as u16),
            4 => self.write(offset, bits as u32),
            _ => self.write(offset, bits),
        }
    }

    #[inline]
    pub fn get<T: Primitive>(self, field: KnownField<T>) -> T {
        self.read(field.offset())
    }

    #[inline]
    pub fn set<T: Primitive>(self, field: KnownField<T>, value: T) {
        self.write(field.offset(), value);
    }

    #[inline]
    pub fn reference(self, field: KnownField<Reference>) -> Option<Self> {
        self.read_reference(field.offset())
    }

    #[inline]
    pub fn set_reference(self, field: KnownField<Reference>, value: Option<Raw>) {
        self.write_reference(field.offset(), value);
    }

    /// The class that a field of type `Class` names.
    pub fn class_in(self, field: KnownField<Reference>) -> Option<&'static Class> {
        self.reference(field).map(Self::mirrored)
    }

    #[inline]
    pub fn length(self) -> usize {
        debug_assert!(self.class().is_array());
        self.0.array_length()
    }

    #[inline]
    pub fn data<T>(self) -> *mut T {
        (self.address() + ARRAY_DATA_OFFSET) as *mut T
    }

    /// A primitive array's content. Java code that writes it meanwhile makes the values arbitrary.
    #[inline]
    pub fn elements<T: Primitive>(self) -> &'t [T] {
        let size = self.length() << self.class().layout.head.size;
        // SAFETY: the slice covers no more than the array's bytes, which are aligned for any primitive.
        unsafe { std::slice::from_raw_parts(self.data(), size / size_of::<T>()) }
    }

    pub fn set_elements<T: Primitive>(self, start: usize, values: &[T]) {
        let target = self.elements::<T>()[start..start + values.len()].as_ptr();
        // SAFETY: the range was just checked.
        unsafe { std::ptr::copy(values.as_ptr(), self.data::<T>().add(start), values.len()) };
        debug_assert!(self.class().layout.shape == Shape::PrimitiveArray && !target.is_null());
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        assert!(index < self.length());
        ARRAY_DATA_OFFSET + index * REFERENCE_SIZE
    }

    #[inline]
    pub fn element(self, index: usize) -> Option<Self> {
        self.read_reference(self.element_offset(index))
    }

    /// The caller has checked the element's type.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Raw>) {
        self.write_reference(self.element_offset(index), value);
    }

    pub fn references(self) -> impl ExactSizeIterator<Item = Option<Self>> {
        (0..self.length()).map(move |index| self.element(index))
    }

    pub fn identity_hash(self, thread: &crate::thread::ThreadRecord) -> u32 {
        let word = self.cell(HASH_OFFSET);
        if word.load(Ordering::Relaxed) == 0 {
            _ = word.compare_exchange(0, thread.next_hash(), Ordering::Relaxed, Ordering::Relaxed);
        }
        word.load(Ordering::Relaxed)
    }

    /// A throwable's detail message.
    pub fn message(self) -> Option<String> {
        self.reference(known::throwable::MESSAGE).map(Self::to_text)
    }
}
