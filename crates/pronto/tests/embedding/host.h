/* What the C programs share: a VM from the library that their first argument names. */
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JNI(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define SHOW(number) printf("%s = %.17g\n", #number, (double)(number))

static JavaVM *vm;
static __thread JNIEnv *env;
static void *library;
static jclass guest;

static jint create(const char *path, JavaVMOption *options, int count) {
    setvbuf(stdout, NULL, _IONBF, 0);
    library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    jint (*function)(JavaVM **, JNIEnv **, JavaVMInitArgs *) = dlsym(library, "JNI_CreateJavaVM");
    JavaVM *made;
    JNIEnv *own;
    jint status = function(&made, &own, &(JavaVMInitArgs){JNI_VERSION_21, count, options, JNI_FALSE});
    if (status == JNI_OK) {
        vm = made;
        env = own;
        guest = JNI(NewGlobalRef, JNI(FindClass, "Guest"));
    }
    return status;
}

static void print(jobject object) {
    jclass strings = JNI(FindClass, "java/lang/String");
    jmethodID value_of = JNI(GetStaticMethodID, strings, "valueOf", "(Ljava/lang/Object;)Ljava/lang/String;");
    jstring text = JNI(CallStaticObjectMethod, strings, value_of, object);
    const char *bytes = JNI(GetStringUTFChars, text, NULL);
    puts(bytes);
    JNI(ReleaseStringUTFChars, text, bytes);
}

static void run(const char *name) {
    JNI(CallStaticVoidMethod, guest, JNI(GetStaticMethodID, guest, name, "()V"));
}

static void ask(const char *name) {
    print(JNI(CallStaticObjectMethod, guest, JNI(GetStaticMethodID, guest, name, "()Ljava/lang/String;")));
}
