/* What another version's native libraries look like: a table with another number, and other
 * methods. */
#include <stddef.h>
#include <stdint.h>

#include <jni.h>

const uint32_t rr_transport_table[64] = {999};

static jint abi(void) { return 999; }

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    (void)reserved;
    JNINativeMethod methods[] = {{"abi", "()I", (void *)abi}, {"gone", "()I", (void *)abi}};
    JNIEnv *env = NULL;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) != JNI_OK) {
        return JNI_ERR;
    }
    jclass natives = (*env)->FindClass(env, "io/reactorrdma/internal/jni/Natives");
    return (*env)->RegisterNatives(env, natives, methods, METHODS) == JNI_OK ? JNI_VERSION_1_8
                                                                             : JNI_ERR;
}
