#include "lobby.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

/* A client says hello as soon as it has connected, so only silent strangers add up to this. */
#define MAX_VISITORS 1024

void rr_lobby_leave(struct rr_visitor *visitor) {
    if (visitor->lobby) {
        visitor->lobby->visitor_count--;
        visitor->lobby = NULL;
        rr_list_remove(&visitor->node);
    }
}

static void drop_oldest(struct rr_lobby *lobby) {
    struct rr_visitor *oldest = RR_CONTAINER(lobby->visitors.next, struct rr_visitor, node);
    rr_lobby_leave(oldest);
    oldest->endpoint->transport->endpoint_close(oldest->endpoint);
}

static int accept_one(const struct rr_lobby *lobby) {
    return accept4(lobby->watch.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

/* Out of descriptors, the client would stay in the backlog and keep the poller awake. */
static void turn_away(struct rr_lobby *lobby) {
    if (lobby->spare_fd >= 0) {
        close(lobby->spare_fd);
    }
    int fd = accept_one(lobby);
    if (fd >= 0) {
        close(fd);
    }
    lobby->spare_fd = fcntl(lobby->watch.hub->base.fd, F_DUPFD_CLOEXEC, 0);
}

static bool serve(struct rr_watch *watch, struct rr_event *event) {
    (void)event;
    struct rr_lobby *lobby = RR_CONTAINER(watch, struct rr_lobby, watch);
    int fd = accept_one(lobby);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        turn_away(lobby);
    }
    struct rr_visitor *visitor = fd < 0 ? NULL : lobby->admit(lobby, fd);
    if (visitor) {
        visitor->lobby = lobby;
        rr_list_init(&visitor->node);
        rr_list_append(&lobby->visitors, &visitor->node);
        if (++lobby->visitor_count > MAX_VISITORS) {
            drop_oldest(lobby);
        }
    }
    return false;
}

int rr_lobby_open(struct rr_lobby *lobby, struct rr_hub *hub, int fd, rr_admit admit) {
    *lobby = (struct rr_lobby){.watch = {.fd = fd, .serve = serve},
                               .admit = admit,
                               .spare_fd = fcntl(hub->base.fd, F_DUPFD_CLOEXEC, 0)};
    rr_list_init(&lobby->visitors);
    return fd < 0 ? fd : rr_watch_start(&lobby->watch, hub);
}

void rr_lobby_close(struct rr_lobby *lobby) {
    while (lobby->visitor_count > 0) {
        drop_oldest(lobby);
    }
    rr_watch_close(&lobby->watch);
    if (lobby->spare_fd >= 0) {
        close(lobby->spare_fd);
    }
}
