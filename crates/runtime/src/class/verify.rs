//! Runs the right verifier on a class: ours for stack maps, and the JDK's for older class files.

use super::{Class, Signature, questions};
use crate::metadata::Area;
use crate::{Result, Thread, Thrown, errors, vm};
use classfile::{ClassFile, ParseOptions, access, tag};
use std::cell::Cell;
use std::ffi::{CStr, c_char};
use verifier::{Aborted, Error, Hierarchy};

/// From this version on, a class must pass with its stack maps.
const STACK_MAPS_REQUIRED: u16 = 51;
const STACK_MAPS_ALLOWED: u16 = 50;

thread_local! {
    static INFERRING: Cell<Option<&'static Class>> = const { Cell::new(None) };
}

impl Class {
    /// What the JDK's verifier means by this class. It knows only the mirror, which a revision shares.
    pub fn being_verified(&'static self) -> &'static Self {
        INFERRING.get().filter(|class| class.id() == self.id()).unwrap_or(self)
    }

    /// Only such a class's protected members concern the verifier.
    pub(super) fn has_superclass_named(&'static self, name: &[u8]) -> bool {
        self.lineage().skip(1).any(|ancestor| ancestor.name == name)
    }
}

struct Context<'a, 's> {
    thread: &'a mut Thread<'s>,
    class: &'static Class,
}

impl Context<'_, '_> {
    fn load(&mut self, name: &[u8]) -> Result<&'static Class, Aborted> {
        if name == self.class.name {
            return Ok(self.class.original());
        }
        self.class.loader.load(self.thread, name).map_err(|Thrown { .. }| Aborted)
    }
}

impl Hierarchy for Context<'_, '_> {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, Aborted> {
        Ok(self.load(name)?.is_interface())
    }

    fn is_subclass(&mut self, name: &[u8], of: &[u8]) -> Result<bool, Aborted> {
        let (class, ancestor) = (self.load(name)?, self.load(of)?);
        Ok(class.lineage().any(|class| class == ancestor))
    }

    fn is_protected_elsewhere(
        &mut self,
        class: &[u8],
        name: &[u8],
        descriptor: &[u8],
        is_method: bool,
    ) -> Result<bool, Aborted> {
        if !self.class.has_superclass_named(class) {
            return Ok(false);
        }
        let (ancestor, signature) = (self.load(class)?, Signature::new(name, descriptor));
        let member = match is_method {
            true => ancestor.inherited_method(signature).map(|method| (method.class(), method.access)),
            false => ancestor.find_field(signature).map(|field| (field.class(), field.info.access)),
        };
        Ok(member.is_some_and(|(holder, flags)| flags & access::PROTECTED != 0 && holder.package != self.class.package))
    }
}

/// Gives a hidden class its real name. Wherever else its bytes have the written one, they mean another class.
fn rename(bytes: &[u8], parsed: &mut ClassFile, name: &[u8]) -> Vec<u8> {
    let [index, length] = [parsed.pool_offsets.len(), name.len()].map(|number| (number as u16).to_be_bytes());
    let class = [&[tag::CLASS], &index[..]].concat();
    parsed.pool_offsets[usize::from(parsed.this_class)] = bytes.len() as u32;
    parsed.pool_offsets.push((bytes.len() + class.len()) as u32);
    [bytes, &class, &[tag::UTF8], &length, name].concat()
}

pub(super) fn verify(thread: &mut Thread, class: &'static Class) -> Result<()> {
    let (bytes, major) = (class.file.bytes, class.file.major);
    if major < STACK_MAPS_ALLOWED {
        return infer_types(thread, class);
    }
    // A hidden class's name, which the questions may hold, is another in each run.
    let memo = class.file.memo.filter(|_| !class.is_hidden);
    if let Some(earlier) = memo.and_then(|memo| memo.earlier?.questions())
        && questions::repeat(earlier, class, &mut Context { thread, class }).map_err(|Aborted| thread.pending())?
    {
        return Ok(());
    }
    // The format was checked at definition, so reading it again is quick and cannot fail.
    let options = ParseOptions { trusted: true, max_major: major, preview: true, name: None };
    let mut parsed = classfile::parse(bytes, options).expect("the class was parsed before");
    let renamed = class.is_hidden.then(|| rename(bytes, &mut parsed, class.name));
    let check =
        |hierarchy: &mut dyn Hierarchy| verifier::verify(renamed.as_deref().unwrap_or(bytes), &parsed, hierarchy);
    let mut context = Context { thread, class };
    let verified = match memo {
        None => check(&mut context),
        Some(memo) => questions::record(class, &mut context, check)
            .map(|asked| memo.questions.set(Some(class.unit.store(Area::Constant, class.unit.copy(&asked))))),
    };
    match verified {
        Ok(()) => Ok(()),
        Err(Error::Aborted) => Err(thread.pending()),
        Err(_) if major < STACK_MAPS_REQUIRED => infer_types(thread, class),
        Err(Error::Verify(message)) => Err(thread.throw(errors::VERIFY, message)),
        Err(Error::Format(message)) => Err(thread.throw(errors::CLASS_FORMAT, message)),
    }
}

fn infer_types(thread: &mut Thread, class: &'static Class) -> Result<()> {
    type VerifyClass = unsafe extern "C" fn(usize, usize, *mut c_char, i32, i32) -> u8;
    let function = vm().natives.jdk_function("verify", c"VerifyClassForMajorVersion");
    let function =
        function.map_err(|reason| thread.throw(errors::VERIFY, format!("Could not link verifier: {reason}")))?;
    let (env, mirror) = (thread.env(), thread.export_handle(Some(class.mirror())));
    let mut message = [0u8; 1024];
    let outer = INFERRING.replace(Some(class));
    // SAFETY: this is the function's signature in every JDK, and the buffer has the stated length.
    let status = thread.blocking(|| unsafe {
        let verify = std::mem::transmute::<usize, VerifyClass>(function);
        verify(env, mirror, message.as_mut_ptr().cast(), message.len() as i32 - 1, class.file.major.into())
    });
    INFERRING.set(outer);
    thread.check_exception()?;
    let message = CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy();
    match status {
        1 => Ok(()),
        2 => Err(thread.throw(errors::OUT_OF_MEMORY, message)),
        3 => Err(thread.throw(errors::CLASS_FORMAT, message)),
        _ => Err(thread.throw(errors::VERIFY, message)),
    }
}
