/* The kernel's rings of perf records, one for each CPU, read as one stream in the order of time.
 * A record is not looked into, beyond its origin, until its reader asks. */
#pragma once

#include "capture/perf/record.h"

typedef struct {
    struct perf_event_mmap_page *control;
    const uint8_t *bytes;
    size_t size; /* a power of two */
} PerfRing;

typedef struct {
    PerfOrigin origin;
    const PerfRing *ring;
    uint64_t position;
} PerfEntry;

typedef struct PerfReader PerfReader;

PerfReader *perf_reader_new(void);
void perf_reader_free(PerfReader *reader);

typedef void PerfVisitor(void *context, PerfReader *reader, const PerfEntry *entry);

/* Visits the records from before `until_ns`, and frees their room. Returns how full the fullest
 * ring has been: 1 if the kernel may have dropped records. */
double perf_reader_drain(PerfReader *reader, const PerfRing *rings, size_t count, int64_t until_ns,
                         PerfVisitor *visit, void *context);
/* The record is valid until the next call, or the end of the visit. */
void perf_reader_decode(PerfReader *reader, const PerfEntry *entry, PerfRecord *record);
/* Whether another CPU's ring may have dropped a record that came before this one. */
bool perf_reader_may_have_missed(const PerfReader *reader, const PerfEntry *entry);
bool perf_entry_is_fork(const PerfEntry *entry);
