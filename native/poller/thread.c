#include "poller.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

/* Subscribers run on this stack, so it is not left to the process's limit, which may be small. */
#define STACK_BYTES (4UL << 20)

int rr_thread_start(int cpu, void *(*body)(void *), void *argument) {
    if (cpu >= CPU_SETSIZE) {
        return -EINVAL;
    }
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error) {
        return -error;
    }
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (cpu >= 0) {
        cpu_set_t cpus;
        CPU_ZERO(&cpus);
        CPU_SET(cpu, &cpus);
        error = pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    }
    if (!error) {
        pthread_t thread;
        error = pthread_create(&thread, &attributes, body, argument);
    }
    pthread_attr_destroy(&attributes);
    return -error;
}

void rr_thread_name(const char *name) { (void)prctl(PR_SET_NAME, name); }
