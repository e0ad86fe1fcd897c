/* The text of a perf-PID.map file: lines of "START SIZE NAME", which a runtime adds as it makes
 * code. Memory is reused, so a later line overrides those before it. */
#pragma once

#include "symbols/names.h"
#include "symbols/symbols.h"

typedef struct PerfMap PerfMap;

PerfMap *perf_map_new(void);
void perf_map_free(PerfMap *map);

/* Takes over the file's present contents. They are parsed at the next look-up: only the new lines,
 * unless it has been rewritten. */
void perf_map_update(PerfMap *map, GBytes *text);
/* Lets go of the file that the text was mapped from. */
void perf_map_copy_text(PerfMap *map);

/* The frame's strings are kept in `names`. */
bool perf_map_find(PerfMap *map, uint64_t address, NameCache *names, SourceFrame *frame);
