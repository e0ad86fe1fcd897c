/* The sampler thread's state: every process and thread that it watches. Private to capture/. */
#pragma once

#include "capture/brief_wait.h"
#include "capture/cpu_time.h"
#include "capture/lock_watch.h"
#include "capture/perf/state.h"
#include "capture/ptrace/state.h"
#include "capture/punctual.h"
#include "capture/rest.h"
#include "capture/settings.h"
#include "capture/stack_copy.h"
#include "procfs/thread_files.h"

#define NOT_BLOCKED ((SyscallStat){.running = true, .call.number = NO_SYSCALL})

typedef struct Newcomers Newcomers;
typedef struct Watch Watch;
typedef struct WatchedProcess WatchedProcess;

struct WatchedThread {
    WatchedProcess *process;
    pid_t tid;
    ThreadFiles files;
    ThreadStat stat; /* as last read */
    SchedStat sched; /* as last read */
    int64_t found_ns;
    bool gone;

    /* What the main thread has been told. */
    bool announced, owes_stack;
    ThreadState state;
    bool is_sampled; /* as in StateEvent */
    CpuTimeState cpu_time;

    /* It was off its CPU when its stack was taken, and has not run since. */
    bool parked;
    CopyHints hints;
    bool still_runnable;  /* it was running at its last state, and has not run since */
    bool ran;             /* since the tick before */
    int64_t idle_from_ns; /* when it may count as idle, unless it runs before */
    int64_t patience_ns;
    int64_t stat_read_ns; /* the last tick that read its state */

    SyscallStat blocked; /* at its last sample; `running` if it was not */
    bool waits_on_pipe;
    BriefWaits *brief_waits; /* once a wait of its has slipped away */
    /* The last call that it was seen in, which restart_syscall hides. */
    int last_call;
    uint64_t last_call_pc;

    ThreadLocks locks;
    ThreadStops stops;
    ThreadSamples samples;
};

struct WatchedProcess {
    Watch *watch;
    pid_t pid;
    char name[THREAD_NAME_SIZE];
    int64_t found_ns;
    int64_t forked_ns;   /* if a record has told of that; else 0 */
    uint64_t start_time; /* tells it from a later process with its id */
    clockid_t cpu_clock;
    Memory memory;

    GHashTable *threads;      /* by id; owns them */
    GPtrArray *active, *idle; /* those read at each tick, and the others */
    bool leader_exited, has_ended;
    unsigned plan_version;   /* by which its blocked threads were copied */
    int stated_thread_count; /* by a stat that this tick has read; else 0 */
    bool has_sleeper;        /* by the same */

    int64_t known_run_ns;   /* the sum of all its threads' run time, as last read */
    int64_t unexplained_ns; /* by how much its CPU clock is known to exceed that */
    int64_t next_clock_ns, next_audit_ns;
    size_t audited;
    Budget sweeps;
    Rest rest;

    Quotas *quotas; /* or NULL */
    int64_t quotas_found_ns;

    ProcessLocks locks;
    ProcessStops stops;
    ProcessSamples samples;
};

struct Watch {
    SamplerSettings settings;
    Channel *channel;
    int keep_fds_below;
    Punctuality punctuality;
    uint8_t *buffer; /* for stack_copy; the thread owns it */
    Stops stops;
    Samples samples;

    GPtrArray *processes; /* owns them */
    GHashTable *by_pid;
    WatchedProcess *_Atomic in_hand; /* the one that is to blame if a read gets stuck; or NULL */
    ThreadFiles own_files;           /* of wcprof's main thread, which inherits orphans */
    int64_t next_orphan_search_ns;
    GHashTable *quotas;   /* by their cgroups */
    GArray *mounts;       /* wcprof's own, once they are needed */
    Newcomers *newcomers; /* or NULL */
    GHashTable *notes;    /* those already sent */

    bool attaching;         /* this is the look before watched time starts */
    _Atomic int64_t now_ns; /* when this tick began */
    int64_t previous_ns;    /* and the one before */
};

void watch_for_each_active(Watch *watch, void (*visit)(WatchedThread *thread));

/* Fills in whose the event is. */
void watch_send(WatchedThread *thread, Event event);
void watch_send_process_name(WatchedProcess *process, const char *name);
/* A leader's name is also that of its process. */
void watch_send_name(WatchedThread *thread, const char *name);
void watch_send_state(WatchedThread *thread, StateEvent state);
void watch_send_stack(WatchedThread *thread, StackEvent stack);
void watch_send_sample(WatchedThread *thread, StackEvent sample);
void watch_send_marker(WatchedThread *thread, StackForm form);
/* Sends each `format` only once, however many threads it applies to. */
void watch_note(Watch *watch, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* After a failed read of a thread's stat: notes any cause but its exit. Returns false if a later
 * read may succeed. */
bool watch_note_absence(Watch *watch, pid_t pid, pid_t tid);

/* Remembers the call that the thread is in, or puts it in the place of restart_syscall. */
void watch_name_call(WatchedThread *thread, Syscall *call, uint64_t pc);

/* Reads schedstat again, and returns whether the thread may have run since the last reading. */
bool watch_read_sched(WatchedThread *thread);
/* Reads stat again, and returns whether the thread lives. */
bool watch_read_stat(WatchedThread *thread);
/* Calls memory_sync with its stat as last read. */
bool watch_sync_memory(WatchedThread *thread);
/* Reads where the thread is blocked, if it is. Returns false if that is hidden. */
bool watch_locate(WatchedThread *thread);
