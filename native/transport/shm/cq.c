/*
 * A completion queue is the set of its hot endpoints. One that stays idle among many is parked and
 * costs nothing until its peer rings the doorbell or something is posted to it.
 */
#include "shm.h"

#include <errno.h>
#include <stdlib.h>

#define ALWAYS_HOT 4
#define IDLE_POLLS_BEFORE_COLD 1024
#define RETRY_MILLIS 1

static struct shm_endpoint *endpoint_at(struct rr_list *node) {
    return RR_CONTAINER(node, struct shm_endpoint, hot);
}

int shm_cq_open(struct rr_domain *domain, uint32_t depth, struct rr_cq **out) {
    (void)depth;
    struct shm_cq *cq = calloc(1, sizeof *cq);
    if (!cq) {
        return -ENOMEM;
    }
    cq->base = (struct rr_cq){.transport = domain->transport, .fd = -1};
    rr_list_init(&cq->hot);
    *out = &cq->base;
    return 0;
}

void shm_cq_close(struct rr_cq *base) { free(base); }

void shm_cq_activate(struct shm_endpoint *endpoint) {
    endpoint->idle_polls = 0;
    if (rr_list_alone(&endpoint->hot) && endpoint->state == SHM_CONNECTED) {
        rr_list_append(&endpoint->cq->hot, &endpoint->hot);
        endpoint->cq->hot_count++;
        atomic_store_explicit(&endpoint->ours->wake, 0, memory_order_relaxed);
    }
}

void shm_cq_park(struct shm_endpoint *endpoint) {
    if (!rr_list_alone(&endpoint->hot)) {
        rr_list_remove(&endpoint->hot);
        endpoint->cq->hot_count--;
    }
}

/* Asks the peer for the doorbell. Returns how long the endpoint can go without being polled. */
static int arm(struct shm_endpoint *endpoint) {
    shm_ring_publish_consumed(endpoint);
    uint32_t wake =
        SHM_WAKE_ON_SLOT | (endpoint->send_step == SHM_NEEDS_ROOM ? SHM_WAKE_ON_ROOM : 0);
    atomic_store_explicit(&endpoint->ours->wake, wake, memory_order_relaxed);
    /* Pairs with shm_ring_wake_peer: it sees `wake`, or we see what it published. */
    atomic_thread_fence(memory_order_seq_cst);
    if (shm_queues_ready(endpoint)) {
        return 0;
    }
    return endpoint->send_step == SHM_NEEDS_TIME ? RETRY_MILLIS : RR_SLEEP_FOREVER;
}

static void park_if_quiet(struct shm_endpoint *endpoint) {
    if (arm(endpoint) == RR_SLEEP_FOREVER) {
        shm_cq_park(endpoint);
    } else {
        endpoint->idle_polls = 0;
    }
}

int shm_cq_poll(struct rr_cq *base, struct rr_wc *out, int max) {
    struct shm_cq *cq = (struct shm_cq *)base;
    int count = 0;
    struct rr_list *next = NULL;
    for (struct rr_list *node = cq->hot.next; node != &cq->hot; node = next) {
        next = node->next;
        struct shm_endpoint *endpoint = endpoint_at(node);
        int polled = shm_queues_poll(endpoint, &out[count], max - count);
        count += polled;
        if (count == max) {
            /* The next poll starts with the endpoint that this one did not reach. */
            if (next != &cq->hot) {
                rr_list_append(next, &cq->hot);
            }
            break;
        }
        if (polled > 0) {
            endpoint->idle_polls = 0;
        } else if (cq->hot_count > ALWAYS_HOT && ++endpoint->idle_polls > IDLE_POLLS_BEFORE_COLD) {
            park_if_quiet(endpoint);
        }
    }
    return count;
}

int shm_cq_arm(struct rr_cq *base) {
    struct shm_cq *cq = (struct shm_cq *)base;
    int millis = RR_SLEEP_FOREVER;
    for (struct rr_list *node = cq->hot.next; node != &cq->hot; node = node->next) {
        int limit = arm(endpoint_at(node));
        if (limit != RR_SLEEP_FOREVER && millis != 0) {
            millis = limit;
        }
    }
    return millis;
}

void shm_cq_disarm(struct rr_cq *base) {
    struct shm_cq *cq = (struct shm_cq *)base;
    for (struct rr_list *node = cq->hot.next; node != &cq->hot; node = node->next) {
        atomic_store_explicit(&endpoint_at(node)->ours->wake, 0, memory_order_relaxed);
    }
}
