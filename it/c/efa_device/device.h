/*
 * Preloaded, this is an EFA device under libfabric's real efa provider. Processes that name the
 * same file in EFA_DEVICE share it, whatever their network namespaces. Each packet is delayed at
 * random, so that later ones pass it. Whoever polls delivers those of their process that are due.
 *
 * EFA_EMULATES=1 takes away the device's reads and writes, and EFA_MEMLOCK limits the bytes that a
 * process registers. The file that EFA_WRITES names gets the most writes that were under way
 * together. "rc" is rdma-core 65, and the statuses are those of its efa/efa_io_defs.h.
 */
#ifndef EFA_DEVICE_H
#define EFA_DEVICE_H

#include <errno.h>
#include <infiniband/efadv.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr

#define MAX_QP 256
#define MAX_CQ 512
#define MAX_MR 65536
#define MAX_DEPTH 16384
#define MAX_SEGMENTS 2
#define MAX_INLINE 32
#define MTU 8928

enum status { OK, BAD_LKEY = 5, BAD_ADDRESS = 7, BAD_QPN = 9, NOT_READY = 10, BAD_LENGTH = 11 };

struct entry {
    uint64_t id, qp_serial;
    enum ibv_wc_opcode opcode;
    enum status status;
    uint32_t length, qp, source, immediate;
};

/* A queue pair, a queue or a registration. It is free again when its process has gone. */
struct slot {
    pid_t owner;
    uint64_t serial;
};

/* What the processes share. */
struct device {
    pthread_mutex_t lock;
    uint64_t serials;
    struct slot qp_slots[MAX_QP], cq_slots[MAX_CQ], mr_slots[MAX_MR];
    struct shared_qp {
        uintptr_t pd;
        uint32_t qkey, receive_cq, depth, taken, posted;
        struct receive {
            uint64_t id;
            struct ibv_sge buffer;
        } receives[MAX_DEPTH];
    } qps[MAX_QP];
    struct shared_cq {
        uint32_t depth, taken, added;
        struct entry entries[MAX_DEPTH];
    } cqs[MAX_CQ];
    struct shared_mr {
        uintptr_t pd, start, end;
        uint32_t key, access;
    } mrs[MAX_MR];
};

struct packet {
    struct packet *next;
    struct qp *from;
    uint64_t id, due, remote_address;
    enum ibv_wc_opcode opcode;
    uint32_t to, qkey, rkey, immediate;
    bool is_inline, has_immediate;
    size_t count;
    struct ibv_sge segments[MAX_SEGMENTS];
    uint8_t data[MAX_INLINE];
};

struct qp {
    struct ibv_qp_ex verbs;
    struct packet *chain; /* since wr_start, the newest first */
};

/* These must not take the place of anything in the process. */
#pragma GCC visibility push(hidden)

/* device.c */
extern struct device *device;
void require(bool condition, const char *what);
void *make(size_t size);
long setting(const char *name, long otherwise);
uint64_t now(void);
void lock(void);
void unlock(void);
/* Returns the index of a slot that is now this process's, or -1. */
int claim(struct slot *slots, int count);
void release(struct slot *slot);

/* memory.c */
bool reaches(uint32_t qp, struct ibv_sge range, uint32_t access);

/* delivery.c */
/* Sends off the queue pair's chain. */
void launch(struct qp *qp);
/* Delivers what is due, and drops what is of `gone`. */
void pass(const struct qp *gone);

/* qp.c */
int post_receives(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **bad);

#pragma GCC visibility pop

#endif
