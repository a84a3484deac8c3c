/*
 * Unreliable datagrams. The endpoint's id is bound to its address and answers whoever asks for its
 * queue pair; asking another takes an id of its own.
 */
#include "verbs.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define BACKLOG 128
#define MAX_LOOKUPS 1024
#define MAX_PEERS 65536

/* How a completion's `source` holds what, with the header, leads back to the sender. */
#define SOURCE_LID_SHIFT 24
#define SOURCE_LEVEL_SHIFT 40
#define SOURCE_PATH_SHIFT 48
#define SOURCE_HAS_HEADER (1ULL << 56)

struct verbs_lookup {
    struct verbs_owner owner;
    struct rr_list node;
    struct rdma_cm_id *cm;
    uint64_t ticket;
};

int verbs_datagram_bind(struct verbs_endpoint *endpoint, struct rdma_event_channel *events,
                        const struct rr_address *address) {
    struct sockaddr_storage local;
    int error = rr_address_parse(address, &local);
    if (error) {
        return error;
    }
    if (rdma_create_id(events, &endpoint->cm, &endpoint->owner, RDMA_PS_UDP) != 0 ||
        rdma_bind_addr(endpoint->cm, (struct sockaddr *)&local) != 0) {
        return verbs_errno();
    }
    return endpoint->cm->verbs ? 0 : -EADDRNOTAVAIL; /* a wildcard has no device */
}

int verbs_datagram_start(struct verbs_endpoint *endpoint) {
    struct ibv_port_attr port;
    int error = ibv_query_port(endpoint->cm->verbs, endpoint->cm->port_num, &port);
    if (error || rdma_listen(endpoint->cm, BACKLOG) != 0) {
        return error ? -error : verbs_errno();
    }
    endpoint->base.max_transfer = 128U << port.active_mtu;
    endpoint->base.header_length = sizeof(struct ibv_grh);
    endpoint->base.number = endpoint->cm->qp->qp_num;
    endpoint->base.port = ntohs(rdma_get_src_port(endpoint->cm));
    return 0;
}

static int compare(const void *left, const void *right) {
    return memcmp(left, right, offsetof(struct verbs_peer, route));
}

static void free_peer(void *entry) {
    struct verbs_peer *peer = entry;
    (void)ibv_destroy_ah(peer->route);
    free(peer);
}

/* Returns the handle of a peer, which is kept until the endpoint closes; or an error. */
static int64_t peer_at(struct verbs_endpoint *endpoint, struct ibv_ah_attr *way, uint32_t number,
                       uint32_t key) {
    struct verbs_peer wanted = {
        .gid = way->grh.dgid,
        .lid = way->is_global ? 0 : way->dlid, /* on RoCE, mlx5 leaves junk in it */
        .number = number,
        .key = key};
    struct verbs_peer **found = tfind(&wanted, &endpoint->peers, compare);
    if (found) {
        return (intptr_t)*found;
    }
    struct verbs_peer *peer = endpoint->peer_count < MAX_PEERS ? malloc(sizeof *peer) : NULL;
    if (!peer) {
        return -ENOSPC;
    }
    *peer = wanted;
    errno = 0;
    peer->route = ibv_create_ah(endpoint->domain->pd, way);
    if (!peer->route) {
        int error = verbs_errno();
        free(peer);
        return error;
    }
    if (!tsearch(peer, &endpoint->peers, compare)) {
        free_peer(peer);
        return -ENOMEM;
    }
    endpoint->peer_count++;
    return (intptr_t)peer;
}

uint64_t verbs_datagram_source(const struct ibv_wc *entry) {
    return entry->src_qp | (uint64_t)entry->slid << SOURCE_LID_SHIFT |
           (uint64_t)entry->sl << SOURCE_LEVEL_SHIFT |
           (uint64_t)entry->dlid_path_bits << SOURCE_PATH_SHIFT |
           (entry->wc_flags & IBV_WC_GRH ? SOURCE_HAS_HEADER : 0);
}

