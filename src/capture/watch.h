/* The sampler thread's state: every process and thread that it watches. Private to sampler/. */
#pragma once

#include "capture/memory.h"
#include "capture/punctual.h"
#include "capture/settings.h"
#include "procfs/thread_files.h"

typedef struct Watch Watch;
typedef struct WatchedProcess WatchedProcess;

typedef enum {
    HOLD_NONE,
    HOLD_INTERRUPTED,    /* asked to stop */
    HOLD_BEFORE_RESTART, /* let go, to stop again as it enters a call that we restarted */
    HOLD_IN_RESTART,     /* to stop once more as it leaves that call */
} Hold;

typedef struct {
    WatchedProcess *process;
    pid_t tid;
    ThreadFiles files;
    ThreadStat stat; /* as last read */
    SchedStat sched; /* as last read */
    bool gone;

    /* What the main thread has been told. */
    bool announced, owes_stack;
    ThreadState state;
    int64_t reported_wait_ns;

    /* It was off its CPU when its stack was taken, and has not run since. */
    bool parked;
    size_t parked_window; /* the stack window of that copy */
    bool ran;             /* since the tick before */
    int64_t idle_from_ns; /* when it may count as idle, unless it runs before */
    int64_t patience_ns;
    int64_t stat_read_ns; /* the last tick that read its state */

    SyscallStat blocked; /* at its last sample; `running` if it was not */
    bool waits_on_pipe;
    int64_t writes_done; /* when it was last found blocked in a write; else -1 */
    /* The last call that it was seen in, which restart_syscall hides. */
    int last_call;
    uint64_t last_call_pc;

    int64_t forks_until_ns; /* it counts as a thread with children until then */

    Hold hold;
    int64_t interrupted_ns;
    bool slow_to_stop;
    uint64_t last_sp, thread_pointer; /* at its last stop */
} WatchedThread;

struct WatchedProcess {
    Watch *watch;
    pid_t pid;
    int task_fd;
    clockid_t cpu_clock;
    Memory memory;

    GHashTable *threads;      /* by id; owns them */
    GPtrArray *active, *idle; /* those read at each tick, and the others */
    bool leader_exited;
    int stated_thread_count; /* by a stat that this tick has read; else 0 */

    int64_t known_run_ns;   /* the sum of all its threads' run time, as last read */
    int64_t unexplained_ns; /* by how much its CPU clock is known to exceed that */
    int64_t next_audit_ns;
    int64_t contended_until_ns; /* its threads have lately waited long for a CPU */
    size_t audited;
    Budget sweeps;

    bool has_fragile_waiter; /* a thread was seen in a wait that a stray SIGCHLD would fail */
    bool drops_short_writes;
    unsigned judged_code_version; /* the one for which that holds */
};

struct Watch {
    SamplerSettings settings;
    Channel *channel;
    int keep_fds_below;
    Punctuality punctuality;
    StackBuffer buffer;
    ModuleStore *store; /* these three are only for --stop=all */
    Unwinder *unwinder;
    Walk *walk;

    GPtrArray *processes; /* owns them */
    GHashTable *by_pid;
    ThreadFiles own_files; /* of wcprof's main thread, which inherits orphans */
    GHashTable *held;      /* threads that we trace, by id */
    GHashTable *notes;     /* those already sent */

    bool attaching; /* this is the look before watched time starts */
    int64_t now_ns; /* when this tick began */
    int64_t last_poll_ns;
    int64_t calls_cut;
    _Atomic int launched_status; /* -1 unless the launched program died in our hands */
};

void watch_send_state(WatchedThread *thread, StateEvent state);
void watch_send_stack(WatchedThread *thread, StackEvent stack);
/* Sends each `format` only once, however many threads it applies to. */
void watch_note(Watch *watch, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Remembers the call that the thread is in, or puts it in the place of restart_syscall. */
void watch_name_call(WatchedThread *thread, Syscall *call, uint64_t pc);

/* Reads schedstat again, and returns whether the thread may have run since the last reading. */
bool watch_read_sched(WatchedThread *thread);
/* Reads stat again, and returns whether the thread lives. */
bool watch_read_stat(WatchedThread *thread);
