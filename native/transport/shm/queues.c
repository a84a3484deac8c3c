/* An endpoint's send and receive queues, worked through in order as a device would. */
#include "shm.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* What one endpoint may copy to or from the peer's memory before the others get their turn. */
#define COPY_BUDGET (1U << 20)

int shm_queue_init(struct shm_queue *queue, uint32_t depth) {
    uint32_t capacity = 1;
    while (capacity < depth) {
        capacity *= 2;
    }
    queue->mask = capacity - 1;
    queue->work = malloc(capacity * sizeof *queue->work);
    return queue->work ? 0 : -ENOMEM;
}

/* Finds where `*offset` falls in a scatter list, and leaves the offset into that segment. */
static const struct rr_sge *seek(const struct rr_wr *work, uint64_t *offset) {
    const struct rr_sge *segment = work->segments;
    while (*offset >= segment->length) {
        *offset -= segment->length;
        segment++;
    }
    return segment;
}

void shm_gather(uint8_t *target, const struct rr_wr *work, uint64_t offset, uint64_t length) {
    for (uint64_t copied = 0; copied < length;) {
        uint64_t within = offset + copied;
        const struct rr_sge *segment = seek(work, &within);
        uint64_t part = shm_min(segment->length - within, length - copied);
        memcpy(target + copied, segment->address + within, part);
        copied += part;
    }
}

void shm_scatter(const struct rr_wr *work, uint64_t offset, const uint8_t *source,
                 uint64_t length) {
    for (uint64_t copied = 0; copied < length;) {
        uint64_t within = offset + copied;
        const struct rr_sge *segment = seek(work, &within);
        uint64_t part = shm_min(segment->length - within, length - copied);
        memcpy(segment->address + within, source + copied, part);
        copied += part;
    }
}

static int execute(struct shm_endpoint *endpoint, const struct rr_wr *work, uint64_t *budget) {
    /* Acquires the slots that the peer published before it closed, which are still delivered. */
    if (endpoint->peer_gone ||
        atomic_load_explicit(&endpoint->theirs->closed, memory_order_acquire)) {
        return -ECONNRESET;
    }
    switch (work->opcode) {
    case RR_SEND:
        return shm_ring_send(endpoint, work);
    case RR_BIND:
        return shm_window_bind(endpoint, work->window);
    case RR_INVALIDATE:
        return shm_window_invalidate(endpoint, work->window);
    default: {
        int step = shm_remote_execute(endpoint, work, budget);
        return step == SHM_DONE && (work->flags & RR_IMMEDIATE) ? shm_ring_notify(endpoint, work)
                                                                : step;
    }
    }
}

static void run_sends(struct shm_endpoint *endpoint) {
    struct shm_queue *queue = &endpoint->sends;
    uint64_t budget = COPY_BUDGET;
    uint32_t produced = endpoint->produced;
    int step = SHM_DONE;
    while (step == SHM_DONE && queue->done != queue->posted && !queue->error) {
        step = execute(endpoint, &queue->work[queue->done & queue->mask], &budget);
        if (step == SHM_DONE) {
            queue->done++;
            queue->progress = 0;
        } else if (step < 0) {
            queue->error = step;
        }
    }
    endpoint->send_step = step < 0 ? SHM_DONE : step;
    if (endpoint->produced != produced) {
        shm_ring_wake_peer(endpoint, SHM_WAKE_ON_SLOT);
    }
}

int shm_post(struct rr_endpoint *base, const struct rr_wr *work, int count) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    for (int i = 0; i < count; i++) {
        struct shm_queue *queue =
            work[i].opcode == RR_RECEIVE ? &endpoint->receives : &endpoint->sends;
        if (queue->posted - queue->reported > queue->mask) {
            return -ENOBUFS;
        }
        queue->work[queue->posted++ & queue->mask] = work[i];
    }
    if (endpoint->state == SHM_CONNECTED) {
        run_sends(endpoint);
        shm_cq_activate(endpoint);
    } else if (endpoint->srq_empty) {
        shm_srq_refilled(endpoint);
    }
    return 0;
}

static struct rr_wc *complete(const struct shm_endpoint *endpoint, struct shm_queue *queue,
                              struct rr_wc *out) {
    *out = (struct rr_wc){.endpoint_id = endpoint->base.id,
                          .context = queue->work[queue->reported & queue->mask].context};
    if (endpoint->srq && queue == &endpoint->receives) {
        out->endpoint_id = endpoint->srq->base.id;
        out->source = endpoint->base.id;
    }
    return out;
}

static bool owes_error(const struct shm_queue *queue) {
    return queue->error && !queue->error_reported && queue->reported == queue->done;
}

static int report_error(const struct shm_endpoint *endpoint, struct shm_queue *queue,
                        struct rr_wc *out, int max) {
    if (max == 0 || !owes_error(queue)) {
        return 0;
    }
    queue->error_reported = true;
    complete(endpoint, queue, out)->status = queue->error;
    return 1;
}

static int report_sends(struct shm_endpoint *endpoint, struct rr_wc *out, int max) {
    struct shm_queue *queue = &endpoint->sends;
    int count = 0;
    for (; count < max && queue->reported != queue->done; queue->reported++) {
        complete(endpoint, queue, &out[count++]);
    }
    if (count > 0 && queue->reported == queue->posted) {
        /* Starting over keeps a mostly empty queue within a few cache lines. */
        queue->reported = queue->done = queue->posted = 0;
    }
    return count + report_error(endpoint, queue, &out[count], max - count);
}

static bool can_receive(struct shm_endpoint *endpoint) {
    const struct shm_queue *queue = &endpoint->receives;
    if (endpoint->srq && queue->done == queue->posted && shm_ring_has_slot(endpoint)) {
        shm_srq_take(endpoint);
    }
    return queue->done != queue->posted && !queue->error && shm_ring_has_slot(endpoint);
}

static int run_receives(struct shm_endpoint *endpoint, struct rr_wc *out, int max) {
    struct shm_queue *queue = &endpoint->receives;
    int count = 0;
    for (unsigned slots = 0; slots < SHM_SLOTS && count < max && can_receive(endpoint); slots++) {
        int result = shm_ring_receive(endpoint, &queue->work[queue->done & queue->mask],
                                      complete(endpoint, queue, &out[count]));
        if (result < 0) {
            queue->error = result;
        } else if (result > 0) {
            count++;
            queue->reported = ++queue->done;
            queue->progress = 0;
        }
    }
    return count + report_error(endpoint, queue, &out[count], max - count);
}

int shm_queues_poll(struct shm_endpoint *endpoint, struct rr_wc *out, int max) {
    /* Put off until now, so that its fence is not between a message and its subscriber. */
    shm_ring_publish_consumed(endpoint);
    if (endpoint->send_step != SHM_DONE) {
        run_sends(endpoint);
    }
    int count = report_sends(endpoint, out, max);
    return count + run_receives(endpoint, &out[count], max - count);
}

bool shm_queues_ready(struct shm_endpoint *endpoint) {
    if (endpoint->send_step == SHM_NEEDS_ROOM &&
        (endpoint->peer_gone ||
         atomic_load_explicit(&endpoint->theirs->consumed, memory_order_relaxed) !=
             endpoint->peer_consumed)) {
        return true;
    }
    return endpoint->send_step == SHM_AGAIN || endpoint->sends.reported != endpoint->sends.done ||
           owes_error(&endpoint->sends) || owes_error(&endpoint->receives) || can_receive(endpoint);
}
