/* The private state of the verbs transport, and what its files call in each other. */
#ifndef RR_VERBS_H
#define RR_VERBS_H

#include "../common/address.h"
#include "rr_list.h"
#include "rr_transport.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

/*
 * Flush came in rdma-core 45. These are its bits, so that a build on older headers uses it wherever
 * the library at run time has it.
 */
#define VERBS_OP_FLUSH (1U << 11)
#define VERBS_OP_ATOMIC_WRITE (1U << 12)
#define VERBS_ACCESS_FLUSH_GLOBAL (1U << 8)
#define VERBS_ACCESS_FLUSH_PERSISTENT (1U << 9)
#define VERBS_DEVICE_FLUSH_GLOBAL (1ULL << 38)
#define VERBS_DEVICE_FLUSH_PERSISTENT (1ULL << 39)
#define VERBS_DEVICE_ATOMIC_WRITE (1ULL << 40)
#define VERBS_FLUSH_GLOBAL 1
#define VERBS_FLUSH_PERSISTENT 2
#define VERBS_FLUSH_RANGE 0
#define VERBS_FLUSH_REGION 1

#define VERBS_VERSION(major, minor) ((uint32_t)(major) << 16 | (uint32_t)(minor))
#define VERBS_MAX_INLINE 220
#define VERBS_NUDGES 8

struct verbs_domain {
    struct rr_domain base;
    struct ibv_context *context;
    struct ibv_pd *pd;
    uint32_t max_segments;
    uint32_t max_read_segments;
    uint32_t max_inline;
    uint32_t max_shared_segments; /* 0 if it has no shared receive queues */
    uint8_t max_reads_out;
    uint8_t max_reads_in;
    bool soft_roce; /* has quirks: see post.c and windows.c */
    bool soft_iwarp;
};

struct verbs_registration {
    struct rr_mr base;
    struct ibv_mr *mr;
    bool on_gpu;
};

struct verbs_channel {
    struct rr_event_channel base;
    struct rdma_event_channel *events;
};

/* An entry can outlive its endpoint, so it names a slot and a generation and not an address. */
struct verbs_slot {
    struct verbs_endpoint *endpoint;
    uint16_t generation;
};

#define VERBS_POLL_BATCH 64

struct verbs_cq {
    struct rr_cq base;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
    struct verbs_slot *slots;
    uint32_t slot_count;
    struct rr_list unheard; /* see soft_iwarp.c */
    int polled; /* entries in `entries`, of which those from `reported` on are still to report */
    int reported;
    uint64_t emptyings; /* how often it has been polled until nothing was left */
    struct ibv_wc entries[VERBS_POLL_BATCH];
};

/* What `rdma_cm_id.context` points to. */
struct verbs_owner {
    uint64_t id;
    struct verbs_endpoint *endpoint; /* NULL for a listener */
    uint8_t ack_timeout;             /* of a listener, for its requests */
};

struct verbs_window {
    struct rr_window base;
    struct rr_list node;
    struct ibv_mw *mw;
    struct ibv_mw_bind_info binding;
    struct ibv_mr *own_mr; /* on Soft-RoCE */
};

/* Where a datagram goes. What precedes `route` tells one from another, and has no gaps. */
struct verbs_peer {
    union ibv_gid gid;
    uint64_t lid;
    uint32_t number;
    uint32_t key;
    struct ibv_ah *route;
};

struct verbs_endpoint {
    struct rr_endpoint base;
    enum rr_kind kind;
    struct verbs_owner owner;
    struct rdma_cm_id *cm;
    struct rdma_event_channel *own_channel; /* keeps its events until a poller adopts it */
    int timeout_ms;
    bool unanswered;  /* a request that we have neither accepted nor rejected */
    bool ready_early; /* we have moved its queue pair on ourselves, to bind windows */
    bool stopped;
    uint8_t peer_reads_out;
    uint8_t peer_reads_in;

    struct verbs_domain *domain;
    struct verbs_cq *cq;
    uint64_t slot_tag;       /* the upper bits of each work request's id */
    struct ibv_qp_ex *qp_ex; /* NULL where the provider has only ibv_post_send */
    int post_error;          /* nothing may follow work that was refused */

