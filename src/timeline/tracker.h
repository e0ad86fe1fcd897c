/* Follows the sampler's events: keeps what each thread is doing now, and hands out the time that
 * has passed as spans. Each nanosecond of each watched thread is in exactly one span. */
#pragma once

#include "capture/event.h"
#include "profile/labels.h"
#include "profile/profile.h"
#include "runtimes/runtime.h"
#include "timeline/call_path.h"

/* A live thread, as it was last sampled. */
typedef struct {
    Labels labels;
    CallPath *path;         /* NULL while the stack has yet to arrive */
    AddressSpace *space;    /* NULL until the process's mappings have been read */
    Runtime *runtime;       /* or NULL */
    Syscall call;           /* what it is blocked in; NO_SYSCALL if it runs, or in a page fault */
    uint64_t sp, pc;        /* 0 if unknown */
    const char *descriptor; /* the /proc link of the descriptor that the call works on, read
                               while the thread was blocked in it; "" if none */
    SchedStat sched;        /* at that sample */
    int cpu;                /* where it had last run */
} TrackedThread;

/* A stretch of one thread's time. A thread's spans come in order, in batches; neighbours may be
 * equal. */
typedef struct {
    const Labels *labels; /* valid during the call only */
    CallPath *path;
    int64_t start_ns; /* since the recording began, pauses left out */
    int64_t wall_ns, ticks;
    int64_t wakeups; /* how often a blocked thread was seen to have run, and to be blocked again */
} Span;

typedef struct {
    void (*on_span)(void *context, const Span *span);
    void (*on_thread_exit)(void *context, pid_t pid, pid_t tid); /* after its last span; optional */
    void *context;
} SpanSink;

/* Words the `wait` label of a blocked thread: a string that the caller frees, or NULL. */
typedef char *WaitNamer(void *context, const TrackedThread *thread);

typedef struct Tracker Tracker;

/* The symbolizer must outlive the tracker, and the tracker every path that it handed out. */
Tracker *tracker_new(Symbolizer *symbolizer, int64_t period_ns, WaitNamer *name_wait,
                     void *namer_context);
void tracker_free(Tracker *tracker);
/* Keeps every stack native. Call it before the first event. */
void tracker_ignore_runtimes(Tracker *tracker);

/* The caller owns the sink. Settle first, for it to get exactly the time from or until now. */
void tracker_add_sink(Tracker *tracker, const SpanSink *sink);
void tracker_remove_sink(Tracker *tracker, const SpanSink *sink);

/* Parked goroutines have sinks of their own. If they are not wanted, a note offers them. */
void tracker_offer_goroutines(Tracker *tracker, bool are_wanted);
GPtrArray *tracker_goroutine_sinks(Tracker *tracker);
/* Call it now and then, and with `at_once` at the end. */
void tracker_sample_goroutines(Tracker *tracker, bool at_once);

void tracker_take(Tracker *tracker, const Event *event);
/* Lets go of the files that no process maps any more. Call it now and then. */
void tracker_release_files(Tracker *tracker);
/* Hands out all time up to the last tick. Without this, only threads that run get spans. */
void tracker_settle(Tracker *tracker);
/* Ends the recording; at `watched_ns` if its sampler is stuck. Threads stay as last seen. */
void tracker_finish(Tracker *tracker, int64_t watched_ns);

/* The live threads, as TrackedThread, by process and id. The caller frees the array; the threads
 * are valid until the tracker is next called. */
GPtrArray *tracker_threads(const Tracker *tracker);
size_t tracker_thread_count(const Tracker *tracker);
/* Totals since the start. */
RecordingFacts tracker_facts(const Tracker *tracker);
/* How running threads are sampled, and why; "" until that is known. */
const char *tracker_method(const Tracker *tracker);
/* Sentences on what has limited the recording; the tracker keeps the array. */
GPtrArray *tracker_notes(const Tracker *tracker);
/* The code of the first program seen, or NULL. */
const CodeRange *tracker_main_program(const Tracker *tracker);
PathTable *tracker_paths(const Tracker *tracker);
/* A new reference to the path of one marker frame. */
CallPath *tracker_marker(Tracker *tracker, const char *marker);
