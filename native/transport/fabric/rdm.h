/*
 * The operations for FI_EP_RDM, which has no connections. Each of ours is a provider endpoint of
 * its own, so that closing it stops all its transfers, and a TCP socket for control messages. The
 * end of the socket is the end of the connection. docs/wire-protocol.md has the control messages.
 * On EFA, they share the provider's endpoint.
 */
#ifndef RR_FABRIC_RDM_H
#define RR_FABRIC_RDM_H

#include "../common/acceptor.h"
#include "fabric.h"

#define RDM_MAX_NAME 128
#define RDM_MAX_RAW_KEY 256

enum rdm_ctrl_msg_kind {
    RDM_HELLO = 1,
    RDM_ACCEPT,
    RDM_REJECT,
    RDM_MISMATCH,
    RDM_KEY,
    RDM_KEY_TAKEN,
    RDM_KEY_GONE,
};

/* On the wire, numbers are little-endian. */
struct rdm_header {
    char magic[4];
    uint8_t version;
    uint8_t kind;
    uint16_t length;
};

struct rdm_greeting {
    char provider[RR_MAX_PROVIDER];
    uint32_t tag; /* for messages to the sender of this */
    uint32_t name_length;
    uint8_t name[RDM_MAX_NAME];
    uint8_t data[RR_MAX_PRIVATE_DATA]; /* as far as the control message goes */
};

struct rdm_key {
    uint64_t handle;
    uint64_t base;
    uint8_t raw[RDM_MAX_RAW_KEY]; /* as far as the control message goes */
};

struct rdm_ctrl_msg {
    struct rdm_header header;
    union {
        struct rdm_greeting greeting;
        struct rdm_key key;
        uint8_t bytes[sizeof(struct rdm_greeting)];
    };
};

struct rdm_oob_conn {
    struct rr_fd_handler fd_handler;
    struct rdm_ctrl_msg incoming;
    size_t received;
    uint8_t *outgoing;
    size_t unsent;
    bool awaits_room;
};

struct rdm_endpoint {
    struct fabric_endpoint common;
    struct rdm_oob_conn oob_conn;
    struct rr_pending_conn pending_conn;
    bool unanswered;
    int stop_attempts;
    struct sockaddr_storage theirs; /* the name of the peer's endpoint, in whatever format */
    struct fabric_domain *own_domain;
    struct fabric_provider_cq provider_cq;
    struct fid_av *peers;
    struct efa_endpoint *efa; /* which then has the completion queue and the peers */
    struct rr_list membership;
    void *keys; /* the peer's, in a tsearch tree */
    uint32_t key_count;
};

/* oob_conn.c */
/* Sets up a socket, and so those that it accepts. */
int rdm_oob_conn_configure(int fd);
int rdm_oob_conn_dial(struct rdm_oob_conn *oob_conn, const struct sockaddr_storage *address);
int rdm_oob_conn_send(struct rdm_oob_conn *oob_conn, enum rdm_ctrl_msg_kind kind, const void *body,
                      size_t length);
int rdm_oob_conn_flush(struct rdm_oob_conn *oob_conn);
/* Returns the length of the body of a whole control message in `incoming`, or -EAGAIN, or an error.
 */
int rdm_oob_conn_receive(struct rdm_oob_conn *oob_conn);
void rdm_oob_conn_close(struct rdm_oob_conn *oob_conn);

/* rdm.c */
struct fabric_endpoint *rdm_create(const struct fabric_provider_info *provider_info);
/* Keeps the greeting that has just come, and copies its private data to `event`. */
int rdm_take_greeting(struct rdm_endpoint *endpoint, size_t length, struct rr_event *event);
void rdm_close(struct fabric_endpoint *common);

/* rdm_listener.c */
int rdm_listen(const struct fabric_provider_info *provider_info,
               struct rr_epoll_channel *epoll_channel, const struct sockaddr_storage *address,
               struct fabric_listener **out);
void rdm_listener_close(struct fabric_listener *common);

/* efa_endpoint.c */
int efa_join(struct rdm_endpoint *member);
/* Its peer's name has come. */
int efa_meet(struct rdm_endpoint *member);
int efa_stop(struct rdm_endpoint *member);
/* After this, the provider has none of its work. */
void efa_leave(struct rdm_endpoint *member);

/* keys.c */
/* Acts on the control message about a key that has just come. */
int rdm_keys_take(struct rdm_endpoint *endpoint, size_t length);
void rdm_keys_free(struct rdm_endpoint *endpoint);

#endif
