#include "../memory/storage.h"
#include "natives.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>

static int descriptor_of(JNIEnv *env, jobject file) {
    jfieldID fd = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, file), "fd", "I");
    return fd ? (*env)->GetIntField(env, file, fd) : -1;
}

static jint fileLock(JNIEnv *env, jclass type, jobject file, jlong position, jboolean locks) {
    return rr_file_lock(descriptor_of(env, file), position, locks);
}

static jint fileDescriptor(JNIEnv *env, jclass type, jobject file) {
    return descriptor_of(env, file);
}

static jlong fileMap(JNIEnv *env, jclass type, jint fd, jlong length) {
    void *address = mmap(NULL, length, PROT_READ, MAP_SHARED, fd, 0);
    return rr_handle(address == MAP_FAILED ? -errno : 0, address);
}

static jint fileReadCached(JNIEnv *env, jclass type, jint fd, jlong position, jbyteArray array,
                           jlong target, jint length) {
    if (!array) {
        return rr_file_read_cached(fd, position, rr_pointer(target), length);
    }
    uint8_t *bytes = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    if (!bytes) {
        return -ENOMEM;
    }
    int count = rr_file_read_cached(fd, position, bytes + target, length);
    (*env)->ReleasePrimitiveArrayCritical(env, array, bytes, 0);
    return count;
}

static void fileDropCache(JNIEnv *env, jclass type, jobject file) {
    rr_file_drop_cache(descriptor_of(env, file));
}

static jint fileSync(JNIEnv *env, jclass type, jobject file) {
    return rr_file_sync(descriptor_of(env, file));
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

jint rr_register_storage(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(fileLock, "(Ljava/io/FileDescriptor;JZ)I"),
        RR_NATIVE(fileDescriptor, "(Ljava/io/FileDescriptor;)I"),
        RR_NATIVE(fileMap, "(IJ)J"),
        RR_NATIVE(fileReadCached, "(IJ[BJI)I"),
        RR_NATIVE(fileDropCache, "(Ljava/io/FileDescriptor;)V"),
        RR_NATIVE(fileSync, "(Ljava/io/FileDescriptor;)I"),
        RR_NATIVE(pmemMap, "([BJ)J"),
        RR_NATIVE(pmemPersist, "(JJ)V"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
