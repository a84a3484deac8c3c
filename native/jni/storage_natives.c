#include "../memory/storage.h"
#include "natives.h"

#include <errno.h>
#include <limits.h>

static jlong fileOpen(JNIEnv *env, jclass type, jbyteArray path, jbyteArray folder, jlong address,
                      jlong length) {
    char file[PATH_MAX];
    char parent[PATH_MAX];
    if ((*env)->GetArrayLength(env, path) >= PATH_MAX) {
        return -ENAMETOOLONG;
    }
    rr_copy_text(env, path, file, sizeof file);
    rr_copy_text(env, folder, parent, sizeof parent);
    struct rr_file *opened = NULL;
    int error = rr_file_open(file, parent, rr_pointer(address), length, &opened);
    return rr_handle(error, opened);
}

static jint fileWrite(JNIEnv *env, jclass type, jlong file, jlong offset, jlong length) {
    return rr_file_write(rr_pointer(file), offset, length);
}

static jint fileSync(JNIEnv *env, jclass type, jlong file) {
    return rr_file_sync(rr_pointer(file));
}

static void fileClose(JNIEnv *env, jclass type, jlong file) { rr_file_close(rr_pointer(file)); }

static jlong pmemMap(JNIEnv *env, jclass type, jbyteArray path, jlong length) {
    char file[PATH_MAX];
    rr_copy_text(env, path, file, sizeof file);
    void *address = NULL;
    int error = rr_pmem_map(file, length, &address);
    return rr_handle(error, address);
}

static void pmemPersist(JNIEnv *env, jclass type, jlong address, jlong length) {
    rr_pmem_persist(rr_pointer(address), length);
}

static void pmemDetach(JNIEnv *env, jclass type, jlong address, jlong length) {
    rr_pmem_detach(rr_pointer(address), length);
}

jint rr_register_storage(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(fileOpen, "([B[BJJ)J"), RR_NATIVE(fileWrite, "(JJJ)I"),
        RR_NATIVE(fileSync, "(J)I"),      RR_NATIVE(fileClose, "(J)V"),
        RR_NATIVE(pmemMap, "([BJ)J"),     RR_NATIVE(pmemPersist, "(JJ)V"),
        RR_NATIVE(pmemDetach, "(JJ)V"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
