/* A shared receive queue lends its oldest receive to whichever endpoint has a message waiting. */
#include "shm.h"

#include <errno.h>

int shm_lender_create(struct rr_channel *channel, const struct rr_address *address, uint64_t id,
                      struct rr_event *event) {
    (void)channel;
    if (address->kind != RR_RECEIVE_QUEUE) {
        return -EOPNOTSUPP;
    }
    struct shm_endpoint *lender = shm_endpoint_new(-1);
    if (!lender) {
        return -ENOMEM;
    }
    lender->base.id = id;
    event->endpoint = &lender->base;
    return 0;
}

void shm_borrow(struct shm_endpoint *endpoint) {
    struct shm_queue *shared = &endpoint->lender->receives;
    struct shm_queue *own = &endpoint->receives;
    if (shared->done == shared->posted) {
        endpoint->lender->starved = true;
        return;
    }
    own->work[own->posted++ & own->mask] = shared->work[shared->done++ & shared->mask];
    shared->reported = shared->done;
    rr_list_append(&endpoint->lender->borrowers, &endpoint->borrower);
}

/* The borrowers are in the order in which they last borrowed, and are then polled in that. */
void shm_lender_refilled(struct shm_endpoint *lender) {
    lender->starved = false;
    for (struct rr_list *node = lender->borrowers.next; node != &lender->borrowers;
         node = node->next) {
        struct shm_endpoint *borrower = RR_CONTAINER(node, struct shm_endpoint, borrower);
        shm_cq_cool(borrower);
        shm_cq_heat(borrower);
    }
}

static void part(struct shm_endpoint *endpoint) {
    struct shm_queue *shared = &endpoint->lender->receives;
    struct shm_queue *own = &endpoint->receives;
    if (own->done != own->posted && !own->error_reported) {
        shared->reported = --shared->done;
        shared->work[shared->done & shared->mask] = own->work[--own->posted & own->mask];
    }
    own->error = -ECONNRESET;
    own->error_reported = true;
    rr_list_remove(&endpoint->borrower);
    endpoint->lender = NULL;
}

void shm_lending_end(struct shm_endpoint *endpoint) {
    struct shm_endpoint *lender = endpoint->lender;
    if (lender) {
        part(endpoint);
        shm_lender_refilled(lender);
    }
    while (!rr_list_alone(&endpoint->borrowers)) {
        part(RR_CONTAINER(endpoint->borrowers.next, struct shm_endpoint, borrower));
    }
}
