/* All that a dump has learnt of its threads and processes. gather/ fills it in; judge/ draws
 * conclusions from it alone, and reads nothing else. All its strings are printable. */
#pragma once

#include "diagnose/wait.h"
#include "procfs/kernel_place.h"
#include "timeline/tracker.h"

/* A part of the watch that a thread waited for one lock while its holder was in one place. */
typedef struct {
    const char *lock, *holder; /* as their labels have them; the holder is "" if unknown */
    const char *callee;        /* the library's function that the holder was in, or "" */
    double share;              /* of the watch */
    bool passed;               /* the thread was later seen elsewhere */
} LockShare;

/* What a thread did while it was watched. */
typedef struct {
    int64_t watched_ns, ticks;
    int64_t running_ns;              /* on a CPU or ready for one */
    int64_t queued_ns, throttled_ns; /* the parts of that in which it had none */
    int64_t awake_ticks;             /* running or uninterruptible */
    bool changed;                    /* it was seen in more than one state or place */
    bool spinning;                   /* it was always seen running, and read and wrote nothing */
    int64_t other_waits_ns;          /* blocked in other calls than its last */
    const char *loop_blocker; /* a coroutine that was seen to block its event loop, or NULL */
    bool stayed_in_lock;      /* it waited for a lock throughout, but for waking to try it again */
    GArray *lock_shares;      /* of LockShare, or NULL */
} Activity;

/* What limits the CPU time of a process. Read only if it went short. */
typedef struct {
    const char *quota_cgroup; /* the directory with the least quota, or NULL */
    double quota_cpus;
    const char *allowed; /* "0-3" */
    int allowed_count, nice;
    GArray *rivals; /* of Party: other processes that are ready to run on those CPUs; or NULL */
} CpuLimits;

typedef struct {
    pid_t pid, tid; /* a live thread, through which to read /proc */
    ThreadStat stat;
    const char *freezer;  /* the frozen cgroup that it is in, or NULL */
    const char *unserved; /* a clause on a client that it keeps waiting, or NULL */
    CpuLimits cpu;
    GPtrArray *threads;    /* its ThreadEvidence */
    GPtrArray *goroutines; /* of GoroutineGroup, the gravest first; NULL unless it runs Go */
} ProcessEvidence;

typedef struct {
    const TrackedThread *sampled;
    ProcessEvidence *process;
    Wait wait;
    int64_t blocked_ns; /* since it last ran; -1 if it runs or that is unknown */
    bool has_moved;     /* it has run since its sample */
    Activity activity;
    const KernelPlace *kernel; /* equal ones are one object; NULL if it is unknown */
} ThreadEvidence;

typedef struct {
    int64_t watched_ns;   /* 0 for a single look */
    GPtrArray *threads;   /* of ThreadEvidence, by process and id */
    GPtrArray *processes; /* of ProcessEvidence, by id */
    GPtrArray *notes;     /* sentences on what could not be seen */

    GStringChunk *strings;
    GPtrArray *kernel_places;
    GPtrArray *unsampled; /* owns the TrackedThreads that are not the tracker's */
} Evidence;

Evidence *evidence_new(int64_t watched_ns);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

/* Threads are to be added process by process. */
ThreadEvidence *evidence_add_thread(Evidence *evidence, const TrackedThread *sampled);
/* The printable form of any bytes, which lives as long as the evidence. */
const char *evidence_text(Evidence *evidence, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Does nothing if the note is there already. */
void evidence_note(Evidence *evidence, const char *sentence);

int64_t activity_on_cpu_ns(const Activity *activity);
/* The sum of the times in the activity of its threads. */
Activity process_activity(const ProcessEvidence *process);
