/* The asynchronous events of the devices that librdmacm holds open for the whole process. */
#include "verbs.h"

#include <poll.h>
#include <stdio.h>

static int take(struct ibv_context *device, struct rr_event *event) {
    struct ibv_async_event source;
    /* Another reader in this process may have been quicker. */
    int error = verbs_set_nonblocking(device->async_fd);
    if (!error && ibv_get_async_event(device, &source) != 0) {
        error = verbs_errno();
    }
    if (error == -EAGAIN || error == -EINTR) {
        return 0;
    }
    (void)snprintf(event->device, sizeof event->device, "%s", ibv_get_device_name(device->device));
    if (error) {
        return error;
    }
    event->status = source.event_type;
    switch (source.event_type) {
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_SM_CHANGE:
    case IBV_EVENT_CLIENT_REREGISTER:
    case IBV_EVENT_GID_CHANGE:
        event->peer.port = source.element.port_num;
        break;
    default:
        break;
    }
    /* Destroying a queue pair waits for this. */
    ibv_ack_async_event(&source);
    return 1;
}

int verbs_device_event(struct rr_event *event, int timeout_ms) {
    int count = 0;
    event->device[0] = 0;
    struct ibv_context **devices = verbs_devices_known();
    struct pollfd sources[RR_MAX_DEVICES];
    while (devices && count < RR_MAX_DEVICES && devices[count]) {
        count++;
    }
    for (int i = 0; i < count; i++) {
        sources[i] = (struct pollfd){.fd = devices[i]->async_fd, .events = POLLIN};
    }
    int result = 0;
    /* A device that fails stays ready, so the others are waited for without it. */
    for (bool again = true; again && result <= 0 && poll(sources, count, timeout_ms) > 0;) {
        again = false;
        for (int i = 0; i < count && result <= 0; i++) {
            int taken = sources[i].revents ? take(devices[i], event) : 0;
            result = taken ? taken : result;
            if (taken < 0) {
                sources[i].fd = -1;
                again = true;
            }
        }
    }

    return result;
}
