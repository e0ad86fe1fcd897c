/* A thread that can be given up while it is stuck in a read of /proc. Only a fatal signal ends such
 * a read, so the thread stays until the read returns. It then exits, and touches nothing more. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct AbandonableThread AbandonableThread;

/* The work may read only into its stack, its `buffer` and memory that nobody else knows of. No lock
 * may be held across a read. The thread takes no signals. NULL, with errno, if it cannot start. */
AbandonableThread *abandonable_thread_start(void (*work)(void *context, uint8_t *buffer),
                                            void *context, size_t buffer_size);
/* 0 until it has begun to run. */
pid_t abandonable_thread_id(const AbandonableThread *thread);

/* Once one of these has returned true, the thread is no longer the caller's. */
bool abandonable_thread_join(AbandonableThread *thread, int64_t patience_ns);
/* Call it now and then. It succeeds if calls at least `patience_ns` apart find the same read. */
bool abandonable_thread_give_up(AbandonableThread *thread, int64_t patience_ns);
