/* Work records into work requests, through ibv_post_send or, for what only that has, ibv_wr_*.
 */
#include "verbs.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

/* Requests chained into one call, and so into one ring of the device's doorbell. */
#define CHAIN 32

/* The two entries that newer libraries add to ibv_qp_ex, after wr_abort. */
struct newer_operations {
    void (*atomic_write)(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, const void *value);
    void (*flush)(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, size_t length, uint8_t type,
                  uint8_t level);
};

/* Only for a queue pair that was created with the operation, which proves that the entry exists. */
static const struct newer_operations *newer(const struct ibv_qp_ex *qp) {
    return (const void *)((const char *)qp + offsetof(struct ibv_qp_ex, wr_abort) +
                          sizeof qp->wr_abort);
}

/* Empty segments are left out: to some devices a length of 0 means 2 GiB. */
static int to_list(const struct rr_wr *work, struct ibv_sge *list) {
    list[0] = (struct ibv_sge){0}; /* Intel's and Alibaba's drivers read it whatever the count. */
    int count = 0;
    for (unsigned i = 0; i < work->segment_count; i++) {
        const struct rr_sge *segment = &work->segments[i];
        const struct verbs_registration *registration = (const void *)segment->registration;
        if (segment->length > 0) {
            list[count++] = (struct ibv_sge){.addr = (uintptr_t)segment->address,
                                             .length = segment->length,
                                             .lkey = registration ? registration->mr->lkey : 0};
        }
    }
    return count;
}

static bool goes_inline(const struct verbs_endpoint *endpoint, const struct rr_wr *work) {
    const struct rr_sge *first = work->segments;
    if (work->flags & RR_INLINE) {
        return rr_wr_length(work) > 0;
    }
    return (work->opcode == RR_SEND || work->opcode == RR_WRITE) && work->segment_count == 1 &&
           first->length > 0 && first->length <= endpoint->base.max_inline &&
           !((const struct verbs_registration *)first->registration)->on_gpu;
}

static uint64_t next_send_id(struct verbs_endpoint *endpoint, const struct rr_wr *work) {
    endpoint->contexts[endpoint->sends_posted & endpoint->context_mask] = work->context;
    return endpoint->slot_tag | endpoint->sends_posted++;
}

/* The last of a run of requests stands for all. `next` follows it in the chain, or is NULL. */
static unsigned send_flags(const struct verbs_endpoint *endpoint, const struct rr_wr *work,
                           const struct rr_wr *next) {
    bool last = !(work->flags & RR_UNSIGNALLED) && (!next || (next->flags & RR_UNSIGNALLED));
    /* Soft-iWARP lends TCP the pages of work that is not signalled, for longer than we keep them.
     */
    bool signalled = last || endpoint->domain->soft_iwarp;
    return (signalled ? IBV_SEND_SIGNALED : 0U) |
           (goes_inline(endpoint, work) ? IBV_SEND_INLINE : 0U);
}

/* Starts a request, and returns whether its data must follow. */
static bool start_extended(struct ibv_qp_ex *qp, const struct rr_wr *work) {
    uint32_t key = work->remote_key;
    bool immediate = work->flags & RR_IMMEDIATE;
    const struct verbs_window *window = (const struct verbs_window *)work->window;
    switch (work->opcode) {
    case RR_SEND:
        immediate ? ibv_wr_send_imm(qp, htonl(work->immediate)) : ibv_wr_send(qp);
        return true;
    case RR_WRITE:
        immediate ? ibv_wr_rdma_write_imm(qp, key, work->remote_address, htonl(work->immediate))
                  : ibv_wr_rdma_write(qp, key, work->remote_address);
        return true;
    case RR_READ:
        ibv_wr_rdma_read(qp, key, work->remote_address);
        return true;
    case RR_FETCH_ADD:
        ibv_wr_atomic_fetch_add(qp, key, work->remote_address, work->operand);
        return true;
    case RR_COMPARE_SWAP:
        ibv_wr_atomic_cmp_swp(qp, key, work->remote_address, work->compare, work->operand);
        return true;
    case RR_ATOMIC_WRITE:
        newer(qp)->atomic_write(qp, key, work->remote_address, &work->operand);
        return false;
    case RR_FLUSH:
        newer(qp)->flush(qp, key, work->remote_address, work->operand,
                         work->flags & RR_PERSISTENT ? VERBS_FLUSH_PERSISTENT : VERBS_FLUSH_GLOBAL,
                         work->flags & RR_WHOLE_REGION ? VERBS_FLUSH_REGION : VERBS_FLUSH_RANGE);
        return false;
    case RR_BIND:
        ibv_wr_bind_mw(qp, window->mw, window->base.key, &window->binding);
        return false;
    default:
        ibv_wr_local_inv(qp, window->base.key);
        return false;
    }
}

