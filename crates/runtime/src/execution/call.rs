//! Calls Java methods from Rust.

use super::frames::Anchor;
use crate::class::Signature;
use crate::objects::raw::bits;
use crate::{Class, Local, Method, OrThrow, Result, Thread, errors, globals};
use classfile::Kind;
use smallvec::SmallVec;

/// An argument or a result. A primitive travels as the word that the calling convention gives it.
#[derive(Clone, Copy)]
pub enum Value<'s> {
    Bits(u64),
    Object(Option<Local<'s>>),
}

impl<'s> Value<'s> {
    pub const NULL: Self = Self::Object(None);

    pub fn bits(self) -> u64 {
        if let Self::Bits(bits) = self { bits } else { 0 }
    }

    pub fn object(self) -> Option<Local<'s>> {
        if let Self::Object(object) = self { object } else { None }
    }

    /// The word to pass, until the next safepoint.
    #[inline]
    pub(crate) fn word(self, thread: &Thread) -> u64 {
        match self {
            Self::Bits(bits) => bits,
            Self::Object(object) => bits(thread.raw(object)).into(),
        }
    }
}

macro_rules! values {
    ($($type:ty: |$value:ident| $convert:expr;)*) => {$(
        impl<'s> From<$type> for Value<'s> {
            fn from($value: $type) -> Self {
                $convert
            }
        }
    )*};
}

values! {
    Local<'s>: |object| Self::Object(Some(object));
    Option<Local<'s>>: |object| Self::Object(object);
    bool: |flag| Self::Bits(flag.into());
    i32: |number| Self::Bits((number as u32).into());
    i64: |number| Self::Bits(number as u64);
}

impl<'s> Thread<'s> {
    /// Calls exactly this method. The arguments, the receiver first, have its parameters' types.
    pub fn call(&mut self, method: &'static Method, arguments: &[Value]) -> Result<Value<'s>> {
        self.call_inline(method, arguments)
    }

    /// The same without a frame of its own. After a yield, the processor mispredicts each return.
    #[inline(always)]
    pub(crate) fn call_inline(&mut self, method: &'static Method, arguments: &[Value]) -> Result<Value<'s>> {
        let (record, head) = (self.record(), &self.record().head);
        head.arguments.iter().zip(arguments).for_each(|(place, argument)| place.set(argument.word(self)));
        // Native code may go on despite an exception, and the callee must not find that as its own.
        head.pending_exception.set(0);
        let top = head.handle_top.get();
        record.fence_handles(method.class().mirror().bits());
        let anchor =
            Anchor { frame: head.anchor_frame.get(), slow: head.anchor_slow.get(), outer: record.outer_anchor.get() };
        record.outer_anchor.set(&anchor);
        // SAFETY: this is the call stub's signature, and the arguments are in place.
        let result = unsafe {
            let stub = head.code_base + globals().shared_code.target().call_stub as usize;
            std::mem::transmute::<usize, extern "C" fn(usize, usize) -> u64>(stub)(record.address(), method.address())
        };
        record.outer_anchor.set(anchor.outer);
        head.anchor_frame.set(anchor.frame);
        head.anchor_slow.set(anchor.slow);
        head.handle_top.set(top);
        self.check_exception()?;
        Ok(self.value(method.result_kind, result))
    }

    /// Secures a word that Java code has just passed or returned.
    #[inline]
    pub(crate) fn value(&self, kind: Kind, word: u64) -> Value<'s> {
        match kind {
            Kind::Reference => Value::Object(self.keep(self.rooted(word as u32))),
            Kind::Long | Kind::Double => Value::Bits(word),
            _ => Value::Bits(word & u64::from(u32::MAX)),
        }
    }

    fn method_named(&mut self, class: &'static Class, name: &str, descriptor: &str) -> Result<&'static Method> {
        let found = class.find_method(Signature::new(name.as_bytes(), descriptor.as_bytes()));
        found.ok_or_else(|| self.throw(errors::NO_SUCH_METHOD, format!("{class}.{name}{descriptor}")))
    }

    /// Calls a method without dispatch, after initializing its class.
    pub fn call_static(
        &mut self,
        class: &'static Class,
        name: &str,
        descriptor: &str,
        arguments: &[Value],
    ) -> Result<Value<'s>> {
        class.initialize(self)?;
        let method = self.method_named(class, name, descriptor)?;
        self.call(method, arguments)
    }

    /// Calls the method that `receiver`'s class has by that name.
    pub fn call_method(
        &mut self,
        receiver: Local,
        name: &str,
        descriptor: &str,
        arguments: &[Value],
    ) -> Result<Value<'s>> {
        let method = self.method_named(receiver.class(self), name, descriptor)?;
        self.call(
            method,
            &std::iter::once(receiver.into()).chain(arguments.iter().copied()).collect::<SmallVec<[_; 8]>>(),
        )
    }

    /// Calls the method that the first argument's class selects for `resolved`.
    pub fn call_virtual(&mut self, resolved: &'static Method, arguments: &[Value]) -> Result<Value<'s>> {
        let receiver = arguments[0].object().ok_or_else(|| self.throw_bare(errors::NULL_POINTER))?;
        let selected = receiver.class(self).select(resolved).or_throw(self)?;
        self.call(selected, arguments)
    }

    pub fn construct(&mut self, object: Local, descriptor: &str, arguments: &[Value]) -> Result<()> {
        self.call_method(object, "<init>", descriptor, arguments).map(drop)
    }

    /// Loads a class of the boot loader, and makes an instance of it.
    pub fn new_object(&mut self, class: &str, descriptor: &str, arguments: &[Value]) -> Result<Local<'s>> {
        let class = self.boot_class(class)?;
        let object = self.new_instance(class)?;
        self.construct(object, descriptor, arguments).map(|()| object)
    }

    /// Loads and initializes a class of the boot loader.
    pub fn boot_class(&mut self, name: &str) -> Result<&'static Class> {
        let class = crate::Loader::boot().load(self, name.as_bytes())?;
        class.initialize(self).map(|()| class)
    }
}
