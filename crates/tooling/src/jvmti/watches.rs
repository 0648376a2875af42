//! Breakpoints and watched fields.

use super::calls::{Call, method_id};
use super::control;
use super::errors::*;
use super::events::Event;
use super::members::code_of;
use runtime::objects::global::Global;
use runtime::{Class, Field, Method};
use std::collections::HashMap;

/// An event, with the id of a method and a bci, or that of a field and 0.
type Key = (Event, usize, usize);

struct Watch {
    flag: u16,
    class: u32,
    _keeps_class_loaded: Global,
}

#[derive(Default)]
pub struct Watches(HashMap<Key, Watch>);

impl Watches {
    pub fn has_breakpoint(&self, method: usize, bci: usize) -> bool {
        self.0.contains_key(&(Event::Breakpoint, method, bci))
    }

    pub fn has_field(&self, event: Event, field: &Field) -> bool {
        self.0.contains_key(&(event, field.address(), 0))
    }

    pub fn flags(&self) -> impl Iterator<Item = u16> {
        self.0.values().map(|watch| watch.flag)
    }

    pub fn clear_breakpoints(&mut self, class: &Class) {
        self.0.retain(|&(event, ..), watch| event != Event::Breakpoint || watch.class != class.id());
    }
}

fn switch(call: &mut Call, is_on: bool, key: Key, class: &Class, flag: u16) -> Outcome {
    let watch = is_on.then(|| Watch { flag, class: class.id(), _keeps_class_loaded: Global::new(class.mirror()) });
    match (&mut call.environment.requests.lock().watches.0, watch) {
        (watches, Some(watch)) => require(watches.insert(key, watch).is_none(), DUPLICATE),
        (watches, None) => require(watches.remove(&key).is_some(), NOT_FOUND),
    }?;
    control::call_attention(call);
    Ok(())
}

pub fn breakpoint<const IS_ON: bool>(call: &mut Call, method: &'static Method, location: usize) -> Outcome {
    require(location < code_of(method).unwrap_or_default().bytecode.len(), INVALID_LOCATION)?;
    let key = (Event::Breakpoint, method_id(method), location);
    switch(call, IS_ON, key, method.class(), abi::location_flag(method.seed(), location))
}

pub fn reads<const IS_ON: bool>(call: &mut Call, _: &'static Class, field: &'static Field) -> Outcome {
    switch(call, IS_ON, (Event::FieldRead, field.address(), 0), field.class(), abi::field_flag(field.name()))
}

pub fn writes<const IS_ON: bool>(call: &mut Call, _: &'static Class, field: &'static Field) -> Outcome {
    switch(call, IS_ON, (Event::FieldWrite, field.address(), 0), field.class(), abi::field_flag(field.name()))
}
