/*
 * The fixed-size records that Java and C exchange through shared buffers. Their Java twins are in
 * io.reactorrdma.internal.jni; the offsets asserted here are the ones that those classes use.
 */
#ifndef RR_RECORDS_H
#define RR_RECORDS_H

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

/* Changes with any record, native method or transport function. Natives.ABI must equal it. */
#define RR_ABI 12

#define RR_MAX_SEGMENTS 4
#define RR_MAX_PRIVATE_DATA 256
#define RR_MAX_HOST 124
#define RR_MAX_PROVIDER 32
#define RR_MAX_DEVICE_NAME 128
#define RR_MAX_DEVICES 256

struct rr_endpoint;
struct rr_mr;
struct rr_window;

enum rr_opcode {
    RR_SEND,
    RR_RECEIVE,
    RR_WRITE,
    RR_READ,
    RR_FETCH_ADD,
    RR_COMPARE_SWAP,
    RR_ATOMIC_WRITE,
    RR_FLUSH,
    RR_BIND,
    RR_INVALIDATE,
};

enum rr_flag {
    RR_IMMEDIATE = 1 << 0,  /* work and completion: `immediate` is set */
    RR_WAS_WRITE = 1 << 1,  /* completion: a peer's write with immediate took this receive */
    RR_PERSISTENT = 1 << 2, /* work: the flush is to persistent memory, and not just into sight */
    RR_INLINE = 1 << 3, /* work: at most `max_inline` bytes, whose segments have no registration */
    RR_WHOLE_REGION = 1 << 4, /* work: the flush covers all that its key does */
    RR_REFUSED = 1 << 5,      /* completion: `post` failed, for this record and those after it */
    /* completion: it failed on a device, whose status is in `length` and own code in `immediate` */
    RR_DEVICE_STATUS = 1 << 6,
    /* work, as the same bit: its completion may wait for that of later work */
    RR_UNSIGNALLED = 1 << 6,
    RR_PROVIDER_ERROR =
        1 << 7, /* completion: it failed, and `immediate` is libfabric's prov_errno */
};

enum rr_access {
    RR_ACCESS_READ = 1 << 0,
    RR_ACCESS_WRITE = 1 << 1,
    RR_ACCESS_ATOMIC = 1 << 2,
    RR_ACCESS_FLUSH = 1 << 3,
    RR_ACCESS_PERSIST = 1 << 4,
};

enum rr_capability {
    RR_CAN_WRITE = 1 << 0,
    RR_CAN_WRITE_IMMEDIATE = 1 << 1,
    RR_CAN_READ = 1 << 2,
    RR_CAN_ATOMIC = 1 << 3,
    RR_CAN_ATOMIC_WRITE = 1 << 4,
    RR_CAN_FLUSH = 1 << 5,
    RR_CAN_WINDOW = 1 << 6,

    /* A write here includes atomics; a read includes flush. */
    RR_ORDERS_WRITE_AFTER_WRITE = 1 << 8,
    RR_ORDERS_READ_AFTER_WRITE = 1 << 9,
    RR_ORDERS_WRITE_AFTER_READ = 1 << 10,
    RR_ORDERS_SEND_AFTER_WRITE = 1 << 11,
    RR_OVERLAPS_WRITES =
        1 << 12, /* unordered writes to different bytes may be in flight together */
    /* A send that finds a shared receive queue empty is retried until there is a receive. */
    RR_SHARES_RECEIVES = 1 << 13,
    /* A shared receive that a member was filling when it ended never completes. */
    RR_LOSES_RECEIVES = 1 << 14,

    /* A read fills only a registration that the peer may write to, and so only a fork has reads. */
    RR_READS_BY_WRITING = 1 << 15,
    RR_ATOMICS_BY_CPU = 1 << 16, /* native atomics are atomic against the owner's CPUs */
    RR_NEEDS_FD = 1 << 17,       /* only memory that has a descriptor can be put in a window */
    RR_PINS_MEMORY = 1 << 18,    /* registering takes time and counts against the memlock limit */
    RR_BATCH_API = 1 << 19,      /* posts through the device's faster, optional interface */
    RR_BUFFERS_SENDS = 1 << 20,  /* a disconnect can still lose a send that has completed */
    RR_ONE_SEGMENT = 1 << 21,    /* work has at most one segment */
    RR_DEVICE_WRITES = 1 << 22,  /* a peer's native write is placed by a device, not by a CPU */
    RR_SERVES_PERSIST = 1 << 23, /* a window can be given RR_ACCESS_PERSIST */
    RR_CAN_SEND_IMMEDIATE = 1 << 24,
    RR_EARLY_WINDOWS = 1 << 25, /* a request can bind windows before it is accepted */
    RR_NO_SENDS = 1 << 26,      /* nor anything else of the send queue */
    RR_NO_RECEIVES = 1 << 27,
    RR_WIDE_WORK = 1 << 28, /* if masked, a send has at most two segments and a receive one */
    /* Its keys would work from a whole domain, so only a domain from `domain_fork` has any. */
    RR_FORKS_FOR_KEYS = 1 << 29,
    /* A key is a registration with remote rights, and not a window. */
    RR_KEYS_BY_REGISTRATION = 1 << 30,
};

