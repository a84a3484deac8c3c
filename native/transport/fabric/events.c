/* An event queue of the provider, watched by an epoll channel. */
#include "msg.h"

#include <string.h>

int fabric_events_open(struct fid_fabric *fabric, struct rr_fd_handler *fd_handler,
                       struct rr_epoll_channel *epoll_channel, struct fid_eq **out) {
    struct fi_eq_attr attributes = {.wait_obj = FI_WAIT_FD};
    struct fid_eq *events = NULL;
    int error = fi_eq_open(fabric, &attributes, &events, NULL);
    if (error) {
        return fabric_errno(error);
    }
    error = fabric_errno(fi_control(&events->fid, FI_GETWAIT, &fd_handler->fd));
    error = error ? error : rr_fd_handler_start(fd_handler, epoll_channel);
    if (error) {
        FABRIC_CLOSE(events);
        return error;
    }
    *out = events;
    return 0;
}

static bool read_failure(struct fid_eq *events, struct fabric_event *out) {
    struct fi_eq_err_entry entry = {.err_data = out->data, .err_data_size = sizeof out->data};
    if (fi_eq_readerr(events, &entry, 0) <= 0) {
        return false;
    }
    out->status = entry.err > 0 ? fabric_errno(-entry.err) : -EIO;
    out->subject = entry.fid;
    out->length = entry.err_data == out->data ? entry.err_data_size : 0;
    return true;
}

static bool read_one(struct fid_eq *events, struct fabric_event *out) {
    _Alignas(struct fi_eq_cm_entry) uint8_t bytes[sizeof(struct fi_eq_cm_entry) + sizeof out->data];
    const struct fi_eq_cm_entry *entry = (const void *)bytes;
    /* tcp 1.17 takes a socket's end for whatever errno holds, and after EAGAIN tries for ever. */
    errno = 0;
    ssize_t length = fi_eq_read(events, &out->kind, bytes, sizeof bytes, 0);
    if (length < (ssize_t)sizeof *entry) {
        return length == -FI_EAVAIL && read_failure(events, out);
    }
    out->subject = entry->fid;
    out->request = out->kind == FI_CONNREQ ? entry->info : NULL;
    out->length = length - sizeof *entry;
    memcpy(out->data, entry->data, out->length);
    return true;
}

bool fabric_events_read(struct fid_fabric *fabric, struct fid_eq *events,
                        struct fabric_event *out) {
    memset(out, 0, sizeof *out);
    if (read_one(events, out)) {
        return true;
    }
    /* Only this lets the descriptor fall quiet, which it may do with an event still queued. */
    struct fid *queue = &events->fid;
    return fi_trywait(fabric, &queue, 1) == -FI_EAGAIN && read_one(events, out);
}
