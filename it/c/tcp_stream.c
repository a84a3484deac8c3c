/*
 * Prints how many messages of 64 bytes a second go over TCP on loopback, from a process on one CPU
 * to a process on another. Both spin. Each message is written anew behind a header of 4 bytes, they
 * go in batches of 64 KiB, and every word is checked.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORDS 8
#define BATCH ((64 << 10) / sizeof(struct frame))

struct __attribute__((packed)) frame {
    uint32_t length;
    uint64_t words[WORDS];
};

static struct frame frames[BATCH];

static void require(int holds, const char *what) {
    if (!holds) {
        perror(what);
        _exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void pin(const char *cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(strtoul(cpu, NULL, 10), &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "pin");
}

static void receive_all(int fd) {
    uint64_t received = 0;
    size_t held = 0;
    ssize_t got = 0;
    while ((got = recv(fd, (char *)frames + held, sizeof frames - held, MSG_DONTWAIT)) != 0) {
        require(got > 0 || errno == EAGAIN, "recv");
        held += got > 0 ? got : 0;
        size_t whole = held / sizeof *frames;
        for (size_t i = 0; i < whole; i++, received++) {
            uint64_t difference = frames[i].length ^ sizeof frames->words;
            for (unsigned word = 0; word < WORDS; word++) {
                difference |= frames[i].words[word] ^ (received + word);
            }
            require(difference == 0, "the data check");
        }
        held %= sizeof *frames;
        memmove(frames, &frames[whole], held);
    }
}

static void send_batch(int fd, uint64_t first) {
    for (size_t i = 0; i < BATCH; i++) {
        frames[i].length = sizeof frames->words;
        for (unsigned word = 0; word < WORDS; word++) {
            frames[i].words[word] = first + i + word;
        }
    }
    for (size_t done = 0; done < sizeof frames;) {
        ssize_t sent = send(fd, (char *)frames + done, sizeof frames - done, MSG_DONTWAIT);
        require(sent > 0 || errno == EAGAIN, "send");
        done += sent > 0 ? sent : 0;
    }
}

int main(int count, char **arguments) {
    if (count != 4) {
        (void)fputs("usage: tcp_stream RECEIVERS_CPU SENDERS_CPU SECONDS\n", stderr);
        return 2;
    }
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    int on = 1;
    require(listener >= 0 && fd >= 0 && bind(listener, (struct sockaddr *)&address, length) == 0 &&
                listen(listener, 1) == 0 &&
                getsockname(listener, (struct sockaddr *)&address, &length) == 0 &&
                connect(fd, (struct sockaddr *)&address, length) == 0 &&
                setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0,
            "connect");
    pid_t receiver = fork();
    require(receiver >= 0, "fork");
    if (receiver == 0) {
        close(fd);
        pin(arguments[1]);
        int accepted = accept(listener, NULL, NULL);
        require(accepted >= 0, "accept");
        receive_all(accepted);
        return 0;
    }
    pin(arguments[2]);
    double seconds = strtod(arguments[3], NULL);
    uint64_t sent = 0;
    double start = now();
    for (; sent == 0 || now() - start < seconds; sent += BATCH) {
        send_batch(fd, sent);
    }
    close(fd);
    int status = 0;
    require(waitpid(receiver, &status, 0) == receiver && status == 0, "the receiver");
    (void)printf("%f\n", (double)sent / (now() - start));
    return 0;
}
