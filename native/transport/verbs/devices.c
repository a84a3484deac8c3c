/*
 * The devices as the last scan found them. A scan is slow, and if an allocation fails in it,
 * librdmacm takes a device for dead, for the whole process. So a poller does not scan for one that
 * is known.
 */
#include "verbs.h"

#include <stdatomic.h>
#include <string.h>

/* A list keeps its devices open. One that was replaced is kept too: a domain may be on it. */
static _Atomic(struct ibv_context **) known;

static bool is_known(struct ibv_context **found, int count) {
    struct ibv_context **old = atomic_load(&known);
    for (int i = 0; old && i <= count; i++) {
        if (old[i] != found[i]) {
            return false;
        }
    }
    return old != NULL;
}

int verbs_devices_scan(void) {
    int count = 0;
    struct ibv_context **found = rdma_get_devices(&count);
    if (found && is_known(found, count)) {
        rdma_free_devices(found);
    } else if (found) {
        atomic_store(&known, found);
    }
    return count;
}

struct ibv_context **verbs_devices_known(void) {
    return atomic_load(&known);
}

static struct ibv_context *find(const char *name) {
    struct ibv_context **device = atomic_load(&known);
    while (device && *device && strcmp(ibv_get_device_name((*device)->device), name) != 0) {
        device++;
    }
    return device ? *device : NULL;
}

struct ibv_context *verbs_device_named(const char *name) {
    if (!find(name)) {
        (void)verbs_devices_scan();
    }
    return find(name);
}
