/* The peers' regions, each mapped once for the process, however many connections it is granted to.
 */
#include "../../memory/memory.h"
#include "shm.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* A quarter of the usual vm.max_map_count. The JVM aborts when it cannot map. */
#define MAX_MAPPED 16384

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static int mapped;

static int compare(const void *a, const void *b) {
    return memcmp(((const struct shm_pages *)a)->identity, ((const struct shm_pages *)b)->identity,
                  sizeof((const struct shm_pages *)a)->identity);
}

static int add(const struct shm_pages *wanted, int fd, struct shm_pages **out) {
    struct shm_pages *pages = mapped < MAX_MAPPED ? malloc(sizeof *pages) : NULL;
    if (!pages) {
        return -ENOMEM;
    }
    *pages = *wanted;
    int error = rr_memfd_map(fd, pages->length, &pages->address);
    if (!error && !tsearch(pages, &tree, compare)) {
        (void)munmap(pages->address, pages->length);
        error = -ENOMEM;
    }
    if (error) {
        free(pages);
        return error;
    }
    mapped++;
    *out = pages;
    return 0;
}

int shm_pages_get(int fd, const struct shm_ctrl_msg *ctrl_msg, struct shm_pages **out) {
    struct stat status;
    if (fstat(fd, &status) != 0) {
        return -errno;
    }
    /* The numbers of memfds wrap around, so the owner's id is part of it. */
    struct shm_pages wanted = {
        .identity = {status.st_dev, status.st_ino, ctrl_msg->memory_id, ctrl_msg->length},
        .length = ctrl_msg->length,
        .users = 1};
    pthread_mutex_lock(&lock);
    struct shm_pages **found = tfind(&wanted, &tree, compare);
    int error = found ? 0 : add(&wanted, fd, out);
    if (found) {
        *out = *found;
        (*out)->users++;
    }
    pthread_mutex_unlock(&lock);
    return error;
}

void shm_pages_put(struct shm_pages *pages) {
    pthread_mutex_lock(&lock);
    bool last = --pages->users == 0;
    if (last) {
        (void)tdelete(pages, &tree, compare);
        mapped--;
    }
    pthread_mutex_unlock(&lock);
    if (last) {
        (void)munmap(pages->address, pages->length);
        free(pages);
    }
}
