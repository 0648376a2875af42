//! Writes the reachable objects in the HPROF format. An object's id is its address.

use classfile::Kind;
use heap::{Collection, Shape};
use runtime::execution::backtrace::{self, Entry};
use runtime::objects::{census, collection};
use runtime::thread::safepoint::{self, World};
use runtime::{Class, Field, Raw, Thread, known};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Result, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

const ID_SIZE: usize = 8;
const TEXT: u8 = 1;
const CLASS_NAME: u8 = 2;
const FRAME: u8 = 4;
const TRACE: u8 = 5;
const SEGMENT: u8 = 0x1C;
const END: u8 = 0x2C;
/// The items in a segment.
const PERMANENT_ROOT: u8 = 5;
const THREAD_ROOT: u8 = 8;
const OTHER_ROOT: u8 = 0xFF;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;
/// The number of the empty trace, which stands for the places where objects were allocated.
const NO_TRACE: u32 = 1;
const SEGMENT_SIZE: usize = 1 << 20;
/// A record's length has 32 bits, so longer arrays are cut.
const LONGEST_ITEM: usize = u32::MAX as usize - 2 * SEGMENT_SIZE;

/// Appends numbers, each with the size of its type.
macro_rules! put {
    ($bytes:expr, $($number:expr),*) => {{ $($bytes.extend($number.to_be_bytes());)* }};
}

fn id(object: Option<Raw>) -> u64 {
    object.map_or(0, Raw::address) as u64
}

fn class_id(class: &Class) -> u64 {
    id(Some(class.mirror()))
}

fn type_code(kind: Kind) -> u8 {
    (4..12).find(|&code| Kind::from_array_code(code) == Some(kind)).unwrap_or(2)
}

fn put_field(bytes: &mut Vec<u8>, object: Raw, field: &Field) {
    match field.kind {
        Kind::Reference => put!(bytes, id(object.read_reference(field.offset as usize))),
        kind => bytes.extend(&object.read_bits(field.offset as usize, kind).to_be_bytes()[8 - kind.size()..]),
    }
}

struct Dump {
    file: BufWriter<File>,
    segment: Vec<u8>,
    texts: HashMap<&'static [u8], u64>,
    /// The serial number of each class, by its id.
    classes: HashMap<u64, u32>,
}

impl Dump {
    fn record(&mut self, tag: u8, body: &[u8]) -> Result<()> {
        let mut head = vec![tag];
        put!(head, 0u32, body.len() as u32);
        self.file.write_all(&head).and_then(|()| self.file.write_all(body))
    }

    fn text(&mut self, text: &'static [u8]) -> Result<u64> {
        let next = self.texts.len() as u64 + 1;
        let id = *self.texts.entry(text).or_insert(next);
        if id == next {
            self.record(TEXT, &[&id.to_be_bytes(), text].concat())?;
        }
        Ok(id)
    }

    fn end_segment(&mut self) -> Result<()> {
        let segment = std::mem::take(&mut self.segment);
        self.record(SEGMENT, &segment)
    }

    fn name_class(&mut self, class: &'static Class) -> Result<()> {
        let (serial, mut body) = (self.classes.len() as u32 + 1, Vec::new());
        self.classes.insert(class_id(class), serial);
        put!(body, serial, class_id(class), NO_TRACE, self.text(class.name)?);
        self.record(CLASS_NAME, &body)?;
        class.fields.iter().try_for_each(|field| self.text(field.name()).map(drop))
    }

    fn trace(&mut self, serial: u32, entries: &[Entry]) -> Result<()> {
        let mut body = Vec::new();
        put!(body, serial, serial, entries.len() as u32);
        for (index, entry) in (0..).zip(entries) {
            let (method, class, mut frame) = (entry.method(), entry.method().class(), Vec::new());
            let (id, file) = (u64::from(serial) << 32 | index, class.optional_text(class.file.attributes.source_file));
            put!(
                frame,
                id,
                self.text(method.name())?,
                self.text(method.descriptor())?,
                self.text(file.unwrap_or_default())?
            );
            put!(frame, self.classes[&class_id(class)], if entry.line() == -2 { -3 } else { entry.line() });
            self.record(FRAME, &frame)?;
            put!(body, id);
        }
        self.record(TRACE, &body)
    }