    /* The contexts of the sends in flight. Not all are signalled: see post.c. */
    uint32_t *contexts;
    bool *done; /* on Soft-iWARP, which of those have completed ahead of their turn */
    uint32_t context_mask;
    uint32_t sends_posted;
    uint32_t sends_reported;

    struct rr_list unheard;
    int64_t nudge_at;
    int nudges;

    struct rr_list open_windows;
    struct rr_list free_windows;

    struct ibv_srq *srq;    /* if it is a receive queue, or the receiving end of XRC */
    struct rr_list members; /* the endpoints that draw on it */
    uint32_t shared_depth;
    uint32_t member_count;
    void *numbered;                /* a tsearch tree of their `number`s */
    struct verbs_endpoint *shared; /* the one that this draws on, if any */
    struct rr_list member;
    uint32_t number; /* of a member's queue pair */
    int stop_attempts;
    uint64_t emptyings_at_stop;
    struct ibv_xrcd *xrc_domain;
    uint32_t xrc_number; /* of the receiving end's queue */

    struct rr_list lookups;
    uint32_t lookup_count;
    uint32_t peer_count;
    void *peers; /* a tsearch tree */
};

/* A work request's id: the slot, its generation, this bit, then a context or a send's number. */
#define VERBS_RECEIVE_BIT (1ULL << 32)
#define VERBS_GENERATION_SHIFT 33
#define VERBS_GENERATION_MASK 0x7fffU
#define VERBS_SLOT_SHIFT 48

extern const struct rr_transport rr_transport_table;

static inline struct verbs_endpoint *verbs_endpoint_of(struct rr_endpoint *endpoint) {
    return (struct verbs_endpoint *)endpoint;
}

/* For a call that has failed. Not every provider sets errno, so clear it before one that creates.
 */
static inline int verbs_errno(void) { return errno ? -errno : -EIO; }

static inline uint32_t verbs_min(uint32_t a, uint32_t b) { return a < b ? a : b; }

/* devices.c */
/* Returns how many there are. The first call opens them all. */
int verbs_devices_scan(void);
/* Keeps open the known device that has this name, or all for NULL. Returns how many those are. */
int verbs_devices_hold(const char *name, struct ibv_context **out);
void verbs_device_hold_again(const struct ibv_context *context);
/* Also looks whether it is still there. */
void verbs_device_release(const struct ibv_context *context, bool has_failed);
/* Names, once, a device that is gone and still held. */
bool verbs_device_lost(char name[RR_MAX_DEVICE_NAME]);

/* quirks.c */
uint32_t verbs_library_version(void);
/* Corrects what the device has claimed. */
void verbs_apply_quirks(struct verbs_domain *domain, uint32_t vendor);

/* domain.c */
int verbs_probe(void);
int verbs_describe(struct rr_survey *survey);
int verbs_domain_open(const char *device, struct rr_domain **out);
int verbs_domain_fork(const struct rr_domain *parent, struct rr_domain **out);
void verbs_domain_close(struct rr_domain *base);
int verbs_memory_register(struct rr_domain *base, const struct rr_memory *memory,
                          struct rr_mr **out);
void verbs_memory_deregister(struct rr_mr *base);

/* channel.c */
int verbs_set_nonblocking(int fd);
int verbs_channel_open(struct rr_event_channel **out);
int verbs_channel_poll(struct rr_event_channel *base, struct rr_event *event);
void verbs_channel_close(struct rr_event_channel *base);

/* listener.c */
int verbs_listen(struct rr_event_channel *channel, const struct rr_address *address, uint64_t id,
                 struct rr_listener **out);
void verbs_listener_close(struct rr_listener *base);

/* endpoint.c */
int verbs_set_path(struct rdma_cm_id *cm, const struct rr_path *path);
/* Takes over the id of an acknowledged connect request, also when it fails. */
struct verbs_endpoint *verbs_endpoint_requested(struct rdma_cm_id *cm,
                                                const struct rdma_conn_param *request);
