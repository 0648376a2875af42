//! Calls of methods and constructors, with their arguments in an array, in a `va_list` or variadic.

use classfile::{Kind, descriptor};
use entry_macro::jvm_entry;
use masm::VaList;
use runtime::thread::doorway::{Handle, IntoNative};
use runtime::{Class, Local, Method, Result, Thread, Value, errors};
use smallvec::SmallVec;

/// Where C has put the arguments.
enum Arguments {
    Array(*const u64),
    List(VaList),
}

impl Arguments {
    /// # Safety
    /// The next argument has that kind.
    unsafe fn next<'s>(&mut self, thread: &Thread<'s>, kind: Kind) -> Value<'s> {
        // SAFETY: as the caller promises. A `jvalue` has each member at its start.
        unsafe {
            let bits = match (self, kind) {
                (Self::Array(next), _) => std::mem::replace(next, next.add(1)).read(),
                (Self::List(list), Kind::Float) => (list.next_double() as f32).to_bits().into(),
                (Self::List(list), Kind::Double) => list.next_double().to_bits(),
                (Self::List(list), _) => list.next_word(),
            };
            match kind {
                Kind::Reference => thread.import(bits as Handle).into(),
                _ => Value::Bits(runtime::objects::boxes::normalize(kind, bits)),
            }
        }
    }

    fn collect<'s>(
        mut self,
        thread: &Thread<'s>,
        receiver: Option<Local<'s>>,
        method: &Method,
    ) -> SmallVec<[Value<'s>; 8]> {
        // SAFETY: JNI requires the arguments to match the method.
        let rest = descriptor::parameters(method.descriptor())
            .map(|parameter| unsafe { self.next(thread, Kind::of(parameter)) });
        receiver.map(Value::from).into_iter().chain(rest).collect()
    }
}

/// A result that C reads from an integer register.
pub(crate) struct Word<'s>(Value<'s>);

impl IntoNative for Word<'_> {
    type Native = u64;
    const FAILED: u64 = 0;

    fn into_native(self, thread: &Thread) -> u64 {
        match self.0 {
            Value::Bits(bits) => bits,
            Value::Object(object) => object.into_native(thread) as u64,
        }
    }
}

/// A `float` is returned in the lower half of the register that a `double` is returned in.
fn float(result: Value) -> f64 {
    f64::from_bits(result.bits())
}

fn call_virtual<'s>(
    thread: &mut Thread<'s>,
    receiver: Local<'s>,
    method: &'static Method,
    rest: Arguments,
) -> Result<Value<'s>> {
    thread.call_virtual(method, &rest.collect(thread, Some(receiver), method))
}

fn call_exact<'s>(
    thread: &mut Thread<'s>,
    receiver: Local<'s>,
    _: Handle,
    method: &'static Method,
    rest: Arguments,
) -> Result<Value<'s>> {
    thread.call(method, &rest.collect(thread, Some(receiver), method))
}

fn call_static<'s>(thread: &mut Thread<'s>, _: Handle, method: &'static Method, rest: Arguments) -> Result<Value<'s>> {
    // Getting the id has initialized the class, or found this or another thread's caller inside its initializer.
    thread.call(method, &rest.collect(thread, None, method))
}

fn construct<'s>(
    thread: &mut Thread<'s>,
    class: &'static Class,
    method: &'static Method,
    rest: Arguments,
) -> Result<Value<'s>> {
    let object = thread.instantiate(class, errors::INSTANTIATION_EXCEPTION)?;
    call_exact(thread, object, 0, method, rest).map(|_| object.into())
}

/// Defines modules with the three forms of a call. The number counts the C arguments before the method's own.
macro_rules! call_forms {
    ($($module:ident = $call:ident($($name:ident: $type:ty),*) $fixed:tt -> $result:ty, $convert:expr;)*) => {$(
        pub(crate) mod $module {
            use super::*;

            #[jvm_entry]
            pub(crate) fn array<'s>(thread: &mut Thread<'s>, $($name: $type,)* method: &'static Method, rest: *const u64) -> Result<$result> {
                $call(thread, $($name,)* method, Arguments::Array(rest)).map($convert)
            }

            #[jvm_entry]
            pub(crate) fn list<'s>(thread: &mut Thread<'s>, $($name: $type,)* method: &'static Method, rest: *const VaList) -> Result<$result> {
                // SAFETY: C passes a `va_list` as a pointer to its state.
                $call(thread, $($name,)* method, Arguments::List(unsafe { (*rest).clone() })).map($convert)
            }

            masm::variadic_function!(pub(crate) fn dots, $fixed, list);
        }
    )*};
}

call_forms! {
    virtual_word = call_virtual(receiver: Local<'s>) 3 -> Word<'s>, Word;
    virtual_float = call_virtual(receiver: Local<'s>) 3 -> f64, float;
    exact_word = call_exact(receiver: Local<'s>, class: Handle) 4 -> Word<'s>, Word;
    exact_float = call_exact(receiver: Local<'s>, class: Handle) 4 -> f64, float;
    static_word = call_static(class: Handle) 3 -> Word<'s>, Word;
    static_float = call_static(class: Handle) 3 -> f64, float;
    new_object = construct(class: &'static Class) 3 -> Word<'s>, Word;
}

#[jvm_entry]
pub(crate) fn alloc_object<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Local<'s>> {
    thread.instantiate(class, errors::INSTANTIATION_EXCEPTION)
}
