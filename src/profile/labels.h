/* Whose time a sample is, and how it was spent. */
#pragma once

#include "procfs/state.h"

#include <glib.h>
#include <sys/types.h>

/* The strings are printable (see text_printable), and "" where there is no value. */
typedef struct {
    ThreadState state;
    pid_t pid, tid; /* 0 where unknown, or where many that have exited were folded together */
    const char *process, *thread, *syscall, *wait;
    RunMode mode;
    /* On a wait for a lock with a known owner: the function that was the owner's place at that
     * tick, and all its functions from the root, with ";" between them. */
    const char *holder, *holder_stack;
    bool stateless; /* from a profiler that does not tell running from waiting: ignore `state` */
} Labels;

static inline bool labels_wait_for_cpu(const Labels *labels)
{
    return labels->mode == MODE_QUEUED || labels->mode == MODE_THROTTLED;
}

/* The frames that stand for something other than code. */
#define FRAME_TRUNCATED "[truncated]"
#define FRAME_LOST "[lost]"
#define FRAME_RUNNING "[running]"
#define FRAME_STARTING "[starting]"
#define FRAME_EXITING "[exiting]"
#define FRAME_OVERFLOW "[too many stacks]"
/* The source file of a frame in the kernel. */
#define KERNEL_FILE "[kernel]"

/* Which samples to keep. All zeros keeps every one. */
typedef struct Filter {
    char **thread_globs;        /* NULL-terminated; one must match the thread's name or id */
    unsigned states;            /* one bit for each ThreadState */
    unsigned modes;             /* one bit for each RunMode; running time in these is kept too */
    const struct Filter *outer; /* one that must accept too, or NULL; not owned */
    /* These take more than labels to judge, so filter_accepts leaves them to others. */
    int64_t slower_than_ns;     /* while recording: only stalls of this length */
    const char *focus, *ignore; /* in a report: regular expressions for a stack's frames */
} Filter;

bool filter_accepts(const Filter *filter, const Labels *labels);
/* Adds the states in a list such as "running, D" or "queued". */
bool filter_add_states(Filter *filter, const char *list, GError **error);
void filter_add_thread(Filter *filter, const char *glob);
/* The options that ask for it, such as "--state running"; "" if it keeps all. */
char *filter_describe(const Filter *filter);
void filter_clear(Filter *filter);

/* For labels whose strings are each stored once, so that pointers compare. */
unsigned labels_hash(const Labels *labels);
bool labels_identical(const Labels *a, const Labels *b);

/* While recording, `process`, `thread` and `wait` are interned GRefStrings, and `syscall` lives as
 * long as the tracker. `holder` and `holder_stack` are interned too, or NULL. These count a
 * copy's references. */
Labels labels_hold(const Labels *labels);
void labels_release(Labels *labels);
/* The printable form of any bytes, as such a GRefString. */
GRefString *labels_intern(const char *bytes);
