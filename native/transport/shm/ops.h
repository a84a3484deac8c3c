#ifndef RR_SHM_TABLE_H
#define RR_SHM_TABLE_H

#include "rr_transport.h"

/* The built-in transport between processes of one user on one host. */
extern const struct rr_transport rr_shm_transport;

#endif
