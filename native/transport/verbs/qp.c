/* Creates a queue pair with as many capabilities as the device and its library turn out to allow.
 */
#include "verbs.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TRANSFER (1UL << 30)
#define MAX_WINDOW (1UL << 30) /* mlx5 refuses one over 2 GiB */

/* 0.64 ms. librdmacm leaves the code at 0, which means 655 ms. */
#define RNR_TIMER 12
/* Two codes more is twice the time. This is 328 ms. */
#define MAX_RNR_TIMER 30

/* The most with which a place in Soft-RoCE's send queue takes 256 bytes, and not 512. */
#define SOFT_ROCE_NARROW_INLINE 48

static uint64_t send_operations(uint32_t capabilities) {
    uint64_t operations =
        IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ;
    if (capabilities & RR_CAN_WRITE_IMMEDIATE) {
        operations |= IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
    }
    if (capabilities & RR_CAN_ATOMIC) {
        operations |= IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    }
    if ((capabilities & RR_CAN_WINDOW) && !(capabilities & RR_KEYS_BY_REGISTRATION)) {
        operations |= IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV;
    }
    if (capabilities & RR_CAN_ATOMIC_WRITE) {
        operations |= VERBS_OP_ATOMIC_WRITE;
    }
    return capabilities & RR_CAN_FLUSH ? operations | VERBS_OP_FLUSH : operations;
}

static struct ibv_qp_init_attr_ex attributes_of(const struct verbs_domain *domain,
                                                struct ibv_cq *cq, uint32_t capabilities) {
    struct ibv_qp_init_attr_ex attributes = {
        .send_cq = cq,
        .recv_cq = cq,
        /* One spare: Soft-RoCE can report a send before it frees its place in the queue. */
        .cap = {.max_send_wr = 1,
                .max_recv_wr = 1,
                .max_send_sge = domain->max_segments,
                .max_recv_sge = domain->max_segments},
        .qp_type = IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = domain->pd,
    };
    if (capabilities & RR_BATCH_API) {
        attributes.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
        attributes.send_ops_flags = send_operations(capabilities);
    }
    return attributes;
}

static int create(struct verbs_endpoint *endpoint, const struct rr_endpoint_config *config,
                  uint32_t capabilities, uint32_t max_inline) {
    struct ibv_qp_init_attr_ex attributes =
        attributes_of(endpoint->domain, endpoint->cq->cq, capabilities);
    attributes.cap.max_send_wr +=
        config->send_depth + (endpoint->domain->soft_iwarp ? VERBS_NUDGES : 0);
    attributes.cap.max_recv_wr += config->receive_depth;
    if (config->masked & RR_WIDE_WORK) {
        attributes.cap.max_send_sge = capabilities & RR_ONE_SEGMENT ? 1 : 2;
        attributes.cap.max_recv_sge = 1;
        if (endpoint->domain->soft_roce) {
            max_inline = verbs_min(max_inline, SOFT_ROCE_NARROW_INLINE);
        }
    }
    attributes.cap.max_inline_data = max_inline;
    attributes.qp_type = endpoint->cm->qp_type;
    if (endpoint->shared || endpoint->kind == RR_XRC) {
        attributes.cap.max_recv_wr = 0;
        attributes.cap.max_recv_sge = 0;
    }
    if (endpoint->shared) {
        attributes.srq = endpoint->shared->srq;
        attributes.recv_cq = endpoint->shared->cq->cq;
    }
    errno = 0;
    if (rdma_create_qp_ex(endpoint->cm, &attributes) != 0) {
        return verbs_errno();
    }
    endpoint->qp_ex = capabilities & RR_BATCH_API ? ibv_qp_to_qp_ex(endpoint->cm->qp) : NULL;
    if ((capabilities & RR_BATCH_API) && !endpoint->qp_ex) {
        rdma_destroy_qp(endpoint->cm);
        return -EOPNOTSUPP;
    }
    endpoint->base.capabilities = capabilities;
    endpoint->base.max_inline = max_inline;
    return 0;
}

/*
 * What the device advertises proves nothing: rdma-core 44 refuses a queue pair with flush on one
 * that has it. Nor can the inline limit be queried. So both are found by asking for less and less.
 */
static const uint32_t given_up[] = {0, RR_CAN_FLUSH, RR_CAN_FLUSH | RR_CAN_ATOMIC_WRITE,
                                    RR_BATCH_API};

static const uint32_t inline_limits[] = {VERBS_MAX_INLINE, 96, 48, 0};

static uint32_t without(uint32_t capabilities, uint32_t lacking) {
    capabilities &= ~lacking;
    return capabilities & RR_BATCH_API ? capabilities
                                       : capabilities & ~(RR_CAN_FLUSH | RR_CAN_ATOMIC_WRITE);
}

