/*
 * The private state of the libfabric transport, and what its files call in each other.
 *
 * A provider is used with one of three endpoint types: msg.c connects FI_EP_MSG endpoints through
 * the provider, rdm.c connects FI_EP_RDM endpoints over a TCP socket, and dgram.c connects nothing.
 * All else is common to them.
 */
#ifndef RR_FABRIC_H
#define RR_FABRIC_H

#include "../common/address.h"
#include "../common/epoll_channel.h"

#include <errno.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#define FABRIC_MAX_TRANSFER (1UL << 30)

struct efa_endpoint;
struct fabric_endpoint;
struct fabric_queue;
struct fabric_window;

/* How a provider is used from one local address. Never changed or freed once it is made. */
struct fabric_provider_info {
    const struct fabric_provider_info *next;
    char device[RR_MAX_DEVICE_NAME]; /* the provider as the user named it, "@", the address */
    char provider[RR_MAX_PROVIDER];
    struct fi_info *info;
    const struct fabric_ep_ops *ep_ops;
    uint32_t capabilities;
    size_t prefix; /* bytes that the provider wants before each message */
    uint32_t segments;
    uint64_t tag_mask;
    bool over_tcp; /* and so has the quirks of the tcp provider */
    bool on_efa;
};

struct fabric_domain {
    struct rr_domain base;
    const struct fabric_provider_info *provider_info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
};

struct fabric_registration {
    struct rr_mr base;
    struct fid_mr *mr; /* NULL where the provider needs none for local memory */
};

/* A completion queue of the provider. */
struct fabric_provider_cq {
    struct rr_list node; /* in its fabric_cq, while it has users and is hot */
    struct fid_fabric *fabric;
    struct fid_cq *queue;
    struct efa_endpoint *efa; /* if it is one's */
    int fd;                   /* -1 if the provider cannot wake us */

    int users;
    uint32_t idle_polls;
    const struct fabric_endpoint *datagrams; /* if it is a datagram endpoint's */
    bool muted;
};

struct fabric_cq {
    struct rr_cq base; /* `fd` is an epoll set of the provider's queues in use */
    struct fabric_domain *domain;
    uint32_t depth;
    struct rr_list provider_cqs; /* the active ones; a parked one is polled when `fd` says so */
    int hot_count;
    int cold_count;
    uint32_t polls_to_check;
    struct rr_list ready;   /* endpoints that may have something to report */
    struct rr_list stalled; /* endpoints with work that the provider has not taken yet */

    struct rr_list efa_endpoints; /* that new connections may join, the oldest first */

    /* What the FI_EP_MSG endpoints share, from when the first needs it. */
    struct fabric_provider_cq *shared;
    struct fid_eq *events;
    struct rr_fd_handler events_start;
    struct rr_list members;
};

/* What the provider gets as a context. It may write to the start of it. */
struct fabric_part {
    struct fi_context2 scratch;
    struct fabric_op *op;
};

struct fabric_op {
    struct fabric_part parts[2]; /* a write with immediate is a write and then a send */
    struct rr_list node;
    struct fabric_endpoint *endpoint;
    struct rr_wr work; /* `immediate` and `flags` of a receive become those that arrived */
    uint32_t length;   /* that arrived */
    uint8_t parts_begun;
    uint8_t parts_open;
    bool failed;
    uint8_t *prefix;
    void *prefix_descriptor;
};

/* Work is reported in the order in which it was posted, whatever order the provider ends it in. */
struct fabric_queue {
    struct rr_list waiting;
    struct rr_list begun;
    uint32_t tag;      /* on FI_EP_RDM, a message's tag is this and then its number */
    uint32_t messages; /* begun so far */
};

/* Each endpoint type embeds this at the start of its own. */
struct fabric_endpoint {
    struct rr_endpoint base;
    const struct fabric_provider_info *provider_info;
    struct rr_epoll_channel *epoll_channel;
    struct rr_pending_event pending;
    struct sockaddr_storage remote;

    struct fabric_domain *domain;
    struct fabric_cq *cq;
    uint32_t send_depth;
    uint32_t receive_depth;
    struct fid_ep *ep; /* from connecting or accepting on */
    struct fabric_provider_cq *provider_cq;
    fi_addr_t peer;
    bool connected; /* nothing is reported before the event that says so */

    bool has_received;
    struct fabric_queue sends;
    struct fabric_queue receives;
    struct rr_list free_ops;
    struct fabric_slab *slabs;
    struct rr_list ready;
    struct rr_list stalled;
    int failure; /* the first, of the work with `failed_context` */
    uint32_t failed_context;
    int provider_error;
    bool failure_reported;
    int refusal; /* nothing may follow work that could not be queued */

    struct rr_list windows;
};

struct fabric_window {
    struct rr_window base;
    struct rr_list node;
    struct fid_mr *mr;
};

