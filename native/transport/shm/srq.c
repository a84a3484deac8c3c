/* A shared receive queue lends its oldest receive to whichever endpoint has a message waiting. */
#include "shm.h"

#include <errno.h>

int shm_srq_create(struct rr_event_channel *channel, const struct rr_address *address, uint64_t id,
                   struct rr_event *event) {
    (void)channel;
    if (address->kind != RR_RECEIVE_QUEUE) {
        return -EOPNOTSUPP;
    }
    struct shm_endpoint *srq = shm_endpoint_new(-1);
    if (!srq) {
        return -ENOMEM;
    }
    srq->base.id = id;
    event->endpoint = &srq->base;
    return 0;
}

void shm_srq_take(struct shm_endpoint *endpoint) {
    struct shm_queue *shared = &endpoint->srq->receives;
    struct shm_queue *own = &endpoint->receives;
    if (shared->done == shared->posted) {
        endpoint->srq->srq_empty = true;
        return;
    }
    own->work[own->posted++ & own->mask] = shared->work[shared->done++ & shared->mask];
    shared->reported = shared->done;
    rr_list_append(&endpoint->srq->srq_members, &endpoint->srq_member);
}

/* The members are in the order in which they last took a receive, and are then polled in that. */
void shm_srq_refilled(struct shm_endpoint *srq) {
    srq->srq_empty = false;
    for (struct rr_list *node = srq->srq_members.next; node != &srq->srq_members;
         node = node->next) {
        struct shm_endpoint *srq_member = RR_CONTAINER(node, struct shm_endpoint, srq_member);
        shm_cq_park(srq_member);
        shm_cq_activate(srq_member);
    }
}

static void part(struct shm_endpoint *endpoint) {
    struct shm_queue *shared = &endpoint->srq->receives;
    struct shm_queue *own = &endpoint->receives;
    if (own->done != own->posted && !own->error_reported) {
        shared->reported = --shared->done;
        shared->work[shared->done & shared->mask] = own->work[--own->posted & own->mask];
    }
    own->error = -ECONNRESET;
    own->error_reported = true;
    rr_list_remove(&endpoint->srq_member);
    endpoint->srq = NULL;
}

void shm_srq_detach(struct shm_endpoint *endpoint) {
    struct shm_endpoint *srq = endpoint->srq;
    if (srq) {
        part(endpoint);
        shm_srq_refilled(srq);
    }
    while (!rr_list_alone(&endpoint->srq_members)) {
        part(RR_CONTAINER(endpoint->srq_members.next, struct shm_endpoint, srq_member));
    }
}
