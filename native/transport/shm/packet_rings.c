#include "packet_rings.h"

#include "shm.h"

#include <sys/mman.h>
#include <unistd.h>

void *shm_packet_rings_take(struct rr_endpoint *base) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    endpoint->lent_packet_rings = true;
    return endpoint->shared->packet_rings;
}

int shm_packet_rings_side(struct rr_endpoint *base) {
    const struct shm_endpoint *endpoint = shm_endpoint_of(base);
    return (int)(endpoint->ours - endpoint->shared->sides);
}

void shm_packet_rings_wake_peer(struct rr_endpoint *base) {
    struct shm_ctrl_msg ctrl_msg = {.kind = SHM_PACKET_DOORBELL};
    /* If the socket is too full for this, the peer has control messages to wake it. */
    (void)shm_ctrl_msg_send(shm_endpoint_of(base)->socket.fd, &ctrl_msg, 0, -1);
}

void shm_packet_rings_trim(struct rr_endpoint *base) {
    uint8_t *ring = shm_endpoint_of(base)->shared->packet_rings[shm_packet_rings_side(base)];
    size_t page = sysconf(_SC_PAGESIZE);
    (void)madvise(ring + page, SHM_PACKET_RING_BYTES - page, MADV_REMOVE);
}
