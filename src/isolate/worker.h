/* A child process that works for wcprof, and is abandoned if it gets stuck. A thread would not do:
 * one that waits unkillably keeps all of wcprof from exiting.
 *
 * Workers have no exit signal, which hides them from a plain wait(). They keep none of wcprof's
 * descriptors, and die with the thread that started them. */
#pragma once

#include "base/fd.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    WORKER_SOCKET = 3, /* in the worker. Descriptors 0 to 2 can be neither read nor written. */
    WORKER_STALL_MS = 400,
};

typedef struct {
    pid_t pid; /* 0 if there is no worker */
    Fd socket;
    void *stack; /* if it shares our memory */
} Worker;

typedef void WorkerMain(void *context);

/* The worker runs `work` on a copy of wcprof's memory, and exits when that returns. It may
 * allocate, but must take no other lock, nor free what another thread has allocated. */
bool worker_start(Worker *worker, const char *name, WorkerMain *work, void *context);
/* Far cheaper, since the memory is shared. So `work` must not allocate, lock or write. */
bool worker_start_in_own_memory(Worker *worker, const char *name, WorkerMain *work, void *context);
/* Kills it. It is waited for only while it can run. */
void worker_end(Worker *worker);

/* Whether it sends a message, or exits, within that time. */
bool worker_has_news(const Worker *worker, int ms);
/* The same, but it also gives up once the worker has not run for `stall_ms`, or at Ctrl-C. */
bool worker_await(const Worker *worker, int stall_ms, int64_t deadline_ns);

/* Any thread may ask, about a process that it does not hold in a ptrace stop. */
bool worker_is_own(pid_t pid);

/* A message is some bytes, at least one, and a descriptor or -1. Sending never waits. */
bool message_send(Fd socket, const void *bytes, size_t size, Fd attached);
/* Returns the size, or 0 once the other side is gone. */
size_t message_receive(Fd socket, void *bytes, size_t room, Fd *attached);