    fn class(&mut self, class: &'static Class) {
        let (bytes, mirror) = (&mut self.segment, class.mirror());
        let (statics, others): (Vec<_>, Vec<_>) = class.fields.iter().partition(|field| field.is_static());
        let own = class.lineage().flat_map(|class| class.fields).filter(|field| !field.is_static());
        let size: usize =
            own.map(|field| if field.kind == Kind::Reference { ID_SIZE } else { field.kind.size() }).sum();
        put!(
            bytes,
            CLASS,
            class_id(class),
            NO_TRACE,
            class.parent.map_or(0, class_id),
            id(mirror.reference(known::class::LOADER))
        );
        put!(
            bytes,
            0u64,
            id(mirror.reference(known::class::DOMAIN)),
            0u64,
            0u64,
            size as u32,
            0u16,
            statics.len() as u16
        );
        for field in statics {
            put!(bytes, self.texts[field.name()], type_code(field.kind));
            put_field(bytes, mirror, field);
        }
        put!(bytes, others.len() as u16);
        others.iter().for_each(|field| put!(bytes, self.texts[field.name()], type_code(field.kind)));
        if class.loader.is_boot() {
            put!(bytes, PERMANENT_ROOT, class_id(class));
        }
    }

    fn object(&mut self, object: Raw) -> Result<()> {
        let (bytes, class) = (&mut self.segment, object.class());
        match class.component().map(|component| component.kind) {
            None if class.layout.shape == Shape::Mirror && !object.mirrored().is_primitive() => {}
            None => {
                let mut values = Vec::new();
                let fields = class.lineage().flat_map(|class| class.fields).filter(|field| !field.is_static());
                fields.for_each(|field| put_field(&mut values, object, field));
                put!(bytes, INSTANCE, id(Some(object)), NO_TRACE, class_id(class), values.len() as u32);
                bytes.extend(values);
            }
            Some(Kind::Reference) => {
                let length = object.length().min(LONGEST_ITEM / ID_SIZE);
                put!(bytes, OBJECT_ARRAY, id(Some(object)), NO_TRACE, length as u32, class_id(class));
                object.references().take(length).for_each(|element| put!(bytes, id(element)));
            }
            Some(kind) => {
                let length = object.length().min(LONGEST_ITEM / kind.size());
                put!(bytes, PRIMITIVE_ARRAY, id(Some(object)), NO_TRACE, length as u32, type_code(kind));
                let elements = object.elements::<u8>().chunks(kind.size()).take(length);
                bytes.extend(elements.flat_map(|element| element.iter().rev()));
            }
        }
        if self.segment.len() > SEGMENT_SIZE { self.end_segment() } else { Ok(()) }
    }

    fn everything(&mut self, thread: &Thread, world: &World) -> Result<()> {
        let mut head = b"JAVA PROFILE 1.0.2\0".to_vec();
        put!(head, ID_SIZE as u32, sys::time::since_epoch().as_millis() as u64);
        self.file.write_all(&head)?;
        self.trace(NO_TRACE, &[])?;
        let mut classes = Vec::new();
        census::for_each_reachable(world, |object| {
            classes.extend(
                (object.class().layout.shape == Shape::Mirror)
                    .then(|| object.mirrored())
                    .filter(|class| !class.is_primitive()),
            );
        });
        classes.iter().try_for_each(|class| self.name_class(class))?;
        classes.iter().for_each(|class| self.class(class));
        let threads = world.threads().iter().filter_map(|record| thread.read_root(&record.head.carrier_thread));
        for (serial, object) in (NO_TRACE + 1..).zip(threads) {
            self.trace(serial, &backtrace::entries(backtrace::frames_of_thread(world, object).into_iter().flatten()))?;
            put!(self.segment, THREAD_ROOT, id(Some(object)), serial, serial);
        }
        census::roots(world).into_iter().for_each(|root| put!(self.segment, OTHER_ROOT, id(Some(root))));
        let mut result = Ok(());
        census::for_each_reachable(world, |object| {
            if result.is_ok() {
                result = self.object(object);
            }
        });
        result.and_then(|()| self.end_segment()).and_then(|()| self.record(END, &[])).and_then(|()| self.file.flush())
    }
}

/// Creates a file that only its owner can read, and returns its size. `only_live` first clears weak references.
pub fn write(thread: &mut Thread, path: &Path, only_live: bool) -> Result<u64> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    if only_live {
        collection::collect(thread, Collection::Full);
    }
    let mut dump =
        Dump { file: BufWriter::new(file), segment: Vec::new(), texts: HashMap::new(), classes: HashMap::new() };
    let world = safepoint::stop(thread);
    dump.everything(thread, &world)?;
    Ok(dump.file.get_ref().metadata()?.len())
}

/// The same, with what HotSpot prints about it.
pub fn write_and_report(thread: &mut Thread, path: &Path, only_live: bool) -> String {
    let started = std::time::Instant::now();
    let outcome = match write(thread, path, only_live) {
        Ok(size) => format!("Heap dump file created [{size} bytes in {:.3} secs]", started.elapsed().as_secs_f64()),
        Err(error) => format!("Unable to create {}: {error}", path.display()),
    };
    format!("Dumping heap to {} ...\n{outcome}\n", path.display())
}
