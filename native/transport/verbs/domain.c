/* Devices, what they can do, and memory registration. */
#include "verbs.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Enough to keep a link full; a device sets resources aside for each. */
#define MAX_READS_IN_FLIGHT 16
/* The deepest queue that SharedReceiveQueue asks for. */
#define SHARED_RECEIVES 256

/* While one of its reads waits for a place it answers none, so two ends could wait for each other.
 */
#define SOFT_IWARP_READS_IN_FLIGHT 128

/*
 * Before Linux 5.12, a fork can part a registered page from its device unless the library is told.
 * Functions that came after rdma-core 28 are looked up, so that this loads where they are absent.
 */
static void protect_from_fork(void) {
    __typeof__(ibv_is_fork_initialized) *status = dlsym(RTLD_DEFAULT, "ibv_is_fork_initialized");
    if (!status || status() == IBV_FORK_DISABLED) {
        (void)ibv_fork_init();
    }
}

int verbs_probe(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, protect_from_fork);
    int count = verbs_devices_scan();
    /* A container may be given a device and not the connection manager. */
    struct rdma_event_channel *channel = count > 0 ? rdma_create_event_channel() : NULL;
    if (!channel) {
        return -ENODEV;
    }
    rdma_destroy_event_channel(channel);
    return 0;
}

static uint32_t capabilities_of(const struct ibv_device_attr_ex *device) {
    /* A write may pass an earlier read, so that is the one order missing. */
    uint32_t capabilities = RR_CAN_WRITE | RR_DEVICE_WRITES | RR_PINS_MEMORY | RR_CAN_READ |
                            RR_CAN_WRITE_IMMEDIATE | RR_CAN_SEND_IMMEDIATE | RR_EARLY_WINDOWS |
                            RR_ORDERS_WRITE_AFTER_WRITE | RR_ORDERS_READ_AFTER_WRITE |
                            RR_ORDERS_SEND_AFTER_WRITE;
    if (device->orig_attr.atomic_cap != IBV_ATOMIC_NONE) {
        capabilities |= RR_CAN_ATOMIC;
    }
    /* A type 1 window's key would work from every connection in the protection domain. */
    if (device->orig_attr.device_cap_flags &
        (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)) {
        capabilities |= RR_CAN_WINDOW;
    }
    if (device->device_cap_flags_ex & VERBS_DEVICE_ATOMIC_WRITE) {
        capabilities |= RR_CAN_ATOMIC_WRITE;
    }
    if (device->device_cap_flags_ex & VERBS_DEVICE_FLUSH_GLOBAL) {
        capabilities |= RR_CAN_FLUSH;
    }
    if (device->device_cap_flags_ex & VERBS_DEVICE_FLUSH_PERSISTENT) {
        capabilities |= RR_SERVES_PERSIST;
    }
    return capabilities;
}

static int allocate_pd(struct verbs_domain *domain) {
    errno = 0;
    domain->pd = ibv_alloc_pd(domain->context);
    return domain->pd ? 0 : verbs_errno();
}

/* Broadcom's driver claims them, and has no code for them. */
static bool has_windows(const struct verbs_domain *domain) {
    struct ibv_mw *window =
        domain->base.capabilities & RR_CAN_WINDOW ? ibv_alloc_mw(domain->pd, IBV_MW_TYPE_2) : NULL;
    if (window) {
        (void)ibv_dealloc_mw(window);
    }
    return window != NULL;
}

static int attach(struct verbs_domain *domain, const char *name) {
    if (verbs_devices_hold(name, &domain->context) == 0 &&
        (verbs_devices_scan() == 0 || verbs_devices_hold(name, &domain->context) == 0)) {
        return -ENODEV;
    }
    struct ibv_device_attr_ex device = {0};
    int error = ibv_query_device_ex(domain->context, NULL, &device);
    if (error) {
        return -error;
    }
    domain->base.capabilities = capabilities_of(&device);
    domain->base.max_cq_depth = device.orig_attr.max_cqe;
    domain->base.max_queue_depth = device.orig_attr.max_qp_wr - 1;
    domain->max_segments = verbs_min(device.orig_attr.max_sge, RR_MAX_SEGMENTS);
    domain->max_shared_segments =
        device.orig_attr.max_srq > 0 ? verbs_min(device.orig_attr.max_srq_sge, RR_MAX_SEGMENTS) : 0;
    if (domain->max_shared_segments > 0 && device.orig_attr.max_srq_wr > SHARED_RECEIVES &&
        domain->context->device->transport_type == IBV_TRANSPORT_IB) {
        domain->base.capabilities |= RR_SHARES_RECEIVES;
    }
    domain->max_read_segments = verbs_min(device.orig_attr.max_sge_rd, domain->max_segments);
    domain->max_inline = VERBS_MAX_INLINE;
    verbs_apply_quirks(domain, device.orig_attr.vendor_id);
    uint32_t reads = domain->soft_iwarp ? SOFT_IWARP_READS_IN_FLIGHT : MAX_READS_IN_FLIGHT;
    domain->max_reads_out = verbs_min(device.orig_attr.max_qp_init_rd_atom, reads);
    domain->max_reads_in = verbs_min(device.orig_attr.max_qp_rd_atom, reads);
    error = allocate_pd(domain);
    if (error) {
        return error;
    }
    if (!has_windows(domain)) {
        domain->base.capabilities =
            (domain->base.capabilities & ~RR_CAN_WINDOW) | RR_FORKS_FOR_KEYS;
    }
    return verbs_qp_probe(domain);
}

