/* What Java needs of a shm endpoint to carry a Connection's packets by itself. */
#ifndef RR_SHM_PACKET_RINGS_H
#define RR_SHM_PACKET_RINGS_H

#include "rr_transport.h"

/* Returns the two rings of an endpoint that has connected. Once it is closed, they are not ours. */
void *shm_packet_rings_take(struct rr_endpoint *base);
/* Returns which of the two this end writes. */
int shm_packet_rings_side(struct rr_endpoint *base);
/* Gives the peer an RR_EVENT_DOORBELL. */
void shm_packet_rings_wake_peer(struct rr_endpoint *base);
/* Frees all of our ring's pages but the first. */
void shm_packet_rings_trim(struct rr_endpoint *base);

#endif
