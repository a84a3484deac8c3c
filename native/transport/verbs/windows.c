/* Type 2 memory windows. Allocating one is a slow call, so an endpoint reuses its own. */
#include "verbs.h"

#include <stdlib.h>

unsigned verbs_rights_of(uint32_t access) {
    return (access & RR_ACCESS_READ ? IBV_ACCESS_REMOTE_READ : 0U) |
           (access & RR_ACCESS_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0U) |
           (access & RR_ACCESS_ATOMIC ? IBV_ACCESS_REMOTE_ATOMIC : 0U) |
           (access & RR_ACCESS_FLUSH ? VERBS_ACCESS_FLUSH_GLOBAL : 0U) |
           (access & RR_ACCESS_PERSIST ? VERBS_ACCESS_FLUSH_PERSISTENT : 0U);
}

static int add_free_window(struct verbs_endpoint *endpoint) {
    struct verbs_window *window = calloc(1, sizeof *window);
    if (!window) {
        return -ENOMEM;
    }
    errno = 0;
    window->mw = ibv_alloc_mw(endpoint->domain->pd, IBV_MW_TYPE_2);
    if (!window->mw) {
        int error = verbs_errno();
        free(window);
        return error;
    }
    window->base.key = window->mw->rkey;
    rr_list_init(&window->node);
    rr_list_append(&endpoint->free_windows, &window->node);
    return 0;
}

/*
 * Soft-RoCE checks an access against the registration and not against the window, so a window on
 * part of one would open all of it. There, such a window gets a registration of exactly its own
 * range.
 */
static int choose_registration(const struct verbs_domain *domain, struct verbs_window *window,
                               const struct rr_sge *range) {
    window->binding.mr = ((const struct verbs_registration *)range->registration)->mr;
    if (!domain->soft_roce || range->length == window->binding.mr->length) {
        return 0;
    }
    window->own_mr = (ibv_reg_mr)(domain->pd, range->address, range->length,
                                  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
    window->binding.mr = window->own_mr;
    return window->own_mr ? 0 : verbs_errno();
}

static void drop_registration(struct verbs_window *window) {
    if (window->own_mr) {
        (void)ibv_dereg_mr(window->own_mr);
        window->own_mr = NULL;
    }
}

int verbs_window_open(struct rr_endpoint *base, const struct rr_sge *range, uint32_t access,
                      struct rr_window **out) {
    struct verbs_endpoint *endpoint = verbs_endpoint_of(base);
    int error = verbs_endpoint_ready(endpoint);
    if (!error && rr_list_alone(&endpoint->free_windows)) {
        error = add_free_window(endpoint);
    }
    if (error) {
        return error;
    }
    struct verbs_window *window =
        RR_CONTAINER(endpoint->free_windows.next, struct verbs_window, node);
    error = choose_registration(endpoint->domain, window, range);
    if (error) {
        return error;
    }
    rr_list_append(&endpoint->open_windows, &window->node);
    window->base.address = (uintptr_t)range->address;
    window->base.key = ibv_inc_rkey(window->base.key);
    window->binding.addr = window->base.address;
    window->binding.length = range->length;
    window->binding.mw_access_flags = verbs_rights_of(access);
    *out = &window->base;
    return 0;
}

void verbs_window_close(struct rr_endpoint *base, struct rr_window *window) {
    drop_registration((struct verbs_window *)window);
    rr_list_append(&verbs_endpoint_of(base)->free_windows, &((struct verbs_window *)window)->node);
}

static void free_all(struct rr_list *windows) {
    while (!rr_list_alone(windows)) {
        struct verbs_window *window = RR_CONTAINER(rr_list_pop(windows), struct verbs_window, node);
        (void)ibv_dealloc_mw(window->mw);
        drop_registration(window);
        free(window);
    }
}

void verbs_windows_free(struct verbs_endpoint *endpoint) {
    free_all(&endpoint->open_windows);
    free_all(&endpoint->free_windows);
}
