/* The code of one process, as the reader of events is to know it. It comes from /proc and, where
 * perf events serve, from the kernel's records, which also tell of a process that is long gone. */
#pragma once

#include "capture/channel.h"

typedef struct {
    pid_t pid;
    Channel *channel;
    Image *image; /* these three are NULL until something is known */
    Maps *maps;
    CopyPlan *plan;
    GArray *added;                /* of Mapping: those that `maps` lacks so far */
    bool is_new;                  /* an exec has left the image to be made */
    bool announced;               /* the reader knows `maps` */
    unsigned version;             /* rises at each change of code */
    int64_t read_ns, read_end_ns; /* /proc was last read between these */
    /* /proc then showed other code than the records so far, so earlier samples are of no use. */
    int64_t changed_ns;
    bool lacks_records; /* the kernel may have dropped some since /proc was read */
} ProcessCode;

void process_code_clear(ProcessCode *code);

/* Takes what /proc showed at `read_ns`, and announces any change. */
void process_code_set(ProcessCode *code, Image *image, Maps *maps, CopyPlan *plan, int64_t read_ns);

void process_code_fork(ProcessCode *child, ProcessCode *parent);
void process_code_exec(ProcessCode *code);
void process_code_add(ProcessCode *code, const Mapping *mapping, int64_t mapped_ns);

/* Brings the reader up to date. Returns false if there is nothing to tell. */
bool process_code_announce(ProcessCode *code);