int64_t verbs_peer_of_sender(struct rr_endpoint *base, uint64_t source, const uint8_t *header) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    struct ibv_wc entry = {.src_qp = source & ((1U << SOURCE_LID_SHIFT) - 1),
                           .slid = (uint16_t)(source >> SOURCE_LID_SHIFT),
                           .sl = (uint8_t)(source >> SOURCE_LEVEL_SHIFT),
                           .dlid_path_bits = (uint8_t)(source >> SOURCE_PATH_SHIFT),
                           .wc_flags = source & SOURCE_HAS_HEADER ? IBV_WC_GRH : 0};
    struct ibv_grh copy;
    memcpy(&copy, header, sizeof copy);
    struct ibv_ah_attr way;
    if (ibv_init_ah_from_wc(endpoint->cm->verbs, endpoint->cm->port_num, &entry, &copy, &way) !=
        0) {
        return -EHOSTUNREACH;
    }
    return peer_at(endpoint, &way, entry.src_qp, RDMA_UDP_QKEY);
}

static void end_lookup(struct verbs_endpoint *endpoint, struct verbs_lookup *lookup) {
    if (lookup->cm) {
        (void)rdma_destroy_id(lookup->cm);
    }
    endpoint->lookup_count--;
    free(lookup);
}

int64_t verbs_peer_find(struct rr_endpoint *base, const struct rr_address *address, uint64_t ticket,
                        int timeout_ms) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    struct sockaddr_storage remote;
    struct sockaddr_storage local;
    struct rr_address ours = {0};
    rr_address_print(rdma_get_local_addr(endpoint->cm), &ours);
    ours.port = 0;
    if (rr_address_parse(address, &remote) != 0 || rr_address_parse(&ours, &local) != 0) {
        return -EINVAL;
    }
    struct verbs_lookup *lookup =
        endpoint->lookup_count < MAX_LOOKUPS ? calloc(1, sizeof *lookup) : NULL;
    if (!lookup) {
        return -ENOSPC;
    }
    endpoint->lookup_count++;
    endpoint->timeout_ms = timeout_ms;
    lookup->owner = endpoint->owner;
    lookup->ticket = ticket;
    if (rdma_create_id(endpoint->cm->channel, &lookup->cm, &lookup->owner, RDMA_PS_UDP) != 0 ||
        rdma_resolve_addr(lookup->cm, (struct sockaddr *)&local, (struct sockaddr *)&remote,
                          timeout_ms) != 0) {
        int error = verbs_errno();
        end_lookup(endpoint, lookup);
        return error;
    }
    rr_list_init(&lookup->node);
    rr_list_append(&endpoint->lookups, &lookup->node);
    return 0;
}

/* Returns the peer's handle, an error, or 0 while there is more to wait for. */
static int64_t advance(struct verbs_endpoint *endpoint, struct rdma_cm_event *source) {
    struct rdma_conn_param ours = {.qp_num = endpoint->base.number};
    switch (source->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return rdma_resolve_route(source->id, endpoint->timeout_ms) == 0 ? 0 : verbs_errno();
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        return rdma_connect(source->id, &ours) == 0 ? 0 : verbs_errno();
    case RDMA_CM_EVENT_ESTABLISHED:
        return peer_at(endpoint, &source->param.ud.ah_attr, source->param.ud.qp_num,
                       source->param.ud.qkey);
    default:
        return source->status < 0 ? source->status : -ECONNREFUSED;
    }
}

bool verbs_datagram_serve(struct verbs_endpoint *endpoint, struct rdma_cm_event *source,
                          struct rr_event *event) {
    if (source->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        (void)rdma_accept(source->id, &(struct rdma_conn_param){.qp_num = endpoint->base.number});
        (void)rdma_destroy_id(source->id);
        return false;
    }
    if (source->id == endpoint->cm) {
        event->kind = RR_EVENT_ENDED;
        event->status = -ENODEV;
        return source->event == RDMA_CM_EVENT_DEVICE_REMOVAL;
    }
    struct verbs_lookup *lookup = source->id->context;
    int64_t outcome[] = {(int64_t)lookup->ticket, advance(endpoint, source)};
    if (outcome[1] == 0) {
        return false;
    }
    event->kind = RR_EVENT_PEER;
    event->data_length = sizeof outcome;
    memcpy(event->data, outcome, sizeof outcome);
    rr_list_remove(&lookup->node);
    end_lookup(endpoint, lookup);
    return true;
}

void verbs_datagram_free(struct verbs_endpoint *endpoint) {
    while (!rr_list_alone(&endpoint->lookups)) {
        end_lookup(endpoint,
                   RR_CONTAINER(rr_list_pop(&endpoint->lookups), struct verbs_lookup, node));
    }
    tdestroy(endpoint->peers, free_peer);
}
