/* Persistent memory, as a DAX device: a store lasts once it has left the processor's caches. */
#include "storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <stdatomic.h>

#define LINE 64U

static bool can_persist(void) { return true; }

/* Asking is slow, above all in a virtual machine. */
static unsigned extensions(void) {
    static _Atomic unsigned known;
    unsigned bits = atomic_load_explicit(&known, memory_order_relaxed);
    if (bits == 0) {
        unsigned ignored = 0;
        (void)__get_cpuid_count(7, 0, &ignored, &bits, &ignored, &ignored);
        bits |= 1;
        atomic_store_explicit(&known, bits, memory_order_relaxed);
    }
    return bits;
}

void rr_pmem_persist(const uint8_t *address, uint64_t length) {
    unsigned bits = extensions();
    __asm__ volatile("mfence" ::: "memory");
    for (const uint8_t *line = address - (uintptr_t)address % LINE; line < address + length;
         line += LINE) {
        if (bits & bit_CLWB) {
            __asm__ volatile("clwb (%0)" ::"r"(line) : "memory");
        } else {
            __asm__ volatile("clflush (%0)" ::"r"(line) : "memory");
        }
    }
    __asm__ volatile("mfence" ::: "memory");
}
#else
static bool can_persist(void) { return false; }

void rr_pmem_persist(const uint8_t *address, uint64_t length) {
    (void)address;
    (void)length;
}
#endif

int rr_pmem_map(const char *path, uint64_t length, void **out) {
    if (!can_persist()) {
        return -ENOTSUP;
    }
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        return -errno;
    }
    /* The kernel picks an address that suits the device's alignment. */
    *out = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int error = *out == MAP_FAILED ? -errno : 0;
    close(fd);
    return error;
}
