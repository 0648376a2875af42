// The C side of the benchmarks in Services.java.
#include <jni.h>

JNIEXPORT jint JNICALL Java_Services_next(JNIEnv *env, jclass owner, jint number) { return number + 1; }

JNIEXPORT jlong JNICALL Java_Services_callBack(JNIEnv *env, jclass owner, jint times) {
    jmethodID twice = (*env)->GetStaticMethodID(env, owner, "twice", "(I)I");
    jlong sum = 0;
    for (jint index = 0; index < times; index++) sum += (*env)->CallStaticIntMethod(env, owner, twice, index);
    return sum;
}

JNIEXPORT jlong JNICALL Java_Services_read(JNIEnv *env, jclass owner, jintArray array, jstring text, jint times) {
    jlong sum = 0;
    for (jint index = 0; index < times; index++) {
        jint elements[8];
        (*env)->GetIntArrayRegion(env, array, 0, 8, elements);
        const char *characters = (*env)->GetStringUTFChars(env, text, NULL);
        jstring copy = (*env)->NewStringUTF(env, characters);
        sum += elements[index % 8] + (*env)->GetStringLength(env, copy);
        (*env)->ReleaseStringUTFChars(env, text, characters);
        (*env)->DeleteLocalRef(env, copy);
    }
    return sum;
}

int next(int number) { return number + 1; }

long call_back(int (*twice)(int), int times) {
    long sum = 0;
    for (int index = 0; index < times; index++) sum += twice(index);
    return sum;
}
