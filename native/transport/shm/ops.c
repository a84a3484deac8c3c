/* The shm table, with the domain and registrations, which need no device and so hold little. */
#include "shm.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_QUEUE_DEPTH (1U << 16)

static int probe(void) { return 0; }

static int describe(struct rr_survey *survey) {
    survey->devices[0].capabilities = SHM_CAPABILITIES;
    survey->count = 1;
    return 0;
}

/* A listener forgets a client that leaves without a hello. */
static int prepare(const struct rr_address *address, bool listens) {
    if (address->kind != RR_RELIABLE) {
        return -EOPNOTSUPP;
    }
    int fd = listens ? 0 : shm_socket_connect(address->host);
    if (!listens && fd >= 0) {
        close(fd);
    }
    return fd < 0 ? fd : 0;
}

static int channel_open(struct rr_event_channel **out) {
    return rr_epoll_channel_open(&rr_shm_transport, out);
}

static int domain_open(const char *device, struct rr_domain **out) {
    (void)device;
    *out = malloc(sizeof **out);
    if (!*out) {
        return -ENOMEM;
    }
    **out = (struct rr_domain){.transport = &rr_shm_transport,
                               .capabilities = SHM_CAPABILITIES,
                               .max_cq_depth = INT32_MAX,
                               .max_queue_depth = MAX_QUEUE_DEPTH};
    return 0;
}

static void domain_close(struct rr_domain *domain) { free(domain); }

static int memory_register(struct rr_domain *domain, const struct rr_memory *memory,
                           struct rr_mr **out) {
    static _Atomic uint64_t last_id;
    if (memory->gpu) {
        return -EOPNOTSUPP;
    }
    struct shm_registration *registration = malloc(sizeof *registration);
    if (!registration) {
        return -ENOMEM;
    }
    registration->base.transport = domain->transport;
    registration->memory = *memory;
    registration->id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
    *out = &registration->base;
    return 0;
}

static void memory_deregister(struct rr_mr *registration) { free(registration); }

const struct rr_transport rr_shm_transport = {
    .abi = RR_ABI,
    .probe = probe,
    .describe = describe,
    .prepare = prepare,
    .domain_open = domain_open,
    .domain_close = domain_close,
    .memory_register = memory_register,
    .memory_deregister = memory_deregister,
    .channel_open = channel_open,
    .channel_poll = rr_epoll_channel_poll,
    .channel_close = rr_epoll_channel_close,
    .cq_open = shm_cq_open,
    .cq_poll = shm_cq_poll,
    .cq_arm = shm_cq_arm,
    .cq_disarm = shm_cq_disarm,
    .cq_close = shm_cq_close,
    .listen = shm_listen,
    .listener_close = shm_listener_close,
    .endpoint_resolve = shm_endpoint_resolve,
    .endpoint_create = shm_srq_create,
    .endpoint_adopt = shm_endpoint_adopt,
    .endpoint_open = shm_endpoint_open,
    .endpoint_connect = shm_endpoint_connect,
    .endpoint_accept = shm_endpoint_accept,
    .endpoint_reject = shm_endpoint_reject,
    .endpoint_stop = shm_endpoint_stop,
    .endpoint_close = shm_endpoint_close,
    .window_open = shm_window_open,
    .window_close = shm_window_close,
    .key_check = shm_remote_check,
    .post = shm_post,
};
