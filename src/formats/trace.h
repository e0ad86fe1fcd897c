/* The Chrome trace format: a track for each thread, with its stacks over time. Events are written
 * as they come; only each thread's present stack is kept. */
#pragma once

#include "timeline/tracker.h"

#include <stdio.h>

typedef struct Trace Trace;

/* The stream and the filter must outlive the trace. */
Trace *trace_new(FILE *events, const Filter *filter);
void trace_free(Trace *trace);

const SpanSink *trace_sink(const Trace *trace);

/* Writes what makes a document of the events so far. The trace itself goes on. */
void trace_write_ending(const Trace *trace, FILE *out);
/* Makes later events a new document, for when the ending went to their own stream. */
void trace_restart(Trace *trace);
