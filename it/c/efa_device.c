/*
 * Preloaded, this is an EFA device under libfabric's real efa provider. Processes that name the
 * same file in EFA_DEVICE share it, whatever their network namespaces. Each packet is delayed at
 * random, so that later ones pass it. Whoever polls delivers those of their process that are due.
 *
 * EFA_EMULATES=1 takes away the device's reads and writes, and EFA_MEMLOCK limits the bytes that a
 * process registers. The file that EFA_WRITES names gets the most writes that were under way
 * together. "rc" is rdma-core 65, and the statuses are those of its efa/efa_io_defs.h.
 */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/efadv.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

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
#define MAX_DELAY_NANOS 50000
#define LOCK_RETRY_NANOS 10000000
#define CAN_READ 1
#define CAN_RETRY 2
#define CAN_WRITE 8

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
static struct device {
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
} * device;

struct cq {
    struct ibv_cq_ex verbs;
    struct efadv_cq efa;
    struct entry current;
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

static struct packet *under_way;
static size_t registered;
static unsigned seed = 1;
static struct ibv_device listed = {.name = "efa_0"};

static void require(bool condition, const char *what) {
    if (!condition) {
        (void)fprintf(stderr, "The EFA device needs %s\n", what);
        abort();
    }
}

static void *make(size_t size) {
    void *made = calloc(1, size);
    require(made, "memory");
    return made;
}

static long setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 0) : otherwise;
}

static uint64_t now(void) {
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static void attach(void) {
    const char *path = getenv("EFA_DEVICE");
    int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    require(fd >= 0 && flock(fd, LOCK_EX) == 0 && ftruncate(fd, sizeof *device) == 0, "a file");
    device = mmap(NULL, sizeof *device, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(device != MAP_FAILED, "a mapping");
    if (device->serials == 0) {
        pthread_mutexattr_t shared;
        (void)pthread_mutexattr_init(&shared);
        (void)pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
        (void)pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
        (void)pthread_mutex_init(&device->lock, &shared);
        device->serials = 1;
    }
    (void)flock(fd, LOCK_UN);
    close(fd);
    /* Its peers copy to and from its memory. */
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

static void lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, attach);
    /* An unlock wakes one waiter. If that one's process is being stopped, nobody wakes the others.
     */
    int result = ETIMEDOUT;
    while (result == ETIMEDOUT) {
        uint64_t until = now() + LOCK_RETRY_NANOS;
        struct timespec time = {(time_t)(until / 1000000000), (long)(until % 1000000000)};
        result = pthread_mutex_clocklock(&device->lock, CLOCK_MONOTONIC, &time);
    }
    if (result == EOWNERDEAD) {
        (void)pthread_mutex_consistent(&device->lock);
    }
}

static void unlock(void) { (void)pthread_mutex_unlock(&device->lock); }

/* A device goes on while a process is stopped, so none may be stopped while it has the lock. */
int kill(pid_t pid, int sig) {
    if (sig != SIGSTOP) {
        return (int)syscall(SYS_kill, pid, sig);
    }
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", pid);
    lock();
    int result = (int)syscall(SYS_kill, pid, sig);
    for (char state = 'R'; result == 0 && state != 'T' && state != 'Z';) {
        FILE *file = fopen(path, "re");
        require(file && fscanf(file, "%*[^)]) %c", &state) == 1, "the state of a process");
        (void)fclose(file);
    }
    unlock();
    return result;
}

/* Returns the index of a slot that is now this process's, or -1. */
static int claim(struct slot *slots, int count) {
    pid_t me = getpid();
    for (int i = 0; i < count; i++) {
        if (!slots[i].owner || (slots[i].owner != me && kill(slots[i].owner, 0) != 0)) {
            slots[i] = (struct slot){me, ++device->serials};
            return i;
        }
    }
    errno = ENOMEM;
    return -1;
}

static void release(struct slot *slot) {
    lock();
    *slot = (struct slot){0};
    unlock();
}

/* Registrations. */

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access) {
    (void)iova;
    struct ibv_mr *mr = NULL;
    lock();
    errno = ENOMEM;
    bool fits = registered + length <= (size_t)setting("EFA_MEMLOCK", INT64_MAX);
    int index = fits ? claim(device->mr_slots, MAX_MR) : -1;
    if (index >= 0) {
        uint32_t key = (uint32_t)device->serials * MAX_MR + index;
        device->mrs[index] = (struct shared_mr){(uintptr_t)pd, (uintptr_t)addr,
                                                (uintptr_t)addr + length, key, access};
        mr = make(sizeof *mr);
        *mr = (struct ibv_mr){pd->context, pd, addr, length, index, key, key};
        registered += length;
    }
    unlock();
    return mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access) {
    return ibv_reg_mr_iova2(pd, addr, length, 0, access);
}

