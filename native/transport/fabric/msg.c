/* Connects FI_EP_MSG endpoints. Those of one completion queue share the provider's queues. */
#include "msg.h"

#include <stdlib.h>
#include <string.h>

/* Before 1.18, each poll of a tcp queue visits all of its endpoints. So many fill its pool. */
#define ENDPOINTS_PER_OLD_TCP_SOURCE 56
#define SOFTWARE_SOURCE_DEPTH 1024

struct fabric_endpoint *msg_create(const struct fabric_plan *plan) {
    struct msg_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint) {
        return NULL;
    }
    fabric_endpoint_init(&endpoint->common, plan);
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

static bool translate(struct fabric_endpoint *endpoint, const struct fabric_event *source,
                      struct rr_event *event) {
    if (source->status == -ECONNREFUSED && source->length > 0 &&
        source->data[0] == MSG_REJECTION_MARK) {
        event->id = endpoint->base.id;
        event->kind = RR_EVENT_REJECTED;
        event->data_length = source->length - 1;
        memcpy(event->data, &source->data[1], event->data_length);
        return true;
    }
    if (source->status == 0 && source->kind == FI_CONNECTED) {
        event->data_length = source->length;
        memcpy(event->data, source->data, source->length);
        return fabric_endpoint_connected(endpoint, event);
    }
    return fabric_endpoint_ended(endpoint, source->status ? source->status : -ECONNRESET, event);
}

static bool serve(struct rr_watch *watch, struct rr_event *event) {
    struct fabric_cq *cq = RR_CONTAINER(watch, struct fabric_cq, events_watch);
    struct fabric_event source;
    while (fabric_events_read(cq->domain->fabric, cq->events, &source)) {
        struct fabric_endpoint *endpoint = member_named(cq, source.subject);
        if (endpoint) {
            watch->hub->again = watch;
            return translate(endpoint, &source, event);
        }
    }
    return false;
}

static int choose_source(struct fabric_cq *cq, struct fabric_source **out) {
    const struct fabric_plan *plan = cq->domain->plan;
    bool spreads = plan->over_tcp && FI_VERSION_LT(fi_version(), FI_VERSION(1, 18));
    for (*out = cq->shared; *out; *out = (*out)->next_shared) {
        if (!spreads || (*out)->users < ENDPOINTS_PER_OLD_TCP_SOURCE) {
            return 0;
        }
    }
    struct fabric_source *source = malloc(sizeof *source);
    size_t depth = plan->abilities & RR_PINS_MEMORY ? cq->depth : SOFTWARE_SOURCE_DEPTH;
    int error = source ? fabric_source_open(source, cq->domain, depth) : -ENOMEM;
    if (error) {
        free(source);
        return error;
    }
    if (spreads && strcmp(plan->info->fabric_attr->prov_name, "tcp") == 0) {
        source->signal_fd = tcp_take_signal(source->fd);
    }
    source->next_shared = cq->shared;
    *out = cq->shared = source;
    return 0;
}

static int start(struct msg_endpoint *endpoint, struct fi_info *info) {
    struct fabric_cq *cq = endpoint->common.cq;
    struct fabric_source *source = NULL;
    int error = choose_source(cq, &source);
    if (!error && !cq->events) {
        cq->events_watch.serve = serve;
        error = fabric_events_open(cq->domain->fabric, &cq->events_watch, endpoint->common.hub,
                                   &cq->events);
    }
    if (error) {
        return error;
    }
    rr_list_append(&cq->members, &endpoint->member);
    return fabric_endpoint_start(&endpoint->common, info, source, &cq->events->fid);
}

static int msg_connect(struct fabric_endpoint *common, const uint8_t *data, size_t length) {
    struct fi_info *info = fi_dupinfo(common->plan->info);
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
        tcp_end_reads(common, &common->remote);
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

const struct fabric_style fabric_msg_style = {
    .listen = msg_listen,
    .listener_close = msg_listener_close,
    .create = msg_create,
    .connect = msg_connect,
    .accept = msg_accept,
    .reject = msg_reject,
    .stop = msg_stop,
    .close = msg_close,
};
