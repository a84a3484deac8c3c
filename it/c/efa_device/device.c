/* The file that the processes share, its lock and its slots. */
#include "device.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LOCK_RETRY_NANOS 10000000

struct device *device;

void require(bool condition, const char *what) {
    if (!condition) {
        (void)fprintf(stderr, "The EFA device needs %s\n", what);
        abort();
    }
}

void *make(size_t size) {
    void *made = calloc(1, size);
    require(made, "memory");
    return made;
}

long setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 0) : otherwise;
}

uint64_t now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static void attach(void) {
    const char *path = getenv("EFA_DEVICE");
    int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    require(fd >= 0 && flock(fd, LOCK_EX) == 0 && ftruncate(fd, sizeof *device) == 0, "a file");
    device = mmap(NULL, sizeof *device, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(device != MAP_FAILED, "a mapping");
    if (device->serials == 0) {
        pthread_mutexattr_t shared;
        (void)pthread_mutexattr_init(&shared);
        (void)pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
        (void)pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
        (void)pthread_mutex_init(&device->lock, &shared);
        device->serials = 1;
    }
    (void)flock(fd, LOCK_UN);
    close(fd);
    /* Its peers copy to and from its memory. */
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

void lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, attach);
    /* An unlock wakes one waiter. If that one's process is being stopped, nobody wakes the others.
     */
    int result = ETIMEDOUT;
    while (result == ETIMEDOUT) {
        uint64_t until = now() + LOCK_RETRY_NANOS;
        struct timespec time = {(time_t)(until / 1000000000), (long)(until % 1000000000)};
        result = pthread_mutex_clocklock(&device->lock, CLOCK_MONOTONIC, &time);
    }
    if (result == EOWNERDEAD) {
        (void)pthread_mutex_consistent(&device->lock);
    }
}

void unlock(void) { (void)pthread_mutex_unlock(&device->lock); }

/* A device goes on while a process is stopped, so none may be stopped while it has the lock. */
int kill(pid_t pid, int sig) {
    if (sig != SIGSTOP) {
        return (int)syscall(SYS_kill, pid, sig);
    }
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", pid);
    lock();
    int result = (int)syscall(SYS_kill, pid, sig);
    for (char state = 'R'; result == 0 && state != 'T' && state != 'Z';) {
        FILE *file = fopen(path, "re");
        require(file && fscanf(file, "%*[^)]) %c", &state) == 1, "the state of a process");
        (void)fclose(file);
    }
    unlock();
    return result;
}

int claim(struct slot *slots, int count) {
    pid_t me = getpid();
    for (int i = 0; i < count; i++) {
        if (!slots[i].owner || (slots[i].owner != me && kill(slots[i].owner, 0) != 0)) {
            slots[i] = (struct slot){me, ++device->serials};
            return i;
        }
    }
    errno = ENOMEM;
    return -1;
}

void release(struct slot *slot) {
    lock();
    *slot = (struct slot){0};
    unlock();
}
