/* A channel whose connection events come from a set of descriptors. */
#ifndef RR_EPOLL_CHANNEL_H
#define RR_EPOLL_CHANNEL_H

#include "rr_list.h"
#include "rr_transport.h"

struct rr_epoll_channel {
    struct rr_event_channel base; /* `fd` is an epoll set of `rr_fd_handler`s */
    struct rr_list pending_events;
    int pending_fd;
    struct rr_fd_handler *again; /* to serve next, though its descriptor may be quiet */
};

struct rr_fd_handler {
    int fd;
    struct rr_epoll_channel *epoll_channel; /* NULL while not watched */
    /* Runs when `fd` is ready, and returns whether it filled in `event`. */
    bool (*serve)(struct rr_fd_handler *fd_handler, struct rr_event *event);
};

/* An event that no descriptor brings. Taking `node` off its list withdraws it. */
struct rr_pending_event {
    struct rr_list node;
    uint64_t id;
    enum rr_event_kind kind;
    const char *device; /* or NULL */
};

int rr_epoll_channel_open(const struct rr_transport *transport, struct rr_event_channel **out);
int rr_epoll_channel_poll(struct rr_event_channel *base, struct rr_event *event);
void rr_epoll_channel_close(struct rr_event_channel *base);
void rr_epoll_channel_post(struct rr_epoll_channel *epoll_channel, struct rr_pending_event *pending,
                           uint64_t id, enum rr_event_kind kind);

/* Watches for input. */
int rr_fd_handler_start(struct rr_fd_handler *fd_handler, struct rr_epoll_channel *epoll_channel);
/* Watches for room to write as well, or no longer. */
int rr_fd_handler_output(struct rr_fd_handler *fd_handler, bool wanted);
void rr_fd_handler_stop(struct rr_fd_handler *fd_handler);
/* For a handler that owns its descriptor, which is a socket or negative. */
void rr_fd_handler_close(struct rr_fd_handler *fd_handler);

#endif
