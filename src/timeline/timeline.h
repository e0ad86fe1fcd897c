/* One thread's time, made into spans. Its samples are gathered for about a second. The scheduler's
 * counts then say how long it ran, queued and was blocked, and its samples divide each of those
 * totals. Private to the tracker. */
#pragma once

#include "timeline/cpu_account.h"
#include "timeline/tracker.h"

typedef struct {
    int64_t ns, ticks;
} Moment;

/* What all timelines share. */
typedef struct {
    GPtrArray *sinks; /* of SpanSink */
    int64_t period_ns;
    int64_t *pool_ns;           /* see CpuAccount */
    CallPath *lost, *unsampled; /* for time whose stack did not arrive, and was not taken */
    CallPath *starting;
    GRefString *empty;
} TimelineContext;

typedef struct {
    const TimelineContext *context;
    /* The thread as the last tick found it. */
    Labels labels;  /* held, see labels_hold */
    CallPath *path; /* NULL while it is awaited */
    bool is_provisional;
    bool is_sampled; /* it runs, and its samples come apart from the ticks */

    int64_t start_ns;
    Moment since;       /* all time before it is in spans */
    int64_t weighed_ns; /* all time before it is in sightings */
    bool is_counted;    /* the kernel keeps counts for it; the tracker says so */
    int64_t ran_ns;     /* the last tick that found it to have run, or to be woken */
    GArray *sightings;
    size_t awaiting_count;  /* of those that have no stack yet */
    int64_t preempted_ns;   /* since `since` */
    CallPath *running_path; /* the last stack on a CPU, or NULL */
    RunMode running_mode;
    CpuAccount account;
} Timeline;

void timeline_init(Timeline *timeline, const TimelineContext *context, const Labels *labels,
                   Moment start);
void timeline_clear(Timeline *timeline);

/* The present labels and path have held until `end_ns`. */
void timeline_advance(Timeline *timeline, int64_t end_ns);
/* The same, but nobody knows the stack. */
void timeline_skip(Timeline *timeline, int64_t end_ns);
void timeline_set_labels(Timeline *timeline, const Labels *labels);
/* The name also holds for the time that is not yet in spans. */
void timeline_rename(Timeline *timeline, GRefString *name);
/* Where the holder is `old`, now or in the time that is not yet in spans. */
void timeline_replace_holder(Timeline *timeline, const char *old, const char *holder,
                             const char *stack);
/* Gives up on a stack that is still awaited, and awaits the next. */
void timeline_await_path(Timeline *timeline);
/* For a running thread whose stacks come through timeline_add_sample. */
void timeline_await_samples(Timeline *timeline);
/* The awaited stack. `mode` is that of a running thread, if known. */
void timeline_set_path(Timeline *timeline, CallPath *path, RunMode mode, bool provisional);
/* A stack on a CPU. In both, one that is provisional gives way to the next that is not. */
void timeline_add_sample(Timeline *timeline, CallPath *path, RunMode mode, int64_t stands_for_ns,
                         bool provisional);
void timeline_count(Timeline *timeline, const CpuTime *time, int64_t now_ns);

/* After an exec, its earlier stacks must not stand for later time. */
void timeline_forget_program(Timeline *timeline);

/* Hands out the time until `end`, unless a stack for it may yet come. */
void timeline_settle(Timeline *timeline, Moment end);
/* The same, once enough has been gathered. */
void timeline_settle_if_due(Timeline *timeline, Moment end);
/* Hands it out in any case. */
void timeline_finish(Timeline *timeline, Moment end, bool exited);