struct rr_sge {
    uint8_t *address;
    uint64_t length;
    const struct rr_mr *registration;
};

/* One operation. Only the fields that its opcode uses are set. */
struct rr_wr {
    struct rr_endpoint *endpoint;
    uint32_t context; /* returned in the completion */
    uint8_t opcode;
    uint8_t flags;
    uint8_t segment_count;
    uint64_t remote_address;
    uint64_t remote_key;
    union {
        uint64_t operand; /* the delta, the new value, or the length to flush */
        struct rr_window *window;
    };
    uint64_t compare;
    uint32_t immediate;
    uint64_t peer; /* the handle of the destination, for a datagram */
    struct rr_sge segments[RR_MAX_SEGMENTS];
};

struct rr_wc {
    uint64_t endpoint_id; /* an index and a generation, so that a stale entry finds nobody */
    uint32_t context;
    int32_t status; /* 0 or a negative errno */
    uint32_t length;
    uint32_t immediate;
    uint32_t flags;
    /* Who sent it: for a shared receive, the id of an endpoint; for a datagram, see
     * `peer_of_sender`. 0 if not known. */
    uint64_t source;
};

enum rr_kind { RR_RELIABLE, RR_DATAGRAMS, RR_RECEIVE_QUEUE, RR_XRC };

/* How a device's packets travel. Zeros leave it to the system. */
struct rr_path {
    uint16_t traffic_class; /* plus one */
    uint16_t ack_timeout;   /* 4.096 microseconds times two to this power */
    char source[RR_MAX_HOST];
};

/* A numeric host and a port, or just a name. */
struct rr_address {
    uint16_t port;
    char host[RR_MAX_HOST];
    uint16_t kind;                  /* of the endpoints there */
    char provider[RR_MAX_PROVIDER]; /* on a transport that has several; "/" and a device may follow
                                     */
    struct rr_path path;
};

enum rr_event_kind {
    RR_EVENT_REQUEST,   /* on a listener: `endpoint` is new, and is ours to adopt or close */
    RR_EVENT_RESOLVED,  /* the route to the peer is known, and so is `device` */
    RR_EVENT_CONNECTED, /* `data` is the acceptor's, on the connecting side */
    RR_EVENT_REJECTED,  /* the listener refused, with `data` */
    RR_EVENT_ENDED,     /* the connection is gone, or could not be made: see `status` */
    RR_EVENT_PEER, /* `data` is the ticket of a `peer_find`, and then a handle or an error: 8 bytes
                      each */
    RR_EVENT_DOORBELL, /* the peer of a shm connection has changed its packet ring */
};

struct rr_event {
    uint64_t id;
    struct rr_endpoint *endpoint;
    int32_t kind;
    int32_t status;
    uint64_t data_length;
    char device[RR_MAX_DEVICE_NAME];
    struct rr_address peer;
    uint8_t data[RR_MAX_PRIVATE_DATA];
};

struct rr_device {
    uint32_t capabilities;
    int32_t status; /* why it cannot be used, or 0 */
    char provider[RR_MAX_PROVIDER];
    char name[RR_MAX_DEVICE_NAME];
};

/* What a transport finds on this machine. */
struct rr_survey {
    uint32_t version; /* of its system library: major << 16 | minor; or 0 */
    uint32_t count;
    struct rr_device devices[RR_MAX_DEVICES];
};

static_assert(offsetof(struct rr_wr, context) == 8, "WorkRecords");
static_assert(offsetof(struct rr_wr, opcode) == 12, "WorkRecords");
static_assert(offsetof(struct rr_wr, segment_count) == 14, "WorkRecords");
static_assert(offsetof(struct rr_wr, remote_address) == 16, "WorkRecords");
static_assert(offsetof(struct rr_wr, operand) == 32, "WorkRecords");
static_assert(offsetof(struct rr_wr, immediate) == 48, "WorkRecords");
static_assert(offsetof(struct rr_wr, segments) == 64, "WorkRecords");
static_assert(sizeof(struct rr_wr) == 160, "WorkRecords");
static_assert(offsetof(struct rr_wc, status) == 12, "CompletionRecords");
static_assert(offsetof(struct rr_wc, flags) == 24, "CompletionRecords");
static_assert(offsetof(struct rr_wc, source) == 32, "CompletionRecords");
static_assert(sizeof(struct rr_wc) == 40, "CompletionRecords");
static_assert(offsetof(struct rr_event, data_length) == 24, "Event");
static_assert(offsetof(struct rr_event, peer) == 160, "Event");
static_assert(offsetof(struct rr_event, data) == 448, "Event");
static_assert(sizeof(struct rr_event) == 704, "Event");
static_assert(offsetof(struct rr_survey, devices) == 8, "Survey");
static_assert(offsetof(struct rr_device, name) == 40, "Survey");
static_assert(sizeof(struct rr_device) == 168, "Survey");

static inline uint64_t rr_wr_length(const struct rr_wr *work) {
    uint64_t length = 0;
    for (unsigned i = 0; i < work->segment_count; i++) {
        length += work->segments[i].length;
    }
    return length;
}

#endif
