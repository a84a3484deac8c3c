/* One of our completion queues: the provider's queues in use, and the endpoints that need a look.
 */
#include "fabric.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* For what no descriptor will tell us. */
#define NAP_MILLIS 1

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
    *out = &cq->base;
    return 0;
}

void fabric_cq_close(struct rr_cq *base) {
    struct fabric_cq *cq = (struct fabric_cq *)base;
    rr_watch_stop(&cq->events_watch);
    FABRIC_CLOSE(cq->events);
    FABRIC_CLOSE(cq->shared.queue);
    close(base->fd);
    free(cq);
}

static void retry_stalled(struct fabric_cq *cq) {
    struct rr_list *next = NULL;
    for (struct rr_list *node = cq->stalled.next; node != &cq->stalled; node = next) {
        next = node->next;
        fabric_queues_push(RR_CONTAINER(node, struct fabric_endpoint, stalled));
    }
}

int fabric_cq_poll(struct rr_cq *base, struct rr_completion *out, int max) {
    struct fabric_cq *cq = (struct fabric_cq *)base;
    for (struct rr_list *node = cq->sources.next; node != &cq->sources; node = node->next) {
        fabric_source_poll(RR_CONTAINER(node, struct fabric_source, node));
    }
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
        const struct fabric_source *source = RR_CONTAINER(node, struct fabric_source, node);
        struct fid *queue = &source->queue->fid;
        int result = source->fd < 0 ? -FI_ENOSYS : fi_trywait(source->fabric, &queue, 1);
        if (result == -FI_EAGAIN) {
            return 0;
        }
        if (result != 0) {
            millis = NAP_MILLIS;
        }
    }
    return millis;
}
