/* A channel whose connection events come from a set of descriptors. */
#ifndef RR_HUB_H
#define RR_HUB_H

#include "rr_list.h"
#include "rr_transport.h"

struct rr_hub {
    struct rr_channel base; /* `fd` is an epoll set of `rr_watch`es */
    struct rr_list announcements;
    int announce_fd;
    struct rr_watch *again; /* to serve next, though its descriptor may be quiet */
};

struct rr_watch {
    int fd;
    struct rr_hub *hub; /* NULL while not watched */
    /* Runs when `fd` is ready, and returns whether it filled in `event`. */
    bool (*serve)(struct rr_watch *watch, struct rr_event *event);
};

/* An event that no descriptor brings. Taking `node` off its list withdraws it. */
struct rr_announcement {
    struct rr_list node;
    uint64_t id;
    enum rr_event_kind kind;
    const char *device; /* or NULL */
};

int rr_hub_open(const struct rr_transport *transport, struct rr_channel **out);
int rr_hub_poll(struct rr_channel *base, struct rr_event *event);
void rr_hub_close(struct rr_channel *base);
void rr_hub_announce(struct rr_hub *hub, struct rr_announcement *announcement, uint64_t id,
                     enum rr_event_kind kind);

/* Watches for input. */
int rr_watch_start(struct rr_watch *watch, struct rr_hub *hub);
/* Watches for room to write as well, or no longer. */
int rr_watch_output(struct rr_watch *watch, bool wanted);
void rr_watch_stop(struct rr_watch *watch);
/* For a watch that owns its descriptor, which is a socket or negative. */
void rr_watch_close(struct rr_watch *watch);

#endif
