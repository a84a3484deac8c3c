/* The mechanism of one poller: posting, polling and sleeping, over any transport. */
#ifndef RR_POLLER_H
#define RR_POLLER_H

#include "rr_transport.h"

#define RR_BATCH 256

/* Shared with Java. */
struct rr_poller_records {
    struct rr_wr work[RR_BATCH];
    struct rr_wc completions[RR_BATCH];
    struct rr_event event;
};

struct rr_poller;

/* The `wait` of a poll is one of these, or milliseconds to sleep when there is nothing to do. */
enum rr_wait {
    RR_WAIT_CHECK_EVENTS = 0, /* ask the kernel about connection events, without sleeping */
    RR_WAIT_NONE = -1,        /* make no system call */
    RR_WAIT_SPIN = -2,        /* make none either, but poll a few times */
};

/* Set in the result of a poll when `rr_poller_next_event` may have something. */
#define RR_EVENTS_READY (1 << 16)
/* Set when the epoll set of `rr_poller_watch_sockets` has something. */
#define RR_SOCKETS_READY (1 << 17)

int rr_poller_open(struct rr_poller **out);
void rr_poller_close(struct rr_poller *poller);
struct rr_poller_records *rr_poller_records(struct rr_poller *poller);

/* The poller closes these with itself. */
int rr_poller_open_channel(struct rr_poller *poller, const struct rr_transport *transport,
                           struct rr_event_channel **out);
int rr_poller_open_cq(struct rr_poller *poller, struct rr_domain *domain, uint32_t depth,
                      struct rr_cq **out);

/* Has an epoll set that Java reads end a sleep too. */
int rr_poller_watch_sockets(struct rr_poller *poller, int epoll_fd);

/* For one that no endpoint uses. */
void rr_poller_close_cq(struct rr_poller *poller, struct rr_cq *cq);

/* Posts the first `count` work records. A failure is reported as a completion, in the next poll. */
void rr_poller_post(struct rr_poller *poller, int count);

/* Posts, then polls. Returns the number of completion records, with those flags. */
int rr_poller_poll(struct rr_poller *poller, int work_count, int wait);

/* Fills in the event record, if there is an event. */
bool rr_poller_next_event(struct rr_poller *poller);

/* Ends the current or the next sleep. From any thread. */
void rr_poller_wake(struct rr_poller *poller);

/* Runs `body` on a new, detached thread, pinned to `cpu` unless that is negative. */
int rr_thread_start(int cpu, void *(*body)(void *), void *argument);

/* Names the calling thread, as far as the kernel has room. */
void rr_thread_name(const char *name);

#endif
