/* In the tracer: copies a thread's stack into a report, going by its process's Description. */
#pragma once

#include "capture/ptrace/messages.h"

typedef struct Copier Copier;

/* It lasts as long as the tracer. */
Copier *copier_new(void);
/* Keeps a copy of the description. NULL forgets the process. */
void copier_describe(Copier *copier, pid_t pid, const Description *description);

/* The last look before a stop. If the thread has blocked by now, this fills the report without
 * waking it, and returns false. */
bool copier_needs_stop(Copier *copier, const Request *request, Report *report);
/* While the interrupt travels. The copy in the stop then takes half as long, with warm caches. */
void copier_rehearse(Copier *copier, const Request *request);
/* A report points into the copier until the next copy. */
void copier_copy_stopped(Copier *copier, const Request *request, const RawRegisters *raw,
                         Report *report);
void copier_walk(Copier *copier, const Request *request, Report *report);
bool copier_read_sched(Copier *copier, const Request *request, SchedStat *sched);

/* Queues the report with all that it points to, or as REPORT_NO_STACK if there is no room. */
void copier_send(Inbox *reports, Report *report);
