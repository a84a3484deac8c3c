/* The private state of the shm transport, and what its files call in each other. */
#ifndef RR_SHM_H
#define RR_SHM_H

#include "../common/acceptor.h"
#include "layout.h"
#include "ops.h"

#define SHM_CAPABILITIES                                                                           \
    (RR_CAN_WRITE | RR_CAN_WRITE_IMMEDIATE | RR_CAN_READ | RR_CAN_ATOMIC | RR_CAN_ATOMIC_WRITE |   \
     RR_CAN_FLUSH | RR_CAN_WINDOW | RR_ORDERS_WRITE_AFTER_WRITE | RR_ORDERS_READ_AFTER_WRITE |     \
     RR_ORDERS_WRITE_AFTER_READ | RR_ORDERS_SEND_AFTER_WRITE | RR_ATOMICS_BY_CPU | RR_NEEDS_FD |   \
     RR_CAN_SEND_IMMEDIATE)

/* How far a step of a queue got; a negative errno is the fifth possibility. */
enum shm_step {
    SHM_DONE,
    SHM_AGAIN,      /* there is more to copy than one poll may */
    SHM_NEEDS_ROOM, /* the peer must consume slots, and rings when it has */
    SHM_NEEDS_TIME, /* the peer must do something that it does not ring for */
};

struct shm_registration {
    struct rr_mr base;
    struct rr_memory memory;
    uint64_t id;
};

enum shm_state {
    SHM_NEW,
    SHM_CONNECTING,
    SHM_CONNECTED,
    SHM_STOPPED,
};

struct shm_cq {
    struct rr_cq base;
    struct rr_list hot; /* the endpoints to poll; the others ring first */
    int hot_count;
};

/* Work from `reported` to `done` awaits its completion; from there to `posted`, its turn. */
struct shm_queue {
    struct rr_wr *work;
    uint32_t mask;
    uint32_t reported;
    uint32_t done;
    uint32_t posted;
    uint64_t progress; /* bytes of the work at `done` */
    int error;         /* of the work at `done` */
    bool error_reported;
};

/* A peer's region in our address space. */
struct shm_pages {
    uint64_t identity[4];
    void *address;
    uint64_t length;
    uint32_t users;
};

/* Memory that we have passed to the peer, or that the peer has passed to us. */
struct shm_mapping {
    struct rr_list node;
    uint64_t memory_id;
    struct shm_pages
        *pages;       /* only for the peer's; NULL if we had no descriptor or mapping to spare */
    uint32_t windows; /* only for ours */
};

struct shm_endpoint {
    struct rr_endpoint base;
    struct rr_fd_handler socket;
    enum shm_state state;
    struct rr_address address;
    struct rr_epoll_channel *home;
    struct rr_pending_conn pending_conn;
    struct rr_pending_event pending;
    bool peer_gone;
    bool lent_packet_rings;
    bool packet_doorbell; /* it has rung, and no event has told of that */
    struct rr_pending_event pending_doorbell;

    struct shm_shared *shared;
    struct shm_side *ours;
    struct shm_side *theirs;

    struct shm_cq *cq;
    struct rr_list hot;
    uint32_t idle_polls;
    struct shm_queue sends;
    struct shm_queue receives;
    enum shm_step send_step;

    struct shm_endpoint *srq; /* the shared receive queue that it draws on, if any */
    struct rr_list srq_member;
    struct rr_list srq_members; /* if it is such a queue */
    bool srq_empty;             /* and one of them has found it empty */

    uint32_t produced;
    uint32_t peer_consumed; /* as last read */
    uint64_t bulk_position;
    uint64_t bulk_ends[SHM_SLOTS]; /* `bulk_position` after each slot */
    uint64_t bulk_free;            /* everything before this has been consumed */
    uint32_t consumed;
    uint32_t consumed_published;

    struct rr_list our_mappings; /* least recently used first */
    struct rr_list peer_mappings;
    uint32_t unused_mappings;
    uint32_t peer_mapping_count;
    struct rr_list open_windows;
    struct rr_list free_windows;
    uint32_t window_count;
};

static inline struct shm_endpoint *shm_endpoint_of(struct rr_endpoint *endpoint) {
    return (struct shm_endpoint *)endpoint;
}

