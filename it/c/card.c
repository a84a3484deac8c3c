/*
 * Preloaded over Soft-RoCE or Soft-iWARP, this behaves as the card and the version of its driver
 * that CARD names. It may name a file that has the name, which is read for each new domain. It
 * copies what their source does, and aborts where a card would be handed malformed work. "rc" is
 * rdma-core, and "k" is drivers/infiniband of Linux 6.12. CARD_LOG names a file for the timeout and
 * traffic class of each queue pair. With CARD_SMALL_MTU, the port says that its MTU is 1024.
 * CARD_POSTS names a file that gets a line for each doorbell: an opcode and a length for each
 * request, and "!" if it is signalled. With CARD_SLOW_BINDS, no completion is seen from a bind
 * until a send that is long enough for an offer has followed it.
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CHAIN 64
#define IDLE_PACKET 48 /* An offer is longer, and what an idle connection says is not. */
#define REAL(function) ((__typeof__(function) *)dlvsym(RTLD_NEXT, #function, "IBVERBS_1.1"))

enum behaviour {
    /* rc v44 bnxt_re/verbs.c:1077 returns NULL for limits that are too high, and leaves errno. */
    KEEPS_ERRNO = 1 << 0,
    /* k hw/bnxt_re/ib_verbs.c:171 claims type 2B windows, and nothing implements alloc_mw. */
    CLAIMS_WINDOWS = 1 << 1,
    HAS_WINDOWS = 1 << 2,
    /* rc v56 bnxt_re/verbs.c has ibv_wr_*, and writes a header for only the last of a chain. */
    CANNOT_CHAIN = 1 << 3,
    /* rc v44 bnxt_re/verbs.c:1434 puts the addend where the card does not look. */
    ADDS_NOTHING = 1 << 4,
    /* Before rc 68f59cd6b, an empty request has the length of the one before it in its chain. */
    STALE_LENGTH = 1 << 5,
    /* From rc 52d0870c3 until 9558f227b, inline data is copied wrongly to the push buffer. */
    GARBLES_INLINE = 1 << 6,
    /* rc irdma/uk.c:17 and erdma/erdma_verbs.c:615 read the first segment whatever the count. */
    READS_FIRST_SEGMENT = 1 << 7,
    /* rc v39 irdma/uverbs.c:1621 sends only the first segment of inline data. */
    INLINES_ONE_SEGMENT = 1 << 8,
    /* Before rc c8b3aca85, a write with immediate is not reported as one. */
    HIDES_WRITES = 1 << 9,
    /* rc v39.0 mlx5/qp.c:636 writes a bind past the end of the send queue, now and then. */
    BINDS_WRONGLY = 1 << 10,
    /* k hw/irdma/verbs.c reports none. */
    NO_ATOMICS = 1 << 11,
    /* RFC 5040, 5.2: a read is answered as a write, so its sink must be open to the peer. */
    READS_BY_WRITING = 1 << 12,
};

static const struct card {
    const char *name;
    const char *version;
    uint32_t vendor;
    uint32_t max_inline;
    int max_sge; /* k core/uverbs_cmd.c:342 tells the lesser of the two queues' limits */
    uint32_t max_send_sge;
    unsigned behaviour;
} cards[] = {
    {"broadcom-44", "44.0", 0x14e4, 96, 6, 6,
     KEEPS_ERRNO | CLAIMS_WINDOWS | ADDS_NOTHING | STALE_LENGTH},
    {"broadcom-56", "56.0", 0x14e4, 96, 6, 6,
     KEEPS_ERRNO | CLAIMS_WINDOWS | CANNOT_CHAIN | GARBLES_INLINE},
    {"e810-39", "39.0", 0x8086, 101, 13, 13,
     NO_ATOMICS | READS_FIRST_SEGMENT | INLINES_ONE_SEGMENT | HIDES_WRITES},
    {"e810-iwarp-39", "39.0", 0x8086, 101, 13, 13,
     NO_ATOMICS | READS_FIRST_SEGMENT | INLINES_ONE_SEGMENT | READS_BY_WRITING},
    {"erdma-44", "44.0", 0x1ded, 96, 1, 6, READS_FIRST_SEGMENT},
    {"connectx-39", "39.0", 0x02c9, 316, 30, 30, CLAIMS_WINDOWS | HAS_WINDOWS | BINDS_WRONGLY},
    {"connectx-44", "44.0", 0x02c9, 316, 30, 30, CLAIMS_WINDOWS | HAS_WINDOWS},
};

