/* A circular, intrusive list. A node that is on no list points to itself. */
#ifndef RR_LIST_H
#define RR_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct rr_list {
    struct rr_list *previous;
    struct rr_list *next;
};

#define RR_CONTAINER(node, type, member) ((type *)((char *)(node)-offsetof(type, member)))

static inline void rr_list_init(struct rr_list *node) {
    node->previous = node;
    node->next = node;
}

static inline bool rr_list_alone(const struct rr_list *node) { return node->next == node; }

static inline void rr_list_remove(struct rr_list *node) {
    node->previous->next = node->next;
    node->next->previous = node->previous;
    rr_list_init(node);
}

/* Moves `node` to the end of `list`, from wherever it is. */
static inline void rr_list_append(struct rr_list *list, struct rr_list *node) {
    rr_list_remove(node);
    node->previous = list->previous;
    node->next = list;
    list->previous->next = node;
    list->previous = node;
}

/* Removes and returns the first node of a list that is not empty. */
static inline struct rr_list *rr_list_pop(struct rr_list *list) {
    struct rr_list *node = list->next;
    list->next = node->next;
    node->next->previous = list;
    rr_list_init(node);
    return node;
}

#endif
