/*
 * The style for FI_EP_RDM, which has no connections. Each of ours is a provider endpoint of its
 * own, so that closing it stops all its transfers, and a TCP socket for notes. The end of the
 * socket is the end of the connection. docs/wire-protocol.md has the notes. On EFA, they share the
 * provider's endpoint.
 */
#ifndef RR_FABRIC_RDM_H
#define RR_FABRIC_RDM_H

#include "../common/lobby.h"
#include "fabric.h"

#define RDM_MAX_NAME 128
#define RDM_MAX_RAW_KEY 256

enum rdm_note_kind {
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
    uint8_t data[RR_MAX_PRIVATE_DATA]; /* as far as the note goes */
};

struct rdm_key {
    uint64_t handle;
    uint64_t base;
    uint8_t raw[RDM_MAX_RAW_KEY]; /* as far as the note goes */
};

struct rdm_note {
    struct rdm_header header;
    union {
        struct rdm_greeting greeting;
        struct rdm_key key;
        uint8_t bytes[sizeof(struct rdm_greeting)];
    };
};

struct rdm_line {
    struct rr_watch watch;
    struct rdm_note incoming;
    size_t received;
    uint8_t *outgoing;
    size_t unsent;
    bool awaits_room;
};

struct rdm_endpoint {
    struct fabric_endpoint common;
    struct rdm_line line;
    struct rr_visitor visitor;
    bool unanswered;
    int stop_attempts;
    struct sockaddr_storage theirs; /* the name of the peer's endpoint, in whatever format */
    struct fabric_domain *own_domain;
    struct fabric_source source;
    struct fid_av *peers;
    struct efa_endpoint *efa; /* which then has the source and the peers */
    struct rr_list membership;
    void *keys; /* the peer's, in a tsearch tree */
    uint32_t key_count;
};

/* line.c */
/* Sets up a socket, and so those that it accepts. */
int rdm_line_configure(int fd);
int rdm_line_dial(struct rdm_line *line, const struct sockaddr_storage *address);
int rdm_line_send(struct rdm_line *line, enum rdm_note_kind kind, const void *body, size_t length);
int rdm_line_flush(struct rdm_line *line);
/* Returns the length of the body of a whole note in `incoming`, or -EAGAIN, or an error. */
int rdm_line_receive(struct rdm_line *line);
void rdm_line_close(struct rdm_line *line);

/* rdm.c */
struct fabric_endpoint *rdm_create(const struct fabric_plan *plan);
/* Keeps the greeting that has just come, and copies its private data to `event`. */
int rdm_take_greeting(struct rdm_endpoint *endpoint, size_t length, struct rr_event *event);
void rdm_close(struct fabric_endpoint *common);

/* rdm_listener.c */
int rdm_listen(const struct fabric_plan *plan, struct rr_hub *hub,
               const struct sockaddr_storage *address, struct fabric_listener **out);
void rdm_listener_close(struct fabric_listener *common);

/* efa_endpoint.c */
int efa_join(struct rdm_endpoint *member);
/* Its peer's name has come. */
int efa_meet(struct rdm_endpoint *member);
int efa_stop(struct rdm_endpoint *member);
/* After this, the provider has none of its work. */
void efa_leave(struct rdm_endpoint *member);

/* keys.c */
/* Acts on the note about a key that has just come. */
int rdm_keys_take(struct rdm_endpoint *endpoint, size_t length);
void rdm_keys_free(struct rdm_endpoint *endpoint);

#endif