int ibv_dereg_mr(struct ibv_mr *mr) {
    lock();
    registered -= mr->length;
    unlock();
    release(&device->mr_slots[mr->handle]);
    free(mr);
    return 0;
}

static bool reaches(uint32_t qp, struct ibv_sge range, uint32_t access) {
    const struct shared_mr *mr = &device->mrs[range.lkey % MAX_MR];
    return device->mr_slots[range.lkey % MAX_MR].owner == device->qp_slots[qp].owner &&
           mr->key == range.lkey && mr->pd == device->qps[qp].pd &&
           (mr->access & access) == access && range.addr >= mr->start && range.addr <= mr->end &&
           range.length <= mr->end - range.addr;
}

/* Delivery. */

static void report(uint32_t queue, struct entry entry) {
    struct shared_cq *cq = &device->cqs[queue];
    require(cq->added - cq->taken < cq->depth, "room in a completion queue");
    entry.qp_serial = device->qp_slots[entry.qp].serial;
    cq->entries[cq->added++ % cq->depth] = entry;
}

static struct iovec as_iovec(struct ibv_sge range) {
    return (struct iovec){(void *)range.addr, range.length}; // NOLINT(performance-no-int-to-ptr)
}

static bool copy(const struct packet *packet, struct ibv_sge far) {
    struct iovec near[MAX_SEGMENTS];
    for (size_t i = 0; i < packet->count; i++) {
        near[i] = as_iovec(packet->segments[i]);
    }
    struct iovec theirs = as_iovec(far);
    return (packet->opcode == IBV_WC_RDMA_READ ? process_vm_readv : process_vm_writev)(
               device->qp_slots[packet->to].owner, near, packet->count, &theirs, 1, 0) ==
           (ssize_t)far.length;
}

static enum status arrive(const struct packet *packet, uint32_t length) {
    struct shared_qp *to = &device->qps[packet->to];
    struct ibv_sge far = {packet->remote_address, length, packet->rkey};
    bool sends = packet->opcode == IBV_WC_SEND;
    bool takes_receive = sends || packet->has_immediate;
    if (takes_receive && to->taken == to->posted) {
        return NOT_READY;
    }
    struct receive receive = to->receives[to->taken % to->depth];
    if (sends) {
        far.addr = receive.buffer.addr;
        if (length > MTU || length > receive.buffer.length) {
            return BAD_LENGTH;
        }
    } else if (!reaches(packet->to, far,
                        packet->opcode == IBV_WC_RDMA_READ ? IBV_ACCESS_REMOTE_READ
                                                           : IBV_ACCESS_REMOTE_WRITE)) {
        return BAD_ADDRESS;
    }
    if (!copy(packet, far)) {
        return BAD_QPN;
    }
    if (takes_receive) {
        to->taken++;
        report(to->receive_cq,
               (struct entry){.id = receive.id,
                              .opcode = sends ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
                              .length = length,
                              .qp = packet->to,
                              .source = packet->from->verbs.qp_base.qp_num,
                              .immediate = packet->immediate});
    }
    return OK;
}

static void deliver(const struct packet *packet) {
    const struct ibv_qp *from = &packet->from->verbs.qp_base;
    struct entry entry = {.id = packet->id, .opcode = packet->opcode, .qp = from->qp_num};
    uint32_t access = packet->opcode == IBV_WC_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
    for (size_t i = 0; i < packet->count; i++) {
        struct ibv_sge segment = packet->segments[i];
        entry.length += segment.length;
        if (!packet->is_inline && segment.length && !reaches(from->qp_num, segment, access)) {
            entry.status = BAD_LKEY;
        }
    }
    if (entry.status == OK) {
        bool found = packet->to < MAX_QP && device->qp_slots[packet->to].owner &&
                     device->qps[packet->to].qkey == packet->qkey;
        entry.status = found ? arrive(packet, entry.length) : BAD_QPN;
    }
    report(from->send_cq->handle, entry);
}

