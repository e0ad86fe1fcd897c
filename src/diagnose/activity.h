/* What each thread did while a dump watched it. */
#pragma once

#include "timeline/tracker.h"

typedef struct {
    int64_t watched_ns, ticks;
    int64_t running_ns;
    int64_t awake_ticks; /* running or uninterruptible */
    bool changed;        /* it was seen in more than one state or place */
    bool spinning;       /* it was always seen running, and read and wrote nothing */
} Activity;

typedef struct ActivityLog ActivityLog;

/* Listens until it is freed. */
ActivityLog *activity_log_new(Tracker *tracker);
void activity_log_free(ActivityLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ActivityLog, activity_log_free)

/* Notes the counters of the threads that run, once for each. Only those can count as spinning. */
void activity_log_mark(ActivityLog *log);
Activity activity_of(const ActivityLog *log, pid_t pid, pid_t tid);