/* Each endpoint type embeds this at the start of its own. */
struct fabric_listener {
    struct rr_listener base;
    const struct fabric_provider_info *provider_info;
    uint64_t id;
};

struct fabric_ep_ops {
    int (*listen)(const struct fabric_provider_info *provider_info,
                  struct rr_epoll_channel *epoll_channel, const struct sockaddr_storage *address,
                  struct fabric_listener **out);
    void (*listener_close)(struct fabric_listener *listener);
    /* Optional: the last step of opening. */
    int (*open)(struct fabric_endpoint *endpoint);
    /* Returns an endpoint that is to connect, or NULL. */
    struct fabric_endpoint *(*create)(const struct fabric_provider_info *provider_info);
    int (*connect)(struct fabric_endpoint *endpoint, const uint8_t *data, size_t length);
    int (*accept)(struct fabric_endpoint *endpoint, const uint8_t *data, size_t length);
    int (*reject)(struct fabric_endpoint *endpoint, const uint8_t *data, size_t length);
    int (*stop)(struct fabric_endpoint *endpoint);
    /* Calls fabric_endpoint_release at some point, and frees the endpoint. */
    void (*close)(struct fabric_endpoint *endpoint);
};

extern const struct rr_transport rr_transport_table;
extern const struct fabric_ep_ops fabric_msg_ops;
extern const struct fabric_ep_ops fabric_rdm_ops;
extern const struct fabric_ep_ops fabric_dgram_ops;

/* libfabric's errors are errnos, and some of its own above those. */
static inline int fabric_errno(ssize_t result) {
    if (result == -FI_ETRUNC || result == -FI_ETOOSMALL) {
        return -EMSGSIZE;
    }
    return result <= -FI_ERRNO_OFFSET ? -EIO : (int)result;
}

static inline bool fabric_needs(const struct fabric_provider_info *provider_info, int mr_mode) {
    return provider_info->info->domain_attr->mr_mode & mr_mode;
}

#define FABRIC_CLOSE(object) ((object) ? (void)fi_close(&(object)->fid) : (void)0)

/* provider_info.c */
/* Finds or makes the provider info for a local address, whose port does not matter. Making one is
 * slow. */
int fabric_provider_info_for(const char *provider, const struct sockaddr *local,
                             const struct fabric_provider_info **out);
/* The same, for datagrams. */
int fabric_provider_info_datagrams(const char *provider, const struct sockaddr *local,
                                   const struct fabric_provider_info **out);
/* The same, for the local address from which a peer is reached. */
int fabric_provider_info_towards(const char *provider, const struct sockaddr *remote,
                                 const struct fabric_provider_info **out);
const struct fabric_provider_info *fabric_provider_info_named(const char *device);
int fabric_prepare(const struct rr_address *address, bool listens);

/* providers.c */
/* Fills in all of a provider info that follows from its `provider`. */
int fabric_provider_choose(struct fabric_provider_info *provider_info, const struct sockaddr *local,
                           bool datagrams);
int fabric_provider_open(const struct fi_info *info, struct fid_fabric **out);
int fabric_describe(struct rr_survey *survey);

/* efa.c */
/* Returns the capabilities that the device lacks. */
uint32_t efa_lacking(struct fi_info *info);

/* efa_endpoint.c, for its completion queue and its members' queues */
/* Returns whether a member's send queue may begin more. */
bool efa_admits(const struct fabric_endpoint *endpoint);
/* Some of an operation's parts have begun; or ended, if that is negative. */
void efa_count(const struct fabric_op *op, int parts);
void efa_poll(struct efa_endpoint *efa);
/* Takes a positive error of libfabric's. */
void efa_on_failure(struct efa_endpoint *efa, const struct fabric_op *op, int error);
/* A receive that is no operation's has got a message. */
void efa_on_swept(struct efa_endpoint *efa);

/* domain.c */
uint64_t fabric_random(void);
int fabric_domain_open(const char *device, struct rr_domain **out);
void fabric_domain_close(struct rr_domain *base);
int fabric_register(const struct fabric_domain *domain, void *address, size_t length,
                    uint64_t access, struct fid_mr **out);
int fabric_table_open(const struct fabric_domain *domain, struct fid_av **out);
int fabric_memory_register(struct rr_domain *base, const struct rr_memory *memory,
                           struct rr_mr **out);
void fabric_memory_deregister(struct rr_mr *base);

/* cq.c */
int fabric_cq_open(struct rr_domain *domain, uint32_t depth, struct rr_cq **out);
int fabric_cq_poll(struct rr_cq *base, struct rr_wc *out, int max);
int fabric_cq_arm(struct rr_cq *base);
void fabric_cq_disarm(struct rr_cq *base);
void fabric_cq_activate(struct fabric_cq *cq, struct fabric_provider_cq *provider_cq);
void fabric_cq_close(struct rr_cq *base);

