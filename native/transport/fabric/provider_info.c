/* Asking libfabric for a provider is slow, so each answer is kept for the life of the process. */
#include "fabric.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_PLANS 1024

/* Only ever prepended to, so pollers read it without a lock. */
static _Atomic(const struct fabric_provider_info *) provider_infos;
static atomic_int provider_info_count;

const struct fabric_provider_info *fabric_provider_info_named(const char *device) {
    const struct fabric_provider_info *provider_info = atomic_load(&provider_infos);
    while (provider_info && strcmp(provider_info->device, device) != 0) {
        provider_info = provider_info->next;
    }
    return provider_info;
}

static int make(const char *device, const struct rr_address *local,
                const struct fabric_provider_info **out) {
    struct sockaddr_storage address;
    int error =
        atomic_load(&provider_info_count) < MAX_PLANS ? rr_address_parse(local, &address) : -ENOSPC;
    if (error) {
        return error;
    }
    struct fabric_provider_info *provider_info = calloc(1, sizeof *provider_info);
    if (!provider_info) {
        return -ENOMEM;
    }
    memcpy(provider_info->device, device, sizeof provider_info->device);
    memcpy(provider_info->provider, local->provider, sizeof provider_info->provider);
    error = fabric_provider_choose(provider_info, (struct sockaddr *)&address,
                                   local->kind == RR_DATAGRAMS);
    /* Another thread may have made the same one meanwhile. */
    *out = error ? NULL : fabric_provider_info_named(device);
    if (error || *out) {
        fi_freeinfo(provider_info->info);
        free(provider_info);
        return error;
    }
    provider_info->next = atomic_load(&provider_infos);
    while (!atomic_compare_exchange_weak(&provider_infos, &provider_info->next, provider_info)) {
    }
    atomic_fetch_add(&provider_info_count, 1);
    *out = provider_info;
    return 0;
}

static int provider_info_for(const char *provider, const struct sockaddr *local, enum rr_kind kind,
                             const struct fabric_provider_info **out) {
    struct rr_address printed = {.kind = kind};
    rr_address_print(local, &printed);
    printed.port = 0;
    (void)snprintf(printed.provider, sizeof printed.provider, "%s", provider);
    char device[RR_MAX_DEVICE_NAME] = {0};
    (void)snprintf(device, sizeof device, "%s%s@%.80s", printed.provider,
                   kind == RR_DATAGRAMS ? "/datagrams" : "", printed.host);
    *out = fabric_provider_info_named(device);
    return *out ? 0 : make(device, &printed, out);
}

int fabric_provider_info_for(const char *provider, const struct sockaddr *local,
                             const struct fabric_provider_info **out) {
    return provider_info_for(provider, local, RR_RELIABLE, out);
}

/* The default provider has no datagrams, and its sibling has nothing else. */
int fabric_provider_info_datagrams(const char *provider, const struct sockaddr *local,
                                   const struct fabric_provider_info **out) {
    return provider_info_for(strcmp(provider, "tcp") == 0 ? "udp" : provider, local, RR_DATAGRAMS,
                             out);
}

int fabric_provider_info_towards(const char *provider, const struct sockaddr *remote,
                                 const struct fabric_provider_info **out) {
    /* Connecting a datagram socket picks the route, and sends nothing. */
    int fd = socket(remote->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -errno;
    }
    struct sockaddr_storage local;
    socklen_t length = sizeof local;
    bool routed = connect(fd, remote, rr_address_length(remote)) == 0 &&
                  getsockname(fd, (struct sockaddr *)&local, &length) == 0;
    int error = routed ? 0 : -errno;
    close(fd);
    return routed ? fabric_provider_info_for(provider, (struct sockaddr *)&local, out) : error;
}

static bool is_wildcard(const struct sockaddr_storage *address) {
    return address->ss_family == AF_INET6
               ? IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)address)->sin6_addr)
               : ((const struct sockaddr_in *)address)->sin_addr.s_addr == INADDR_ANY;
}

/* A request to a wildcard listener is served from the address at which it arrived. */
static void query_every_address(const char *provider, sa_family_t family) {
    struct ifaddrs *all = NULL;
    if (getifaddrs(&all) != 0) {
        return;
    }
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        const struct fabric_provider_info *ignored = NULL;
        if (one->ifa_addr &&
            (one->ifa_addr->sa_family == AF_INET || one->ifa_addr->sa_family == family)) {
            (void)fabric_provider_info_for(provider, one->ifa_addr, &ignored);
        }
    }
    freeifaddrs(all);
}

int fabric_prepare(const struct rr_address *address, bool listens) {
    struct sockaddr_storage parsed;
    int error = rr_address_parse(address, &parsed);
    if (error) {
        return error;
    }
    const struct fabric_provider_info *provider_info = NULL;
    if (address->kind != RR_RELIABLE) {
        return address->kind == RR_DATAGRAMS
                   ? fabric_provider_info_datagrams(address->provider, (struct sockaddr *)&parsed,
                                                    &provider_info)
                   : -EOPNOTSUPP;
    }
    error = listens ? fabric_provider_info_for(address->provider, (struct sockaddr *)&parsed,
                                               &provider_info)
                    : fabric_provider_info_towards(address->provider, (struct sockaddr *)&parsed,
                                                   &provider_info);
    if (provider_info && listens && is_wildcard(&parsed) &&
        !(provider_info->over_tcp && provider_info->ep_ops == &fabric_msg_ops)) {
        query_every_address(address->provider, parsed.ss_family);
    }
    return error;
}
