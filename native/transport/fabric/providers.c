/* What we ask of a provider, and what its answer lets us do. */
#include "fabric.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Under an interface before 1.18, EFA leaves its device's reads and writes unused. */
#define API_VERSION FI_VERSION(1, 18)

/* Before this, EFA's provider hangs in closing an endpoint whose peer is paused. */
#define FIRST_SAFE_FOR_EFA FI_VERSION(2, 5)

/* Connections post pieces of up to half of this. */
#define MIN_MESSAGE_SIZE (1U << 20)

#define ALL_ORDERS (FI_ORDER_SAS | FI_ORDER_WAW | FI_ORDER_RAW | FI_ORDER_SAW)

/* Best first. A provider reports only the orders that were asked for. */
static const struct request {
    uint64_t orders;
    enum fi_ep_type type;
    bool gpus;
    bool prefixes; /* only as a last resort: EFA takes the offer, and then garbles the data */
} requests[] = {{.type = FI_EP_MSG, .orders = ALL_ORDERS},
                {.type = FI_EP_MSG, .orders = FI_ORDER_SAS},
                {.type = FI_EP_RDM, .orders = ALL_ORDERS},
                {.type = FI_EP_RDM, .orders = FI_ORDER_SAS},
                {.type = FI_EP_MSG, .orders = FI_ORDER_SAS, .prefixes = true},
                {.type = FI_EP_RDM, .orders = FI_ORDER_SAS, .prefixes = true}};

#define REQUESTS (sizeof requests / sizeof *requests)

/* At exit libfabric frees its list of providers, while our threads may still be running. */
static pthread_rwlock_t list_lock = PTHREAD_RWLOCK_INITIALIZER;

__attribute__((destructor)) static void keep_out_of_list(void) {
    struct timespec limit;
    (void)clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 2;
    (void)pthread_rwlock_timedwrlock(&list_lock, &limit);
}

int fabric_provider_open(const struct fi_info *info, struct fid_fabric **out) {
    (void)pthread_rwlock_rdlock(&list_lock);
    int error = fi_fabric(info->fabric_attr, out, NULL);
    (void)pthread_rwlock_unlock(&list_lock);
    if (error) {
        *out = NULL;
    }
    return fabric_errno(error);
}

/* FI_ATOMIC is not asked for: it costs ofi_rxm its orders, and Connection emulates atomics. */
static void fill_hints(struct fi_info *hints, const struct request *request) {
    bool connectionless = request->type == FI_EP_RDM;
    hints->caps = FI_RMA | (connectionless ? FI_TAGGED : FI_MSG);
    hints->mode =
        FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA | (request->prefixes ? FI_MSG_PREFIX : 0);
    hints->ep_attr->type = request->type;
    hints->tx_attr->msg_order = request->orders;
    hints->rx_attr->msg_order = request->orders;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    /* Memory is registered off the poller. No thread of the provider may touch it behind us. */
    hints->domain_attr->threading = FI_THREAD_SAFE;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | (connectionless ? FI_MR_RAW : 0);
    if (request->gpus) {
        hints->caps |= FI_HMEM;
        hints->domain_attr->mr_mode |= FI_MR_HMEM;
    }
    if (request->type == FI_EP_DGRAM) {
        hints->caps = FI_MSG | FI_SOURCE;
        hints->tx_attr->op_flags = 0;
    }
}

/* Returns a list to free, or NULL. `provider` and `local` may be NULL. */
static struct fi_info *ask(const struct request *request, const char *provider,
                           const struct sockaddr *local) {
    struct fi_info *hints = fi_allocinfo();
    if (!hints) {
        return NULL;
    }
    fill_hints(hints, request);
    hints->fabric_attr->prov_name = (char *)provider;
    if (local) {
        hints->addr_format = local->sa_family == AF_INET6 ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN;
        hints->src_addr = (void *)local;
        hints->src_addrlen = rr_address_length(local);
    }
    struct fi_info *found = NULL;
    (void)pthread_rwlock_rdlock(&list_lock);
    int error = fi_getinfo(FI_VERSION_LT(fi_version(), API_VERSION) ? fi_version() : API_VERSION,
                           NULL, NULL, 0, hints, &found);
    (void)pthread_rwlock_unlock(&list_lock);
    hints->fabric_attr->prov_name = NULL;
    hints->src_addr = NULL;
    fi_freeinfo(hints);
    return error ? NULL : found;
}

