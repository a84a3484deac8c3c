/* One of our completion queues: the provider's queues in use, and the endpoints that need a look.
 */
#include "fabric.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* For what no descriptor will tell us. */
#define NAP_MILLIS 1

/* Polling a provider's queue takes a system call, so one that stays idle among several is parked.
 */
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
    rr_list_init(&cq->provider_cqs);
    rr_list_init(&cq->ready);
    rr_list_init(&cq->stalled);
    rr_list_init(&cq->members);
    rr_list_init(&cq->efa_endpoints);
    *out = &cq->base;
    return 0;
}

void fabric_cq_close(struct rr_cq *base) {
    struct fabric_cq *cq = (struct fabric_cq *)base;
    rr_fd_handler_stop(&cq->events_start);
    FABRIC_CLOSE(cq->events);
    if (cq->shared) {
        FABRIC_CLOSE(cq->shared->queue);
        free(cq->shared);
    }
    close(base->fd);
    free(cq);
}

void fabric_cq_activate(struct fabric_cq *cq, struct fabric_provider_cq *provider_cq) {
    provider_cq->idle_polls = 0;
    if (rr_list_alone(&provider_cq->node)) {
        rr_list_append(&cq->provider_cqs, &provider_cq->node);
        cq->hot_count++;
        cq->cold_count--;
    }
}

static void park_if_quiet(struct fabric_cq *cq, struct fabric_provider_cq *provider_cq) {
    provider_cq->idle_polls = 0;
    if (fabric_provider_cq_arm(provider_cq, cq) == 0) {
        rr_list_remove(&provider_cq->node);
        cq->hot_count--;
        cq->cold_count++;
    }
}

static void activate_the_woken(struct fabric_cq *cq) {
    struct epoll_event woken[MAX_WOKEN];
    int count = epoll_wait(cq->base.fd, woken, MAX_WOKEN, 0);
    for (int i = 0; i < count; i++) {
        fabric_cq_activate(cq, woken[i].data.ptr);
    }
    cq->polls_to_check = POLLS_PER_CHECK;
}

static void poll_provider_cqs(struct fabric_cq *cq) {
    if (cq->cold_count > 0 && cq->polls_to_check-- == 0) {
        activate_the_woken(cq);
    }
    struct rr_list *next = NULL;
    for (struct rr_list *node = cq->provider_cqs.next; node != &cq->provider_cqs; node = next) {
        next = node->next;
        struct fabric_provider_cq *provider_cq =
            RR_CONTAINER(node, struct fabric_provider_cq, node);
        fabric_provider_cq_poll(provider_cq);
        if (cq->hot_count > ALWAYS_HOT && provider_cq->idle_polls > IDLE_POLLS_BEFORE_COLD) {
            park_if_quiet(cq, provider_cq);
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

int fabric_cq_poll(struct rr_cq *base, struct rr_wc *out, int max) {
    struct fabric_cq *cq = (struct fabric_cq *)base;
    poll_provider_cqs(cq);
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
    for (struct rr_list *node = cq->provider_cqs.next; node != &cq->provider_cqs;
         node = node->next) {
        int result =
            fabric_provider_cq_arm(RR_CONTAINER(node, struct fabric_provider_cq, node), cq);
        if (result == -FI_EAGAIN) {
            return 0;
        }
        if (result != 0) {
            millis = NAP_MILLIS;
        }
    }
    return millis;
}
