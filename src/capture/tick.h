/* One look at every thread of every process. */
#pragma once

#include "capture/watch.h"

void tick_take(Watch *watch);
