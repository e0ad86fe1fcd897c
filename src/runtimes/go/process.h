/* What the files of this folder know of one Go process. */
#pragma once

#include "runtimes/go/goroutines.h"
#include "runtimes/go/layout.h"
#include "unwind/go_table.h"

typedef struct {
    Runtime base;
    const RuntimeHost *host;
    CodeRange code; /* of the module with the runtime, to which it holds a reference */
    Image *image;
    GoTable table;
    const GoLayout *layout; /* NULL for a version that is not known */
    GHashTable *idle_threads;

    /* These are found at the first look. */
    uint64_t list_address;   /* of runtime.allgs; 0 until the runtime has started */
    int64_t search_again_ns; /* for that, after a search in vain */
    bool shares_clock;       /* it has no time namespace of its own */
    GPtrArray *reasons;      /* the text of each wait reason */
    Unwinder *unwinder;
    GArray *goroutines; /* in the order of runtime.allgs */
    GArray *fields;     /* what each looked like when it was last read */
    GHashTable *places;
} GoProcess;

/* NULL unless the runtime is Go's. */
GoProcess *go_process_of(Runtime *runtime);
void go_process_forget_goroutines(GoProcess *go);

/* The function at a run-time address; "" unless it is Go's. */
const char *go_function_at(const GoProcess *go, uint64_t address);

static inline uint64_t go_word(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}