int verbs_endpoint_resolve(struct rr_event_channel *channel, const struct rr_address *address,
                           uint64_t id, int timeout_ms, struct rr_endpoint **out);
int verbs_endpoint_create(struct rr_event_channel *channel, const struct rr_address *address,
                          uint64_t id, struct rr_event *event);
/* Lets a request that is not accepted yet run its send queue. */
int verbs_endpoint_ready(struct verbs_endpoint *endpoint);
int verbs_endpoint_adopt(struct rr_endpoint *base, struct rr_event_channel *channel, uint64_t id);
int verbs_endpoint_connect(struct rr_endpoint *base, const uint8_t *data, size_t length);
int verbs_endpoint_accept(struct rr_endpoint *base, const uint8_t *data, size_t length);
int verbs_endpoint_reject(struct rr_endpoint *base, const uint8_t *data, size_t length);
int verbs_endpoint_stop(struct rr_endpoint *base);
void verbs_endpoint_close(struct rr_endpoint *base);

/* qp.c */
int verbs_qp_open(struct rr_endpoint *base, const struct rr_endpoint_config *config);
/* Lowers the domain's capabilities and limits to those with which a queue pair can be made. */
int verbs_qp_probe(struct verbs_domain *domain);
/* Returns the id of the member of a receive queue whose queue pair has this number, or 0. */
uint64_t verbs_qp_member(const struct verbs_endpoint *queue, uint32_t number);
void verbs_qp_tune(struct verbs_endpoint *endpoint);
void verbs_qp_close(struct verbs_endpoint *endpoint);

/* cq.c */
int verbs_cq_open(struct rr_domain *domain, uint32_t depth, struct rr_cq **out);
int verbs_cq_poll(struct rr_cq *base, struct rr_wc *out, int max);
int verbs_cq_arm(struct rr_cq *base);
void verbs_cq_disarm(struct rr_cq *base);
void verbs_cq_close(struct rr_cq *base);
int verbs_cq_join(struct verbs_cq *cq, struct verbs_endpoint *endpoint);
void verbs_cq_leave(struct verbs_endpoint *endpoint);

/* windows.c */
unsigned verbs_rights_of(uint32_t access);
int verbs_window_open(struct rr_endpoint *base, const struct rr_sge *range, uint32_t access,
                      struct rr_window **out);
void verbs_window_close(struct rr_endpoint *base, struct rr_window *window);
void verbs_windows_free(struct verbs_endpoint *endpoint);

/* datagram.c */
int verbs_datagram_bind(struct verbs_endpoint *endpoint, struct rdma_event_channel *events,
                        const struct rr_address *address);
/* Once it has its queue pair. */
int verbs_datagram_start(struct verbs_endpoint *endpoint);
bool verbs_datagram_serve(struct verbs_endpoint *endpoint, struct rdma_cm_event *source,
                          struct rr_event *event);
uint64_t verbs_datagram_source(const struct ibv_wc *entry);
int64_t verbs_peer_find(struct rr_endpoint *base, const struct rr_address *address, uint64_t ticket,
                        int timeout_ms);
int64_t verbs_peer_of_sender(struct rr_endpoint *base, uint64_t source, const uint8_t *header);
void verbs_datagram_free(struct verbs_endpoint *endpoint);

/* xrc.c */
bool verbs_xrc_present(void);
int verbs_xrc_create_id(struct rdma_event_channel *events, struct sockaddr_storage *local,
                        enum ibv_qp_type type, void *context, struct rdma_cm_id **out);
int verbs_xrc_open_receiver(struct verbs_endpoint *endpoint, uint32_t depth);

/* events.c */
int verbs_device_event(struct rr_event *event, int timeout_ms);

/* soft_iwarp.c */
void verbs_nudges_start(struct verbs_endpoint *endpoint);
/* Sends those that are due, and returns the milliseconds until the next. */
int verbs_nudge(struct verbs_cq *cq);
/* Whether an iWARP client has been given a port that a TCP socket has. */
bool verbs_port_is_taken(struct rdma_cm_id *cm);

/* post.c */
int verbs_post(struct rr_endpoint *base, const struct rr_wr *work, int count);

#endif