static const struct card *card;
static struct ibv_context_ops soft_roce;
static struct verbs_context extended;

__attribute__((constructor)) static void choose_card(void) {
    const char *name = getenv("CARD");
    char stored[32] = {0};
    FILE *file = name && name[0] == '/' ? fopen(name, "re") : NULL;
    if (file) {
        name = fgets(stored, sizeof stored, file);
        (void)fclose(file);
    }
    for (size_t i = 0; name && i < sizeof cards / sizeof *cards; i++) {
        card = strcmp(cards[i].name, name) == 0 ? &cards[i] : card;
    }
    if (!card) {
        (void)fputs("CARD names no card\n", stderr);
        abort();
    }
}

static bool does(enum behaviour behaviour) { return card->behaviour & behaviour; }

static void require(bool condition, const char *otherwise) {
    if (!condition) {
        (void)fprintf(stderr, "%s was handed %s\n", card->name, otherwise);
        abort();
    }
}

/* The library's version is in the name of its file. */
char *realpath(const char *name, char *resolved) {
    char *path = NULL;
    if (!resolved && strstr(name, "libibverbs.so")) {
        return asprintf(&path, "/libibverbs.so.1.14.%s", card->version) < 0 ? NULL : path;
    }
    return ((__typeof__(realpath) *)dlvsym(RTLD_NEXT, "realpath", "GLIBC_2.3"))(name, resolved);
}

/* A note on a queue pair, a window or a key, which Soft-RoCE has no field for. */
struct note {
    const void *subject;
    uint32_t max_send_sge;
    struct ibv_mr *exact;
    bool writable_by_peer;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *notes;

static int compare(const void *a, const void *b) { return memcmp(a, b, sizeof(void *)); }

static struct note *note_on(const void *subject) {
    struct note *fresh = calloc(1, sizeof *fresh);
    require(fresh, "too much");
    fresh->subject = subject;
    pthread_mutex_lock(&lock);
    struct note *note = *(struct note **)tsearch(fresh, &notes, compare);
    pthread_mutex_unlock(&lock);
    if (note != fresh) {
        free(fresh);
    }
    return note; // NOLINT(clang-analyzer-unix.Malloc): the tree has it
}

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
                        struct ibv_device_attr_ex *device, size_t size) {
    choose_card();
    int error = extended.query_device_ex(context, input, device, size);
    struct ibv_device_attr *basic = &device->orig_attr;
    basic->vendor_id = card->vendor;
    basic->max_sge = card->max_sge;
    basic->max_sge_rd = does(READS_BY_WRITING) ? basic->max_sge_rd : card->max_sge;
    basic->atomic_cap = does(NO_ATOMICS) ? IBV_ATOMIC_NONE : basic->atomic_cap;
    if (!does(CLAIMS_WINDOWS)) {
        basic->device_cap_flags &= ~(IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B);
    }
    if (size == sizeof *device) {
        device->device_cap_flags_ex = basic->device_cap_flags; /* no flush, and no atomic write */
    }
    return error;
}

static bool refuses(const struct ibv_qp_cap *wanted) {
    bool too_much = wanted->max_inline_data > card->max_inline ||
                    wanted->max_send_sge > card->max_send_sge ||
                    wanted->max_recv_sge > (uint32_t)card->max_sge;
    errno = too_much && !does(KEEPS_ERRNO) ? EINVAL : errno;
    return too_much;
}

