/* Prints how many times a second memcpy fills one buffer from two others by turns. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    if (count != 3) {
        (void)fputs("usage: copy_rate BYTES SECONDS\n", stderr);
        return 2;
    }
    size_t size = strtoul(arguments[1], NULL, 10);
    double seconds = strtod(arguments[2], NULL);
    char *memory = aligned_alloc(4096, 3 * size);
    if (!memory) {
        return 1;
    }
    memset(memory, 1, 3 * size);
    size_t copies = 0;
    double start = now();
    while (copies == 0 || now() - start < seconds) {
        memcpy(memory, memory + (1 + copies++ % 2) * size, size);
        __asm__ volatile("" : : "r"(memory) : "memory");
    }
    (void)printf("%f\n", (double)copies / (now() - start));
    free(memory);
    return 0;
}
