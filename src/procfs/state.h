/* What a thread is doing, as profiles and the command line name it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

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

/* What a running thread's time goes to. */
typedef enum {
    MODE_UNKNOWN, /* also for a thread that is not running */
    MODE_USER,
    MODE_KERNEL,
    MODE_QUEUED,    /* it waits for a CPU */
    MODE_THROTTLED, /* the same, because its cgroup has used up its quota */
    MODE_COUNT,
} RunMode;

/* "" for MODE_UNKNOWN. */
const char *mode_name(RunMode mode);
bool mode_parse(const char *text, RunMode *mode);

/* The states and then the modes, as --state takes them; NULL past the last. */
const char *state_or_mode_name(size_t index);
