/*
 * The devices that librdmacm has open. A scan is slow, and if an allocation fails in it, librdmacm
 * takes a device for dead, for the whole process. So a poller does not scan for one that is known.
 */
#include "verbs.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct verbs_device {
    struct ibv_context **list; /* of just this one, which keeps it open in librdmacm */
    int users;
    bool gone;
    bool reported;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct verbs_device devices[RR_MAX_DEVICES];

#define FOR_DEVICES(device)                                                                        \
    for (struct verbs_device * (device) = devices; (device) < &devices[RR_MAX_DEVICES]; (device)++)

static struct verbs_device *find(const struct ibv_context *context) {
    FOR_DEVICES(device) {
        if ((device->list ? device->list[0] : NULL) == context) {
            return device;
        }
    }
    return NULL;
}

static bool is_plugged_in(const struct ibv_context *context) {
    return access(context->device->dev_path, F_OK) == 0 || errno != ENOENT;
}

/*
 * The kernel finishes removing some devices only when their descriptors are closed, and librdmacm
 * closes them only once it has found another device. So they are replaced with harmless ones.
 */
static void close_if_unused(struct verbs_device *device) {
    if (!device->gone || device->users > 0) {
        return;
    }
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    (void)dup3(nothing, device->list[0]->cmd_fd, O_CLOEXEC);
    (void)dup3(nothing, device->list[0]->async_fd, O_CLOEXEC);
    (void)close(nothing);
    rdma_free_devices(device->list);
    *device = (struct verbs_device){0};
}

static bool is_among(struct ibv_context **list, const struct ibv_context *context) {
    while (*list && *list != context) {
        list++;
    }
    return *list != NULL;
}

/* Returns whether it has taken over the reference. */
static bool add(struct ibv_context *context) {
    struct verbs_device *device = find(context) || !is_plugged_in(context) ? NULL : find(NULL);
    struct ibv_context **list = device ? calloc(2, sizeof(struct ibv_context *)) : NULL;
    if (list) {
        list[0] = context;
        device->list = list;
    }
    return list != NULL;
}

int verbs_devices_scan(void) {
    /* An older list must not be taken in after a newer one. */
    static pthread_mutex_t scanning = PTHREAD_MUTEX_INITIALIZER;
    (void)pthread_mutex_lock(&scanning);
    int count = 0;
    struct ibv_context **found = rdma_get_devices(&count);
    (void)pthread_mutex_lock(&lock);
    FOR_DEVICES(device) {
        if (device->list) {
            device->gone |=
                !is_plugged_in(device->list[0]) || (found && !is_among(found, device->list[0]));
            close_if_unused(device);
        }
    }
    int left = 0;
    for (int i = 0; found && i < count; i++) {
        if (!add(found[i])) {
            found[left++] = found[i];
        }
    }
    (void)pthread_mutex_unlock(&lock);
    if (found) {
        found[left] = NULL;
        rdma_free_devices(found);
    }
    (void)pthread_mutex_unlock(&scanning);
    return count;
}

int verbs_devices_hold(const char *name, struct ibv_context **out) {
    int count = 0;
    (void)pthread_mutex_lock(&lock);
    FOR_DEVICES(device) {
        if (device->list && !device->gone &&
            (!name || (count == 0 && strcmp(device->list[0]->device->name, name) == 0))) {
            device->users++;
            out[count++] = device->list[0];
        }
    }
    (void)pthread_mutex_unlock(&lock);
    return count;
}

void verbs_device_hold_again(const struct ibv_context *context) {
    (void)pthread_mutex_lock(&lock);
    find(context)->users++;
    (void)pthread_mutex_unlock(&lock);
}

void verbs_device_release(const struct ibv_context *context, bool has_failed) {
    bool gone = has_failed || !is_plugged_in(context);
    (void)pthread_mutex_lock(&lock);
    struct verbs_device *device = find(context);
    device->users--;
    device->gone |= gone;
    close_if_unused(device);
    (void)pthread_mutex_unlock(&lock);
}

bool verbs_device_lost(char name[RR_MAX_DEVICE_NAME]) {
    bool found = false;
    (void)pthread_mutex_lock(&lock);
    FOR_DEVICES(device) {
        if (!found && device->gone && !device->reported) {
            found = device->reported = true;
            (void)snprintf(name, RR_MAX_DEVICE_NAME, "%s", device->list[0]->device->name);
        }
    }
    (void)pthread_mutex_unlock(&lock);
    return found;
}
