/*
 * The mappings of what connections share. A decoder may have kept a view of one, which must never
 * point at nothing. So their addresses are never unmapped, and serve later connections.
 */
#include "../../memory/memory.h"
#include "shm.h"

#include <pthread.h>
#include <stdlib.h>

struct spare {
    struct spare *next;
    struct shm_shared *address;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare *spares;

int shm_shared_map(int fd, struct shm_shared **out) {
    pthread_mutex_lock(&lock);
    struct spare *spare = spares;
    spares = spare ? spare->next : NULL;
    pthread_mutex_unlock(&lock);
    void *address = spare ? spare->address : NULL;
    free(spare);
    int error = rr_memfd_map(fd, sizeof **out, &address);
    if (!error) {
        *out = address;
    } else if (address) {
        shm_shared_release(address);
    }
    return error;
}

void shm_shared_release(struct shm_shared *shared) {
    rr_memory_detach(shared, sizeof *shared);
    struct spare *spare = malloc(sizeof *spare);
    if (spare) {
        pthread_mutex_lock(&lock);
        *spare = (struct spare){.next = spares, .address = shared};
        spares = spare;
        pthread_mutex_unlock(&lock);
    }
}
