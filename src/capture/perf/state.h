/* What the perf method keeps with each thread, each process and the sampler. Each starts as zeros.
 * Only this folder reads them. */
#pragma once

#include "capture/perf/events.h"

typedef struct {
    int fd, cpu;
    bool is_armed, is_of_runnable;
    int attempts;
    int64_t armed_ns;
    int64_t unsampled_ns; /* its time on a CPU so far */
    int64_t fires_at_ns;  /* of the thread's time on a CPU */
} Probe;

typedef struct {
    struct perf_event_mmap_page *page; /* or NULL */
    bool is_marked;
    uint32_t stamp;
    int64_t since_ns; /* the thread had run so many times by then */
    uint64_t times_run;
} RunCounter;

typedef struct {
    int fd;
    void *ring; /* NULL if there is no event */
} SwitchEvent;

typedef struct {
    int64_t credit;
    bool has_events;
} Calm;

typedef struct {
    bool has_stack;         /* it has been sampled as it ran */
    int64_t sampled_ns;     /* what its samples in the last drain stand for */
    int64_t unsampled_ns;   /* of its time on a CPU at the tick before */
    int64_t stop_until_ns;  /* its stacks need a stop until then */
    int64_t spare_until_ns; /* it could not be stopped, so samples must do until then */
    Probe probe;
    RunCounter runs;
    SwitchEvent switches;
} ThreadSamples;

typedef struct {
    int64_t stop_until_ns; /* its runtime's frames need a stop until then */
    bool is_replaced;      /* its id has passed to another process */
} ProcessSamples;

typedef struct {
    PerfEvents *events; /* NULL if they are refused or not wanted */
    bool is_decided, has_stopped;
    bool overflowed;        /* since the tick before this one */
    bool has_overflowed;    /* since this tick */
    int64_t next_expiry_ns; /* of probes */
    int probe_count, runnable_probe_count, run_counter_count;
    Calm calm;
} Samples;
