#include "../memory/memory.h"
#include "natives.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static jlong memoryAllocate(JNIEnv *env, jclass type, jlong length, jboolean shareable,
                            jintArray fd) {
    struct rr_memory memory = {.fd = -1};
    int error = rr_memory_allocate(length, shareable, &memory);
    (*env)->SetIntArrayRegion(env, fd, 0, 1, &memory.fd);
    return rr_handle(error, memory.address);
}

static jlong memoryReserve(JNIEnv *env, jclass type, jlong length) {
    void *address = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return rr_handle(address == MAP_FAILED ? -errno : 0, address);
}

static void memoryRelease(JNIEnv *env, jclass type, jlong address, jlong length, jint fd) {
    rr_memory_release(
        &(struct rr_memory){.address = rr_pointer(address), .length = length, .fd = fd});
}

static void memoryDetach(JNIEnv *env, jclass type, jlong address, jlong length) {
    rr_memory_detach(rr_pointer(address), length);
}

static void memoryUnmap(JNIEnv *env, jclass type, jlong address, jlong length) {
    (void)munmap(rr_pointer(address), length);
}

static jobject bufferAt(JNIEnv *env, jclass type, jlong address, jint length) {
    return (*env)->NewDirectByteBuffer(env, rr_pointer(address), length);
}

static jlong bufferAddress(JNIEnv *env, jclass type, jobject buffer) {
    return rr_handle(0, (*env)->GetDirectBufferAddress(env, buffer));
}

static jboolean memoryFaults(JNIEnv *env, jclass type, jlong address, jlong length,
                             jboolean writes) {
    jlong into_page = address % sysconf(_SC_PAGESIZE);
    return length > 0 &&
           madvise(rr_pointer(address - into_page), length + into_page,
                   writes ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) != 0 &&
           (errno == EFAULT || errno == EHWPOISON);
}

static jlong memlockLimit(JNIEnv *env, jclass type) {
    struct rlimit limit;
    return getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur > INT64_MAX
               ? INT64_MAX
               : (jlong)limit.rlim_cur;
}

static jlong lockableBytes(JNIEnv *env, jclass type) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    bool exempt =
        syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & (1U << CAP_IPC_LOCK));
    return exempt ? INT64_MAX : memlockLimit(env, type);
}

static jlong memoryRegister(JNIEnv *env, jclass type, jlong handle, jlong address, jlong length,
                            jint fd, jboolean writable, jint gpu, jint gpu_number,
                            jint remote_access) {
    struct rr_domain *domain = rr_pointer(handle);
    struct rr_memory memory = {.address = rr_pointer(address),
                               .length = length,
                               .fd = fd,
                               .writable = writable,
                               .gpu = gpu,
                               .gpu_number = gpu_number,
                               .remote_access = remote_access};
    struct rr_mr *registration = NULL;
    int error = domain->transport->memory_register(domain, &memory, &registration);
    return rr_handle(error, registration);
}

static jlong registrationKey(JNIEnv *env, jclass type, jlong handle) {
    return (jlong)((const struct rr_mr *)rr_pointer(handle))->key;
}

static void memoryDeregister(JNIEnv *env, jclass type, jlong handle) {
    struct rr_mr *registration = rr_pointer(handle);
    registration->transport->memory_deregister(registration);
}

jint rr_register_memory(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(memoryAllocate, "(JZ[I)J"),
        RR_NATIVE(memoryReserve, "(J)J"),
        RR_NATIVE(memoryRelease, "(JJI)V"),
        RR_NATIVE(memoryDetach, "(JJ)V"),
        RR_NATIVE(memoryUnmap, "(JJ)V"),
        RR_NATIVE(bufferAt, "(JI)Ljava/nio/ByteBuffer;"),
        RR_NATIVE(bufferAddress, "(Ljava/nio/ByteBuffer;)J"),
        RR_NATIVE(memoryFaults, "(JJZ)Z"),
        RR_NATIVE(memlockLimit, "()J"),
        RR_NATIVE(lockableBytes, "()J"),
        RR_NATIVE(memoryRegister, "(JJJIZIII)J"),
        RR_NATIVE(registrationKey, "(J)J"),
        RR_NATIVE(memoryDeregister, "(J)V"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
