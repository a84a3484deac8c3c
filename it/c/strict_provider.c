/*
 * Preloaded into a test, this adds a libfabric provider named "strict". It moves the bytes through
 * tcp;ofi_rxm or udp, but has the demands that the manuals give for EFA, Slingshot and their like:
 * contexts, message prefixes, raw keys, memory bound to an endpoint, no order but send after send,
 * short vectors and tags, and no way to sleep. It aborts the process if one is not honoured.
 */
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME "strict"
#define FULL_NAME "tcp;strict" /* it has the faults of its carrier, and needs the same care */
#define CARRIER "tcp;ofi_rxm"
#define DATAGRAM_NAME "strict-datagrams"
#define DATAGRAM_CARRIER "udp"
#define PREFIX 24
#define IOV_LIMIT 2
#define RAW_KEY_SIZE 40
#define MODES (FI_CONTEXT2 | FI_MSG_PREFIX)
#define MR_MODES (FI_MR_RAW | FI_MR_ENDPOINT | FI_MR_PROV_KEY)
#define TAG_BITS ((1ULL << 48) - 1)
#define MAPPED (1ULL << 62)
#define SCRIBBLE 0xa5

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "strict provider: %s\n", #condition), abort()))

/* All objects of a kind share one table, so one copy of it, with our entries, serves them all. */
#define WRAP(table, ...)                                                                           \
    do {                                                                                           \
        static __typeof__(*(table)) ours;                                                          \
        __typeof__(ours) copy = *(table);                                                          \
        __VA_ARGS__;                                                                               \
        ours = copy;                                                                               \
        (table) = &ours;                                                                           \
    } while (0)

static struct {
    struct fi_ops_fabric *fabric;
    struct fi_ops_domain *domain;
    struct fi_ops_mr *registering;
    struct fi_ops *mr;
    struct fi_ops_cq *cq;
    struct fi_ops_tagged *tagged;
    struct fi_ops_rma *rma;
} real;

static struct {
    struct fi_ops_fabric *fabric;
    struct fi_ops_domain *domain;
    struct fi_ops_cq *cq;
    struct fi_ops_msg *messages;
} real_udp;

struct region {
    uint64_t key;
    bool bound;
    bool enabled;
};

static void *real_function(const char *name, const char *version) {
    void *library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD);
    return version ? dlvsym(library, name, version) : dlsym(library, name);
}

/* Not linked, because loading libfabric before the JVM would hide what loading it later does. */
#define fi_dupinfo ((__typeof__(fi_dupinfo) *)real_function("fi_dupinfo", "FABRIC_1.3"))
#define fi_freeinfo ((__typeof__(fi_freeinfo) *)real_function("fi_freeinfo", "FABRIC_1.3"))

static bool is_ours(const struct fi_fabric_attr *attributes) {
    return attributes && attributes->prov_name && strstr(attributes->prov_name, NAME);
}

static void rename_provider(struct fi_info *info, const char *name) {
    free(info->fabric_attr->prov_name);
    info->fabric_attr->prov_name = strdup(name);
}

static struct fi_info *for_carrier(const struct fi_info *info) {
    struct fi_info *copy = fi_dupinfo(info);
    rename_provider(copy, info->ep_attr->type == FI_EP_DGRAM ? DATAGRAM_CARRIER : CARRIER);
    copy->mode &= ~MODES;
    copy->ep_attr->msg_prefix_size = 0;
    copy->domain_attr->mr_mode = 0;
    copy->domain_attr->mr_key_size = 0;
    return copy;
}

static ssize_t post_tagged(struct fid_ep *ep, const struct fi_msg_tagged *message, uint64_t flags,
                           bool sends) {
    REQUIRE(message->iov_count >= 1 && message->iov_count <= IOV_LIMIT);
    REQUIRE(message->msg_iov[0].iov_len == PREFIX && message->tag <= TAG_BITS);
    REQUIRE(!(flags & FI_REMOTE_CQ_DATA) || message->data <= UINT32_MAX);
    memset(message->msg_iov[0].iov_base, SCRIBBLE, PREFIX);
    memset(message->context, SCRIBBLE, sizeof(struct fi_context2));
    struct fi_msg_tagged bare = *message;
    bare.msg_iov++;
    bare.desc++;
    bare.iov_count--;
    return (sends ? real.tagged->sendmsg : real.tagged->recvmsg)(ep, &bare, flags);
}

static ssize_t send_tagged(struct fid_ep *ep, const struct fi_msg_tagged *message, uint64_t flags) {
    return post_tagged(ep, message, flags, true);
}

static ssize_t receive_tagged(struct fid_ep *ep, const struct fi_msg_tagged *message,
                              uint64_t flags) {
    return post_tagged(ep, message, flags, false);
}

