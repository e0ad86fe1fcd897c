/* What each thread did while a dump watched it. */
#pragma once

#include "diagnose/evidence.h"

typedef struct ActivityLog ActivityLog;

/* Listens until it is freed. */
ActivityLog *activity_log_new(Tracker *tracker);
void activity_log_free(ActivityLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ActivityLog, activity_log_free)

/* Notes what spans do not tell: which event loops are blocked, and the counters of the threads that
 * run, once for each. Only those can count as spinning. */
void activity_log_mark(ActivityLog *log);

/* All but the time in locks. Its strings live as long as the evidence. */
Activity activity_of(const ActivityLog *log, Evidence *evidence, const Labels *thread);
/* That too, once each thread has its wait. */
void activity_add_lock_shares(const ActivityLog *log, Evidence *evidence);
