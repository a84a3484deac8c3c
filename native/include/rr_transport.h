/*
 * The table of functions that every transport fills in.
 *
 * Functions return 0 or a negative errno unless they say otherwise, and none waits for a peer.
 * Those up to `memory_deregister` may be called from any thread. Every other handle
 * belongs to one poller, but for an endpoint between its RR_EVENT_REQUEST and `endpoint_adopt`.
 */
#ifndef RR_TRANSPORT_H
#define RR_TRANSPORT_H

#include "rr_records.h"

#include <stdbool.h>

struct rr_transport;

/* A transport embeds these at the start of its own structures. */

/* A device and its protection domain. */
struct rr_domain {
    const struct rr_transport *transport;
    uint32_t capabilities; /* those that do not depend on the endpoint */
    uint32_t max_cq_depth;
    uint32_t max_queue_depth;
};

/* One poller's source of connection events; `fd` is readable while there may be some. */
struct rr_event_channel {
    const struct rr_transport *transport;
    int fd;
};

/* `fd` becomes readable when an armed queue gets an entry; -1 if the channel's does instead. */
struct rr_cq {
    const struct rr_transport *transport;
    int fd;
};

struct rr_listener {
    const struct rr_transport *transport;
    uint16_t port;
};

struct rr_endpoint {
    const struct rr_transport *transport;
    uint64_t id;
    /* Known once it is open. */
    uint32_t capabilities;
    uint64_t max_transfer;
    uint64_t max_window;
    uint32_t max_segments;
    uint32_t max_inline;
    uint32_t max_read_segments; /* 0 if that is `max_segments` */
    uint32_t mtu; /* of its port, where the two ends do not agree on one by themselves; or 0 */
    /* Of a datagram endpoint. */
    uint32_t header_length; /* what each receive gets before the payload */
    uint32_t number;        /* of its queue pair, if it has one */
    uint16_t port;
};

struct rr_mr {
    const struct rr_transport *transport;
    uint64_t key; /* if it has remote rights */
};

/* A key that lets one endpoint's peer reach a range, from its RR_BIND to its RR_INVALIDATE. */
struct rr_window {
    uint64_t address;
    uint64_t key;
};

enum rr_gpu { RR_NO_GPU, RR_GPU_CUDA, RR_GPU_ROCM, RR_GPU_LEVEL_ZERO };

struct rr_memory {
    uint8_t *address;
    uint64_t length;
    int fd; /* a sealed memfd that holds exactly this memory, or -1; for a GPU, its dma-buf */
    bool writable;
    enum rr_gpu gpu; /* if there is one, no CPU may touch the memory */
    int gpu_number;
    uint32_t remote_access; /* only with RR_KEYS_BY_REGISTRATION */
};

struct rr_endpoint_config {
    struct rr_domain *domain;
    struct rr_cq *cq;
    struct rr_endpoint *receive_queue; /* an open RR_RECEIVE_QUEUE in the same domain, or NULL */
    uint32_t send_depth;
    uint32_t receive_depth;
    uint32_t masked; /* capabilities to do without */
};

#define RR_SLEEP_FOREVER (-1)

struct rr_transport {
    uint32_t abi;

    /* Whether the transport can work on this machine. May be slow. */
    int (*probe)(void);
    /* Fills in a survey of zeros. May be slow. */
    int (*describe)(struct rr_survey *survey);
    /*
     * Does the slow part of listening on an address, or of connecting to it, ahead of the poller;
     * and fails if it can tell already that the rest would.
     */
    int (*prepare)(const struct rr_address *address, bool listens);

    /*
     * Optional. Waits for an event of any device, and returns 1 with its `device`, its kind as in
     * libibverbs in `status`, and `peer.port`; or 0 after the timeout. Returns -ENODEV, once,
     * for a `device` that has domains and is gone.
     */
    int (*device_event)(struct rr_event *event, int timeout_ms);

    int (*domain_open)(const char *device, struct rr_domain **out);
    /* With RR_FORKS_FOR_KEYS: another domain on the device, for one endpoint, that can share its
     * queues. */
    int (*domain_fork)(const struct rr_domain *parent, struct rr_domain **out);
    void (*domain_close)(struct rr_domain *domain);

    /* This gives no peer any access, unless `remote_access` asks for it. */
    int (*memory_register)(struct rr_domain *domain, const struct rr_memory *memory,
                           struct rr_mr **out);
    void (*memory_deregister)(struct rr_mr *registration);

