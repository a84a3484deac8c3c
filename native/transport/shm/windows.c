/* Our memory as the peer sees it: the descriptors we have passed, and the table of keys. */
#include "shm.h"

#include <errno.h>
#include <stdlib.h>

/* The peer keeps this many regions mapped with no window on them, for the next grant. */
#define MAX_UNUSED_MAPPINGS 8

struct shm_window {
    struct rr_window base; /* the key's low bits are the index in the table */
    struct rr_list node;
    struct rr_sge range;
    uint32_t access;
    struct shm_mapping *mapping; /* once bound */
};

static struct shm_window_entry *entry_of(struct shm_endpoint *endpoint,
                                         const struct rr_window *window) {
    return &endpoint->ours->windows[window->key % SHM_WINDOWS];
}

struct shm_mapping *shm_mapping_find(struct rr_list *mappings, uint64_t memory_id) {
    for (struct rr_list *node = mappings->previous; node != mappings; node = node->previous) {
        struct shm_mapping *mapping = RR_CONTAINER(node, struct shm_mapping, node);
        if (mapping->memory_id == memory_id) {
            rr_list_append(mappings, node);
            return mapping;
        }
    }
    return NULL;
}

int shm_window_open(struct rr_endpoint *base, const struct rr_sge *range, uint32_t access,
                    struct rr_window **out) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    if (((const struct shm_registration *)range->registration)->memory.fd < 0) {
        return -EOPNOTSUPP;
    }
    struct shm_window *window = NULL;
    if (!rr_list_alone(&endpoint->free_windows)) {
        window = RR_CONTAINER(endpoint->free_windows.next, struct shm_window, node);
    } else if (endpoint->window_count == SHM_WINDOWS) {
        return -ENOSPC;
    } else {
        window = calloc(1, sizeof *window);
        if (!window) {
            return -ENOMEM;
        }
        rr_list_init(&window->node);
        window->base.key = endpoint->window_count++;
    }
    rr_list_append(&endpoint->open_windows, &window->node);
    window->base.key += SHM_WINDOWS; /* never 0, and never the same twice */
    window->base.address = (uintptr_t)range->address;
    window->range = *range;
    window->access = access;
    window->mapping = NULL;
    *out = &window->base;
    return 0;
}

static int share(struct shm_endpoint *endpoint, const struct shm_registration *registration,
                 struct shm_mapping **out) {
    *out = shm_mapping_find(&endpoint->our_mappings, registration->id);
    if (*out) {
        return 0;
    }
    struct shm_mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping) {
        return -ENOMEM;
    }
    struct shm_ctrl_msg ctrl_msg = {
        .kind = SHM_SHARE, .memory_id = registration->id, .length = registration->memory.length};
    int error = shm_ctrl_msg_send(endpoint->socket.fd, &ctrl_msg, 0, registration->memory.fd);
    if (error) {
        free(mapping);
        return error;
    }
    mapping->memory_id = registration->id;
    rr_list_init(&mapping->node);
    rr_list_append(&endpoint->our_mappings, &mapping->node);
    endpoint->unused_mappings++;
    *out = mapping;
    return 0;
}

int shm_window_bind(struct shm_endpoint *endpoint, struct rr_window *base) {
    struct shm_window *window = (struct shm_window *)base;
    const struct shm_registration *registration =
        (const struct shm_registration *)window->range.registration;
    struct shm_mapping *mapping = NULL;
    int error = share(endpoint, registration, &mapping);
    if (error || !mapping) {
        return error == -EAGAIN || error == -ETOOMANYREFS ? SHM_NEEDS_TIME : error;
    }
    window->mapping = mapping;
    if (mapping->windows++ == 0) {
        endpoint->unused_mappings--;
    }
    struct shm_window_entry *entry = entry_of(endpoint, base);
    entry->memory_id = registration->id;
    entry->memory_offset = window->range.address - registration->memory.address;
    entry->address = base->address;
    entry->length = window->range.length;
    entry->access = window->access;
    atomic_store_explicit(&entry->key, base->key, memory_order_release);
    return SHM_DONE;
}

int shm_window_invalidate(struct shm_endpoint *endpoint, const struct rr_window *window) {
    /* Pairs with shm_remote_execute: it sees the key gone, or we see `active_rkey`. */
    atomic_store(&entry_of(endpoint, window)->key, 0);
    return atomic_load(&endpoint->theirs->active_rkey) == window->key ? SHM_NEEDS_TIME : SHM_DONE;
}

static void forget_unused(struct shm_endpoint *endpoint) {
    struct rr_list *next = NULL;
    for (struct rr_list *node = endpoint->our_mappings.next;
         node != &endpoint->our_mappings && endpoint->unused_mappings > MAX_UNUSED_MAPPINGS;
         node = next) {
        next = node->next;
        struct shm_mapping *mapping = RR_CONTAINER(node, struct shm_mapping, node);
        if (mapping->windows == 0) {
            struct shm_ctrl_msg ctrl_msg = {.kind = SHM_FORGET, .memory_id = mapping->memory_id};
            if (shm_ctrl_msg_send(endpoint->socket.fd, &ctrl_msg, 0, -1) != 0) {
                return; /* the next window that closes tries again */
            }
            rr_list_remove(node);
            free(mapping);
            endpoint->unused_mappings--;
        }
    }
}

void shm_window_close(struct rr_endpoint *base, struct rr_window *window) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    struct shm_window *closed = (struct shm_window *)window;
    rr_list_append(&endpoint->free_windows, &closed->node);
    if (closed->mapping && --closed->mapping->windows == 0) {
        endpoint->unused_mappings++;
        forget_unused(endpoint);
    }
}

static void free_all(struct rr_list *list, size_t node_offset) {
    while (!rr_list_alone(list)) {
        free((char *)rr_list_pop(list) - node_offset);
    }
}

void shm_windows_free(struct shm_endpoint *endpoint) {
    free_all(&endpoint->open_windows, offsetof(struct shm_window, node));
    free_all(&endpoint->free_windows, offsetof(struct shm_window, node));
    free_all(&endpoint->our_mappings, offsetof(struct shm_mapping, node));
}
