#include "memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define HUGE_PAGE (2U << 20)

int rr_memfd_create(const char *name, uint64_t length) {
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0) {
        return -errno;
    }
    if (ftruncate(fd, (off_t)length) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        int error = -errno;
        close(fd);
        return error;
    }
    return fd;
}

int rr_memfd_map(int fd, uint64_t length, void **out) {
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 ||
        (uint64_t)status.st_size < length) {
        return -EPROTO;
    }
    void *address = mmap(*out, length, READ_WRITE, MAP_SHARED | (*out ? MAP_FIXED : 0), fd, 0);
    if (address == MAP_FAILED) {
        return -errno;
    }
    *out = address;
    return 0;
}

int rr_memory_allocate(uint64_t length, bool shareable, struct rr_memory *out) {
    int fd = -1;
    if (shareable) {
        fd = rr_memfd_create("reactor-rdma-region", length);
        if (fd < 0) {
            return fd;
        }
    }
    int kind = shareable ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    /* A device caches the addresses of few pages. The advice must come before the pages do. */
    bool huge = length >= HUGE_PAGE;
    void *address = mmap(NULL, length, READ_WRITE, kind | (huge ? 0 : MAP_POPULATE), fd, 0);
    if (address == MAP_FAILED) {
        int error = -errno;
        if (fd >= 0) {
            close(fd);
        }
        return error;
    }
    if (huge) {
        (void)madvise(address, length, MADV_HUGEPAGE);
        (void)madvise(address, length, MADV_POPULATE_WRITE);
    }
    *out = (struct rr_memory){.address = address, .length = length, .fd = fd, .writable = true};
    return 0;
}

void rr_memory_release(const struct rr_memory *memory) {
    if (memory->fd < 0) {
        (void)madvise(memory->address, memory->length, MADV_DONTNEED);
        return;
    }
    /* A peer may still have the file mapped; the hole frees the pages all the same. */
    (void)fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                    (off_t)memory->length);
    if (mmap(memory->address, memory->length, READ_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
        /* Under strict overcommit that can fail with the old mapping gone. This one costs nothing.
         */
        (void)mmap(memory->address, memory->length, READ_WRITE, MAP_FIXED | MAP_SHARED, memory->fd,
                   0);
    }
    close(memory->fd);
}

void rr_memory_detach(void *address, uint64_t length) {
    int kind = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (mmap(address, length, READ_WRITE, kind, -1, 0) == MAP_FAILED) {
        /* Strict overcommit does not count this one. */
        (void)mmap(address, length, PROT_READ, kind, -1, 0);
    }
}
