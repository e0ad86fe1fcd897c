/* The words for a finding that a tree of waits has led to. */
#pragma once

#include "diagnose/diagnosis.h"

/* What sets findings of one kind apart. */
typedef enum {
    CAUSE_USUAL,
    CAUSE_FORK,
    CAUSE_KERNEL,
    CAUSE_PEER,
    CAUSE_PROCESS,
    CAUSE_LOCK,
    CAUSE_SEMAPHORE,
    CAUSE_TERMINAL,
    CAUSE_PAUSE,
    CAUSE_BLOCKED_LOOP,
} Cause;

Cause cause_of(FindingKind kind, const Wait *root_wait);
/* Sets its headline, and adds its details. */
void word_finding(Finding *finding, int64_t watched_ns);
