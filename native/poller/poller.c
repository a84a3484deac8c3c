#include "poller.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_CHANNELS 8
#define MAX_CQS 256
#define MAX_READY 16

/* An entry is found sooner from here than from Java; more would keep queued tasks waiting. */
#define POLLS_PER_CALL 8

/* What an epoll entry stands for: below MAX_CHANNELS, the channel of that index; from SOURCE_CQ on,
 * the completion queue with that descriptor. */
enum source { SOURCE_WAKE = MAX_CHANNELS, SOURCE_SOCKETS, SOURCE_CQ };

struct rr_poller {
    struct rr_poller_records *records;
    int epoll_fd;
    int wake_fd;
    int channel_count;
    int cq_count;
    int first_cq; /* rotates, so that a busy queue cannot starve the rest */
    int refusal_count;
    uint32_t ready_channels;
    bool sockets_ready;
    struct rr_event_channel *channels[MAX_CHANNELS];
    struct rr_cq *cqs[MAX_CQS];
    struct rr_wc refusals[RR_BATCH];
};

static int fd_handler(struct rr_poller *poller, int fd, uint32_t source) {
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = source};
    return epoll_ctl(poller->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0 ? 0 : -errno;
}

int rr_poller_open(struct rr_poller **out) {
    struct rr_poller *poller = calloc(1, sizeof *poller);
    if (!poller) {
        return -ENOMEM;
    }
    poller->records = calloc(1, sizeof *poller->records);
    poller->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    poller->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = !poller->records || poller->epoll_fd < 0 || poller->wake_fd < 0
                    ? -errno
                    : fd_handler(poller, poller->wake_fd, SOURCE_WAKE);
    if (error) {
        rr_poller_close(poller);
        return error;
    }
    *out = poller;
    return 0;
}

void rr_poller_close(struct rr_poller *poller) {
    for (int i = 0; i < poller->cq_count; i++) {
        poller->cqs[i]->transport->cq_close(poller->cqs[i]);
    }
    for (int i = 0; i < poller->channel_count; i++) {
        poller->channels[i]->transport->channel_close(poller->channels[i]);
    }
    if (poller->wake_fd >= 0) {
        close(poller->wake_fd);
    }
    if (poller->epoll_fd >= 0) {
        close(poller->epoll_fd);
    }
    free(poller->records);
    free(poller);
}

struct rr_poller_records *rr_poller_records(struct rr_poller *poller) {
    return poller->records;
}

int rr_poller_open_channel(struct rr_poller *poller, const struct rr_transport *transport,
                           struct rr_event_channel **out) {
    if (poller->channel_count == MAX_CHANNELS) {
        return -ENOSPC;
    }
    int error = transport->channel_open(out);
    if (error) {
        return error;
    }
    error = fd_handler(poller, (*out)->fd, poller->channel_count);
    if (error) {
        transport->channel_close(*out);
        return error;
    }
    poller->channels[poller->channel_count++] = *out;
    return 0;
}

int rr_poller_watch_sockets(struct rr_poller *poller, int epoll_fd) {
    return fd_handler(poller, epoll_fd, SOURCE_SOCKETS);
}

int rr_poller_open_cq(struct rr_poller *poller, struct rr_domain *domain, uint32_t depth,
                      struct rr_cq **out) {
    if (poller->cq_count == MAX_CQS) {
        return -ENOSPC;
    }
    int error = domain->transport->cq_open(domain, depth, out);
    if (error) {
        return error;
    }
    error = (*out)->fd < 0 ? 0 : fd_handler(poller, (*out)->fd, SOURCE_CQ + (*out)->fd);
    if (error) {
        domain->transport->cq_close(*out);
        return error;
    }
    poller->cqs[poller->cq_count++] = *out;
    return 0;
}

void rr_poller_close_cq(struct rr_poller *poller, struct rr_cq *cq) {
    int index = 0;
    while (poller->cqs[index] != cq) {
        index++;
    }
    poller->cqs[index] = poller->cqs[--poller->cq_count];
    poller->first_cq = 0;
    (void)epoll_ctl(poller->epoll_fd, EPOLL_CTL_DEL, cq->fd, NULL);
    cq->transport->cq_close(cq);
}

static void note_refusal(struct rr_poller *poller, const struct rr_wr *work, int error) {
    for (int i = 0; i < poller->refusal_count; i++) {
        if (poller->refusals[i].endpoint_id == work->endpoint->id) {
            return;
        }
    }
    if (poller->refusal_count < RR_BATCH) {
        poller->refusals[poller->refusal_count++] =
            (struct rr_wc){.endpoint_id = work->endpoint->id,
                           .context = work->context,
                           .status = error,
                           .flags = RR_REFUSED};
    }
}

