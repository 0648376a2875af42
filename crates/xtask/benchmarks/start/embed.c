// Runs Hello in the VM whose library is the first argument. The others are the VM's options.
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>

int main(int count, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    if (library == NULL) return fprintf(stderr, "%s\n", dlerror());
    jint (*create)(JavaVM **, JNIEnv **, JavaVMInitArgs *) = dlsym(library, "JNI_CreateJavaVM");
    JavaVMOption options[count];
    for (int index = 2; index < count; index++) options[index - 2] = (JavaVMOption){arguments[index], NULL};
    JavaVM *vm;
    JNIEnv *env;
    if (create(&vm, &env, &(JavaVMInitArgs){JNI_VERSION_10, count - 2, options, JNI_FALSE}) != JNI_OK) return 1;
    jclass hello = (*env)->FindClass(env, "Hello");
    if (hello == NULL) return 1;
    (*env)->CallStaticVoidMethod(env, hello, (*env)->GetStaticMethodID(env, hello, "main", "([Ljava/lang/String;)V"), NULL);
    return (*vm)->DestroyJavaVM(vm);
}
