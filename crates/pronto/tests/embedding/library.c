/* A JNI library that Java code loads. */
#include <jvmti.h>

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    jclass guest = (*env)->FindClass(env, "Guest");
    (*env)->SetStaticIntField(env, guest, (*env)->GetStaticFieldID(env, guest, "I", "I"), 1234);
    jvmtiEnv *tool;
    (*vm)->GetEnv(vm, (void **)&tool, JVMTI_VERSION_1_2);
    (*tool)->AddCapabilities(tool, &(jvmtiCapabilities){.can_set_native_method_prefix = 1});
    (*tool)->SetNativeMethodPrefix(tool, "inner_");
    return JNI_VERSION_24;
}

JNIEXPORT jstring Java_Guest_named___3I(JNIEnv *env, jobject self, jintArray numbers) {
    return (*env)->NewStringUTF(env, (*env)->GetArrayLength(env, numbers) == 2 ? "two" : "other");
}

JNIEXPORT jint Java_Guest_wrapped(JNIEnv *env, jclass guest) {
    return 41;
}
