/* A JNI library that Java code loads. */
#include <jni.h>

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    jclass guest = (*env)->FindClass(env, "Guest");
    (*env)->SetStaticIntField(env, guest, (*env)->GetStaticFieldID(env, guest, "I", "I"), 1234);
    return JNI_VERSION_24;
}

JNIEXPORT jstring Java_Guest_named___3I(JNIEnv *env, jobject self, jintArray numbers) {
    return (*env)->NewStringUTF(env, (*env)->GetArrayLength(env, numbers) == 2 ? "two" : "other");
}
