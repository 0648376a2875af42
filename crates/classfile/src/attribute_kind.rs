//! The attributes that the JVM knows, and the class file version from which it heeds each.

macro_rules! attribute_kinds {
    ($($kind:ident $name:literal $since:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum AttributeKind {
            $($kind,)*
            Unknown,
        }

        impl AttributeKind {
            #[inline]
            pub(crate) fn of(name: &[u8], major: u16) -> Self {
                match name {
                    $($name if major >= $since => Self::$kind,)*
                    _ => Self::Unknown,
                }
            }
        }
    };
}

attribute_kinds! {
    Code b"Code" 45,
    ConstantValue b"ConstantValue" 45,
    Deprecated b"Deprecated" 45,
    Exceptions b"Exceptions" 45,
    InnerClasses b"InnerClasses" 45,
    LineNumberTable b"LineNumberTable" 45,
    LocalVariableTable b"LocalVariableTable" 45,
    MethodParameters b"MethodParameters" 45,
    SourceDebugExtension b"SourceDebugExtension" 45,
    SourceFile b"SourceFile" 45,
    Synthetic b"Synthetic" 45,
    AnnotationDefault b"AnnotationDefault" 49,
    EnclosingMethod b"EnclosingMethod" 49,
    LocalVariableTypeTable b"LocalVariableTypeTable" 49,
    RuntimeInvisibleAnnotations b"RuntimeInvisibleAnnotations" 49,
    RuntimeInvisibleParameterAnnotations b"RuntimeInvisibleParameterAnnotations" 49,
    RuntimeInvisibleTypeAnnotations b"RuntimeInvisibleTypeAnnotations" 49,
    RuntimeVisibleAnnotations b"RuntimeVisibleAnnotations" 49,
    RuntimeVisibleParameterAnnotations b"RuntimeVisibleParameterAnnotations" 49,
    RuntimeVisibleTypeAnnotations b"RuntimeVisibleTypeAnnotations" 49,
    Signature b"Signature" 49,
    StackMapTable b"StackMapTable" 50,
    BootstrapMethods b"BootstrapMethods" 51,
    NestHost b"NestHost" 55,
    NestMembers b"NestMembers" 55,
    Record b"Record" 60,
    PermittedSubclasses b"PermittedSubclasses" 61,
}
