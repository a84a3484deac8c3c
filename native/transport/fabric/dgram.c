/* FI_EP_DGRAM, for providers whose names are IP addresses. */
#include "msg.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_PEERS 65536

struct dgram_endpoint {
    struct fabric_endpoint common;
    struct fabric_provider_cq provider_cq;
    struct fid_av *peers;
};

int fabric_dgram_create(struct rr_event_channel *channel, const struct rr_address *address,
                        uint64_t id, struct rr_event *event) {
    struct sockaddr_storage local;
    const struct fabric_provider_info *provider_info = NULL;
    int error = address->kind == RR_DATAGRAMS ? rr_address_parse(address, &local) : -EOPNOTSUPP;
    error = error ? error
                  : fabric_provider_info_datagrams(address->provider, (struct sockaddr *)&local,
                                                   &provider_info);
    struct dgram_endpoint *endpoint = provider_info ? calloc(1, sizeof *endpoint) : NULL;
    if (!endpoint) {
        return error ? error : -ENOMEM;
    }
    fabric_endpoint_init(&endpoint->common, provider_info);
    (void)fabric_endpoint_adopt(&endpoint->common.base, channel, id);
    endpoint->common.remote = local; /* it has no remote address, and this one is to be bound */
    event->endpoint = &endpoint->common.base;
    (void)snprintf(event->device, sizeof event->device, "%s", provider_info->device);
    return 0;
}

/* The udp provider never closes a socket that it has failed to bind. */
static int try_binding(const struct fabric_endpoint *common) {
    if (common->provider_info->info->ep_attr->protocol != FI_PROTO_UDP) {
        return 0;
    }
    const struct sockaddr *local = (const struct sockaddr *)&common->remote;
    int fd = socket(local->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -errno;
    }
    int error = bind(fd, local, rr_address_length(local)) == 0 ? 0 : -errno;
    close(fd);
    return error;
}

static int dgram_open(struct fabric_endpoint *common) {
    struct dgram_endpoint *endpoint = (struct dgram_endpoint *)common;
    int error = try_binding(common);
    error = error ? error : fabric_table_open(common->domain, &endpoint->peers);
    error = error ? error
                  : fabric_provider_cq_open(&endpoint->provider_cq, common->domain,
                                            common->send_depth + common->receive_depth);
    struct fi_info *info = error ? NULL : fi_dupinfo(common->provider_info->info);
    if (!info) {
        return error ? error : -ENOMEM;
    }
    endpoint->provider_cq.datagrams = common;
    error = msg_set_address(&info->src_addr, &info->src_addrlen, &common->remote);
    error =
        error ? error
              : fabric_endpoint_start(common, info, &endpoint->provider_cq, &endpoint->peers->fid);
    fi_freeinfo(info);
    struct sockaddr_storage bound = {0};
    size_t length = sizeof bound;
    error = error ? error : fabric_errno(fi_getname(&common->ep->fid, &bound, &length));
    struct rr_address printed = {0};
    rr_address_print((struct sockaddr *)&bound, &printed);
    common->base.port = printed.port;
    common->connected = !error;
    return error;
}

/* A handle is the provider's number for the peer, plus one. */
int64_t fabric_peer_find(struct rr_endpoint *base, const struct rr_address *address,
                         uint64_t ticket, int timeout_ms) {
    (void)ticket;
    (void)timeout_ms;
    struct dgram_endpoint *endpoint = (struct dgram_endpoint *)base;
    struct sockaddr_storage name;
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    if (rr_address_parse(address, &name) != 0 ||
        name.ss_family != endpoint->common.remote.ss_family ||
        fi_av_insert(endpoint->peers, &name, 1, &peer, 0, NULL) != 1) {
        return -EHOSTUNREACH;
    }
    if (peer >= MAX_PEERS) {
        (void)fi_av_remove(endpoint->peers, &peer, 1, 0);
        return -ENOSPC;
    }
    return (int64_t)peer + 1;
}

int64_t fabric_peer_of_sender(struct rr_endpoint *base, uint64_t source, const uint8_t *header) {
    (void)base;
    (void)header;
    return (int64_t)source;
}

static int dgram_stop(struct fabric_endpoint *common) {
    (void)common;
    return 0;
}

static void dgram_close(struct fabric_endpoint *common) {
    struct dgram_endpoint *endpoint = (struct dgram_endpoint *)common;
    fabric_endpoint_release(common);
    FABRIC_CLOSE(endpoint->provider_cq.queue);
    FABRIC_CLOSE(endpoint->peers);
    free(endpoint);
}

const struct fabric_ep_ops fabric_dgram_ops = {
    .open = dgram_open,
    .stop = dgram_stop,
    .close = dgram_close,
};
