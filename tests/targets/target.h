/* What the test programs share. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its name and its frame at any optimisation level. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls)) static
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static
#endif

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s failed (%s)\n", __FILE__, __LINE__, #condition,             \
                    strerror(errno));                                                              \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* For how long the first thread to ask has waited for a CPU. */
static inline double queued_time(void)
{
    static int fd = -1;
    if (fd < 0)
        fd = open("/proc/thread-self/schedstat", O_RDONLY);
    char text[80] = "";
    CHECK(pread(fd, text, sizeof text - 1, 0) > 0);
    return strtod(strchr(text, ' '), NULL) / 1e9;
}

static inline void spin_until(double deadline)
{
    while (now() < deadline)
        continue;
}

static inline void say_ready(void)
{
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

static inline pthread_t start_thread(const char *name, void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    pthread_setname_np(thread, name);
    return thread;
}
