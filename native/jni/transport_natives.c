#include "../transport/shm/ops.h"
#include "natives.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jlong transportShm(JNIEnv *env, jclass type) { return rr_handle(0, &rr_shm_transport); }

/*
 * Sets a variable that is not set, from a "NAME=value" whose name has `name_length` bytes. setenv
 * would free the array that another thread's getenv may be reading, so this leaves the old one.
 */
static jint environmentDefault(JNIEnv *env, jclass type, jbyteArray setting, jint name_length) {
    char text[128];
    rr_copy_text(env, setting, text, sizeof text);
    size_t count = 0;
    for (; environ && environ[count]; count++) {
        if (strncmp(environ[count], text, (size_t)name_length + 1) == 0) {
            return 0;
        }
    }
    size_t array_size = (count + 2) * sizeof(char *);
    char **grown = calloc(1, array_size + sizeof text);
    if (!grown) {
        return -ENOMEM;
    }
    for (size_t i = 0; i < count; i++) {
        grown[i] = environ[i];
    }
    grown[count] = memcpy((char *)grown + array_size, text, sizeof text);
    __atomic_store_n(&environ, grown, __ATOMIC_RELEASE);
    return 0;
}

/* A transport is never unloaded: its system libraries may have threads and handlers of their own.
 */
static jlong transportLoad(JNIEnv *env, jclass type, jbyteArray path, jbyteArray reason) {
    char file[PATH_MAX];
    rr_copy_text(env, path, file, sizeof file);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    const struct rr_transport *transport = library ? dlsym(library, RR_TRANSPORT_SYMBOL) : NULL;
    if (transport) {
        return transport->abi == RR_ABI ? rr_handle(0, transport) : -ENOEXEC;
    }
    const char *text = dlerror();
    if (text) {
        jsize length = (jsize)strnlen(text, (*env)->GetArrayLength(env, reason));
        (*env)->SetByteArrayRegion(env, reason, 0, length, (const jbyte *)text);
    }
    return -ENOENT;
}

static jint transportProbe(JNIEnv *env, jclass type, jlong handle) {
    const struct rr_transport *transport = rr_pointer(handle);
    return transport->probe();
}

static jint transportDescribe(JNIEnv *env, jclass type, jlong handle, jobject survey) {
    const struct rr_transport *transport = rr_pointer(handle);
    if ((*env)->GetDirectBufferCapacity(env, survey) < (jlong)sizeof(struct rr_survey)) {
        return -EINVAL;
    }
    return transport->describe((*env)->GetDirectBufferAddress(env, survey));
}

static jint transportEvent(JNIEnv *env, jclass type, jlong handle, jobject event, jint timeout_ms) {
    const struct rr_transport *transport = rr_pointer(handle);
    struct rr_event *out = rr_event_in(env, event);
    return out && transport->device_event ? transport->device_event(out, timeout_ms) : -EINVAL;
}

static jint transportPrepare(JNIEnv *env, jclass type, jlong handle, jbyteArray host, jint port,
                             jbyteArray provider, jint kind, jboolean listens) {
    const struct rr_transport *transport = rr_pointer(handle);
    struct rr_address address = rr_address_of(env, host, port, provider, kind);
    return transport->prepare(&address, listens);
}

static jlong describe_domain(JNIEnv *env, int error, const struct rr_domain *domain,
                             jintArray limits) {
    if (!error) {
        jint values[] = {(jint)domain->capabilities, (jint)domain->max_cq_depth,
                         (jint)domain->max_queue_depth};
        (*env)->SetIntArrayRegion(env, limits, 0, RR_COUNT(values), values);
    }
    return rr_handle(error, domain);
}

static jlong domainOpen(JNIEnv *env, jclass type, jlong handle, jbyteArray device,
                        jintArray limits) {
    const struct rr_transport *transport = rr_pointer(handle);
    char name[RR_MAX_DEVICE_NAME];
    rr_copy_text(env, device, name, sizeof name);
    struct rr_domain *domain = NULL;
    int error = transport->domain_open(name, &domain);
    return describe_domain(env, error, domain, limits);
}

static jlong domainFork(JNIEnv *env, jclass type, jlong handle, jintArray limits) {
    const struct rr_domain *parent = rr_pointer(handle);
    struct rr_domain *domain = NULL;
    int error = parent->transport->domain_fork(parent, &domain);
    return describe_domain(env, error, domain, limits);
}

static void domainClose(JNIEnv *env, jclass type, jlong handle) {
    struct rr_domain *domain = rr_pointer(handle);
    domain->transport->domain_close(domain);
}

jint rr_register_transport(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(transportShm, "()J"),
        RR_NATIVE(transportLoad, "([B[B)J"),
        RR_NATIVE(transportProbe, "(J)I"),
        RR_NATIVE(domainOpen, "(J[B[I)J"),
        RR_NATIVE(transportEvent, "(JLjava/nio/ByteBuffer;I)I"),
        RR_NATIVE(domainFork, "(J[I)J"),
        RR_NATIVE(domainClose, "(J)V"),
        RR_NATIVE(environmentDefault, "([BI)I"),
        RR_NATIVE(transportDescribe, "(JLjava/nio/ByteBuffer;)I"),
        RR_NATIVE(transportPrepare, "(J[BI[BIZ)I"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
