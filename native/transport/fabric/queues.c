/* An endpoint's work, from being posted to being reported. */
#include "fabric.h"

#include <stdlib.h>

#define OPS_PER_SLAB 8

/* Slabs are added as an endpoint needs them, so the depth of its queues bounds them. */
struct fabric_slab {
    struct fabric_slab *next;
    struct fid_mr *mr; /* of the prefixes */
    struct fabric_op ops[OPS_PER_SLAB];
    uint8_t prefixes[];
};

static struct fabric_op *first_of(const struct rr_list *list) {
    return RR_CONTAINER(list->next, struct fabric_op, node);
}

static int add_slab(struct fabric_endpoint *endpoint) {
    size_t prefix = endpoint->provider_info->prefix;
    struct fabric_slab *slab = calloc(1, sizeof *slab + OPS_PER_SLAB * prefix);
    if (!slab) {
        return -ENOMEM;
    }
    slab->next = endpoint->slabs;
    endpoint->slabs = slab;
    if (prefix > 0 && fabric_needs(endpoint->provider_info, FI_MR_LOCAL)) {
        int error = fabric_register(endpoint->domain, slab->prefixes, OPS_PER_SLAB * prefix,
                                    FI_SEND | FI_RECV, &slab->mr);
        if (error) {
            return error;
        }
    }
    for (size_t i = 0; i < OPS_PER_SLAB; i++) {
        struct fabric_op *op = &slab->ops[i];
        op->parts[0].op = op;
        op->parts[1].op = op;
        op->endpoint = endpoint;
        op->prefix = &slab->prefixes[i * prefix];
        op->prefix_descriptor = slab->mr ? fi_mr_desc(slab->mr) : NULL;
        rr_list_init(&op->node);
        rr_list_append(&endpoint->free_ops, &op->node);
    }
    return 0;
}

void fabric_queues_free(struct fabric_endpoint *endpoint) {
    while (endpoint->slabs) {
        struct fabric_slab *slab = endpoint->slabs;
        endpoint->slabs = slab->next;
        FABRIC_CLOSE(slab->mr);
        free(slab);
    }
}

int fabric_post(struct rr_endpoint *base, const struct rr_wr *work, int count) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    for (int i = 0; i < count && !endpoint->refusal; i++) {
        endpoint->refusal = rr_list_alone(&endpoint->free_ops) ? add_slab(endpoint) : 0;
        if (!endpoint->refusal) {
            struct fabric_op *op = first_of(&endpoint->free_ops);
            struct fabric_queue *queue =
                work[i].opcode == RR_RECEIVE ? &endpoint->receives : &endpoint->sends;
            op->work = work[i];
            op->parts_begun = 0;
            op->failed = false;
            rr_list_append(&queue->waiting, &op->node);
        }
    }
    fabric_queues_push(endpoint);
    return endpoint->refusal;
}

static void note_ready(struct fabric_endpoint *endpoint) {
    if (rr_list_alone(&endpoint->ready)) {
        rr_list_append(&endpoint->cq->ready, &endpoint->ready);
    }
}

static void fail(struct fabric_op *op, int status) {
    op->failed = true;
    if (!op->endpoint->failure) {
        op->endpoint->failure = status;
        op->endpoint->failed_context = op->work.context;
    }
}

/* Returns whether the provider is out of room. */
static bool push(struct fabric_endpoint *endpoint, struct fabric_queue *queue) {
    while (!endpoint->failure && !rr_list_alone(&queue->waiting)) {
        struct fabric_op *op = first_of(&queue->waiting);
        bool waits = queue == &endpoint->sends && !efa_admits(endpoint);
        int error = waits ? -EAGAIN : fabric_op_begin(op);
        if (error == -EAGAIN) {
            return true;
        }
        if (error) {
            fail(op, error);
        }
        rr_list_append(&queue->begun, &op->node);
        if (error || op->parts_open == 0) {
            note_ready(endpoint);
        }
    }
    return false;
}

