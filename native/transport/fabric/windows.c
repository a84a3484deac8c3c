/* libfabric has no windows, so each is a registration of exactly its range, with its rights. */
#include "fabric.h"

#include <stdlib.h>

static int attach(const struct fabric_endpoint *endpoint, struct fid_mr *mr) {
    int error = fi_mr_bind(mr, &endpoint->ep->fid, 0);
    return fabric_errno(error ? error : fi_mr_enable(mr));
}

int fabric_window_open(struct rr_endpoint *base, const struct rr_sge *range, uint32_t access,
                       struct rr_window **out) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    const struct fabric_provider_info *provider_info = endpoint->provider_info;
    struct fabric_window *window = calloc(1, sizeof *window);
    if (!window) {
        return -ENOMEM;
    }
    rr_list_init(&window->node);
    uint64_t rights = (access & RR_ACCESS_READ ? FI_REMOTE_READ : 0) |
                      (access & RR_ACCESS_WRITE ? FI_REMOTE_WRITE : 0);
    int error =
        fabric_register(endpoint->domain, range->address, range->length, rights, &window->mr);
    if (!error && fabric_needs(provider_info, FI_MR_ENDPOINT)) {
        error = attach(endpoint, window->mr);
    }
    if (error) {
        fabric_window_close(base, &window->base);
        return error;
    }
    rr_list_append(&endpoint->windows, &window->node);
    window->base.address =
        fabric_needs(provider_info, FI_MR_VIRT_ADDR) ? (uintptr_t)range->address : 0;
    window->base.key =
        fabric_needs(provider_info, FI_MR_RAW) ? fabric_random() : fi_mr_key(window->mr);
    *out = &window->base;
    return 0;
}

int fabric_window_shut(struct fabric_window *window) {
    int error = window->mr ? fi_close(&window->mr->fid) : 0;
    if (!error) {
        window->mr = NULL;
    }
    return fabric_errno(error);
}

void fabric_window_close(struct rr_endpoint *base, struct rr_window *window) {
    (void)base;
    (void)fabric_window_shut((struct fabric_window *)window);
    rr_list_remove(&((struct fabric_window *)window)->node);
    free(window);
}
