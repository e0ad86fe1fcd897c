/* One look at every thread of every process. */
#pragma once

#include "capture/watch.h"

void tick_take(Watch *watch);
/* For when watched time halts: sends the samples and counts since the last tick. */
void tick_finish(Watch *watch);
