//! Finds the parts of a class file, leaving most of what can be wrong with them to `format`.

use crate::access::{ABSTRACT, INTERFACE, MODULE, STATIC, STRICT};
use crate::attribute_kind::AttributeKind::{self, *};
use crate::reader::{RawAttribute, Reader, rows};
use crate::{ClassAttributes, ClassFile, ConstantPool, FieldInfo, MethodInfo, format, mutf8, tag};

const MAGIC: u32 = 0xcafe_babe;
const PREVIEW_MINOR: u16 = 0xffff;

// Flags that have no meaning are ignored.
const CLASS_FLAGS: u16 = 0x7631;
const FIELD_FLAGS: u16 = 0x50df;
const METHOD_FLAGS: u16 = 0x1dff;

#[derive(Clone, Copy, Debug)]
pub struct ParseOptions<'a> {
    /// Skips the format checks, for the JDK's own classes.
    pub trusted: bool,
    /// The newest class file version that the JDK knows.
    pub max_major: u16,
    /// Whether `--enable-preview` is in force.
    pub preview: bool,
    /// The name that the class is expected to have, for messages.
    pub name: Option<&'a [u8]>,
}

impl ParseOptions<'_> {
    pub(crate) fn expected_name(&self) -> &[u8] {
        self.name.unwrap_or(b"<Unknown>")
    }
}

/// The error to throw, with its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParseError {
    Format(String),
    UnsupportedVersion(String),
    NoClassDef(String),
}

#[cold]
pub(crate) fn truncated() -> ParseError {
    ParseError::Format("Truncated class file".into())
}

/// A format error with the ending that most of them share.
#[cold]
pub(crate) fn malformed(problem: std::fmt::Arguments, class: &[u8]) -> ParseError {
    ParseError::Format(format!("{problem} in class file {}", mutf8::to_string(class)))
}

pub fn parse(bytes: &[u8], options: ParseOptions) -> Result<ClassFile, ParseError> {
    let mut reader = Reader::new(bytes);
    let header = reader.u64().ok_or_else(truncated)?;
    let (magic, minor, major) = ((header >> 32) as u32, (header >> 16) as u16, header as u16);
    if magic != MAGIC {
        return Err(malformed(format_args!("Incompatible magic value {magic}"), options.expected_name()));
    }
    check_version(major, minor, &options)?;
    let pool_offsets = locate_constants(&mut reader, options.expected_name())?;
    let mut parser = Parser { reader, pool: ConstantPool::new(bytes, &pool_offsets), major };
    let class = ClassFile { minor, major, ..parser.class().ok_or_else(truncated)? };
    let class = ClassFile { pool_offsets, ..class };
    if !options.trusted {
        format::check(bytes, &class, reader, &options)?;
    }
    Ok(class)
}

fn check_version(major: u16, minor: u16, options: &ParseOptions) -> Result<(), ParseError> {
    let newest = options.max_major;
    let name = || mutf8::to_string(options.expected_name());
    let class = || format!("{} (class file version {major}.{minor})", name());
    Err(ParseError::UnsupportedVersion(if major < 45 {
        format!("{} was compiled with an invalid major version", class())
    } else if major > newest {
        format!(
            "{} has been compiled by a more recent version of the Java Runtime (class file version {major}.{minor}), \
             this version of the Java Runtime only recognizes class file versions up to {newest}.0",
            name()
        )
    } else if major < 56 || minor == 0 {
        return Ok(());
    } else if minor != PREVIEW_MINOR {
        format!("{} was compiled with an invalid non-zero minor version", class())
    } else if major != newest {
        format!(
            "{} was compiled with preview features that are unsupported. This version of the Java Runtime only \
             recognizes preview features for class file version {newest}.{PREVIEW_MINOR}",
            class()
        )
    } else if !options.preview {
        format!("Preview features are not enabled for {}. Try running with '--enable-preview'", class())
    } else {
        return Ok(());
    }))
}

fn locate_constants(reader: &mut Reader, class: &[u8]) -> Result<Vec<u32>, ParseError> {
    let count = usize::from(reader.u16().ok_or_else(truncated)?);
    if count == 0 {
        return Err(malformed(format_args!("Illegal constant pool size 0"), class));
    }
    let mut offsets = vec![0; count];
    let mut index = 1;
    while index < count {
        offsets[index] = reader.position() as u32;
        let size = match reader.u8().ok_or_else(truncated)? {
            tag::UTF8 => reader.u16().ok_or_else(truncated)?.into(),
            tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
            tag::METHOD_HANDLE => 3,
            tag::INTEGER | tag::FLOAT | tag::FIELDREF..=tag::NAME_AND_TYPE | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 4,
            tag::LONG | tag::DOUBLE if index + 1 == count => {
                return Err(malformed(format_args!("Invalid constant pool entry {}", count - 1), class));
            }
            tag::LONG | tag::DOUBLE => {
                index += 1;
                8
            }
            unknown => return Err(malformed(format_args!("Unknown constant tag {unknown}"), class)),
        };
        reader.take(size).ok_or_else(truncated)?;
        index += 1;
    }
    Ok(offsets)
}

