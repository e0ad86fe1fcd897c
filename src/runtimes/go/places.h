/* From a goroutine's stack to its place. Equal places are stored once. */
#pragma once

#include "runtimes/go/fields.h"

GHashTable *places_new(void);

/* Sets `place` and `lock`. `stack` is a copy from its SP on, and may be empty. */
void goroutine_locate(GoProcess *go, const GoroutineFields *fields, MemoryCopy stack,
                      Goroutine *goroutine);

/* Counts the goroutines of each place, numbers those that have any, and frees the rest. */
size_t places_count(GHashTable *places, const Goroutine *goroutines, size_t count);