/* provider_cq.c */
int fabric_provider_cq_open(struct fabric_provider_cq *provider_cq,
                            const struct fabric_domain *domain, size_t depth);
int fabric_provider_cq_join(struct fabric_provider_cq *provider_cq, struct fabric_cq *cq);
void fabric_provider_cq_leave(struct fabric_provider_cq *provider_cq, struct fabric_cq *cq);
/* Returns 0 if `fd` will tell when it has more, -FI_EAGAIN if it has now, or another error. */
int fabric_provider_cq_arm(struct fabric_provider_cq *provider_cq, const struct fabric_cq *cq);
/* Lets the provider work, and hands what it has ended to the endpoints. */
void fabric_provider_cq_poll(struct fabric_provider_cq *provider_cq);
/* The same, until the queue is found empty. */
void fabric_provider_cq_drain(struct fabric_provider_cq *provider_cq);

/* endpoint.c */
void fabric_endpoint_init(struct fabric_endpoint *endpoint,
                          const struct fabric_provider_info *provider_info);
int fabric_endpoint_resolve(struct rr_event_channel *channel, const struct rr_address *address,
                            uint64_t id, int timeout_ms, struct rr_endpoint **out);
int fabric_endpoint_adopt(struct rr_endpoint *base, struct rr_event_channel *channel, uint64_t id);
int fabric_endpoint_open(struct rr_endpoint *base, const struct rr_endpoint_config *config);
/* Creates an endpoint of the provider's, and binds it. It is the caller's to close, if it is set.
 */
int fabric_ep_open(const struct fabric_domain *domain, struct fi_info *info,
                   const struct fabric_provider_cq *provider_cq, struct fid *eq_or_av,
                   struct fid_ep **out);
/* Creates `ep` from `info`, which it changes, binds it and posts the receives that wait. */
int fabric_endpoint_start(struct fabric_endpoint *endpoint, struct fi_info *info,
                          struct fabric_provider_cq *provider_cq, struct fid *eq_or_av);
/* These fill in an event, and return true. */
bool fabric_endpoint_requested(struct fabric_endpoint *endpoint, struct rr_event *event);
bool fabric_endpoint_connected(struct fabric_endpoint *endpoint, struct rr_event *event);
bool fabric_endpoint_ended(struct fabric_endpoint *endpoint, int status, struct rr_event *event);
/* Closes `ep`, and frees what the common part holds. */
void fabric_endpoint_release(struct fabric_endpoint *endpoint);

/* queues.c */
int fabric_post(struct rr_endpoint *base, const struct rr_wr *work, int count);
/* Gives the provider as much of the waiting work as it takes. */
void fabric_queues_push(struct fabric_endpoint *endpoint);
/* Begins no more work, and cancels the receives that have not begun to fill. */
void fabric_queues_cancel(struct fabric_endpoint *endpoint);
/* The provider has forgotten the endpoint's work, and will end none of it. */
void fabric_queues_abandon(struct fabric_endpoint *endpoint);
/* Returns whether the provider has work whose opcode's bit is among `opcodes`. */
bool fabric_queues_have_open(const struct fabric_endpoint *endpoint, unsigned opcodes);
/* Returns whether a read is under way; on FI_EP_RDM, a receive may be one too. */
bool fabric_queues_reading(const struct fabric_endpoint *endpoint);
void fabric_part_ended(struct fabric_op *op, int status);
int fabric_queues_report(struct fabric_endpoint *endpoint, struct rr_wc *out, int max);
void fabric_queues_free(struct fabric_endpoint *endpoint);

/* post.c */
/* Begins the parts that have not begun. After -EAGAIN, call it again. */
int fabric_op_begin(struct fabric_op *op);
void fabric_op_arrived(struct fabric_op *op, const struct fi_cq_data_entry *entry);

/* windows.c */
int fabric_window_open(struct rr_endpoint *base, const struct rr_sge *range, uint32_t access,
                       struct rr_window **out);
int fabric_window_shut(struct fabric_window *window);
void fabric_window_close(struct rr_endpoint *base, struct rr_window *window);

/* dgram.c */
int fabric_dgram_create(struct rr_event_channel *channel, const struct rr_address *address,
                        uint64_t id, struct rr_event *event);
int64_t fabric_peer_find(struct rr_endpoint *base, const struct rr_address *address,
                         uint64_t ticket, int timeout_ms);
int64_t fabric_peer_of_sender(struct rr_endpoint *base, uint64_t source, const uint8_t *header);

/* keys.c, for providers with FI_MR_RAW */
/* Tells the peer the key of the window that `op` binds, and ends a part when it has it. */
int fabric_key_tell(struct fabric_op *op);
int fabric_key_withdraw(struct fabric_endpoint *endpoint, uint64_t handle);
/* Replaces the handle that stands for one of the peer's keys with that key. */
int fabric_key_find(struct fabric_endpoint *endpoint, uint64_t *key);

#endif
