/* The life of a reliable connection, through librdmacm. */
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The most that the fields hold; for receiver-not-ready it means "for ever". */
#define RETRIES 7

/* Time for a device to flush the shared receive that a queue pair was filling. */
#define STOP_ATTEMPTS 3
/* For a completion queue that is never empty. */
#define MAX_STOP_ATTEMPTS 1000

static struct verbs_endpoint *new_endpoint(void) {
    struct verbs_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint) {
        endpoint->base.transport = &rr_transport_table;
        endpoint->owner.endpoint = endpoint;
        endpoint->peer_reads_out = UINT8_MAX;
        endpoint->peer_reads_in = UINT8_MAX;
        rr_list_init(&endpoint->open_windows);
        rr_list_init(&endpoint->free_windows);
        rr_list_init(&endpoint->members);
        rr_list_init(&endpoint->member);
        rr_list_init(&endpoint->lookups);
        rr_list_init(&endpoint->unheard);
    }
    return endpoint;
}

struct verbs_endpoint *verbs_endpoint_requested(struct rdma_cm_id *cm,
                                                const struct rdma_conn_param *request) {
    struct verbs_endpoint *endpoint = new_endpoint();
    if (!endpoint) {
        (void)rdma_destroy_id(cm);
        return NULL;
    }
    endpoint->cm = cm;
    cm->context = &endpoint->owner;
    endpoint->unanswered = true;
    endpoint->kind = cm->qp_type == IBV_QPT_XRC_RECV ? RR_XRC : RR_RELIABLE;
    /* The event has these from our side: what we are asked to serve, and what we may issue. */
    endpoint->peer_reads_out = request->responder_resources;
    endpoint->peer_reads_in = request->initiator_depth;
    /* Left on the listener's channel, its events would be read by one poller as another adopts it.
     */
    endpoint->own_channel = rdma_create_event_channel();
    if (!endpoint->own_channel || rdma_migrate_id(cm, endpoint->own_channel) != 0) {
        verbs_endpoint_close(&endpoint->base);
        return NULL;
    }
    return endpoint;
}

int verbs_set_path(struct rdma_cm_id *cm, const struct rr_path *path) {
    uint8_t traffic_class = path->traffic_class - 1;
    uint8_t ack_timeout = path->ack_timeout;
    bool failed =
        (path->traffic_class &&
         rdma_set_option(cm, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &traffic_class, 1) != 0) ||
        (path->ack_timeout &&
         rdma_set_option(cm, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1) != 0);
    return failed ? verbs_errno() : 0;
}

int verbs_endpoint_adopt(struct rr_endpoint *base, struct rr_event_channel *channel, uint64_t id) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    base->id = endpoint->owner.id = id;
    if (rdma_migrate_id(endpoint->cm, ((struct verbs_channel *)channel)->events) != 0) {
        return verbs_errno();
    }
    rdma_destroy_event_channel(endpoint->own_channel);
    endpoint->own_channel = NULL;
    return 0;
}

int verbs_endpoint_resolve(struct rr_event_channel *channel, const struct rr_address *address,
                           uint64_t id, int timeout_ms, struct rr_endpoint **out) {
    struct sockaddr_storage peer;
    struct sockaddr_storage source;
    struct rr_address ours = {0};
    memcpy(ours.host, address->path.source, sizeof ours.host);
    int error = rr_address_parse(address, &peer);
    error = error || !ours.host[0] ? error : rr_address_parse(&ours, &source);
    if (error) {
        return error;
    }
    struct verbs_endpoint *endpoint = new_endpoint();
    if (!endpoint) {
        return -ENOMEM;
    }
    endpoint->base.id = endpoint->owner.id = id;
    endpoint->timeout_ms = timeout_ms;
    endpoint->kind = address->kind;
    struct rdma_event_channel *events = ((struct verbs_channel *)channel)->events;
    if (address->kind == RR_XRC) {
        struct sockaddr_storage any = {.ss_family = peer.ss_family};
        error =
            verbs_xrc_create_id(events, &any, IBV_QPT_XRC_SEND, &endpoint->owner, &endpoint->cm);
    } else if (rdma_create_id(events, &endpoint->cm, &endpoint->owner, RDMA_PS_TCP) != 0) {
        error = verbs_errno();
    }
    error = error ? error : verbs_set_path(endpoint->cm, &address->path);
    if (!error && rdma_resolve_addr(endpoint->cm, ours.host[0] ? (struct sockaddr *)&source : NULL,
                                    (struct sockaddr *)&peer, timeout_ms) != 0) {
        error = verbs_errno();
    }
    if (error) {
        verbs_endpoint_close(&endpoint->base);
        return error;
    }
    *out = &endpoint->base;
    return 0;
}