static ssize_t post_remote(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags,
                           bool writes) {
    if (writes && message->iov_count == 0 && message->rma_iov_count == 0) {
        return real.rma->writemsg(ep, message, flags); /* the fence that tcp needs */
    }
    REQUIRE(message->rma_iov_count == 1 && message->iov_count <= IOV_LIMIT);
    REQUIRE(message->rma_iov->key >> 32 == MAPPED >> 32);
    memset(message->context, SCRIBBLE, sizeof(struct fi_context2));
    struct fi_rma_iov target = *message->rma_iov;
    target.key &= ~MAPPED;
    struct fi_msg_rma bare = *message;
    bare.rma_iov = &target;
    return (writes ? real.rma->writemsg : real.rma->readmsg)(ep, &bare, flags);
}

static ssize_t write_remote(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags) {
    return post_remote(ep, message, flags, true);
}

static ssize_t read_remote(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags) {
    return post_remote(ep, message, flags, false);
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **out,
                         void *context) {
    struct fi_info *bare = for_carrier(info);
    int error = real.domain->endpoint(domain, bare, out, context);
    fi_freeinfo(bare);
    if (!error) {
        real.tagged = (*out)->tagged;
        real.rma = (*out)->rma;
        WRAP((*out)->tagged, copy.sendmsg = send_tagged, copy.recvmsg = receive_tagged);
        WRAP((*out)->rma, copy.writemsg = write_remote, copy.readmsg = read_remote);
    }
    return error;
}

static ssize_t with_prefixes(struct fi_cq_data_entry *entries, ssize_t count) {
    for (ssize_t i = 0; i < count; i++) {
        entries[i].len += entries[i].flags & FI_RECV ? PREFIX : 0;
    }
    return count;
}

static ssize_t read_queue(struct fid_cq *cq, void *buffer, size_t max) {
    return with_prefixes(buffer, real.cq->read(cq, buffer, max));
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **out,
                      void *context) {
    int error = attributes->wait_obj == FI_WAIT_NONE
                    ? real.domain->cq_open(domain, attributes, out, context)
                    : -FI_ENOSYS;
    if (!error) {
        real.cq = (*out)->ops;
        WRAP((*out)->ops, copy.read = read_queue);
    }
    return error;
}

static int bind_region(struct fid *mr, struct fid *target, uint64_t flags) {
    REQUIRE(target->fclass == FI_CLASS_EP && flags == 0);
    ((struct region *)mr->context)->bound = true;
    return 0;
}

static int control_region(struct fid *mr, int command, void *argument) {
    struct region *region = mr->context;
    if (command == FI_ENABLE) {
        REQUIRE(region->bound);
        region->enabled = true;
        return 0;
    }
    const struct fi_mr_raw_attr *raw = argument;
    REQUIRE(command == FI_GET_RAW_MR && region->enabled && *raw->key_size >= RAW_KEY_SIZE);
    memset(raw->raw_key, SCRIBBLE, RAW_KEY_SIZE);
    memcpy(&raw->raw_key[RAW_KEY_SIZE - sizeof region->key], &region->key, sizeof region->key);
    *raw->key_size = RAW_KEY_SIZE;
    *raw->base_addr = 0;
    return 0;
}

static int close_region(struct fid *mr) {
    free(mr->context);
    return real.mr->close(mr);
}

static int open_region(struct fid *domain, const void *address, size_t length, uint64_t access,
                       uint64_t offset, uint64_t wanted_key, uint64_t flags, struct fid_mr **out,
                       void *context) {
    static _Atomic uint32_t last_key = 1U << 30;
    (void)wanted_key;
    uint64_t key = ++last_key;
    int error =
        real.registering->reg(domain, address, length, access, offset, key, flags, out, context);
    if (!error) {
        struct region *region = calloc(1, sizeof *region);
        REQUIRE(region);
        region->key = key;
        (*out)->fid.context = region;
        (*out)->key = FI_KEY_NOTAVAIL;
        real.mr = (*out)->fid.ops;
        WRAP((*out)->fid.ops, copy.bind = bind_region, copy.control = control_region,
             copy.close = close_region);
    }
    return error;
}

static int control_domain(struct fid *domain, int command, void *argument) {
    (void)domain;
    if (command == FI_UNMAP_KEY) {
        REQUIRE(*(uint64_t *)argument & MAPPED);
        return 0;
    }
    const struct fi_mr_map_raw *raw = argument;
    REQUIRE(command == FI_MAP_RAW_MR && raw->key_size == RAW_KEY_SIZE);
    memcpy(raw->key, &raw->raw_key[RAW_KEY_SIZE - sizeof *raw->key], sizeof *raw->key);
    *raw->key |= MAPPED;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **out,
                       void *context) {
    struct fi_info *bare = for_carrier(info);
    int error = real.fabric->domain(fabric, bare, out, context);
    fi_freeinfo(bare);
    if (!error) {
        real.domain = (*out)->ops;
        real.registering = (*out)->mr;
        WRAP((*out)->ops, copy.endpoint = open_endpoint, copy.cq_open = open_queue);
        WRAP((*out)->mr, copy.reg = open_region);
        WRAP((*out)->fid.ops, copy.control = control_domain);
    }
    return error;
}

