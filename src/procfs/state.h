/* What a thread is doing, as profiles and the command line name it. */
#pragma once

#include <stdbool.h>

typedef enum {
    STATE_RUNNING,
    STATE_SLEEPING,
    STATE_UNINTERRUPTIBLE,
    STATE_STOPPED,
    STATE_COUNT,
} ThreadState;

const char *state_name(ThreadState state);

/* Takes a name, or a letter as ps shows it, in any case. */
bool state_parse(const char *text, ThreadState *state);