static inline uint64_t shm_min(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* socket.c */
int shm_socket_listen(const char *name);
int shm_socket_connect(const char *name);
/* Returns `fd` if its peer is our own user; else closes it. */
int shm_socket_keep_if_ours(int fd);
/* Returns the peer's process, or 0 if that is in another namespace. */
int shm_socket_peer_pid(int fd);
int shm_ctrl_msg_send(int socket_fd, struct shm_ctrl_msg *ctrl_msg, size_t data_length,
                      int passed_fd);
/*
 * Returns the length of the data; -EAGAIN if there is no control message, -ECONNRESET if none will
 * come. If the descriptor of a SHM_SHARE was lost to the limit on open files, `passed_fd` is
 * -EMFILE.
 */
int shm_ctrl_msg_receive(int socket_fd, struct shm_ctrl_msg *ctrl_msg, int *passed_fd);

/* listener.c */
int shm_listen(struct rr_event_channel *channel, const struct rr_address *address, uint64_t id,
               struct rr_listener **out);
void shm_listener_close(struct rr_listener *base);

/* endpoint.c */
struct shm_endpoint *shm_endpoint_new(int fd);
int shm_endpoint_map(struct shm_endpoint *endpoint, int fd, int side);
/* Acts on the control messages of a connected endpoint. Returns 0, or why the socket is no good. */
int shm_endpoint_read_ctrl_msgs(struct shm_endpoint *endpoint);
int shm_endpoint_resolve(struct rr_event_channel *channel, const struct rr_address *address,
                         uint64_t id, int timeout_ms, struct rr_endpoint **out);
int shm_endpoint_adopt(struct rr_endpoint *base, struct rr_event_channel *channel, uint64_t id);
int shm_endpoint_open(struct rr_endpoint *base, const struct rr_endpoint_config *config);
int shm_endpoint_connect(struct rr_endpoint *base, const uint8_t *data, size_t length);
int shm_endpoint_accept(struct rr_endpoint *base, const uint8_t *data, size_t length);
int shm_endpoint_reject(struct rr_endpoint *base, const uint8_t *data, size_t length);
int shm_endpoint_stop(struct rr_endpoint *base);
void shm_endpoint_close(struct rr_endpoint *base);

/* mappings.c: any thread */
int shm_shared_map(int fd, struct shm_shared **out);
void shm_shared_release(struct shm_shared *shared);

/* cq.c */
int shm_cq_open(struct rr_domain *domain, uint32_t depth, struct rr_cq **out);
int shm_cq_poll(struct rr_cq *base, struct rr_wc *out, int max);
int shm_cq_arm(struct rr_cq *base);
void shm_cq_disarm(struct rr_cq *base);
void shm_cq_close(struct rr_cq *base);
void shm_cq_activate(struct shm_endpoint *endpoint);
void shm_cq_park(struct shm_endpoint *endpoint);

/* queues.c */
int shm_queue_init(struct shm_queue *queue, uint32_t depth);
int shm_post(struct rr_endpoint *base, const struct rr_wr *work, int count);
int shm_queues_poll(struct shm_endpoint *endpoint, struct rr_wc *out, int max);
bool shm_queues_ready(struct shm_endpoint *endpoint);
void shm_gather(uint8_t *target, const struct rr_wr *work, uint64_t offset, uint64_t length);
void shm_scatter(const struct rr_wr *work, uint64_t offset, const uint8_t *source, uint64_t length);

/* srq.c */
int shm_srq_create(struct rr_event_channel *channel, const struct rr_address *address, uint64_t id,
                   struct rr_event *event);
void shm_srq_take(struct shm_endpoint *endpoint);
void shm_srq_refilled(struct shm_endpoint *srq);
/* For any endpoint that closes. */
void shm_srq_detach(struct shm_endpoint *endpoint);

/* ring.c */
int shm_ring_send(struct shm_endpoint *endpoint, const struct rr_wr *work);
int shm_ring_notify(struct shm_endpoint *endpoint, const struct rr_wr *work);
bool shm_ring_has_slot(const struct shm_endpoint *endpoint);
/* Returns 1 when `receive` is complete and `out` says how, 0 when more must come. */
int shm_ring_receive(struct shm_endpoint *endpoint, const struct rr_wr *receive, struct rr_wc *out);
void shm_ring_publish_consumed(struct shm_endpoint *endpoint);
void shm_ring_wake_peer(struct shm_endpoint *endpoint, enum shm_wake reason);

/* windows.c: our memory, as the peer sees it */
int shm_window_open(struct rr_endpoint *base, const struct rr_sge *range, uint32_t access,
                    struct rr_window **out);
void shm_window_close(struct rr_endpoint *base, struct rr_window *window);
int shm_window_bind(struct shm_endpoint *endpoint, struct rr_window *base);
int shm_window_invalidate(struct shm_endpoint *endpoint, const struct rr_window *window);
struct shm_mapping *shm_mapping_find(struct rr_list *mappings, uint64_t memory_id);
void shm_windows_free(struct shm_endpoint *endpoint);

/* pages.c: any thread */
int shm_pages_get(int fd, const struct shm_ctrl_msg *ctrl_msg, struct shm_pages **out);
void shm_pages_put(struct shm_pages *pages);

/* remote.c: the peer's memory, as we see it */
int shm_remote_map(struct shm_endpoint *endpoint, const struct shm_ctrl_msg *ctrl_msg, int fd);
int shm_remote_unmap(struct shm_endpoint *endpoint, uint64_t memory_id);
int shm_remote_execute(struct shm_endpoint *endpoint, const struct rr_wr *work, uint64_t *budget);
int shm_remote_check(struct rr_endpoint *base, uint64_t key);
void shm_remote_free(struct shm_endpoint *endpoint);

#endif