/* A deep queue may leave less room for inline data than the probe found. */
static int create_best(struct verbs_endpoint *endpoint, const struct rr_endpoint_config *config) {
    uint32_t capabilities = without(config->domain->capabilities, config->masked);
    if (endpoint->kind != RR_RELIABLE) {
        capabilities = (capabilities & RR_CAN_SEND_IMMEDIATE) |
                       (endpoint->kind == RR_XRC ? RR_NO_RECEIVES : 0);
    }
    int error = -EINVAL;
    for (size_t i = 0;
         error && error != -ENOMEM && i < sizeof inline_limits / sizeof *inline_limits; i++) {
        if (inline_limits[i] <= endpoint->domain->max_inline) {
            error = create(endpoint, config, capabilities, inline_limits[i]);
        }
    }
    return error;
}

static int try_creating(const struct verbs_domain *domain, struct ibv_qp_init_attr_ex attributes) {
    errno = 0;
    struct ibv_qp *qp = ibv_create_qp_ex(domain->context, &attributes);
    if (!qp) {
        return verbs_errno();
    }
    (void)ibv_destroy_qp(qp);
    return 0;
}

static int probe_with(struct verbs_domain *domain, struct ibv_cq *cq, uint32_t capabilities) {
    struct ibv_qp_init_attr_ex attributes = attributes_of(domain, cq, capabilities);
    int error = -EINVAL;
    for (size_t i = 0;
         error && error != -ENOMEM && i < sizeof inline_limits / sizeof *inline_limits; i++) {
        attributes.cap.max_inline_data = verbs_min(inline_limits[i], domain->max_inline);
        error = try_creating(domain, attributes);
    }
    if (error) {
        return error;
    }
    domain->max_inline = attributes.cap.max_inline_data;
    /* The limit that a device tells is the lesser of those of its two queues. */
    attributes.cap.max_send_sge = 2;
    bool gathers = domain->max_segments > 1 || try_creating(domain, attributes) == 0;
    domain->base.capabilities = capabilities | (gathers ? 0 : RR_ONE_SEGMENT);
    return 0;
}

int verbs_qp_probe(struct verbs_domain *domain) {
    errno = 0;
    struct ibv_cq *cq = ibv_create_cq(domain->context, 2, NULL, NULL, 0);
    if (!cq) {
        return verbs_errno();
    }
    int error = -EINVAL;
    for (size_t i = 0; error && error != -ENOMEM && i < sizeof given_up / sizeof *given_up; i++) {
        error = probe_with(domain, cq, without(domain->base.capabilities, given_up[i]));
    }
    (void)ibv_destroy_cq(cq);
    return error;
}

static int create_receive_queue(struct verbs_endpoint *endpoint, uint32_t depth) {
    endpoint->base.max_segments = endpoint->domain->max_shared_segments;
    endpoint->shared_depth = depth;
    struct ibv_srq_init_attr attributes = {
        .attr = {.max_wr = depth + 1, .max_sge = endpoint->base.max_segments}};
    errno = EOPNOTSUPP;
    endpoint->srq =
        endpoint->base.max_segments > 0 ? ibv_create_srq(endpoint->domain->pd, &attributes) : NULL;
    return endpoint->srq ? 0 : verbs_errno();
}

static int compare_numbers(const void *a, const void *b) { return memcmp(a, b, sizeof(uint32_t)); }

uint64_t verbs_qp_member(const struct verbs_endpoint *queue, uint32_t number) {
    uint32_t **found = tfind(&number, &queue->numbered, compare_numbers);
    return found ? RR_CONTAINER(*found, struct verbs_endpoint, number)->base.id : 0;
}

static int join(struct verbs_endpoint *member) {
    member->number = member->cm->qp->qp_num;
    if (!tsearch(&member->number, &member->shared->numbered, compare_numbers)) {
        return -ENOMEM;
    }
    rr_list_append(&member->shared->members, &member->member);
    member->shared->member_count++;
    return 0;
}

static void leave(struct verbs_endpoint *member) {
    if (!rr_list_alone(&member->member)) {
        (void)tdelete(&member->number, &member->shared->numbered, compare_numbers);
        rr_list_remove(&member->member);
        member->shared->member_count--;
    }
}