void fabric_queues_push(struct fabric_endpoint *endpoint) {
    /* On EFA a receive names its sender, so that a message is matched against only that one's. */
    if (!endpoint->ep || (endpoint->provider_info->on_efa && endpoint->peer == FI_ADDR_UNSPEC)) {
        return;
    }
    fabric_cq_activate(endpoint->cq, endpoint->provider_cq);
    const struct rr_list *first_waiting = endpoint->sends.waiting.next;
    bool receives_wait = push(endpoint, &endpoint->receives);
    if (!push(endpoint, &endpoint->sends) && !receives_wait) {
        rr_list_remove(&endpoint->stalled);
    } else if (rr_list_alone(&endpoint->stalled) || endpoint->sends.waiting.next != first_waiting) {
        rr_list_append(&endpoint->cq->stalled, &endpoint->stalled);
    }
}

void fabric_queues_cancel(struct fabric_endpoint *endpoint) {
    endpoint->failure = endpoint->failure ? endpoint->failure : -ECANCELED;
    const struct rr_list *begun = &endpoint->receives.begun;
    for (const struct rr_list *node = begun; node->next != begun; node = node->next) {
        struct fabric_op *op = first_of(node);
        if (op->parts_open > 0) {
            (void)fi_cancel(&endpoint->ep->fid, &op->parts[0]);
        }
    }
}

static void abandon(struct fabric_queue *queue) {
    for (struct rr_list *node = &queue->begun; node->next != &queue->begun; node = node->next) {
        first_of(node)->failed |= first_of(node)->parts_open > 0;
        efa_count(first_of(node), -first_of(node)->parts_open);
        first_of(node)->parts_open = 0;
    }
}

void fabric_queues_abandon(struct fabric_endpoint *endpoint) {
    abandon(&endpoint->sends);
    abandon(&endpoint->receives);
    endpoint->ep = NULL;
    rr_list_remove(&endpoint->stalled);
}

static bool has_open(const struct fabric_queue *queue, unsigned opcodes) {
    const struct rr_list *begun = &queue->begun;
    for (const struct rr_list *node = begun; node->next != begun; node = node->next) {
        if (first_of(node)->parts_open > 0 && (opcodes >> first_of(node)->work.opcode & 1)) {
            return true;
        }
    }
    return false;
}

bool fabric_queues_have_open(const struct fabric_endpoint *endpoint, unsigned opcodes) {
    return has_open(&endpoint->sends, opcodes) || has_open(&endpoint->receives, opcodes);
}

bool fabric_queues_reading(const struct fabric_endpoint *endpoint) {
    bool receives_read = endpoint->provider_info->ep_ops == &fabric_rdm_ops;
    return fabric_queues_have_open(endpoint,
                                   1U << RR_READ | (receives_read ? 1U << RR_RECEIVE : 0));
}

void fabric_part_ended(struct fabric_op *op, int status) {
    op->parts_open--;
    efa_count(op, -1);
    if (status) {
        fail(op, status);
    }
    note_ready(op->endpoint);
}

static int report(struct fabric_endpoint *endpoint, struct fabric_queue *queue, struct rr_wc *out,
                  int max) {
    int count = 0;
    while (count < max && !rr_list_alone(&queue->begun)) {
        struct fabric_op *op = first_of(&queue->begun);
        if (op->parts_open > 0 || op->failed) {
            break;
        }
        out[count] = (struct rr_wc){.endpoint_id = endpoint->base.id, .context = op->work.context};
        if (op->work.opcode == RR_RECEIVE) {
            out[count].length = op->length;
            out[count].immediate = op->work.immediate;
            out[count].flags = op->work.flags;
            out[count].source = op->work.peer;
        }
        count++;
        /* To the front, so that the few that are in the cache are used again. */
        rr_list_remove(&op->node);
        rr_list_append(endpoint->free_ops.next, &op->node);
    }
    return count;
}

int fabric_queues_report(struct fabric_endpoint *endpoint, struct rr_wc *out, int max) {
    if (!endpoint->connected) {
        return 0;
    }
    int count = report(endpoint, &endpoint->sends, out, max);
    count += report(endpoint, &endpoint->receives, &out[count], max - count);
    /* A failure does not wait its turn: the work before it may never end. */
    if (count < max && endpoint->failure && !endpoint->failure_reported) {
        endpoint->failure_reported = true;
        out[count++] = (struct rr_wc){.endpoint_id = endpoint->base.id,
                                      .context = endpoint->failed_context,
                                      .status = endpoint->failure,
                                      .immediate = endpoint->provider_error,
                                      .flags = endpoint->provider_error ? RR_PROVIDER_ERROR : 0};
    }
    return count;
}