/* Delivers what is due, and drops what is of `gone`. */
static void pass(const struct qp *gone) {
    uint64_t time = now();
    for (struct packet **at = &under_way; *at;) {
        struct packet *packet = *at;
        if (packet->from != gone && packet->due > time) {
            at = &packet->next;
            continue;
        }
        if (packet->from != gone) {
            deliver(packet);
        }
        *at = packet->next;
        free(packet);
    }
}

/* Completion queues. */

static int next_poll(struct ibv_cq_ex *verbs) {
    struct entry *entry = &((struct cq *)verbs)->current;
    int error = ENOENT;
    lock();
    struct shared_cq *cq = &device->cqs[verbs->handle];
    if (cq->taken != cq->added) {
        *entry = cq->entries[cq->taken++ % cq->depth];
        /* rc efa/verbs.c, efa_poll_sub_cq: the entry of a destroyed queue pair is an error. */
        error = device->qp_slots[entry->qp].serial == entry->qp_serial ? 0 : EINVAL;
        verbs->wr_id = entry->id;
        verbs->status = entry->status == OK            ? IBV_WC_SUCCESS
                        : entry->status == NOT_READY   ? IBV_WC_RNR_RETRY_EXC_ERR
                        : entry->status == BAD_ADDRESS ? IBV_WC_REM_ACCESS_ERR
                                                       : IBV_WC_GENERAL_ERR;
    }
    unlock();
    return error;
}

static int start_poll(struct ibv_cq_ex *verbs, struct ibv_poll_cq_attr *attributes) {
    (void)attributes;
    lock();
    pass(NULL);
    unlock();
    return next_poll(verbs);
}

static void end_poll(struct ibv_cq_ex *verbs) { (void)verbs; }

#define READER(type, field)                                                                        \
    static type read_##field(struct ibv_cq_ex *verbs) {                                            \
        return ((struct cq *)verbs)->current.field;                                                \
    }
READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, status)
READER(uint32_t, length)
READER(uint32_t, qp)
READER(uint32_t, source)
READER(uint32_t, immediate)

static unsigned read_flags(struct ibv_cq_ex *verbs) {
    return read_opcode(verbs) == IBV_WC_RECV_RDMA_WITH_IMM ? IBV_WC_WITH_IMM : 0;
}

/* There is one device, and so one address handle. */
static uint32_t read_handle(struct ibv_cq_ex *verbs) { return verbs != NULL; }

static int read_gid(struct efadv_cq *cq, union ibv_gid *gid) { return cq && gid ? -ENOENT : 0; }

struct ibv_cq_ex *efadv_create_cq(struct ibv_context *ibvctx, struct ibv_cq_init_attr_ex *attr_ex,
                                  struct efadv_cq_init_attr *efa_attr, uint32_t inlen) {
    (void)efa_attr, (void)inlen;
    require(attr_ex->cqe <= MAX_DEPTH, "a shallower completion queue");
    lock();
    int index = claim(device->cq_slots, MAX_CQ);
    unlock();
    if (index < 0) {
        return NULL;
    }
    struct shared_cq *shared = &device->cqs[index];
    shared->depth = attr_ex->cqe;
    shared->taken = shared->added = 0;
    struct cq *cq = make(sizeof *cq);
    cq->efa.wc_read_sgid = read_gid;
    cq->verbs = (struct ibv_cq_ex){.context = ibvctx,
                                   .handle = index,
                                   .cqe = (int)attr_ex->cqe,
                                   .start_poll = start_poll,
                                   .next_poll = next_poll,
                                   .end_poll = end_poll,
                                   .read_opcode = read_opcode,
                                   .read_vendor_err = read_status,
                                   .read_byte_len = read_length,
                                   .read_imm_data = read_immediate,
                                   .read_qp_num = read_qp,
                                   .read_src_qp = read_source,
                                   .read_wc_flags = read_flags,
                                   .read_slid = read_handle};
    return &cq->verbs;
}

struct efadv_cq *efadv_cq_from_ibv_cq_ex(struct ibv_cq_ex *ibvcqx) {
    return &((struct cq *)ibvcqx)->efa;
}

int ibv_destroy_cq(struct ibv_cq *cq) {
    release(&device->cq_slots[cq->handle]);
    free(cq);
    return 0;
}

/* Queue pairs. */

static struct packet *newest(struct ibv_qp_ex *verbs) { return ((struct qp *)verbs)->chain; }

