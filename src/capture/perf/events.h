/* One cpu-clock event on each CPU. The kernel samples whatever runs there, on time, and stops
 * nothing. Events on each thread would tax all its context switches. */
#pragma once

#include "capture/perf/rings.h"
#include "capture/settings.h"

typedef struct PerfEvents PerfEvents;

/* They start out disabled. The error says in a clause why they are refused. */
PerfEvents *perf_events_open(const SamplerSettings *settings, GError **error);
void perf_events_close(PerfEvents *events);
void perf_events_enable(PerfEvents *events, bool enabled);
int perf_events_cpu_count(const PerfEvents *events);

/* Call it at each tick. The period is kept off the ticks' own, and moved now and then, so that no
 * target stays in step with it. */
void perf_events_vary_period(PerfEvents *events);
/* For ticks that were slept through. */
void perf_events_count_ticks(PerfEvents *events, int64_t count);
/* Sets a short period for the last moments of a watch. */
void perf_events_hurry(PerfEvents *events, int64_t period_ns);

/* What a sample of that time stands for. Its record goes on giving the first period. */
int64_t perf_events_period_at(const PerfEvents *events, int64_t time_ns);

/* For how long the rings may go without a drain. */
int64_t perf_events_may_wait_ns(const PerfEvents *events);
/* Visits the records up to now. Returns false if the kernel may have dropped some. */
bool perf_events_drain(PerfEvents *events, PerfVisitor *visit, void *context);

/* Asks for a single sample of one thread, once it has run this long on that CPU. The sample's
 * period is odd, which no other is. Returns a descriptor that the caller closes, or -1.
 * While any such event is open, each context switch on the machine takes a little longer. */
int perf_events_probe(PerfEvents *events, pid_t tid, int cpu, int64_t after_ns);
/* An event on the thread that counts nothing, or -1. */
int perf_events_open_idle(pid_t tid);
/* One that wakes a poll when the thread leaves or gets a CPU, forks, execs or maps code; or -1. */
int perf_events_open_switches(pid_t tid);