int verbs_endpoint_create(struct rr_event_channel *channel, const struct rr_address *address,
                          uint64_t id, struct rr_event *event) {
    struct verbs_endpoint *endpoint = new_endpoint();
    if (!endpoint) {
        return -ENOMEM;
    }
    endpoint->base.id = endpoint->owner.id = id;
    endpoint->kind = address->kind;
    if (address->kind == RR_DATAGRAMS) {
        int error =
            verbs_datagram_bind(endpoint, ((struct verbs_channel *)channel)->events, address);
        if (error) {
            verbs_endpoint_close(&endpoint->base);
            return error;
        }
        (void)snprintf(event->device, sizeof event->device, "%s",
                       ibv_get_device_name(endpoint->cm->verbs->device));
    }
    event->endpoint = &endpoint->base;
    return 0;
}

static struct rdma_conn_param parameters(const struct verbs_endpoint *endpoint, const uint8_t *data,
                                         size_t length) {
    return (struct rdma_conn_param){
        .private_data = length > 0 ? data : NULL,
        .private_data_len = length,
        .responder_resources = verbs_min(endpoint->domain->max_reads_in, endpoint->peer_reads_out),
        .initiator_depth = verbs_min(endpoint->domain->max_reads_out, endpoint->peer_reads_in),
        .retry_count = RETRIES,
        .rnr_retry_count = RETRIES,
    };
}

int verbs_endpoint_connect(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    struct rdma_conn_param offer = parameters(endpoint, data, length);
    return rdma_connect(endpoint->cm, &offer) == 0 ? 0 : verbs_errno();
}

int verbs_endpoint_ready(struct verbs_endpoint *endpoint) {
    static const enum ibv_qp_state states[] = {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS};
    if (!endpoint->unanswered || endpoint->ready_early) {
        return 0;
    }
    struct rdma_conn_param answer = parameters(endpoint, NULL, 0);
    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        struct ibv_qp_attr attributes = {.qp_state = states[i]};
        int mask = 0;
        if (rdma_init_qp_attr(endpoint->cm, &attributes, &mask) != 0) {
            return verbs_errno();
        }
        attributes.max_dest_rd_atomic = answer.responder_resources;
        attributes.max_rd_atomic = answer.initiator_depth;
        int error = ibv_modify_qp(endpoint->cm->qp, &attributes, mask);
        if (error) {
            return -error;
        }
    }
    endpoint->ready_early = true;
    return 0;
}

int verbs_endpoint_accept(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    uint8_t numbered[sizeof(uint32_t) + RR_MAX_PRIVATE_DATA];
    if (endpoint->kind == RR_XRC) {
        uint32_t number = htonl(endpoint->xrc_number);
        memcpy(numbered, &number, sizeof number);
        memcpy(&numbered[sizeof number], data, length);
        data = numbered;
        length += sizeof number;
    }
    struct rdma_conn_param answer = parameters(endpoint, data, length);
    /* librdmacm leaves a queue pair's state alone only if it is given just its number. */
    struct ibv_qp *qp = endpoint->cm->qp;
    answer.qp_num = qp->qp_num;
    answer.srq = qp->srq != NULL;
    endpoint->cm->qp = endpoint->ready_early ? NULL : qp;
    int error = rdma_accept(endpoint->cm, &answer) == 0 ? 0 : verbs_errno();
    endpoint->cm->qp = qp;
    if (error) {
        return error;
    }
    endpoint->unanswered = false;
    verbs_qp_tune(endpoint); /* the peer may send before we hear that we are connected */
    return 0;
}

int verbs_endpoint_reject(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    endpoint->unanswered = false;
    return rdma_reject(endpoint->cm, length > 0 ? data : NULL, length) == 0 ? 0 : verbs_errno();
}

/* Destroying a queue pair can drop its entries that are not polled, and so lose shared receives. */
static bool may_hold_receives(struct verbs_endpoint *endpoint) {
    if (rr_list_alone(&endpoint->member)) {
        return false;
    }
    uint64_t emptyings = endpoint->shared->cq->emptyings;
    if (++endpoint->stop_attempts < STOP_ATTEMPTS) {
        endpoint->emptyings_at_stop = emptyings;
    }
    return emptyings == endpoint->emptyings_at_stop && endpoint->stop_attempts < MAX_STOP_ATTEMPTS;
}

int verbs_endpoint_stop(struct rr_endpoint *base) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    if (endpoint->unanswered) {
        (void)verbs_endpoint_reject(base, NULL, 0);
    } else if (endpoint->cm && endpoint->cm->qp && !endpoint->stopped &&
               endpoint->kind != RR_DATAGRAMS) {
        /* Fails if we never connected, having put the queue pair in error all the same. */
        (void)rdma_disconnect(endpoint->cm);
    }
    endpoint->stopped = true;
    if (may_hold_receives(endpoint)) {
        return -EINPROGRESS;
    }
    return !rr_list_alone(&endpoint->members) ? -EBUSY : 0;
}

void verbs_endpoint_close(struct rr_endpoint *base) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    (void)verbs_endpoint_stop(base);
    verbs_qp_close(endpoint);
    if (endpoint->cm) {
        (void)rdma_destroy_id(endpoint->cm);
    }
    if (endpoint->own_channel) {
        rdma_destroy_event_channel(endpoint->own_channel);
    }
    free(endpoint);
}