static bool is_built_on(const struct fi_info *info, const char *core) {
    const char *name = info->fabric_attr->prov_name;
    return strcspn(name, ";") == strlen(core) && strncmp(name, core, strlen(core)) == 0;
}

static size_t prefix_of(const struct fi_info *info) {
    return info->mode & FI_MSG_PREFIX ? info->ep_attr->msg_prefix_size : 0;
}

static size_t segments_of(const struct fi_info *info) {
    size_t sends = info->tx_attr->iov_limit;
    size_t limit = sends < info->rx_attr->iov_limit ? sends : info->rx_attr->iov_limit;
    return limit > 0 && prefix_of(info) > 0 ? limit - 1 : limit;
}

static bool is_fit(const struct fi_info *info) {
    /* These install signal handlers, or lack what is between hosts. */
    if (is_built_on(info, "shm") || is_built_on(info, "sm2") || is_built_on(info, "lnx")) {
        return false;
    }
    /* With both, all local memory would have to be registered anew for each connection. */
    int both = FI_MR_LOCAL | FI_MR_ENDPOINT;
    bool roomy = info->ep_attr->type == FI_EP_DGRAM
                     ? segments_of(info) > 1
                     : segments_of(info) > 0 && info->ep_attr->max_msg_size >= MIN_MESSAGE_SIZE;
    return (info->domain_attr->mr_mode & both) != both && roomy;
}

static bool is_unsafe(const struct fi_info *info) {
    return is_built_on(info, "efa") && FI_VERSION_LT(fi_version(), FIRST_SAFE_FOR_EFA);
}

static uint32_t orders_of(const struct fi_info *info) {
    uint64_t orders = info->tx_attr->msg_order & info->rx_attr->msg_order;
    const struct fi_ep_attr *ep = info->ep_attr;
    /* The order of the bytes is promised apart from that of the operations, and up to a size. */
    size_t longest =
        ep->max_msg_size < FABRIC_MAX_TRANSFER ? ep->max_msg_size : FABRIC_MAX_TRANSFER;
    bool writes = (orders & FI_ORDER_WAW) && ep->max_order_waw_size >= longest;
    bool reads = (orders & FI_ORDER_RAW) && ep->max_order_raw_size >= longest;
    return (writes ? RR_ORDERS_WRITE_AFTER_WRITE : 0) | (reads ? RR_ORDERS_READ_AFTER_WRITE : 0) |
           (writes && (orders & FI_ORDER_SAW) ? RR_ORDERS_SEND_AFTER_WRITE : 0);
}

static uint32_t capabilities_of(const struct fi_info *info) {
    uint32_t capabilities = RR_BUFFERS_SENDS;
    if (info->ep_attr->type != FI_EP_DGRAM) {
        capabilities |= RR_CAN_WRITE | RR_CAN_READ | RR_CAN_WINDOW | orders_of(info);
    }
    if (info->domain_attr->cq_data_size >= sizeof(uint32_t)) {
        capabilities |= RR_CAN_SEND_IMMEDIATE;
    }
    if ((capabilities & RR_ORDERS_SEND_AFTER_WRITE) &&
        info->domain_attr->cq_data_size >= sizeof(uint64_t)) {
        capabilities |= RR_CAN_WRITE_IMMEDIATE;
    }
    if (info->domain_attr->mr_mode & FI_MR_LOCAL) {
        capabilities |= RR_PINS_MEMORY;
    }
    return segments_of(info) < 2 ? capabilities | RR_ONE_SEGMENT : capabilities;
}

/* Slow, since it may ask the device. */
static uint32_t real_capabilities_of(struct fi_info *info) {
    bool asks = is_built_on(info, "efa") && info->ep_attr->type == FI_EP_RDM && !is_unsafe(info);
    return capabilities_of(info) & ~(asks ? efa_lacking(info) : 0);
}

static bool has_ip_addresses(const struct fi_info *info) {
    return info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
           info->addr_format == FI_SOCKADDR_IN6 || info->addr_format == FI_SOCKADDR_IB;
}

/* EFA's domains are named as in efa_0-rdm, and its users know a device as efa_0. */
static bool is_on(const struct fi_info *info, const char *device) {
    const char *name = info->domain_attr->name;
    size_t length = strlen(device);
    return length == 0 ||
           (strncasecmp(name, device, length) == 0 && (!name[length] || name[length] == '-'));
}