static int post_extended(struct verbs_endpoint *endpoint, const struct rr_wr **chain, int count) {
    struct ibv_qp_ex *qp = endpoint->qp_ex;
    ibv_wr_start(qp);
    for (int i = 0; i < count; i++) {
        const struct rr_wr *work = chain[i];
        qp->wr_id = next_send_id(endpoint, work);
        qp->wr_flags = send_flags(endpoint, work, i == count - 1 ? NULL : chain[i + 1]);
        if (!start_extended(qp, work)) {
            continue;
        }
        if (goes_inline(endpoint, work)) {
            ibv_wr_set_inline_data(qp, work->segments[0].address, work->segments[0].length);
        } else {
            struct ibv_sge list[RR_MAX_SEGMENTS];
            ibv_wr_set_sge_list(qp, to_list(work, list), list);
        }
    }
    return -abs(ibv_wr_complete(qp));
}

static void describe_classic(const struct rr_wr *work, struct ibv_send_wr *request) {
    bool immediate = work->flags & RR_IMMEDIATE;
    bool adds = work->opcode == RR_FETCH_ADD;
    const struct verbs_window *window = (const struct verbs_window *)work->window;
    request->imm_data = htonl(work->immediate);
    request->wr.rdma.remote_addr = work->remote_address;
    request->wr.rdma.rkey = work->remote_key;
    switch (work->opcode) {
    case RR_SEND:
        request->opcode = immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
        break;
    case RR_WRITE:
        request->opcode = immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
        break;
    case RR_READ:
        request->opcode = IBV_WR_RDMA_READ;
        break;
    case RR_FETCH_ADD:
    case RR_COMPARE_SWAP:
        request->opcode = adds ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP;
        request->wr.atomic.remote_addr = work->remote_address;
        request->wr.atomic.rkey = work->remote_key;
        request->wr.atomic.compare_add = adds ? work->operand : work->compare;
        request->wr.atomic.swap = work->operand;
        break;
    case RR_BIND:
        request->opcode = IBV_WR_BIND_MW;
        request->imm_data = 0;
        request->bind_mw.mw = window->mw;
        request->bind_mw.rkey = window->base.key;
        request->bind_mw.bind_info = window->binding;
        break;
    default:
        request->opcode = IBV_WR_LOCAL_INV;
        request->invalidate_rkey = window->base.key;
        break;
    }
}

static void address(const struct verbs_endpoint *endpoint, const struct rr_wr *work,
                    struct ibv_send_wr *request) {
    request->qp_type.xrc.remote_srqn = endpoint->xrc_number;
    if (endpoint->kind == RR_DATAGRAMS) {
        const struct verbs_peer *peer =
            (const void *)(uintptr_t)work->peer; // NOLINT(performance-no-int-to-ptr)
        request->wr.ud.ah = peer->route;
        request->wr.ud.remote_qpn = peer->number;
        request->wr.ud.remote_qkey = peer->key;
    }
}

/* Before rdma-core 44, Intel's driver sends only the first segment of inline data. */
static void join(struct ibv_send_wr *request, uint8_t *joined) {
    uint32_t length = 0;
    for (int i = 0; i < request->num_sge; i++) {
        const void *bytes =
            (const void *)(uintptr_t)request->sg_list[i].addr; // NOLINT(performance-no-int-to-ptr)
        memcpy(&joined[length], bytes, request->sg_list[i].length);
        length += request->sg_list[i].length;
    }
    request->sg_list[0] = (struct ibv_sge){.addr = (uintptr_t)joined, .length = length};
    request->num_sge = 1;
}

