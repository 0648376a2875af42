/* Calls every function of the JNI table, and prints what it answers. */
#include "host.h"

#define EACH_PRIMITIVE(X) \
    X(Boolean, jboolean, z, "z", "Z", 1) X(Byte, jbyte, b, "b", "B", -70) X(Char, jchar, c, "c", "C", 40000) \
    X(Short, jshort, s, "s", "S", -300) X(Int, jint, i, "i", "I", -70000) X(Long, jlong, j, "j", "J", -(1L << 40)) \
    X(Float, jfloat, f, "f", "F", 1.5f) X(Double, jdouble, d, "d", "D", -2.25)

/* Calls the form of a function that takes a `va_list`. */
#define WITH_LIST(function, fixed, ...) \
    ({ __auto_type _ = (*env)->function##V; \
       typeof(_(env, EXPAND fixed, 0)) forward(int unused, ...) { \
           va_list list; \
           va_start(list, unused); \
           return _(env, EXPAND fixed, list); \
       } \
       forward(0, __VA_ARGS__); })
#define EXPAND(...) __VA_ARGS__
#define THREE_FORMS(show, function, fixed, member, value) \
    show(JNI(function, EXPAND fixed, value)); \
    show(WITH_LIST(function, fixed, value)); \
    show(JNI(function##A, EXPAND fixed, &(jvalue){.member = value}));
#define NUMBER(value) printf("%.17g ", (double)(value))

static jobject object;

static void caught(void) {
    SHOW(JNI(ExceptionCheck));
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    print(thrown);
}

static void collect(void) {
    jclass system = JNI(FindClass, "java/lang/System");
    JNI(CallStaticVoidMethod, system, JNI(GetStaticMethodID, system, "gc", "()V"));
}

#define TYPED(Type, type, member, field, code, value) { \
    jmethodID echo = JNI(GetMethodID, guest, "echo", "(" code ")" code); \
    jmethodID twice = JNI(GetStaticMethodID, guest, "twice", "(" code ")" code); \
    THREE_FORMS(NUMBER, Call##Type##Method, (object, echo), member, value) \
    THREE_FORMS(NUMBER, CallNonvirtual##Type##Method, (object, guest, echo), member, value) \
    THREE_FORMS(NUMBER, CallStatic##Type##Method, (guest, twice), member, value) \
    jfieldID own = JNI(GetFieldID, guest, field, code), shared = JNI(GetStaticFieldID, guest, code, code); \
    JNI(Set##Type##Field, object, own, value); \
    JNI(SetStatic##Type##Field, guest, shared, value); \
    NUMBER(JNI(Get##Type##Field, object, own)); \
    NUMBER(JNI(GetStatic##Type##Field, guest, shared)); \
    type##Array array = JNI(New##Type##Array, 4); \
    JNI(Set##Type##ArrayRegion, array, 1, 1, &(type){value}); \
    type *elements = JNI(Get##Type##ArrayElements, array, NULL), read[4]; \
    elements[2] = elements[1]; \
    JNI(Release##Type##ArrayElements, array, elements, JNI_COMMIT); \
    elements[3] = value; \
    JNI(Release##Type##ArrayElements, array, elements, JNI_ABORT); \
    JNI(Get##Type##ArrayRegion, array, 0, 4, read); \
    for (int index = 0; index < 4; index++) NUMBER(read[index]); \
    JNI(Get##Type##ArrayRegion, array, 3, 2, read); \
    caught(); \
}

static void calls(void) {
    jmethodID constructor = JNI(GetMethodID, guest, "<init>", "(ID)V");
    jfieldID d = JNI(GetFieldID, guest, "d", "D"), i = JNI(GetFieldID, guest, "i", "I");
    NUMBER(JNI(GetDoubleField, JNI(NewObject, guest, constructor, 1, 2.5), d));
    NUMBER(JNI(GetDoubleField, WITH_LIST(NewObject, (guest, constructor), 1, 3.5), d));
    NUMBER(JNI(GetDoubleField, JNI(NewObjectA, guest, constructor, (jvalue[]){{.i = 1}, {.d = 4.5}}), d));
    object = JNI(AllocObject, JNI(FindClass, "Guest$Heir"));
    EACH_PRIMITIVE(TYPED)

    jmethodID name = JNI(GetMethodID, guest, "name", "()Ljava/lang/String;");
    THREE_FORMS(print, CallObjectMethod, (object, name), i, 0)
    THREE_FORMS(print, CallNonvirtualObjectMethod, (object, guest, name), i, 0)
    jmethodID count = JNI(GetMethodID, guest, "count", "(I)V"), add = JNI(GetStaticMethodID, guest, "add", "(I)V");
    THREE_FORMS(, CallVoidMethod, (object, count), i, 1)
    THREE_FORMS(, CallNonvirtualVoidMethod, (object, guest, count), i, 10)
    THREE_FORMS(, CallStaticVoidMethod, (guest, add), i, 100)
    SHOW(JNI(GetIntField, object, i) + JNI(GetStaticIntField, guest, JNI(GetStaticFieldID, guest, "I", "I")));
    jmethodID join = JNI(GetStaticMethodID, guest, "join", "(BFJDCLjava/lang/Object;SZIF)Ljava/lang/String;");
    print(JNI(CallStaticObjectMethod, guest, join, -1, 2.5f, 3L, 4.5, 'e', guest, -7, 1, 9, 10.5f));
    print(WITH_LIST(CallStaticObjectMethod, (guest, join), -1, 2.5f, 3L, 4.5, 'e', NULL, -7, 0, 9, 10.5f));
    print(JNI(CallStaticObjectMethodA, guest, join, (jvalue[10]){{.b = -1}, {.f = 2.5f}, [4].c = 'e', [9].f = 1}));

    jfieldID own = JNI(GetFieldID, guest, "l", "Ljava/lang/Object;");
    jfieldID shared = JNI(GetStaticFieldID, guest, "L", "Ljava/lang/Object;");
    JNI(SetObjectField, object, own, JNI(NewStringUTF, "field"));
    JNI(SetStaticObjectField, guest, shared, JNI(GetObjectField, object, own));
    collect();
    print(JNI(GetStaticObjectField, guest, shared));
    jobject method = JNI(ToReflectedMethod, guest, count, JNI_FALSE), field = JNI(ToReflectedField, guest, i, JNI_FALSE);
    print(method);
    print(field);
    SHOW(JNI(FromReflectedMethod, method) == count && JNI(FromReflectedField, field) == i);
}

static void classes(void) {
    SHOW(JNI(GetVersion));
    jclass heir = JNI(GetObjectClass, object);
    print(JNI(GetSuperclass, heir));
    print(JNI(GetModule, JNI(FindClass, "[Ljava/lang/String;")));
    SHOW(JNI(IsAssignableFrom, heir, guest) - JNI(IsAssignableFrom, guest, heir) + JNI(IsInstanceOf, object, guest));
    SHOW(JNI(IsVirtualThread, object));
    static jbyte bytes[1 << 14];
    jsize length = fread(bytes, 1, sizeof bytes, fopen("Guest.class", "rb"));
    SHOW(JNI(IsSameObject, JNI(DefineClass, "Guest", NULL, bytes, length), guest));
    JNI(DefineClass, "Other", NULL, bytes, length);
    caught();
    JNI(FindClass, "no/Such");
    caught();
    JNI(GetMethodID, guest, "twice", "(I)I");
    caught();
    JNI(GetFieldID, guest, "i", "J");
    caught();
    JNI(AllocObject, JNI(FindClass, "java/lang/Runnable"));
    caught();
}

static void exceptions_and_monitors(void) {
    run("fail");
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionDescribe);
    SHOW(JNI(ExceptionCheck));
    SHOW(JNI(Throw, thrown));
    caught();
    SHOW(JNI(ThrowNew, JNI(FindClass, "java/io/IOException"), "from C"));
    caught();
    SHOW(JNI(MonitorEnter, object));
    SHOW(JNI(MonitorExit, object));
    SHOW(JNI(MonitorExit, object));
    caught();
}

static void references(void) {
    SHOW(JNI(EnsureLocalCapacity, 1000));
    SHOW(JNI(PushLocalFrame, 10));
    jweak lost = JNI(NewWeakGlobalRef, JNI(NewStringUTF, "lost"));
    jobject global = JNI(NewGlobalRef, JNI(NewStringUTF, "global")), weak = JNI(NewWeakGlobalRef, global);
    jobject kept = JNI(PopLocalFrame, JNI(NewStringUTF, "kept"));
    for (int round = 0; round < 5000000; round++) JNI(DeleteLocalRef, JNI(NewLocalRef, global));
    collect();
    print(kept);
    print(weak);
    SHOW(JNI(IsSameObject, lost, NULL));
    SHOW(100 * JNI(GetObjectRefType, kept) + 10 * JNI(GetObjectRefType, global) + JNI(GetObjectRefType, weak));
    JNI(DeleteGlobalRef, global);
    JNI(DeleteWeakGlobalRef, weak);
}

static void strings_and_arrays(void) {
    jstring text = JNI(NewString, (jchar[]){'a', 0, 0xE9, 0xD83D, 0xDE00}, 5);
    SHOW(100 * JNI(GetStringLength, text) + JNI(GetStringUTFLength, text) + JNI(GetStringUTFLengthAsLong, text));
    const jchar *units = JNI(GetStringChars, text, NULL);
    SHOW(units[3]);
    JNI(ReleaseStringChars, text, units);
    units = JNI(GetStringCritical, text, NULL);
    SHOW(units[2]);
    JNI(ReleaseStringCritical, text, units);
    SHOW(JNI(GetStringChars, JNI(AllocObject, JNI(GetObjectClass, text)), NULL) == NULL);
    jchar region[2];
    char encoded[16];
    JNI(GetStringRegion, text, 3, 2, region);
    JNI(GetStringUTFRegion, text, 1, 3, encoded);
    for (char *byte = encoded; *byte; byte++) NUMBER(*byte);
    SHOW(region[1]);
    JNI(GetStringRegion, text, 4, 2, region);
    caught();

    jobjectArray array = JNI(NewObjectArray, 2, guest, object);
    JNI(SetObjectArrayElement, array, 0, NULL);
    SHOW(JNI(GetArrayLength, array) + JNI(IsSameObject, JNI(GetObjectArrayElement, array, 1), object));
    JNI(SetObjectArrayElement, array, 0, text);
    caught();
    JNI(GetObjectArrayElement, array, 2);
    caught();
    jintArray numbers = JNI(NewIntArray, 2);
    jint *pinned = JNI(GetPrimitiveArrayCritical, numbers, NULL), read;
    pinned[1] = 17;
    JNI(ReleasePrimitiveArrayCritical, numbers, pinned, 0);
    JNI(GetIntArrayRegion, numbers, 1, 1, &read);
    SHOW(read);

    jobject buffer = JNI(NewDirectByteBuffer, encoded, sizeof encoded);
    SHOW(JNI(GetDirectBufferAddress, buffer) == encoded && !JNI(GetDirectBufferAddress, text));
    SHOW(JNI(GetDirectBufferCapacity, buffer) + JNI(GetDirectBufferCapacity, text));
}

static jdouble registered(JNIEnv *env, jclass class, jint a, jfloat b, jlong c, jint d, jint e, jint f, jdouble g, jstring h) {
    SHOW((*vm)->DetachCurrentThread(vm));
    return a + b + c + d + e + f + g + JNI(GetStringLength, h);
}

static void natives(void) {
    JNINativeMethod entry = {"registered", "(IFJIIIDLjava/lang/String;)D", registered};
    jmethodID method = JNI(GetStaticMethodID, guest, entry.name, entry.signature);
    SHOW(JNI(RegisterNatives, guest, &entry, 1));
    SHOW(JNI(CallStaticDoubleMethod, guest, method, 1, 0.5f, 2L, 4, 8, 16, 0.25, JNI(NewStringUTF, "abc")));
    SHOW(JNI(UnregisterNatives, guest));
    JNI(CallStaticDoubleMethod, guest, method, 1, 0.5f, 2L, 4, 8, 16, 0.25, NULL);
    caught();
    SHOW(JNI(RegisterNatives, guest, &(JNINativeMethod){"fail", "()V", registered}, 1));
    caught();
    jmethodID use = JNI(GetStaticMethodID, guest, "useLibrary", "(Ljava/lang/String;)Ljava/lang/String;");
    print(JNI(CallStaticObjectMethod, guest, use, JNI(NewStringUTF, realpath("library", NULL))));
    JavaVM *found;
    SHOW(JNI(GetJavaVM, &found) == JNI_OK && found == vm);
}

int main(int count, char **arguments) {
    JavaVMOption options[] = {{"-Djava.class.path=."}, {"--enable-native-access=ALL-UNNAMED"}};
    SHOW(create(arguments[1], options, 2));
    calls();
    classes();
    exceptions_and_monitors();
    references();
    strings_and_arrays();
    natives();
    return (*vm)->DestroyJavaVM(vm);
}
