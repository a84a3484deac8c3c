/* One of our completion queues: the provider's queues in use, and the endpoints that need a look.
 */
#include "fabric.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* For what no descriptor will tell us. */
#define NAP_MILLIS 1

/* Polling a source takes a system call, so one that stays idle among several goes cold. */
#define ALWAYS_HOT 1
#define IDLE_POLLS_BEFORE_COLD 64
#define POLLS_PER_CHECK 16
#define MAX_WOKEN 64

int fabric_cq_open(struct rr_domain *domain, uint32_t depth, struct rr_cq **out) {
    struct fabric_cq *cq = calloc(1, sizeof *cq);
    if (!cq) {
        return -ENOMEM;
    }
    cq->base = (struct rr_cq){.transport = domain->transport, .fd = epoll_create1(EPOLL_CLOEXEC)};
    if (cq->base.fd < 0) {
        int error = -errno;
        free(cq);
        return error;
    }
    cq->domain = (struct fabric_domain *)domain;
    cq->depth = depth;
    rr_list_init(&cq->sources);
    rr_list_init(&cq->ready);
    rr_list_init(&cq->stalled);
    rr_list_init(&cq->members);
    rr_list_init(&cq->efa_endpoints);
    *out = &cq->base;
    return 0;
}

void fabric_cq_close(struct rr_cq *base) {
    struct fabric_cq *cq = (struct fabric_cq *)base;
    rr_watch_stop(&cq->events_watch);
    FABRIC_CLOSE(cq->events);
    while (cq->shared) {
        struct fabric_source *source = cq->shared;
        cq->shared = source->next_shared;
        FABRIC_CLOSE(source->queue);
        free(source);
    }
    close(base->fd);
    free(cq);
}

void fabric_cq_heat(struct fabric_cq *cq, struct fabric_source *source) {
    source->idle_polls = 0;
    if (rr_list_alone(&source->node)) {
        rr_list_append(&cq->sources, &source->node);
        cq->hot_count++;
        cq->cold_count--;
    }
}

static void cool_if_quiet(struct fabric_cq *cq, struct fabric_source *source) {
    source->idle_polls = 0;
    if (fabric_source_arm(source, cq) == 0) {
        rr_list_remove(&source->node);
        cq->hot_count--;
        cq->cold_count++;
    }
}

static void heat_the_woken(struct fabric_cq *cq) {
    struct epoll_event woken[MAX_WOKEN];
    int count = epoll_wait(cq->base.fd, woken, MAX_WOKEN, 0);
    for (int i = 0; i < count; i++) {
        fabric_cq_heat(cq, woken[i].data.ptr);
    }
    cq->polls_to_check = POLLS_PER_CHECK;
}

static void poll_sources(struct fabric_cq *cq) {
    if (cq->cold_count > 0 && cq->polls_to_check-- == 0) {
        heat_the_woken(cq);
    }
    struct rr_list *next = NULL;
    for (struct rr_list *node = cq->sources.next; node != &cq->sources; node = next) {
        next = node->next;
        struct fabric_source *source = RR_CONTAINER(node, struct fabric_source, node);
        fabric_source_poll(source);
        if (cq->hot_count > ALWAYS_HOT && source->idle_polls > IDLE_POLLS_BEFORE_COLD) {
            cool_if_quiet(cq, source);
        }
    }
}

void fabric_cq_disarm(struct rr_cq *base) { ((struct fabric_cq *)base)->polls_to_check = 0; }

static void retry_stalled(struct fabric_cq *cq) {
    /* One that gets anywhere moves to the end. */
    const struct rr_list *last = cq->stalled.previous;
    struct rr_list *next = cq->stalled.next;
    for (struct rr_list *node = &cq->stalled; node != last;) {
        node = next;
        next = node->next;
        fabric_queues_push(RR_CONTAINER(node, struct fabric_endpoint, stalled));
    }
}

int fabric_cq_poll(struct rr_cq *base, struct rr_completion *out, int max) {
    struct fabric_cq *cq = (struct fabric_cq *)base;
    poll_sources(cq);
    retry_stalled(cq);
    int count = 0;
    while (count < max && !rr_list_alone(&cq->ready)) {
        struct rr_list *node = rr_list_pop(&cq->ready);
        count += fabric_queues_report(RR_CONTAINER(node, struct fabric_endpoint, ready),
                                      &out[count], max - count);
        if (count == max) {
            rr_list_append(&cq->ready, node);
        }
    }
    return count;
}

int fabric_cq_arm(struct rr_cq *base) {
    struct fabric_cq *cq = (struct fabric_cq *)base;
    int millis = rr_list_alone(&cq->stalled) ? RR_SLEEP_FOREVER : NAP_MILLIS;
    for (struct rr_list *node = cq->sources.next; node != &cq->sources; node = node->next) {
        int result = fabric_source_arm(RR_CONTAINER(node, struct fabric_source, node), cq);
        if (result == -FI_EAGAIN) {
            return 0;
        }
        if (result != 0) {
            millis = NAP_MILLIS;
        }
    }
    return millis;
}
