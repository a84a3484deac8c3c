/* Domains, and the registration of local memory where the provider wants it. */
#include "fabric.h"

#include <stdlib.h>
#include <sys/random.h>

/* What the provider has no room for waits in our own queues. */
#define MAX_QUEUE_DEPTH (1U << 16)

/* libfabric does not tell a device's limit, and Soft-RoCE's is the lowest known. Queues in software
 * grow. */
#define MAX_DEVICE_CQ_DEPTH 32767

uint64_t fabric_random(void) {
    uint64_t value = 0;
    while (getrandom(&value, sizeof value, 0) < 0 && errno == EINTR) {
    }
    return value;
}

int fabric_domain_open(const char *device, struct rr_domain **out) {
    const struct fabric_provider_info *provider_info = fabric_provider_info_named(device);
    if (!provider_info) {
        return -ENODEV;
    }
    struct fabric_domain *domain = calloc(1, sizeof *domain);
    if (!domain) {
        return -ENOMEM;
    }
    domain->base = (struct rr_domain){
        .transport = &rr_transport_table,
        .capabilities = provider_info->capabilities,
        .max_cq_depth = (provider_info->capabilities & RR_PINS_MEMORY) && !provider_info->on_efa
                            ? MAX_DEVICE_CQ_DEPTH
                            : INT32_MAX,
        .max_queue_depth = MAX_QUEUE_DEPTH};
    domain->provider_info = provider_info;
    int error = fabric_provider_open(provider_info->info, &domain->fabric);
    error = error ? error : fi_domain(domain->fabric, provider_info->info, &domain->domain, NULL);
    if (error) {
        domain->domain = NULL;
        fabric_domain_close(&domain->base);
        return fabric_errno(error);
    }
    *out = &domain->base;
    return 0;
}

void fabric_domain_close(struct rr_domain *base) {
    struct fabric_domain *domain = (struct fabric_domain *)base;
    FABRIC_CLOSE(domain->domain);
    FABRIC_CLOSE(domain->fabric);
    free(domain);
}

/* A key works for whoever knows it, so where we choose it, it cannot be guessed. */
int fabric_register(const struct fabric_domain *domain, void *address, size_t length,
                    uint64_t access, struct fid_mr **out) {
    size_t key_size = domain->provider_info->info->domain_attr->mr_key_size;
    uint64_t mask = key_size < sizeof mask ? (1ULL << (8 * key_size)) - 1 : UINT64_MAX;
    int error = -FI_ENOKEY;
    for (int attempt = 0; error == -FI_ENOKEY && attempt < 8; attempt++) {
        uint64_t key =
            fabric_needs(domain->provider_info, FI_MR_PROV_KEY) ? 0 : fabric_random() & mask;
        error = fi_mr_reg(domain->domain, address, length, access, 0, key, 0, out, NULL);
    }
    if (error) {
        *out = NULL;
    }
    return fabric_errno(error);
}

int fabric_table_open(const struct fabric_domain *domain, struct fid_av **out) {
    struct fi_av_attr attributes = {.type = FI_AV_TABLE, .count = 1};
    int error = fi_av_open(domain->domain, &attributes, out, NULL);
    if (error) {
        *out = NULL;
    }
    return fabric_errno(error);
}

static int register_gpu(const struct fabric_domain *domain, const struct rr_memory *memory,
                        uint64_t access, struct fid_mr **out) {
    static const enum fi_hmem_iface interfaces[] = {[RR_GPU_CUDA] = FI_HMEM_CUDA,
                                                    [RR_GPU_ROCM] = FI_HMEM_ROCR,
                                                    [RR_GPU_LEVEL_ZERO] = FI_HMEM_ZE};
    if (!(domain->provider_info->info->caps & FI_HMEM)) {
        return -EOPNOTSUPP;
    }
    struct iovec range = {.iov_base = memory->address, .iov_len = memory->length};
    struct fi_mr_attr attributes = {.mr_iov = &range,
                                    .iov_count = 1,
                                    .access = access,
                                    .requested_key = (uint32_t)fabric_random(),
                                    .iface = interfaces[memory->gpu],
                                    .device.cuda = memory->gpu_number};
    return fabric_errno(fi_mr_regattr(domain->domain, &attributes, 0, out));
}

int fabric_memory_register(struct rr_domain *base, const struct rr_memory *memory,
                           struct rr_mr **out) {
    const struct fabric_domain *domain = (struct fabric_domain *)base;
    struct fabric_registration *registration = calloc(1, sizeof *registration);
    if (!registration) {
        return -ENOMEM;
    }
    registration->base.transport = base->transport;
    uint64_t access = FI_SEND | FI_WRITE | (memory->writable ? FI_RECV | FI_READ : 0);
    int error = 0;
    if (memory->gpu) {
        error = register_gpu(domain, memory, access, &registration->mr);
    } else if (fabric_needs(domain->provider_info, FI_MR_LOCAL)) {
        error = fabric_register(domain, memory->address, memory->length, access, &registration->mr);
    }
    if (error) {
        free(registration);
        return error;
    }
    *out = &registration->base;
    return 0;
}

void fabric_memory_deregister(struct rr_mr *base) {
    FABRIC_CLOSE(((struct fabric_registration *)base)->mr);
    free(base);
}