int verbs_domain_open(const char *device, struct rr_domain **out) {
    struct verbs_domain *domain = calloc(1, sizeof *domain);
    if (!domain) {
        return -ENOMEM;
    }
    domain->base.transport = &rr_transport_table;
    int error = attach(domain, device);
    if (error) {
        verbs_domain_close(&domain->base);
        return error;
    }
    *out = &domain->base;
    return 0;
}

static uint32_t capabilities_of_fork(uint32_t parent) {
    return (parent & ~RR_FORKS_FOR_KEYS) | RR_CAN_WINDOW | RR_KEYS_BY_REGISTRATION |
           RR_EARLY_WINDOWS | (parent & RR_READS_BY_WRITING ? RR_CAN_READ : 0);
}

int verbs_domain_fork(const struct rr_domain *parent, struct rr_domain **out) {
    struct verbs_domain *domain = malloc(sizeof *domain);
    if (!domain) {
        return -ENOMEM;
    }
    *domain = *(const struct verbs_domain *)parent;
    domain->base.capabilities = capabilities_of_fork(parent->capabilities);
    int error = allocate_pd(domain);
    if (error) {
        free(domain);
        return error;
    }
    verbs_device_hold_again(domain->context);
    *out = &domain->base;
    return 0;
}

void verbs_domain_close(struct rr_domain *base) {
    struct verbs_domain *domain = (struct verbs_domain *)base;
    if (domain->pd) {
        (void)ibv_dealloc_pd(domain->pd);
    }
    if (domain->context) {
        verbs_device_release(domain->context, false);
    }
    free(domain);
}

int verbs_describe(struct rr_survey *survey) {
    survey->version = verbs_library_version();
    int count = 0;
    struct ibv_context **devices = rdma_get_devices(&count);
    for (int i = 0; devices && i < count && i < RR_MAX_DEVICES; i++) {
        struct rr_device *device = &survey->devices[survey->count++];
        (void)snprintf(device->name, sizeof device->name, "%s",
                       ibv_get_device_name(devices[i]->device));
        struct rr_domain *domain = NULL;
        device->status = verbs_domain_open(device->name, &domain);
        if (domain) {
            bool forks = domain->capabilities & RR_FORKS_FOR_KEYS;
            device->capabilities =
                forks ? capabilities_of_fork(domain->capabilities) : domain->capabilities;
            verbs_domain_close(domain);
        }
    }
    if (devices) {
        rdma_free_devices(devices);
    }
    return 0;
}

static struct ibv_mr *register_gpu(struct ibv_pd *pd, const struct rr_memory *memory,
                                   unsigned access) {
    __typeof__(ibv_reg_dmabuf_mr) *function = dlsym(RTLD_DEFAULT, "ibv_reg_dmabuf_mr");
    errno = EOPNOTSUPP;
    /* A dma-buf starts on a page. Nor does the kernel let one have windows. */
    uintptr_t address = (uintptr_t)memory->address;
    return function ? function(pd, address % getpagesize(), memory->length, address, memory->fd,
                               (int)(access & IBV_ACCESS_LOCAL_WRITE))
                    : NULL;
}

int verbs_memory_register(struct rr_domain *base, const struct rr_memory *memory,
                          struct rr_mr **out) {
    bool by_registration = base->capabilities & RR_KEYS_BY_REGISTRATION;
    if (memory->remote_access && !by_registration) {
        return -EPERM;
    }
    struct verbs_registration *registration = malloc(sizeof *registration);
    if (!registration) {
        return -ENOMEM;
    }
    /* The kernel pins memory that may get a window for writing, which read-only pages refuse. */
    unsigned access = verbs_rights_of(memory->remote_access);
    if (memory->writable) {
        access |=
            IBV_ACCESS_LOCAL_WRITE |
            ((base->capabilities & RR_CAN_WINDOW) && !by_registration ? IBV_ACCESS_MW_BIND : 0);
    }
    registration->base.transport = base->transport;
    registration->on_gpu = memory->gpu;
    struct ibv_pd *pd = ((struct verbs_domain *)base)->pd;
    errno = 0;
    registration->mr = memory->gpu ? register_gpu(pd, memory, access)
                                   : (ibv_reg_mr)(pd, memory->address, memory->length, (int)access);
    if (!registration->mr) {
        int error = verbs_errno();
        free(registration);
        return error;
    }
    registration->base.key = registration->mr->rkey;
    *out = &registration->base;
    return 0;
}

void verbs_memory_deregister(struct rr_mr *base) {
    (void)ibv_dereg_mr(((struct verbs_registration *)base)->mr);
    free(base);
}