static void begin(struct ibv_qp_ex *verbs, enum ibv_wc_opcode opcode, uint32_t key, uint64_t at) {
    struct packet *packet = make(sizeof *packet);
    *packet = (struct packet){.next = newest(verbs),
                              .from = (struct qp *)verbs,
                              .id = verbs->wr_id,
                              .opcode = opcode,
                              .rkey = key,
                              .remote_address = at};
    packet->from->chain = packet;
}

static void wr_start(struct ibv_qp_ex *verbs) { require(!newest(verbs), "a chain completed"); }

static void wr_send(struct ibv_qp_ex *verbs) { begin(verbs, IBV_WC_SEND, 0, 0); }

static void wr_read(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address) {
    begin(verbs, IBV_WC_RDMA_READ, key, address);
}

static void wr_write(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address) {
    begin(verbs, IBV_WC_RDMA_WRITE, key, address);
}

static void wr_write_with(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, __be32 value) {
    wr_write(verbs, key, address);
    newest(verbs)->has_immediate = true;
    newest(verbs)->immediate = value;
}

static void wr_segments(struct ibv_qp_ex *verbs, size_t count, const struct ibv_sge *segments) {
    require(count <= MAX_SEGMENTS, "fewer segments");
    newest(verbs)->count = count;
    memcpy(newest(verbs)->segments, segments, count * sizeof *segments);
}

static void wr_segment(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, uint32_t length) {
    wr_segments(verbs, 1, &(struct ibv_sge){address, length, key});
}

static void wr_inline(struct ibv_qp_ex *verbs, size_t count, const struct ibv_data_buf *parts) {
    struct packet *packet = newest(verbs);
    size_t length = 0;
    for (size_t i = 0; i < count; length += parts[i++].length) {
        require(length + parts[i].length <= MAX_INLINE, "less inline data");
        memcpy(&packet->data[length], parts[i].addr, parts[i].length);
    }
    packet->is_inline = true;
    wr_segment(verbs, 0, (uintptr_t)packet->data, length);
}

static void wr_address(struct ibv_qp_ex *verbs, struct ibv_ah *ah, uint32_t qp, uint32_t qkey) {
    (void)ah;
    newest(verbs)->to = qp;
    newest(verbs)->qkey = qkey;
}

static void count_writes(void) {
    static int most;
    int count = 0;
    for (const struct packet *packet = under_way; packet; packet = packet->next) {
        count += packet->opcode == IBV_WC_RDMA_WRITE;
    }
    const char *path = count > most ? getenv("EFA_WRITES") : NULL;
    FILE *file = path ? fopen(path, "we") : NULL;
    if (file) {
        (void)fprintf(file, "%d", most = count);
        (void)fclose(file);
    }
}

static int wr_complete(struct ibv_qp_ex *verbs) {
    lock();
    for (struct packet *packet = newest(verbs); packet; packet = newest(verbs)) {
        packet->from->chain = packet->next;
        packet->due = now() + rand_r(&seed) % MAX_DELAY_NANOS;
        packet->next = under_way;
        under_way = packet;
    }
    count_writes();
    unlock();
    return 0;
}

static int post_receives(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **bad) {
    lock();
    struct shared_qp *shared = &device->qps[qp->qp_num];
    for (; list && shared->posted - shared->taken < shared->depth; list = list->next) {
        shared->receives[shared->posted++ % shared->depth] =
            (struct receive){list->wr_id, list->sg_list[0]};
    }
    unlock();
    *bad = list;
    return list ? ENOMEM : 0;
}

struct ibv_qp *efadv_create_qp_ex(struct ibv_context *ibvctx, struct ibv_qp_init_attr_ex *attr_ex,
                                  struct efadv_qp_init_attr *efa_attr, uint32_t inlen) {
    (void)efa_attr, (void)inlen;
    require(attr_ex->cap.max_recv_wr <= MAX_DEPTH, "a shallower receive queue");
    lock();
    int number = claim(device->qp_slots, MAX_QP);
    if (number >= 0) {
        struct shared_qp *shared = &device->qps[number];
        shared->pd = (uintptr_t)attr_ex->pd;
        shared->receive_cq = attr_ex->recv_cq->handle;
        shared->depth = attr_ex->cap.max_recv_wr;
        shared->qkey = shared->taken = shared->posted = 0;
    }
    unlock();
    if (number < 0) {
        return NULL;
    }
    struct qp *qp = make(sizeof *qp);
    qp->verbs = (struct ibv_qp_ex){.qp_base = {.context = ibvctx,
                                               .qp_context = attr_ex->qp_context,
                                               .pd = attr_ex->pd,
                                               .send_cq = attr_ex->send_cq,
                                               .recv_cq = attr_ex->recv_cq,
                                               .qp_num = number},
                                   .wr_start = wr_start,
                                   .wr_complete = wr_complete,
                                   .wr_send = wr_send,
                                   .wr_rdma_read = wr_read,
                                   .wr_rdma_write = wr_write,
                                   .wr_rdma_write_imm = wr_write_with,
                                   .wr_set_sge = wr_segment,
                                   .wr_set_sge_list = wr_segments,
                                   .wr_set_inline_data_list = wr_inline,
                                   .wr_set_ud_addr = wr_address};
    return &qp->verbs.qp_base;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp) {
    return (struct ibv_qp_ex *)qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask) {
    if (attr_mask & IBV_QP_QKEY) {
        device->qps[qp->qp_num].qkey = attr->qkey;
    }
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp) {
    lock();
    pass((struct qp *)qp);
    unlock();
    release(&device->qp_slots[qp->qp_num]);
    free(qp);
    return 0;
}

