/*
 * Preloaded, this fails one allocation of memory or of a descriptor that our libraries or rdma-core
 * make on a thread named "victim...". The file in COUNTDOWN holds how many calls are left until
 * then.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN: these stand in for the C library's own, and have its names and manners. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

static _Atomic int *countdown;

__attribute__((constructor)) static void start(void) {
    int fd = open(getenv("COUNTDOWN"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || ftruncate(fd, sizeof *countdown) != 0) {
        abort();
    }
    countdown = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static bool fails(const void *caller, int error) {
    char thread[16] = {0};
    Dl_info library;
    if (!countdown || *countdown <= 0 || prctl(PR_GET_NAME, thread) != 0 ||
        strncmp(thread, "victim", 6) != 0 || !dladdr(caller, &library)) {
        return false;
    }
    const char *name = library.dli_fname;
    bool ours =
        strstr(name, "/reactor-rdma-") || strstr(name, "libibverbs") || strstr(name, "librdmacm");
    if (!ours || --*countdown > 0) {
        return false;
    }
    errno = error;
    return true;
}

#define FAILS(error) fails(__builtin_return_address(0), error)

void *malloc(size_t size) { return FAILS(ENOMEM) ? NULL : __libc_malloc(size); }

void *calloc(size_t count, size_t size) {
    return FAILS(ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset) {
    return FAILS(ENOMEM)
               ? MAP_FAILED
               : (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

int epoll_create1(int flags) { return FAILS(EMFILE) ? -1 : syscall(SYS_epoll_create1, flags); }

int epoll_ctl(int set, int operation, int fd, struct epoll_event *event) {
    return operation == EPOLL_CTL_ADD && FAILS(ENOMEM)
               ? -1
               : syscall(SYS_epoll_ctl, set, operation, fd, event);
}

int eventfd(unsigned count, int flags) {
    return FAILS(EMFILE) ? -1 : syscall(SYS_eventfd2, count, flags);
}

int accept4(int fd, __SOCKADDR_ARG address, socklen_t *length, int flags) {
    return FAILS(EMFILE) ? -1 : syscall(SYS_accept4, fd, address.__sockaddr__, length, flags);
}
/* NOLINTEND */