static struct ibv_qp *noted(struct ibv_qp *qp, uint32_t max_send_sge) {
    if (qp) {
        note_on(qp)->max_send_sge = max_send_sge;
    }
    return qp;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr) {
    uint32_t asked = qp_init_attr->cap.max_send_sge;
    return refuses(&qp_init_attr->cap) ? NULL : noted(REAL(ibv_create_qp)(pd, qp_init_attr), asked);
}

/* Where the driver lacks it, rc libibverbs/dummy_ops.c answers. */
static struct ibv_qp *create_qp_ex(struct ibv_context *context,
                                   struct ibv_qp_init_attr_ex *wanted) {
    require(!does(CANNOT_CHAIN), "a queue pair for ibv_wr_*, whose chains it would garble");
    errno = does(HAS_WINDOWS) ? errno : EOPNOTSUPP;
    uint32_t asked = wanted->cap.max_send_sge;
    return !does(HAS_WINDOWS) || refuses(&wanted->cap)
               ? NULL
               : noted(extended.create_qp_ex(context, wanted), asked);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask) {
    const char *path = getenv("CARD_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log && (attr_mask & IBV_QP_TIMEOUT)) {
        (void)fprintf(log, "timeout %d\n", attr->timeout);
    }
    if (log && (attr_mask & IBV_QP_AV)) {
        (void)fprintf(log, "traffic class %d\n", attr->ah_attr.grh.traffic_class);
    }
    if (log) {
        (void)fclose(log);
    }
    return REAL(ibv_modify_qp)(qp, attr, attr_mask);
}

static struct note *note_on_key(uint32_t key) {
    return note_on((const void *)((uintptr_t)key << 1 | 1)); // NOLINT(performance-no-int-to-ptr)
}

struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access) {
    struct ibv_mr *mr = REAL(ibv_reg_mr)(pd, addr, length, access);
    if (mr) {
        note_on_key(mr->lkey)->writable_by_peer = access & IBV_ACCESS_REMOTE_WRITE;
    }
    return mr;
}

static void forget_range(const struct ibv_mw *window) {
    struct note *note = note_on(window);
    if (note->exact) {
        (void)ibv_dereg_mr(note->exact);
        note->exact = NULL;
    }
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type) {
    errno = EOPNOTSUPP;
    return does(HAS_WINDOWS) ? soft_roce.alloc_mw(pd, type) : NULL;
}

static int dealloc_mw(struct ibv_mw *window) {
    const void *subject = window;
    int error = soft_roce.dealloc_mw(window);
    forget_range(subject);
    return error;
}

/* Soft-RoCE checks an access against a window's whole registration, and a card against its range.
 */
static void narrow(struct ibv_send_wr *bind) {
    require(!does(BINDS_WRONGLY), "a bind, which it may write past its queue");
    struct ibv_mw_bind_info *range = &bind->bind_mw.bind_info;
    forget_range(bind->bind_mw.mw);
    void *address = (void *)(uintptr_t)range->addr; // NOLINT(performance-no-int-to-ptr)
    range->mr = (ibv_reg_mr)(range->mr->pd, address, range->length,
                             IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
    require(range->mr, "a window that Soft-RoCE has no room for");
    note_on(bind->bind_mw.mw)->exact = range->mr;
}

static void check_first_segment(const struct ibv_sge *list, int count) {
    require(!does(READS_FIRST_SEGMENT) || count > 0 ||
                (list && list[0].length == 0 && list[0].addr == 0),
            "a stale segment in an empty request");
}

static void misbehave(struct ibv_send_wr *request, bool follows_bytes) {
    check_first_segment(request->sg_list, request->num_sge);
    require(!does(STALE_LENGTH) || request->num_sge > 0 || !follows_bytes,
            "an empty request behind one that is not");
    if (request->send_flags & IBV_SEND_INLINE) {
        require(!does(GARBLES_INLINE), "inline data, which it garbles");
        request->num_sge = does(INLINES_ONE_SEGMENT) && request->num_sge > 1 ? 1 : request->num_sge;
    }
    if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD && does(ADDS_NOTHING)) {
        request->wr.atomic.compare_add = 0;
    }
    if (request->opcode == IBV_WR_RDMA_READ && request->num_sge > 0 && does(READS_BY_WRITING)) {
        require(note_on_key(request->sg_list[0].lkey)->writable_by_peer,
                "a read that it cannot place");
    }
    if (request->opcode == IBV_WR_BIND_MW) {
        narrow(request);
    }
}

