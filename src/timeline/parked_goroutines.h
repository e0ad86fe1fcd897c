/* Samples the goroutines that are on no thread, a few times a second. Their time is added to that
 * of the threads, under the thread name "goroutines" and with no thread id. */
#pragma once

#include "timeline/process_table.h"

typedef struct {
    bool is_wanted, is_offered; /* if it is only offered, a note names the option */
    GPtrArray *sinks;           /* of SpanSink, whose spans overlap */
    int64_t watched_ns;         /* at the last look */
    int64_t next_ns, looks, looked_ns;
    char *note; /* among the notes of the Programs, or NULL */
} ParkedGoroutines;

/* Call it now and then. Unless `now`, it keeps to its rate and to a share of a CPU. */
void parked_goroutines_sample(ParkedGoroutines *parked, Programs *programs,
                              const ProcessTable *table, int64_t watched_ns, bool now);
