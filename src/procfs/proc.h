/* Reads /proc, and decodes its text with pure functions.
 * A thread that has gone is a normal result: the read fails, with errno set. */
#pragma once

#include "arch/arch.h"
#include "procfs/state.h"

#include <glib.h>
#include <sys/types.h>

enum {
    THREAD_NAME_SIZE = 16
};

/* The bits of ThreadStat.flags that matter here. */
enum {
    THREAD_EXITING = 0x4,
    THREAD_IO_WORKER = 0x10,
    THREAD_FORKED_WITHOUT_EXEC = 0x40,
    THREAD_OF_KERNEL = 0x200000,
};

enum {
    HIDDEN_CODE_START = 1 /* what stat shows to one who may not trace the thread */
};

#define SIGNAL_BIT(signal) (1U << ((signal)-1))

typedef struct {
    char name[THREAD_NAME_SIZE];
    char letter; /* the state, as ps shows it */
    bool dead;
    ThreadState state;
    pid_t parent;
    unsigned flags;
    uint64_t faults;
    int thread_count;
    uint64_t start_time;
    uint64_t mapped_bytes;
    uint64_t code_start, stack_start; /* new at each exec; stack_start is 0 if they are hidden */
    uint32_t blocked_signals, ignored_signals, caught_signals; /* see SIGNAL_BIT */
    int exit_signal, cpu;
} ThreadStat;

/* Such a program's registers, stacks and system call numbers are not those that wcprof knows. */
static inline bool proc_is_32_bit(const ThreadStat *stat)
{
    return stat->stack_start && stat->stack_start <= UINT32_MAX;
}

typedef struct {
    int64_t run_ns, wait_ns;
    uint64_t times_run; /* 0 for a thread that has run, if the kernel keeps no count */
} SchedStat;

typedef struct {
    bool running; /* then nothing else is known */
    Syscall call;
    uint64_t sp, pc;
} SyscallStat;

/* A leader that has exited stays a zombie while its other threads run on. */
static inline bool proc_has_exited(const ThreadStat *leader)
{
    return leader->dead && leader->thread_count <= 1;
}

/* Whether it is any thread but its process's leader. */
static inline bool proc_is_other_thread(const ThreadStat *stat)
{
    return stat->exit_signal < 0;
}

bool proc_parse_stat(const char *text, ThreadStat *stat);
bool proc_parse_schedstat(const char *text, SchedStat *sched);
bool proc_parse_syscall(const char *text, SyscallStat *blocked);

/* The functions in `stack`, leaf first. */
char **proc_parse_kernel_stack(const char *text);

/* The value of the line "KEY: value" in files such as status, io and fdinfo; or NULL. */
const char *proc_field(const char *text, const char *key);
/* Its first number, written in `base`; or -1. */
int64_t proc_field_number(const char *text, const char *key, int base);

/* The whole of /proc/PID/task/TID/NAME, with a NUL after it; or NULL. `length` may be NULL. */
char *proc_read(pid_t pid, pid_t tid, const char *name, size_t *length);
/* The same, from the start of an open file. */
char *proc_read_fd(int fd, size_t *length);
int proc_open(pid_t pid, pid_t tid, const char *name, int flags);
bool proc_read_stat(pid_t pid, pid_t tid, ThreadStat *stat);

typedef enum {
    ABSENCE_GONE,
    ABSENCE_HIDDEN,  /* it lives, but /proc is mounted with hidepid */
    ABSENCE_UNKNOWN, /* the read failed for a reason of our own, such as a lack of descriptors */
} Absence;

/* Why a thread's stat could not be read just now. Takes errno, and keeps it. */
Absence proc_absence(pid_t pid, pid_t tid);
/* A leader that has exited still counts. */
int proc_count_threads(pid_t pid);
/* False once the process that started at this time has exited, or is hidden. */
bool proc_lives(pid_t pid, uint64_t start_time);

/* What a descriptor refers to, as its link says; "" if it is closed. Never touches the file. */
void proc_read_descriptor(pid_t pid, pid_t tid, int descriptor, char *link, size_t size);
/* Its file type and device number, from what the kernel has cached. */
bool proc_descriptor_type(pid_t pid, pid_t tid, int descriptor, mode_t *mode, dev_t *device);

/* The numbers in a text such as that of `children`. */
GArray *proc_parse_ids(const char *text);