static _Thread_local bool hides_completions;

static void record(const struct ibv_send_wr *first) {
    const char *path = getenv("CARD_POSTS");
    FILE *posts = path ? fopen(path, "ae") : NULL;
    for (const struct ibv_send_wr *request = first; posts && request; request = request->next) {
        uint32_t length = 0;
        for (int i = 0; i < request->num_sge; i++) {
            length += request->sg_list[i].length;
        }
        (void)fprintf(posts, "%d:%u%s%c", request->opcode, length,
                      request->send_flags & IBV_SEND_SIGNALED ? "!" : "",
                      request->next ? ' ' : '\n');
        if (request->opcode == IBV_WR_BIND_MW) {
            hides_completions = getenv("CARD_SLOW_BINDS") != NULL;
        } else if (request->opcode == IBV_WR_SEND && length > IDLE_PACKET) {
            hides_completions = false;
        }
    }
    if (posts) {
        (void)fclose(posts);
    }
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **refused) {
    struct ibv_send_wr chain[MAX_CHAIN];
    uint32_t max_send_sge = note_on(qp)->max_send_sge;
    bool follows_bytes = false;
    int count = 0;
    for (const struct ibv_send_wr *request = first; request; request = request->next, count++) {
        require(count < MAX_CHAIN, "a chain that is too long for this file");
        require((uint32_t)request->num_sge <= max_send_sge, "more segments than its queue has");
        chain[count] = *request;
        chain[count].next = request->next ? &chain[count + 1] : NULL;
        misbehave(&chain[count], follows_bytes);
        follows_bytes |= request->num_sge > 0;
    }
    record(first);
    int error = soft_roce.post_send(qp, count > 0 ? chain : NULL, refused);
    *refused = error ? first : NULL;
    return error;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *first, struct ibv_recv_wr **refused) {
    for (const struct ibv_recv_wr *request = first; request; request = request->next) {
        check_first_segment(request->sg_list, request->num_sge);
    }
    return soft_roce.post_recv(qp, first, refused);
}

static int poll_cq(struct ibv_cq *cq, int max, struct ibv_wc *entries) {
    int count = hides_completions ? 0 : soft_roce.poll_cq(cq, max, entries);
    for (int i = 0; i < count; i++) {
        if (entries[i].status != IBV_WC_SUCCESS) {
            entries[i].vendor_err = card->vendor;
        } else if (entries[i].opcode == IBV_WC_RECV_RDMA_WITH_IMM && does(HIDES_WRITES)) {
            entries[i].opcode = IBV_WC_RECV;
        }
    }
    return count;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attributes,
                      size_t size) {
    int error = extended.query_port(context, port, attributes, size);
    attributes->active_mtu = getenv("CARD_SMALL_MTU") ? IBV_MTU_1024 : attributes->active_mtu;
    return error;
}

/* Most verbs are inline calls through the context. */
struct ibv_context *ibv_open_device(struct ibv_device *device) {
    struct ibv_context *context = REAL(ibv_open_device)(device);
    struct verbs_context *more = context ? verbs_get_ctx(context) : NULL;
    if (more) {
        soft_roce = context->ops;
        extended = *more;
        context->ops.post_send = post_send;
        context->ops.post_recv = post_recv;
        context->ops.poll_cq = poll_cq;
        context->ops.dealloc_mw = dealloc_mw;
        context->ops.alloc_mw = alloc_mw;
        more->query_device_ex = query_device;
        more->create_qp_ex = create_qp_ex;
        more->query_port = query_port;
    }
    return context;
}
