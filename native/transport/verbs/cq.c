/* A completion queue that many endpoints share. */
#include "verbs.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_SLOTS 16U
#define MAX_SLOTS (1U << 16)

int verbs_cq_open(struct rr_domain *domain, uint32_t depth, struct rr_cq **out) {
    struct ibv_context *context = ((struct verbs_domain *)domain)->context;
    struct verbs_cq *cq = calloc(1, sizeof *cq);
    if (!cq) {
        return -ENOMEM;
    }
    rr_list_init(&cq->unheard);
    static _Atomic unsigned opened;
    int vector = (int)(opened++ % (context->num_comp_vectors > 0 ? context->num_comp_vectors : 1));
    errno = 0;
    cq->channel = ibv_create_comp_channel(context);
    if (cq->channel && verbs_set_nonblocking(cq->channel->fd) == 0) {
        cq->base = (struct rr_cq){.transport = domain->transport, .fd = cq->channel->fd};
        cq->cq = ibv_create_cq(context, (int)depth, NULL, cq->channel, vector);
    }
    if (!cq->cq) {
        int error = verbs_errno();
        verbs_cq_close(&cq->base);
        return error;
    }
    *out = &cq->base;
    return 0;
}

void verbs_cq_close(struct rr_cq *base) {
    struct verbs_cq *cq = (struct verbs_cq *)base;
    if (cq->cq) {
        (void)ibv_destroy_cq(cq->cq);
    }
    if (cq->channel) {
        (void)ibv_destroy_comp_channel(cq->channel);
    }
    free(cq->slots);
    free(cq);
}

int verbs_cq_join(struct verbs_cq *cq, struct verbs_endpoint *endpoint) {
    uint64_t slot = 0;
    while (slot < cq->slot_count && cq->slots[slot].endpoint) {
        slot++;
    }
    if (slot == cq->slot_count) {
        uint32_t count = slot == 0 ? FIRST_SLOTS : 2 * cq->slot_count;
        struct verbs_slot *slots =
            count > MAX_SLOTS ? NULL : realloc(cq->slots, count * sizeof *slots);
        if (!slots) {
            return -ENOMEM;
        }
        memset(&slots[slot], 0, (count - slot) * sizeof *slots);
        cq->slots = slots;
        cq->slot_count = count;
    }
    cq->slots[slot].endpoint = endpoint;
    endpoint->cq = cq;
    endpoint->slot_tag = slot << VERBS_SLOT_SHIFT | (uint64_t)cq->slots[slot].generation
                                                        << VERBS_GENERATION_SHIFT;
    return 0;
}

void verbs_cq_leave(struct verbs_endpoint *endpoint) {
    if (endpoint->cq) {
        struct verbs_slot *slot = &endpoint->cq->slots[endpoint->slot_tag >> VERBS_SLOT_SHIFT];
        rr_list_remove(&endpoint->unheard);
        slot->endpoint = NULL;
        slot->generation = (slot->generation + 1) & VERBS_GENERATION_MASK;
    }
}

static struct verbs_endpoint *endpoint_of(const struct verbs_cq *cq, uint64_t request_id) {
    const struct verbs_slot *slot = &cq->slots[request_id >> VERBS_SLOT_SHIFT];
    return slot->generation == (request_id >> VERBS_GENERATION_SHIFT & VERBS_GENERATION_MASK)
               ? slot->endpoint
               : NULL;
}

static int status_of(const struct ibv_wc *entry) {
    switch (entry->status) {
    case IBV_WC_SUCCESS:
        return 0;
    case IBV_WC_WR_FLUSH_ERR:
        return -ECANCELED;
    case IBV_WC_REM_ACCESS_ERR:
        return -EACCES;
    case IBV_WC_REM_INV_REQ_ERR:
        return -EINVAL;
    case IBV_WC_LOC_LEN_ERR:
        return -EMSGSIZE;
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_MW_BIND_ERR:
        return -EFAULT;
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_RNR_RETRY_EXC_ERR:
        return -ETIMEDOUT;
    default:
        return -EIO;
    }
}

