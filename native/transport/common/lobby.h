/* A listening socket, and the clients that it has accepted and that have not said hello yet. */
#ifndef RR_LOBBY_H
#define RR_LOBBY_H

#include "hub.h"

struct rr_lobby;

struct rr_visitor {
    struct rr_list node;
    struct rr_lobby *lobby; /* NULL once it has left */
    struct rr_endpoint *endpoint;
};

/* Takes over a new socket. Returns its visitor, with `endpoint` set; or NULL, having closed it. */
typedef struct rr_visitor *(*rr_admit)(struct rr_lobby *lobby, int fd);

struct rr_lobby {
    struct rr_watch watch;
    rr_admit admit;
    struct rr_list visitors; /* oldest first */
    int visitor_count;
    int spare_fd;
};

/* Takes a listening socket, or a negative errno to return. Call rr_lobby_close in any case. */
int rr_lobby_open(struct rr_lobby *lobby, struct rr_hub *hub, int fd, rr_admit admit);
/* Closes the endpoints of its visitors too. */
void rr_lobby_close(struct rr_lobby *lobby);
void rr_lobby_leave(struct rr_visitor *visitor);

#endif