static int post_classic(struct verbs_endpoint *endpoint, const struct rr_wr **chain, int count) {
    struct ibv_send_wr requests[CHAIN];
    struct ibv_sge lists[CHAIN][RR_MAX_SEGMENTS];
    uint8_t joined[CHAIN][VERBS_MAX_INLINE];
    for (int i = 0; i < count; i++) {
        bool last = i == count - 1;
        requests[i] = (struct ibv_send_wr){
            .wr_id = next_send_id(endpoint, chain[i]),
            .next = last ? NULL : &requests[i + 1],
            .sg_list = lists[i],
            .num_sge = to_list(chain[i], lists[i]),
            .send_flags = send_flags(endpoint, chain[i], last ? NULL : chain[i + 1])};
        if ((requests[i].send_flags & IBV_SEND_INLINE) && requests[i].num_sge > 1) {
            join(&requests[i], joined[i]);
        }
        describe_classic(chain[i], &requests[i]);
        address(endpoint, chain[i], &requests[i]);
    }
    struct ibv_send_wr *refused = NULL;
    return -abs(ibv_post_send(endpoint->cm->qp, requests, &refused));
}

/* Before rdma-core 64, Soft-RoCE's ibv_wr_set_sge_list takes every segment to be as long as the
 * first.
 */
static bool goes_extended(const struct verbs_endpoint *endpoint, const struct rr_wr *work) {
    return endpoint->qp_ex && work->segment_count <= 1;
}

/* Before rdma-core 50, Broadcom's driver gives an empty request the length of the one before it. */
static bool starts_chain(const struct verbs_endpoint *endpoint, const struct rr_wr *work,
                         const struct rr_wr *first) {
    bool empty = work->opcode != RR_RECEIVE && work->opcode <= RR_READ && rr_wr_length(work) == 0;
    return empty || goes_extended(endpoint, work) != goes_extended(endpoint, first);
}

static int post_sends(struct verbs_endpoint *endpoint, const struct rr_wr **chain, int count) {
    int error = goes_extended(endpoint, chain[0]) ? post_extended(endpoint, chain, count)
                                                  : post_classic(endpoint, chain, count);
    for (int i = 0; i < count; i++) {
        if (chain[i]->opcode == RR_BIND) {
            /* Providers name a window by its current key, which is the caller's to keep up. */
            struct verbs_window *window = (struct verbs_window *)chain[i]->window;
            window->mw->rkey = window->base.key;
        }
    }
    return error;
}

static int post_receives(struct verbs_endpoint *endpoint, const struct rr_wr **chain, int count) {
    struct ibv_recv_wr requests[CHAIN];
    struct ibv_sge lists[CHAIN][RR_MAX_SEGMENTS];
    for (int i = 0; i < count; i++) {
        requests[i] = (struct ibv_recv_wr){.wr_id = endpoint->slot_tag | VERBS_RECEIVE_BIT |
                                                    chain[i]->context,
                                           .next = i == count - 1 ? NULL : &requests[i + 1],
                                           .sg_list = lists[i],
                                           .num_sge = to_list(chain[i], lists[i])};
    }
    struct ibv_recv_wr *refused = NULL;
    return -abs(endpoint->srq ? ibv_post_srq_recv(endpoint->srq, requests, &refused)
                              : ibv_post_recv(endpoint->cm->qp, requests, &refused));
}

static int post_queue(struct verbs_endpoint *endpoint, const struct rr_wr *work, int count,
                      bool receives) {
    int error = 0;
    for (int next = 0; next < count && !error;) {
        const struct rr_wr *chain[CHAIN];
        int length = 0;
        for (; next < count && length < CHAIN; next++) {
            if ((work[next].opcode == RR_RECEIVE) != receives) {
                continue;
            }
            if (length > 0 && starts_chain(endpoint, &work[next], chain[0])) {
                break;
            }
            chain[length++] = &work[next];
        }
        if (length > 0) {
            error = receives ? post_receives(endpoint, chain, length)
                             : post_sends(endpoint, chain, length);
        }
    }
    return error;
}

int verbs_post(struct rr_endpoint *base, const struct rr_wr *work, int count) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    /* Receives first: a send in this batch may carry the credits for them. */
    if (!endpoint->post_error) {
        endpoint->post_error = post_queue(endpoint, work, count, true);
    }
    if (!endpoint->post_error) {
        endpoint->post_error = post_queue(endpoint, work, count, false);
    }
    return endpoint->post_error;
}
