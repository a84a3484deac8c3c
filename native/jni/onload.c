#include "natives.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

void rr_copy_text(JNIEnv *env, jbyteArray text, char *out, size_t capacity) {
    size_t length = (*env)->GetArrayLength(env, text);
    if (length >= capacity) {
        length = capacity - 1;
    }
    (*env)->GetByteArrayRegion(env, text, 0, (jsize)length, (jbyte *)out);
    out[length] = '\0';
}

struct rr_address rr_address_of(JNIEnv *env, jbyteArray host, jint port, jbyteArray provider,
                                jint kind) {
    struct rr_address address = {.port = port, .kind = kind};
    rr_copy_text(env, host, address.host, sizeof address.host);
    rr_copy_text(env, provider, address.provider, sizeof address.provider);
    return address;
}

struct rr_event *rr_event_in(JNIEnv *env, jobject buffer) {
    return (*env)->GetDirectBufferCapacity(env, buffer) < (jlong)sizeof(struct rr_event)
               ? NULL
               : memset((*env)->GetDirectBufferAddress(env, buffer), 0, sizeof(struct rr_event));
}

static jint abi(JNIEnv *env, jclass type) { return RR_ABI; }

static jstring errorName(JNIEnv *env, jclass type, jint error) {
    char buffer[128];
    /* In some locales the text is not UTF-8, which NewStringUTF requires. */
    char ascii[sizeof buffer] = {0};
    const char *text = strerror_r(-error, buffer, sizeof buffer);
    for (size_t i = 0; i < sizeof ascii - 1 && text[i]; i++) {
        ascii[i] = (char)((unsigned char)text[i] < 0x80 ? text[i] : '?');
    }
    return (*env)->NewStringUTF(env, ascii);
}

/* Shading renames the class, so its name is taken from ours: reactor-rdma-CLASS-NUMBER.so. */
static jclass find_natives(JNIEnv *env) {
    static const char prefix[] = "/reactor-rdma-";
    Dl_info library;
    const char *file = dladdr(prefix, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (!file || strncmp(file, prefix, sizeof prefix - 1) != 0) {
        return NULL;
    }
    char name[NAME_MAX + 1] = {0};
    const char *from = file + sizeof prefix - 1;
    for (size_t i = 0; i < NAME_MAX && from[i] && from[i] != '-'; i++) {
        name[i] = (char)(from[i] == '.' ? '/' : from[i]);
    }
    return (*env)->FindClass(env, name);
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(abi, "()I"),
        RR_NATIVE(errorName, "(I)Ljava/lang/String;"),
    };
    JNIEnv *env = NULL;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) != JNI_OK) {
        return JNI_ERR;
    }
    jclass natives = find_natives(env);
    if (!natives || (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods)) != JNI_OK ||
        rr_register_memory(env, natives) != JNI_OK || rr_register_poller(env, natives) != JNI_OK ||
        rr_register_shm(env, natives) != JNI_OK || rr_register_storage(env, natives) != JNI_OK ||
        rr_register_transport(env, natives) != JNI_OK ||
        rr_register_endpoint(env, natives) != JNI_OK) {
        return JNI_ERR;
    }
    return JNI_VERSION_1_8;
}
