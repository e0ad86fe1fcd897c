/* When each process of a recording started, and how long it ran. Only the longest are kept. */
#pragma once

#include "timeline/tracker.h"

typedef struct Lifetimes Lifetimes;

/* Its time begins at `start_ns` of the tracker's. */
Lifetimes *lifetimes_new(int64_t start_ns);
void lifetimes_free(Lifetimes *lifetimes);

void lifetimes_add(Lifetimes *lifetimes, const Span *span);
void lifetimes_note_exit(Lifetimes *lifetimes, pid_t pid, pid_t tid);
/* Adds nothing unless there were several processes, and some came or went. */
void lifetimes_fill(const Lifetimes *lifetimes, Profile *profile);
