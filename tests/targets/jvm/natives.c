/* The native methods of the Java programs here. */
#include <jni.h>
#include <pthread.h>
#include <unistd.h>

JNIEXPORT jlong JNICALL Java_Calls_throughC(JNIEnv *env, jclass class, jlong value);
JNIEXPORT void JNICALL Java_Waits_lockInC(JNIEnv *env, jclass class);
JNIEXPORT void JNICALL Java_Waits_pauseInC(JNIEnv *env, jclass class);

JNIEXPORT jlong JNICALL Java_Calls_throughC(JNIEnv *env, jclass class, jlong value)
{
    static jmethodID method;
    if (!method)
        method = (*env)->GetStaticMethodID(env, class, "fromC", "(J)J");
    return (*env)->CallStaticLongMethod(env, class, method, value) + 1;
}

JNIEXPORT void JNICALL Java_Waits_lockInC(JNIEnv *env, jclass class)
{
    static pthread_mutex_t native_lock = PTHREAD_MUTEX_INITIALIZER;
    (void)env;
    (void)class;
    pthread_mutex_lock(&native_lock);
}

/* Nothing below this saves FP, which the interpreter's frame is found by. */
JNIEXPORT void JNICALL Java_Waits_pauseInC(JNIEnv *env, jclass class)
{
    (void)env;
    (void)class;
    for (;;)
        pause();
}