void rr_poller_post(struct rr_poller *poller, int count) {
    const struct rr_wr *work = poller->records->work;
    int end = 0;
    for (int start = 0; start < count; start = end) {
        struct rr_endpoint *endpoint = work[start].endpoint;
        do {
            end++;
        } while (end < count && work[end].endpoint == endpoint);
        int error = endpoint->transport->post(endpoint, &work[start], end - start);
        if (error) {
            note_refusal(poller, &work[start], error);
        }
    }
}

static int poll_queues(struct rr_poller *poller) {
    struct rr_wc *out = poller->records->completions;
    int count = poller->refusal_count;
    if (count > 0) {
        memcpy(out, poller->refusals, count * sizeof *out);
        poller->refusal_count = 0;
    }
    int index = poller->first_cq;
    for (int i = 0; i < poller->cq_count && count < RR_BATCH; i++) {
        struct rr_cq *cq = poller->cqs[index];
        count += cq->transport->cq_poll(cq, &out[count], RR_BATCH - count);
        index = index + 1 == poller->cq_count ? 0 : index + 1;
    }
    poller->first_cq = index;
    return count;
}

static void wait_in_kernel(struct rr_poller *poller, int millis) {
    struct epoll_event ready[MAX_READY];
    int count = epoll_wait(poller->epoll_fd, ready, MAX_READY, millis);
    for (int i = 0; i < count; i++) {
        if (ready[i].data.u32 < MAX_CHANNELS) {
            poller->ready_channels |= 1U << ready[i].data.u32;
        } else if (ready[i].data.u32 == SOURCE_WAKE) {
            eventfd_t ignored = 0;
            (void)eventfd_read(poller->wake_fd, &ignored);
        } else if (ready[i].data.u32 == SOURCE_SOCKETS) {
            poller->sockets_ready = true;
        } else if (ready[i].events & (EPOLLERR | EPOLLHUP)) {
            /* The device is gone, and its descriptor would keep us awake for ever. */
            int fd = (int)(ready[i].data.u32 - SOURCE_CQ);
            (void)epoll_ctl(poller->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
        }
    }
}

static int sleep_then_poll(struct rr_poller *poller, int millis) {
    for (int i = 0; i < poller->cq_count; i++) {
        int limit = poller->cqs[i]->transport->cq_arm(poller->cqs[i]);
        if (limit != RR_SLEEP_FOREVER && limit < millis) {
            millis = limit;
        }
    }
    /* An entry that came just before the arming wakes nobody. */
    int count = poll_queues(poller);
    if (count == 0) {
        wait_in_kernel(poller, millis);
    }
    for (int i = 0; i < poller->cq_count; i++) {
        poller->cqs[i]->transport->cq_disarm(poller->cqs[i]);
    }
    return count > 0 ? count : poll_queues(poller);
}

/* Leaves the core to its other hardware thread, which may be the very peer that we wait for. */
static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

int rr_poller_poll(struct rr_poller *poller, int work_count, int wait) {
    rr_poller_post(poller, work_count);
    int count = poll_queues(poller);
    for (int i = 1; count == 0 && wait == RR_WAIT_SPIN && i < POLLS_PER_CALL; i++) {
        relax();
        count = poll_queues(poller);
    }
    if (count == 0 && wait > 0) {
        count = sleep_then_poll(poller, wait);
    } else if (wait >= RR_WAIT_CHECK_EVENTS) {
        wait_in_kernel(poller, 0);
    }
    count |= poller->sockets_ready ? RR_SOCKETS_READY : 0;
    poller->sockets_ready = false;
    return poller->ready_channels ? count | RR_EVENTS_READY : count;
}

bool rr_poller_next_event(struct rr_poller *poller) {
    for (int i = 0; i < poller->channel_count; i++) {
        if (poller->ready_channels & (1U << i)) {
            struct rr_event_channel *channel = poller->channels[i];
            memset(&poller->records->event, 0, sizeof poller->records->event);
            if (channel->transport->channel_poll(channel, &poller->records->event)) {
                return true;
            }
            poller->ready_channels &= ~(1U << i);
        }
    }
    return false;
}

void rr_poller_wake(struct rr_poller *poller) { (void)eventfd_write(poller->wake_fd, 1); }
