/* Work-arounds for Soft-iWARP. */
#include "verbs.h"

#include <errno.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define FIRST_WAIT_MILLIS 20

static int64_t now_millis(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/*
 * siw_accept, in Linux 6.12, sends its answer before it watches the socket. What a quick client
 * sends in between lies unread until more comes. So a client that has heard nothing sends empty
 * writes, which the server's application never sees, at growing intervals.
 */
void verbs_nudges_start(struct verbs_endpoint *endpoint) {
    endpoint->nudge_at = now_millis() + FIRST_WAIT_MILLIS;
    rr_list_append(&endpoint->cq->unheard, &endpoint->unheard);
}

static void nudge(struct verbs_endpoint *endpoint) {
    /* It is not signalled. Should it be flushed, its entry is of no endpoint's generation. */
    struct ibv_send_wr write = {.wr_id = endpoint->slot_tag ^ 1ULL << (VERBS_SLOT_SHIFT - 1),
                                .sg_list = &(struct ibv_sge){0},
                                .opcode = IBV_WR_RDMA_WRITE};
    struct ibv_send_wr *refused = NULL;
    if (ibv_post_send(endpoint->cm->qp, &write, &refused) != 0 ||
        ++endpoint->nudges == VERBS_NUDGES) {
        rr_list_remove(&endpoint->unheard);
    }
}

int verbs_nudge(struct verbs_cq *cq) {
    int64_t now = now_millis();
    int64_t wait = INT32_MAX;
    struct rr_list *next = NULL;
    for (struct rr_list *node = cq->unheard.next; node != &cq->unheard; node = next) {
        next = node->next;
        struct verbs_endpoint *endpoint = RR_CONTAINER(node, struct verbs_endpoint, unheard);
        if (endpoint->nudge_at <= now) {
            nudge(endpoint);
            endpoint->nudge_at = now + (FIRST_WAIT_MILLIS << endpoint->nudges);
        }
        wait = endpoint->nudge_at - now < wait ? endpoint->nudge_at - now : wait;
    }
    return (int)wait;
}

/*
 * A client's port is picked without asking TCP, and bound only by the connect. That is too late for
 * an endpoint that its user has posted to, so this binds as the driver will.
 */
bool verbs_port_is_taken(struct rdma_cm_id *cm) {
    if (cm->verbs->device->transport_type != IBV_TRANSPORT_IWARP) {
        return false;
    }
    const struct sockaddr *local = rdma_get_local_addr(cm);
    int probe = socket(local->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0) {
        return false;
    }
    (void)setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    bool taken = bind(probe, local, sizeof(struct sockaddr_storage)) != 0 && errno == EADDRINUSE;
    (void)close(probe);
    return taken;
}