/* Without `local`, only a provider that has addresses of its own will do: any other picks an IP. */
static struct fi_info *first_fit(const struct request *request, const char *provider,
                                 const struct sockaddr *local) {
    char name[RR_MAX_PROVIDER] = {0};
    size_t length = strcspn(provider, "/");
    memcpy(name, provider, length);
    const char *device = &provider[provider[length] ? length + 1 : length];
    struct fi_info *found = ask(request, name, local);
    struct fi_info *info = found;
    while (info && (!is_fit(info) || !is_on(info, device) || (!local && has_ip_addresses(info)))) {
        info = info->next;
    }
    info = info ? fi_dupinfo(info) : NULL;
    fi_freeinfo(found);
    return info;
}

static struct fi_info *find(const struct request *request, const char *provider,
                            const struct sockaddr *local) {
    struct fi_info *info = first_fit(request, provider, local);
    return info || request->type != FI_EP_RDM ? info : first_fit(request, provider, NULL);
}

/* A provider that a device serves by itself gets FI_HMEM too, if that costs it nothing. */
static struct fi_info *with_gpus(struct fi_info *info, struct request request, const char *provider,
                                 const struct sockaddr *local) {
    request.gpus = true;
    bool direct =
        (info->domain_attr->mr_mode & FI_MR_LOCAL) && !strchr(info->fabric_attr->prov_name, ';');
    struct fi_info *better = direct ? find(&request, provider, local) : NULL;
    bool takes = better && capabilities_of(better) == capabilities_of(info);
    fi_freeinfo(takes ? info : better);
    return takes ? better : info;
}

int fabric_provider_choose(struct fabric_provider_info *provider_info, const struct sockaddr *local,
                           bool datagrams) {
    struct fi_info *info = datagrams
                               ? find(&(struct request){.type = FI_EP_DGRAM, .prefixes = true},
                                      provider_info->provider, local)
                               : NULL;
    for (size_t i = 0; !datagrams && !info && i < REQUESTS; i++) {
        info = find(&requests[i], provider_info->provider, local);
        info = info ? with_gpus(info, requests[i], provider_info->provider, local) : NULL;
    }
    if (!info) {
        return -ENODATA;
    }
    if (is_unsafe(info)) {
        fi_freeinfo(info);
        return -EPROTONOSUPPORT;
    }
    /* It was asked for only to see that the provider has it. Each operation says what it needs. */
    info->tx_attr->op_flags = 0;
    provider_info->info = info;
    provider_info->ep_ops = datagrams                          ? &fabric_dgram_ops
                            : info->ep_attr->type == FI_EP_RDM ? &fabric_rdm_ops
                                                               : &fabric_msg_ops;
    provider_info->capabilities = real_capabilities_of(info);
    provider_info->segments =
        segments_of(info) < RR_MAX_SEGMENTS ? segments_of(info) : RR_MAX_SEGMENTS;
    provider_info->prefix = prefix_of(info);
    uint64_t format = info->ep_attr->mem_tag_format;
    provider_info->tag_mask = format ? UINT64_MAX >> __builtin_clzll(format) : UINT64_MAX;
    provider_info->on_efa = is_built_on(info, "efa") && !datagrams;
    if (provider_info->on_efa) {
        info->caps |= FI_DIRECTED_RECV;
        info->rx_attr->caps |= FI_DIRECTED_RECV;
        provider_info->capabilities |= RR_OVERLAPS_WRITES;
    }
    provider_info->over_tcp = is_built_on(info, "tcp") || is_built_on(info, "net");
    return 0;
}

static void add_device(struct rr_survey *survey, struct fi_info *info) {
    struct rr_device device = {.status = is_unsafe(info) ? -EPROTONOSUPPORT : 0};
    (void)snprintf(device.provider, sizeof device.provider, "%s", info->fabric_attr->prov_name);
    (void)snprintf(device.name, sizeof device.name, "%s", info->domain_attr->name);
    for (uint32_t i = 0; i < survey->count; i++) {
        if (strcmp(survey->devices[i].provider, device.provider) == 0 &&
            strcmp(survey->devices[i].name, device.name) == 0) {
            return;
        }
    }
    if (survey->count < RR_MAX_DEVICES) {
        device.capabilities = real_capabilities_of(info);
        survey->devices[survey->count++] = device;
    }
}

int fabric_describe(struct rr_survey *survey) {
    survey->version = fi_version();
    for (size_t i = 0; i < REQUESTS; i++) {
        struct fi_info *found = ask(&requests[i], NULL, NULL);
        for (struct fi_info *info = found; info; info = info->next) {
            if (is_fit(info)) {
                add_device(survey, info);
            }
        }
        fi_freeinfo(found);
    }
    return 0;
}