    int (*channel_open)(struct rr_event_channel **out);
    /* Returns 1 if it filled in `event`, else 0. */
    int (*channel_poll)(struct rr_event_channel *channel, struct rr_event *event);
    void (*channel_close)(struct rr_event_channel *channel);

    int (*cq_open)(struct rr_domain *domain, uint32_t depth, struct rr_cq **out);
    /* Does bounded work, and returns the number of entries written. */
    int (*cq_poll)(struct rr_cq *cq, struct rr_wc *out, int max);
    /*
     * Asks to be woken, and returns the milliseconds for which the poller may sleep, or
     * RR_SLEEP_FOREVER. The poller polls once more before it does, and calls `cq_disarm` after.
     */
    int (*cq_arm)(struct rr_cq *cq);
    void (*cq_disarm)(struct rr_cq *cq);
    void (*cq_close)(struct rr_cq *cq);

    int (*listen)(struct rr_event_channel *channel, const struct rr_address *address, uint64_t id,
                  struct rr_listener **out);
    void (*listener_close)(struct rr_listener *listener);

    /* Starts towards a peer; RR_EVENT_RESOLVED or RR_EVENT_ENDED follows. */
    int (*endpoint_resolve)(struct rr_event_channel *channel, const struct rr_address *address,
                            uint64_t id, int timeout_ms, struct rr_endpoint **out);
    /*
     * Makes an endpoint that does not connect, and fills in the event's `endpoint` and, for
     * RR_DATAGRAMS, `device`. That is bound to the address. An RR_RECEIVE_QUEUE takes only
     * receives, of which each fails alone.
     */
    int (*endpoint_create)(struct rr_event_channel *channel, const struct rr_address *address,
                           uint64_t id, struct rr_event *event);
    /* Gives the endpoint of an RR_EVENT_REQUEST to a poller. */
    int (*endpoint_adopt)(struct rr_endpoint *endpoint, struct rr_event_channel *channel,
                          uint64_t id);
    /* Creates the queues. Receives may be posted from here on. */
    int (*endpoint_open)(struct rr_endpoint *endpoint, const struct rr_endpoint_config *config);
    int (*endpoint_connect)(struct rr_endpoint *endpoint, const uint8_t *data, size_t length);
    int (*endpoint_accept)(struct rr_endpoint *endpoint, const uint8_t *data, size_t length);
    int (*endpoint_reject)(struct rr_endpoint *endpoint, const uint8_t *data, size_t length);
    /*
     * Disconnects. Returns -EBUSY while the peer may still touch memory through a window; call it
     * again later. So too after -EINPROGRESS, which it returns for only some seconds, and which
     * means that closing now would harm other endpoints.
     */
    int (*endpoint_stop)(struct rr_endpoint *endpoint);
    /* Frees the endpoint and its windows. Its work is dropped, and no longer uses any memory. */
    void (*endpoint_close)(struct rr_endpoint *endpoint);

    /*
     * For RR_DATAGRAMS. These return the handle of a peer, which is positive and lasts as long as
     * the endpoint. The first may return 0, and RR_EVENT_PEER follows.
     */
    int64_t (*peer_find)(struct rr_endpoint *endpoint, const struct rr_address *address,
                         uint64_t ticket, int timeout_ms);
    int64_t (*peer_of_sender)(struct rr_endpoint *endpoint, uint64_t source, const uint8_t *header);

    /* The caller posts RR_BIND for the window next. */
    int (*window_open)(struct rr_endpoint *endpoint, const struct rr_sge *range, uint32_t access,
                       struct rr_window **out);
    /* For a window that was never bound, or whose RR_INVALIDATE has completed. */
    void (*window_close)(struct rr_endpoint *endpoint, struct rr_window *window);
    /* Optional. Fails if this end lacks what it takes to use a key of the peer's. */
    int (*key_check)(struct rr_endpoint *endpoint, uint64_t key);

    /*
     * Posts records of one endpoint, never more than its queues hold. Each yields one completion,
     * until one fails: after that the endpoint is only good for closing. So it is after an error
     * returned here.
     */
    int (*post)(struct rr_endpoint *endpoint, const struct rr_wr *work, int count);
};

/* A transport in a shared object of its own exports its table under this name. */
#define RR_TRANSPORT_SYMBOL "rr_transport_table"

#endif
