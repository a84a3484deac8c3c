/* The operations for FI_EP_MSG, whose connections the provider makes. */
#ifndef RR_FABRIC_MSG_H
#define RR_FABRIC_MSG_H

#include "fabric.h"

/* Precedes the data of a rejection, which could otherwise not be told from nobody listening. */
#define MSG_REJECTION_MARK 'R'

struct msg_listener;

struct msg_endpoint {
    struct fabric_endpoint common;
    struct rr_list member; /* of its completion queue */
    /* Of a request, until it is answered. */
    struct msg_listener *listener;
    struct fi_info *request;
};

struct fabric_event {
    int status;    /* 0, or why something failed */
    uint32_t kind; /* FI_CONNREQ, FI_CONNECTED or FI_SHUTDOWN, unless something failed */
    const struct fid *subject;
    struct fi_info *request; /* to free */
    size_t length;
    uint8_t data[RR_MAX_PRIVATE_DATA];
};

/* events.c */
/* Sets the handler's `fd`, and starts it. */
int fabric_events_open(struct fid_fabric *fabric, struct rr_fd_handler *fd_handler,
                       struct rr_epoll_channel *epoll_channel, struct fid_eq **out);
/* Returns whether there was an event. If so, there may be more, whatever the descriptor says. */
bool fabric_events_read(struct fid_fabric *fabric, struct fid_eq *events, struct fabric_event *out);

/* msg.c */
struct fabric_endpoint *msg_create(const struct fabric_provider_info *provider_info);
/* Replaces an address of `info`. */
int msg_set_address(void **field, size_t *length, const struct sockaddr_storage *address);

/* msg_listener.c */
int msg_listen(const struct fabric_provider_info *provider_info,
               struct rr_epoll_channel *epoll_channel, const struct sockaddr_storage *address,
               struct fabric_listener **out);
void msg_listener_close(struct fabric_listener *common);
int msg_reject(struct fabric_endpoint *common, const uint8_t *data, size_t length);
/* For a request that has been accepted or rejected. Any poller. */
void msg_answered(struct msg_endpoint *endpoint);

#endif
