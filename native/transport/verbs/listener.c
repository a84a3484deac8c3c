#include "verbs.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define BACKLOG 1024
#define PORT_ATTEMPTS 16

struct verbs_listener {
    struct rr_listener base;
    struct verbs_owner owner;
    struct rdma_cm_id *cm;
};

/* Reuse lets a server come back on its port while connections that it accepted are still open. */
static int bind_reliable(struct verbs_listener *listener, struct rdma_event_channel *events,
                         struct sockaddr_storage *local, int reuse) {
    if (rdma_create_id(events, &listener->cm, &listener->owner, RDMA_PS_TCP) != 0) {
        return verbs_errno();
    }
    (void)rdma_set_option(listener->cm, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &reuse,
                          sizeof reuse);
    return rdma_bind_addr(listener->cm, (struct sockaddr *)local) == 0 ? 0 : verbs_errno();
}

static int bind_and_listen(struct verbs_listener *listener, struct rdma_event_channel *events,
                           const struct rr_address *address) {
    struct sockaddr_storage local;
    int error = rr_address_parse(address, &local);
    if (error) {
        return error;
    }
    if (address->kind == RR_XRC) {
        error =
            verbs_xrc_create_id(events, &local, IBV_QPT_XRC_RECV, &listener->owner, &listener->cm);
    } else {
        error = bind_reliable(listener, events, &local, address->port != 0);
    }
    listener->owner.ack_timeout = address->path.ack_timeout;
    error = error ? error : verbs_set_path(listener->cm, &address->path);
    if (error || rdma_listen(listener->cm, BACKLOG) != 0) {
        return error ? error : verbs_errno();
    }
    listener->base.port = ntohs(rdma_get_src_port(listener->cm));
    return 0;
}

static void unbind(struct verbs_listener *listener) {
    if (listener->cm) {
        (void)rdma_destroy_id(listener->cm);
        listener->cm = NULL;
    }
}

int verbs_listen(struct rr_event_channel *channel, const struct rr_address *address, uint64_t id,
                 struct rr_listener **out) {
    struct verbs_listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        return -ENOMEM;
    }
    listener->base.transport = channel->transport;
    listener->owner.id = id;
    struct rdma_event_channel *events = ((struct verbs_channel *)channel)->events;
    int error = bind_and_listen(listener, events, address);
    /* Soft-iWARP picks a port without asking TCP. */
    for (int i = 1; error == -EADDRINUSE && address->port == 0 && i < PORT_ATTEMPTS; i++) {
        unbind(listener);
        error = bind_and_listen(listener, events, address);
    }
    if (error) {
        verbs_listener_close(&listener->base);
        return error;
    }
    *out = &listener->base;
    return 0;
}

void verbs_listener_close(struct rr_listener *base) {
    struct verbs_listener *listener = (struct verbs_listener *)base;
    unbind(listener);
    free(listener);
}
