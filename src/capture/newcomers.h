/* Finds the processes that no parent's `children` file announces: those that come to match the
 * selection, and descendants on a kernel without such files.
 *
 * The last id that the kernel gave out shows new processes at once. Each is looked at a few times
 * while it is young, since it gets its name and cgroup only after the fork. A slow round of all
 * processes finds the rest. */
#pragma once

#include "capture/watch.h"

/* NULL if the settings need none. */
Newcomers *newcomers_new(const SamplerSettings *settings);
void newcomers_free(Newcomers *newcomers);

/* Call it at each tick. It takes a small share of a CPU, however many processes come. */
void newcomers_adopt(Newcomers *newcomers, Watch *watch);
