/*
 * The native methods of io.reactorrdma.internal.jni.Natives. Handles cross as longs, and a call
 * that makes one returns it, or a negative errno.
 */
#ifndef RR_NATIVES_H
#define RR_NATIVES_H

#include "rr_records.h"

#include <jni.h>
#include <stddef.h>
#include <stdint.h>

#define RR_NATIVE(name, signature)                                                                 \
    { #name, signature, (void *)(name) }
#define RR_COUNT(array) (sizeof(array) / sizeof *(array))

static inline void *rr_pointer(jlong handle) {
    return (void *)(intptr_t)handle; // NOLINT(performance-no-int-to-ptr)
}

static inline jlong rr_handle(int error, const void *pointer) {
    return error ? error : (jlong)(intptr_t)pointer;
}

jint rr_register_memory(JNIEnv *env, jclass natives);
jint rr_register_shm(JNIEnv *env, jclass natives);
jint rr_register_storage(JNIEnv *env, jclass natives);
jint rr_register_poller(JNIEnv *env, jclass natives);
jint rr_register_transport(JNIEnv *env, jclass natives);
jint rr_register_endpoint(JNIEnv *env, jclass natives);

/* Copies a byte array into `out` as a C string, cut to fit. */
void rr_copy_text(JNIEnv *env, jbyteArray text, char *out, size_t capacity);
/* Returns the event that a direct buffer holds, cleared; or NULL. */
struct rr_event *rr_event_in(JNIEnv *env, jobject buffer);
struct rr_address rr_address_of(JNIEnv *env, jbyteArray host, jint port, jbyteArray provider,
                                jint kind);

#endif
