/* Maps the pages of a perf event. Linux charges them to the locked memory of the real user, from
 * which that user's other processes pay for BPF programs and zero-copy sends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether that leaves them enough, or another user can be charged. */
bool perf_pages_are_harmless(void);
/* NULL if that fails. */
void *perf_pages_map(int fd, size_t size, int protection);
