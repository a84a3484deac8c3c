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
    if (error) {
        return error;
    }
    (void)snprintf(event->device, sizeof event->device, "%s", ibv_get_device_name(device->device));
    event->peer.port = 0;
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
    if (verbs_device_lost(event->device)) {
        return -ENODEV;
    }
    struct ibv_context *devices[RR_MAX_DEVICES];
    struct pollfd sources[RR_MAX_DEVICES];
    int count = verbs_devices_hold(NULL, devices);
    for (int i = 0; i < count; i++) {
        sources[i] = (struct pollfd){.fd = devices[i]->async_fd, .events = POLLIN};
    }
    (void)poll(sources, count, timeout_ms);
    int found = 0;
    for (int i = 0; i < count; i++) {
        int result = sources[i].revents && !found ? take(devices[i], event) : 0;
        found |= result > 0;
        verbs_device_release(devices[i], result == -EIO); /* as it is once the driver has let go */
    }
    return found;
}
