//! Finds the parts of a class file.

use crate::reader::{Reader, rows};
use crate::{ClassAttributes, ClassFile, ConstantPool, FieldInfo, MethodInfo, access, tag};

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

/// The error to throw, with its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParseError {
    Format(String),
    UnsupportedVersion(String),
    NoClassDef(String),
}

pub fn parse(bytes: &[u8], _options: ParseOptions) -> Result<ClassFile, ParseError> {
    read(bytes).ok_or_else(|| ParseError::Format("Truncated class file".into()))
}

fn read(bytes: &[u8]) -> Option<ClassFile> {
    let mut reader = Reader::new(bytes);
    reader.u32()?;
    let (minor, major) = (reader.u16()?, reader.u16()?);
    let mut pool_offsets = vec![0; reader.u16()?.into()];
    let mut index = 1;
    while index < pool_offsets.len() {
        pool_offsets[index] = reader.position() as u32;
        let size = match reader.u8()? {
            tag::UTF8 => reader.u16()?.into(),
            tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
            tag::METHOD_HANDLE => 3,
            tag::LONG | tag::DOUBLE => {
                index += 1;
                8
            }
            _ => 4,
        };
        reader.take(size)?;
        index += 1;
    }
    let pool = ConstantPool::new(bytes, &pool_offsets);
    let (access, this_class, super_class) = (reader.u16()?, reader.u16()?, reader.u16()?);
    let interfaces = rows(reader.table(2)?).map(|[index]| index).collect();
    let mut fields = Vec::new();
    for _ in 0..reader.u16()? {
        let mut field =
            FieldInfo { access: reader.u16()?, name: reader.u16()?, descriptor: reader.u16()?, ..Default::default() };
        for attribute in reader.attributes() {
            match pool.checked_utf8(attribute.name)? {
                b"ConstantValue" if field.access & access::STATIC != 0 => {
                    field.constant_value = Reader::new(attribute.body).u16()?
                }
                b"Signature" => field.signature = Reader::new(attribute.body).u16()?,
                b"RuntimeVisibleAnnotations" => field.annotations = attribute.span,
                b"RuntimeVisibleTypeAnnotations" => field.type_annotations = attribute.span,
                _ => {}
            }
        }
        fields.push(field);
    }
    let mut methods = Vec::new();
    for _ in 0..reader.u16()? {
        let mut method =
            MethodInfo { access: reader.u16()?, name: reader.u16()?, descriptor: reader.u16()?, ..Default::default() };
        for attribute in reader.attributes() {
            match pool.checked_utf8(attribute.name)? {
                b"Code" => method.code = attribute.span,
                b"Exceptions" => method.exceptions = attribute.span,
                b"MethodParameters" => method.parameters = attribute.span,
                b"Signature" => method.signature = Reader::new(attribute.body).u16()?,
                b"RuntimeVisibleAnnotations" => method.annotations = attribute.span,
                b"RuntimeVisibleParameterAnnotations" => method.parameter_annotations = attribute.span,
                b"AnnotationDefault" => method.annotation_default = attribute.span,
                b"RuntimeVisibleTypeAnnotations" => method.type_annotations = attribute.span,
                _ => {}
            }
        }
        methods.push(method);
    }
    let mut attributes = ClassAttributes::default();
    for attribute in reader.attributes() {
        match pool.checked_utf8(attribute.name)? {
            b"SourceFile" => attributes.source_file = Reader::new(attribute.body).u16()?,
            b"Signature" => attributes.signature = Reader::new(attribute.body).u16()?,
            b"NestHost" => attributes.nest_host = Reader::new(attribute.body).u16()?,
            b"InnerClasses" => attributes.inner_classes = attribute.span,
            b"EnclosingMethod" => attributes.enclosing_method = attribute.span,
            b"BootstrapMethods" => attributes.bootstrap_methods = attribute.span,
            b"NestMembers" => attributes.nest_members = attribute.span,
            b"PermittedSubclasses" => attributes.permitted_subclasses = attribute.span,
            b"Record" => attributes.record = attribute.span,
            b"RuntimeVisibleAnnotations" => attributes.annotations = attribute.span,
            b"RuntimeVisibleTypeAnnotations" => attributes.type_annotations = attribute.span,
            b"SourceDebugExtension" => attributes.source_debug_extension = attribute.span,
            _ => {}
        }
    }
    Some(ClassFile {
        minor,
        major,
        pool_offsets,
        access,
        this_class,
        super_class,
        interfaces,
        fields,
        methods,
        attributes,
    })
}
