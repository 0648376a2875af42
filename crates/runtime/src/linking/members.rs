//! Field and method resolution (JVMS 5.4.3.2 to 5.4.3.4), for bytecode and method handles alike.

use super::handles;
use crate::class::{MethodFlags, Signature, java_type, most_specific};
use crate::loading::constraints::{self, Occasion};
use crate::{Class, Failure, Field, Method, OrThrow, Result, Thread, errors, text};
use classfile::access;

/// A member as some class names it.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    /// The class whose access is checked.
    pub user: Option<&'static Class>,
    pub class: &'static Class,
    pub signature: Signature<'a>,
}

impl Reference<'_> {
    pub fn field(&self, thread: &mut Thread) -> Result<&'static Field> {
        let Signature { name, descriptor, .. } = self.signature;
        let Some(field) = self.class.find_field(self.signature) else {
            let message =
                format!("Class {} does not have member field '{} {}'", self.class, java_type(descriptor), text(name));
            return Err(thread.throw(errors::NO_SUCH_FIELD, message));
        };
        let shown = std::fmt::from_fn(|out| write!(out, "field {}.{}", field.class(), text(name)));
        self.check(thread, field.class(), field.info.access, &shown)?;
        self.constrain(thread, field.class(), Occasion::Field(field)).map(|()| field)
    }

    /// `in_interface` says which kind of reference this is.
    pub fn method(&self, thread: &mut Thread, in_interface: bool) -> Result<&'static Method> {
        let method = self.find_method(in_interface).or_throw(thread)?;
        // An array's `clone` is public.
        let is_array_clone = self.class.is_array() && self.signature.name == b"clone";
        let flags = if is_array_clone { access::PUBLIC } else { method.access };
        self.check(thread, method.class(), flags, &std::fmt::from_fn(|out| write!(out, "method '{method}'")))?;
        // The descriptor of a signature-polymorphic call is the caller's own, and no class declares a conflict.
        let is_conflict = !in_interface
            && !self.class.is_abstract()
            && method.class().is_interface()
            && self.class.select(method).is_ok_and(|selected| selected.is(MethodFlags::CONFLICT));
        if !method.is_signature_polymorphic() && !is_conflict {
            self.constrain(thread, method.class(), Occasion::Method(method))?;
        }
        Ok(method)
    }

    fn find_method(&self, in_interface: bool) -> Result<&'static Method, Failure> {
        let Self { class, signature, .. } = *self;
        if class.is_interface() != in_interface {
            let (found, expected) = if in_interface { ("class", "interface") } else { ("interface", "class") };
            return Err(Failure::new(
                errors::INCOMPATIBLE_CLASS_CHANGE,
                format!("Found {found} {class}, but {expected} was expected"),
            ));
        }
        let found = match class.find_method(signature) {
            _ if signature.name == b"<init>" => class.declared_method(signature),
            // An interface inherits only the public instance methods of `Object`.
            Some(method)
                if in_interface
                    && !method.class().is_interface()
                    && method.access & (access::PUBLIC | access::STATIC) != access::PUBLIC =>
            {
                most_specific(class.all_interfaces(), signature).first().copied()
            }
            found => found
                .filter(|method| !method.is_signature_polymorphic())
                .or_else(|| handles::polymorphic_method(class, signature)),
        };
        found.ok_or_else(|| {
            let shown = Method::describe(format_args!("{class}."), signature.name, signature.descriptor);
            Failure::new(errors::NO_SUCH_METHOD, format!("'{shown}'"))
        })
    }

    fn check(
        &self,
        thread: &mut Thread,
        holder: &'static Class,
        flags: u16,
        member: &dyn std::fmt::Display,
    ) -> Result<()> {
        let Some(user) = self.user.filter(|&user| user != holder) else { return Ok(()) };
        if flags & access::PRIVATE != 0 {
            user.nest_host(thread)?;
            holder.nest_host(thread)?;
        }
        if !user.may_access(self.class, holder, flags) {
            let words =
                [(access::ABSTRACT, "abstract "), (access::PROTECTED, "protected "), (access::PRIVATE, "private ")];
            let words: String = words.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, word)| *word).collect();
            let mut message = format!("class {user} tried to access {words}{member} ({})", user.locate_with(holder));
            let flaws: Vec<_> = match flags & access::PRIVATE {
                0 => Vec::new(),
                _ => [user.claimed_host(thread)?.err(), holder.claimed_host(thread)?.err()]
                    .into_iter()
                    .flatten()
                    .collect(),
            };
            if !flaws.is_empty() {
                message += &format!(", ({})", flaws.join(", "));
            }
            return Err(thread.throw(errors::ILLEGAL_ACCESS, message));
        }
        Ok(())
    }

    pub fn constrain(&self, thread: &mut Thread, holder: &Class, occasion: Occasion) -> Result<()> {
        self.user
            .map_or(Ok(()), |user| constraints::impose(self.signature.descriptor, user, holder, occasion))
            .or_throw(thread)
    }
}

impl Method {
    /// Checks that a call agrees with the method about being static.
    pub fn expect_static(&self, is_static: bool) -> Result<(), Failure> {
        let expected = if is_static { "Expected static" } else { "Expecting non-static" };
        let failure = || Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, format!("{expected} method '{self}'"));
        (self.is_static() == is_static).then_some(()).ok_or_else(failure)
    }

    /// The method that `invokespecial` in `user` runs, after naming this one through `named`.
    pub fn select_special(
        &'static self,
        user: Option<&'static Class>,
        named: &'static Class,
    ) -> Result<&'static Self, Failure> {
        let user = user.map(Class::original);
        let is_super_call = |user: &&Class| !named.is_interface() && *user != named && user.is_subtype_of(named);
        let start =
            user.filter(is_super_call).filter(|_| !self.is_constructor()).and_then(|user| user.parent).unwrap_or(named);
        let signature = Signature::of(self);
        let mut declared = start.lineage().filter_map(|class| class.declared_method(signature));
        let nearest = || declared.find(|method| !method.is_static()).or_else(|| start.find_method(signature));
        let mut selected = (start != named).then(nearest).flatten().unwrap_or(self);
        if selected.class().is_interface() && selected.class() != start {
            let defaults = most_specific(start.all_interfaces(), signature);
            let mut bodies = defaults.iter().filter(|method| !method.has(access::ABSTRACT));
            selected = match (bodies.next(), bodies.next()) {
                (Some(first), Some(second)) => {
                    let message = format!("Conflicting default methods: {first} {second}");
                    return Err(Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, message));
                }
                (only, _) => only.copied().unwrap_or(selected),
            };
        }
        selected.expect_static(false)?;
        if selected.has(access::ABSTRACT) {
            Err(Failure::new(errors::ABSTRACT_METHOD, format!("'{selected}'")))
        } else {
            Ok(selected)
        }
    }
}
