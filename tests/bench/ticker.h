/* The timer and the list of threads that the two reference samplers share. */
#pragma once

#include "target.h"

#include <dirent.h>
#include <signal.h>
#include <sys/timerfd.h>

enum {
    MAX_THREADS = 20000
};

static volatile sig_atomic_t interrupted;

static inline void on_interrupt(int signal)
{
    interrupted = signal;
}

static inline int start_ticker(const char *rate)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              NULL);
    struct timespec period = {0, 999999999 / strtol(rate, NULL, 10)};
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    CHECK(!timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL));
    return timer;
}

/* Returns false after Ctrl-C. */
static inline bool await_tick(int timer)
{
    uint64_t expiries;
    return read(timer, &expiries, sizeof expiries) > 0 && !interrupted;
}

static inline size_t list_threads(const char *pid, pid_t tids[static MAX_THREADS])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/task", pid);
    DIR *tasks = opendir(path);
    CHECK(tasks);
    size_t count = 0;
    for (struct dirent *entry; count < MAX_THREADS && (entry = readdir(tasks));)
        if (entry->d_name[0] != '.')
            tids[count++] = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(tasks);
    return count;
}
