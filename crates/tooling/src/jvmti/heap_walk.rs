//! `FollowReferences`, through which a debugger finds the instances of a class and the referrers of an object.

use super::calls::{Call, List, Object};
use super::classes;
use super::errors::*;
use super::tags::Tags;
use classfile::Kind;
use heap::Shape;
use runtime::objects::census;
use runtime::thread::safepoint;
use runtime::{Class, Field, Raw, known};
use std::collections::HashSet;

/// The values of `jvmtiHeapReferenceKind`. All roots are reported as of the last.
#[derive(Clone, Copy)]
enum Edge {
    Class = 1,
    Field = 2,
    Element = 3,
    Loader = 4,
    Interface = 7,
    StaticField = 8,
    Superclass = 10,
    Root = 27,
}

const VISIT: i32 = 0x100;
const ABORT: i32 = 0x8000;
/// The filters for tagged and untagged objects. Those for their classes are the next two bits.
const FILTERS: [i32; 2] = [0x4, 0x8];
/// The start of a `jvmtiHeapCallbacks`: those for iteration, for references, and then three for primitives.
const CALLBACKS: i32 = 5;

/// A `jvmtiHeapReferenceInfo` that starts with an index.
type Detail = [i32; 16];
type Callback = extern "C" fn(i32, *const Detail, i64, i64, usize, *mut i64, *mut i64, i32, usize) -> i32;

/// The fields that the specification numbers for a class, each with its index.
fn numbered_fields(class: &'static Class) -> impl Iterator<Item = (usize, &'static Field)> {
    let mut lineage: Vec<_> = class.lineage().collect();
    lineage.reverse();
    let first: usize = class.all_interfaces().map(|interface| interface.fields.len()).sum();
    (first..).zip(lineage.into_iter().flat_map(|class| class.fields)).filter(|(_, field)| field.kind == Kind::Reference)
}

/// What an object refers to, with the index of each field or element.
fn edges(object: Raw) -> Vec<(Edge, usize, Raw)> {
    let class = object.class();
    let read =
        |edge, (index, field): (usize, &Field)| Some((edge, index, object.read_reference(field.offset as usize)?));
    let mut edges = vec![(Edge::Class, 0, class.mirror())];
    edges.extend(numbered_fields(class).filter(|it| !it.1.is_static()).filter_map(|it| read(Edge::Field, it)));
    if class.layout.shape == Shape::ObjectArray {
        edges.extend(object.references().enumerate().filter_map(|(index, it)| Some((Edge::Element, index, it?))));
    } else if class.layout.shape == Shape::Mirror {
        let class = object.mirrored();
        let statics = numbered_fields(class).filter(|(_, field)| field.is_static() && field.class() == class);
        edges.extend(statics.filter_map(|it| read(Edge::StaticField, it)));
        edges.extend(object.reference(known::class::LOADER).map(|loader| (Edge::Loader, 0, loader)));
        edges.extend(class.parent.map(|parent| (Edge::Superclass, 0, parent.mirror())));
        edges.extend(class.relations.interfaces.iter().map(|it| (Edge::Interface, 0, it.mirror())));
    }
    edges
}

struct Walk<'a> {
    call: &'a Call,
    tags: &'a mut Tags,
    callback: Callback,
    filters: i32,
    class: Option<&'static Class>,
    data: usize,
}

impl Walk<'_> {
    /// Tells the agent of a reference unless that is filtered out, and returns how to go on.
    fn report(&mut self, edge: Edge, index: usize, from: Option<Raw>, to: Raw) -> Outcome<i32> {
        let (tag, class_tag) = (self.tags.get(to), self.tags.get(to.class().mirror()));
        let applying = FILTERS[usize::from(tag == 0)] | FILTERS[usize::from(class_tag == 0)] << 2;
        if self.filters & applying != 0 || self.class.is_some_and(|class| class != to.class()) {
            return Ok(VISIT);
        }
        let old = [tag, from.map_or(0, |from| self.tags.get(from))];
        let (mut new, mut detail) = (old, Detail::default());
        detail[0] = index as i32;
        let places = new.as_mut_ptr();
        let answer = (self.callback)(
            edge as i32,
            if matches!(edge, Edge::Field | Edge::Element | Edge::StaticField) { &detail } else { std::ptr::null() },
            class_tag,
            from.map_or(0, |from| self.tags.get(from.class().mirror())),
            to.object().size(),
            places,
            from.map_or(std::ptr::null_mut(), |from| places.wrapping_add((from != to).into())),
            if to.class().is_array() { to.length() as i32 } else { -1 },
            self.data,
        );
        let changed = [Some(to), from].into_iter().zip(new).zip(old).filter(|&((_, new), old)| new != old);
        changed
            .filter_map(|((object, tag), _)| Some((object?, tag)))
            .try_for_each(|it| self.tags.set(self.call, it.0, it.1))?;
        Ok(answer)
    }
}

pub fn follow_references(
    call: &mut Call,
    filters: i32,
    class: Option<Object>,
    start: Option<Object>,
    callbacks: List<usize>,
    data: usize,
) -> Outcome {
    let &[_, callback @ (1..), 0, 0, 0] = callbacks.items(CALLBACKS)? else { return Err(NOT_AVAILABLE) };
    // SAFETY: JVMTI gives the function this signature.
    let callback = unsafe { std::mem::transmute::<usize, Callback>(callback) };
    let world = safepoint::stop(call);
    let class =
        call.raw(class).map(|it| known::class::CLASS.is(it.class()).then(|| it.mirrored()).ok_or(INVALID_CLASS));
    let tags = &mut *call.environment.tags.lock();
    let mut walk = Walk { call, tags, callback, filters, class: class.transpose()?, data };
    let mut pending: Vec<_> = match call.raw(start) {
        Some(start) => vec![(Some(start), edges(start))],
        None => {
            // Classes hold their constants and each other in ways that no field shows.
            let roots =
                census::roots(&world).into_iter().chain(classes::loaded().map(|class| -> Raw { class.mirror() }));
            vec![(None, roots.map(|root| (Edge::Root, 0, root)).collect())]
        }
    };
    let mut visited: HashSet<_> = call.raw(start).map(Raw::bits).into_iter().collect();
    while let Some((from, outgoing)) = pending.pop() {
        for (edge, index, to) in outgoing {
            match walk.report(edge, index, from, to)? {
                answer if answer & ABORT != 0 => return Ok(()),
                answer if answer & VISIT != 0 && visited.insert(to.bits()) => pending.push((Some(to), edges(to))),
                _ => {}
            }
        }
    }
    Ok(())
}
