/*
 * Raw keys are longer than the 64 bits that the rest of the library carries. So a window's key is a
 * random handle, and binding it tells the peer, in a control message, what the handle stands for.
 */
#include "rdm.h"

#include <endian.h>
#include <search.h>
#include <stdlib.h>

#define MAX_KEYS (1U << 20)
#define KEY_SIZE offsetof(struct rdm_key, raw)

struct mapping {
    uint64_t handle;
    uint64_t key;
    struct fid_domain *domain;
};

static int compare(const void *left, const void *right) {
    uint64_t a = ((const struct mapping *)left)->handle;
    uint64_t b = ((const struct mapping *)right)->handle;
    return (a > b) - (a < b);
}

static struct mapping *find(const struct rdm_endpoint *endpoint, uint64_t handle) {
    struct mapping **found = tfind(&(struct mapping){.handle = handle}, &endpoint->keys, compare);
    return found ? *found : NULL;
}

static void unmap(void *entry) {
    struct mapping *mapping = entry;
    (void)fi_mr_unmap_key(mapping->domain, mapping->key);
    free(mapping);
}

int fabric_key_find(struct fabric_endpoint *endpoint, uint64_t *key) {
    const struct mapping *mapping = find((struct rdm_endpoint *)endpoint, *key);
    if (!mapping) {
        return -EACCES;
    }
    *key = mapping->key;
    return 0;
}

int fabric_key_tell(struct fabric_op *op) {
    const struct fabric_window *window = (const struct fabric_window *)op->work.window;
    struct rdm_key key = {.handle = htole64(window->base.key)};
    size_t size = sizeof key.raw;
    int error = fi_mr_raw_attr(window->mr, &key.base, key.raw, &size, 0);
    key.base = htole64(key.base);
    return error ? fabric_errno(error)
                 : rdm_oob_conn_send(&((struct rdm_endpoint *)op->endpoint)->oob_conn, RDM_KEY,
                                     &key, KEY_SIZE + size);
}

int fabric_key_withdraw(struct fabric_endpoint *endpoint, uint64_t handle) {
    handle = htole64(handle);
    return rdm_oob_conn_send(&((struct rdm_endpoint *)endpoint)->oob_conn, RDM_KEY_GONE, &handle,
                             sizeof handle);
}

static int add(struct rdm_endpoint *endpoint, struct rdm_key *key, size_t length) {
    size_t raw_size = endpoint->common.provider_info->info->domain_attr->mr_key_size;
    if (length != KEY_SIZE + raw_size || length > sizeof *key || endpoint->key_count == MAX_KEYS ||
        find(endpoint, le64toh(key->handle))) {
        return -EPROTO;
    }
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping) {
        return -ENOMEM;
    }
    *mapping =
        (struct mapping){.handle = le64toh(key->handle), .domain = endpoint->common.domain->domain};
    if (fi_mr_map_raw(mapping->domain, le64toh(key->base), key->raw, length - KEY_SIZE,
                      &mapping->key, 0) != 0) {
        free(mapping);
        return -EPROTO;
    }
    if (!tsearch(mapping, &endpoint->keys, compare)) {
        unmap(mapping);
        return -ENOMEM;
    }
    endpoint->key_count++;
    return rdm_oob_conn_send(&endpoint->oob_conn, RDM_KEY_TAKEN, NULL, 0);
}

static int drop(struct rdm_endpoint *endpoint, const struct rdm_key *key, size_t length) {
    struct mapping *mapping =
        length == sizeof key->handle ? find(endpoint, le64toh(key->handle)) : NULL;
    if (!mapping) {
        return -EPROTO;
    }
    (void)tdelete(mapping, &endpoint->keys, compare);
    endpoint->key_count--;
    unmap(mapping);
    return 0;
}

/* The peer answers in order. */
static int end_oldest_bind(struct rdm_endpoint *endpoint) {
    struct rr_list *begun = &endpoint->common.sends.begun;
    for (struct rr_list *node = begun->next; node != begun; node = node->next) {
        struct fabric_op *op = RR_CONTAINER(node, struct fabric_op, node);
        if (op->work.opcode == RR_BIND && op->parts_open > 0) {
            fabric_part_ended(op, 0);
            return 0;
        }
    }
    return -EPROTO;
}

int rdm_keys_take(struct rdm_endpoint *endpoint, size_t length) {
    struct rdm_ctrl_msg *ctrl_msg = &endpoint->oob_conn.incoming;
    if (!fabric_needs(endpoint->common.provider_info, FI_MR_RAW)) {
        return -EPROTO;
    }
    switch (ctrl_msg->header.kind) {
    case RDM_KEY:
        return add(endpoint, &ctrl_msg->key, length);
    case RDM_KEY_TAKEN:
        return end_oldest_bind(endpoint);
    case RDM_KEY_GONE:
        return drop(endpoint, &ctrl_msg->key, length);
    default:
        return -EPROTO;
    }
}

void rdm_keys_free(struct rdm_endpoint *endpoint) { tdestroy(endpoint->keys, unmap); }