static ssize_t post_datagram(struct fid_ep *ep, const struct fi_msg *message, uint64_t flags,
                             bool sends) {
    REQUIRE(message->iov_count >= 1 && message->msg_iov[0].iov_len == PREFIX);
    memset(message->msg_iov[0].iov_base, SCRIBBLE, PREFIX);
    struct fi_msg bare = *message;
    bare.msg_iov++;
    bare.desc++;
    bare.iov_count--;
    return (sends ? real_udp.messages->sendmsg : real_udp.messages->recvmsg)(ep, &bare, flags);
}

static ssize_t send_datagram(struct fid_ep *ep, const struct fi_msg *message, uint64_t flags) {
    return post_datagram(ep, message, flags, true);
}

static ssize_t receive_datagram(struct fid_ep *ep, const struct fi_msg *message, uint64_t flags) {
    return post_datagram(ep, message, flags, false);
}

static int open_udp_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **out,
                             void *context) {
    struct fi_info *bare = for_carrier(info);
    int error = real_udp.domain->endpoint(domain, bare, out, context);
    fi_freeinfo(bare);
    if (!error) {
        real_udp.messages = (*out)->msg;
        WRAP((*out)->msg, copy.sendmsg = send_datagram, copy.recvmsg = receive_datagram);
    }
    return error;
}

static ssize_t read_udp_queue(struct fid_cq *cq, void *buffer, size_t max, fi_addr_t *senders) {
    return with_prefixes(buffer, real_udp.cq->readfrom(cq, buffer, max, senders));
}

static int open_udp_queue(struct fid_domain *domain, struct fi_cq_attr *attributes,
                          struct fid_cq **out, void *context) {
    int error = real_udp.domain->cq_open(domain, attributes, out, context);
    if (!error) {
        real_udp.cq = (*out)->ops;
        WRAP((*out)->ops, copy.readfrom = read_udp_queue);
    }
    return error;
}

static int open_udp_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **out,
                           void *context) {
    struct fi_info *bare = for_carrier(info);
    int error = real_udp.fabric->domain(fabric, bare, out, context);
    fi_freeinfo(bare);
    if (!error) {
        real_udp.domain = (*out)->ops;
        WRAP((*out)->ops, copy.endpoint = open_udp_endpoint, copy.cq_open = open_udp_queue);
    }
    return error;
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context) {
    __typeof__(fi_fabric) *open = real_function("fi_fabric", "FABRIC_1.1");
    if (!is_ours(attr)) {
        return open(attr, fabric, context);
    }
    struct fi_fabric_attr bare = *attr;
    bool datagrams = strcmp(attr->prov_name, DATAGRAM_NAME) == 0;
    bare.prov_name = datagrams ? DATAGRAM_CARRIER : CARRIER;
    int error = open(&bare, fabric, context);
    if (!error && datagrams) {
        real_udp.fabric = (*fabric)->ops;
        WRAP((*fabric)->ops, copy.domain = open_udp_domain);
    } else if (!error) {
        real.fabric = (*fabric)->ops;
        WRAP((*fabric)->ops, copy.domain = open_domain);
    }
    return error;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info) {
    /* libfabric's calls of itself come here too, and want its newest version. */
    Dl_info caller;
    bool inner =
        dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libfabric.so");
    __typeof__(fi_getinfo) *ask = real_function("fi_getinfo", inner ? NULL : "FABRIC_1.3");
    if (!hints || !is_ours(hints->fabric_attr)) {
        return ask(version, node, service, flags, hints, info);
    }
    bool datagrams = hints->ep_attr->type == FI_EP_DGRAM;
    if (hints->ep_attr->type == FI_EP_MSG || (hints->tx_attr->msg_order & ~FI_ORDER_SAS) ||
        (hints->mode & MODES) != MODES ||
        (!datagrams && (hints->domain_attr->mr_mode & MR_MODES) != MR_MODES)) {
        return -FI_ENODATA;
    }
    struct fi_info *bare = for_carrier(hints);
    int error = ask(version, node, service, flags, bare, info);
    fi_freeinfo(bare);
    for (struct fi_info *one = error ? NULL : *info; one; one = one->next) {
        rename_provider(one, datagrams ? DATAGRAM_NAME : FULL_NAME);
        one->mode |= MODES;
        one->ep_attr->msg_prefix_size = PREFIX;
        if (datagrams) {
            continue;
        }
        one->ep_attr->mem_tag_format = TAG_BITS;
        one->domain_attr->mr_mode = MR_MODES;
        one->domain_attr->mr_key_size = RAW_KEY_SIZE;
        one->domain_attr->cq_data_size = sizeof(uint32_t);
        one->tx_attr->msg_order = one->rx_attr->msg_order = FI_ORDER_SAS;
        one->tx_attr->iov_limit = one->rx_attr->iov_limit = IOV_LIMIT;
    }
    return error;
}