/// Reads what follows the constant pool. `None` means that the file is truncated.
struct Parser<'a> {
    reader: Reader<'a>,
    pool: ConstantPool<'a>,
    major: u16,
}

impl Parser<'_> {
    fn class(&mut self) -> Option<ClassFile> {
        let mut access = self.reader.u16()? & if self.major >= 53 { CLASS_FLAGS | MODULE } else { CLASS_FLAGS };
        if access & INTERFACE != 0 && self.major < 50 {
            access |= ABSTRACT;
        }
        Some(ClassFile {
            access,
            this_class: self.reader.u16()?,
            super_class: self.reader.u16()?,
            interfaces: rows(self.reader.table(2)?).map(|[index]| index).collect(),
            fields: self.list(Self::field)?,
            methods: self.list(Self::method)?,
            attributes: self.class_attributes()?,
            ..Default::default()
        })
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.reader.u16()?;
        let mut items = Vec::with_capacity(count.into());
        for _ in 0..count {
            items.push(read(self)?);
        }
        Some(items)
    }

    fn attributes(&mut self, mut visit: impl FnMut(AttributeKind, RawAttribute)) -> Option<()> {
        for _ in 0..self.reader.u16()? {
            let attribute = self.reader.attribute()?;
            visit(AttributeKind::of(self.pool.checked_utf8(attribute.name).unwrap_or_default(), self.major), attribute);
        }
        Some(())
    }

    fn field(&mut self) -> Option<FieldInfo> {
        let (access, name, descriptor) = (self.reader.u16()? & FIELD_FLAGS, self.reader.u16()?, self.reader.u16()?);
        let mut field = FieldInfo { access, name, descriptor, ..Default::default() };
        self.attributes(|kind, attribute| match kind {
            ConstantValue if access & STATIC != 0 => field.constant_value = attribute.index(),
            Signature => field.signature = attribute.index(),
            RuntimeVisibleAnnotations => field.annotations = attribute.span,
            RuntimeVisibleTypeAnnotations => field.type_annotations = attribute.span,
            _ => {}
        })?;
        Some(field)
    }

    fn method(&mut self) -> Option<MethodInfo> {
        let (mut access, name, descriptor) =
            (self.reader.u16()? & METHOD_FLAGS, self.reader.u16()?, self.reader.u16()?);
        if self.pool.checked_utf8(name) == Some(b"<clinit>") {
            access = match self.major {
                ..51 => STATIC,
                51..=60 => access & (STATIC | STRICT),
                _ => access & STATIC,
            };
        }
        let mut method = MethodInfo { access, name, descriptor, ..Default::default() };
        self.attributes(|kind, attribute| match kind {
            Code => method.code = attribute.span,
            Exceptions => method.exceptions = attribute.span,
            MethodParameters => method.parameters = attribute.span,
            Signature => method.signature = attribute.index(),
            RuntimeVisibleAnnotations => method.annotations = attribute.span,
            RuntimeVisibleParameterAnnotations => method.parameter_annotations = attribute.span,
            AnnotationDefault => method.annotation_default = attribute.span,
            RuntimeVisibleTypeAnnotations => method.type_annotations = attribute.span,
            _ => {}
        })?;
        Some(method)
    }

    fn class_attributes(&mut self) -> Option<ClassAttributes> {
        let mut found = ClassAttributes::default();
        self.attributes(|kind, attribute| match kind {
            SourceFile => found.source_file = attribute.index(),
            Signature => found.signature = attribute.index(),
            NestHost => found.nest_host = attribute.index(),
            InnerClasses => found.inner_classes = attribute.span,
            EnclosingMethod => found.enclosing_method = attribute.span,
            BootstrapMethods => found.bootstrap_methods = attribute.span,
            NestMembers => found.nest_members = attribute.span,
            PermittedSubclasses => found.permitted_subclasses = attribute.span,
            Record => found.record = attribute.span,
            RuntimeVisibleAnnotations => found.annotations = attribute.span,
            RuntimeVisibleTypeAnnotations => found.type_annotations = attribute.span,
            SourceDebugExtension => found.source_debug_extension = attribute.span,
            _ => {}
        })?;
        Some(found)
    }
}
