/* Prints the median round trip, in microseconds, of one cache line between two pinned processes. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Trips are timed in groups, because reading the clock takes a good part of one. */
#define GROUPS 5000
#define TRIPS_PER_GROUP 200
#define GIVE_UP_SECONDS 60

static double now_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void pin(const char *cpu) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(strtoul(cpu, NULL, 10), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) {
        perror("sched_setaffinity");
        exit(1);
    }
    alarm(GIVE_UP_SECONDS);
}

static void await(_Atomic uint64_t *line, uint64_t value) {
    while (atomic_load_explicit(line, memory_order_acquire) != value) {
    }
}

int main(int count, char **cpus) {
    static double micros[GROUPS];
    _Atomic uint64_t *line =
        mmap(NULL, sizeof *line, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = count == 3 && line != MAP_FAILED ? fork() : -1;
    if (child < 0) {
        (void)fputs("usage: cache_line CPU CPU\n", stderr);
        return 2;
    }
    pin(cpus[child == 0 ? 1 : 2]);
    if (child == 0) {
        (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (uint64_t ping = 1; ping < 2ULL * GROUPS * TRIPS_PER_GROUP; ping += 2) {
            await(line, ping);
            atomic_store_explicit(line, ping + 1, memory_order_release);
        }
        return 0;
    }
    uint64_t ping = 1;
    for (int group = 0; group < GROUPS; group++) {
        double start = now_micros();
        for (int trip = 0; trip < TRIPS_PER_GROUP; trip++, ping += 2) {
            atomic_store_explicit(line, ping, memory_order_release);
            await(line, ping + 1);
        }
        micros[group] = (now_micros() - start) / TRIPS_PER_GROUP;
    }
    (void)waitpid(child, NULL, 0);
    qsort(micros, GROUPS, sizeof *micros, by_value);
    printf("%.4f\n", micros[GROUPS / 2]);
    return 0;
}