static void report_receive(const struct verbs_endpoint *endpoint, const struct ibv_wc *entry,
                           struct rr_wc *out) {
    out->source = endpoint->kind == RR_DATAGRAMS ? verbs_datagram_source(entry)
                                                 : verbs_qp_member(endpoint, entry->qp_num);
    out->context = (uint32_t)entry->wr_id;
    out->status = status_of(entry);
    /* The other fields of a failed entry are undefined. */
    if (out->status == 0) {
        out->length = entry->byte_len;
        if (entry->wc_flags & IBV_WC_WITH_IMM) {
            out->immediate = ntohl(entry->imm_data);
            out->flags =
                RR_IMMEDIATE | (entry->opcode == IBV_WC_RECV_RDMA_WITH_IMM ? RR_WAS_WRITE : 0);
        }
    }
}

/* Reports the oldest send that `entry` stands for. Returns whether the entry is used up. */
static bool report_send(struct verbs_endpoint *endpoint, const struct ibv_wc *entry,
                        struct rr_wc *out) {
    uint32_t number = endpoint->sends_reported++;
    bool own = number == (uint32_t)entry->wr_id;
    out->context = endpoint->contexts[number & endpoint->context_mask];
    /* The unsignalled sends before a failed one succeeded, unless the queue was being flushed. */
    bool implied = !own && entry->status != IBV_WC_WR_FLUSH_ERR && !endpoint->done;
    out->status = implied ? 0 : status_of(entry);
    if (endpoint->done) {
        endpoint->done[number & endpoint->context_mask] = false;
    }
    return own && !endpoint->done;
}

static bool send_in_flight(const struct verbs_endpoint *endpoint, uint32_t number) {
    return number - endpoint->sends_reported < endpoint->sends_posted - endpoint->sends_reported;
}

/* Soft-iWARP completes a send ahead of an earlier read, so there each waits for those before it. */
static bool has_send_to_report(struct verbs_endpoint *endpoint, const struct ibv_wc *entry) {
    uint32_t number = (uint32_t)entry->wr_id;
    if (!endpoint->done || entry->status != IBV_WC_SUCCESS) {
        return send_in_flight(endpoint, number);
    }
    endpoint->done[number & endpoint->context_mask] |= send_in_flight(endpoint, number);
    return endpoint->done[endpoint->sends_reported & endpoint->context_mask];
}

int verbs_cq_poll(struct rr_cq *base, struct rr_wc *out, int max) {
    struct verbs_cq *cq = (struct verbs_cq *)base;
    int count = 0;
    bool drained = false;
    if (!rr_list_alone(&cq->unheard)) {
        (void)verbs_nudge(cq);
    }
    while (count < max) {
        if (cq->reported == cq->polled) {
            int polled = drained ? 0 : ibv_poll_cq(cq->cq, VERBS_POLL_BATCH, cq->entries);
            if (polled <= 0) {
                cq->emptyings++;
                break;
            }
            drained = polled < VERBS_POLL_BATCH;
            cq->polled = polled;
            cq->reported = 0;
        }
        const struct ibv_wc *entry = &cq->entries[cq->reported];
        struct verbs_endpoint *endpoint = endpoint_of(cq, entry->wr_id);
        bool receive = entry->wr_id & VERBS_RECEIVE_BIT;
        if (!endpoint || (!receive && !has_send_to_report(endpoint, entry))) {
            cq->reported++;
            continue;
        }
        out[count] = (struct rr_wc){.endpoint_id = endpoint->base.id};
        if (receive) {
            rr_list_remove(&endpoint->unheard);
            report_receive(endpoint, entry, &out[count]);
        }
        if (receive || report_send(endpoint, entry, &out[count])) {
            cq->reported++;
        }
        if (out[count].status != 0 && entry->status != IBV_WC_WR_FLUSH_ERR) {
            out[count].flags = RR_DEVICE_STATUS;
            out[count].length = entry->status;
            out[count].immediate = entry->vendor_err;
        }
        count++;
    }
    return count;
}

int verbs_cq_arm(struct rr_cq *base) {
    struct verbs_cq *cq = (struct verbs_cq *)base;
    /* Should arming fail, short sleeps stand in for it. */
    if (ibv_req_notify_cq(cq->cq, 0) != 0) {
        return 1;
    }
    return rr_list_alone(&cq->unheard) ? RR_SLEEP_FOREVER : verbs_nudge(cq);
}

void verbs_cq_disarm(struct rr_cq *base) {
    struct verbs_cq *cq = (struct verbs_cq *)base;
    struct ibv_cq *source = NULL;
    void *context = NULL;
    if (ibv_get_cq_event(cq->channel, &source, &context) == 0) {
        ibv_ack_cq_events(source, 1);
    }
}
