#include "../memory/storage.h"
#include "natives.h"

#include <errno.h>
#include <limits.h>
#include <sys/file.h>
#include <unistd.h>

static jint fileOpen(JNIEnv *env, jclass type, jbyteArray path, jbyteArray folder, jlong address,
                     jlong length) {
    char file[PATH_MAX];
    char parent[PATH_MAX];
    if ((*env)->GetArrayLength(env, path) >= PATH_MAX) {
        return -ENAMETOOLONG;
    }
    rr_copy_text(env, path, file, sizeof file);
    rr_copy_text(env, folder, parent, sizeof parent);
    return rr_file_open(file, parent, rr_pointer(address), length);
}

static jint fileWrite(JNIEnv *env, jclass type, jint fd, jlong address, jlong offset,
                      jlong length) {
    return rr_file_write(fd, rr_pointer(address), offset, length);
}

static jint fileSync(JNIEnv *env, jclass type, jint fd) { return rr_file_sync(fd); }

static void fileClose(JNIEnv *env, jclass type, jint fd) {
    /* Closing alone would leave it locked while a child between fork and exec holds a copy. */
    (void)flock(fd, LOCK_UN);
    close(fd);
}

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
        RR_NATIVE(fileOpen, "([B[BJJ)I"), RR_NATIVE(fileWrite, "(IJJJ)I"),
        RR_NATIVE(fileSync, "(I)I"),      RR_NATIVE(fileClose, "(I)V"),
        RR_NATIVE(pmemMap, "([BJ)J"),     RR_NATIVE(pmemPersist, "(JJ)V"),
        RR_NATIVE(pmemDetach, "(JJ)V"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
