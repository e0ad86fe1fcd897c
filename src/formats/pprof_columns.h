/* Which of a pprof message's values to read as time. */
#pragma once

#include "profile.pb-c.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    size_t time, count; /* `count` is n_sample_type if there is none */
    int64_t unit_ns;
    int64_t period_ns; /* 0 if the file has none, or a placeholder */
    enum {
        MEASURES_CPU,
        MEASURES_WAITS,
        MEASURES_WALL,
    } measures;
} Columns;

/* `strings` is the message's table of them, and `wanted` a sample type's name or NULL. */
bool pprof_choose_columns(const Pprof__Profile *message, const GPtrArray *strings,
                          const char *wanted, Columns *columns, GError **error);