static int create_queues(struct verbs_endpoint *endpoint, const struct rr_endpoint_config *config) {
    if (endpoint->kind == RR_RECEIVE_QUEUE) {
        return create_receive_queue(endpoint, config->receive_depth);
    }
    if (endpoint->cm->qp_type == IBV_QPT_XRC_RECV) {
        return verbs_xrc_open_receiver(endpoint, config->receive_depth);
    }
    int error = create_best(endpoint, config);
    error = error || !endpoint->shared ? error : join(endpoint);
    return error || endpoint->kind != RR_DATAGRAMS ? error : verbs_datagram_start(endpoint);
}

/* On RoCE a server takes the client's MTU unchecked. InfiniBand and iWARP find the path's. */
static uint32_t mtu_of(const struct rdma_cm_id *cm) {
    struct ibv_port_attr port = {0};
    bool on_roce = cm->verbs->device->transport_type == IBV_TRANSPORT_IB &&
                   ibv_query_port(cm->verbs, cm->port_num, &port) == 0 &&
                   port.link_layer == IBV_LINK_LAYER_ETHERNET;
    return on_roce ? 128U << port.active_mtu : 0;
}

int verbs_qp_open(struct rr_endpoint *base, const struct rr_endpoint_config *config) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    endpoint->shared = verbs_endpoint_of(config->receive_queue);
    endpoint->domain = (struct verbs_domain *)config->domain;
    if (endpoint->cm && endpoint->cm->verbs != endpoint->domain->context) {
        return -ENODEV; /* the device has been reset, and this domain is from before */
    }
    base->mtu = endpoint->cm ? mtu_of(endpoint->cm) : 0;
    base->max_transfer = MAX_TRANSFER;
    base->max_window = MAX_WINDOW;
    base->max_segments = endpoint->domain->max_segments;
    base->max_read_segments = endpoint->domain->max_read_segments;
    uint32_t capacity = 1;
    while (capacity < config->send_depth) {
        capacity *= 2;
    }
    endpoint->context_mask = capacity - 1;
    endpoint->contexts = malloc(capacity * sizeof *endpoint->contexts);
    bool disorderly = endpoint->domain->soft_iwarp;
    endpoint->done = disorderly ? calloc(capacity, sizeof *endpoint->done) : NULL;
    if (!endpoint->contexts || (disorderly && !endpoint->done)) {
        return -ENOMEM;
    }
    int error = verbs_cq_join((struct verbs_cq *)config->cq, endpoint);
    return error ? error : create_queues(endpoint, config);
}

/*
 * The more members there are to each shared receive, the longer a sender that found none waits. On
 * Soft-RoCE its tries take the CPU from the poller that would post one.
 */
static uint8_t rnr_timer_of(const struct verbs_endpoint *endpoint) {
    const struct verbs_endpoint *queue = endpoint->shared;
    uint32_t code = RNR_TIMER;
    for (uint32_t crowd = queue ? queue->member_count / (queue->shared_depth + 1) : 0; crowd > 0;
         crowd /= 2) {
        code += endpoint->domain->soft_roce ? 3 : 2;
    }
    return verbs_min(code, MAX_RNR_TIMER);
}

static void set_rnr_timer(const struct verbs_endpoint *endpoint) {
    struct ibv_qp_attr attributes = {.min_rnr_timer = rnr_timer_of(endpoint)};
    /* iWARP has no such timer, and refuses. */
    if (endpoint->cm->qp) {
        (void)ibv_modify_qp(endpoint->cm->qp, &attributes, IBV_QP_MIN_RNR_TIMER);
    }
}

void verbs_qp_tune(struct verbs_endpoint *endpoint) {
    set_rnr_timer(endpoint);
    /* And one other member in turn, so that no timer is for less than half of the crowd. */
    if (!rr_list_alone(&endpoint->member)) {
        struct rr_list *members = &endpoint->shared->members;
        struct rr_list *stalest = rr_list_pop(members);
        rr_list_append(members, stalest);
        set_rnr_timer(RR_CONTAINER(stalest, struct verbs_endpoint, member));
    }
}

void verbs_qp_close(struct verbs_endpoint *endpoint) {
    /* Windows first: a queue pair cannot be destroyed while a type 2A window is bound to it. */
    verbs_windows_free(endpoint);
    if (endpoint->cm && endpoint->cm->qp) {
        rdma_destroy_qp(endpoint->cm);
    }
    leave(endpoint);
    while (!rr_list_alone(&endpoint->members)) {
        leave(RR_CONTAINER(endpoint->members.next, struct verbs_endpoint, member));
    }
    if (endpoint->srq) {
        (void)ibv_destroy_srq(endpoint->srq);
    }
    if (endpoint->xrc_domain) {
        (void)ibv_close_xrcd(endpoint->xrc_domain);
    }
    verbs_datagram_free(endpoint);
    verbs_cq_leave(endpoint);
    free(endpoint->contexts);
    free(endpoint->done);
}
