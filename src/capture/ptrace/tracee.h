/* Holding a thread with ptrace. All calls must come from one thread, whose exit releases whatever
 * it still holds. Every thread of its process must block SIGCHLD.
 * At no moment does the tracer's death cost a tracee a signal or leave it stopped. */
#pragma once

#include "arch/arch.h"

#include <signal.h>
#include <sys/types.h>

/* Makes SIGCHLD end a wait of the thread that unblocks it. */
void tracee_catch_news(void);

typedef enum {
    INTERRUPT_SENT,
    INTERRUPT_FAILED,    /* it has gone, another tracer has it, or permission is lacking */
    INTERRUPT_POSTPONED, /* handle the news of other tracees, then try again */
} InterruptResult;

/* Attaches, and asks the thread to stop; never waits for that. */
InterruptResult tracee_interrupt(pid_t tid, bool holding_others);
/* Has a tracee that is stopped stop once more before it returns to its program. */
void tracee_interrupt_again(pid_t tid);

typedef enum {
    TRACEE_TRAPPED,    /* for our interrupt */
    TRACEE_SUSPENDED,  /* with its whole process, by job control */
    TRACEE_SIGNALLED,  /* a signal came first */
    TRACEE_AT_SYSCALL, /* at the start or end of a call that we follow */
    TRACEE_DIED,
} TraceeNewsKind;

typedef struct {
    TraceeNewsKind kind;
    pid_t tid;
    int signal;      /* to be passed on at release */
    int wait_status; /* of one that died; it has been reaped */
} TraceeNews;

/* News of any tracee, without waiting. A stop is reported until the tracee is let go. */
bool tracee_poll(TraceeNews *news);
/* Sleeps until there may be news, the time is up or `fd` is readable, which it returns.
 * A negative time is no limit. */
bool tracee_await_news(int fd, int64_t timeout_ns);

bool tracee_is_ours(pid_t tid);
/* The signal that has stopped a child of the tracer's own, or 0. */
int tracee_child_stop_signal(pid_t pid);

/* Whole words of a stopped tracee's memory. */
bool tracee_read(pid_t tid, uint64_t address, void *words, size_t size);
bool tracee_write(pid_t tid, uint64_t address, const void *words, size_t size);

bool tracee_get_registers(pid_t tid, RawRegisters *registers);
void tracee_set_registers(pid_t tid, const RawRegisters *registers);
bool tracee_is_native_call(pid_t tid, const RawRegisters *registers);
/* Returns the set that it blocked before, with bit 0 for signal 1. */
uint64_t tracee_swap_blocked(pid_t tid, uint64_t blocked);
/* These fail only if the tracee is being killed; its death is then news to come. */
bool tracee_release(const TraceeNews *stop);
bool tracee_run_to_syscall(const TraceeNews *stop);
