/* Turns librdmacm's events into ours. */
#include "verbs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_EVENTS_PER_POLL 64

/* InfiniBand's reason for a rejection that came from the application, not from its kernel. */
#define REJECTED_BY_CONSUMER 28

int verbs_set_nonblocking(int fd) {
    int flags = fcntl(fd, F_GETFL);
    return flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) != 0 ? -errno : 0;
}

int verbs_channel_open(struct rr_event_channel **out) {
    struct verbs_channel *channel = calloc(1, sizeof *channel);
    if (!channel) {
        return -ENOMEM;
    }
    channel->events = rdma_create_event_channel();
    int error = channel->events ? verbs_set_nonblocking(channel->events->fd) : verbs_errno();
    if (error || !channel->events) {
        verbs_channel_close(&channel->base);
        return error;
    }
    channel->base =
        (struct rr_event_channel){.transport = &rr_transport_table, .fd = channel->events->fd};
    *out = &channel->base;
    return 0;
}

void verbs_channel_close(struct rr_event_channel *base) {
    struct verbs_channel *channel = (struct verbs_channel *)base;
    if (channel->events) {
        rdma_destroy_event_channel(channel->events);
    }
    free(channel);
}

static void describe_route(struct rdma_cm_id *cm, struct rr_event *event) {
    (void)snprintf(event->device, sizeof event->device, "%s",
                   ibv_get_device_name(cm->verbs->device));
    rr_address_print(rdma_get_peer_addr(cm), &event->peer);
}

static bool ended(struct rr_event *event, int status) {
    event->kind = RR_EVENT_ENDED;
    event->status = status;
    return true;
}

static bool rejected(const struct rdma_cm_event *source, struct rr_event *event) {
    /* iWARP gives an errno instead, and only private data shows that an application answered. */
    if (source->status == REJECTED_BY_CONSUMER || (source->status < 0 && event->data_length > 0)) {
        event->kind = RR_EVENT_REJECTED;
        return true;
    }
    return ended(event, -ECONNREFUSED);
}

static void take_xrc_number(struct verbs_endpoint *endpoint, struct rr_event *event) {
    uint32_t number = 0;
    if (endpoint->cm->qp_type == IBV_QPT_XRC_SEND && event->data_length >= sizeof number) {
        memcpy(&number, event->data, sizeof number);
        endpoint->xrc_number = ntohl(number);
        event->data_length -= sizeof number;
        memmove(event->data, &event->data[sizeof number], event->data_length);
    }
}

static bool translate(const struct rdma_cm_event *source, struct verbs_endpoint *endpoint,
                      struct rr_event *event) {
    switch (source->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return rdma_resolve_route(source->id, endpoint->timeout_ms) != 0 &&
               ended(event, verbs_errno());
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        if (verbs_port_is_taken(source->id)) {
            return ended(event, -EADDRINUSE);
        }
        event->kind = RR_EVENT_RESOLVED;
        describe_route(source->id, event);
        return true;
    case RDMA_CM_EVENT_ESTABLISHED:
        verbs_qp_tune(endpoint);
        take_xrc_number(endpoint, event);
        if (endpoint->domain->soft_iwarp && endpoint->timeout_ms > 0) { /* only a client has one */
            verbs_nudges_start(endpoint);
        }
        event->kind = RR_EVENT_CONNECTED;
        return true;
    case RDMA_CM_EVENT_REJECTED:
        return rejected(source, event);
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
    case RDMA_CM_EVENT_UNREACHABLE:
    case RDMA_CM_EVENT_CONNECT_ERROR:
        return ended(event, source->status < 0 ? source->status : -EHOSTUNREACH);
    case RDMA_CM_EVENT_DISCONNECTED:
        return ended(event, -ECONNRESET);
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
        return ended(event, -ENODEV);
    case RDMA_CM_EVENT_ADDR_CHANGE: /* a bond has failed over */
        return ended(event, -EADDRNOTAVAIL);
    default:
        return false;
    }
}

static bool serve(struct rdma_cm_event *source, struct rr_event *event) {
    /* A request's id starts with the context of its listener. */
    const struct verbs_owner *owner = source->id->context;
    event->id = owner->id;
    event->data_length = source->param.conn.private_data ? source->param.conn.private_data_len : 0;
    if (event->data_length > 0) {
        memcpy(event->data, source->param.conn.private_data, event->data_length);
    }
    /* Destroying or moving an id waits until its events are acknowledged. */
    struct rdma_cm_event copy = *source;
    (void)rdma_ack_cm_event(source);

    if (owner->endpoint) {
        return owner->endpoint->kind == RR_DATAGRAMS
                   ? verbs_datagram_serve(owner->endpoint, &copy, event)
                   : translate(&copy, owner->endpoint, event);
    }
    if (copy.event == RDMA_CM_EVENT_DEVICE_REMOVAL || copy.event == RDMA_CM_EVENT_ADDR_CHANGE) {
        return ended(event, copy.event == RDMA_CM_EVENT_ADDR_CHANGE ? -EADDRNOTAVAIL : -ENODEV);
    }
    if (copy.event != RDMA_CM_EVENT_CONNECT_REQUEST) {
        return false;
    }
    /* A request inherits none of it; its traffic class is the client's. */
    (void)verbs_set_path(copy.id, &(struct rr_path){.ack_timeout = owner->ack_timeout});
    describe_route(copy.id, event);
    event->kind = RR_EVENT_REQUEST;
    event->endpoint = (struct rr_endpoint *)verbs_endpoint_requested(copy.id, &copy.param.conn);
    return event->endpoint != NULL;
}

int verbs_channel_poll(struct rr_event_channel *base, struct rr_event *event) {
    struct rdma_event_channel *events = ((struct verbs_channel *)base)->events;
    struct rdma_cm_event *source = NULL;
    for (int i = 0; i < MAX_EVENTS_PER_POLL && rdma_get_cm_event(events, &source) == 0; i++) {
        if (serve(source, event)) {
            return 1;
        }
    }
    return 0;
}
