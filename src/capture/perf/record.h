/* The records that the kernel writes for our perf events, decoded by pure functions. */
#pragma once

#include "capture/event.h"

#include <linux/perf_event.h>

enum {
    PERF_STACK_SIZE = 65528, /* the most that may be asked for; the record's other parts share it */
    MAX_PERF_RECORD_SIZE = 65536,
};

/* The attributes that give records the layout which is decoded here. */
struct perf_event_attr perf_record_attributes(bool kernel_frames);

/* Whose a record is, and when it was written. */
typedef struct {
    uint32_t pid, tid;
    uint64_t time_ns; /* monotonic */
} PerfOrigin;

/* Where in a record that lies. */
size_t perf_origin_offset(const struct perf_event_header *header);

typedef struct {
    uint64_t period_ns;
    bool in_kernel;
    enum {
        PERF_USER_NONE, /* the thread has no user part left */
        PERF_USER_FOREIGN,
        PERF_USER_NATIVE,
    } user;
    Snapshot snapshot;
    bool is_full; /* the copy ended for lack of room */
    KernelCalls kernel_calls;
} PerfSample;

typedef struct {
    enum {
        PERF_OTHER,
        PERF_SAMPLE,
        PERF_MAPPING, /* of code */
        PERF_RENAME,
        PERF_EXEC,
        PERF_FORK, /* of a process; the origin is its parent */
    } kind;
    union {
        PerfSample sample;
        Mapping mapping;
        struct {
            pid_t id; /* of the thread that has the name, or of the child */
            const char *name;
        };
    };
} PerfRecord;

/* The result points into the record, which is aligned for its words. */
void perf_record_decode(const struct perf_event_header *header, PerfRecord *record);
