/* Connects FI_EP_MSG endpoints. Those of one completion queue share the provider's queues. */
#include "msg.h"

#include <stdlib.h>
#include <string.h>

#define SOFTWARE_SOURCE_DEPTH 1024

struct fabric_endpoint *msg_create(const struct fabric_provider_info *provider_info) {
    struct msg_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint) {
        return NULL;
    }
    fabric_endpoint_init(&endpoint->common, provider_info);
    rr_list_init(&endpoint->member);
    return &endpoint->common;
}

int msg_set_address(void **field, size_t *length, const struct sockaddr_storage *address) {
    free(*field);
    *length = rr_address_length((const struct sockaddr *)address);
    *field = malloc(*length);
    if (!*field) {
        return -ENOMEM;
    }
    memcpy(*field, address, *length);
    return 0;
}

/* An event can outlive its endpoint, so its subject is compared and never followed. */
static struct fabric_endpoint *member_named(const struct fabric_cq *cq, const struct fid *subject) {
    for (struct rr_list *node = cq->members.previous; node != &cq->members; node = node->previous) {
        struct fabric_endpoint *member = &RR_CONTAINER(node, struct msg_endpoint, member)->common;
        if (member->ep && &member->ep->fid == subject) {
            return member;
        }
    }
    return NULL;
}

static bool translate(struct fabric_endpoint *endpoint, const struct fabric_event *eq_event,
                      struct rr_event *event) {
    if (eq_event->status == -ECONNREFUSED && eq_event->length > 0 &&
        eq_event->data[0] == MSG_REJECTION_MARK) {
        event->id = endpoint->base.id;
        event->kind = RR_EVENT_REJECTED;
        event->data_length = eq_event->length - 1;
        memcpy(event->data, &eq_event->data[1], event->data_length);
        return true;
    }
    if (eq_event->status == 0 && eq_event->kind == FI_CONNECTED) {
        event->data_length = eq_event->length;
        memcpy(event->data, eq_event->data, eq_event->length);
        return fabric_endpoint_connected(endpoint, event);
    }
    return fabric_endpoint_ended(endpoint, eq_event->status ? eq_event->status : -ECONNRESET,
                                 event);
}

static bool serve(struct rr_fd_handler *fd_handler, struct rr_event *event) {
    struct fabric_cq *cq = RR_CONTAINER(fd_handler, struct fabric_cq, events_start);
    struct fabric_event eq_event;
    while (fabric_events_read(cq->domain->fabric, cq->events, &eq_event)) {
        struct fabric_endpoint *endpoint = member_named(cq, eq_event.subject);
        if (endpoint) {
            fd_handler->epoll_channel->again = fd_handler;
            return translate(endpoint, &eq_event, event);
        }
    }
    return false;
}

static int choose_source(struct fabric_cq *cq, struct fabric_provider_cq **out) {
    const struct fabric_provider_info *provider_info = cq->domain->provider_info;
    *out = cq->shared;
    if (*out) {
        return 0;
    }
    struct fabric_provider_cq *provider_cq = malloc(sizeof *provider_cq);
    size_t depth = provider_info->capabilities & RR_PINS_MEMORY ? cq->depth : SOFTWARE_SOURCE_DEPTH;
    int error = provider_cq ? fabric_provider_cq_open(provider_cq, cq->domain, depth) : -ENOMEM;
    if (error) {
        free(provider_cq);
        return error;
    }
    *out = cq->shared = provider_cq;
    return 0;
}

static int start(struct msg_endpoint *endpoint, struct fi_info *info) {
    struct fabric_cq *cq = endpoint->common.cq;
    struct fabric_provider_cq *provider_cq = NULL;
    int error = choose_source(cq, &provider_cq);
    if (!error && !cq->events) {
        cq->events_start.serve = serve;
        error = fabric_events_open(cq->domain->fabric, &cq->events_start,
                                   endpoint->common.epoll_channel, &cq->events);
    }
    if (error) {
        return error;
    }
    rr_list_append(&cq->members, &endpoint->member);
    return fabric_endpoint_start(&endpoint->common, info, provider_cq, &cq->events->fid);
}

static int msg_connect(struct fabric_endpoint *common, const uint8_t *data, size_t length) {
    struct fi_info *info = fi_dupinfo(common->provider_info->info);
    if (!info) {
        return -ENOMEM;
    }
    int error = msg_set_address(&info->dest_addr, &info->dest_addrlen, &common->remote);
    error = error ? error : start((struct msg_endpoint *)common, info);
    error = error ? error : fabric_errno(fi_connect(common->ep, &common->remote, data, length));
    fi_freeinfo(info);
    return error;
}

static int msg_accept(struct fabric_endpoint *common, const uint8_t *data, size_t length) {
    struct msg_endpoint *endpoint = (struct msg_endpoint *)common;
    int error = start(endpoint, endpoint->request);
    error = error ? error : fabric_errno(fi_accept(common->ep, data, length));
    if (common->ep) {
        msg_answered(endpoint);
    }
    return error;
}

static int msg_stop(struct fabric_endpoint *common) {
    if (common->connected) {
        (void)fi_shutdown(common->ep, 0);
    }
    return 0;
}

static void msg_close(struct fabric_endpoint *common) {
    struct msg_endpoint *endpoint = (struct msg_endpoint *)common;
    if (endpoint->request) {
        (void)msg_reject(common, NULL, 0);
    }
    rr_list_remove(&endpoint->member);
    fabric_endpoint_release(common);
    free(endpoint);
}

const struct fabric_ep_ops fabric_msg_ops = {
    .listen = msg_listen,
    .listener_close = msg_listener_close,
    .create = msg_create,
    .connect = msg_connect,
    .accept = msg_accept,
    .reject = msg_reject,
    .stop = msg_stop,
    .close = msg_close,
};