/* What the device says of itself. */

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct ibv_device **ibv_get_device_list(int *num_devices) {
    static struct ibv_device *list[] = {&listed, NULL};
    (void)snprintf(listed.ibdev_path, sizeof listed.ibdev_path, "%s/class/infiniband/efa_0",
                   getenv("SYSFS_PATH"));
    if (num_devices) {
        *num_devices = 1;
    }
    return list;
}

/* It has no connection manager. */
struct ibv_context **rdma_get_devices(int *count) {
    *count = 0;
    return NULL;
}

void ibv_free_device_list(struct ibv_device **list) {}

struct ibv_context *ibv_open_device(struct ibv_device *dev) {
    struct ibv_context *context = make(sizeof *context);
    *context = (struct ibv_context){.device = dev, .ops.post_recv = post_receives};
    return context;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr) {
    *device_attr = (struct ibv_device_attr){.vendor_id = 0x1d0f,
                                            .vendor_part_id = 0xefa1,
                                            .max_qp = MAX_QP,
                                            .max_cq = MAX_CQ,
                                            .max_cqe = MAX_DEPTH,
                                            .max_mr = MAX_MR,
                                            .max_mr_size = 1ULL << 36,
                                            .max_qp_wr = 4096,
                                            .max_pd = MAX_QP,
                                            .max_sge_rd = 1,
                                            .phys_port_cnt = 1};
    return 0;
}

int efadv_query_device(struct ibv_context *ibvctx, struct efadv_device_attr *attr, uint32_t inlen) {
    bool emulates = setting("EFA_EMULATES", 0);
    *attr =
        (struct efadv_device_attr){.max_sq_wr = 4096,
                                   .max_rq_wr = 8192,
                                   .max_sq_sge = MAX_SEGMENTS,
                                   .max_rq_sge = 3,
                                   .inline_buf_size = MAX_INLINE,
                                   .device_caps = CAN_RETRY | (emulates ? 0 : CAN_READ | CAN_WRITE),
                                   .max_rdma_size = emulates ? 0 : 1 << 30};
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr) {
    struct ibv_port_attr *port = (struct ibv_port_attr *)port_attr;
    port->state = IBV_PORT_ACTIVE;
    port->max_msg_sz = MTU;
    port->active_mtu = port->max_mtu = IBV_MTU_4096;
    port->active_speed = 32;
    port->active_width = 2;
    return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid) {
    *gid = (union ibv_gid){.raw = {0xfe, 0x80, [15] = 1}};
    return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
    struct ibv_pd *pd = make(sizeof *pd);
    pd->context = context;
    return pd;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr) {
    return make(sizeof(struct ibv_ah));
}

int efadv_query_ah(struct ibv_ah *ibvah, struct efadv_ah_attr *attr, uint32_t inlen) {
    attr->ahn = 1;
    return 0;
}

static int discard(void *made) {
    free(made);
    return 0;
}

int ibv_close_device(struct ibv_context *context) { return discard(context); }

int ibv_dealloc_pd(struct ibv_pd *pd) { return discard(pd); }

int ibv_destroy_ah(struct ibv_ah *ah) { return discard(ah); }

enum ibv_fork_status ibv_is_fork_initialized(void) { return IBV_FORK_UNNEEDED; }

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags) {
    return 0;
}

/* So the provider does not look for the device's rings. */
int efadv_query_cq(struct ibv_cq *ibvcq, void *attr, uint32_t inlen) { return EOPNOTSUPP; }
