/* A passive endpoint. Rejecting needs it, so it lasts until its last request is answered. */
#include "msg.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct msg_listener {
    struct fabric_listener common;
    atomic_int holds;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_eq *events;
    struct fid_pep *passive;
    struct rr_fd_handler fd_handler;
};

static void let_go(struct msg_listener *listener) {
    if (atomic_fetch_sub(&listener->holds, 1) == 1) {
        FABRIC_CLOSE(listener->passive);
        FABRIC_CLOSE(listener->events);
        FABRIC_CLOSE(listener->fabric);
        fi_freeinfo(listener->info);
        free(listener);
    }
}

void msg_answered(struct msg_endpoint *endpoint) {
    fi_freeinfo(endpoint->request);
    endpoint->request = NULL;
    let_go(endpoint->listener);
    endpoint->listener = NULL;
}

int msg_reject(struct fabric_endpoint *common, const uint8_t *data, size_t length) {
    struct msg_endpoint *endpoint = (struct msg_endpoint *)common;
    uint8_t marked[RR_MAX_PRIVATE_DATA] = {MSG_REJECTION_MARK};
    if (length > 0) {
        memcpy(&marked[1], data, length);
    }
    int error =
        fi_reject(endpoint->listener->passive, endpoint->request->handle, marked, length + 1);
    msg_answered(endpoint);
    return fabric_errno(error);
}

static void turn_away(const struct msg_listener *listener, struct fi_info *request) {
    if (request) {
        (void)fi_reject(listener->passive, request->handle, NULL, 0);
        fi_freeinfo(request);
    }
}

static struct fabric_endpoint *admit(struct msg_listener *listener, struct fi_info *request) {
    const struct fabric_provider_info *provider_info = listener->common.provider_info;
    if (!provider_info->over_tcp && request->src_addr &&
        fabric_provider_info_for(provider_info->provider, request->src_addr, &provider_info) != 0) {
        return NULL;
    }
    struct fabric_endpoint *common =
        provider_info->ep_ops == &fabric_msg_ops ? msg_create(provider_info) : NULL;
    if (!common) {
        return NULL;
    }
    if (request->dest_addr && request->dest_addrlen <= sizeof common->remote) {
        memcpy(&common->remote, request->dest_addr, request->dest_addrlen);
    }
    atomic_fetch_add(&listener->holds, 1);
    ((struct msg_endpoint *)common)->listener = listener;
    ((struct msg_endpoint *)common)->request = request;
    return common;
}

static bool serve(struct rr_fd_handler *fd_handler, struct rr_event *event) {
    struct msg_listener *listener = RR_CONTAINER(fd_handler, struct msg_listener, fd_handler);
    struct fabric_event eq_event;
    while (fabric_events_read(listener->fabric, listener->events, &eq_event)) {
        struct fabric_endpoint *endpoint =
            eq_event.request ? admit(listener, eq_event.request) : NULL;
        if (endpoint) {
            fd_handler->epoll_channel->again = fd_handler;
            event->id = listener->common.id;
            event->data_length = eq_event.length;
            memcpy(event->data, eq_event.data, eq_event.length);
            return fabric_endpoint_requested(endpoint, event);
        }
        turn_away(listener, eq_event.request);
    }
    return false;
}

static int bind_and_listen(struct msg_listener *listener, struct rr_epoll_channel *epoll_channel) {
    int error = fabric_provider_open(listener->common.provider_info->info, &listener->fabric);
    error = error ? error
                  : fabric_events_open(listener->fabric, &listener->fd_handler, epoll_channel,
                                       &listener->events);
    struct fid_pep *passive = NULL;
    error = error ? error : fi_passive_ep(listener->fabric, listener->info, &passive, NULL);
    if (error) {
        return fabric_errno(error);
    }
    listener->passive = passive;
    struct sockaddr_storage bound = {0};
    size_t length = sizeof bound;
    error = fi_pep_bind(passive, &listener->events->fid, 0);
    error = error ? error : fi_listen(passive);
    error = error ? error : fi_getname(&passive->fid, &bound, &length);
    if (error) {
        return fabric_errno(error);
    }
    struct rr_address printed = {0};
    rr_address_print((struct sockaddr *)&bound, &printed);
    listener->common.base.port = printed.port;
    return 0;
}

int msg_listen(const struct fabric_provider_info *provider_info,
               struct rr_epoll_channel *epoll_channel, const struct sockaddr_storage *address,
               struct fabric_listener **out) {
    struct msg_listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        return -ENOMEM;
    }
    listener->common.provider_info = provider_info;
    listener->fd_handler.serve = serve;
    atomic_init(&listener->holds, 1);
    struct fi_info *info = listener->info = fi_dupinfo(provider_info->info);
    int error = info ? msg_set_address(&info->src_addr, &info->src_addrlen, address) : -ENOMEM;
    error = error ? error : bind_and_listen(listener, epoll_channel);
    if (error) {
        rr_fd_handler_stop(&listener->fd_handler);
        let_go(listener);
        return error;
    }
    *out = &listener->common;
    return 0;
}

void msg_listener_close(struct fabric_listener *common) {
    struct msg_listener *listener = (struct msg_listener *)common;
    rr_fd_handler_stop(&listener->fd_handler);
    /* The provider would leave open what it has accepted and not handed over. */
    struct fabric_event eq_event;
    while (fabric_events_read(listener->fabric, listener->events, &eq_event)) {
        turn_away(listener, eq_event.request);
    }
    let_go(listener);
}
